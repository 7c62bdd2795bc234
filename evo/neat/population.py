"""The generations of a script's run."""

import itertools
import random
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from ..errors import EvoError, UsageError
from .activations import ACTIVATIONS
from .breeding import Breeding
from .config import Config
from .genome import DefaultGenome
from .lacking import lacking
from .reporting import ReporterSet
from .species import DefaultSpeciesSet

_CRITERIA: dict[str, Callable[..., Any]] = {"max": max, "min": min, "mean": np.mean}
_ALWAYS_IGNORED = (
    "evo.neat breeds by its own operators, so it ignores the config's keys for mutation, species, "
    "stagnation and reproduction"
)


class CompleteExtinctionException(EvoError):
    """Scripts catch it, but our species never all die out."""


class Population:
    """Without a `seed` here or in the config, one is drawn from the module `random`."""

    def __init__(self, config: Config, initial_state: Any = None, seed: int | None = None) -> None:
        if not (initial_state is None or isinstance(initial_state, Breeding)):
            raise lacking("initial_state but that of Checkpointer.restore_checkpoint")
        if (seed := config.seed if seed is None else seed) is not None and not initial_state:
            random.seed(seed)  # as scripts expect, for their own draws
        self._breeding = initial_state or Breeding.begin(config, random.getrandbits(62))
        self.config, self.reporters = config, ReporterSet()
        self.generation, self.best_genome = self._breeding.search.generation, self._breeding.best
        self.population = self._breeding.ask()
        self.species = DefaultSpeciesSet(self._breeding, self.population)
        print(_what_is_ignored(config), file=sys.stderr)

    def add_reporter(self, reporter: Any) -> None:
        self.reporters.add(reporter)

    def remove_reporter(self, reporter: Any) -> None:
        self.reporters.remove(reporter)

    def run(
        self, fitness_function: Callable[..., Any], n: int | None = None
    ) -> DefaultGenome | None:
        """For `n` generations, or until the fitness threshold is met. Gives the best genome."""
        config, reporters = self.config, self.reporters
        if config.no_fitness_termination and n is None:
            raise UsageError("with no_fitness_termination the run would never end; give it an n")
        for _ in itertools.count() if n is None else range(n):
            reporters.start_generation(self.generation)
            scored = self.population
            fitness_function(list(scored.items()), config)
            self.species.regroup(groups := self._breeding.tell(list(scored.values())))
            following, best = self._breeding.ask(), groups[0][0]
            is_solved = self._is_solved([genome.fitness for group in groups for genome in group])
            self.best_genome = best if is_solved else self._breeding.best
            try:
                reporters.post_evaluate(config, scored, self.species, best)
            finally:
                self.population = following
            if is_solved:
                reporters.found_solution(config, self.generation, best)
                break
            reporters.end_generation(config, following, self.species)
            self.generation += 1
        if config.no_fitness_termination and self.best_genome:
            reporters.found_solution(config, self.generation, self.best_genome)
        return self.best_genome

    def _is_solved(self, fitness: list[float]) -> bool:
        config = self.config
        margin = _CRITERIA[config.fitness_criterion](fitness) - config.fitness_threshold
        return not config.no_fitness_termination and bool(config._sign * margin >= 0)


def _what_is_ignored(config: Config) -> str:
    shape, line = config.genome_config, _ALWAYS_IGNORED
    if unused := [n for n in shape.activation_options if n not in ACTIVATIONS]:
        line += f", and the activations {', '.join(unused)}"
    if config.fitness_criterion == "min":
        meaning = "lower fitness is better" if config._sign < 0 else "all must reach the threshold"
        line += f"; to judge by the config's version, min means that {meaning}"
    return line
