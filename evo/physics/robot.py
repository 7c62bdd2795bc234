"""A robot's dynamics, for the functions of a compiled environment."""

from collections.abc import Callable, Iterator
from contextvars import ContextVar
from functools import cached_property
from operator import attrgetter
from typing import Any

import mujoco
import numpy as np

from ..checks import whole
from ..compiler.frontend.random import compiled_as
from ..compiler.frontend.values import found_in
from ..errors import UsageError
from .bodies.overriding import body_applied, body_of
from .drawing import Camera
from .feet import feet_of, keep_feet_only, standing_pose
from .intrinsic import compiled_span, compiled_step, input_shapes, shape_remedy
from .loading import load_model
from .readings import RobotState, on_ground_in
from .sensors import span_of
from .variation import Variation, Vary

# The parts of MuJoCo's state that a `RobotState` names, and then all the others but the control.
_NAMED = "qpos", "qvel", "qacc_warmstart", "time", "act"
_OTHER_STATE = mujoco.mjtState.mjSTATE_INTEGRATION.value - sum(
    getattr(mujoco.mjtState, f"mjSTATE_{part}").value
    for part in ("QPOS", "QVEL", "WARMSTART", "TIME", "ACT", "CTRL")
)
_READINGS = attrgetter(*RobotState._fields[RobotState._fields.index("xpos") : -4])
_STEPPED: ContextVar[list["Robot"]] = ContextVar("stepped")


