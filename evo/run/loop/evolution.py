"""The state of a run between two generations, and what every kind of task must do with it."""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Generic, Self, TypeAlias, TypeVar

import numpy as np

from ...arrays import Array
from ...errors import EvoError
from ...kernels.device import Device
from ...kernels.draws import stream
from ...network.policy import Policy
from ...network.population import Population
from ...search.ask_tell import Search
from ...storage import Arrays
from ...tasks.task import Task
from ..config.plan import Plan, SearchPhase
from ..records import Record, Score
from .confirming import confirmed
from .failures import Failures
from .polishing import Polishing
from .shaping import SurvivalRewards
from .stopping import Progress, after_polishing, clears, has_plateaued, spent_budget

if TYPE_CHECKING:
    from ...tasks.table.task import TableTask

AnyTask: TypeAlias = "Task | TableTask"
OwnTask = TypeVar("OwnTask", bound=AnyTask)


class OutOfSteps(Exception):
    """Ends a generation that has passed the budget. Nothing of it is kept."""


@dataclass(frozen=True)
class Champion:
    """The network that has done best in validation."""

    policy: Policy
    validation: Score
    returns: Array | None = None  # of each validation episode; not for tables


def better_of(champion: Champion | None, challenger: Champion) -> Champion:
    """The one that failed fewer episodes or, of equals, scored higher."""
    if champion and not _merit(challenger) > _merit(champion):
        return champion
    if math.isnan(challenger.validation.score):
        raise EvoError(
            "the fittest network's fitness was NaN when scored again; check how it is computed"
        )
    return challenger


def _merit(champion: Champion) -> tuple[int, float]:
    return champion.validation.episodes, champion.validation.score


