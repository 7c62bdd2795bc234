"""Iterative pruning with distillation: the remaining links are trained to imitate the original."""

import math
from collections.abc import Callable
from functools import partial
from itertools import cycle
from typing import cast

import numpy as np

from .. import tape
from ..arrays import Array
from ..kernels.operators import LINK
from ..network.population import Population
from ..network.wiring import without_dead_links
from .distributions import Distribution
from .supervised import descend

Effect = Callable[[Population, Array], Array]  # from genes to actions[population, row, output]
Mismatch = Callable[..., Array]  # from genes and `rows` to the distillation loss

_SHARE_KEPT = 0.85  # of the links, at each pruning step
_PROBES, _MAX_VALUES = 32, 2**22
_STEPS, _ROWS, _RATES = 150, 256, (0.03, 0.003, 0.0003)


def link_count(network: Population) -> int:
    return int(network.links[0])


def thinned(
    network: Population,
    links: int,
    inputs: Array,
    distribution: Distribution,
    random: np.random.Generator,
) -> Population:
    """Return a network with at most so many links that acts alike on inputs[row, input]."""
    inputs = inputs[: max(_ROWS, _MAX_VALUES // network.layout.outputs)]
    outputs = network(inputs)
    output_scale = float(distribution.output_scale(outputs)[0])
    wanted = distribution.effect(outputs, output_scale)

    def effect(population: Population, genes: Array, rows: slice = slice(4 * _ROWS)) -> Array:
        return distribution.effect(population(inputs[rows], genes), output_scale)

    def mismatch(genes: Array, rows: slice) -> Array:
        return cast(Array, tape.squared_error(effect(network, genes, rows), wanted[:, rows]).mean())

    room = max(1, _MAX_VALUES // max(network.layout.genes, wanted[:, : 4 * _ROWS].size))
    is_link = network.device.xp.asarray(network.layout.roles == LINK)
    while (count := link_count(network)) > links:
        places = np.flatnonzero(network.genes[0] * is_link)
        if count <= room:
            importance = _importance_by_ablation(network, places, effect)
        else:
            estimates = _importance_by_curvature(network, effect, min(_PROBES, room), random)
            importance = estimates.ravel()[places]
        kept = max(links, min(count - 1, math.ceil(count * _SHARE_KEPT)))
        network = _keeping(network, places[tape.top_k(importance, kept).indices])
        network = _repaired(network, mismatch, len(inputs))
    return network


def _repaired(network: Population, mismatch: Mismatch, rows: int) -> Population:
    """Train a network to lower its mismatch, and undo any training that does not.

    A learning rate that repairs heavy pruning can do more harm than light pruning did, above all in
    a dense network. So several rates are tried in turn, from the largest to the smallest.
    """
    batches = cycle(slice(first, first + _ROWS) for first in range(0, rows, _ROWS))
    least = float(mismatch(network.genes, slice(None)))
    for rate in _RATES:
        trained = network.copy()
        descend(trained, lambda: (..., partial(mismatch, rows=next(batches))), _STEPS, rate)
        if (error := float(mismatch(trained.genes, slice(None)))) < least:
            network, least = trained, error
    return network


def _importance_by_ablation(network: Population, places: Array, effect: Effect) -> Array:
    """Measure how much the loss of each link changes the actions, on copies that each lack one."""
    copies = _copies(network, len(places))
    copies.genes.reshape(len(places), -1)[np.arange(len(places), like=places), places] = 0
    changes = effect(copies, copies.genes) - effect(network, network.genes)
    return cast(Array, (changes**2).sum(axis=(1, 2)))


def _importance_by_curvature(
    network: Population, effect: Effect, probes: int, random: np.random.Generator
) -> Array:
    """Estimate every link's importance at once, as its weight squared times the curvature."""
    copies, shape = _copies(network, probes), effect(network, network.genes).shape[1:]
    signs = network.device.xp.asarray(random.choice([-1, 1], (probes, *shape)), np.float32)
    gradients = tape.grad(lambda genes: (effect(copies, genes) * signs).sum())(copies.genes)
    return cast(Array, ((gradients * network.genes) ** 2).mean(axis=0))


def _copies(network: Population, count: int) -> Population:
    return network.take(network.device.xp.zeros(count, np.int32))


def _keeping(network: Population, links: Array) -> Population:
    """Return a network with only the links at these flat indices, less any that are then dead."""
    genome, kept = network.genome(0), network.layout.roles != LINK
    kept.flat[network.device.to_host(links)] = True
    genome = without_dead_links(genome * kept, network.layout)
    return Population._of(genome, network.layout, network.device)
