"""The ask-and-tell interface: a strategy, with the state that it keeps between generations."""

import dataclasses
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from ..arrays import Array
from ..checks import build, one_of, whole
from ..errors import EvoError, UsageError
from ..kernels.activations import ACTIVATION_NAMES
from ..kernels.choose import choose_device
from ..kernels.cpu.device import Cpu
from ..kernels.device import Device
from ..network.layout import Layout
from ..network.policy import Policy
from ..network.population import Population
from ..storage import Arrays, Format, Header, shaped, under, within
from .limits import POPULATION, Footprint, Hardware
from .operators import ACTIVATION_RATE, Operators
from .strategies.catalogue import STRATEGIES, options_for, strategy_kind, strategy_name
from .strategy import Scores, State, Strategy

SEARCH = Format("search", version=5, max_bytes=2**38)


class Survivors(NamedTuple):
    """The networks that a strategy has kept, best first."""

    networks: Population
    fitness: Array | None  # on the host, from `map-elites` and `pareto`
    descriptors: Array | None  # on the host, from `map-elites`


def checked_activations(name: str, value: Any) -> list[str]:
    names = ACTIVATION_NAMES if value == "all" else [value] if isinstance(value, str) else value
    if not (isinstance(names, list | tuple) and names):
        raise UsageError(
            f'{name} cannot be {value!r}; give "all", or a list such as ["tanh", "relu"]'
        )
    chosen = {one_of(*ACTIVATION_NAMES)("activation", each) for each in names}
    return [each for each in ACTIVATION_NAMES if each in chosen]


