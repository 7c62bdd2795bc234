"""The compiled version of `Robot.step`: a call of the traced physics, through scratch memory."""

from typing import Any, NamedTuple

import numpy as np

from ..compiler.builder import current
from ..compiler.frontend.arrays import empty, flat
from ..compiler.frontend.context import NeedsPython, Unsupported, Value
from ..compiler.frontend.reductions import total
from ..compiler.frontend.scalars import floats, lowered, require, type_of
from ..compiler.frontend.sequences import as_array
from ..compiler.frontend.unknown import Unknown
from ..compiler.ir import FLOAT32, Function
from ..compiler.symbols import SCRATCH, Trace, Variable, Variables
from ..errors import UsageError
from . import features
from .integrators import State, advance
from .options import Model
from .readings import RobotState
from .sensors import span_of, unsupported_sensor
from .smooth import Inputs

_BLOWN_UP = 1e10


class Traced(NamedTuple):
    """A robot's traced step. Its variables are named as in a `RobotState` or in `Inputs`."""

    function: Function
    given: dict[str, Variables]
    results: dict[str, Variables]


def input_shapes(model: Model) -> Inputs:
    return Inputs((model.nu,), (model.nbody, 6), (model.nv,))


def shape_remedy(model: Model, name: str) -> str:
    """Say what shape one of the `Inputs` must have."""
    return {
        "ctrl": f"the model has {model.nu} actuators; give a number for each",
        "xfrc_applied": f"the model has {model.nbody} bodies, with the world; give xfrc_applied a "
        "row for each, with a force and a torque",
        "qfrc_applied": f"the model has {model.nv} degrees of freedom; give qfrc_applied a number "
        "for each",
    }[name]


def compiled_step(
    robot: Any, state: Value, ctrl: Value, *, xfrc_applied: Value = None, qfrc_applied: Value = None
) -> RobotState:
    """Emit a call of the physics. A robot is traced once for each combination of `Inputs` given."""
    program, model = current(), robot.model
    offered = Inputs(ctrl, xfrc_applied, qfrc_applied)._asdict()
    inputs = {name: as_array(own) for name, own in offered.items() if own is not None}
    for name, array in inputs.items():
        _require_shape(array, getattr(input_shapes(model), name), shape_remedy(model, name))
    traces = program.facts.notes.setdefault(Traced, {})
    if (names := tuple(inputs)) not in traces.setdefault(robot, {}):
        traces[robot][names] = _traced(robot, names, f"physics{sum(map(len, traces.values()))}")
    function, given, results = traces[robot][names]

    before = dict(zip(RobotState._fields, state, strict=True))
    for name, variables in given.items():
        array = as_array((before | inputs)[name])
        require(array.size == len(variables.parts), "the state is not one of this robot's")
        numbers = flat(array)
        for place, part in enumerate(variables.parts):
            program.store(SCRATCH, part.address, lowered(numbers.get(place), FLOAT32))
    program.emit("call", detail=function)
    program.forget_memory()
    after = {name: _array_of(variables, model) for name, variables in results.items()}
    size = sum(total(abs(after[name])) for name in ("qpos", "qvel", "qacc_warmstart"))
    require(size < _BLOWN_UP, "the robot's state has blown up", may_be_rounding=True)
    # The other fields are carried over: in a model that can be compiled, a step changes nothing
    # else that affects the motion.
    return RobotState(**before | after | {"time": state.time + robot.dt})


def compiled_span(robot: Any, name: Value) -> tuple[int, int]:
    """Look a sensor's name up while compiling."""
    if not isinstance(name, str):
        raise Unsupported("a sensor's name must be known before the run; use a string literal")
    try:
        return span_of(robot.model, name)
    except UsageError as error:
        raise Unsupported(str(error)) from None


def _require_shape(array: Value, shape: tuple[int, ...], remedy: str) -> None:
    lengths = list(zip(array.shape, shape, strict=False))
    if array.ndim != len(shape) or any(isinstance(n, int) and n != wanted for n, wanted in lengths):
        raise Unsupported(remedy)
    for length, wanted in lengths:
        require(length == wanted, remedy)


def _traced(robot: Any, names: tuple[str, ...], name: str) -> Traced:
    model, variation = robot.model, robot._variation
    if missing := features.missing_feature_names(model) + features.unsupported_variation(
        variation.places
    ):
        raise NeedsPython(f"the compiled physics lacks {', '.join(missing)}")
    with (trace := Trace(current().facts.scratch)).writing():
        sizes = model.nq, model.nv, model.nv, model.na
        state = State._make(Variables(np.full(size, None)) for size in sizes)
        # An input that is not given is a constant zero, which folds away.
        inputs = {
            own: Variables(np.full(shape, None if own in names else 0.0), changing=own in names)
            for own, shape in input_shapes(model)._asdict().items()
        }
        varied, parameters = variation.traced(model)
        held = Inputs._make(each.get() for each in inputs.values())
        readings = advance(varied, state, held, robot.frame_skip)
    given = state._asdict() | {own: inputs[own] for own in names} | {"parameters": parameters}
    return Traced(Function(name, trace.body), given, state._asdict() | readings)


def _array_of(variables: Variables, model: Model) -> Value:
    made = empty(variables.shape, float)
    for place, number in enumerate(variables.parts):
        if isinstance(number, Variable):
            number = floats(current().load(FLOAT32, SCRATCH, number.address))
        elif number is None:  # an unsupported sensor is an obstacle only if it is read
            sensor = int(np.searchsorted(model.sensor_adr, place, "right")) - 1
            lack = NeedsPython(f"the compiled physics lacks {unsupported_sensor(model, sensor)}")
            number = Unknown.due_to(lack).number(type_of(0.0))
        flat(made).put([place], number)
    return made
