"""An environment on all the lanes of a rollout, from its scalar functions or its traced program."""

# mypy: disable-error-code="no-untyped-def, untyped-decorator"

from collections.abc import Callable
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from ..dynamics import Dynamics
from ..scalar import Array, Integer, float32, uncounted
from ..signals import scaled
from ..traced.dynamics import TracedDynamics
from .lanes import LANES, WIDEST, at, read_lane, write_lane


class OnLanes(NamedTuple):
    """Scalar functions of rows of lanes. A report's are the reward, and whether it is terminal."""

    sense: Callable[..., None]  # (states, sensed, centres, gains)
    advance: Callable[..., None]  # (states, outputs, report, episode_in, scratch, address)
    describe: Callable[..., None]  # (states, lane, descriptors)
    fingerprint: str


def on_lanes(dynamics: Dynamics | TracedDynamics) -> OnLanes:
    return _of_functions(dynamics) if isinstance(dynamics, Dynamics) else _of_program(dynamics)


def _of_functions(dynamics: Dynamics) -> OnLanes:
    inputs_of, after, ending_of = dynamics.sense, dynamics.advance, dynamics.describe
    size, outputs, described = dynamics.state_size, dynamics.outputs, dynamics.described

    def sense(states: Array, sensed: Array, centres: Array, gains: Array) -> None:
        for lane in range(LANES):
            write_lane(sensed, lane, inputs_of(read_lane(states, lane, size), centres, gains))

    def advance(
        states: Array, given: Array, report: Array, episode_in: Array, scratch: Array, address: int
    ) -> None:
        for lane in range(LANES):
            state, reward, over = after(
                read_lane(states, lane, size), read_lane(given, lane, outputs)
            )
            write_lane(states, lane, state)
            write_lane(report, lane, (reward, float32(over)))

    def describe(states: Array, lane: Integer, descriptors: Array) -> None:
        ending = ending_of(read_lane(states, lane, size))
        for part in range(described):
            descriptors[part] = ending[part]

    return OnLanes(uncounted(sense), uncounted(advance), uncounted(describe), dynamics.fingerprint)


def _of_program(dynamics: TracedDynamics) -> OnLanes:
    first, inputs, described = dynamics.first_input, dynamics.inputs, dynamics.described

    def sense(states: Array, sensed: Array, centres: Array, gains: Array) -> None:
        for source in range(inputs):
            seen, out = at(states, (first + source) * LANES), at(sensed, source * LANES)
            centre, gain = centres[source], gains[source]
            for lane in range(LANES):
                out[lane] = scaled(seen[lane], centre, gain)

    def advance(
        states: Array, given: Array, report: Array, episode_in: Array, scratch: Array, address: int
    ) -> None:
        for start in range(0, LANES, WIDEST):
            playing = 0
            for lane in range(start, start + WIDEST):
                playing += episode_in[lane] >= 0
            if playing:
                _call(
                    address,
                    (at(states, start), at(given, start), at(report, start), at(scratch, 0)),
                )

    def describe(states: Array, lane: Integer, descriptors: Array) -> None:
        for part in range(described):
            descriptors[part] = states[(first + inputs + part) * LANES + lane]

    sizes = first, inputs, described, dynamics.outputs
    return OnLanes(uncounted(sense), uncounted(advance), uncounted(describe), str(sizes))


@intrinsic
def _call(_, address, memories):
    def emit(context, builder, signature, args):
        given: list[Any] = [builder.extract_value(args[1], n) for n in range(memories.count)]
        kind = ir.FunctionType(ir.VoidType(), [each.type for each in given])
        builder.call(builder.inttoptr(args[0], kind.as_pointer()), given)

    return types.void(types.int64, memories), emit
