"""Pictures of a robot, from a camera that follows it."""

import weakref
from typing import Any

import mujoco
import numpy as np

from ..arrays import Array
from .options import Model

_AZIMUTH, _ELEVATION = 120, -20  # degrees: from the robot's right, and a little behind
_MARGIN = 1.35  # times the robot's radius, which leaves its legs room to swing
_FEWEST_DRAWN = 0.25  # with geoms on a smaller fraction of the bodies, draw inertia boxes too


class Camera:
    """A camera that tracks a robot, from a distance that is set in the first picture."""

    def __init__(self, model: Model, height: int = 360, width: int = 480) -> None:
        self._model, self._root = model, root_body(model)
        self._options, self._camera = shown_options(model), mujoco.MjvCamera()
        self._camera.azimuth, self._camera.elevation = _AZIMUTH, _ELEVATION
        self._camera.distance = 0
        # MuJoCo refuses a picture that is larger than the model's own buffer.
        buffer = model.vis.global_
        height, width = min(height, buffer.offheight), min(width, buffer.offwidth)
        self._renderer = mujoco.Renderer(model, height, width)
        # The renderer's destructor may run at exit, after OpenGL has gone, and print a traceback.
        weakref.finalize(self, self._renderer.close)

    def picture(self, data: Any) -> Any:
        """Render the state in an `MjData`, as uint8 [height, width, 3]."""
        self._camera.lookat[:] = data.subtree_com[self._root]
        self._camera.distance = self._camera.distance or fitting_distance(self._model, data)
        self._renderer.update_scene(data, self._camera, self._options)
        return self._renderer.render()


def root_body(model: Model) -> int:
    """Return the root of the tree with the most degrees of freedom. Any others are props."""
    return int(np.bincount(model.body_rootid[model.dof_bodyid], minlength=1).argmax())


def shown_options(model: Model) -> Any:
    """Return visualisation options under which the robot can be seen.

    Its collision geoms are shown if it has no others. If few of its bodies have geoms, each body's
    inertia is drawn as a box.
    """
    options = mujoco.MjvOption()
    geoms = [geom for geom in _geoms_of(model) if _opacity(model, geom) > 0]
    groups = model.geom_group[geoms].clip(0, len(options.geomgroup) - 1)
    if not options.geomgroup[groups].any():
        options.geomgroup[groups] = True
    bodies = np.count_nonzero(model.body_rootid == root_body(model))
    is_bare = len(set(model.geom_bodyid[geoms])) < _FEWEST_DRAWN * bodies
    options.flags[mujoco.mjtVisFlag.mjVIS_INERTIA.value] = is_bare
    return options


def fitting_distance(model: Model, data: Any) -> float:
    """Return the distance from the robot's centre of mass at which all of it is in the picture."""
    geoms, centre = _geoms_of(model), data.subtree_com[root_body(model)]
    reaches = np.linalg.norm(data.geom_xpos[geoms] - centre, axis=1) + model.geom_rbound[geoms]
    radius = reaches.max() if len(geoms) else model.stat.extent / 2
    return float(_MARGIN * radius / np.sin(np.radians(model.vis.global_.fovy / 2)))


def _opacity(model: Model, geom: int) -> float:
    material, own = model.geom_matid[geom], model.geom_rgba[geom, 3]
    return float(own if material < 0 else own * model.mat_rgba[material, 3])


def _geoms_of(model: Model) -> Array:
    return np.flatnonzero(model.body_rootid[model.geom_bodyid] == root_body(model))
