"""The strategy `plain`: a genetic algorithm with one fixed mutation step size."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ...checks import number, setting
from ...network.population import Population
from ..operators import RATE, Initialisation, Mutation
from ..strategy import Scores, State, Strategy


@dataclass(frozen=True)
class Selection:
    parent_share: float = setting(1.0, number(0, 1, above=True))
    elite_share: float = setting(1 / 64, RATE)
    crossover_rate: float = setting(0.0, RATE)


@dataclass(frozen=True)
class PlainOptions(Selection, Initialisation, Mutation):
    pass


class Plain(Strategy):
    """A genetic algorithm with selection by rank, mutation and elitism."""

    Options: ClassVar[type[Any]] = PlainOptions
    _takes_immigrants = True

    def ask(self, state: State, generation: int) -> Population:
        operators, options = self.operators, self.options
        if not state:
            return operators.initialise(self.size, options)
        parents = self.parents(state)
        couples = operators.select(self.size, len(parents), options.crossover_rate, generation)
        children = operators.cross(parents, couples, generation)
        self.vary(children, generation)
        elites = self.elites(len(parents))
        # Ties go to the lower index, so with the elites last a population can drift on a plateau.
        children.genes[self.size - elites :] = parents.genes[:elites]
        return children

    def tell(self, state: State, population: Population, scores: Scores) -> State:
        parents = math.ceil(self.size * self.options.parent_share)
        return {"parents": population.genes[scores.ranking[:parents]]}

    def inherit(self, ancestors: Population) -> State:
        return {"parents": ancestors.genes[: math.ceil(self.size * self.options.parent_share)]}

    def elites(self, parents: int) -> int:
        """Return how many of the parents survive unchanged."""
        return int(min(math.ceil(self.size * self.options.elite_share), parents, self.size - 1))

    def vary(self, children: Population, generation: int) -> None:
        steps = self.operators.device.xp.ones(self.size, np.float32)
        self.operators.mutate(children, steps, self.options, generation)
