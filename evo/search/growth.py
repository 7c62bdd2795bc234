"""NEAT's operators, which match hidden nodes by their identities (innovation numbers)."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ..arrays import Array
from ..kernels import growth as kernels
from ..kernels.draws import stream
from ..kernels.growth import NOWHERE
from ..network.population import Population
from .operators import Operators

_MIXER = np.uint64(0x9E3779B97F4A7C15)


class NeatGenomes(Population):
    """A population whose hidden nodes have identities, and whose genomes have spare slots.

    identities[genome, slot] is on the host, and is 0 for a spare slot. Spare slots come last.
    """

    def __init__(self, population: Population, identities: Array) -> None:
        super().__init__(population.layout, population.genes, population.device)
        self.identities = identities

    def narrowed(self) -> "NeatGenomes":
        """Return these genomes with only one slot more than any uses, which is quicker to breed."""
        used = int(self.identities.any(axis=0).sum())
        return self.with_slots(min(used + 1, self.layout.hidden))

    def with_slots(self, hidden: int) -> "NeatGenomes":
        if hidden == self.layout.hidden:
            return self
        layout, kept = replace(self.layout, hidden=hidden), self.identities[:, :hidden]
        genes = layout.resized(self.genes, self.layout, self.device.xp)
        identities = np.pad(kept, [(0, 0), (0, hidden - kept.shape[1])])
        return NeatGenomes(Population(layout, genes, self.device), identities)

    def _put(self, index: int, genome: Array) -> None:
        """Replace one network, and give its nodes identities so that they are not seen as spare."""
        super()._put(index, genome)
        layout, own = self.layout, self.identities[index]
        is_linked = self.genome(index)[layout.weight_rows][layout.inputs :].any(axis=1)
        slots = np.arange(1, 1 + layout.hidden)
        is_new = (own == 0) & (slots <= (slots * is_linked).max(initial=0))
        own[is_new] = own.max(initial=0) + slots[is_new]

    def clear_spare_slots(self) -> None:
        layout, used = self.layout, self.identities != 0
        rows, columns = (np.ones((len(self), size), np.bool_) for size in layout.shape)
        rows[:, 1 + layout.inputs : layout.weight_rows.stop] = columns[:, : layout.hidden] = used
        self.genes *= self.device.xp.asarray(rows[:, :, None])
        self.genes *= self.device.xp.asarray(columns[:, None, :])


Brood = NeatGenomes  # the name in an earlier release's pickles


def crossed(
    operators: Operators, parents: NeatGenomes, couples: Array, generation: int
) -> NeatGenomes:
    """Return children with the wiring of their first parents. `couples` is on the host."""
    children, key = operators.empty(len(couples)), stream(operators.seed, "cross", generation)
    flat = children.genes.reshape(len(couples), -1)
    _fill_aligned(flat, kernels.cross_aligned, parents, couples, key)
    return NeatGenomes(children, parents.identities[couples[:, 0]])


def distances(networks: NeatGenomes, genomes: Array, other: int, weight: float) -> Array:
    """Return the compatibility distance from each of `genomes` to `other`, all on the host."""
    found = networks.device.xp.empty((len(genomes), 1), np.float32)
    couples = np.column_stack([genomes, np.full(len(genomes), other)])
    reads = networks.layout.genes
    _fill_aligned(found, kernels.distance, networks, couples, np.float32(weight), reads)
    return networks.device.to_host(found)[:, 0]


def grown(operators: Operators, networks: NeatGenomes, rate: float, generation: int) -> NeatGenomes:
    """Add a node to each network that has a spare slot, with chance `rate`, by splitting a link."""
    layout, device = networks.layout, networks.device
    random = operators.generator("growth", generation)
    inputs, hidden = layout.inputs, layout.hidden
    used = np.count_nonzero(networks.identities, axis=1)
    picks = device.xp.empty((len(networks), 1), np.int32)
    key = stream(operators.seed, "split", generation)
    nodes = np.int32(inputs + hidden)
    device.fill(picks, kernels.pick_link, networks.genes, nodes, key, reads=layout.genes)
    links = device.to_host(picks)[:, 0]
    can_grow = (links != NOWHERE) & (used < hidden)
    growing = np.flatnonzero(can_grow & (random.random(len(networks)) < rate))
    if not len(growing):
        return networks
    sources, targets = np.divmod(links[growing], layout.shape[1])
    slots = np.minimum(targets, used[growing])
    splits = np.full((len(networks), 3), NOWHERE, np.int32)
    splits[growing] = np.column_stack([sources, targets, slots])

    children, sizes = operators.empty(len(networks)), map(np.int32, (inputs, hidden))
    flat = children.genes.reshape(len(networks), -1)
    device.fill(flat, kernels.split_link, networks.genes, device.xp.asarray(splits), *sizes)
    if layout.mixed:
        places = device.xp.asarray(growing), -1, device.xp.asarray(slots)
        children.genes[places] = device.xp.asarray(random.choice(operators.kinds, len(growing)))

    identities, old = networks.identities.copy(), networks.identities[growing]
    new = _identities(old, inputs, sources, inputs + targets)[:, None]
    after = np.arange(hidden) - slots[:, None]
    identities[growing] = np.select([after < 0, after == 0], [old, new], np.roll(old, 1, axis=1))
    return NeatGenomes(children, identities)


def _identities(hidden: Array, inputs: int, sources: Array, targets: Array) -> Array:
    """Hash the ends of each split link, so that one innovation has the same identity everywhere."""
    rows, mixed = np.arange(len(hidden)), np.zeros(len(hidden), np.uint64)
    for nodes in (sources, targets):
        is_hidden = (inputs <= nodes) & (nodes < inputs + hidden.shape[1])
        names = np.where(is_hidden, hidden[rows, (nodes - inputs) * is_hidden], -1 - nodes)
        mixed = (mixed ^ (mixed >> np.uint64(29)) ^ names.astype(np.uint64)) * _MIXER
    identities = (mixed >> np.uint64(2)).astype(np.int64) + 1
    while (taken := (hidden == identities[:, None]).any(axis=1)).any():  # a link split twice
        identities += taken
    return identities


def _fill_aligned(
    out: Array,
    function: Callable[..., Any],
    networks: NeatGenomes,
    couples: Array,
    last: Any,
    reads: int = 1,
) -> None:
    """Fill `out` by a kernel that is told which slots of each couple hold the same node."""
    device, layout = networks.device, networks.layout
    couples = device.xp.asarray(couples, dtype=np.int32)
    slots = device.xp.empty((len(couples), layout.hidden), np.int32)
    identities = device.xp.asarray(networks.identities)
    device.fill(slots, kernels.counterpart, identities, couples, reads=layout.hidden)
    inputs = np.int32(layout.inputs)
    device.fill(out, function, networks.genes, couples, slots, inputs, last, reads=reads)
