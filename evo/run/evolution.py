"""One generation: ask, score, re-score the finalists, tell, and validate the winner."""

import copy
import math
from dataclasses import dataclass

import numpy as np

from ..errors import EvoError
from ..kernels.device import Outcome
from ..kernels.scalar import Array
from ..network.interface import Interface
from ..network.policy import Policy
from ..network.population import Population
from ..search.operators import Initialisation, Operators
from ..search.search import Search, rank
from ..tasks.task import Task
from .records import Record, Score
from .scoring import episode_seeds
from .settings import Settings
from .stopping import Stopping

_FIRST_LOOK = 12  # validation episodes
_WARM_UP_GENOMES, _WARM_UP_EPISODES, _WARM_UP_STEPS = 16, 2, 500


@dataclass(frozen=True)
class Champion:
    policy: Policy
    validation: Score


class Evolution:
    def __init__(self, settings: Settings, task: Task, search: Search, patience: int) -> None:
        self.settings, self.task, self.search = settings, task, search
        self.stopping = Stopping(settings, task.threshold, patience)
        self.interface: Interface = task.interface
        self.warmed_up = not task.has_observations
        self.champion: Champion | None = None
        self.evaluations = self.env_steps = 0

    def snapshot(self) -> "Evolution":
        """The state as it is now. Attributes are replaced, never changed, so no array is copied."""
        snapshot = copy.copy(self)
        snapshot.search = copy.copy(self.search)
        return snapshot

    def _warm_up(self) -> None:
        """Standardise the observations that random networks meet, and keep that scaling for good.

        A scaling that went on changing would change what the elites do. It is measured twice,
        because unscaled observations can saturate the first networks into a constant action.
        """
        device, seed = self.search.device, self.settings.seed
        operators = Operators(self.search.layout, device, seed)
        explorers = operators.initialise(_WARM_UP_GENOMES, Initialisation())
        for attempt in range(2):
            seeds = episode_seeds(seed, "warm-up", _WARM_UP_EPISODES, attempt)
            outcome = self._play(explorers, seeds, _WARM_UP_STEPS)
            seen = np.arange(_WARM_UP_STEPS) < device.to_host(outcome.steps)[..., None]
            self.interface = self.interface.standardised(device.to_host(outcome.inputs)[seen])
        self.warmed_up = True

    def advance(self) -> Record:
        """Run a generation. The record's `seconds` are for the caller to fill in."""
        settings, search = self.settings, self.search
        if not self.warmed_up:
            self._warm_up()
        if self.champion is None and search.best:  # an earlier run's champion holds the title
            inherited = search.device.xp.asarray(search.best.genome[None])
            self.champion = self._contest(
                Population(search.layout, inherited, search.device), math.inf
            )
        count = settings.episodes + settings.finalist_episodes
        seeds = episode_seeds(settings.seed, "training", count, search.generation)
        population = search.ask()
        fitness = self._fitness(population, seeds[: settings.episodes])
        ranking = rank(search.device, fitness)
        places = search.device.xp.asarray(np.arange(4) * (len(ranking) - 1) // 4)
        spread = search.device.to_host(fitness[ranking[places]]).tolist()

        finalists = ranking[: settings.finalists]
        if settings.finalist_episodes:
            fitness = self._rescored(population, fitness, finalists, seeds[settings.episodes :])
        winner = finalists[rank(search.device, fitness[finalists])[:1]]
        search.tell(fitness)
        champion = self.champion = self._contest(population.take(winner), float(fitness[winner][0]))
        best, upper, median, lower = spread
        return Record(
            search.generation,
            best,
            upper,
            median,
            lower,
            champion.validation.score,
            champion.policy.links,
            self.evaluations,
            self.env_steps,
            seconds=0,
        )

    def _rescored(
        self, population: Population, fitness: Array, finalists: Array, seeds: range
    ) -> Array:
        """The best of a noisy generation is mostly lucky, so the finalists play further episodes.

        Those who missed the final keep their order, below every finalist.
        """
        first = fitness[finalists]
        share = len(seeds) / (len(seeds) + self.settings.episodes)
        refined = first + share * (self._fitness(population.take(finalists), seeds) - first)
        lowest = refined[rank(self.search.device, refined)[-1:]]
        rescored = fitness + (lowest - first.min() - 1)
        rescored[finalists] = refined
        return rescored

    def _contest(self, challenger: Population, fitness: float) -> Champion:
        """The champion is whoever has done best on the validation episodes, which never change."""
        holder = self.champion
        if holder and fitness < holder.validation.score:
            return holder
        genome = challenger.genome(0)
        if holder and np.array_equal(genome, holder.policy.genome):
            return holder
        validation = self._validated(challenger, holder.validation.score if holder else -math.inf)
        if holder and not validation.score > holder.validation.score:
            return holder
        if math.isnan(validation.score):
            raise EvoError(
                "the fittest network's fitness was NaN when scored again; check how it is computed"
            )
        return Champion(Policy(genome, self.interface), validation)

    def _validated(self, challenger: Population, to_beat: float) -> Score:
        """Most challengers lose, so one that is clearly behind does not play every episode."""
        seeds = episode_seeds(self.settings.seed, "validation", self.settings.validation_episodes)
        returns = np.empty(0)
        for end in sorted(
            {min(max(len(seeds) // part, _FIRST_LOOK), len(seeds)) for part in (8, 3, 1)}
        ):
            played = self._play(challenger, seeds[len(returns) : end]).returns
            returns = np.append(returns, challenger.device.to_host(played))
            score = Score.of(returns)
            if score.score + score.standard_error / 2 < to_beat:
                break
        return score

    def _fitness(self, population: Population, seeds: range) -> Array:
        returns = self._play(population, seeds).returns
        with np.errstate(invalid="ignore"):  # opposite infinities make a NaN, which is dropped
            return returns.mean(axis=1, dtype=np.float64)

    def _play(self, population: Population, seeds: range, recorded_steps: int = 0) -> Outcome:
        outcome = self.task.evaluator.play(population, self.interface, seeds, recorded_steps)
        self.evaluations += len(population)
        self.env_steps += int(outcome.steps.sum(dtype=np.int64))
        return outcome
