"""Collect learners' steps on a GPU: a thread for each environment, and a few launches a step.

The networks keep their own kernels. Nothing here waits for the card or copies from it.
"""

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from ..architecture import Architecture
from ..dynamics import Dynamics
from ..games.dynamics import OVER, GameDynamics
from ..games.match import match_of, shared_by
from ..scalar import Array, Integer, Real, Scalar, define, float32, int32, scalar, spelled_out
from ..signals import scaled
from ..traced.dynamics import TracedDynamics
from ..transitions import (
    GOES_ON,
    NO_STEP,
    TERMINAL,
    Collection,
    Environments,
    Transitions,
    start_for,
)
from .libraries import THREADS_PER_BLOCK

if TYPE_CHECKING:
    from .device import Cuda

AnyDynamics = Dynamics | TracedDynamics | GameDynamics


def collect(
    device: "Cuda",
    dynamics: AnyDynamics,
    architecture: Architecture,
    genes: Array,
    how: Collection,
    environments: Environments,
    batch: Transitions,
) -> None:
    """Fill the batch, whose actions arrive holding the noise."""
    xp, (states, clocks), (learners, rows, count) = device.xp, environments, batch.rewards.shape
    observe, act, settle = _step_functions(dynamics)
    shared, nodes = np.zeros(1, np.float32), 1
    if isinstance(dynamics, GameDynamics):
        shared = shared_by(dynamics, how.opponents, how.max_steps)
        nodes = how.opponents.architecture.targets if how.opponents else 1
    room = xp.asarray(shared), xp.zeros((learners, count, nodes), np.float32)
    starts, scaling, output_scaling = map(xp.asarray, (how.starts, how.scaling, how.output_scaling))
    decoded = xp.zeros((learners, count, dynamics.outputs), np.float32)
    paid, live = xp.zeros(clocks.shape, np.float32), xp.zeros(clocks.shape, np.int32)
    draws, limit = (how.key, np.int32(how.first_learner)), np.int32(how.max_steps)

    for time in map(np.int32, range(rows)):
        device.fill(
            clocks, observe, states, clocks, starts, scaling, *room, batch.inputs, time, *draws
        )
        if time == rows - 1:
            break
        seen = xp.ascontiguousarray(batch.inputs[:, :, int(time)].swapaxes(1, 2))
        outputs = device.forward(architecture, genes, seen)
        recorded = batch.outputs, batch.actions, time
        given = states, clocks, limit, outputs, output_scaling, decoded, paid, *room, *recorded
        device.fill(live, act, *given)
        if isinstance(dynamics, TracedDynamics):
            _run_program(device, dynamics, states, decoded, paid, live)
        device.fill(clocks, settle, clocks, limit, paid, live, batch.rewards, batch.kinds, time)


