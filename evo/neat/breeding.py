"""The search behind a script: built from its config, and converted to and from its genomes."""

from dataclasses import replace
from functools import cached_property
from typing import cast

import numpy as np

from ..api.searching import Search
from ..arrays import Array
from ..checks import whole
from ..errors import UsageError
from ..kernels.activations import ACTIVATION_NAMES
from ..network.layout import MAX_HIDDEN
from ..network.population import Population
from ..search.strategies.neat import Neat
from .config import Config, DefaultGenomeConfig
from .genome import DefaultGenome, Genomes, checked_genome
from .wiring import Wiring, genes_of, wirings_of

_SPARE_NODES, _MEMORY = 16, 4
INFINITY = 1e100  # stands for an infinite fitness, which the search would discard
NOT_ASKED = -1  # the index of a genome that the script has put into the population


class Breeding:
    """A search between `ask` and `tell`, whose current generation the script is scoring.

    The search only varies genes and never runs them, so `wirings_of` decides their meaning.
    """

    def __init__(self, config: Config, search: Search) -> None:
        self.search = search
        self._activations = config.genome_config.activations()
        search.ask()

    @classmethod
    def begin(cls, config: Config, seed: int) -> "Breeding":
        shape = config.genome_config
        first_hidden = whole(0, MAX_HIDDEN - _SPARE_NODES)("num_hidden", shape.num_hidden)
        search = Search(
            shape.num_inputs,
            shape.num_outputs,
            hidden=first_hidden + _SPARE_NODES,
            memory=0 if shape.feed_forward else _MEMORY,
            population=whole(2)("pop_size", config.pop_size),
            strategy="neat",
            activations=ACTIVATION_NAMES[: len(shape.activations())],
            seed=seed,
            species=min(8, 1 + config.pop_size // 20),  # each keeps its leader unchanged
            link_density=_link_density(shape),
            add_rate=min(0.1, 1 / max(shape.num_inputs * shape.num_outputs, 1)),
        )
        if first_hidden:
            small = replace(search.layout, hidden=first_hidden)
            first = search._strategy.operators.on(small).initialise(search.size, search.options)
            search._start_from(search.layout.resized(first.genes, small))
        return cls(config, search)

    def require_same_shape(self, config: Config) -> None:
        """Raise UsageError if the config changes the population's size or its networks' shape."""
        shape, interface = config.genome_config, self.search._interface
        for name, wanted, actual in [
            ("pop_size", config.pop_size, self.search.size),
            ("num_inputs", shape.num_inputs, interface.observations.width),
            ("num_outputs", shape.num_outputs, interface.actions.width),
            ("feed_forward", bool(shape.feed_forward), not interface.memory),
            ("activation_default or _options", shape.activations(), self._activations),
        ]:
            if wanted != actual:
                raise UsageError(
                    f"evo.neat cannot change a population's {name} from {actual} to {wanted}; "
                    "keep it, or make a new Population"
                )

    def genomes(self, first_key: int = 1) -> Genomes:
        """Return the generation that the search has asked for, as new genomes."""
        numbered = enumerate(self._asked_wirings, first_key)
        return {key: DefaultGenome(key, wiring) for key, wiring in numbered}

    def best_so_far(self) -> DefaultGenome | None:
        """Return the best genome that a restored search has scored, or None for a new search."""
        if not (self.search.best and self.search.generation):
            return None
        best = DefaultGenome(0, self.wirings(self.search.best.genome[None])[0])
        fitness = self.search.best_fitness
        best.fitness = fitness * np.inf if abs(fitness) == INFINITY else fitness
        return best

    def wirings(self, genes: Array) -> list[Wiring]:
        population = Population(self.search.layout, genes, self.search.device)
        return wirings_of(population, self._activations, self.search._interface.memory)

    def genes(self, genome: DefaultGenome) -> Array:
        """Return a genome's genes in this search. Raises UsageError if it does not fit."""
        memory = self.search._interface.memory
        return genes_of(genome.wiring, self.search.layout, self._activations, memory)

    def places(self, genomes: Genomes) -> list[int]:
        """Return each genome's index in the generation that was asked for, or NOT_ASKED."""
        free, places = dict(enumerate(self._asked_wirings)), []
        for genome in genomes.values():
            wiring = checked_genome(genome).wiring
            places.append(next((p for p, own in free.items() if own == wiring), NOT_ASKED))
            if free.pop(places[-1], None) is None:
                self.genes(genome)  # refuses a genome that does not fit, before it is scored
        return places

    def lineages(self, genomes: Genomes) -> list[Genomes]:
        """Group unscored genomes by the species of their parents."""
        search = self.search
        species = cast(Neat, search._strategy).lineages(search._state, search.generation)
        groups: list[Genomes] = [{} for _ in range(species.max() + 1)]
        for (key, genome), place in zip(genomes.items(), self.places(genomes), strict=True):
            groups[0 if place == NOT_ASKED else species[place]][key] = genome
        return groups

    @cached_property
    def _asked_wirings(self) -> list[Wiring]:
        assert self.search._asked
        return self.wirings(self.search._asked.genes)


def _link_density(shape: DefaultGenomeConfig) -> float:
    kind = shape.initial_connection.split()[0]
    if kind.startswith("partial"):
        if shape.connection_fraction is None:
            raise UsageError(f"initial_connection needs a share, as in {kind} 0.5")
        return shape.connection_fraction
    if kind.startswith("fs_neat"):
        return 1 / max(shape.num_inputs, 1)
    if kind.startswith("full") or kind == "unconnected":
        return float(kind != "unconnected")
    raise UsageError(
        f"initial_connection cannot be {kind!r}; give full, partial 0.5, fs_neat or unconnected"
    )
