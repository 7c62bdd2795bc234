"""The interface of a search strategy."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from ..arrays import Array
from ..network.population import Population
from ..storage import shaped
from .operators import Operators

State = dict[str, Array]


class Scores(NamedTuple):
    """The results of a generation, on the population's device."""

    fitness: Array  # [population]; higher is better
    ranking: Array  # the genomes of finite fitness, best first
    descriptors: Array | None = None  # [population, descriptor], if any were told


@dataclass(frozen=True)
class NoOptions:
    pass


class Strategy(ABC):
    """The base class of search strategies, which turn one generation into the next.

    A strategy keeps nothing between calls: all it knows is in the state that `tell` returns and
    `ask` is given, a dictionary of arrays that nobody changes. So saving that state resumes it.
    Its "parents" are genomes on the device, best first. Every other array is on the host.

    Args:
        operators, size, options: The genetic operators, the population size, and its `Options`.
    """

    Options: ClassVar[type[Any]] = NoOptions  # a dataclass of `setting` fields
    run_defaults: ClassVar[dict[str, Any]] = {}  # settings of a run that suit it, whatever the task
    activations: ClassVar[tuple[str, ...]] = ("tanh",)  # unless others are asked for
    smallest_population: ClassVar[int] = 2
    smallest_hidden: ClassVar[int] = 0
    population_share: ClassVar[float] = 1  # scales the task's default population size
    copies: ClassVar[int] = 3  # of the population that are in memory at the peak
    leaves_front: ClassVar[bool] = False  # its result is a Pareto front, so no threshold ends it
    _draws_again: ClassVar[bool] = False  # it regenerates genomes on demand, and stores none
    _takes_immigrants: ClassVar[bool] = False  # any genome may replace one that it asked for

    def __init__(self, operators: Operators, size: int, options: Any) -> None:
        self.operators, self.size, self.options = operators, size, options

    @abstractmethod
    def ask(self, state: State, generation: int) -> Population:
        """Return the population of this `generation`. The `state` is empty at the start."""

    @abstractmethod
    def tell(self, state: State, population: Population, scores: Scores) -> State:
        """Return the next state, from the last `state` and the `scores` of its `population`."""

    def inherit(self, ancestors: Population) -> State:
        """Return a state that goes on from an earlier search's networks, `ancestors`."""
        return {"parents": ancestors.genes}

    def favourite(self, state: State) -> Population | None:
        """Return a network from this `state` that, under noise, is a better bet than the fittest.

        CMA-ES returns its mean, for example. A strategy with no such network returns None.
        """
        return None

    def _is_catching_up(self, state: State, fitness: float, record: float) -> bool:
        """Return whether this `state` has restarted, and its `fitness` is below the `record`."""
        return False

    def check(self, state: State) -> None:
        """Raise an error if a `state` from a file, still on the host, cannot be from `tell`."""
        if "parents" in state:
            shaped(state["parents"], (len(state["parents"]), *self.operators.layout.shape))

    def parents(self, state: State) -> Population:
        """Return the "parents" of `state` as a population."""
        return Population(self.operators.layout, state["parents"], self.operators.device)
