"""The plan of a run: its phases and budgets, as frozen data. `planner.py` makes it."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

from ...learn.hyperparameters import Hyperparameters
from ...network.layout import Layout
from ...search.strategies.catalogue import strategy_name
from ...search.strategy import Strategy
from .budgets import Budget
from .settings import Settings

_SETTINGS = "strategy", "options"


class Plateau(NamedTuple):
    """A stall rule: the champion's validation score has gained little over `generations`."""

    generations: int
    # A gain is little if it is within this many standard errors of the validation score.
    standard_errors: float
    progress_share: float  # it is also little if at most this share of the total gain so far
    fewest_steps: int = 0  # no stall counts until the whole run has spent this many steps
    # The phase ends after this many generations, stalled or not.
    most_generations: int | None = None
    most_steps: int | None = None  # or once the whole run has spent this many steps
    span: float = 0  # a stall must also last this share of the generations so far


class Finalists(NamedTuple):
    """The best `networks` of a generation, which are scored again on further `episodes`."""

    networks: int
    episodes: int


class RewardShaping(NamedTuple):
    """The shares of the alive bonus and the termination penalty that the fitness leaves out."""

    bonus_fraction: float
    penalty_fraction: float


@dataclass(frozen=True)
class Phase:
    """A span of generations with one strategy. The champion carries over into the next phase."""

    strategy: type[Strategy]
    population: int
    options: Mapping[str, Any]  # the strategy's options
    until: Plateau | None = None  # the stall that ends the phase; None for the last phase
    layers: tuple[int, ...] = ()  # if given, narrower layers than the plan's, to search faster
    episodes: int | None = None  # per fitness evaluation, overriding the `episodes` setting
    finalists: Finalists | None = None
    shaping: RewardShaping | None = None
    tune_every: int | None = None  # the generations from one fine-tuning to the next
    polishing_stall: Plateau | None = None  # the stall at which es fine-tunes the champion
    learning: Hyperparameters | None = None  # set if PPO trains every network of the population
    # Whether this phase keeps training the previous phase's learners. If so, the generations
    # without a gain in that phase count towards this phase's stall.
    continues: bool = False
    # Whether networks use only the champion's hidden nodes and a few more.
    keeps_nodes: bool = False
    shrinking_stall: Plateau | None = None  # the stall at which the champion is pruned

    def stored(self) -> dict[str, Any]:
        """Return what the planner has decided, as JSON. The settings hold the rest."""
        return {n: v for n, v in asdict(replace(self, options={})).items() if n not in _SETTINGS}

    def restored(self, stored: Mapping[str, Any]) -> "Phase":
        """Return this phase as it was `stored`, whatever the planner would decide today."""
        kinds = {"until": Plateau, "finalists": Finalists, "shaping": RewardShaping}
        kinds |= {"polishing_stall": Plateau, "shrinking_stall": Plateau}
        values = {n: kinds[n](*v) if v and n in kinds else v for n, v in stored.items()}
        learning = stored["learning"] and Hyperparameters.restored(stored["learning"])
        return replace(replace(self, **values), layers=tuple(stored["layers"]), learning=learning)

    def __str__(self) -> str:
        name = strategy_name(self.strategy) + " on direct links" * bool(self.options.get("direct"))
        return "faster " * self.continues + name


@dataclass(frozen=True)
class Stopping:
    """The rules that end a run. The first to be met does so."""

    target: float | None  # a score for validation to clear, with a margin for noise
    plateau: Plateau | None
    # Replaces `plateau` once validation has reached `target`, but not yet by the margin.
    plateau_at_target: Plateau | None
    generations: int | None
    seconds: float | None
    steps: int | None = None
    test_seconds: float = 0  # the part of `seconds` that is reserved for the test


@dataclass(frozen=True)
class Plan:
    """A run's phases, schedules and budgets. The loop carries them out."""

    settings: Settings  # with every "auto" decided, as config.toml holds them
    layout: Layout
    phases: tuple[Phase, ...]
    stopping: Stopping
    threshold: float | None  # the score that counts as solved
    warm_up: bool  # whether random networks play first, to measure the observations
    # Action magnitudes that the warm-up also tries, if the action bounds are far wider than these.
    action_sizes: tuple[float, ...]
    tuning: Hyperparameters | None  # for the PPO that fine-tunes bred or pruned networks
    budget_if_noisy: Budget | None  # used if a function that seemed deterministic proves noisy

    @property
    def starts_small(self) -> bool:
        """Whether PPO starts with the sample-efficient settings of a slow environment.

        The counts of validation and test episodes then start low, and grow with the steps spent.
        """
        return any(phase.learning and not phase.learning.environments for phase in self.phases)

    @property
    def widens(self) -> bool:
        """Whether PPO later switches from its sample-efficient settings to faster ones."""
        return any(phase.continues for phase in self.phases)

    @property
    def links(self) -> int | None:
        """The most links that the champion may have, if the user gave a number."""
        return self.settings.links if isinstance(self.settings.links, int) else None

    @property
    def fewest_links(self) -> int:
        """The fewest links with which a path leads to each output."""
        return self.layout.outputs + len(self.layout.layers)

    def layout_of(self, phase: Phase) -> Layout:
        narrower = {"hidden": sum(phase.layers), "layers": phase.layers} if phase.layers else {}
        return replace(self.layout, **narrower)  # type: ignore[arg-type]

    def stored(self) -> dict[str, Any]:
        """Return the phases as JSON, without the stopping rules, which a resume may change."""
        phases = [phase.stored() for phase in self.phases]
        return {"phases": phases, "tuning": self.tuning and asdict(self.tuning)}

    def restored(self, stored: Mapping[str, Any]) -> "Plan":
        pairs = zip(self.phases, stored["phases"], strict=True)
        tuning = stored["tuning"] and Hyperparameters.restored(stored["tuning"])
        return replace(self, phases=tuple(own.restored(was) for own, was in pairs), tuning=tuning)

    @property
    def first_episodes(self) -> int:
        """An estimate of the episodes that are played up to the end of the first generation."""
        settings, phase = self.settings, self.phases[0]
        if self.starts_small:
            return 4 + 2 * phase.population
        finalists = math.prod(phase.finalists) if phase.finalists else 0
        training = phase.population * (phase.episodes or settings.episodes or 0)
        return 64 * self.warm_up + training + finalists + (settings.validation_episodes or 0)
