"""Work out a model's numbers for limbs of other lengths and thicknesses."""

from collections.abc import Mapping
from copy import copy

import mujoco
import numpy as np

from ...arrays import Array
from .. import fields
from ..feet import standing_key
from ..options import SLIDE, Model
from ..variation import Edit
from .ground import Ground
from .limbs import Limbs
from .solids import PRIMITIVES, posed, rotations

# What a resize sets. MuJoCo derives the rest.
SIZED = (
    *("body_pos", "body_ipos", "body_mass", "body_inertia", "geom_pos", "geom_size"),
    *("jnt_pos", "site_pos", "qpos0", "qpos_spring"),
)
_ROUNDING = 1e-12
# The smallest fraction of its original inertia that a resize may leave to a joint, and to a limb
# that can collide.
_LIGHTEST_JOINT, _LIGHTEST_LIMB = 1 / 4, 1 / 2
# How much deeper than the original's a resized model's geoms may overlap, in metres.
_OVERLAP = 1e-3


class Resizer:
    """Resizes one model. The limbs' joints, motors and total mass stay as they are.

    A limb is stretched about its joint: along its axis by its length factor, and across the axis by
    its thickness factor. All that is attached to it moves with it, and no geom turns. Its mass
    follows its geoms' volume, and then the masses of all the resized limbs are scaled to their old
    sum.
    """

    def __init__(self, model: Model) -> None:
        self.original, self._model = (model := copy(model)), copy(model)
        self._data, self.limbs = mujoco.MjData(model), Limbs(model)
        self.ground = Ground(model, self.limbs)
        self._fields = [n for n in fields.not_among(fields.WITHOUT_EFFECT) if _is_array(model, n)]
        self._owners = model.geom_bodyid[self.limbs.geoms]
        self._turns = rotations(model.geom_quat[self.limbs.geoms])
        self._principal_axes = rotations(model.body_iquat)
        self._anchors_in_parent = _applied(rotations(model.body_quat), self.limbs.anchors)
        self._widths = self.limbs.solids.half_widths(model.geom_size[self.limbs.geoms])
        self._moments = self._geom_moments(self._widths, model.geom_pos[self.limbs.geoms])
        self._overlap = self._overlap_in(model)
        self._can_touch = np.isin(range(model.nbody), self._owners[self.limbs.can_touch])
        shares = [_LIGHTEST_JOINT, _LIGHTEST_LIMB]
        self._largest_invweights = self._invweights(model) / np.repeat(
            shares, [model.nv, model.nbody]
        )

    def stretches(self, scales: Array) -> Array:
        """Return the matrix[body, 3, 3] that stretches each limb, in its own frame."""
        lengths, thicknesses = scales.T[..., None, None]
        along = self.limbs.axes[:, :, None] * self.limbs.axes[:, None]
        stretches: Array = thicknesses * np.eye(3) + (lengths - thicknesses) * along
        return stretches

    def moved(self, stretches: Array, bodies: Array, points: Array) -> Array:
        """Return the positions of points on these bodies after the stretch."""
        anchors = self.limbs.anchors[bodies]
        moved: Array = anchors + _applied(stretches[bodies], points - anchors)
        return moved

    def resized(self, scales: Array) -> Model:
        """Return the model with these scales[body, 2]. The next call writes over it."""
        old, geoms, stretches = self.original, self.limbs.geoms, self.stretches(scales)
        new = {name: getattr(old, name).copy() for name in SIZED}
        sockets = self.moved(stretches, old.body_parentid, old.body_pos + self._anchors_in_parent)
        new["body_pos"] = sockets - self._anchors_in_parent
        new["geom_pos"] = self.moved(stretches, old.geom_bodyid, old.geom_pos)
        new["site_pos"] = self.moved(stretches, old.site_bodyid, old.site_pos)
        pivots = self.moved(stretches, old.jnt_bodyid, old.jnt_pos)
        new["jnt_pos"] = np.where(old.jnt_type[:, None] == SLIDE, old.jnt_pos, pivots)

        solids = self.limbs.solids
        factors = np.linalg.norm(stretches[self._owners] @ self._turns, axis=1)
        is_round = solids.is_sphere[:, None] | (solids.is_rod[:, None] & [True, True, False])
        widths = self._widths * np.where(is_round, scales[self._owners, 1:], factors)
        is_primitive = np.isin(old.geom_type[geoms], PRIMITIVES)
        new["geom_size"][geoms[is_primitive]] = solids.sizes(widths)[is_primitive]
        new |= self._inertias(scales, stretches, self._geom_moments(widths, new["geom_pos"][geoms]))

        self._write(new)
        self.ground.stand(self._model)
        mujoco.mj_setConst(self._model, self._data)
        return self._model

    def sized_as(self, other: Model) -> Model:
        """Return the model with the sizes of another. The next call writes over it."""
        self._write({name: getattr(other, name) for name in SIZED})
        mujoco.mj_setConst(self._model, self._data)
        return self._model

    def edit_to(self, model: Model) -> Edit:
        """Return the edit that turns the original into a resized model."""
        return Edit.between(self.original, model, self._fields)

    def is_sound(self, model: Model) -> bool:
        """Return whether MuJoCo simulates a resized model as reliably as the original.

        MuJoCo softens a contact or a limit in proportion to its invweight, and a time step that
        suits a joint is too long for a far lighter one. Limbs that overlap at the start are thrown
        apart.
        """
        is_heavy_enough = (self._invweights(model) <= self._largest_invweights).all()
        return bool(is_heavy_enough and self._overlap_in(model) <= self._overlap + _OVERLAP)

    def standing_pose(self, model: Model) -> Array:
        key = standing_key(self.original)
        return self.ground.placed(model, self.ground.poses[0 if key is None else 1 + key])

    def _invweights(self, model: Model) -> Array:
        """Return the invweight of each degree of freedom, and of each body that can collide."""
        return np.concatenate([model.dof_invweight0, model.body_invweight0[:, 0] * self._can_touch])

    def _overlap_in(self, model: Model) -> float:
        mujoco.mj_collision(model, data := posed(model, self.standing_pose(model), self._data))
        return -float(data.contact.dist.min(initial=0))

    def _write(self, sized: Mapping[str, Array]) -> None:
        """Write new sizes. An entry that differs only by rounding keeps its old value."""
        for shortcuts in "body_sameframe", "geom_sameframe", "site_sameframe":
            getattr(self._model, shortcuts)[:] = 0  # they are stale until `mj_setConst`
        for name, values in sized.items():
            old = getattr(self.original, name)
            getattr(self._model, name)[:] = np.where(abs(values - old) > _ROUNDING, values, old)

    def _geom_moments(self, widths: Array, centres: Array) -> tuple[Array, Array, Array]:
        """Return the volume, centroid and principal second moments of each body's geoms."""
        volumes, spreads = self.limbs.solids.moments(widths)
        shares = (self._owners == np.arange(self.original.nbody)[:, None]) * volumes
        totals = shares.sum(axis=1)
        shares /= np.maximum(totals, _ROUNDING**2)[:, None]
        middles, to_principal = shares @ centres, self._principal_axes[self._owners].swapaxes(1, 2)
        offsets = _applied(to_principal, centres - middles[self._owners])
        spreads = _applied((to_principal @ self._turns) ** 2, spreads) + offsets**2
        return totals, middles, shares @ spreads

    def _inertias(
        self, scales: Array, stretches: Array, geom_moments: tuple[Array, Array, Array]
    ) -> dict[str, Array]:
        """Scale the old inertias by the change in the geoms' moments.

        They are not recomputed from the geoms, since a model may specify its own inertias.
        """
        old, limbs = self.original, np.flatnonzero((scales != 1).any(axis=1))
        volumes, middles, spreads = (each[limbs] for each in geom_moments)
        old_volumes, old_middles, old_spreads = (each[limbs] for each in self._moments)
        masses, centres, inertias = map(np.copy, (old.body_mass, old.body_ipos, old.body_inertia))

        gains = volumes / old_volumes
        if total := masses[limbs].sum():
            gains *= total / (gains @ masses[limbs])
        masses[limbs] *= gains
        centres[limbs] = middles + _applied(stretches[limbs], centres[limbs] - old_middles)
        moments = inertias[limbs].sum(axis=1, keepdims=True) / 2 - inertias[limbs]
        moments *= gains[:, None] * spreads / old_spreads
        inertias[limbs] = moments.sum(axis=1, keepdims=True) - moments
        return {"body_mass": masses, "body_ipos": centres, "body_inertia": inertias}


def _applied(matrices: Array, vectors: Array) -> Array:
    products: Array = (matrices @ vectors[..., None])[..., 0]
    return products


def _is_array(model: Model, name: str) -> bool:
    return isinstance(value := getattr(model, name, None), np.ndarray) and bool(value.size)
