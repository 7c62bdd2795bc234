"""Find what a robot stands on, and leave out its other contacts."""

import mujoco
import numpy as np

from ..errors import UsageError
from . import pairs
from .options import Model

_STANDING_KEYS = "home", "stand", "standing"
_SOLE = 0.03  # of the robot's height: the geoms that come so near its lowest point are feet


def standing_key(model: Model) -> int | None:
    """Return the keyframe whose name says that the robot stands in it, or else the first."""
    names = [model.key(key).name.lower() for key in range(model.nkey)]
    return next((names.index(n) for n in _STANDING_KEYS if n in names), 0 if names else None)


def feet_of(model: Model) -> list[int]:
    """Return the geoms that are lowest when it stands, of those that can touch the ground."""
    data, key = mujoco.MjData(model), standing_key(model)
    if key is not None:
        mujoco.mj_resetDataKeyframe(model, data, key)
    mujoco.mj_kinematics(model, data)
    is_scenery = pairs.is_scenery(model)
    geoms = sorted(
        {geom for pair in _grounded(model) for geom in pair.geoms if not is_scenery[geom]}
    )
    if not geoms:
        raise UsageError(
            "no part of the robot can touch the ground, so it has no feet; give the model a floor, "
            'such as <geom type="plane" size="0 0 1"/>, and the feet a contype that meets it'
        )
    bottoms = np.array([_bottom(model, data, geom) for geom in geoms])
    height = max(data.xipos[1:, 2].max(), data.geom_xpos[geoms, 2].max()) - bottoms.min()
    return np.array(geoms)[bottoms <= bottoms.min() + _SOLE * height].tolist()  # type: ignore[no-any-return]


def keep_feet_only(model: Model) -> None:
    """Edit a model so that only its feet collide: with the scenery, under a pyramidal cone."""
    feet, is_scenery = set(feet_of(model)), pairs.is_scenery(model)
    kept = [pair for pair in _grounded(model) if feet & {*pair.geoms}]
    _drop_explicit_pairs(model, sorted({*range(model.npair)} - {pair.explicit for pair in kept}))
    # A geom that touches only through explicit pairs must not begin to touch anything else.
    is_kept = np.isin(range(model.ngeom), [pair.geoms for pair in kept if pair.explicit is None])
    model.geom_contype[:], model.geom_conaffinity[:] = is_kept & ~is_scenery, is_kept & is_scenery
    for of_bodies, of_geoms in [
        (model.body_contype, model.geom_contype),
        (model.body_conaffinity, model.geom_conaffinity),
    ]:
        of_bodies[:] = 0
        np.bitwise_or.at(of_bodies, model.geom_bodyid, of_geoms)
    for dimensions in (model.geom_condim, model.pair_dim):
        np.minimum(dimensions, 3, out=dimensions)
    if model.opt.cone != mujoco.mjtCone.mjCONE_PYRAMIDAL.value:
        # An elliptic cone's ratio hardens only friction. A pyramid's would harden the floor too.
        model.opt.cone, model.opt.impratio = mujoco.mjtCone.mjCONE_PYRAMIDAL, 1


def _grounded(model: Model) -> list[pairs.Pair]:
    """Return the pairs of a part of the robot and a piece of scenery."""
    is_scenery = pairs.is_scenery(model)
    return [pair for pair in pairs.pairs_of(model) if is_scenery[pair.geoms].any()]


def _drop_explicit_pairs(model: Model, dropped: list[int]) -> None:
    """Pair a plane with itself in their place, since an `MjModel` cannot lose an element."""
    if not dropped:
        return
    kinds = mujoco.mjtGeom.mjGEOM_PLANE.value, mujoco.mjtGeom.mjGEOM_HFIELD.value
    if not len(grounds := np.flatnonzero(np.isin(model.geom_type, kinds))):
        raise UsageError(
            "feet_only cannot leave out a model's explicit contact pairs unless it has a plane or "
            "a height field; remove the <pair> elements of all but the feet"
        )
    model.pair_geom1[dropped] = model.pair_geom2[dropped] = grounds[0]


def _bottom(model: Model, data: mujoco.MjData, geom: int) -> float:
    """Return the height of a geom's lowest point."""
    up, size, kind = data.geom_xmat[geom, 6:], model.geom_size[geom], model.geom_type[geom]
    reaches = {
        pairs.SPHERE: size[0],
        pairs.CAPSULE: size[0] + size[1] * abs(up[2]),
        pairs.ELLIPSOID: np.linalg.norm(size * up),
        pairs.CYLINDER: size[0] * np.hypot(*up[:2]) + size[1] * abs(up[2]),
    }
    if kind == pairs.MESH:
        first, count = (
            each[model.geom_dataid[geom]] for each in (model.mesh_vertadr, model.mesh_vertnum)
        )
        reaches[kind] = -(model.mesh_vert[first : first + count] @ up).min()
    return float(data.geom_xpos[geom, 2] - reaches.get(kind, size @ abs(up)))
