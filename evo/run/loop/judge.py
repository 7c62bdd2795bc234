"""A run's judge: it scores networks on the task, counts the cost, and keeps the champion."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, TypeAlias, TypeVar

import numpy as np

from ...arrays import Array
from ...kernels.device import Device
from ...kernels.draws import stream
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

if TYPE_CHECKING:
    from ...tasks.table.task import TableTask

AnyTask: TypeAlias = "Task | TableTask"
OwnTask = TypeVar("OwnTask", bound=AnyTask)
_CONFIRMING_ERRORS = 2  # standard errors


class OutOfSteps(Exception):
    """Ends a generation that has passed the budget. Nothing of it is kept."""


class Judge(ABC, Generic[OwnTask]):
    """Its attributes are replaced and never changed, so a shallow copy is a snapshot."""

    def __init__(self, plan: Plan, task: OwnTask, device: Device) -> None:
        self.plan, self.settings, self.task, self.device = plan, plan.settings, task, device
        self.generation = self.evaluations = self.env_steps = 0  # that are done
        self.champion: Champion | None = None
        self.front: Front = ()  # only episodes have one
        self.first_score: float | None = None  # of the front's first member
        self.changed_at = 0  # the generations that were done before the task was last edited
        self.interface = task.traits.interface
        self.warmed_up = False  # whether the interface's scaling has been measured
        self.survival_rewards = SurvivalRewards()
        self.opponents: Arrays = {}  # the archive of self-play
        self.body: Body | None = None  # that a robot has now, if not its model's own
        self.failures = Failures()
        self.max_steps = task.traits.max_steps  # it rises if episodes prove to end later
        self.episode_length: float | None = None  # lately, where learners play whole episodes
        self.deadline = math.inf  # by time.perf_counter
        self.step_limit = math.inf
        self.tested: int | None = None  # the episodes of the latest test
        self.note: Callable[[str], None] = lambda _: None  # tells the user

    @property
    def validation_episodes(self) -> int:
        return self.settings.validation_episodes

    def begin_generation(self, history: list[Record]) -> None:
        """Measure whatever the next generation needs to know of the task."""

    def begin_phase(self, phase: Phase) -> None:
        """Make ready for a later phase of the plan."""

    def improve_body(self, survivors: Callable[[], Population], phase: Phase) -> None:
        """Let a body that evolves take a step, to suit the first and best of the survivors."""

    def end_generation(self) -> float:
        """Return the score for the history, after the last challenge of a generation."""
        assert self.champion
        return self.champion.validation.score

    def reward_terms(self) -> dict[str, float]:
        """Return the champion's validation score by term, if the task names its terms."""
        return {}

    def notice_changed_task(self) -> bool:
        """On a resume, forget the old scores if the champion now scores otherwise, and say so."""
        return False

    @abstractmethod
    def challenge(self, network: Population) -> None:
        """Validate a population of one, which becomes the champion if it does better."""

    @abstractmethod
    def validation(self, network: Population) -> Score:
        """Return the score of a population of one on the validation episodes or rows."""

    @abstractmethod
    def lead(self, challenger: Policy, incumbent: Policy) -> Score:
        """Return the paired difference of two networks' scores, on cases outside the test."""

    @abstractmethod
    def test(self, network: Population) -> Score:
        """Return the score of a population of one on the test episodes or rows."""

    @abstractmethod
    def tuned(self, networks: Population) -> Population:
        """Return a copy, after some training by gradient."""

    @abstractmethod
    def typical_inputs(self, network: Population) -> Array:
        """Return a sample of what this network meets, as [row, input] in no order."""

    def details(self, network: Population) -> dict[str, Any]:
        """Return any figures to report beside its test."""
        return {}

    def baselines(self, deadline: float) -> dict[str, Any]:
        """Compare the latest test with play that has learnt nothing, for the report."""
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
        """Whether a network that validates better may replace one that the user is fine-tuning.

        Fine-tuning a good network often gives one that is slightly worse, and one of those soon
        validates better by luck. So its lead must hold on other cases too.
        """
        held = self.champion
        is_fine_tuning = self.settings.from_run and self.settings.strategy == "gradient"
        if not (held and is_fine_tuning) or challenger.merit[0] > held.merit[0]:
            return True
        if challenger.merit <= held.merit:
            return False
        gain = self.lead(challenger.policy, held.policy)
        return gain.score > _CONFIRMING_ERRORS * gain.standard_error
