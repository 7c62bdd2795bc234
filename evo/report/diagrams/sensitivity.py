"""Rank a network's inputs by how much each moves its outputs.

The measure is the total-effect Sobol index, by Jansen's estimator: half the mean squared change of
an output when one input is drawn again, over the output's variance. It is averaged over the outputs
that vary. No environment is run, so the inputs are drawn independently of each other.
"""

from collections.abc import Callable
from itertools import groupby

import numpy as np

from ...arrays import Array
from ...network.circuit import ACTIVATIONS, LARGEST
from ...network.policy import Policy
from .live_graph import LiveGraph
from .ports import Port, input_ports, input_scaling, output_ports, placed

_FEWEST_SAMPLES, _MOST_SAMPLES = 64, 2048
_WORK = 2**24  # the total node evaluations to aim for, which bounds the time for a large network


def sensitivities(policy: Policy, graph: LiveGraph) -> list[tuple[str, float]]:
    """Return the name and the Sobol index of each input that is in use, the largest first."""
    rows = {node: row for row, node in enumerate(graph.inputs)}
    ports = [(port, nodes) for port, nodes in placed(input_ports(policy)) if rows.keys() & nodes]
    work = max(len(ports), 1) * len(graph.biases)
    samples = min(max(_WORK // work, _FEWEST_SAMPLES), _MOST_SAMPLES)
    random, scaling = np.random.default_rng(0), input_scaling(policy)

    def contribution(port: Port, nodes: range, drawn: Array) -> Array:
        """Return what an input adds to sums[sample, target]."""
        live = [node for node in nodes if node in rows]
        weights = graph.weights[[rows[node] for node in live]]
        return np.asarray(drawn[:, np.subtract(live, nodes.start)] @ weights, np.float32)

    draws = [_drawn(port, scaling[:, nodes.start], samples, random) for port, nodes in ports]
    sums = np.tile(graph.biases, (samples, 1))
    for (port, nodes), (first, _) in zip(ports, draws, strict=True):
        sums += contribution(port, nodes, first)
    outputs_of, starts = _forward_pass(policy, graph)
    usual = outputs_of(sums)
    variances = np.add.reduceat(usual.var(axis=0), starts)
    varies, found = variances > 1e-12, []
    for (port, nodes), (first, second) in zip(ports, draws, strict=True):
        changes = outputs_of(sums + contribution(port, nodes, second - first)) - usual
        effects = np.add.reduceat(np.square(changes).mean(axis=0) / 2, starts)
        shares = np.minimum(effects[varies] / variances[varies], 1)
        found.append((port.name, float(shares.mean()) if varies.any() else 0.0))
    return sorted(found, key=lambda pair: -pair[1])


def _drawn(port: Port, scaling: Array, samples: int, random: np.random.Generator) -> Array:
    """Draw [2, sample, node] of an input, as the network sees it after scaling.

    A choice is uniform, and so is a bounded number that was never standardised. Any other number is
    normal, with the mean and the standard deviation that standardised it.
    """
    (low, high), (centre, gain), shape = port.bounds, scaling, (2, samples, 1)
    if port.choices:
        is_chosen = random.integers(len(port.choices), size=shape) == np.arange(len(port.choices))
        return np.asarray(is_chosen, np.int8)
    if (centre, gain) == (0, 1) and max(-low, high) < LARGEST:
        values = random.uniform(low, high + port.is_whole, shape)
        return np.floor(values) if port.is_whole else values
    bounds = (np.clip([low, high], -1e200, 1e200) - centre) * gain
    return np.asarray(np.clip(random.standard_normal(shape), *bounds))


def _forward_pass(policy: Policy, graph: LiveGraph) -> tuple[Callable[[Array], Array], list[int]]:
    """Return a function from the inputs' sums to decoded outputs, and each port's first column.

    A choice is decoded as one-hot, and a number is squashed as its bounds would squash it.
    """
    inputs, hidden, order = len(graph.inputs), graph.hidden, list(graph.outputs)
    depths = graph.depths[inputs:]
    alike = groupby(sorted(range(hidden), key=depths.__getitem__), depths.__getitem__)
    layers = [np.array(list(nodes)) for _, nodes in alike]
    kinds = np.array(graph.activations)
    ports = [(port, n) for port, n in placed(output_ports(policy)) if n.start in graph.outputs]
    starts = [order.index(nodes.start) for _, nodes in ports]

    def outputs_of(sums: Array) -> Array:
        values = np.zeros((len(sums), hidden), np.float32)
        for layer in layers:
            totals = sums[:, layer] + values @ graph.weights[inputs:, layer]
            for kind in set(kinds[layer]):
                own = kinds[layer] == kind
                values[:, layer[own]] = ACTIVATIONS[kind].arrays(totals[:, own])
        outputs = np.asarray(sums[:, hidden:] + values @ graph.weights[inputs:, hidden:], float)
        for (port, nodes), start in zip(ports, starts, strict=True):
            own, bounded = outputs[:, start : start + len(nodes)], np.abs(port.bounds) < LARGEST
            if port.choices:
                own[:] = own.argmax(axis=1)[:, None] == np.arange(len(nodes))
            elif bounded.any():
                own[:] = np.tanh(own) if bounded.all() else np.abs(own)
        return outputs

    return outputs_of, starts