class Robot:
    """An MJCF model's dynamics, for the `start`, `step` and `observe` of a `CompiledEnv`.

    In a search, `step` is compiled. When it is called as Python, as for the reported score, MuJoCo
    itself runs it.

    Args:
        model: An MJCF file, its text, or a `mujoco.MjModel`.
        frame_skip: The model's time steps in each step of the environment.
        feet_only: Edit the model so that only the `feet` collide, under a pyramidal cone.
        vary: For domain randomisation: a function of (model, NumPy generator) that edits a copy
            of the model. `start` calls it when it is given a generator.
    Raises: UsageError if MuJoCo cannot load the model.
    """

    source: str | None = None  # the model's file or its text, unless an MjModel was given
    _data: Any = None
    _variants: Variation | None = None

    def __init__(
        self, model: Any, frame_skip: int = 1, *, feet_only: bool = False, vary: Vary | None = None
    ) -> None:
        if not isinstance(model, mujoco.MjModel):
            self.source, model = load_model(model)
        self.model = model
        self.frame_skip: int = whole(1, 10_000)("frame_skip", frame_skip)
        self.vary = vary
        if feet_only:
            keep_feet_only(self.model)

    @property
    def dt(self) -> float:
        """The duration of a step, in seconds."""
        return float(self.model.opt.timestep * self.frame_skip)

    @property
    def standing_pose(self) -> Any:
        """The `qpos` of the keyframe named home or stand, or of the first, or else the model's.

        A joint that is beyond its range there is moved to the nearer limit.
        """
        return standing_pose(self.model)

    @property
    def feet(self) -> list[int]:
        """The geoms that are lowest in the standing pose, of those that can touch the ground."""
        return feet_of(self.model)

    def start(
        self, qpos: Any = None, qvel: Any = None, random: np.random.Generator | None = None
    ) -> RobotState:
        """Return the first state of an episode.

        Args:
            qpos, qvel: The joints' positions and velocities. The defaults are `qpos0` and zero.
            random: Draws the variant of the model for this episode, by `vary`.
        Returns: Arrays named as in `mujoco.MjData`: `qpos`, `qvel`, `xpos` and others.
        """
        model, variation = self.model, self._variation
        with body_applied(self):
            if qpos is not None and (resized := body_of(self)):
                qpos = resized.placed(model, qpos)
            parameters = variation.drawn(model, random) if random else variation.read(model)
            with variation.applied(model, parameters):
                data = self._fresh_data()
                data.qpos[:] = data.qpos if qpos is None else qpos
                data.qvel[:] = 0 if qvel is None else qvel
                mujoco.mj_forward(model, data)
        return self._state_of(data, parameters)

    @compiled_as(compiled_step)
    def step(
        self, state: RobotState, ctrl: Any, *, xfrc_applied: Any = None, qfrc_applied: Any = None
    ) -> RobotState:
        """Return the state that follows `state` under `ctrl`, which has a number for each actuator.

        The result does not depend on any earlier call, so one robot can serve many episodes.

        Args:
            xfrc_applied: [bodies, 6]: a force and a torque at each body's centre of mass, in the
                world's axes, for this step only.
            qfrc_applied: A force on each degree of freedom, for this step only.
        """
        model, forces = self.model, {"xfrc_applied": xfrc_applied, "qfrc_applied": qfrc_applied}
        forces = {name: own for name, own in forces.items() if own is not None}
        for name, own in (("ctrl", ctrl), *forces.items()):
            if np.shape(own) != getattr(input_shapes(model), name):
                raise ValueError(f"{shape_remedy(model, name)}, not the shape {np.shape(own)}")
        _STEPPED.get([]).append(self)
        variation = self._variation
        with body_applied(self), variation.applied(model, state.parameters):
            data = self._holding(state)
            data.ctrl[:] = ctrl
            # Forces that a user has written to `data` are part of the state, so restore them after
            # the step.
            lasting = {name: getattr(data, name).copy() for name in forces}
            for name, own in forces.items():
                setattr(data, name, lasting[name] + own)
            mujoco.mj_step(model, data, self.frame_skip)
            mujoco.mj_rnePostConstraint(model, data)
            for name, own in lasting.items():
                setattr(data, name, own)
        return self._state_of(data, state.parameters)

    def sensor(self, state: RobotState, name: str) -> Any:
        """Return the part of `state.sensordata` that belongs to one of the model's sensors.

        Raises: UsageError if the model has no sensor of that name.
        """
        first, end = self._span_of(name)
        return state.sensordata[first:end]

    def resized(self, field: str) -> Any:
        """Return a copy of one of the model's arrays, such as `geom_pos`, for a task's `start`.

        If the body evolves, the copy has the sizes of the episode's body, while `model` keeps the
        original sizes.
        """
        with body_applied(self):
            return getattr(self.model, field).copy()

    def render(self, state: Any) -> Any:
        """Draw the robot as uint8 [height, width, 3], with a camera that follows it.

        Args:
            state: The robot's own, or an environment's state that holds it.
        """
        with body_applied(self):
            return self._camera.picture(self._show(state))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    @compiled_as(compiled_span)
    def _span_of(self, sensor: str) -> tuple[int, int]:
        return span_of(self.model, sensor)

    @property
    def _variation(self) -> Variation:
        """The model's variation. It is made lazily, since a task may set `vary` after a start."""
        if (resized := body_of(self)) and resized.variation:
            return resized.variation
        if self._variants is None or self._variants.vary is not self.vary:
            self._variants = Variation(self.model, self.vary)
        return self._variants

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
        """Return the working `MjData`, after `mj_forward` on the robot's part of a state."""
        own = robot_state_in(state, self.model.nq)
        with self._variation.applied(self.model, own.parameters):
            mujoco.mj_forward(self.model, data := self._holding(own))
        return data

    def _state_of(self, data: Any, parameters: Any) -> RobotState:
        other_state = np.empty(mujoco.mj_stateSize(self.model, _OTHER_STATE))
        mujoco.mj_getState(self.model, data, other_state, _OTHER_STATE)
        moving = [getattr(data, name).copy() for name in RobotState._fields[:4]]
        readings = [array.copy() for array in _READINGS(data)]
        contacts = _contact_forces(self.model, data), on_ground_in(self.model, data)
        return RobotState._make([*moving, data.time, *readings, *contacts, other_state, parameters])


def robots_stepped_by(function: Callable[[], object]) -> list[Robot]:
    """Call a function, and return the robot of each step that it takes."""
    token = _STEPPED.set([])
    try:
        function()
        return _STEPPED.get()
    finally:
        _STEPPED.reset(token)


def robot_state_in(state: Any, nq: int) -> RobotState:
    """Return the first `RobotState` with `nq` positions within an environment's state."""
    every: Iterator[RobotState] = found_in(state, RobotState)
    for found in every:
        if len(found.qpos) == nq:
            return found
    raise UsageError("the state holds none of this robot's; keep what its start and step give")


def _contact_forces(model: Any, data: Any) -> Any:
    """Return the sum of the normal forces on each geom."""
    totals, wrench = np.zeros(model.ngeom), np.empty(6)
    for contact, geoms in enumerate(data.contact.geom.tolist()):
        mujoco.mj_contactForce(model, data, contact, wrench)
        for geom in geoms:
            if geom >= 0:  # and not a flex
                totals[geom] += wrench[0]
    return totals
