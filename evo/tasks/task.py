"""A task as a run sees it: its traits, and the evaluators that score networks on it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol, cast

import numpy as np

from ..arrays import Array
from ..errors import UsageError
from ..kernels.device import Answer, Device, Outcome
from ..kernels.operators import FORBIDDEN
from ..kernels.opponents import Opponents
from ..kernels.transitions import Transitions
from ..network.body import Body
from ..network.interface import Interface
from ..network.layout import Layout
from ..network.population import Population
from ..storage import Arrays
from .traits import Traits

if TYPE_CHECKING:
    from .bodies.builder import BodyBuilder
    from .classes.comparison import ClassComparison
    from .compiled.comparison import Comparison
    from .compiled.goals import Goal

BY_OBSERVATION = "set descriptors to places in its last observation, such as [0, 1]"
BEHAVIOURS = "feet", "position"  # the descriptors that evo can measure on a robot
# How each episode went: as the "task" says, by a behaviour, or by places of its last observation.
Descriptors = str | Sequence[int] | None
Seeds = Sequence[int]  # one for each episode
Job = Callable[["Evaluator", Device], Answer]  # long work that needs nothing else, such as training
LONGEST_EPISODE = 2**17  # steps for which an episode with no time limit is played to find its end


class OutOfTime(Exception):
    """The time limit has cut a generation short. Nothing of it is kept, so a resume stays exact."""


class Listener(Protocol):
    """The receiver of a task's messages for the user, and of its progress."""

    def note(self, message: str) -> None: ...

    def working(self, done: int, total: int, calls: int = 0) -> None:
        """Report the progress of a slow evaluation: its episodes, and any count of its steps."""


class Evaluator(Protocol):
    """A way to score a population on a task. Its name is only for reports."""

    name: str
    seeds_each_episode: bool = True  # or else an episode depends on those that it is played with
    episode_seconds: float = 0  # how long an episode lately took, if it can be stopped at all
    side_by_side: int = 1  # the episodes that it plays in that time
    last_failure: str = ""  # why an episode lately failed, if it knows
    reward_terms: tuple[str, ...] = ()  # the names of the `terms` of its outcomes

    def play(
        self, population: Population, interface: Interface, seeds: Seeds, noise: Array | None = None
    ) -> Outcome:
        """Play one episode for each genome and seed.

        The first steps are recorded, as many as noise[episode, step, output] has, and it is added
        to the networks' outputs before they become actions. An episode that fails returns NaN or
        infinity. Any output scaling must be folded into the genes and the noise: see `played`.
        """

    def collect(
        self,
        population: Population,
        interface: Interface,
        seeds: Seeds,
        noise: Array,
        still_open: Arrays,
        key: np.uint64,
        first: int,
    ) -> tuple[Transitions, Arrays]:
        """Step each network's open episodes under noise[network, output, time, environment].

        New episodes start from the `seeds`, drawn by the `key` and the networks' numbers, which
        begin at `first`. The episodes that stay open are returned for the next call.
        """
        raise TypeError(f"the {self.name} evaluator plays only whole episodes")

    def aiming(self, aims: "Goal", interface: Interface) -> "Evaluator":
        """Return an evaluator that pays for target behaviours, which its networks observe."""
        raise TypeError(f"the {self.name} evaluator has no target behaviours")

    def run(self, jobs: Sequence[Job[Answer]], device: Device) -> list[Answer]:
        """Run each job, wherever that is quickest. An answer does not depend on the place."""
        return [job(self, device) for job in jobs]

    def test(
        self, population: Population, interface: Interface, seeds: Seeds, noise: Array | None = None
    ) -> Outcome:
        """Play the episodes of a reported score, which must be what the user's own loop gets."""
        return self.play(population, interface, seeds, noise)

    def test_baseline(
        self, population: Population, interface: Interface, seeds: Seeds, at_random: bool
    ) -> Outcome:
        """Test a baseline. If it plays `at_random`, random outputs are added at every step.

        An episode in which the environment raises an exception returns NaN.
        """
        raise TypeError(f"the {self.name} evaluator does not play the real environment")

    def cut_at(self, steps: int) -> None:
        """End later episodes after this many steps. A kernel keeps its own limit."""
        return None

    def face(self, opponents: Opponents | None) -> None:
        """Set the opponents of `play`, whose one descriptor is then the opponent's return."""
        return None

    def embody(self, bodies: Sequence[Body]) -> None:
        """Set the robot's bodies, which `body_of_episode` shares out among the episodes."""
        raise UsageError(f"the {self.name} evaluator cannot play an evolved body; leave it out")

    def expect(self, *batches: Seeds) -> None:
        """Announce the batches of seeds that follow the next `play`, to have them prepared."""
        return None

    def stop_in(self, seconds: float) -> None:
        """Set a deadline, after which a slow `play` raises OutOfTime and `test` stops early."""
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
    """Call an evaluator's `play` or `test` on each piece of a population, with scaled outputs."""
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


def body_of_episode(bodies: Sequence[Body], seed: int) -> Body | None:
    """Return an episode's body. Consecutive seeds lie four apart, and take the bodies in turn."""
    return bodies[seed // 4 % len(bodies)] if bodies else None


def zero_noise(interface: Interface, episodes: int, steps: int = 0) -> Array:
    """Return noise of zeros, with which `play` records this many steps and disturbs none."""
    return np.zeros((episodes, steps, interface.outputs), np.float32)


def undescribed(remedy: str) -> UsageError:
    return UsageError(f"map-elites needs descriptors, and the task gives none; {remedy}")


def has_same_sizes(one: Interface, other: Interface) -> bool:
    return (one.inputs, one.outputs) == (other.inputs, other.outputs)


def require_same_spaces(name: str, task: Interface, champion: Interface) -> None:
    if not has_same_sizes(task, champion):
        raise UsageError(f"{name} has other spaces than this champion; give its own task")


def trial_genes(layout: Layout, count: int) -> Array:
    """Return a few random networks to try a task with. They are always the same."""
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
    held_out: "Task | None" = None  # the same with other keywords, for the test episodes alone
    comparison: "Comparison | ClassComparison | None" = None  # of a compiled task with its Python
    workshop: "BodyBuilder | None" = None  # if its robot takes other bodies

    @property
    def tested(self) -> "Task":
        """The task in which the test episodes and the baselines are played."""
        return self.held_out or self

    @property
    def evaluator_name(self) -> str:
        return self.evaluator.name

    @property
    def summary(self) -> str:
        return f"{self.evaluator.name} evaluator"

    def info(self) -> dict[str, Any]:
        """Return what a champion or a checkpoint must record of the task, beyond the settings."""
        names = self.traits.descriptor_names
        named = {"descriptor_names": list(names)} if names else {}
        return named | (self.comparison.info() if self.comparison else {})

    def close(self) -> None:
        self.evaluator.close()
        self.test_evaluator.close()
        if self.comparison:
            self.comparison.evaluator.close()
        if self.held_out:
            self.held_out.close()
