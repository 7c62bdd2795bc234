"""The plan of a run: its phases and budgets, as frozen data. `planner.py` makes it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from ...network.layout import Layout
from ...search.strategies.catalogue import strategy_name
from ...search.strategy import Strategy
from ...training.policy_gradient import Schedule
from ...training.regimen import Regimen
from .budgets import Budget
from .settings import Settings


class Plateau(NamedTuple):
    """Reached when the champion's validation score has gained little in so many `generations`."""

    generations: int
    standard_errors: float  # a gain is little if it is within so many of the validation's own,
    progress_share: float  # or is at most this share of all the gain so far
    fewest_steps: int = 0  # of the whole run, before which it is not reached


class Finalists(NamedTuple):
    """The best `networks` of a generation, which are scored again on further `episodes`."""

    networks: int
    episodes: int


class RewardShaping(NamedTuple):
    """How much of an environment's rewards for survival is left out of the fitness, from 0 to 1."""

    bonus_fraction: float
    penalty_fraction: float


class TuningPhase(NamedTuple):
    """PPO on the best `networks`. Each is replaced by its result if that validates better."""

    networks: int
    schedule: Schedule
    from_scratch: int | None = None  # if set, new random networks are trained; it seeds their draw


@dataclass(frozen=True)
class FineTuning:
    """Which generations end with a fine-tuning phase, and with which."""

    every: int
    networks: int
    schedules: tuple[Schedule, ...]  # taken in turn
    from_scratch_every: int | None  # in periods of `every`, counted from the run's first generation
    from_scratch_schedule: Schedule

    def phase_in(self, generation: int) -> TuningPhase | None:
        """`generation` counts from 0."""
        number, since = divmod(generation, self.every)
        if since != self.every - 1:
            return None
        if self.from_scratch_every is not None and number % self.from_scratch_every == 0:
            return TuningPhase(self.networks, self.from_scratch_schedule, from_scratch=1 + number)
        return TuningPhase(self.networks, self.schedules[number % len(self.schedules)])


@dataclass(frozen=True)
class Learning:
    """The population is a few learners. Each time that their steps double, the worse half goes."""

    regimen: Regimen
    rounds: int | None  # of each learner, in a generation; None if that grows with the steps
    halving_steps: int  # at which the first half goes

    def survivors(self, learners: int, steps: int) -> int:
        return max(1, learners >> (steps // self.halving_steps).bit_length())


@dataclass(frozen=True)
class SearchPhase:
    """Generations of one strategy. A later phase starts anew, with the champion as one member."""

    name: str  # under which a checkpoint keeps its state
    strategy: type[Strategy]
    population: int
    options: Mapping[str, Any]  # the strategy's
    until: Plateau | None = None  # the last phase has none, and ends with the run
    layout: Layout | None = None  # a part of the plan's, where that is enough and so quicker
    episodes: int | None = None  # for each fitness, in place of the setting
    finalists: Finalists | None = None
    fine_tuning: FineTuning | None = None
    polishing_stall: Plateau | None = None  # at which the champion is polished
    learning: Learning | None = None
    shaping: RewardShaping | None = None

    def __str__(self) -> str:
        return strategy_name(self.strategy) + " on direct links" * bool(self.options.get("direct"))


@dataclass(frozen=True)
class Stopping:
    """A run ends at the first of these that it has."""

    target: float | None  # a score for validation to clear, with a margin for noise
    plateau: Plateau | None
    plateau_at_target: Plateau | None  # in its place, once only the margin is lacking
    generations: int | None
    seconds: float | None
    steps: int | None = None
    test_seconds: float = 0  # of the `seconds`, those that are kept for the test
    patience_after_polishing: int | None = None  # the least to which the plateau then shrinks


@dataclass(frozen=True)
class Plan:
    """A run's phases, schedules and budgets. The loop carries them out."""

    settings: Settings  # with every "auto" decided, as config.toml holds them
    layout: Layout
    phases: tuple[SearchPhase, ...]
    stopping: Stopping
    threshold: float | None  # the score that counts as solved
    warm_up: bool  # whether random networks play first, to measure the observations
    action_sizes: tuple[float, ...]  # that they try too, where the bounds are far wider
    pruning_schedule: Schedule | None  # of the PPO that repairs a pruned policy
    budget_if_noisy: Budget | None  # for a function that has so far been deterministic

    @property
    def starts_small(self) -> bool:
        return any(phase.learning and not phase.learning.rounds for phase in self.phases)

    @property
    def first_episodes(self) -> int:
        """About how many episodes are played up to the end of the first generation."""
        settings, phase = self.settings, self.phases[0]
        if self.starts_small:
            return 4 + 2 * phase.population
        finalists = math.prod(phase.finalists) if phase.finalists else 0
        training = phase.population * (phase.episodes or settings.episodes or 0)
        return 64 * self.warm_up + training + finalists + (settings.validation_episodes or 0)

    def budgets(self) -> str:
        """One line on what a generation spends, and on when the run ends."""
        settings, phase, stopping = self.settings, self.phases[-1], self.stopping
        spent = [f"{settings.training_steps} gradient steps a generation"]
        if self.starts_small:
            phase, spent = self.phases[0], ["generations and validation grow with the steps spent"]
        elif not settings.target:
            counts = settings.episodes, settings.validation_episodes, settings.test_episodes
            spent = ["{:,} training, {:,} validation and {:,} test episodes".format(*counts)]
        if phase.finalists:
            spent.append("{:,} finalists play {:,} more".format(*phase.finalists))
        if phase.fine_tuning:
            spent.append(f"PPO fine-tuning every {phase.fine_tuning.every:,} generations")
        if phase.polishing_stall:
            spent.append("polishing at a stall")
        if phase.learning and phase.learning.halving_steps > 1:
            spent.append(f"the learners are halved from {phase.learning.halving_steps:,} steps on")
        ends = {
            "a score of {:g}": stopping.target,
            "{:,} generations without a gain": stopping.plateau and stopping.plateau.generations,
            "generation {:,}": stopping.generations,
            "{:,} steps": stopping.steps,
            "{:g} s": stopping.seconds,
        }
        ending = " or ".join(text.format(end) for text, end in ends.items() if end is not None)
        ending += ", or fewer after polishing" * bool(stopping.patience_after_polishing)
        return "; ".join([*spent, f"until {ending or 'it is stopped'}"])
