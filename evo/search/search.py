"""Ask and tell: a search whose loop belongs to the caller."""

from typing import Any

import numpy as np

from ..checks import build, whole
from ..errors import EvoError, UsageError
from ..kernels.choose import choose_device
from ..kernels.device import Device
from ..kernels.scalar import Array
from ..network.layout import Layout
from ..network.policy import Policy
from ..network.population import Population
from .catalogue import STRATEGIES, strategy_name
from .limits import POPULATION, Footprint
from .operators import Operators


class Search:
    """Call `ask` for a population, score it, and `tell` the fitness. Higher is better.

    `hidden` is a capacity, and `options` are the strategy's rates and scales. Arrays go in and
    come out on `device`.
    """

    def __init__(
        self,
        inputs: int,
        outputs: int,
        *,
        hidden: int = 16,
        population: int | None = None,
        strategy: str = "auto",
        seed: int = 0,
        device: str | Device = "cpu",
        **options: Any,
    ) -> None:
        self.layout = Layout.checked(inputs, hidden, outputs)
        self.seed: int = whole(0)("seed", seed)
        self.strategy = strategy_name(strategy)
        kind = STRATEGIES[self.strategy]
        self.options = build(kind.Options, options, f"{self.strategy} option")
        self.device = choose_device(device) if isinstance(device, str) else device
        self._footprint = Footprint(self.device, self.layout)
        if population is None:
            population = self._footprint.default_population()
        self.size: int = POPULATION("population", population)
        self._footprint.require(self.size)

        self.generation = 0  # how many have been told
        self.best: Policy | None = None  # the fittest network told so far
        self.best_fitness = -np.inf
        self._strategy = kind(
            Operators(self.layout, self.device, self.seed), self.size, self.options
        )
        self._state: dict[str, Array] = {}
        self._asked: Population | None = None

    def ask(self) -> Population:
        """The next generation."""
        if self._asked is not None:
            raise UsageError("ask() was called twice; call tell(fitness) in between")
        with self._footprint.explained(self.size):
            self._asked = self._strategy.ask(self._state, self.generation)
        return self._asked

    def tell(self, fitness: Any) -> None:
        """Give one fitness per genome. A genome whose fitness is NaN or infinite is dropped."""
        if self._asked is None:
            raise UsageError("tell() has no population to score; call ask() first")
        fitness = self.device.xp.asarray(fitness, dtype=np.float64)
        if fitness.shape != (self.size,):
            raise UsageError(
                f"fitness must have the shape ({self.size},), one per genome, not {fitness.shape}"
            )
        ranking = rank(self.device, fitness)
        fittest = int(ranking[0])
        if (top := float(fitness[fittest])) > self.best_fitness:
            self.best, self.best_fitness = self._asked[fittest], top
        with self._footprint.explained(self.size):
            self._state = self._strategy.tell(self._state, self._asked, ranking)
        self._asked = None
        self.generation += 1


def rank(device: Device, fitness: Array) -> Array:
    """The genomes of finite fitness, best first. Ties go to the lower index."""
    xp = device.xp
    finite = xp.isfinite(fitness)
    count = int(finite.sum())
    if count == 0:
        raise EvoError("every genome's fitness is NaN or infinite; check how it is computed")
    return xp.argsort(xp.where(finite, -fitness, np.inf), kind="stable")[:count]
