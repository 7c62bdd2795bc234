"""`gradient`: no breeding, so that all progress comes from fine-tuning."""

from typing import Any, ClassVar

import numpy as np

from ..kernels.scalar import Array
from ..network.population import Population
from .operators import Initialisation
from .strategy import Strategy


class Gradient(Strategy):
    """Every genome is a copy of the last generation's best, so the wiring never changes."""

    Options = Initialisation
    run_defaults: ClassVar[dict[str, Any]] = {
        "population": 2,
        "finalist_episodes": 0,
        "tune_every": 1,
    }

    def ask(self, state: dict[str, Array], generation: int) -> Population:
        operators = self.operators
        if not state:
            return operators.initialise(self.size, self.options)
        copies = state["parents"][operators.device.xp.zeros(self.size, np.int32)]
        return Population(operators.layout, copies, operators.device)

    def tell(
        self, state: dict[str, Array], population: Population, ranking: Array
    ) -> dict[str, Array]:
        return {"parents": population.genes[ranking[:1]]}
