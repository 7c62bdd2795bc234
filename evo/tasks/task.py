"""What a run needs to know of a task."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from ..arrays import Array
from ..errors import UsageError
from ..kernels.device import Outcome
from ..kernels.operators import FORBIDDEN
from ..network.interface import Interface
from ..network.layout import Layout
from ..network.population import Population

BY_OBSERVATION = "set descriptors to places in its last observation, such as [0, 1]"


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
        noise: Array = None,
    ) -> Outcome:
        """Every genome plays one episode per seed.

        The first steps are recorded, as many as noise[episode, step, output] has, and it is added
        to the networks' outputs before they become actions.
        """

    def expect(self, *batches: Sequence[int]) -> None:
        """A hint that these batches of seeds come after the next `play`."""
        return None

    def close(self) -> None: ...


# How each episode ended: as the "task" says, or by these places of its last observation.
Descriptors = str | Sequence[int] | None


def zero_noise(interface: Interface, episodes: int, steps: int = 0) -> Array:
    """The noise with which some steps are recorded, and nothing is disturbed."""
    return np.zeros((episodes, steps, interface.outputs), np.float32)


def undescribed(remedy: str) -> UsageError:
    return UsageError(f"map-elites needs descriptors, and the task gives none; {remedy}")


def require_same_spaces(name: str, task: Interface, champion: Interface) -> None:
    if (task.inputs, task.outputs) != (champion.inputs, champion.outputs):
        raise UsageError(f"{name} has other spaces than this champion; give its own task")


def trial_genes(layout: Layout, count: int) -> Array:
    """A few networks to try a task with, which are always the same."""
    genes = np.random.default_rng(0).standard_normal((count, *layout.shape), np.float32)
    return genes * (layout.roles != FORBIDDEN)


@dataclass(frozen=True)
class Task:
    name: str
    interface: Interface  # with observations not yet scaled
    threshold: float | None  # the score that counts as solved
    evaluator: Evaluator
    test_evaluator: Evaluator  # plays the real environment, for the reported score
    max_steps: int  # 0 for a fitness function, which feeds its networks itself
    describes: bool = False  # whether it is known, before any episode, to give descriptors
    repeats: bool = False  # and likewise, to be the same whatever the seed

    @property
    def evaluator_name(self) -> str:
        return self.evaluator.name

    @property
    def summary(self) -> str:
        return f"{self.evaluator.name} evaluator"

    def info(self) -> dict[str, Any]:
        """What a champion or a checkpoint must remember, beyond the settings."""
        return {}

    def close(self) -> None:
        self.evaluator.close()
        self.test_evaluator.close()
