"""The strategy `neat`: minimal networks grow, in species (Stanley and Miikkulainen 2002)."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ...arrays import Array
from ...checks import number, setting, whole
from ...kernels.activations import ACTIVATION_NAMES
from ...network.population import Population
from ..growth import NeatGenomes, crossed, distances, grown
from ..operators import RATE, SCALE
from ..strategy import Scores, State, Strategy
from .ga import Variation

_FIRST_THRESHOLD, _WEIGHT_COEFFICIENT = 1.0, 0.4
_THRESHOLDS = 1e-3, 1e6


@dataclass(frozen=True)
class NeatOptions(Variation):
    link_density: float = setting(1.0, RATE)
    initial_weight_scale: float = setting(2.0, SCALE)
    perturb_rate: float = setting(0.5, RATE)
    bias_rate: float = setting(0.5, RATE)
    min_step: float = setting(0.05, number(1e-9, 1e6))
    max_step: float = setting(2.0, number(1e-9, 1e6))
    add_rate: float = setting(0.1, RATE)
    delete_rate: float = setting(0.01, RATE)
    crossover_rate: float = setting(0.5, RATE)
    node_rate: float = setting(0.1, RATE)
    parent_share: float = setting(0.2, number(0, 1, above=True))
    species: int = setting(8, whole(1, 256))


class Neat(Strategy):
    """NEAT, in which a species breeds by its members' mean rank, so that new shapes get time."""

    Options = NeatOptions
    activations = ACTIVATION_NAMES
    copies = 4
    smallest_hidden = 1
    _takes_immigrants = True

    def ask(self, state: State, generation: int) -> Population:
        if not state:
            return self._minimal()
        parents = NeatGenomes(self.parents(state), state["identities"])
        narrow, options = parents.narrowed(), self.options
        operators = self.operators.on(narrow.layout)
        children = crossed(operators, narrow, self._couples(state, generation), generation)
        children = grown(operators, children, options.node_rate, generation)
        options.vary(operators, children, generation)
        children.clear_spare_slots()
        children = children.with_slots(parents.layout.hidden)
        leaders = self._leaders(state)
        children.genes[-len(leaders) :] = parents.genes[operators.device.xp.asarray(leaders)]
        children.identities[-len(leaders) :] = parents.identities[leaders]
        return children

    def tell(self, state: State, population: Population, scores: Scores) -> State:
        assert isinstance(population, NeatGenomes)
        device, threshold = population.device, float(state.get("threshold", [_FIRST_THRESHOLD])[0])
        ranking = device.to_host(scores.ranking)
        wanted = min(self.options.species, math.ceil(self.size / 4))
        species = _species(population.narrowed(), ranking, threshold, 2 * wanted)
        rank_weights = np.linspace(1, 0, len(ranking), endpoint=False) ** 2
        count = species.max() + 1
        members = (np.flatnonzero(species == number) for number in range(count))
        share = self.options.parent_share
        kept = np.sort(np.concatenate([own[: math.ceil(len(own) * share)] for own in members]))
        return {
            "parents": population.genes[device.xp.asarray(ranking[kept])],
            "identities": population.identities[ranking[kept]],
            "species": species[kept],
            "species_by_rank": species,  # of the whole population; used only in reports
            "shares": np.bincount(species, rank_weights) / np.bincount(species),
            "threshold": np.clip([threshold * (count / wanted) ** 0.2], *_THRESHOLDS),
        }

    def inherit(self, ancestors: Population) -> State:
        layout, slots = ancestors.layout, np.arange(1, 1 + ancestors.layout.hidden)
        linked = ancestors.device.to_host((ancestors.weights[:, layout.inputs :] != 0).any(axis=2))
        return {
            "parents": ancestors.genes,
            "identities": slots * (slots <= (slots * linked).max(axis=1, keepdims=True)),
            "species": np.zeros(len(ancestors), np.int64),
            "shares": np.ones(1),
        }

    def check(self, state: State) -> None:
        super().check(state)
        if state:
            state["identities"].reshape(len(state["parents"]), self.operators.layout.hidden)

    def lineages(self, state: State, generation: int) -> Array:
        """Return the species of the parents of each genome that `ask` gives."""
        if not state:
            return np.zeros(self.size, np.int64)
        parents, leaders = self._couples(state, generation)[:, 0], self._leaders(state)
        parents[-len(leaders) :] = leaders
        return state["species"][parents]

    def _leaders(self, state: State) -> Array:
        """Return the best parent of each species, which survives unchanged."""
        return np.sort(np.unique(state["species"], return_index=True)[1])[: self.size // 2]

    def _minimal(self) -> NeatGenomes:
        layout = self.operators.layout
        direct = self.operators.on(replace(layout, hidden=0)).initialise(self.size, self.options)
        return NeatGenomes(direct, np.zeros((self.size, 0), np.int64)).with_slots(layout.hidden)

    def _couples(self, state: State, generation: int) -> Array:
        """Draw two parents of one species for each child, by rank, with the fitter first."""
        random, shares = self.operators.generator("couples", generation), state["shares"]
        chosen = random.choice(len(shares), self.size, p=shares / shares.sum())
        by_species = np.argsort(state["species"], kind="stable")
        sizes = np.bincount(state["species"])
        ranks = (random.random((self.size, 2, 2)).min(axis=2) * sizes[chosen, None]).astype(int)
        alone = random.random(self.size) >= self.options.crossover_rate
        ranks[alone, 1] = ranks[alone, 0]
        return np.sort(by_species[(np.cumsum(sizes) - sizes)[chosen, None] + ranks], axis=1)


def _species(networks: NeatGenomes, ranking: Array, threshold: float, most: int) -> Array:
    """Return each rank's species. The best genome that is near no leader founds the next one."""
    species, nearest = np.zeros(len(ranking), np.int64), np.full(len(ranking), np.inf)
    for founded in range(most):
        unassigned = np.flatnonzero(nearest > threshold)
        if not len(unassigned):
            break
        gaps = distances(networks, ranking[unassigned], ranking[unassigned[0]], _WEIGHT_COEFFICIENT)
        closer = gaps < nearest[unassigned]
        species[unassigned[closer]], nearest[unassigned[closer]] = founded, gaps[closer]
    return species
