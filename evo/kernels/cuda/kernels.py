"""The CUDA kernels. They hand out work, and leave the arithmetic to the shared scalar functions.

In the forward pass and the rollouts, job j is case j // genomes of genome j % genomes, where
a case is a row or an episode. A launch covers `jobs` of them, from `first_job` on.
"""

import math
from collections.abc import Callable
from typing import Any

from ..activations import activate, derivative
from ..caching import full_name
from ..dynamics import Dynamics
from ..maths import tanh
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
    fill = define(source, cuda=cuda, function=function)
    fill.__code__ = fill.__code__.replace(co_filename=__file__)  # the cache needs a real file
    return jit(fill, full_name(function))


def forward_kernel(inputs: int, hidden: int, outputs: int, mixed: bool) -> Any:
    hold, evaluate = network(inputs, hidden, outputs, mixed)
    nodes, results = inputs + hidden + outputs, outputs or hidden

    def forward(packed: Array, first_job: int, jobs: int, rows: Array, out: Array) -> None:
        thread = cuda.grid(1)
        if thread >= jobs:
            return
        row, genome = divmod(first_job + thread, out.shape[0])
        genes = packed[genome // WARP, genome % WARP :]
        values = cuda.local.array(nodes, float32)
        for source in range(inputs):
            values[source] = finite(rows[genome % rows.shape[0], row, source])
        evaluate(hold(genes), genes, values)
        for result in range(results):
            out[genome, row, result] = values[nodes - results + result]

    return jit(forward, inputs, hidden, outputs, mixed)


def backward_kernel(inputs: int, hidden: int, mixed: bool) -> Any:
    sources = inputs + hidden
    kept_sums = max(1, hidden * mixed)

    def backward(
        genes: Array, rows: Array, given: Array, first_row: int, last_row: int, out: Array
    ) -> None:
        """A thread adds its part of a genome's rows into out[genome, gene, part].

        Nothing is atomic, so the sums are reproducible. A warp reads one gene at a time, and writes
        side by side.
        """
        genome, part = divmod(cuda.grid(1), out.shape[2])
        if genome >= out.shape[0]:
            return
        targets, first_result = genes.shape[2], genes.shape[2] - given.shape[2]
        values, deltas = cuda.local.array(sources, float32), cuda.local.array(sources, float32)
        sums = cuda.local.array(kept_sums, float32)
        for row in range(first_row + part, last_row, out.shape[2]):
            for source in range(inputs):
                values[source] = finite(rows[genome % rows.shape[0], row, source])
                deltas[source] = float32(0)
            for target in range(hidden):
                total = genes[genome, 0, target]
                for source in range(inputs + target):
                    total += genes[genome, 1 + source, target] * values[source]
                if mixed:
                    sums[target] = total
                    values[inputs + target] = activate(genes[genome, 1 + sources, target], total)
                else:
                    values[inputs + target] = tanh(total)
                deltas[inputs + target] = float32(0)

            for target in range(targets - 1, -1, -1):
                delta = float32(0)
                if target >= first_result:
                    delta = given[genome, row, target - first_result]
                if target < hidden:
                    value = values[inputs + target]
                    delta += deltas[inputs + target]
                    if mixed:
                        delta *= derivative(genes[genome, 1 + sources, target], sums[target], value)
                    else:
                        delta *= float32(1) - value * value
                out[genome, target, part] += delta
                for source in range(min(inputs + target, sources)):
                    weight = genes[genome, 1 + source, target]
                    if weight != float32(0):
                        out[genome, (1 + source) * targets + target, part] += delta * values[source]
                        deltas[source] += delta * weight

    return jit(backward, inputs, hidden, mixed)


def rollout_kernel(dynamics: Dynamics, hidden: int, mixed: bool) -> Any:
    sense, advance, describe = dynamics.sense, dynamics.advance, dynamics.describe
    described = dynamics.described
    state_size, inputs, outputs = dynamics.state_size, dynamics.inputs, dynamics.outputs
    hold, evaluate = network(inputs, hidden, outputs, mixed)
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
        descriptors: Array,
        recorded_steps: int,
        noise: Array,
        recorded: Array,
        rewards: Array,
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
            evaluate(held, genes, values)
            if clock < recorded_steps:
                for output in range(outputs):
                    values[inputs + hidden + output] += noise[episode, clock, output]
            state, reward, terminated = advance(state, outputs_in(values))
            if clock < recorded_steps:
                rewards[genome, episode, clock] = reward
            total += reward
            clock = int32(clock + 1)

        returns[genome, episode], steps[genome, episode] = total, clock
        live[thread] = not terminated
        for part in range(state_size):
            paused[thread, part] = state[part]
        if described:
            ending = describe(state)
            for part in range(described):
                descriptors[genome, episode, part] = ending[part]

    return jit(rollouts, dynamics.fingerprint, hidden, mixed)


def _tuple_reader(parameters: str, item: str, count: int) -> Callable[..., Any]:
    return scalar(define(f"def read({parameters}): return {spelled_out(item, count)}"))
