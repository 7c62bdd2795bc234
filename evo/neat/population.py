"""The population, and its loop over generations."""

import itertools
import random
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from ..checks import one_of
from ..errors import EvoError, UsageError
from .breeding import Breeding
from .config import Config
from .genome import DefaultGenome, fitness_of, fitter
from .math_util import stat_functions
from .reporting import ReporterSet
from .scored import ScoredGeneration
from .species import DefaultSpeciesSet
from .unsupported import OWN_BREEDING, refuses, unsupported


class CompleteExtinctionException(EvoError):
    """An error that scripts catch. It is never raised, since no population here dies out."""


@refuses(OWN_BREEDING, "reproduction")
class Population:
    """The genomes of a run, by key in `population`. A script may add some between generations.

    Without a `seed` here or in the config, one is drawn from the module `random`.
    """

    def __init__(self, config: Config, initial_state: Any = None, seed: int | None = None) -> None:
        self.config, self.reporters = config, ReporterSet()
        if initial_state is None:
            if (seed := config.seed if seed is None else seed) is not None:
                random.seed(seed)  # as scripts expect, for their own draws
            breeding = Breeding.begin(config, random.getrandbits(62))
            self.population, self.generation = breeding.genomes(), 0
        else:
            self.population, species, self.generation = initial_state
            if not isinstance(species, DefaultSpeciesSet):
                raise unsupported(
                    "initial_state except one whose species come from its own Population"
                )
            breeding = species.breeding
            breeding.require_same_shape(config)
        self.species = DefaultSpeciesSet(breeding, self.population)
        self.species.speciate(config, self.population, self.generation)
        self.best_genome = breeding.best_so_far()
        print(config._ignored_keys_notice(), file=sys.stderr)

    @property
    def fitness_criterion(self) -> Callable[[list[float]], float]:
        """The statistic of a generation's fitness that must reach the threshold."""
        criterion = self.config.fitness_criterion
        return stat_functions[one_of("max", "min", "mean")("fitness_criterion", criterion)]

    def add_reporter(self, reporter: Any) -> None:
        self.reporters.add(reporter)

    def remove_reporter(self, reporter: Any) -> None:
        self.reporters.remove(reporter)

    def run(
        self, fitness_function: Callable[..., Any], n: int | None = None
    ) -> DefaultGenome | None:
        """Run for `n` generations, or until the threshold is met, and return the best genome."""
        if self.config.no_fitness_termination and n is None:
            raise UsageError("with no_fitness_termination the run would never end; give it an n")
        for _ in itertools.count() if n is None else range(n):
            self.reporters.start_generation(self.generation)
            scored = self._scored(fitness_function)
            self.best_genome = scored.winner(self.best_genome)
            if self._is_solved(scored):
                # Under noise too, the winner's fitness is one that meets the threshold.
                self.best_genome = fitter(self.best_genome, scored.best)
                self.reporters.found_solution(self.config, self.generation, scored.best)
                break
            self.species.breeding, self.population = scored.bred(self.config)
            self.species.speciate(self.config, self.population, self.generation)
            self.reporters.end_generation(self.config, self.population, self.species)
            self.generation += 1
        if self.config.no_fitness_termination and self.best_genome:
            self.reporters.found_solution(self.config, self.generation, self.best_genome)
        return self.best_genome

    def _scored(self, fitness_function: Callable[..., Any]) -> ScoredGeneration:
        breeding = self.species.breeding
        if not self.population:
            raise UsageError("the population has no genomes; leave some in it")
        self.species.speciate(self.config, self.population, self.generation)
        fitness_function(list(self.population.items()), self.config)
        breeding.require_same_shape(self.config)
        scored = ScoredGeneration(breeding, self.population)
        self.species.regroup(scored.species)
        self.reporters.post_evaluate(self.config, self.population, self.species, scored.best)
        if np.array_equal(scored.fitness, fitness_of(self.population), equal_nan=True):
            return scored
        return ScoredGeneration(breeding, self.population)  # a reporter has changed the fitness

    def _is_solved(self, scored: ScoredGeneration) -> bool:
        if self.config.no_fitness_termination:
            return False
        fitness = np.where(np.isnan(scored.fitness), -np.inf, scored.fitness).tolist()
        return self.fitness_criterion(fitness) >= self.config.fitness_threshold
