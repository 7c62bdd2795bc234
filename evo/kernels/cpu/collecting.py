"""The fused CPU kernel that collects learners' steps: observation, network, noise and physics."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..dynamics import Dynamics
from ..games.dynamics import GameDynamics
from ..scalar import Array, float32
from ..traced.dynamics import TracedDynamics
from ..transitions import GOES_ON, NO_STEP, TERMINAL, start_for
from .compiling import kernel
from .environments import on_lanes
from .lanes import LANES, WIDEST, at, load, new_rows, store, zeros
from .networks import Network
from .threads import cancelled, claim


def collecting_kernel(
    dynamics: Dynamics | TracedDynamics | GameDynamics, network: Callable[..., Network], mixed: bool
) -> Callable[..., None]:
    sense, advance, _, fingerprint, begin, record_mask = on_lanes(dynamics)
    state_size, inputs, outputs = dynamics.state_size, dynamics.inputs, dynamics.outputs
    new, take, evaluate = network(mixed)
    is_game = isinstance(dynamics, GameDynamics)
    part_stride, lane_stride = (1, state_size) if is_game else (LANES, 1)

    def collect(
        queue: Array,
        genes: Array,
        tiling: Any,
        hidden: int,
        program: tuple[int, int],
        shared: Array,
        starts: Array,
        scaling: Array,
        output_scaling: Array,
        max_steps: int,
        key: int,
        first_learner: int,
        kept: Array,
        clocks: Array,
        seen: Array,
        given: Array,
        actions: Array,
        rewards: Array,
        kinds: Array,
    ) -> None:
        """A job is all the steps of LANES environments. `actions` arrive holding the noise."""
        _, rows, environments = rewards.shape
        held = new(genes, tiling, (inputs, hidden, outputs), 1)
        values = new_rows(1 + inputs + hidden + outputs)
        states, report = new_rows(state_size), new_rows(2)
        scratch = new_rows(program[1] * WIDEST // LANES + 1)
        sensed, results = values[LANES:], values[(1 + inputs + hidden) * LANES :]
        centres, gains = scaling[0], scaling[1]
        playing, masked = zeros(LANES, np.int32), zeros(outputs, np.bool_)

        while True:
            job, last_job = claim(queue)
            if job == last_job:
                return
            context = at(scratch, 0), program[0], at(shared, 0)  # here, so that they stay alive
            learner, first = divmod(job * LANES, environments)
            clock, number = clocks[learner, first:], first_learner * environments + job * LANES
            take(held, 0, genes[learner])
            for lane in range(LANES):
                for part in range(state_size):
                    states[part * part_stride + lane * lane_stride] = kept[
                        learner, first + lane, part
                    ]

            for time in range(rows):
                for lane in range(LANES):
                    if clock[lane] < 0:
                        start = starts[start_for(key, number + lane, time, len(starts))]
                        begin(states, lane, start, context)
                        clock[lane] = -1 - clock[lane]
                sense(states, sensed, centres, gains)
                row = time * environments + first
                for source in range(inputs):
                    place = (learner * inputs + source) * rows * environments + row
                    store(at(seen, place), 0, load(sensed, source))
                if time == rows - 1 or cancelled(queue):
                    break

                evaluate(held, values, playing)
                for output in range(outputs):
                    place = (learner * outputs + output) * rows * environments + row
                    action = load(results, output) + load(at(actions, place), 0)
                    store(at(given, place), 0, load(results, output))
                    store(at(actions, place), 0, action)
                    shift, gain = output_scaling[0, output], output_scaling[1, output]
                    store(results, output, shift + gain * action)
                for lane in range(LANES):
                    if clock[lane] >= max_steps:  # no episode may be stepped past its end
                        begin(states, lane, starts[0], context)
                    elif is_game:
                        record_mask(states, lane, masked)
                        for output in range(outputs):
                            if masked[output]:
                                actions[learner, output, time, first + lane] = -np.inf

                advance(states, results, report, playing, context)
                for lane in range(LANES):
                    reward, kind = report[lane], GOES_ON
                    if clock[lane] >= max_steps:
                        reward, kind = float32(0), NO_STEP
                    elif not abs(reward) < np.inf:
                        reward, kind = float32(0), TERMINAL
                    elif report[LANES + lane] != 0:
                        kind = TERMINAL
                    rewards[learner, time, first + lane] = reward
                    kinds[learner, time, first + lane] = kind
                    clock[lane] = clock[lane] + 1 if kind == GOES_ON else -1

            for lane in range(LANES):
                for part in range(state_size):
                    kept[learner, first + lane, part] = states[
                        part * part_stride + lane * lane_stride
                    ]

    return kernel(collect, f"{fingerprint} {network.__name__} {mixed}")