def _run_program(
    device: "Cuda",
    dynamics: TracedDynamics,
    states: Array,
    decoded: Array,
    paid: Array,
    live: Array,
) -> None:
    """Take one step with a rollout's kernel, whose states are [row, job]."""
    xp, jobs = device.xp, live.size
    by_row = xp.ascontiguousarray(states.transpose(2, 0, 1))
    unused = xp.zeros((jobs, dynamics.inputs), np.float32)
    counts = np.int64(jobs), np.int32(1), np.int32(0), np.int32(0)
    results = unused, paid, xp.zeros(jobs, np.int32), live, unused, unused
    grid = (-(-jobs // THREADS_PER_BLOCK),), (THREADS_PER_BLOCK,)
    device.program_kernel(dynamics)(*grid, (*counts, by_row, decoded, *[unused] * 3, *results))
    states[...] = by_row.transpose(1, 2, 0)


@cache
def _step_functions(dynamics: AnyDynamics) -> tuple[Scalar, Scalar, Scalar]:
    """Return the three parts of a step, each for `fill` over [learner, environment]."""
    outputs = dynamics.outputs
    if isinstance(dynamics, GameDynamics):
        parts = _of_game(dynamics)
    else:
        parts = _of_functions(dynamics) if isinstance(dynamics, Dynamics) else _of_program(dynamics)
    begin, sense, is_masked, advance = map(scalar, parts)

    def observe(
        learner: Integer,
        environment: Integer,
        states: Array,
        clocks: Array,
        starts: Array,
        scaling: Array,
        shared: Array,
        totals: Array,
        seen: Array,
        time: Integer,
        key: Integer,
        first_learner: Integer,
    ) -> Integer:
        state, clock = states[learner, environment, 0:], clocks[learner, environment]
        if clock < 0:
            number = (first_learner + learner) * clocks.shape[1] + environment
            start = starts[start_for(key, number, time, starts.shape[0]), 0:]
            begin(state, start, shared, totals[learner, environment, 0:])
        sense(state, scaling, seen, (learner, time, environment))
        return int32(-1 - clock if clock < 0 else clock)

    def act(
        learner: Integer,
        environment: Integer,
        states: Array,
        clocks: Array,
        max_steps: Integer,
        given: Array,
        scaling: Array,
        decoded: Array,
        paid: Array,
        shared: Array,
        totals: Array,
        recorded: Array,
        actions: Array,
        time: Integer,
    ) -> Integer:
        state, own = states[learner, environment, 0:], decoded[learner, environment, 0:]
        is_cut = clocks[learner, environment] >= max_steps
        for output in range(outputs):
            recorded[learner, output, time, environment] = given[learner, environment, output]
            action = (
                given[learner, environment, output] + actions[learner, output, time, environment]
            )
            own[output] = scaling[0, output] + scaling[1, output] * action
            is_ruled_out = is_masked(state, output) and not is_cut
            actions[learner, output, time, environment] = -np.inf if is_ruled_out else action
        if is_cut:
            return int32(0)
        reward, is_over = advance(state, own, shared, totals[learner, environment, 0:])
        paid[learner, environment] = reward
        return int32(not is_over)

    for function in (observe, act):  # the cache knows a kernel by this name
        function.__qualname__ = f"{function.__name__}_{dynamics.fingerprint}"
    return scalar(observe), scalar(act), _settle


@scalar
def _settle(
    learner: Integer,
    environment: Integer,
    clocks: Array,
    max_steps: Integer,
    paid: Array,
    live: Array,
    rewards: Array,
    kinds: Array,
    time: Integer,
) -> Integer:
    reward, clock, kind = paid[learner, environment], clocks[learner, environment], GOES_ON
    if clock >= max_steps:
        reward, kind = float32(0), NO_STEP
    elif not abs(reward) < float32(np.inf):
        reward, kind = float32(0), TERMINAL
    elif not live[learner, environment]:
        kind = TERMINAL
    rewards[learner, time, environment], kinds[learner, time, environment] = reward, kind
    return int32(clock + 1 if kind == GOES_ON else -1)


def _begin(state: Array, start: Array, shared: Array, totals: Array) -> None:
    for part in range(start.shape[0]):
        state[part] = start[part]


def _unmasked(state: Array, output: Integer) -> bool:
    return False


def _of_functions(dynamics: Dynamics) -> tuple[Callable[..., Any], ...]:
    inputs_of, after_step = dynamics.sense, dynamics.advance
    inputs, size = dynamics.inputs, dynamics.state_size
    state_in, outputs_in = (
        scalar(define(f"def read(row): return {spelled_out('row[{i}]', count)}"))
        for count in (size, dynamics.outputs)
    )

    def sense(state: Array, scaling: Array, seen: Array, place: Any) -> None:
        found = inputs_of(state_in(state), scaling[0, 0:], scaling[1, 0:])
        for source in range(inputs):
            seen[place[0], source, place[1], place[2]] = found[source]

    def advance(state: Array, given: Array, shared: Array, totals: Array) -> tuple[Real, bool]:
        after, reward, is_over = after_step(state_in(state), outputs_in(given))
        for part in range(size):
            state[part] = after[part]
        return reward, is_over

    return _begin, sense, _unmasked, advance


def _of_program(dynamics: TracedDynamics) -> tuple[Callable[..., Any], ...]:
    first, inputs = dynamics.first_input, dynamics.inputs

    def sense(state: Array, scaling: Array, seen: Array, place: Any) -> None:
        for source in range(inputs):
            value = scaled(state[first + source], scaling[0, source], scaling[1, source])
            seen[place[0], source, place[1], place[2]] = value

    def advance(state: Array, given: Array, shared: Array, totals: Array) -> tuple[Real, bool]:
        """Leave the step to the program's own kernel."""
        return float32(0), False

    return _begin, sense, _unmasked, advance


def _of_game(dynamics: GameDynamics) -> tuple[Callable[..., Any], ...]:
    prepare, play, settle, input_of, masks, _ = match_of(dynamics)
    inputs, outputs, first_output = dynamics.inputs, dynamics.outputs, dynamics.places.outputs

    def begin(m: Array, start: Array, shared: Array, totals: Array) -> None:
        prepare(m, shared)
        for cell in range(start.shape[0]):
            m[cell] = start[cell]
        play(m, shared, totals, np.bool_(0))

    def sense(m: Array, scaling: Array, seen: Array, place: Any) -> None:
        for source in range(inputs):
            value = input_of(m, source, scaling[0, source], scaling[1, source])
            seen[place[0], source, place[1], place[2]] = value

    def is_masked(m: Array, output: Integer) -> bool:
        return masks(m, output)

    def advance(m: Array, given: Array, shared: Array, totals: Array) -> tuple[Real, bool]:
        for output in range(outputs):
            m[first_output + output] = given[output]
        play(m, shared, totals, np.bool_(1))
        return settle(m), m[OVER] != 0

    return begin, sense, is_masked, advance
