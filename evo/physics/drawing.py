"""Pictures of a robot, from a camera that follows it."""

from typing import Any

import mujoco

from .kinematics import Model


class Camera:
    def __init__(self, model: Model) -> None:
        self._camera = mujoco.MjvCamera()
        self._camera.elevation, self._camera.distance = -20, 2 * model.stat.extent
        self._renderer = mujoco.Renderer(model, 360, 480)

    def picture(self, data: Any) -> Any:
        """Return uint8 [height, width, 3]."""
        self._camera.lookat[:] = data.subtree_com[0]
        self._renderer.update_scene(data, self._camera)
        return self._renderer.render()
