"""The volumes, moments and extents of geoms, computed for many at once."""

import mujoco
import numpy as np

from ...arrays import Array
from ..options import Model
from ..pairs import BOX, CAPSULE, CYLINDER, ELLIPSOID, SPHERE

PRIMITIVES = SPHERE, CAPSULE, ELLIPSOID, CYLINDER, BOX


class Solids:
    """The shapes of some geoms. A geom that is not a primitive counts as its bounding box."""

    def __init__(self, kinds: Array) -> None:
        self.is_sphere, self.is_capsule = kinds == SPHERE, kinds == CAPSULE
        self.is_rod = self.is_capsule | (kinds == CYLINDER)
        self.is_oval = self.is_sphere | (kinds == ELLIPSOID)

    def half_widths(self, sizes: Array) -> Array:
        """Return half-widths[geom, 3] along each geom's own axes, without a capsule's caps."""
        rods = np.where(self.is_rod[:, None], sizes[:, [0, 0, 1]], sizes)
        return np.where(self.is_sphere[:, None], sizes[:, :1], rods)

    def sizes(self, half_widths: Array) -> Array:
        """Return MuJoCo's `geom_size`, in which a number that a shape does not use is 0."""
        rods = np.where(self.is_rod[:, None], half_widths[:, [0, 2, 1]] * [1, 1, 0], half_widths)
        return np.where(self.is_sphere[:, None], half_widths * [1, 0, 0], rods)

    def moments(self, half_widths: Array) -> tuple[Array, Array]:
        """Return each volume, and the mean square distance from its centre along each own axis."""
        radii, halves = half_widths[:, 0], half_widths[:, 2]
        volumes = np.where(self.is_oval, 4 / 3 * np.pi, np.where(self.is_rod, 2 * np.pi, 8))
        volumes = volumes * half_widths.prod(axis=1)
        shares = np.where(self.is_rod[:, None], [1 / 4, 1 / 4, 1 / 3], 1 / 3)
        spreads = np.where(self.is_oval[:, None], 1 / 5, shares) * half_widths**2
        caps = self.is_capsule * 4 / 3 * np.pi * radii**3
        of_caps = radii[:, None] ** 2 / 5 + np.outer(halves * (halves + 3 / 4 * radii), [0, 0, 1])
        return volumes + caps, spreads + (caps / (volumes + caps))[:, None] * (of_caps - spreads)

    def reaches(self, half_widths: Array, directions: Array) -> Array:
        """Return how far each geom extends from its centre, along a direction in its own axes."""
        along = abs(directions) * half_widths
        rims = np.where(self.is_capsule, half_widths[:, 0], np.hypot(along[:, 0], along[:, 1]))
        angular = np.where(self.is_rod, rims + along[:, 2], along.sum(axis=1))
        reaches: Array = np.where(self.is_oval, np.linalg.norm(along, axis=1), angular)
        return reaches


def rotations(quaternions: Array) -> Array:
    """Return matrices[item, 3, 3], whose columns are each item's own axes."""
    matrices = np.empty((len(quaternions), 9))
    for matrix, quaternion in zip(matrices, quaternions, strict=True):
        mujoco.mju_quat2Mat(matrix, quaternion)
    return matrices.reshape(-1, 3, 3)


def posed(model: Model, qpos: Array, data: mujoco.MjData | None = None) -> mujoco.MjData:
    """Run forward kinematics at `qpos`, and return the `MjData`."""
    data = data or mujoco.MjData(model)
    data.qpos[:] = qpos
    mujoco.mj_kinematics(model, data)
    return data
