"""Evaluate a fitness function that plays a whole generation together, in one shared world."""

import enum
import hashlib

import numpy as np

from ...arrays import Array
from ...kernels.device import Device, Outcome
from ...network.interface import Interface
from ...network.layout import Layout
from ...network.population import Population
from ..gym.spec import Source
from ..task import Descriptors, Seeds
from .evaluator import BatchedEvaluator

# The number of distinct random opponents in a world. Against many more, only a very good network
# would ever win.
_RIVALS = 32
_TRIAL_WORLDS = range(0, 16, 4)  # seeds that no training, validation or test episode uses


class Interaction(enum.Enum):
    """The way in which a random network's fitness depends on the others in its world."""

    NONE = enum.auto()
    RELATIVE = enum.auto()  # copies of the best score the same as copies of the worst
    OTHER = enum.auto()  # any other dependence, or unknown because all the networks score alike


class OneWorldEvaluator(BatchedEvaluator):
    """Calls a fitness function that always takes `size` networks, which share one world.

    To score a single network, the world is filled with its copies, and its score is their mean. But
    if the copies compete, their mean does not show how well they play. The network then plays
    against random networks instead, which depend only on the world's seed.
    """

    name = "together"
    seeds_each_episode = False  # a score depends on the other networks

    def __init__(self, fitness: Source, descriptors: Descriptors, size: int) -> None:
        super().__init__(fitness, descriptors)
        self.size = size
        self._interaction: Interaction | None = None
        self._verdicts: dict[bytes, bool] = {}  # cached results of `competes`, by genome hash

    def play(
        self, population: Population, interface: Interface, seeds: Seeds, noise: Array | None = None
    ) -> Outcome:
        if len(population) >= self.size:
            return super().play(population, interface, seeds)
        xp, returns = population.device.xp, []
        for place in range(len(population)):
            network = population.take(slice(place, place + 1))
            if self.competes(network, interface):
                returns.append(self._among_rivals(network, interface, seeds)[0])
            else:
                returns.append(self._as_copies(network, interface, seeds))
        outcome = Outcome.blank(xp, len(population), 0, (len(seeds), 0, 0))
        return outcome._replace(returns=xp.asarray(np.stack(returns)))

    def interaction(self, layout: Layout, interface: Interface, device: Device) -> Interaction:
        """Return how the players affect each other. It is measured once."""
        if self._interaction is None:
            self._interaction = self._measure(layout.triangle, interface, device)
        return self._interaction

    def competes(self, network: Population, interface: Interface) -> bool:
        """Return whether this network's copies would compete with each other for fitness."""
        interaction = self.interaction(network.layout, interface, network.device)
        if interaction is not Interaction.OTHER:
            return interaction is Interaction.RELATIVE
        key = hashlib.sha256(network.genome(0).tobytes()).digest()
        if key not in self._verdicts:
            mixed = self._among_rivals(network, interface, _TRIAL_WORLDS)
            own, usual = _finite_mean(mixed[0]), _finite_mean(mixed)
            copies = _finite_mean(self._as_copies(network, interface, _TRIAL_WORLDS))
            # The copies compete if the network scores more among random opponents than among its
            # copies, by over a quarter of the gap between its copies and the average player.
            self._verdicts[key] = own - copies > abs(copies - usual) / 4
        return self._verdicts[key]

    def _measure(self, layout: Layout, interface: Interface, device: Device) -> Interaction:
        """Play random networks together, and then copies of the best and copies of the worst."""
        seeds, genes = _TRIAL_WORLDS[:2], _random_genes(layout, self.size, np.random.default_rng(0))
        mixed = self._returns(genes.copy(), layout, interface, seeds, device)
        finite = np.flatnonzero(np.isfinite(mixed).all(axis=1))
        totals = mixed[finite].sum(axis=1)
        if len(np.unique(totals)) < 2:
            return Interaction.OTHER
        ends = finite[[totals.argmax(), totals.argmin()]]
        best, worst = (
            self._returns(genes[[place] * self.size], layout, interface, seeds, device)
            for place in ends
        )
        if abs(_finite_mean(best) - _finite_mean(worst)) <= 1e-6 * np.ptp(totals):
            return Interaction.RELATIVE
        is_same = np.array_equal([best[ends[0]], worst[ends[1]]], mixed[ends])
        return Interaction.NONE if is_same else Interaction.OTHER

    def _as_copies(self, network: Population, interface: Interface, seeds: Seeds) -> Array:
        """Return the mean fitness of the network's copies in each world, on the host."""
        copies = network.take(network.device.xp.zeros(self.size, np.int32))
        returns = network.device.to_host(super().play(copies, interface, seeds).returns)
        return np.asarray(returns.mean(axis=0))

    def _among_rivals(self, network: Population, interface: Interface, seeds: Seeds) -> Array:
        """Return fitness[player, world] on the host, with the network's own in the first row."""
        layout, worlds = network.layout.triangle, []
        for seed in seeds:
            random = np.random.default_rng(seed)
            genes = _random_genes(layout, _RIVALS, random)[np.arange(self.size) % _RIVALS]
            seat = random.integers(self.size)  # at random, since a game may favour some seats
            genes[seat] = network.layout.expanded(network.genome(0)[None])[0]
            returns = self._returns(genes, layout, interface, [seed], network.device)
            worlds.append(np.roll(returns, -seat, axis=0))
        return np.hstack(worlds)

    def _returns(
        self, genes: Array, layout: Layout, interface: Interface, seeds: Seeds, device: Device
    ) -> Array:
        players = Population(layout, device.xp.asarray(genes), device)
        return device.to_host(super().play(players, interface, seeds).returns)


def _random_genes(layout: Layout, count: int, random: np.random.Generator) -> Array:
    """Return random networks with no hidden nodes, so the layout's hidden size has no effect."""
    genes, rows = np.zeros((count, *layout.shape), np.float32), 1 + layout.inputs
    genes[:, :rows, layout.hidden :] = random.standard_normal((count, rows, layout.outputs))
    return genes


def _finite_mean(returns: Array) -> float:
    finite = returns[np.isfinite(returns)]
    return float(finite.mean()) if len(finite) else np.nan
