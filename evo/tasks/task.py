"""What a run needs to know of a task."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from ..kernels.device import Outcome
from ..network.interface import Interface
from ..network.population import Population


class Evaluator(Protocol):
    name: str

    def play(
        self,
        population: Population,
        interface: Interface,
        seeds: Sequence[int],
        recorded_steps: int = 0,
    ) -> Outcome:
        """Every genome plays one episode per seed, keeping its first `recorded_steps` inputs."""

    def close(self) -> None: ...


@dataclass(frozen=True)
class Task:
    name: str
    interface: Interface  # with observations not yet scaled
    threshold: float | None  # the score that counts as solved
    evaluator: Evaluator
    referee: Evaluator  # plays the real environment, for the reported score

    def close(self) -> None:
        self.evaluator.close()
        self.referee.close()
