"""Keep a resized robot as far above the ground as the original is."""

from copy import copy

import numpy as np

from ...arrays import Array
from ..options import FREE, SLIDE, Model
from .limbs import Limbs
from .solids import posed

_SAME_POSE = 0.25  # radians: a start this near a known pose at every joint is that pose with noise


class Ground:
    """Measures how far a resized model must rise for its lowest point to be the original's."""

    def __init__(self, original: Model, limbs: Limbs) -> None:
        self._original, self._limbs = (model := copy(original)), limbs
        self._data = posed(model, model.qpos0)
        self._counts = limbs.can_touch if limbs.can_touch.any() else ~limbs.can_touch
        self.poses: Array = np.vstack([model.qpos0, model.key_qpos])

        is_own = model.body_rootid[model.jnt_bodyid] == limbs.root
        is_trunks = model.jnt_bodyid == model.jnt_bodyid[is_own.argmax()]
        slides, frees = (is_trunks & (model.jnt_type == kind) for kind in (SLIDE, FREE))
        upright = slides & (self._data.xaxis[:, 2] > 1 - 1e-6)
        heights = [*(model.jnt_qposadr[frees] + 2), *model.jnt_qposadr[upright]]
        self._height: int | None = heights[0] if heights else None  # the height's index in qpos
        # An arm on its base, or a cart on its rail, stays where it is.
        self._travels = bool(heights) or slides.sum() > 1
        # The height in qpos is absolute for a free joint, or for a slide with a `ref`. It must then
        # move with the trunk.
        self._reads_height = bool(frees.any() or model.qpos0[heights[:1]].any())
        self._angles = model.jnt_qposadr[is_own & ~is_trunks]

    def stand(self, model: Model) -> None:
        """Raise or lower a resized model so that it has the original's clearance at qpos0."""
        lift = self._lift(model, self.poses[0]) * self._travels
        model.body_pos[self._limbs.root, 2] += lift
        if self._reads_height:
            model.qpos0[self._height] += lift
            model.qpos_spring[self._height] += lift

    def placed(self, model: Model, qpos: Array, lifts: dict[int, float] | None = None) -> Array:
        """Return one of the original's poses, at the height that suits a resized model.

        A pose that is close to qpos0 or a keyframe is raised by as much as that known pose, so
        noise on the joints does not change the height. `lifts` caches that amount for each known
        pose.
        """
        placed, lifts = np.array(qpos, float), {} if lifts is None else lifts
        if self._height is None:
            return placed
        gaps = abs(self.poses - placed)[:, self._angles].max(axis=1, initial=0)
        if gaps[known := int(gaps.argmin())] > _SAME_POSE:
            placed[self._height] += self._lift(model, placed)
            return placed
        if known not in lifts:
            lifts[known] = self._lift(model, self.poses[known])
        placed[self._height] += lifts[known]
        return placed

    def _lift(self, model: Model, pose: Array) -> float:
        return self._lowest(self._original, pose) - self._lowest(model, pose)

    def _lowest(self, model: Model, pose: Array) -> float:
        data, geoms, solids = posed(model, pose, self._data), self._limbs.geoms, self._limbs.solids
        depths = solids.reaches(
            solids.half_widths(model.geom_size[geoms]), data.geom_xmat[geoms, 6:]
        )
        return float((data.geom_xpos[geoms, 2] - depths)[self._counts].min())
