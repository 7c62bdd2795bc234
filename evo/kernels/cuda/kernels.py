"""The CUDA kernels. They hand out work, and leave the arithmetic to the shared scalar functions.

In the last two, job j is case j // genomes of genome j % genomes, where a case is a row or an
episode. A launch covers `jobs` of them, from `first_job` on.
"""

import math
from collections.abc import Callable
from typing import Any

from ..dynamics import Dynamics
from ..scalar import Array, define, float32, int32, scalar, spelled_out
from ..signals import finite
from .libraries import cuda, jit
from .network import WARP, network


def fill_kernel(function: Callable[..., Any], argument_count: int) -> Any:
    """A thread for each entry. The arguments are written out, as a kernel cannot take *args."""
    arguments = ", ".join(f"argument_{number}" for number in range(argument_count))
    source = f"""def fill(out, {arguments}):
        entry = cuda.grid(1)
        if entry < out.size:
            row, column = entry // out.shape[1], entry % out.shape[1]
            out[row, column] = function(row, column, {arguments})"""
    return jit(define(source, cuda=cuda, function=function))


def forward_kernel(inputs: int, hidden: int, outputs: int) -> Any:
    hold, think = network(inputs, hidden, outputs)
    nodes = inputs + hidden + outputs

    def forward(packed: Array, first_job: int, jobs: int, rows: Array, out: Array) -> None:
        thread = cuda.grid(1)
        if thread >= jobs:
            return
        row, genome = divmod(first_job + thread, out.shape[0])
        genes = packed[genome // WARP, genome % WARP :]
        values = cuda.local.array(nodes, float32)
        for source in range(inputs):
            values[source] = finite(rows[row, source])
        think(hold(genes), genes, values)
        for output in range(outputs):
            out[genome, row, output] = values[inputs + hidden + output]

    return jit(forward)


def rollout_kernel(dynamics: Dynamics, hidden: int) -> Any:
    sense, advance = dynamics.sense, dynamics.advance
    state_size, inputs, outputs = dynamics.state_size, dynamics.inputs, dynamics.outputs
    hold, think = network(inputs, hidden, outputs)
    nodes = inputs + hidden + outputs
    state_in = _tuple_reader("states, row", "states[row, {i}]", state_size)
    outputs_in = _tuple_reader("values", f"values[{inputs + hidden} + {{i}}]", outputs)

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
        recorded_steps: int,
        recorded: Array,
    ) -> None:
        """A thread plays a stretch of one episode. If it is still live, its state is paused."""
        thread = cuda.grid(1)
        if thread >= jobs:
            return
        episode, genome = divmod(first_job + thread, returns.shape[0])
        if first_step == 0:
            state, total = state_in(starts, episode), float32(0)
        elif live[thread]:
            state, total = state_in(paused, thread), returns[genome, episode]
        else:
            return
        # A thread whose environment raises ends in silence, and leaves this behind.
        returns[genome, episode], live[thread] = float32(math.nan), 0
        genes = packed[genome // WARP, genome % WARP :]
        held, values = hold(genes), cuda.local.array(nodes, float32)

        clock, terminated = int32(first_step), False
        while clock < last_step and not terminated:
            seen = sense(state, centres, gains)
            for source in range(inputs):
                values[source] = seen[source]
                if clock < recorded_steps:
                    recorded[genome, episode, clock, source] = seen[source]
            think(held, genes, values)
            state, reward, terminated = advance(state, outputs_in(values))
            total += reward
            clock = int32(clock + 1)

        returns[genome, episode], steps[genome, episode] = total, clock
        live[thread] = not terminated
        for part in range(state_size):
            paused[thread, part] = state[part]

    return jit(rollouts)


def _tuple_reader(parameters: str, item: str, count: int) -> Callable[..., Any]:
    return scalar(define(f"def read({parameters}): return {spelled_out(item, count)}"))