class Search:
    """An ask-and-tell search over bare genomes. `evo.Search` extends and documents it."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        *,
        hidden: int | None = None,
        layers: Sequence[int] | str | None = None,
        population: int | None = None,
        strategy: str | type[Strategy] = "auto",
        activations: str | Sequence[str] | None = None,
        biases: bool = True,
        seed: int = 0,
        device: str | Device = "cpu",
        **options: Any,
    ) -> None:
        kind = strategy_kind(strategy)
        self.strategy = strategy_name(kind)
        self.activations = checked_activations(
            "activations", kind.activations if activations is None else activations
        )
        self.layout = Layout.checked(inputs, hidden, outputs, self.activations, biases, layers)
        self.seed: int = whole(0)("seed", seed)
        self.options = build(
            kind.Options, options_for(kind, self.layout, options), f"{self.strategy} option"
        )
        activation_rate = options.get("activation_rate", ACTIVATION_RATE)
        if not self.layout.mixed and activation_rate != ACTIVATION_RATE:
            raise UsageError("activation_rate needs several activations; give activations too")
        self.device = choose_device(device) if isinstance(device, str) else device
        footprint = Footprint(Hardware.of(self.device), self.layout, kind)
        if population is None:
            population = footprint.default_population()
        self.size: int = POPULATION("population", population)
        for name, given, least in [
            ("population", self.size, kind.smallest_population),
            ("hidden", self.layout.hidden, kind.smallest_hidden),
        ]:
            if given < least:
                raise UsageError(
                    f"{name} cannot be {given} for {self.strategy}; give {least} or more"
                )
        footprint.require(self.size)

        self.generation = 0  # the number of calls of `tell` so far
        self.best: Policy | None = None  # the fittest network told so far
        self.best_fitness = -np.inf
        operators = Operators(self.layout, self.device, self.seed, self.activations)
        self._strategy = kind(operators, self.size, self.options)
        self._state: State = {}
        self._asked: Population | None = None

    def ask(self) -> Population:
        """Return the next generation. Raises UsageError if the last has not been told."""
        if self._asked is not None:
            raise UsageError("ask() was called twice; call tell(fitness) in between")
        with self._explaining_memory():
            self._asked = self._strategy.ask(self._state, self.generation)
        return self._asked

    def tell(self, fitness: Any, descriptors: Any = None) -> None:
        """Report how the population that was asked for did.

        Args:
            fitness: [population]; higher is better. A genome with NaN or infinity is dropped.
            descriptors: [population, descriptor], of how each behaved. "map-elites" needs them.
        Raises: UsageError for another shape, or before `ask`; EvoError if no fitness is finite.
        """
        if self._asked is None:
            raise UsageError("tell() has no population to score; call ask() first")
        fitness = self.device.xp.asarray(fitness, dtype=np.float64)
        if fitness.shape != (self.size,):
            raise UsageError(
                f"fitness must have the shape ({self.size},), one per genome, not {fitness.shape}"
            )
        if descriptors is not None:
            descriptors = self._checked_descriptors(descriptors)
        scores = Scores(fitness, rank(self.device, fitness), descriptors)
        with self._explaining_memory():
            self._state = self._strategy.tell(self._state, self._asked, scores)
        self._note_best(self._asked, scores)
        self._asked = None
        self.generation += 1

    @property
    def survivors(self) -> Survivors | None:
        """The networks kept at the last `tell`, best first: for `map-elites`, its archive."""
        if "parents" not in self._state:
            return None
        networks = self._strategy.parents(self._state)
        return Survivors(networks, self._state.get("fitness"), self._state.get("descriptors"))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Store the search at `path`, as after its last `tell`. Raises EvoError if that fails."""
        SEARCH.save(Path(path), *self._stored())

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        *,
        device: str = "cpu",
        strategy: type[Strategy] | None = None,
    ) -> Self:
        """Read a saved search.

        Args:
            path, device: Its file, and where it is to go on.
            strategy: The class of a strategy of your own, which is not stored.
        Returns: A search whose next `ask` gives exactly what the saved one's would have.
        Raises: EvoError if the file is missing, damaged or from a newer evo.
        """
        with SEARCH.open(Path(path)) as (header, arrays):
            arguments = header["arguments"]
            if not strategy and arguments["strategy"] not in STRATEGIES:
                raise UsageError(
                    f"{path} was made by the strategy {arguments['strategy']!r}; "
                    "pass its class as strategy="
                )
            search = cls(**arguments | ({"strategy": strategy} if strategy else {}), device=device)
            search._restore(header, arrays)
        return search

    def _note_best(self, population: Population, scores: Scores) -> None:
        fittest = int(scores.ranking[0])
        if (top := float(scores.fitness[fittest])) > self.best_fitness:
            self.best, self.best_fitness = self._network(population.genome(fittest)), top

    def _checked_descriptors(self, given: Any) -> Array:
        with suppress(TypeError, ValueError):
            descriptors = self.device.xp.asarray(given, dtype=np.float32)
            if descriptors.ndim <= 2 and descriptors.shape[:1] == (self.size,):
                return descriptors.reshape(self.size, -1)
        raise UsageError(f"descriptors must be numbers in the shape ({self.size}, count)")

    @contextmanager
    def _explaining_memory(self) -> Iterator[None]:
        try:
            yield
        except MemoryError as error:
            footprint = Footprint(Hardware.of(self.device), self.layout, type(self._strategy))
            raise footprint.exhausted(self.size) from error

    def _stored(self) -> tuple[Header, Arrays]:
        sizes = self.layout.sizes | {"population": self.size}
        traits = {"activations": self.activations, "biases": self.layout.biased}
        choices = {"strategy": self.strategy, "seed": self.seed, **dataclasses.asdict(self.options)}
        header = {
            "arguments": sizes | traits | choices,
            "generation": self.generation,
            "best_fitness": self.best_fitness if self.generation else None,
        }
        state = _parents_moved(self._state, self.device.to_host)
        return header, under("state", state) | ({"best": self.best.genome} if self.best else {})

    def _restore(self, header: Header, arrays: Arrays) -> None:
        state = within("state", arrays)
        self._strategy.check(state)
        self._state = _parents_moved(state, self.device.xp.asarray)
        self.generation = int(header["generation"])
        if self.generation:
            self.best_fitness = float(header["best_fitness"])
        if "best" in arrays:
            self.best = self._network(shaped(arrays["best"], self.layout.shape))

    def _start_from(self, genes: Array) -> None:
        """Breed the first generation from these genomes, which are on the host, best first."""
        ancestors = Population(self.layout, self.device.xp.asarray(genes), self.device)
        self._state = self._strategy.inherit(ancestors)
        self.best = self._network(genes[0].copy())

    def _network(self, genome: Array) -> Policy:
        return Population(self.layout, genome[None], Cpu())[0]


def _parents_moved(state: State, move: Callable[[Array], Array]) -> State:
    return {name: move(array) if name == "parents" else array for name, array in state.items()}


def rank(device: Device, fitness: Array) -> Array:
    """Return the indices of the genomes of finite fitness, best first. Ties keep their order."""
    xp = device.xp
    finite = np.isfinite(fitness)
    count = int(finite.sum())
    if count == 0:
        raise EvoError("every genome's fitness is NaN or infinite; check how it is computed")
    return xp.argsort(xp.where(finite, -fitness, np.inf), kind="stable")[:count]
