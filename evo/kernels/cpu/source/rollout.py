"""The fused CPU rollout: observation, network, action and physics, for whole episodes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ....compiler.abi import MASKED, OVER, REWARD
from ...scalar import Array, int32
from ..environments import Environment
from ..lane_layout import rounds
from ..lanes import LANES
from .environments import (
    ADVANCE,
    FINISH,
    SENSE,
    call,
    new_room,
    put_state,
    replies,
    report_of,
)
from .networks import by_links, by_tiles
from .queue import cancelled, claim
from .vectors import at, load, new_rows, store, zeros

_IDLE = -1
# A group takes about a quarter of its even share of the remaining jobs at most. So the portions
# shrink towards the end, and the groups finish at about the same time.
_SHARES_PER_GROUP = 4


def rollout_kernel(tiled: bool, mixed: bool, rivals_mixed: bool | None) -> Callable[..., None]:
    new_rivals, reply = replies(rivals_mixed)
    new, take, evaluate = (by_tiles if tiled else by_links)(mixed)

    def rollouts(
        queue: Array,
        genes: Array,
        tiling: Any,
        hidden: int,
        groups: int,
        banks: int,
        threads: int,
        environment: Environment,
        starts: Array,
        noise: Array,
        max_steps: int,
        returns: Array,
        steps: Array,
        descriptors: Array,
        seen: Array,
        rewards: Array,
        masked: Array,
    ) -> None:
        """Play every genome through every episode.

        The SIMD lanes are split into `groups`, each of which plays one genome at a time. A job is
        a batch of that genome's episodes, one for each lane of the group. A lane whose episode ends
        takes its group's next episode. A bank is a set of LANES lanes. Values are laid out
        [bank, row, lane], and the environment is called on one bank at a time.

        `starts` have been through the program's `begin`: the first observation is ready, and any
        opponent who moves first has moved.
        """
        (population, episodes), inputs, outputs = returns.shape, seen.shape[3], noise.shape[2]
        lanes, first_output = banks * LANES, 1 + inputs + hidden
        seats, nodes = lanes // groups, first_output + outputs
        per_genome = rounds(episodes, seats)
        held, values = (
            new(genes, tiling, (inputs, hidden, outputs), groups),
            new_rows(banks * nodes),
        )
        room, rivals = new_room(environment, banks), new_rivals(environment, inputs)
        totals = new_rows(banks)
        # ended[lane] is negative while the lane's episode is still running.
        clocks, ended = zeros(lanes, np.int32), zeros(lanes, np.int32)
        episode_in, genome_in = zeros(lanes, np.int32), zeros(groups, np.int32)
        playing = zeros(groups, np.int32)
        next_episode, last_episode = zeros(groups, np.int32), zeros(groups, np.int32)
        for lane in range(lanes):
            episode_in[lane], genome_in[lane & (groups - 1)] = _IDLE, _IDLE
        job, last_job, busy, any_ended = 0, 0, 0, int32(1)

        while not cancelled(queue):
            for lane in range(lanes if any_ended else 0):
                if ended[lane] < 0:
                    continue
                group, episode = lane & (groups - 1), episode_in[lane]
                if episode != _IDLE:
                    returns[genome_in[group], episode] = totals[lane]
                    steps[genome_in[group], episode] = clocks[lane]
                    report = at(report_of(environment, room, lane), (MASKED + outputs) * LANES)
                    for part in range(descriptors.shape[2]):
                        descriptors[genome_in[group], episode, part] = report[part * LANES]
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
                    if episode_in[other] == _IDLE and next_episode[group] < last_episode[group]:
                        episode_in[other] = episode = next_episode[group]
                        next_episode[group] += 1
                        playing[group] += 1
                        busy += 1
                        put_state(environment, room, other, at(starts, episode * starts.shape[1]))
                        totals[other], clocks[other], ended[other] = 0, 0, -1
            if busy == 0:
                return

            for first in range(0, lanes, LANES):
                sensed = at(values, first * nodes + LANES)
                call(environment, room, SENSE, first, sensed, at(episode_in, first))
            evaluate(held, values, episode_in)
            for lane in range(lanes if noise.size else 0):
                genome, episode = genome_in[lane & (groups - 1)], episode_in[lane]
                own, step = at(values, (lane & -LANES) * nodes + lane % LANES), clocks[lane]
                if episode != _IDLE and step < noise.shape[1]:
                    report = report_of(environment, room, lane)
                    for source in range(inputs):
                        seen[genome, episode, step, source] = own[(1 + source) * LANES]
                    for output in range(outputs):
                        own[(first_output + output) * LANES] += noise[episode, step, output]
                        masked[genome, episode, step, output] = report[(MASKED + output) * LANES]

            any_ended = int32(0)
            for first in range(0, lanes, LANES):
                chosen, report = at(episode_in, first), report_of(environment, room, first)
                results = at(values, first * nodes + first_output * LANES)
                call(environment, room, ADVANCE, first, results, chosen)
                reply(environment, room, first, chosen, rivals)
                total, clock, has_ended = at(totals, first), at(clocks, first), at(ended, first)
                store(total, 0, load(total, 0) + load(report, REWARD))
                in_bank = int32(0)
                for lane in range(LANES):
                    clock[lane] = step = int32(clock[lane] + 1)
                    is_over = (report[OVER * LANES + lane] != 0) | (step >= int32(max_steps))
                    is_end = int32(is_over & (chosen[lane] >= 0))
                    has_ended[lane], in_bank = is_end - 1, int32(in_bank | is_end)
                for lane in range(LANES if noise.size else 0):
                    genome, episode = genome_in[lane & (groups - 1)], chosen[lane]
                    if episode != _IDLE and clock[lane] <= noise.shape[1]:
                        rewards[genome, episode, clock[lane] - 1] = report[REWARD * LANES + lane]
                if in_bank:
                    call(environment, room, FINISH, first, results, has_ended)
                    any_ended = int32(1)

    return rollouts
