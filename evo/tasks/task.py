"""What a run needs to know of a task."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from ..kernels.device import Device, Outcome
from ..network.interface import Interface
from ..network.population import Population


class Listener(Protocol):
    """Whoever waits for a task."""

    def note(self, message: str) -> None: ...

    def working(self, done: int, total: int) -> None:
        """Called a few times a second during a slow evaluation, counting episodes."""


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
class Effort:
    """The defaults that suit a task's cost and noise. No clock and no name has a say in them."""

    population: int | None  # None: whatever fills the device
    episodes: int
    finalist_episodes: int
    validation_episodes: int
    test_episodes: int
    patience: int
    finalist_share: float = 1 / 8


@dataclass(frozen=True)
class Task:
    name: str
    interface: Interface  # with observations not yet scaled
    threshold: float | None  # the score that counts as solved
    effort: Callable[[int, Device], Effort]  # given the hidden nodes; it may try a few networks
    evaluator: Evaluator
    referee: Evaluator  # plays the real environment, for the reported score
    has_observations: bool = True  # a fitness function feeds its networks itself

    def close(self) -> None:
        self.evaluator.close()
        self.referee.close()
