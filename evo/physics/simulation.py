"""MuJoCo's `model` and `data` for one Gymnasium environment, as Gymnasium's own robots have."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from typing import Any

import mujoco

from ..compiler.frontend.values import mapped
from .readings import RobotState
from .robot import Robot, robot_state_in

_EDITABLE = "qpos", "qvel", "act", "other_state", "parameters"


class Simulation:
    """A `model` and `data` that show an episode's variant and state, and that a user may edit."""

    def __init__(self, robot: Robot, state: Any) -> None:
        self._robot, self._nominal = robot, robot._variation.read(robot.model)
        self.model = copy(robot.model)
        self.data = mujoco.MjData(self.model)
        if state is not None:
            with self.in_use():
                robot._show(state)
            self.show_variant(state)

    def show_variant(self, state: Any) -> None:
        self._robot._variation.write(self.model, robot_state_in(state, self.model.nq).parameters)

    def with_edits(self, state: Any) -> Any:
        """Return the state with whatever the user has written to `model` and `data`."""
        before = robot_state_in(state, self.model.nq)
        now = self._robot._state_of(self.data, self._robot._variation.read(self.model))
        edited = before._replace(**{name: getattr(now, name) for name in _EDITABLE})
        return mapped(lambda own: edited if own is before else own, state, RobotState)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Lend this model and data to the robot, which other environments may share."""
        robot = self._robot
        own, robot.model, robot._data = (robot.model, robot._data), self.model, self.data
        robot._variation.write(self.model, self._nominal)
        try:
            yield
        finally:
            robot.model, robot._data = own
