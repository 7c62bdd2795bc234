"""The fused CPU rollout: observation, network, action and physics, for whole episodes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..dynamics import Dynamics
from ..games.dynamics import GameDynamics
from ..scalar import Array, int32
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
    state_size, inputs, outputs = dynamics.state_size, dynamics.inputs, dynamics.outputs
    new, take, evaluate = network(inputs, outputs, mixed)

    def rollouts(
        queue: Array,
        genes: Array,
        tiling: Any,
        hidden: int,
        groups: int,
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

        A lane whose episode ends takes the next of its group. `program` is the address of a traced
        one, and the count of its variables or of the nodes of a game's opponent.
        """
        population, episodes = returns.shape
        per_genome, first_output = rounds(episodes, groups), 1 + inputs + hidden
        held, values = new(genes, tiling, hidden, groups), new_rows(first_output + outputs)
        states, totals, report = new_rows(state_size), new_rows(1), new_rows(2)
        scratch = new_rows(program[1] * WIDEST // LANES + 1)
        sensed, results = values[LANES:], values[first_output * LANES :]
        # Private copies cannot overlap what the loops write, so the compiler can vectorise them.
        centres, gains = zeros(inputs, np.float32), zeros(inputs, np.float32)
        for source in range(inputs):
            centres[source], gains[source] = given_centres[source], given_gains[source]
        clocks, ended = zeros(LANES, np.int32), zeros(LANES, np.int32)
        episode_in, genome_in = zeros(LANES, np.int32), zeros(groups, np.int32)
        playing = zeros(groups, np.int32)
        next_episode, last_episode = zeros(groups, np.int32), zeros(groups, np.int32)
        for lane in range(LANES):
            ended[lane], episode_in[lane], genome_in[lane & (groups - 1)] = 1, _IDLE, _IDLE
        job, last_job, busy, any_ended = 0, 0, 0, int32(1)

        while not cancelled(queue):
            context = at(scratch, 0), program[0], at(shared, 0)  # here, so that they stay alive
            for lane in range(LANES if any_ended else 0):
                if not ended[lane]:
                    continue
                group, episode = lane & (groups - 1), episode_in[lane]
                if episode != _IDLE:
                    returns[genome_in[group], episode] = totals[lane]
                    steps[genome_in[group], episode] = clocks[lane]
                    if described:
                        describe(states, lane, descriptors[genome_in[group], episode])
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
                        next_episode[group] = first * LANES // groups
                        last_episode[group] = min((first + taken) * LANES // groups, episodes)
                        job += taken
                        if genome != genome_in[group]:
                            take(held, group, genes[genome])
                        genome_in[group] = genome

                for other in range(group, LANES, groups):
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
                    begin(states, other, starts[max(episode_in[other], 0)], context)
                    totals[other], clocks[other], ended[other] = 0, 0, 0
            if busy == 0:
                return

            sense(states, sensed, centres, gains)
            evaluate(held, values, episode_in)
            for lane in range(LANES if noise.size else 0):
                genome, episode, step = (
                    genome_in[lane & (groups - 1)],
                    episode_in[lane],
                    clocks[lane],
                )
                if episode != _IDLE and step < noise.shape[1]:
                    for source in range(inputs):
                        seen[genome, episode, step, source] = sensed[source * LANES + lane]
                    for output in range(outputs):
                        results[output * LANES + lane] += noise[episode, step, output]
                    record_mask(states, lane, masked[genome, episode, step])

            advance(states, results, report, episode_in, context)
            any_ended = int32(0)
            for lane in range(LANES):
                totals[lane] += report[lane]
                clock = int32(clocks[lane] + 1)
                over = int32((report[LANES + lane] != 0) | (clock >= int32(max_steps)))
                clocks[lane], ended[lane] = clock, over
                any_ended = int32(any_ended | over)
            for lane in range(LANES if noise.size else 0):
                if episode_in[lane] != _IDLE and clocks[lane] <= noise.shape[1]:
                    rewards[genome_in[lane & (groups - 1)], episode_in[lane], clocks[lane] - 1] = (
                        report[lane]
                    )

    return kernel(rollouts, f"{fingerprint} {network.__name__} {mixed}")
