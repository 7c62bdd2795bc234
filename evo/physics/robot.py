"""A robot's dynamics, for the functions of a compiled environment."""

import os
from copy import copy
from functools import cached_property
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from ..checks import whole
from ..compiler.frontend.patterns import found_in
from ..compiler.frontend.random import compiled_as
from ..errors import UsageError
from . import collisions, features
from .drawing import Camera
from .feet import feet_of, keep_feet_only, standing_key
from .intrinsic import compiled_step
from .readings import RobotState
from .variation import Variation, Vary

# The parts of MuJoCo's state that a `RobotState` names, and then all the others but the control.
_NAMED = "qpos", "qvel", "qacc_warmstart", "time", "act"
_OTHER_STATE = mujoco.mjtState.mjSTATE_INTEGRATION.value - sum(
    getattr(mujoco.mjtState, f"mjSTATE_{part}").value
    for part in ("QPOS", "QVEL", "WARMSTART", "TIME", "ACT", "CTRL")
)


class Robot:
    """An MJCF model's dynamics, for the `start`, `step` and `observe` of a `CompiledEnv`.

    In a search they are compiled. Called as Python, as for the reported score, they are MuJoCo's.

    Args:
        model: An MJCF file, its text, or a `mujoco.MjModel`.
        frame_skip: The model's time steps in each step of the environment.
        feet_only: Edit the model so that only the `feet` collide, under a pyramidal cone.
        vary: For domain randomisation: a function of (model, NumPy generator) that edits a copy
            of the model. `start` calls it when it is given a generator.
    Raises: UsageError if MuJoCo cannot load the model.
    """

    _data: Any = None

    def __init__(
        self, model: Any, frame_skip: int = 1, *, feet_only: bool = False, vary: Vary | None = None
    ) -> None:
        self.model = model if isinstance(model, mujoco.MjModel) else _loaded(model)
        self.frame_skip: int = whole(1, 10_000)("frame_skip", frame_skip)
        self.vary = vary
        if feet_only:
            keep_feet_only(self.model)

    @property
    def dt(self) -> float:
        """The seconds in a step."""
        return float(self.model.opt.timestep * self.frame_skip)

    @property
    def standing_pose(self) -> Any:
        """The `qpos` of the keyframe named home or stand, or of the first, or else the model's."""
        key = standing_key(self.model)
        return (self.model.qpos0 if key is None else self.model.key_qpos[key]).copy()

    @property
    def feet(self) -> list[int]:
        """The geoms that are lowest in the standing pose, of those that can touch the ground."""
        return feet_of(self.model)

    def start(
        self, qpos: Any = None, qvel: Any = None, random: np.random.Generator | None = None
    ) -> RobotState:
        """Give a first state.

        Args:
            qpos, qvel: The joints' positions and velocities. By default it rests in its pose.
            random: Draws the variant of the model for this episode, by `vary`.
        Returns: Arrays named as in `mujoco.MjData`: `qpos`, `qvel`, `xpos` and others.
        """
        model, variation = self.model, self._variation
        parameters = variation.drawn(model, random) if random else variation.read(model)
        with variation.applied(model, parameters):
            data = self._fresh_data()
            data.qpos[:] = data.qpos if qpos is None else qpos
            data.qvel[:] = 0 if qvel is None else qvel
            mujoco.mj_forward(model, data)
        return self._state_of(data, parameters)

    @compiled_as(compiled_step)
    def step(self, state: RobotState, ctrl: Any) -> RobotState:
        """Give the state that follows `state`, with `ctrl`, a number for each actuator.

        The result does not depend on any earlier call, so one robot can serve many episodes.
        """
        if np.shape(ctrl) != (self.model.nu,):
            raise ValueError(f"the model has {self.model.nu} actuators, not {np.shape(ctrl)}")
        with self._variation.applied(self.model, state.parameters):
            data = self._holding(state)
            data.ctrl[:] = ctrl
            mujoco.mj_step(self.model, data, self.frame_skip)
            mujoco.mj_rnePostConstraint(self.model, data)
        return self._state_of(data, state.parameters)

    def render(self, state: Any) -> Any:
        """Draw the robot as uint8 [height, width, 3], with a camera that follows it.

        Args:
            state: The robot's own, or an environment's state that holds it.
        """
        return self._camera.picture(self._show(state))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def _contacts_left_out(self) -> list[str]:
        return features.contact_names(self.model, collisions.pairs(self.model))

    @cached_property
    def _variation(self) -> Variation:
        return Variation(self.model, self.vary)

    @cached_property
    def _camera(self) -> Camera:
        return Camera(self.model)

    def _fresh_data(self) -> Any:
        """Return the working `MjData`, with nothing left in it of an earlier call."""
        if self._data is None or self._data.model is not self.model:
            self._data = mujoco.MjData(self.model)
        mujoco.mj_resetData(self.model, self._data)
        return self._data

    def _holding(self, state: RobotState) -> Any:
        data = self._fresh_data()
        for name in _NAMED:
            setattr(data, name, getattr(state, name))
        mujoco.mj_setState(self.model, data, state.other_state, _OTHER_STATE)
        return data

    def _show(self, state: Any) -> Any:
        """Return the working `MjData`, with all that follows from the robot's part of a state."""
        own = robot_state_in(state, self.model.nq)
        with self._variation.applied(self.model, own.parameters):
            mujoco.mj_forward(self.model, data := self._holding(own))
        return data

    def _state_of(self, data: Any, parameters: Any) -> RobotState:
        other_state = np.empty(mujoco.mj_stateSize(self.model, _OTHER_STATE))
        mujoco.mj_getState(self.model, data, other_state, _OTHER_STATE)
        named = (copy(getattr(data, name)) for name in RobotState._fields[:-2])
        return RobotState._make([*named, other_state, parameters])


def robot_state_in(state: Any, nq: int) -> RobotState:
    """Return the first part of an environment's state that is a robot's with `nq` positions."""
    found: RobotState
    for found in found_in(state, RobotState):
        if len(found.qpos) == nq:
            return found
    raise UsageError("the state holds none of this robot's; keep what its start and step give")


def _loaded(model: Any) -> Any:
    if not isinstance(model, str | os.PathLike):
        raise UsageError(f"model cannot be {model!r}; give an MJCF file, its text, or an MjModel")
    try:
        if isinstance(model, str) and model.lstrip().startswith("<"):
            return mujoco.MjModel.from_xml_string(model)
        return mujoco.MjModel.from_xml_path(str(Path(model).expanduser()))
    except ValueError as error:
        raise UsageError(f"MuJoCo cannot load the model: {' '.join(str(error).split())}") from None
