"""A run's judge: it scores networks on the task, counts the cost, and keeps the champion.

The champion is the network that the run would give now. The front is the best validated network of
each size, from which the champion is chosen.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, TypeAlias, TypeVar

import numpy as np

from ...arrays import Array
from ...kernels.device import Device
from ...kernels.draws import stream
from ...learn.distributions import Distribution
from ...learn.rewiring import thinned_at_once
from ...network.body import Body
from ...network.policy import Policy
from ...network.population import Population
from ...storage import Arrays
from ...tasks.task import Task
from ..config.plan import Phase, Plan
from ..records import Record, Score
from .failures import Failures
from .front import Champion, Front
from .shaping import SurvivalRewards
from .stopping import Progress

if TYPE_CHECKING:
    from ...tasks.table.task import TableTask

AnyTask: TypeAlias = "Task | TableTask"
OwnTask = TypeVar("OwnTask", bound=AnyTask)
_CONFIRMING_ERRORS = 2  # the standard errors by which a fine-tuned network must lead


class OutOfSteps(Exception):
    """Raised when a generation passes the budget of steps. Nothing of that generation is kept."""


class Judge(ABC, Generic[OwnTask]):
    """The interface through which the loop and its methods use a task.

    Its attributes are replaced and never changed, so a shallow copy is a snapshot.
    """

    def __init__(self, plan: Plan, task: OwnTask, device: Device) -> None:
        self.plan, self.settings, self.task, self.device = plan, plan.settings, task, device
        self.generation = self.evaluations = self.env_steps = 0  # done so far
        self.champion: Champion | None = None
        self.front: Front = ()  # empty for a table
        self.first_score: float | None = None  # the run's first validation score
        self.changed_at = 0  # the generation when the task last changed; older scores are void
        self.interface = task.traits.interface
        self.warmed_up = False  # whether the interface's scaling has been measured
        self.survival_rewards = SurvivalRewards()
        self.opponents: Arrays = {}  # the archive of self-play
        # The robot's current limb sizes, as factors on those in its MuJoCo model. It is None unless
        # the `body` setting evolves a body or keeps an earlier run's.
        self.body: Body | None = None
        self.failures = Failures()
        self.max_steps = task.traits.max_steps  # it rises if episodes prove to end later
        self.episode_length: float | None = None  # the recent mean, where learners measure it
        self.deadline = math.inf  # by time.perf_counter
        self.step_limit = math.inf
        self.tested: int | None = None  # the number of episodes in the latest test
        self.note: Callable[[str], None] = lambda _: None  # tells the user

    @property
    def validation_episodes(self) -> int:
        return self.settings.validation_episodes

    @property
    def distribution(self) -> Distribution:
        """The distribution of a network's actions, by which pruning compares two networks."""
        return Distribution(self.interface.heads, self.device)

    def progress(self, history: list[Record], since: int = 0) -> Progress:
        """Return the data for the stall tests, which count generations from `since`."""
        assert self.champion
        first = self.changed_at
        return Progress(history, first, max(first, since), self.champion.validation)

    def begin_generation(self, history: list[Record]) -> None:
        """Measure whatever the next generation needs to know of the task."""

    def begin_phase(self, phase: Phase) -> None:
        """Make ready for a later phase of the plan."""

    def improve_body(self, survivors: Callable[[], Population], phase: Phase) -> None:
        """Adapt an evolving body to the best of the `survivors`. Only `--body` has one."""

    def end_generation(self) -> float:
        """Return the history's validation score, once all the candidates have been validated."""
        assert self.champion
        return self.champion.validation.score

    def reward_terms(self) -> dict[str, float]:
        """Return the champion's validation score by term, if the task names its terms."""
        return {}

    def notice_changed_task(self) -> bool:
        """Return whether the champion now scores otherwise, and if so forget the old scores."""
        return False

    @abstractmethod
    def validate(self, network: Population) -> None:
        """Validate a population of one, which becomes the champion if it does better."""

    @abstractmethod
    def validation_score(self, network: Population) -> Score:
        """Return the score of a population of one on the validation episodes or rows."""

    @abstractmethod
    def paired_gain(self, challenger: Policy, incumbent: Policy) -> Score:
        """Return the challenger's score less the incumbent's, on cases outside the test."""

    @abstractmethod
    def test(self, network: Population) -> Score:
        """Return the score of a population of one on the test episodes or rows."""

    @abstractmethod
    def tuned(self, networks: Population) -> Population:
        """Return a copy of these networks, after some training by gradient."""

    @abstractmethod
    def typical_inputs(self, network: Population) -> Array:
        """Return a sample of the inputs that this network sees, as [row, input] in no order."""

    def details(self, network: Population) -> dict[str, Any]:
        """Return any figures to report beside this network's test score."""
        return {}

    def baselines(self, deadline: float) -> dict[str, Any]:
        """Compare the latest test with random and constant actions, for the report."""
        return {}

    def champion_score(self) -> Score:
        """Return the champion's validation, in the same metric as the test."""
        assert self.champion
        return self.champion.validation

    def network_of(self, policy: Policy) -> Population:
        return Population._of(policy.genome, self.plan.layout, self.device)

    def policy_of(self, network: Population) -> Policy:
        """Return a network in the run's layout and within its budget of links, with its body."""
        genome, layout, links = network.genome(0), self.plan.layout, self.plan.links
        if network.layout != layout:  # a warm start searches narrower layers
            genome = layout.resized(genome[None], network.layout)[0]
        of_genome = partial(Policy, interface=self.interface, layers=layout.layers, body=self.body)
        if links and of_genome(genome).links > links:
            genome = thinned_at_once(genome, layout, links)
        return of_genome(genome)

    def random(self, purpose: str) -> np.random.Generator:
        """Return a generator that depends on the counters alone, and so survives a resume."""
        return np.random.default_rng(stream(self.settings.seed, purpose, self.evaluations))

    def _may_replace(self, challenger: Champion) -> bool:
        """Return whether a challenger may replace a champion that the user is fine-tuning.

        Fine-tuning a good network often gives slightly worse ones, and sooner or later one of them
        validates better by luck. So the challenger must also lead clearly in `paired_gain`.
        """
        held = self.champion
        is_fine_tuning = self.settings.from_run and self.settings.strategy == "gradient"
        if not (held and is_fine_tuning) or challenger.merit[0] > held.merit[0]:
            return True
        if challenger.merit <= held.merit:
            return False
        gain = self.paired_gain(challenger.policy, held.policy)
        return gain.score > _CONFIRMING_ERRORS * gain.standard_error
