"""Take links out of a network a few at a time, while the rest learn to do what it did."""

import math

import numpy as np

from .. import tape
from ..kernels.scalar import Array
from ..network.population import Population
from ..network.wiring import without_dead_links
from .exploration import Exploration

_SHARE_KEPT = 0.85  # at each cut
_PROBES, _PROBE_GENES = 32, 2**24
_STEPS, _ROWS, _RATE = 150, 256, 0.03


def link_count(network: Population) -> int:
    return int((network.weights != 0).sum())


def thinned(
    network: Population,
    links: int,
    inputs: Array,
    exploration: Exploration,
    random: np.random.Generator,
) -> Population:
    """A population of one with at most so many links, that acts alike on inputs[row, input]."""
    outputs = network(inputs)
    firmness = exploration.firmness(outputs)
    wanted = exploration.effect(outputs, firmness)

    def effect(population: Population, genes: Array, rows: slice) -> Array:
        return exploration.effect(population(inputs[rows], genes), firmness)

    def importance() -> Array:
        """Each weight squared, times the curvature that random probes of the effect estimate."""
        count = min(_PROBES, max(1, _PROBE_GENES // network.layout.genes))
        copies, rows = network.take(xp.zeros(count, np.int32)), slice(4 * _ROWS)
        signs = xp.asarray(
            random.choice(np.array([-1, 1], np.float32), (count, *wanted[0, rows].shape))
        )
        slopes = tape.grad(lambda genes: (effect(copies, genes, rows) * signs).sum())(copies.genes)
        return ((slopes[:, 1:] * network.weights) ** 2).mean(axis=0)

    def mismatch(genes: Array, rows: slice) -> Array:
        return tape.squared_error(effect(network, genes, rows), wanted[:, rows]).mean()

    xp = network.device.xp
    while (count := link_count(network)) > links:
        scores = np.where(network.weights[0] != 0, importance(), -1).ravel()
        network = _keeping(
            network, tape.top_k(scores, max(links, int(count * _SHARE_KEPT))).indices
        )
        adam = tape.Adam()
        for step in range(_STEPS):
            first = step % math.ceil(len(inputs) / _ROWS) * _ROWS
            adam.rate = _RATE * (1 - step / _STEPS)
            adam.step(
                network.genes, tape.grad(mismatch)(network.genes, slice(first, first + _ROWS))
            )
    return network


def _keeping(network: Population, links: Array) -> Population:
    """Only these links, given by their flat places, and of those only what reaches an output."""
    genome, kept = network.genome(0), np.zeros(network.layout.mask.size, np.bool_)
    kept[network.device.to_host(links)] = True
    genome[1:] *= kept.reshape(network.layout.mask.shape)
    return Population._of(
        without_dead_links(genome, network.layout), network.layout, network.device
    )
