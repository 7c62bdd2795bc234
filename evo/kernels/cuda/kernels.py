"""The CUDA kernels. They hand out work, and leave the arithmetic to the shared scalar functions.

In the forward pass and the rollouts, job j is case j // genomes of genome j % genomes, where
a case is a row or an episode. Where teams play, four jobs in a row belong to one genome. A launch
covers `jobs` of them, from `first_job` on.
"""

import math
from collections.abc import Callable
from typing import Any

from ..architecture import Architecture
from ..caching import full_name
from ..dynamics import Dynamics
from ..scalar import Array, define, float32, int32, scalar, spelled_out
from ..signals import finite
from .libraries import cuda, jit
from .network import WARP, Network
from .team import value_stride


def fill_kernel(function: Callable[..., Any], argument_count: int) -> Any:
    """A thread for each entry. The arguments are written out, as a kernel cannot take *args."""
    arguments = ", ".join(f"argument_{number}" for number in range(argument_count))
    source = f"""def fill(out, {arguments}):
        entry = cuda.grid(1)
        if entry < out.size:
            row, column = entry // out.shape[1], entry % out.shape[1]
            out[row, column] = function(row, column, {arguments})"""
    fill = define(source, cuda=cuda, function=function)
    fill.__code__ = fill.__code__.replace(co_filename=__file__)  # the cache needs a real file
    return jit(fill, full_name(function))


def forward_kernel(architecture: Architecture, network: Network) -> Any:
    hold, evaluate, inputs = network.hold, network.evaluate, architecture.inputs
    nodes, results = inputs + architecture.targets, architecture.results

    def forward(packed: Array, first_job: int, jobs: int, rows: Array, out: Array) -> None:
        thread = cuda.grid(1)
        if thread >= jobs:
            return
        row, genome = divmod(first_job + thread, out.shape[0])
        genes = packed[genome // WARP, genome % WARP :]
        values = cuda.local.array(nodes, float32)
        for source in range(inputs):
            values[source] = finite(rows[genome % rows.shape[0], row, source])
        evaluate(hold(genes, genes), genes, values)
        for result in range(results):
            out[genome, row, result] = values[nodes - results + result]

    return jit(forward, architecture)


def rollout_kernel(dynamics: Dynamics, architecture: Architecture, network: Network) -> Any:
    sense, advance, describe = dynamics.sense, dynamics.advance, dynamics.describe
    described = dynamics.described
    state_size, inputs, outputs = dynamics.state_size, dynamics.inputs, dynamics.outputs
    hold, evaluate, _, interleaved, team, room_size = network
    has_teams, together = team > 1, episodes_together(network)
    stride, first_output = value_stride(architecture), inputs + architecture.hidden
    all_values = together * stride
    state_in = _tuple_reader("states, row", "states[row, {i}]", state_size)
    outputs_in = _tuple_reader("values", f"values[{first_output} + {{i}}]", outputs)
    disturbed = _tuple_reader("given, noise, e, step", "given[{i}] + noise[e, step, {i}]", outputs)

    @scalar
    def any_of(condition: Any) -> Any:
        """Teams that share memory go on together, and wait here for each other."""
        if has_teams:
            return cuda.syncthreads_or(int32(condition)) != 0
        return condition

    def rollouts(
        packed: Array,
        first_job: int,
        jobs: int,
        starts: Array,
        centres: Array,
        gains: Array,
        first_step: int,
        last_step: int,
        paused: Array,
        live: Array,
        returns: Array,
        steps: Array,
        descriptors: Array,
        recorded_steps: int,
        noise: Array,
        recorded: Array,
        rewards: Array,
    ) -> None:
        """A thread or a team plays a stretch of one episode. If still live, its state is paused."""
        job = cuda.grid(1) // team
        turn, genome = divmod((first_job + job) // together, returns.shape[0])
        episode = turn * together + job % together
        is_ours = job < jobs and episode < starts.shape[0] and (first_step == 0 or live[job] != 0)
        state, total = state_in(starts, episode if is_ours else 0), float32(0)
        if is_ours and first_step:
            state, total = state_in(paused, job), returns[genome, episode]
        if not any_of(is_ours):
            return
        if is_ours:  # a thread whose environment raises ends in silence, and leaves this behind
            returns[genome, episode], live[job] = float32(math.nan), 0
        genes = packed[genome // interleaved, genome % interleaved :]
        if has_teams:
            held = hold(genes, cuda.shared.array(room_size, float32, alignment=16))
            values = cuda.shared.array(all_values, float32)[job % together * stride :]
        else:
            held, values = hold(genes, genes), cuda.local.array(stride, float32)

        clock, playing = int32(first_step), is_ours
        for step in range(first_step, last_step):
            if not any_of(playing):
                break
            seen, is_recorded = sense(state, centres, gains), playing and step < recorded_steps
            for source in range(inputs):
                values[source] = seen[source]
                if is_recorded:
                    recorded[genome, episode, step, source] = seen[source]
            evaluate(held, genes, values)
            if playing:
                given = outputs_in(values)
                given = disturbed(given, noise, episode, step) if is_recorded else given
                state, reward, terminated = advance(state, given)
                if is_recorded:
                    rewards[genome, episode, step] = reward
                total, clock, playing = total + reward, int32(clock + 1), not terminated

        if is_ours:
            returns[genome, episode], steps[genome, episode], live[job] = total, clock, playing
            for part in range(state_size):
                paused[job, part] = state[part]
            if described:
                ending = describe(state)
                for part in range(described):
                    descriptors[genome, episode, part] = ending[part]

    return jit(rollouts, dynamics.fingerprint, architecture, team)


def episodes_together(network: Network) -> int:
    """How many jobs in a row are episodes of one genome."""
    return WARP // network.team if network.team > 1 else 1


def _tuple_reader(parameters: str, item: str, count: int) -> Callable[..., Any]:
    return scalar(define(f"def read({parameters}): return {spelled_out(item, count)}"))
