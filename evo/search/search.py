"""Ask and tell: a search whose loop belongs to the caller."""

import dataclasses
import os
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np

from ..checks import build, whole
from ..errors import EvoError, UsageError
from ..kernels.choose import choose_device
from ..kernels.device import Device
from ..kernels.scalar import Array
from ..network.interface import Interface
from ..network.layout import Layout
from ..network.policy import Policy
from ..network.population import Population
from ..storage import Arrays, Format, Header, shaped, under, within
from .catalogue import STRATEGIES, strategy_name
from .limits import POPULATION, Footprint
from .operators import Operators

SEARCH = Format("search", version=1, max_bytes=2**38)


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
        with self._explaining_memory():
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
        with self._explaining_memory():
            self._state = self._strategy.tell(self._state, self._asked, ranking)
        self._asked = None
        self.generation += 1

    def save(self, path: str | os.PathLike[str]) -> None:
        """Store the search as it stood after the last `tell`."""
        SEARCH.save(Path(path), *self._stored())

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, device: str = "cpu") -> "Search":
        """The next `ask` gives exactly what it would have given the search that was saved."""
        with SEARCH.open(Path(path)) as (header, arrays):
            search = cls(**header["arguments"], device=device)
            search._restore(header, arrays)
        return search

    def _explaining_memory(self) -> AbstractContextManager[None]:
        return self._footprint.explained(self.size)

    def _stored(self) -> tuple[Header, Arrays]:
        sizes = dataclasses.asdict(self.layout) | {"population": self.size}
        choices = {"strategy": self.strategy, "seed": self.seed, **dataclasses.asdict(self.options)}
        header = {
            "arguments": sizes | choices,
            "generation": self.generation,
            "best_fitness": self.best_fitness if self.generation else None,
        }
        state = {name: self.device.to_host(array) for name, array in self._state.items()}
        return header, under("state", state) | ({"best": self.best.genome} if self.best else {})

    def _restore(self, header: Header, arrays: Arrays) -> None:
        state = within("state", arrays)
        self._strategy.check(state)
        self._state = {name: self.device.xp.asarray(array) for name, array in state.items()}
        self.generation = int(header["generation"])
        if self.generation:
            self.best_fitness = float(header["best_fitness"])
        if "best" in arrays:
            self.best = self._network(shaped(arrays["best"], self.layout.shape))

    def _start_from(self, genes: Array) -> None:
        """Breed the first generation from these genomes, which are on the host, best first."""
        xp = self.device.xp
        ancestors = Population(self.layout, xp.asarray(genes), self.device)
        self._state = self._strategy.tell({}, ancestors, xp.asarray(np.arange(len(genes))))
        self.best = self._network(genes[0].copy())

    def _network(self, genome: Array) -> Policy:
        return Policy(genome, Interface.of_vectors(self.layout.inputs, self.layout.outputs))


def rank(device: Device, fitness: Array) -> Array:
    """The genomes of finite fitness, best first. Ties go to the lower index."""
    xp = device.xp
    finite = xp.isfinite(fitness)
    count = int(finite.sum())
    if count == 0:
        raise EvoError("every genome's fitness is NaN or infinite; check how it is computed")
    return xp.argsort(xp.where(finite, -fitness, np.inf), kind="stable")[:count]
