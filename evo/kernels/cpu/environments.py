"""An environment on all the lanes of a rollout, from scalar functions, a program or a game."""

# mypy: disable-error-code="no-untyped-def, untyped-decorator"

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from ..dynamics import Dynamics
from ..games.dynamics import OVER, GameDynamics
from ..games.match import match_of
from ..scalar import Array, Integer, float32, uncounted
from ..signals import scaled
from ..traced.dynamics import TracedDynamics
from .lanes import LANES, WIDEST, at, read_lane, write_lane


@uncounted
def _begin(states: Array, lane: Integer, start: Array, context: Any) -> None:
    for part in range(len(start)):
        states[part * LANES + lane] = start[part]


@uncounted
def _no_mask(states: Array, lane: Integer, masked: Array) -> None:
    pass


class OnLanes(NamedTuple):
    """Scalar functions of rows of lanes. A report's are the reward, and whether it is terminal.

    A context is the addresses of some scratch memory, a program, and what a game's episodes share.
    """

    sense: Callable[..., None]  # (states, sensed, centres, gains)
    advance: Callable[..., None]  # (states, outputs, report, episode_in, context)
    describe: Callable[..., None]  # (states, lane, descriptors)
    fingerprint: str
    begin: Callable[..., None] = _begin  # (states, lane, start, context)
    record_mask: Callable[..., None] = _no_mask  # (states, lane, masked)


def on_lanes(dynamics: Dynamics | TracedDynamics | GameDynamics) -> OnLanes:
    if isinstance(dynamics, GameDynamics):
        return _of_game(dynamics)
    return _of_functions(dynamics) if isinstance(dynamics, Dynamics) else _of_program(dynamics)


def _of_functions(dynamics: Dynamics) -> OnLanes:
    inputs_of, after, ending_of = dynamics.sense, dynamics.advance, dynamics.describe
    size, outputs, described = dynamics.state_size, dynamics.outputs, dynamics.described

    def sense(states: Array, sensed: Array, centres: Array, gains: Array) -> None:
        for lane in range(LANES):
            write_lane(sensed, lane, inputs_of(read_lane(states, lane, size), centres, gains))

    def advance(
        states: Array, given: Array, report: Array, episode_in: Array, context: Any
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
        states: Array, given: Array, report: Array, episode_in: Array, context: Any
    ) -> None:
        for start in range(0, LANES, WIDEST):
            playing = 0
            for lane in range(start, start + WIDEST):
                playing += episode_in[lane] >= 0
            if playing:
                memories = at(states, start), at(given, start), at(report, start), context[0]
                _call(context[1], memories)

    def describe(states: Array, lane: Integer, descriptors: Array) -> None:
        for part in range(described):
            descriptors[part] = states[(first + inputs + part) * LANES + lane]

    sizes = first, inputs, described, dynamics.outputs
    return OnLanes(uncounted(sense), uncounted(advance), uncounted(describe), str(sizes))


def _of_game(dynamics: GameDynamics) -> OnLanes:
    """Games branch too much to run in step, so each lane has its memory in one piece."""
    prepare, play, settle, input_of, is_masked, descriptor = match_of(dynamics)
    size, inputs, outputs = dynamics.state_size, dynamics.inputs, dynamics.outputs
    first_output, described = dynamics.places.outputs, dynamics.described

    def begin(states: Array, lane: Integer, start: Array, context: Any) -> None:
        m = at(states, lane * size)
        if not m[size - 1]:  # a spare cell
            prepare(m, context[2])
            m[size - 1] = 1
        for cell in range(len(start)):
            m[cell] = start[cell]
        play(m, context[2], context[0], np.bool_(0))

    def sense(states: Array, sensed: Array, centres: Array, gains: Array) -> None:
        for lane in range(LANES):
            m, out = at(states, lane * size), at(sensed, lane)
            for source in range(inputs):
                out[source * LANES] = input_of(m, source, centres[source], gains[source])

    def advance(
        states: Array, given: Array, report: Array, episode_in: Array, context: Any
    ) -> None:
        for lane in range(LANES):
            m, report[lane], report[LANES + lane] = at(states, lane * size), 0, 0
            if episode_in[lane] >= 0:
                for output in range(outputs):
                    m[first_output + output] = given[output * LANES + lane]
                play(m, context[2], context[0], np.bool_(1))
                report[lane], report[LANES + lane] = settle(m), m[OVER]

    def describe(states: Array, lane: Integer, descriptors: Array) -> None:
        for part in range(described):
            descriptors[part] = descriptor(at(states, lane * size), part)

    def record_mask(states: Array, lane: Integer, masked: Array) -> None:
        for output in range(outputs):
            masked[output] = is_masked(at(states, lane * size), output)

    own = uncounted(sense), uncounted(advance), uncounted(describe)
    return OnLanes(*own, dynamics.fingerprint, uncounted(begin), uncounted(record_mask))


@intrinsic
def _call(_, address, memories):
    def emit(context, builder, signature, args):
        given: list[Any] = [builder.extract_value(args[1], n) for n in range(memories.count)]
        kind = ir.FunctionType(ir.VoidType(), [each.type for each in given])
        builder.call(builder.inttoptr(args[0], kind.as_pointer()), given)

    return types.void(types.int64, memories), emit