class Evolution(ABC, Generic[OwnTask]):
    """Carries out a plan, a generation at a time."""

    def __init__(self, plan: Plan, task: OwnTask, device: Device) -> None:
        self.plan, self.settings, self.task, self.device = plan, plan.settings, task, device
        self._unstarted = list(map(self._new_search, plan.phases))  # so that each is checked now
        self.phase_starts: tuple[int, ...] = ()  # the generations done before each began
        self.begin_phase(0)
        self.interface = task.traits.interface
        self.warmed_up = False  # whether the interface's scaling has been measured
        self.survival_rewards = SurvivalRewards()
        self.champion: Champion | None = None
        self.learners: tuple[Arrays, ...] = ()  # their states, under the strategy ppo
        self.opponents: Arrays = {}  # the archive of self-play
        self.polishing: Polishing | None = None
        self.evaluations = self.env_steps = 0
        self.failures = Failures()
        self.changed_at = 0  # the generations that were done before the task was last edited
        self.deadline = math.inf  # by time.perf_counter
        self.tested: int | None = None  # the episodes of the latest test
        self.max_steps = task.traits.max_steps  # it rises if episodes prove to end later
        self.step_limit = math.inf
        self.note: Callable[[str], None] = lambda _: None  # tells the user

    @property
    def phase(self) -> SearchPhase:
        return self.plan.phases[len(self.phase_starts) - 1]

    @property
    def validation_episodes(self) -> int:
        return self.settings.validation_episodes

    def begin_phase(self, generation: int) -> None:
        self.search = copy.copy(self._unstarted[len(self.phase_starts)])
        self.search.generation = generation
        self.phase_starts += (generation,)

    def snapshot(self) -> Self:
        """The state as it is now. Attributes are replaced, never changed, so no array is copied."""
        snapshot = copy.copy(self)
        snapshot.search = copy.copy(self.search)
        return snapshot

    def advance(self, history: list[Record]) -> Record:
        """Run a generation. The record's `seconds` are for the caller to fill in."""
        champion, until, since = self.champion, self.phase.until, self.phase_starts[-1]
        if champion and until and has_plateaued(until, self._progress(history, since)):
            self.begin_phase(len(history))
        if not champion and self.search.best:  # inherited from an earlier run
            self.challenge(self.network_of(self.search.best))
        incumbent = self.champion
        best, upper, median, lower = self._generation()
        assert self.champion
        if incumbent and self.settings.from_run and self.settings.strategy == "gradient":
            self.champion = confirmed(self.champion, incumbent, self.lead)
        leader = self.champion.validation.score, self.champion.policy.links
        totals = self.evaluations, self.env_steps
        return Record(self.search.generation, best, upper, median, lower, *leader, *totals, 0)

    def reason_to_stop(self, history: list[Record]) -> str | None:
        if not (self.champion and history):
            return None
        stopping, test_episodes = self.plan.stopping, self.settings.test_episodes or 100
        if stopping.target is not None and clears(
            stopping.target, self.champion_score(), test_episodes
        ):
            return "threshold"
        # A plateau ends the run only in its last phase.
        since = len(history) if self.phase.until else self.phase_starts[-1]
        if self.polishing and stopping.patience_after_polishing:
            stopping = after_polishing(stopping, self.polishing)
        return spent_budget(stopping, self._progress(history, since))

    def exhausted_budget(self, history: list[Record]) -> str | None:
        """Return the budget of generations, steps or time that has run out, whatever the scores."""
        budgets = replace(self.plan.stopping, plateau=None, plateau_at_target=None)
        return spent_budget(budgets, self._progress(history, len(history)))

    def notice_changed_task(self, generation: int) -> bool:
        """On a resume: whether the champion now scores otherwise, and so old scores are dropped."""
        return False

    def _progress(self, history: list[Record], since: int) -> Progress:
        assert self.champion
        first = self.changed_at
        return Progress(history, first, max(first, since), self.champion.validation)

    @abstractmethod
    def _generation(self) -> list[float]:
        """Ask, score and tell, and update the champion. Gives the quartiles of the fitness."""

    @abstractmethod
    def challenge(self, network: Population) -> None:
        """Validate a population of one, and make it the champion if it does better."""

    @abstractmethod
    def validation(self, network: Population) -> Score:
        """The score of a population of one on the validation episodes or rows."""

    @abstractmethod
    def lead(self, challenger: Policy, incumbent: Policy) -> Score:
        """The paired difference between two networks' scores, on cases that the test leaves out."""

    @abstractmethod
    def test(self, network: Population) -> Score:
        """The score of a population of one on the test episodes or rows."""

    def details(self, network: Population) -> dict[str, Any]:
        """Any figures to report beside its test."""
        return {}

    def baselines(self, deadline: float) -> dict[str, Any]:
        """Compare the latest test with play that has learnt nothing, for the report."""
        return {}

    def reported_policy(self) -> Policy:
        """Return the champion or, if no generation was finished, the search's first network."""
        if self.champion:
            return self.champion.policy
        return self._policy_of(self.search.ask().take(slice(1)))

    @abstractmethod
    def polished(self, network: Population) -> Population:
        """A copy, after some gentle fine-tuning."""

    @abstractmethod
    def typical_inputs(self, network: Population) -> Array:
        """[row, input], in no order: a sample of what this network meets."""

    def champion_score(self) -> Score:
        """The champion's validation, in the same metric as the test."""
        assert self.champion
        return self.champion.validation

    def network_of(self, policy: Policy) -> Population:
        return Population._of(policy.genome, self.plan.layout, self.device)

    def _champion_network(self) -> Population:
        assert self.champion
        return self.network_of(self.champion.policy)

    def _policy_of(self, network: Population) -> Policy:
        genome, layout = network.genome(0), network.layout
        if layout == self.phase.layout:
            genome, layout = self.plan.layout.resized(genome[None], layout)[0], self.plan.layout
        return Policy(genome, self.interface, layers=layout.layers)

    def _random(self, purpose: str) -> np.random.Generator:
        """It depends on the counters alone, so it differs after any work and survives a resume."""
        return np.random.default_rng(stream(self.settings.seed, purpose, self.evaluations))

    def _quartiles(self, fitness: Array, ranking: Array) -> list[float]:
        """The best, the upper quartile, the median and the lower quartile."""
        places = self.device.xp.asarray(np.arange(4) * (len(ranking) - 1) // 4)
        return list(self.device.to_host(fitness[ranking[places]]).tolist())

    def _new_search(self, phase: SearchPhase) -> Search:
        return Search(
            **(phase.layout or self.plan.layout).sizes,
            population=phase.population,
            strategy=phase.strategy,
            activations=self.settings.activations,
            biases=self.settings.biases,
            seed=self.settings.seed,
            device=self.device,
            **phase.options,
        )
