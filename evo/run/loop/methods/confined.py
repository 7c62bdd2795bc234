"""Breeding among the champion's hidden nodes, and a few more.

A learner that has been cut uses a small part of its layers. Networks that keep to that part stay
small, and play many times as fast without the rest.
"""

import numpy as np

from ....arrays import Array
from ....network.layout import Layout
from ....network.population import Population
from .breeding import Breeding
from .method import Generation

_FEWEST_NODES = 8  # in each layer


class Confined(Breeding):
    def vary(self, generation: Generation) -> None:
        super().vary(generation)
        is_kept = np.zeros(self.layout.genes, np.float32)
        is_kept[self._narrowed(generation)[1]] = 1
        generation.population.genes *= self.device.xp.asarray(is_kept)

    def score(self, generation: Generation) -> None:
        whole, (layout, places) = generation.population, self._narrowed(generation)
        genes = np.take(whole.genes, self.device.xp.asarray(places), axis=-1)
        generation.population = Population(layout, genes, self.device)
        super().score(generation)
        generation.population = whole

    def _narrowed(self, generation: Generation) -> tuple[Layout, Array]:
        layout, genes = self.layout, generation.judge.champion.policy.genome[None]
        is_kept = [np.ones(layout.inputs, bool)]
        for block in layout.blocks[1:]:
            is_used = (block.of(genes)[0, 1:] != 0).any(axis=1)
            is_kept.append(is_used | (np.cumsum(~is_used) <= _FEWEST_NODES - is_used.sum()))
        return layout.narrowed(np.concatenate(is_kept))
