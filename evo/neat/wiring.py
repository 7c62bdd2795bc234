"""Conversions between a genome's genes, its lists of links, and an evo policy."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np

from ..arrays import Array
from ..errors import UsageError
from ..kernels.activations import ACTIVATION_NAMES
from ..network.interface import Interface
from ..network.layout import Layout
from ..network.population import Population
from ..network.spaces import Numbers
from .activations import ACTIVATIONS, SQUASHING_GAIN

Item = TypeVar("Item")
Links = list[tuple[int, float]]  # each source with its weight


class Wiring(NamedTuple):
    """A network as lists of nodes and links, in Python numbers.

    A source is an index among the inputs, the memory and the hidden nodes, in that order.
    The nodes are the hidden ones, the outputs and the memory's next values.
    """

    inputs: int
    outputs: int
    memory: int
    nodes: list[tuple[str, float, Links]]  # activation, bias, links

    @property
    def hidden(self) -> int:
        return len(self.nodes) - self.outputs - self.memory

    @property
    def node_keys(self) -> list[int]:
        """Each node's key. As in neat-python, the outputs are numbered from 0."""
        others = self.outputs + self.hidden
        return [*range(self.outputs, others), *range(self.outputs), *range(others, len(self.nodes))]

    @property
    def source_keys(self) -> list[int]:
        """The key of each source. A memory unit has the key of the node that writes it."""
        keys = self.node_keys
        return [*input_keys(self.inputs), *keys[len(keys) - self.memory :], *keys]


def input_keys(inputs: int) -> list[int]:
    return list(range(-1, -1 - inputs, -1))


def wirings_of(population: Population, activations: Sequence[str], memory: int) -> list[Wiring]:
    """Return each genome's wiring, without its dead nodes.

    A node's activation gene indexes `activations`, and the outputs have the first of them.
    """
    layout, weights = population.layout, population.weights
    inputs, outputs, slots = layout.inputs - memory, layout.outputs - memory, layout.hidden
    is_live = np.ones((len(population), layout.targets), bool)
    for slot in reversed(range(slots)):
        is_live[:, slot] = (is_live & (weights[:, layout.inputs + slot] != 0)).any(axis=1)
    places = np.cumsum(is_live, axis=1) - 1 + layout.inputs
    places = np.hstack([np.tile(np.arange(layout.inputs), (len(population), 1)), places])

    kinds = np.zeros(is_live.shape, int)
    if layout.mixed:
        kinds[:, :slots] = layout.kinds(population.genes)[:, :slots]
    kinds[:, slots + outputs :] = len(activations)
    names = np.array([*activations, "tanh"])[kinds[is_live]].tolist()

    by_target = weights.transpose(0, 2, 1)[is_live]  # [live node, source]
    nodes, sources = np.nonzero(by_target)
    owners = np.nonzero(is_live)[0][nodes]
    links = list(
        zip(places[owners, sources].tolist(), by_target[nodes, sources].tolist(), strict=True)
    )
    grouped = _split(links, np.count_nonzero(by_target, axis=1))
    every = list(zip(names, population.biases[is_live].tolist(), grouped, strict=True))
    return [Wiring(inputs, outputs, memory, own) for own in _split(every, is_live.sum(axis=1))]


def genes_of(wiring: Wiring, layout: Layout, activations: Sequence[str], memory: int) -> Array:
    """Return the genes from which `wirings_of` gives this wiring.

    Raises: UsageError if the wiring was evolved with another config.
    """
    names = [name for name, _, _ in wiring.nodes]
    for key, is_same in {
        "num_inputs": wiring.inputs == layout.inputs - memory,
        "num_outputs": wiring.outputs == layout.outputs - memory,
        "feed_forward": wiring.memory == memory,
        "num_hidden": wiring.hidden <= layout.hidden,
        "activation_default": names[wiring.hidden] == activations[0],
        "activation_options": set(names[: wiring.hidden]) <= set(activations),
    }.items():
        if not is_same:
            raise UsageError(
                f"a genome that was put into the population does not fit the config's {key}; use "
                "the config that it was evolved with"
            )
    genes = np.zeros(layout.shape, np.float32)
    columns = [*range(wiring.hidden), *range(layout.hidden, layout.targets)]
    for column, (name, bias, links) in zip(columns, wiring.nodes, strict=True):
        genes[0, column] = bias
        for source, weight in links:
            genes[1 + source, column] = weight
        if layout.mixed and column < layout.hidden:
            genes[-1, column] = activations.index(name)
    return genes


def as_policy(wiring: Wiring) -> tuple[Array, Interface]:
    """Return the genome and interface of a policy that computes the same function."""
    inputs, outputs, memory, nodes = wiring
    activations = [ACTIVATIONS[name] for name, _, _ in nodes]
    bounds = activations[wiring.hidden].bounds
    expanded = wiring.hidden + (0 if bounds else outputs)  # the nodes that become terms
    hidden = sum(len(each.terms) for each in activations[:expanded])
    layout = Layout(inputs + memory, hidden, outputs + memory, mixed=True)
    genome, slot = np.zeros(layout.shape), 0
    # Each source, as a sum over the genome's rows. The first row is that of the biases.
    one, *values = np.eye(1 + layout.inputs, len(genome) - 1)
    for number, (activation, (_, bias, links)) in enumerate(zip(activations, nodes, strict=True)):
        total = sum((weight * values[source] for source, weight in links), bias * one)
        value = activation.constant * one if number < expanded else SQUASHING_GAIN * total
        for term in activation.terms if number < expanded else ():
            genome[:-1, slot] = term.gain * total + term.shift * one
            genome[-1, slot] = ACTIVATION_NAMES.index(term.activation)
            value[1 + layout.inputs + slot], slot = term.weight, slot + 1
        if number < wiring.hidden:
            values.append(value)
        else:
            genome[:-1, hidden + number - wiring.hidden] = value
    low, high = (np.full(outputs, bound, np.float32) for bound in bounds or (-np.inf, np.inf))
    interface = Interface(Numbers.unbounded(inputs), Numbers(low, high), None, memory)
    return genome.astype(np.float32), interface


def _split(items: list[Item], counts: Array) -> list[list[Item]]:
    return [items[start:end] for start, end in pairwise([0, *np.cumsum(counts).tolist()])]
