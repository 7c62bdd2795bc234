"""What every strategy offers."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

from ..kernels.scalar import Array
from ..network.population import Population
from ..storage import shaped
from .operators import Operators


class Strategy(ABC):
    """Turns the survivors of one generation into the next.

    A strategy keeps nothing between calls: all it knows is in the state that `tell` returns and
    `ask` is given, a dictionary of arrays that nobody changes. So saving that state resumes it.
    """

    Options: ClassVar[type[Any]]  # a dataclass of `setting` fields
    run_defaults: ClassVar[dict[str, Any]] = {}  # settings of a run that suit it, whatever the task

    def __init__(self, operators: Operators, size: int, options: Any) -> None:
        self.operators, self.size, self.options = operators, size, options

    @abstractmethod
    def ask(self, state: dict[str, Array], generation: int) -> Population:
        """The population to score. The state is empty at the start."""

    @abstractmethod
    def tell(
        self, state: dict[str, Array], population: Population, ranking: Array
    ) -> dict[str, Array]:
        """The next state. `ranking` lists the genomes of finite fitness, best first."""

    def check(self, state: dict[str, Array]) -> None:
        """Raise if a state read from a file, still on the host, is not one that `tell` returns."""
        if state:
            shaped(state["parents"], (len(state["parents"]), *self.operators.layout.shape))
