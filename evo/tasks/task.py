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

BY_OBSERVATION = "set descriptors to indices in its last observation, such as [0, 1]"
BEHAVIOURS = "feet", "position"  # the descriptors that evo can measure on a robot
# The source of an episode's behaviour descriptors: "task" if the task reports them, one of
# `BEHAVIOURS`, or a list of indices into the episode's last observation.
Descriptors = str | Sequence[int] | None
Seeds = Sequence[int]  # one for each episode
# A long piece of work, such as training one network, that needs only an evaluator and a device.
Job = Callable[["Evaluator", Device], Answer]
# The most steps that are played to see whether an episode with no time limit ends by itself.
LONGEST_EPISODE = 2**17


class OutOfTime(Exception):
    """The time limit has cut a generation short. Nothing of it is kept, so a resume stays exact."""


class Listener(Protocol):
    """The receiver of a task's messages for the user, and of its progress."""

    def note(self, message: str) -> None: ...

    def working(self, done: int, total: int, calls: int = 0) -> None:
        """Report that `done` of a slow evaluation's `total` episodes have finished.

        `calls` counts the calls of the user's code so far, where that is known.
        """


class Evaluator(Protocol):
    """A way to score a population on a task. Its name is only for reports."""

    name: str
    # Whether an episode depends only on its network and seed, and not on the rest of its batch.
    seeds_each_episode: bool = True
    # The duration of a recent episode. It stays 0 if the evaluator does not time its episodes.
    episode_seconds: float = 0
    side_by_side: int = 1  # how many episodes are played in parallel
    last_failure: str = ""  # the cause of the latest failed episode, if known
    reward_terms: tuple[str, ...] = ()  # the names of the `terms` of its outcomes

    def play(
        self, population: Population, interface: Interface, seeds: Seeds, noise: Array | None = None
    ) -> Outcome:
        """Play one episode for each genome and seed.

        noise[episode, step, output] is added to the networks' outputs before they become actions,
        and the steps that it covers are recorded. An episode that fails returns NaN or infinity.
        The caller must fold any output scaling into the genes and the noise, as `played` does.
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
        """Collect transitions, adding noise[network, output, time, environment] to the outputs.

        `still_open` holds the episodes that the previous call left unfinished, and the second
        result holds those that this call leaves. Each new episode starts from one of the `seeds`,
        chosen at random from `key` and the network's number. The networks are numbered from
        `first`.
        """
        raise TypeError(f"the {self.name} evaluator plays only whole episodes")

    def aiming(self, aims: "Goal", interface: Interface) -> "Evaluator":
        """Return a goal-conditioned evaluator, which rewards reaching the behaviours in `aims`."""
        raise TypeError(f"the {self.name} evaluator has no target behaviours")

    def run(self, jobs: Sequence[Job[Answer]], device: Device) -> list[Answer]:
        """Run each job wherever is quickest. The results do not depend on where they run."""
        return [job(self, device) for job in jobs]

    def test(
        self, population: Population, interface: Interface, seeds: Seeds, noise: Array | None = None
    ) -> Outcome:
        """Play test episodes, whose returns must match those in a user's own evaluation loop."""
        return self.play(population, interface, seeds, noise)

    def test_baseline(
        self, population: Population, interface: Interface, seeds: Seeds, at_random: bool
    ) -> Outcome:
        """Test a baseline. If it plays `at_random`, random outputs are added at every step.

        An episode in which the environment raises an exception returns NaN.
        """
        raise TypeError(f"the {self.name} evaluator does not play the real environment")

    def cut_at(self, steps: int) -> None:
        """Truncate later episodes at this many steps. A CompiledEnv's evaluator ignores this."""
        return None

    def face(self, opponents: Opponents | None) -> None:
        """Set the opponents for `play`. A game's only descriptor is the opponent's return."""
        return None

    def embody(self, bodies: Sequence[Body]) -> None:
        """Set the robot's bodies, which `body_of_episode` shares out among the episodes."""
        raise UsageError(f"the {self.name} evaluator cannot play an evolved body; leave it out")

    def expect(self, *batches: Seeds) -> None:
        """Announce the seeds to be played after the next `play`, so their starts can be drawn."""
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
    """Return the body that an episode uses, cycling through `bodies`.

    The seeds of consecutive episodes differ by 4, hence the division.
    """
    return bodies[seed // 4 % len(bodies)] if bodies else None


def zero_noise(interface: Interface, episodes: int, steps: int = 0) -> Array:
    """Return all-zero noise, which makes `play` record `steps` steps without changing them."""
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
    """An environment or a fitness function, with the evaluators that score networks on it."""

    name: str
    traits: Traits
    evaluator: Evaluator
    test_evaluator: Evaluator  # plays the real environment, for the reported score
    failure_causes: str = "its reward is nan or infinite, or its observation holds NaN; mend that"
    held_out: "Task | None" = None  # the task made with `test_env_kwargs`, used only for the test
    # Checks a compiled task against its Python version.
    comparison: "Comparison | ClassComparison | None" = None
    workshop: "BodyBuilder | None" = None  # builds the robot's bodies, if they are evolved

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
