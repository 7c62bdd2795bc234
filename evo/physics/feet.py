"""Find what a robot stands on, and leave out its other contacts."""

import re
from typing import Any, NamedTuple

import mujoco
import numpy as np

from ..errors import UsageError
from . import pairs
from .bodies.solids import Solids, posed
from .meshes import mesh_vertices
from .options import BALL, Model
from .travel import root_of

_STANDING_KEYS = "home", "stand", "standing"
# Fractions of the robot's height, measured from its lowest point. Geoms within _SOLE are feet. The
# end of a shorter limb is also a foot if it is within _LOW.
_SOLE = 0.03
_LOW = 0.1  # of its height: the end of a shorter limb is a foot too, if it comes so near


class Foot(NamedTuple):
    """The geoms of one limb's foot."""

    name: str
    geoms: tuple[int, ...]


def standing_pose(model: Model) -> Any:
    """Return the `qpos` of the standing keyframe, with each joint within its range."""
    key = standing_key(model)
    pose = (model.qpos0 if key is None else model.key_qpos[key]).copy()
    limited = model.jnt_limited.astype(bool) & (model.jnt_type != BALL)
    places = model.jnt_qposadr[limited]
    pose[places] = np.clip(pose[places], *model.jnt_range[limited].T)
    return pose


def feet_of(model: Model) -> list[int]:
    """Return the geoms that can touch the ground and are lowest when the robot stands."""
    is_scenery = pairs.is_scenery(model)
    geoms = sorted({g for pair in _grounded(model) for g in pair.geoms if not is_scenery[g]})
    if not geoms:
        raise UsageError(
            "no part of the robot can touch the ground, so it has no feet; give the model a floor, "
            'such as <geom type="plane" size="0 0 1"/>, and the feet a contype that matches it'
        )
    feet, named = _lowest(model, geoms), [geom for geom in geoms if _is_named_foot(model, geom)]
    # If some geoms are named "foot" but the lowest geoms are on other limbs, the robot is lying
    # down. Then use the named geoms.
    limbs = {body for geom in feet for body in _chain(model, model.geom_bodyid[geom])}
    return named if named and limbs.isdisjoint(model.geom_bodyid[named]) else feet


def separate_feet(model: Model) -> list[Foot]:
    """Group the geoms of `feet_of` by limb, in the model's order. A trunk is no foot."""
    geoms, root = np.array(feet_of(model)), root_of(model)
    # Leave out props, such as a ball.
    geoms = geoms[model.body_rootid[model.geom_bodyid[geoms]] == root]
    parts = model.body_weldid[model.geom_bodyid[geoms]]
    if not len(parts) or model.body_weldid[root] in parts:
        raise UsageError(
            "the robot lies on its trunk, so it has no feet; give the model a keyframe named home "
            "in which it stands"
        )
    # A shin that reaches down into its foot is left out, but a heel and its toes are one foot.
    are_kept = np.isin(parts, _ends(model, parts)) | (_heights(model, geoms)[1] <= _LOW)
    geoms, parts = geoms[are_kept], parts[are_kept]
    heels = np.array([min({*_chain(model, part)} & {*parts}) for part in parts])
    groups = [tuple(geoms[heels == heel].tolist()) for heel in np.unique(heels)]
    return [Foot(_name_of(model, own) or f"foot {n}", own) for n, own in enumerate(groups, 1)]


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
        # In an elliptic cone `impratio` hardens only friction. In a pyramidal cone it would harden
        # the floor too, so reset it.
        model.opt.cone, model.opt.impratio = mujoco.mjtCone.mjCONE_PYRAMIDAL, 1


def standing_key(model: Model) -> int | None:
    """Return the keyframe whose name says that the robot stands in it, or else the first."""
    names = [model.key(key).name.lower() for key in range(model.nkey)]
    return next((names.index(n) for n in _STANDING_KEYS if n in names), 0 if names else None)


def _lowest(model: Model, geoms: list[int]) -> list[int]:
    """Return the geoms at the robot's lowest point, and at the ends of slightly shorter limbs."""
    bottoms, parts = _heights(model, geoms)[0], model.body_weldid[model.geom_bodyid[geoms]]
    are_feet = bottoms <= _SOLE
    for end in _ends(model, parts):
        bottom = bottoms[parts == end].min()
        if bottom <= _LOW and not are_feet[np.isin(parts, _chain(model, end))].any():
            are_feet |= (parts == end) & (bottoms <= bottom + _SOLE)
    return np.array(geoms)[are_feet].tolist()  # type: ignore[no-any-return]


def _heights(model: Model, geoms: Any) -> tuple[Any, Any]:
    """Return how high some geoms' bottoms and centres stand, as shares of the robot's height."""
    data, key = mujoco.MjData(model), standing_key(model)
    if key is not None:
        mujoco.mj_resetDataKeyframe(model, data, key)
    bottoms = _bottoms(model, posed(model, standing_pose(model), data), geoms)
    centres, ground = data.geom_xpos[geoms, 2], bottoms.min()
    height = max(data.xipos[1:, 2].max(), centres.max()) - ground
    return (bottoms - ground) / height, (centres - ground) / height


def _ends(model: Model, bodies: Any) -> list[int]:
    """Return the leaves among some bodies: those with no descendant among the others."""
    return sorted({*bodies} - {above for body in bodies for above in _chain(model, body)[1:]})


def _chain(model: Model, body: int) -> list[int]:
    """Return a body and all its ancestors, except the world."""
    return [body, *_chain(model, model.body_parentid[body])] if body else []


def _is_named_foot(model: Model, geom: int) -> bool:
    names = model.geom(geom).name, model.body(model.geom_bodyid[geom]).name
    return any(re.search("foot(?!ball)", name.lower()) for name in names)


def _name_of(model: Model, geoms: tuple[int, ...]) -> str:
    """Return the name of a foot's last body, or of its only geom if the body's lacks "foot"."""
    body, geom = model.body(model.geom_bodyid[geoms[-1]]).name, model.geom(geoms[-1]).name
    return str(body if "foot" in body.lower() or len(geoms) > 1 or not geom else geom)


def _grounded(model: Model) -> list[pairs.Pair]:
    """Return the pairs of a part of the robot and a piece of scenery."""
    is_scenery = pairs.is_scenery(model)
    return [pair for pair in pairs.pairs_of(model) if is_scenery[pair.geoms].any()]


def _drop_explicit_pairs(model: Model, dropped: list[int]) -> None:
    """Disable pairs by making them pair a plane with itself, as an `MjModel` cannot shrink."""
    if not dropped:
        return
    kinds = pairs.PLANE, mujoco.mjtGeom.mjGEOM_HFIELD.value
    if not len(grounds := np.flatnonzero(np.isin(model.geom_type, kinds))):
        raise UsageError(
            "feet_only cannot leave out a model's explicit contact pairs unless it has a plane or "
            "a height field; remove the <pair> elements of all but the feet"
        )
    model.pair_geom1[dropped] = model.pair_geom2[dropped] = grounds[0]


def _bottoms(model: Model, data: mujoco.MjData, geoms: Any) -> Any:
    """Return the height of each geom's lowest point."""
    solids, ups = Solids(model.geom_type[geoms]), data.geom_xmat[geoms, 6:]
    reaches = solids.reaches(solids.half_widths(model.geom_size[geoms]), ups)
    for place in np.flatnonzero(model.geom_type[geoms] == pairs.MESH):
        reaches[place] = -(mesh_vertices(model, geoms[place]) @ ups[place]).min()
    return data.geom_xpos[geoms, 2] - reaches
