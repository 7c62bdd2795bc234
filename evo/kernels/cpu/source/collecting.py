"""The fused CPU kernel that collects learners' steps: observation, network, noise and physics."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ....compiler.abi import CUT, ENDED, MASKED, OVER, REWARD
from ...scalar import Array, float32
from ...transitions import GOES_ON, NO_STEP, TERMINAL, start_for
from ..environments import Environment
from ..lanes import LANES
from .environments import (
    ADVANCE,
    SENSE,
    call,
    new_room,
    put_state,
    replies,
    take_state,
)
from .networks import by_tiles
from .queue import cancelled, claim
from .vectors import at, load, new_rows, store, zeros


def collecting_kernel(mixed: bool, rivals_mixed: bool | None) -> Callable[..., None]:
    new_rivals, reply = replies(rivals_mixed)
    new, take, evaluate = by_tiles(mixed)

    def collect(
        queue: Array,
        genes: Array,
        tiling: Any,
        inputs: int,
        hidden: int,
        environment: Environment,
        starts: Array,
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
        """Fill a batch of transitions. One job is all the steps of LANES environments.

        `actions` arrive holding the exploration noise.
        """
        (_, rows, environments), observed, outputs = rewards.shape, seen.shape[1], given.shape[1]
        held = new(genes, tiling, (inputs, hidden, outputs), 1)
        values, words = new_rows(1 + inputs + hidden + outputs), starts.shape[1]
        room, rivals = new_room(environment, 1), new_rivals(environment, inputs)
        sensed, results = values[LANES:], values[(1 + inputs + hidden) * LANES :]
        everyone, playing = zeros(LANES, np.int32), zeros(LANES, np.int32)

        while True:
            job, last_job = claim(queue)
            if job == last_job:
                return
            learner, first = divmod(job * LANES, environments)
            clock, number = clocks[learner, first:], first_learner * environments + job * LANES
            take(held, 0, genes[learner])
            for lane in range(LANES):
                put_state(environment, room, lane, at(kept, (job * LANES + lane) * words))

            for time in range(rows):
                for lane in range(LANES):
                    if clock[lane] < 0:
                        start = start_for(key, number + lane, time, len(starts))
                        put_state(environment, room, lane, at(starts, start * words))
                        clock[lane] = -1 - clock[lane]
                call(environment, room, SENSE, 0, sensed, everyone)
                row = time * environments + first
                for source in range(inputs):
                    place = (learner * observed + source) * rows * environments + row
                    store(at(seen, place), 0, load(sensed, source))
                # The critic-only inputs are the report's last rows.
                for source in range(inputs, observed):
                    place = (learner * observed + source) * rows * environments + row
                    own_row = environment.reported - observed + source
                    store(at(seen, place), 0, load(room.report, own_row))
                if time == rows - 1 or cancelled(queue):
                    break

                evaluate(held, values, everyone)
                for output in range(outputs):
                    place = (learner * outputs + output) * rows * environments + row
                    action = load(results, output) + load(at(actions, place), 0)
                    store(at(given, place), 0, load(results, output))
                    store(at(actions, place), 0, action)
                    shift, gain = output_scaling[0, output], output_scaling[1, output]
                    store(results, output, shift + gain * action)
                for lane in range(LANES):
                    playing[lane] = 0 if clock[lane] < max_steps else -1
                for output in range(outputs):
                    own = at(actions, (learner * outputs + output) * rows * environments + row)
                    is_masked = at(room.report, (MASKED + output) * LANES)
                    for lane in range(LANES):
                        is_ruled_out = (is_masked[lane] != 0) & (playing[lane] >= 0)
                        own[lane] = float32(-np.inf) if is_ruled_out else own[lane]

                call(environment, room, ADVANCE, 0, results, playing)
                reply(environment, room, 0, playing, rivals)
                for lane in range(LANES):
                    reward, kind = room.report[REWARD * LANES + lane], GOES_ON
                    over = int(room.report[OVER * LANES + lane])
                    if clock[lane] >= max_steps:
                        reward, kind = float32(0), NO_STEP
                    elif not abs(reward) < np.inf:
                        reward, kind = float32(0), over if over < 0 else TERMINAL
                    elif over == ENDED:
                        kind = TERMINAL
                    elif over == CUT:
                        clock[lane] = max_steps - 1
                    rewards[learner, time, first + lane] = reward
                    kinds[learner, time, first + lane] = kind
                    clock[lane] = clock[lane] + 1 if kind == GOES_ON else -1

            for lane in range(LANES):
                take_state(environment, room, lane, at(kept, (job * LANES + lane) * words))

    return collect
