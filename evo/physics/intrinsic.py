"""`Robot.step` in compiled code: a call of the traced physics, through the scratch memory."""

from typing import Any, NamedTuple

import numpy as np

from ..compiler.builder import current
from ..compiler.frontend.arrays import empty, flat
from ..compiler.frontend.context import NeedsPython, Unsupported, Value
from ..compiler.frontend.reductions import total
from ..compiler.frontend.scalars import floats, lowered, require
from ..compiler.frontend.sequences import as_array
from ..compiler.ir import FLOAT32, Function
from ..compiler.symbols import SCRATCH, Trace, Variable, Variables
from . import features
from .integrators import advance
from .readings import RobotState

_BLOWN_UP = 1e10


class Traced(NamedTuple):
    function: Function
    given: list[Variables]  # qpos, qvel, qacc, ctrl and the parameters. It changes the first three
    readings: list[Variables]


def compiled_step(robot: Any, state: Value, ctrl: Value) -> RobotState:
    """A robot is traced once, however many places step it."""
    program, model, ctrl = current(), robot.model, as_array(ctrl)
    if ctrl.ndim != 1 or (isinstance(ctrl.size, int) and ctrl.size != model.nu):
        raise Unsupported(f"the model has {model.nu} actuators; give a number for each")
    require(ctrl.size == model.nu, f"the model has {model.nu} actuators")
    traces = program.lessons.notes.setdefault(Traced, {})
    if robot not in traces:
        traces[robot] = _traced(robot, f"physics{len(traces)}")
    function, given, readings = traces[robot]

    arguments = map(as_array, (*state[:3], ctrl, state.parameters))
    for variables, array in zip(given, arguments, strict=True):
        require(array.size == len(variables.parts), "the state is not one of this robot's")
        for place, part in enumerate(variables.parts):
            program.store(SCRATCH, part.address, lowered(flat(array).get(place), FLOAT32))
    program.emit("call", detail=function)
    program.forget_memory()
    arrays = list(map(_array_of, (*given[:3], *readings)))
    size = sum(total(abs(array)) for array in arrays[:3])
    require(size < _BLOWN_UP, "the robot's state has blown up", spares_the_run=True)
    # No model that is compiled has activations, or any other state that a step changes.
    return RobotState._make([*arrays, state.time + robot.dt, state.act, *state[-2:]])


def _traced(robot: Any, name: str) -> Traced:
    model, variation = robot.model, robot._variation
    if missing := features.lacking(model) + features.lacking_variation(variation.places):
        raise NeedsPython(f"the compiled physics lacks {', '.join(missing)}")
    with (trace := Trace(current().lessons.scratch)).writing():
        sizes = model.nq, model.nv, model.nv, model.nu
        qpos, qvel, qacc, ctrl = (Variables(np.full(size, None)) for size in sizes)
        varied, parameters = variation.traced(model)
        readings = advance(varied, qpos, qvel, qacc, ctrl.get(), robot.frame_skip)
    return Traced(Function(name, trace.body), [qpos, qvel, qacc, ctrl, parameters], readings)


def _array_of(variables: Variables) -> Value:
    made = empty(variables.shape, float)
    for place, part in enumerate(variables.parts):
        is_variable = isinstance(part, Variable)
        number = floats(current().load(FLOAT32, SCRATCH, part.address)) if is_variable else part
        flat(made).put([place], number)
    return made
