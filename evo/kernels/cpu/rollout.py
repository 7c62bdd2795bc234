"""The fused CPU rollout: observation, network, action and physics, for whole episodes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..dynamics import Dynamics
from ..games.dynamics import GameDynamics
from ..scalar import Array, Integer, int32, scalar
from ..traced.dynamics import TracedDynamics
from .compiling import kernel
from .environments import on_lanes
from .lane_layout import rounds
from .lanes import LANES, WIDEST, at, new_rows, zeros
from .networks import Network
from .threads import cancelled, claim

_IDLE = -1
_SHARES_PER_GROUP = 4  # of the jobs that are left, so that the last to end keeps few others waiting


def rollout_kernel(
    dynamics: Dynamics | TracedDynamics | GameDynamics, network: Callable[..., Network], mixed: bool
) -> Callable[..., None]:
    sense, advance, describe, fingerprint, begin, record_mask = on_lanes(dynamics)
    described = dynamics.described
    state_size = dynamics.state_size
    new, take, evaluate = network(mixed)

    def rollouts(
        queue: Array,
        genes: Array,
        tiling: Any,
        hidden: int,
        groups: int,
        banks: int,
        threads: int,
        program: tuple[int, int],
        shared: Array,
        starts: Array,
        given_centres: Array,
        given_gains: Array,
        noise: Array,
        max_steps: int,
        returns: Array,
        steps: Array,
        descriptors: Array,
        seen: Array,
        rewards: Array,
        masked: Array,
    ) -> None:
        """A job is a round of one genome's episodes, and a group takes several while many are left.

        A lane whose episode ends takes the next of its group. States and values are laid out
        [bank, row, lane], and the environment sees one bank at a time. `program` is the address of
        a traced one, and the count of its variables or of the nodes of a game's opponent.
        """
        (population, episodes), inputs, outputs = returns.shape, len(given_centres), noise.shape[2]
        lanes, first_output = banks * LANES, 1 + inputs + hidden
        seats, nodes = lanes // groups, first_output + outputs
        per_genome = rounds(episodes, seats)
        held, values = (
            new(genes, tiling, (inputs, hidden, outputs), groups),
            new_rows(banks * nodes),
        )
        states, totals, report = new_rows(banks * state_size), new_rows(banks), new_rows(2)
        scratch = new_rows(program[1] * WIDEST // LANES + 1)
        # Private copies cannot overlap what the loops write, so the compiler can vectorise them.
        centres, gains = zeros(inputs, np.float32), zeros(inputs, np.float32)
        for source in range(inputs):
            centres[source], gains[source] = given_centres[source], given_gains[source]
        clocks, ended = zeros(lanes, np.int32), zeros(lanes, np.int32)
        episode_in, genome_in = zeros(lanes, np.int32), zeros(groups, np.int32)
        playing = zeros(groups, np.int32)
        next_episode, last_episode = zeros(groups, np.int32), zeros(groups, np.int32)
        for lane in range(lanes):
            ended[lane], episode_in[lane], genome_in[lane & (groups - 1)] = 1, _IDLE, _IDLE
        job, last_job, busy, any_ended = 0, 0, 0, int32(1)

        while not cancelled(queue):
            context = at(scratch, 0), program[0], at(shared, 0)  # here, so that they stay alive
            for lane in range(lanes if any_ended else 0):
                if not ended[lane]:
                    continue
                group, episode = lane & (groups - 1), episode_in[lane]
                if episode != _IDLE:
                    returns[genome_in[group], episode] = totals[lane]
                    steps[genome_in[group], episode] = clocks[lane]
                    if described:
                        own = _bank(states, state_size, lane)
                        describe(own, lane % LANES, descriptors[genome_in[group], episode])
                    episode_in[lane] = _IDLE
                    playing[group] -= 1
                    busy -= 1

                if next_episode[group] == last_episode[group] and (
                    groups == 1 or not playing[group]
                ):
                    if job == last_job:
                        job, last_job = claim(queue)
                    genome, first = job // per_genome, job % per_genome
                    if job < last_job and (genome == genome_in[group] or not playing[group]):
                        share = (population * per_genome - job) // (
                            threads * groups * _SHARES_PER_GROUP
                        )
                        taken = min(min(last_job - job, per_genome - first), 1 + share)
                        next_episode[group] = first * seats
                        last_episode[group] = min((first + taken) * seats, episodes)
                        job += taken
                        if genome != genome_in[group]:
                            take(held, group, genes[genome])
                        genome_in[group] = genome

                for other in range(group, lanes, groups):
                    if episode_in[other] != _IDLE:
                        continue
                    if next_episode[group] < last_episode[group]:
                        episode_in[other] = next_episode[group]
                        next_episode[group] += 1
                        playing[group] += 1
                        busy += 1
                    elif other != lane:
                        continue
                    # An idle lane replays the first episode: none is stepped past its end.
                    start = starts[max(episode_in[other], 0)]
                    begin(_bank(states, state_size, other), other % LANES, start, context)
                    totals[other], clocks[other], ended[other] = 0, 0, 0
            if busy == 0:
                return

            for first in range(0, lanes, LANES):
                sensed = at(values, first * nodes + LANES)
                sense(at(states, first * state_size), sensed, centres, gains)
            evaluate(held, values, episode_in)
            for lane in range(lanes if noise.size else 0):
                genome, episode = genome_in[lane & (groups - 1)], episode_in[lane]
                own, step = at(_bank(values, nodes, lane), lane % LANES), clocks[lane]
                if episode != _IDLE and step < noise.shape[1]:
                    for source in range(inputs):
                        seen[genome, episode, step, source] = own[(1 + source) * LANES]
                    for output in range(outputs):
                        own[(first_output + output) * LANES] += noise[episode, step, output]
                    own = _bank(states, state_size, lane)
                    record_mask(own, lane % LANES, masked[genome, episode, step])

            any_ended = int32(0)
            for first in range(0, lanes, LANES):
                own, playing_in = at(states, first * state_size), at(episode_in, first)
                results = at(values, first * nodes + first_output * LANES)
                advance(own, results, report, playing_in, context)
                total, clock, has_ended = at(totals, first), at(clocks, first), at(ended, first)
                for lane in range(LANES):
                    total[lane] += report[lane]
                    step = int32(clock[lane] + 1)
                    over = int32((report[LANES + lane] != 0) | (step >= int32(max_steps)))
                    clock[lane], has_ended[lane] = step, over
                    any_ended = int32(any_ended | over)
                for lane in range(LANES if noise.size else 0):
                    genome, episode = genome_in[lane & (groups - 1)], playing_in[lane]
                    if episode != _IDLE and clock[lane] <= noise.shape[1]:
                        rewards[genome, episode, clock[lane] - 1] = report[lane]

    return kernel(rollouts, f"{fingerprint} {network.__name__} {mixed}")


@scalar
def _bank(banks: Array, rows: Integer, lane: Integer) -> Any:
    """The address of the bank that a lane is in, where each has so many rows."""
    return at(banks, lane // LANES * LANES * rows)
