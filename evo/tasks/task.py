"""What a run needs to know of a task."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, cast

import numpy as np

from ..arrays import Array
from ..errors import UsageError
from ..kernels.device import Outcome
from ..kernels.games.opponents import Opponents
from ..kernels.operators import FORBIDDEN
from ..network.interface import Interface
from ..network.layout import Layout
from ..network.population import Population
from .traits import Traits

BY_OBSERVATION = "set descriptors to places in its last observation, such as [0, 1]"
# How each episode ended: as the "task" says, or by these places of its last observation.
Descriptors = str | Sequence[int] | None
Seeds = Sequence[int]  # one for each episode


class OutOfTime(Exception):
    """Ends a long generation. Nothing of it is kept, so a resume is still exact."""


class Listener(Protocol):
    """Receives a task's messages for the user, and its progress."""

    def note(self, message: str) -> None: ...

    def working(self, done: int, total: int, calls: int = 0) -> None:
        """Called during a slow evaluation, with its episodes and any count of steps so far."""


class Evaluator(Protocol):
    """Scores a population. Its name is for reports alone."""

    name: str
    seeds_each_episode: bool = True  # or else an episode depends on those that it is played with

    def play(
        self, population: Population, interface: Interface, seeds: Seeds, noise: Array | None = None
    ) -> Outcome:
        """Every genome plays one episode per seed.

        The first steps are recorded, as many as noise[episode, step, output] has, and it is added
        to the networks' outputs before they become actions. An episode that fails returns NaN or
        infinity. Any output scaling must be folded into the genes and the noise: see `played`.
        """

    def test(
        self, population: Population, interface: Interface, seeds: Seeds, noise: Array | None = None
    ) -> Outcome:
        """`play` for a reported score, which must be what the user's own loop would get."""
        return self.play(population, interface, seeds, noise)

    def face(self, opponents: Opponents | None) -> None:
        """From now on `play` is against these, and its one descriptor is the opponent's return."""
        return None

    def expect(self, *batches: Seeds) -> None:
        """A hint that these batches of seeds come after the next `play`."""
        return None

    def stop_in(self, seconds: float) -> None:
        """After that, a slow `play` raises OutOfTime, and `test` gives only its first episodes."""
        return None

    def close(self) -> None:
        return None


def played(
    play: Callable[[Population, Interface, Seeds, Array | None], Outcome],
    population: Population,
    interface: Interface,
    seeds: Seeds,
    noise: Array | None = None,
) -> Outcome:
    """An evaluator's `play` or `test`, for any kind of population and any scaling of outputs."""
    layout, device = population.layout, population.device
    if noise is not None and interface.output_scaling is not None:
        noise = noise * interface.output_scaling[1]
    outcomes = []
    for piece in population._pieces():
        folded = Population(layout, interface.folded(layout, piece.genes, device.xp), device)
        outcomes.append(play(folded, interface, seeds, noise))
    if len(outcomes) == 1:
        return outcomes[0]
    return Outcome(*map(np.concatenate, zip(*outcomes, strict=True)))


def zero_noise(interface: Interface, episodes: int, steps: int = 0) -> Array:
    """Noise that disturbs nothing, and has so many steps recorded."""
    return np.zeros((episodes, steps, interface.outputs), np.float32)


def undescribed(remedy: str) -> UsageError:
    return UsageError(f"map-elites needs descriptors, and the task gives none; {remedy}")


def require_same_spaces(name: str, task: Interface, champion: Interface) -> None:
    if (task.inputs, task.outputs) != (champion.inputs, champion.outputs):
        raise UsageError(f"{name} has other spaces than this champion; give its own task")


def trial_genes(layout: Layout, count: int) -> Array:
    """A few networks to try a task with, which are always the same."""
    genes = np.random.default_rng(0).standard_normal((count, *layout.shape), np.float32)
    return cast(Array, genes * (layout.roles != FORBIDDEN))


@dataclass(frozen=True)
class Task:
    """An environment or a fitness function, with what scores networks on it."""

    name: str
    traits: Traits
    evaluator: Evaluator
    test_evaluator: Evaluator  # plays the real environment, for the reported score
    failure_causes: str = "its reward is nan or infinite, or its observation holds NaN; mend that"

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
