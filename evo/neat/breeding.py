"""From a config to our own `neat` search, and from its populations to genomes."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from ..api.searching import Search
from ..checks import whole
from ..errors import UsageError
from ..kernels.activations import ACTIVATION_NAMES
from ..network.layout import MAX_HIDDEN
from ..network.population import Population
from ..search.ask_tell import rank
from .config import Config, DefaultGenomeConfig
from .genome import DefaultGenome
from .wiring import wirings_of

_SPARE_NODES, _MEMORY = 16, 4


class Breeding:
    """The search only varies genes and never runs them, so they mean what `wirings_of` says."""

    def __init__(self, config: Config, search: Search) -> None:
        self.config, self.search = config, search
        self._activations = config.genome_config.activations()[: len(ACTIVATION_NAMES)]
        self.best: DefaultGenome | None = None
        if search.best and search.generation:  # it comes from a checkpoint
            alone = Population._of(search.best.genome, search.layout, search.device)
            self.best = self._genomes(alone, 0)[0]
            self.best.fitness = config._sign * search.best_fitness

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

    def ask(self) -> dict[int, DefaultGenome]:
        self._asked = self.search.ask()
        return self._genomes(self._asked, 1 + self.search.generation * self.search.size)

    def tell(self, genomes: list[DefaultGenome]) -> list[list[DefaultGenome]]:
        """Gives them by species, best first. Those whose fitness is not finite are in none."""
        fitness = self.config._sign * np.array(list(map(_fitness_of, genomes)))
        self.search.tell(fitness)
        assert self.search.best
        if (is_best := (self._asked.genes == self.search.best.genome).all(axis=(1, 2))).any():
            self.best = genomes[is_best.argmax()]
        species = self.search._state["species_by_rank"]
        ranking = rank(self.search.device, fitness)
        members = (ranking[species == each] for each in np.unique(species))
        return [[genomes[place] for place in places] for places in members]

    def _genomes(self, population: Population, first_key: int) -> dict[int, DefaultGenome]:
        wirings = wirings_of(population, self._activations, self.search._interface.memory)
        return {key: DefaultGenome(key, wiring) for key, wiring in enumerate(wirings, first_key)}


def _link_density(shape: DefaultGenomeConfig) -> float:
    kind, *share = shape.initial_connection.split()
    if kind.startswith("partial"):
        with suppress(ValueError, IndexError):
            return float(share[0])
        raise UsageError(f"initial_connection needs a share, as in {kind} 0.5")
    return 1.0 if kind.startswith("full") else min(1.0, 4 / max(shape.num_inputs, 1))


def _fitness_of(genome: DefaultGenome) -> float:
    with suppress(TypeError, ValueError):
        return float(
            np.ravel(genome.fitness).item() if hasattr(genome.fitness, "shape") else genome.fitness
        )
    raise UsageError(
        f"genome {genome.key} has the fitness {genome.fitness!r:.60}; give every genome a number"
    )
