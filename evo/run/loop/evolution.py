"""The state of a run between two generations, and what every kind of task must do with it."""

import copy
import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, Self, TypeAlias, TypeVar

import numpy as np

from ...arrays import Array
from ...errors import EvoError
from ...kernels.draws import stream
from ...network.interface import Interface
from ...network.policy import Policy
from ...network.population import Population
from ...search.search import Search
from ...tasks.task import Task
from ..config.settings import Settings
from ..records import Record, Score
from .shaping import Opening
from .stopping import Stopping

if TYPE_CHECKING:
    from ...tasks.table.task import TableTask

AnyTask: TypeAlias = "Task | TableTask"
Kind = TypeVar("Kind", bound=AnyTask)


class OutOfTime(Exception):
    """Ends a long generation. Nothing of it is kept, so a resume is still exact."""


@dataclass(frozen=True)
class Champion:
    policy: Policy
    validation: Score
    returns: Array = None  # of each validation episode; a table has none, nor an early checkpoint


def better_of(holder: Champion | None, challenger: Champion) -> Champion:
    """The champion is whoever has done best in validation, which never changes."""
    if holder and not challenger.validation.score > holder.validation.score:
        return holder
    if math.isnan(challenger.validation.score):
        raise EvoError(
            "the fittest network's fitness was NaN when scored again; check how it is computed"
        )
    return challenger


class Evolution(ABC, Generic[Kind]):
    def __init__(self, settings: Settings, task: Kind, search: Search, patience: int) -> None:
        self.settings, self.task, self.search = settings, task, search
        self.stopping = Stopping(settings, task.threshold, patience)
        self.interface: Interface = task.interface
        self.warmed_up = False  # whether the scaling of observations has been measured
        self.champion: Champion | None = None
        self.evaluations = self.env_steps = 0
        self.opening: Opening | None = None
        self.deadline = math.inf  # by time.perf_counter

    def snapshot(self) -> Self:
        """The state as it is now. Attributes are replaced, never changed, so no array is copied."""
        snapshot = copy.copy(self)
        snapshot.search = copy.copy(self.search)
        return snapshot

    @abstractmethod
    def advance(self, history: list[Record]) -> Record:
        """Run a generation. The record's `seconds` are for the caller to fill in."""

    @abstractmethod
    def validation(self, network: Population) -> Score:
        """Of a population of one, on what champions are chosen by."""

    @abstractmethod
    def test(self, network: Population) -> Score:
        """Of a population of one, where nothing was selected."""

    def details(self, network: Population) -> dict[str, Any]:
        """Any figures to report beside its test."""
        return {}

    @abstractmethod
    def polished(self, network: Population) -> Population:
        """A copy, after some gentle fine-tuning."""

    @abstractmethod
    def typical_inputs(self, network: Population) -> Array:
        """[row, input], in no order: what this network meets."""

    def standing(self) -> Score:
        """The champion's validation, in the terms of the held-out score."""
        assert self.champion
        return self.champion.validation

    def reason_to_stop(self, history: list[Record]) -> str | None:
        if not (self.champion and history):
            return None
        since = (self.opening.ended_at or len(history)) if self.opening else 0
        return self.stopping.reason(history, self.champion.validation, self.standing, since)

    def network_of(self, policy: Policy) -> Population:
        return Population._of(policy.genome, self.search.layout, self.search.device)

    def _champion_network(self) -> Population:
        assert self.champion
        return self.network_of(self.champion.policy)

    def _inherited(self) -> Population | None:
        """An earlier run's champion, which holds the title at the start."""
        best = self.search.best
        return self.network_of(best) if best and not self.champion else None

    def _holds_title(self, network: Population) -> bool:
        holder = self.champion
        return holder is not None and np.array_equal(network.genome(0), holder.policy.genome)

    def _entrant(self, network: Population, validation: Score, returns: Array = None) -> Champion:
        return Champion(Policy(network.genome(0), self.interface), validation, returns)

    def _random(self, purpose: str) -> np.random.Generator:
        """It depends on the counters alone, so it differs after any work and survives a resume."""
        return np.random.default_rng(stream(self.settings.seed, purpose, self.evaluations))

    def _quartiles(self, fitness: Array, ranking: Array) -> list[float]:
        """The best, the upper quartile, the median and the lower quartile."""
        device = self.search.device
        places = device.xp.asarray(np.arange(4) * (len(ranking) - 1) // 4)
        return list(device.to_host(fitness[ranking[places]]).tolist())

    def _record(self, quartiles: list[float]) -> Record:
        assert self.champion
        title = self.champion.validation.score, self.champion.policy.links
        best, upper, median, lower = quartiles
        totals = self.evaluations, self.env_steps
        return Record(self.search.generation, best, upper, median, lower, *title, *totals, 0)
