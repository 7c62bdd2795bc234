"""The fused CPU rollout: observation, network, action and physics, for whole episodes."""

from collections.abc import Callable

import numpy as np

from ..dynamics import Dynamics
from ..scalar import Array, int32
from .block import forward, forward_mixed, job_at, new_block, put_genome
from .compiling import kernel
from .lanes import LANES, new_rows, read_lane, write_lane
from .threads import cancelled, claim

_IDLE = -1


def rollout_kernel(dynamics: Dynamics, mixed: bool) -> Callable[..., None]:
    sense, advance, describe = dynamics.sense, dynamics.advance, dynamics.describe
    described = dynamics.described
    state_size, inputs, outputs = dynamics.state_size, dynamics.inputs, dynamics.outputs

    def rollouts(
        queue: Array,
        genes: Array,
        hidden: int,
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
    ) -> None:
        """Each lane plays one episode of one genome, and takes the next job when that ends."""
        population, episodes = returns.shape
        block, kinds = new_block(inputs, hidden, outputs), new_rows(hidden)
        values, results = new_rows(inputs + hidden), new_rows(outputs)
        states, totals, paid = new_rows(state_size), new_rows(1), new_rows(1)
        # Private copies cannot overlap what the loops write, so the compiler can vectorise them.
        centres, gains = given_centres.copy(), given_gains.copy()
        clocks, ended = np.zeros(LANES, np.int32), np.ones(LANES, np.int32)
        genome_in, episode_in = np.full(LANES, _IDLE), np.full(LANES, _IDLE)
        job, last_job, busy, any_ended = 0, 0, 0, int32(1)

        while not cancelled(queue):
            for lane in range(LANES if any_ended else 0):
                if not ended[lane]:
                    continue
                if episode_in[lane] != _IDLE:
                    returns[genome_in[lane], episode_in[lane]] = totals[lane]
                    steps[genome_in[lane], episode_in[lane]] = clocks[lane]
                    if described:
                        ending = describe(read_lane(states, lane, state_size))
                        for part in range(described):
                            descriptors[genome_in[lane], episode_in[lane], part] = ending[part]
                    episode_in[lane] = _IDLE
                    busy -= 1
                if job == last_job:
                    job, last_job = claim(queue)
                if job < last_job:
                    genome, episode_in[lane] = job_at(job, population, episodes)
                    if genome != genome_in[lane]:
                        genome_in[lane] = genome
                        put_genome(block, lane, genes[genome], inputs, hidden)
                        for node in range(hidden if mixed else 0):
                            kinds[node * LANES + lane] = genes[genome, -1, node]
                    job += 1
                    busy += 1
                # An idle lane replays the first episode: no environment is stepped past its end.
                for part in range(state_size):
                    states[part * LANES + lane] = starts[max(episode_in[lane], 0), part]
                totals[lane], clocks[lane] = 0, 0
            if busy == 0:
                return

            for lane in range(LANES):
                write_lane(values, lane, sense(read_lane(states, lane, state_size), centres, gains))
            if mixed:
                forward_mixed(block, kinds, values, results, inputs, hidden, outputs)
            else:
                forward(block, values, results, inputs, hidden, outputs)
            for lane in range(LANES if noise.size else 0):
                genome, episode, step = genome_in[lane], episode_in[lane], clocks[lane]
                if episode != _IDLE and step < noise.shape[1]:
                    for source in range(inputs):
                        seen[genome, episode, step, source] = values[source * LANES + lane]
                    for output in range(outputs):
                        results[output * LANES + lane] += noise[episode, step, output]

            any_ended = int32(0)
            for lane in range(LANES):
                state, reward, terminated = advance(
                    read_lane(states, lane, state_size), read_lane(results, lane, outputs)
                )
                write_lane(states, lane, state)
                totals[lane], paid[lane] = totals[lane] + reward, reward
                clock = int32(clocks[lane] + 1)
                over = int32(terminated | (clock >= int32(max_steps)))
                clocks[lane], ended[lane] = clock, over
                any_ended = int32(any_ended | over)
            for lane in range(LANES if noise.size else 0):
                if episode_in[lane] != _IDLE and clocks[lane] <= noise.shape[1]:
                    rewards[genome_in[lane], episode_in[lane], clocks[lane] - 1] = paid[lane]

    return kernel(rollouts, f"{dynamics.fingerprint} {mixed}")
