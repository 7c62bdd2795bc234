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
    """A stall: the champion's validation score has gained little in so many `generations`."""

    generations: int
    standard_errors: float  # a gain is little if it is within so many of the validation's own,
    progress_share: float  # or is at most this share of all the gain so far
    fewest_steps: int = 0  # of the whole run, before which it is not reached
    most_generations: int | None = None  # after which it is reached anyway
    most_steps: int | None = None  # of the whole run, likewise
    span: float = 0  # a share of the generations so far, for which a longer run must stall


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
    """Generations of one strategy. A later phase starts anew, and the champion carries over."""

    strategy: type[Strategy]
    population: int
    options: Mapping[str, Any]  # the strategy's
    until: Plateau | None = None  # the last phase has none, and ends with the run
    layers: tuple[int, ...] = ()  # narrower than the plan's, where that is enough and so quicker
    episodes: int | None = None  # for each fitness, in place of the setting
    finalists: Finalists | None = None
    shaping: RewardShaping | None = None
    tune_every: int | None = None  # the generations from one fine-tuning to the next
    polishing_stall: Plateau | None = None  # at which the champion is polished
    learning: Hyperparameters | None = None  # if the population is one of learners
    continues: bool = False  # with the learners of the phase before, and any stall of theirs
    keeps_nodes: bool = False  # networks have only the champion's hidden nodes, and a few more
    shrinking_stall: Plateau | None = None  # at which the champion is cut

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
    plateau_at_target: Plateau | None  # in its place, once only the margin is lacking
    generations: int | None
    seconds: float | None
    steps: int | None = None
    test_seconds: float = 0  # of the `seconds`, those that are kept for the test


@dataclass(frozen=True)
class Plan:
    """A run's phases, schedules and budgets. The loop carries them out."""

    settings: Settings  # with every "auto" decided, as config.toml holds them
    layout: Layout
    phases: tuple[Phase, ...]
    stopping: Stopping
    threshold: float | None  # the score that counts as solved
    warm_up: bool  # whether random networks play first, to measure the observations
    action_sizes: tuple[float, ...]  # that those networks also try, if the bounds are far wider
    tuning: Hyperparameters | None  # of the PPO that fine-tunes bred networks, or a pruned one
    budget_if_noisy: Budget | None  # for a function that has so far been deterministic

    @property
    def starts_small(self) -> bool:
        """Whether the learners save steps, as in a slow environment, and budgets grow later."""
        return any(phase.learning and not phase.learning.environments for phase in self.phases)

    @property
    def widens(self) -> bool:
        """Whether the run starts small although its steps are cheap, and later spends freely."""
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
        """Return the phases as JSON. The stopping rules follow the settings of a resume."""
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
