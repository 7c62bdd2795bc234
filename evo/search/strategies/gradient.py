"""The strategy `gradient`: no breeding, so that all progress comes from fine-tuning."""

from typing import Any, ClassVar

import numpy as np

from ...network.population import Population
from ..operators import Initialisation
from ..strategy import Scores, State, Strategy


class Gradient(Strategy):
    """A strategy whose every genome copies the last generation's best, wiring and all."""

    Options: ClassVar[type[Any]] = Initialisation
    smallest_population = 1

    def ask(self, state: State, generation: int) -> Population:
        operators = self.operators
        if not state:
            return operators.initialise(self.size, self.options)
        return self.parents(state).take(operators.device.xp.zeros(self.size, np.int32))

    def tell(self, state: State, population: Population, scores: Scores) -> State:
        return {"parents": population.genes[scores.ranking[:1]]}
