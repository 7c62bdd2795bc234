"""Find where each of a robot's limbs is attached, which way it points, and which it mirrors."""

from hashlib import sha256

import mujoco
import numpy as np

from ...arrays import Array
from .. import pairs
from ..drawing import root_body
from ..options import BALL, HINGE, Model
from .solids import PRIMITIVES, Solids, posed, rotations

_ALIKE = 0.03  # the fraction by which two lengths may differ and still count as equal


class Limbs:
    """The geometry of a robot's limbs. The last four attributes have an entry for each body.

    Attributes:
        geoms: The numbers of the robot's own geoms, as opposed to the scenery's.
        can_touch: For each of those, whether it collides with anything.
        anchors: The point that stays in place as a limb grows: its joint, or else its origin.
        axes: The direction of its length, or zeros if it has none, as a ball does not.
        can_change: Whether it can be resized at all.
        groups: A label that it shares with its mirror images.
    """

    def __init__(self, model: Model) -> None:
        self.root = root_body(model)
        self.names = [model.body(body).name or f"body {body}" for body in range(model.nbody)]
        is_own = (model.body_rootid == self.root) & (self.root > 0)
        self.geoms = np.flatnonzero(is_own[model.geom_bodyid])
        self.can_touch = np.isin(self.geoms, [pair.geoms for pair in pairs.pairs_of(model)])
        self.solids = Solids(model.geom_type[self.geoms])
        self.anchors = np.array([_anchor(model, body) for body in range(model.nbody)])
        self.axes = np.array([self._axis(model, body) for body in range(model.nbody)])
        self.groups = self._mirror_groups(model)
        can_change = is_own & (model.body_geomnum > 0) & ~_is_in_a_loop(model)
        is_mesh = ~np.isin(model.geom_type[self.geoms], PRIMITIVES)
        can_change[model.geom_bodyid[self.geoms[self.can_touch & is_mesh]]] = False
        self.can_change: Array = ~np.isin(self.groups, self.groups[~can_change])

    def _axis(self, model: Model, body: int) -> Array:
        """Return the direction of a body's longest geoms, or else of its furthest geom or child."""
        is_own = model.geom_bodyid[self.geoms] == body
        if (is_plain := is_own & np.isin(model.geom_type[self.geoms], PRIMITIVES)).any():
            is_own = is_plain  # a mesh's axes are those of its inertia, and often askew
        geoms, is_round = self.geoms[is_own], self.solids.is_sphere[is_own]
        widths = self.solids.half_widths(model.geom_size[self.geoms])
        widths[self.solids.is_capsule, :2] = 0  # however stout, a capsule lies along its z
        arms = rotations(model.geom_quat[geoms]) * widths[is_own, None]
        arms = arms[~is_round].transpose(0, 2, 1).reshape(-1, 3)
        if not len(arms):
            ends = [model.geom_pos[geoms], model.body_pos[model.body_parentid == body]]
            arms = np.concatenate(ends) - self.anchors[body]
        lengths = np.linalg.norm(arms, axis=1)
        longest = arms[lengths >= (1 - _ALIKE) * lengths.max(initial=0)]
        spreads, directions = np.linalg.eigh(longest.T @ longest)
        axis: Array = directions[:, -1] * (spreads[1] < (1 - 4 * _ALIKE) * spreads[2])
        return axis

    def _mirror_groups(self, model: Model) -> Array:
        """Group the bodies whose joints, masses and parents are mirror images of each other.

        Left and right lie along y. A robot that is as wide as it is long may face along either
        axis, so it is reflected along x too. A planar robot's two legs are in the same place.
        """
        data = posed(model, model.qpos0)
        joints = data.xpos + np.einsum("bij,bj->bi", data.xmat.reshape(-1, 3, 3), self.anchors)
        points = np.stack([joints, data.xipos], axis=1) - data.xpos[self.root]
        points = points @ data.xmat[self.root].reshape(3, 3)
        spans = np.ptp(points[model.body_rootid == self.root], axis=(0, 1))
        signs = [[1, 1, 1], [1, -1, 1], *[[-1, 1, 1]] * int(spans[1] >= (1 - _ALIKE) * spans[0])]
        gaps = [abs(points[:, None] * sign - points).max(axis=(2, 3)) for sign in signs]
        are_images = np.min(gaps, axis=0) <= _ALIKE * spans.max()
        are_images &= np.isclose(model.body_mass[:, None], model.body_mass, rtol=4 * _ALIKE)

        groups, parents = np.arange(model.nbody), model.body_parentid
        for body, other in zip(*np.nonzero(np.tril(are_images, -1)), strict=True):
            if parents[other] and groups[parents[body]] == groups[parents[other]]:
                groups[groups == groups[body]] = groups[other]
        return groups


def fingerprint(model: Model) -> str:
    """Return a hash of the robot's shape, which does not depend on its scenery or its motors."""
    is_own = model.body_rootid == root_body(model)
    sizes = model.body_pos[is_own][1:], model.geom_size[is_own[model.geom_bodyid]]
    numbers = np.concatenate([np.flatnonzero(is_own), [model.nbody], *sizes], axis=None)
    return sha256((numbers.round(4) + 0).tobytes()).hexdigest()[:16]


def _anchor(model: Model, body: int) -> Array:
    pivots = model.jnt_pos[(model.jnt_bodyid == body) & np.isin(model.jnt_type, (HINGE, BALL))]
    return np.array(pivots[0]) if len(pivots) else np.zeros(3)


def _is_in_a_loop(model: Model) -> Array:
    """Mark the bodies of closed loops, which a resize would pull apart."""
    is_marked = np.zeros(model.nbody, bool)
    for loop in np.flatnonzero(model.eq_type == mujoco.mjtEq.mjEQ_CONNECT.value):
        ends = [model.eq_obj1id[loop], model.eq_obj2id[loop]]
        if model.eq_objtype[loop] == mujoco.mjtObj.mjOBJ_SITE.value:
            ends = list(model.site_bodyid[ends])
        is_marked[ends] = True
        while ends[0] != ends[1]:  # a parent has a lower number than its child
            ends = [min(ends), model.body_parentid[max(ends)]]
            is_marked[ends] = True
    return is_marked
