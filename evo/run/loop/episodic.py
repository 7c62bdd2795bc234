"""A generation of episodes: ask, score, re-score the finalists, fine-tune, tell and validate."""

import math
import time

import numpy as np

from ...arrays import Array
from ...kernels.device import Outcome
from ...network.policy import Policy
from ...network.population import Population
from ...search.operators import Initialisation, Operators
from ...search.search import rank
from ...tasks.task import Evaluator, Task, zero_noise
from ...training.policy_gradient import APPRENTICESHIP, MANNERS, Manner, PolicyGradient
from ..records import Record, Score
from .evolution import Champion, Evolution, OutOfTime, better_of
from .scoring import episode_seeds, held_out_score
from .shaping import Opening

_FIRST_LOOK = 12  # validation episodes
_PLAY_PER_VALIDATION = 8  # episodes, where a strategy has a favourite
_SMALL_WEIGHTS = Initialisation(link_density=1, initial_weight_scale=1, initial_bias_scale=0.1)
_WARM_UP_GENOMES, _WARM_UP_EPISODES, _WARM_UP_STEPS = 16, 2, 500


class EpisodicEvolution(Evolution[Task]):
    def advance(self, history: list[Record]) -> Record:
        if self.task.max_steps and not self.warmed_up:
            self._warm_up()
        if inherited := self._inherited():
            self.champion = self._contest(inherited, math.inf)
        if (opening := self.opening) and not opening.ended_at:
            if not (
                self.champion
                and opening.has_stalled(history, self.settings.opening, self.champion.validation)
            ):
                return self._opening_generation(opening)
            self.opening, self.search = opening.handed_over(len(history))
        return self._generation()

    def validation(self, network: Population) -> Score:
        return self._challenge(network, None).validation

    def test(self, network: Population) -> Score:
        policy, settings = Policy(network.genome(0), self.interface), self.settings
        return held_out_score(
            self.task, policy, settings.seed, settings.test_episodes, network.device
        )

    def polished(self, network: Population) -> Population:
        return self._bout(network, MANNERS[-1])

    def typical_inputs(self, network: Population) -> Array:
        return self._learner().wander(network, self.settings.tune_steps)

    def _opening_generation(self, opening: Opening) -> Record:
        settings, search = self.settings, self.search
        seeds = episode_seeds(settings.seed, "training", settings.episodes, search.generation)
        outcome = self._play(population := search.ask(), seeds)
        fitness = _mean(outcome.returns)
        ranking = rank(search.device, fitness)
        quartiles = self._quartiles(fitness, ranking)
        search.tell(fitness - opening.unearned(outcome.steps, self.task.max_steps))
        self._hold_contest(population.take(ranking[:1]), quartiles[0])
        return self._record(quartiles)

    def _generation(self) -> Record:
        settings, search = self.settings, self.search
        count = settings.episodes + settings.finalist_episodes
        seeds = episode_seeds(settings.seed, "training", count, search.generation)
        upcoming = episode_seeds(settings.seed, "training", count, search.generation + 1)
        population = search.ask()
        if self.opening and self.opening.ended_at == search.generation:
            population.genes[-1] = self._champion_network().genes[0]
        self.task.evaluator.expect(seeds[settings.episodes :], upcoming[: settings.episodes])
        outcome = self._play(population, seeds[: settings.episodes])
        fitness = _mean(outcome.returns)
        descriptors = _mean(outcome.descriptors) if settings.descriptors else None
        ranking = rank(search.device, fitness)
        quartiles = self._quartiles(fitness, ranking)

        finalists = ranking[: settings.finalists]
        if settings.finalist_episodes:
            fitness, finalists = self._final(
                population, fitness, finalists, seeds[settings.episodes :]
            )
        if settings.tune_every and (search.generation + 1) % settings.tune_every == 0:
            self._tune(population, fitness, rank(search.device, fitness)[: settings.tuned])
            search.tell(fitness, descriptors)
        else:
            search.tell(fitness, descriptors)
            self._hold_contest(population.take(finalists[:1]), float(fitness[finalists[0]]))
        return self._record(quartiles)

    def _warm_up(self) -> None:
        """Standardise the observations that random networks meet, and keep that scaling for good.

        A scaling that went on changing would change what the elites do. It is measured twice,
        because unscaled observations can saturate the first networks into a constant action.
        """
        device, seed = self.search.device, self.settings.seed
        operators = Operators(self.search.layout, device, seed)
        explorers = operators.initialise(_WARM_UP_GENOMES)
        for attempt in range(2):
            seeds = episode_seeds(seed, "warm-up", _WARM_UP_EPISODES, attempt)
            outcome = self._play(
                explorers, seeds, zero_noise(self.interface, len(seeds), _WARM_UP_STEPS)
            )
            seen = np.arange(_WARM_UP_STEPS) < device.to_host(outcome.steps)[..., None]
            self.interface = self.interface.standardised(
                device.to_host(outcome.inputs)[seen], self.settings.biases
            )
        if self.opening:
            self.opening = self.opening.having_seen(
                *map(device.to_host, (outcome.rewards, outcome.steps))
            )
        self.warmed_up = True

    def _final(
        self, population: Population, fitness: Array, finalists: Array, seeds: range
    ) -> tuple[Array, Array]:
        """The best of a noisy generation is mostly lucky, so the finalists play further episodes.

        Gives the new fitness, and the finalists in its order. Those who missed the final keep their
        order, below every finalist.
        """
        first = fitness[finalists]
        share = len(seeds) / (len(seeds) + self.settings.episodes)
        refined = first + share * (
            _mean(self._play(population.take(finalists), seeds).returns) - first
        )
        order = rank(self.search.device, refined)
        rescored = fitness + (refined[order[-1:]] - first[-1:] - 1)
        rescored[finalists] = refined
        return rescored, finalists[order]

    def _tune(self, population: Population, fitness: Array, elites: Array) -> None:
        """Replace each elite that validates better after a bout of tuning. It may take the title.

        The elites stay at the top of `fitness`, in the order of their validation.
        """
        bout = self.search.generation // self.settings.tune_every
        every, scores = self.settings.fresh_every, []
        if every and bout % every == 0:
            tuned = self._apprentices(len(elites), bout)
        else:
            tuned = self._bout(population.take(elites), MANNERS[bout % len(MANNERS)])
        for number, elite in enumerate(population.device.to_host(elites).tolist()):
            network = population.take(slice(elite, elite + 1))
            original = self.champion if self._holds_title(network) else None
            original = original or self._challenge(network, None)
            better = self._challenge(tuned.take(slice(number, number + 1)), original)
            network.genes[0] = network.device.xp.asarray(better.policy.genome)
            self.champion = better_of(self.champion, better)
            scores.append(better.validation.score)
        fitness[elites] = fitness[elites].max() + population.device.xp.asarray(
            np.array(scores) - min(scores)
        )

    def _apprentices(self, count: int, bout: int) -> Population:
        """New networks, tuned. Evolved ones can be too saturated for a gradient to move."""
        settings, layout = self.settings, self.search.layout
        new = Operators(layout, self.search.device, settings.seed, settings.activations).initialise(
            count, _SMALL_WEIGHTS, 1 + bout
        )
        new.genes[:, :, layout.hidden :] *= 0.1  # so that at first the noise decides
        return self._learner().tuned(
            new, APPRENTICESHIP, 2 * settings.tune_rounds, settings.tune_steps // 2
        )

    def _bout(self, population: Population, manner: Manner) -> Population:
        rounds, steps = self.settings.tune_rounds, self.settings.tune_steps
        return self._learner().tuned(population, manner, rounds, steps)

    def _learner(self) -> PolicyGradient:
        def play(population: Population, noise: Array) -> Outcome:
            if time.perf_counter() > self.deadline:
                raise OutOfTime
            seeds = episode_seeds(int(random.integers(2**62)), "training", len(noise))
            return self._play(population, seeds, noise)

        random = self._random("tuning")
        return PolicyGradient(play, self.interface.heads, self.task.max_steps, random)

    def _hold_contest(self, winner: Population, fitness: float) -> None:
        """Under noise a strategy's favourite stands in for the winner, now and then."""
        settings, holder, generation = self.settings, self.champion, self.search.generation
        is_noisy = holder and holder.returns is not None and np.ptp(holder.returns) != 0
        if not (is_noisy and (favourite := self.search._candidate())):
            self.champion = self._contest(winner, fitness)
            return
        played = self.search.size * settings.episodes
        period = math.ceil(_PLAY_PER_VALIDATION * settings.validation_episodes / played)
        if generation % period == 0 or (generation < period and generation.bit_count() == 1):
            self.champion = self._challenge(favourite, holder)

    def _contest(self, challenger: Population, fitness: float) -> Champion:
        """Only a network whose fitness promises a better validation gets to play for it."""
        holder = self.champion
        if holder and (fitness < holder.validation.score or self._holds_title(challenger)):
            return holder
        return self._challenge(challenger, holder)

    def _challenge(self, challenger: Population, holder: Champion | None) -> Champion:
        """Whichever of the two validates better.

        Most challengers lose, so one that falls behind on the same episodes does not play the rest.
        """
        seeds = episode_seeds(self.settings.seed, "validation", self.settings.validation_episodes)
        looks = {min(max(len(seeds) // part, _FIRST_LOOK), len(seeds)) for part in (8, 3, 1)}
        # With nothing to average over, a network can owe its score to a kernel's rounding.
        judge, returns = self.task.test_evaluator if len(seeds) == 1 else None, np.empty(0)
        for end in sorted(looks) if holder else [len(seeds)]:
            played = self._play(challenger, seeds[len(returns) : end], by=judge).returns
            returns = np.append(returns, challenger.device.to_host(played))
            if holder:
                with np.errstate(invalid="ignore"):
                    theirs = (
                        holder.validation.score if holder.returns is None else holder.returns[:end]
                    )
                    lead = Score.of(returns - theirs)
                if lead.score + lead.standard_error / 2 < 0:
                    return holder
        return better_of(holder, self._entrant(challenger, Score.of(returns), returns))

    def _play(
        self, population: Population, seeds: range, noise: Array = None, by: Evaluator | None = None
    ) -> Outcome:
        outcome = (by or self.task.evaluator).play(population, self.interface, seeds, noise)
        self.evaluations += len(population)
        self.env_steps += int(outcome.steps.sum(dtype=np.int64))
        return outcome


def _mean(of_episodes: Array) -> Array:
    with np.errstate(invalid="ignore"):  # opposite infinities make a NaN, which is dropped
        return of_episodes.mean(axis=1, dtype=np.float64)
