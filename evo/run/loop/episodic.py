"""A generation of episodes: ask, score, re-score the finalists, fine-tune, tell and validate."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import numpy as np

from ...arrays import Array
from ...errors import EvoError
from ...kernels.device import Outcome
from ...network.interface import Interface
from ...network.policy import Policy
from ...network.population import Population
from ...search.ask_tell import rank
from ...search.operators import Initialisation, Operators
from ...tasks.task import Evaluator, OutOfTime, Seeds, Task, played
from ...tasks.traits import Kind
from ...training.policy_gradient import PolicyGradient
from ..config.budgets import Budget
from ..config.plan import Finalists, Plateau, TuningPhase
from ..records import Record, Score
from . import warm_up
from .baselines import measured_baselines
from .evolution import Champion, Evolution, OutOfSteps, better_of
from .failures import (
    first_failed_seed,
    too_many_failures,
    with_finite_recordings,
    without_hopeless_episodes,
)
from .lengths import longer_limit, training_probe
from .polishing import Polishing
from .scoring import Test, episode_seeds, held_out_score
from .stopping import is_polishing_due

_FEWEST_RACED = 12  # validation episodes that a challenger plays before it can be rejected
_TRAINING_PER_VALIDATION = 8  # episodes, which sets how often a candidate is validated
_SMALL_WEIGHTS = Initialisation(link_density=1, initial_weight_scale=1, initial_bias_scale=0.1)
_RETRIES = 3
_FORGOTTEN = "earlier scores are forgotten"
_TRAINED_ON = "the function's own value, on which it was trained"
_LONGEST_WARM_UP = 1000  # steps of an episode
_NOISE_CHECKS, _FINAL_NOISE_CHECKS = 3, 32  # calls of a function that seems deterministic


class EpisodicEvolution(Evolution[Task]):
    """For an environment, or for a fitness function, of which one call is one episode."""

    _latest_test: Test | None = None

    @property
    def episodes(self) -> int:
        """That each network plays for its fitness."""
        return self.phase.episodes or self.settings.episodes

    @property
    def test_episodes(self) -> int:
        return self.settings.test_episodes

    @property
    def validation_episodes(self) -> int:
        noisy = self._noisy_budget
        return noisy.validation_episodes if noisy else self.settings.validation_episodes

    @property
    def _finalists(self) -> Finalists | None:
        if self.phase.finalists or self.settings.descriptors or not (noisy := self._noisy_budget):
            return self.phase.finalists
        return Finalists(min(self.settings.finalists, self.search.size), noisy.finalist_episodes)

    @property
    def _noisy_budget(self) -> Budget | None:
        """The budget of a function that seemed deterministic, once a champion has shown noise."""
        returns = self.champion.returns if self.champion else None
        has_grown = returns is not None and len(returns) > (self.settings.validation_episodes or 0)
        return self.plan.budget_if_noisy if has_grown else None

    def advance(self, history: list[Record]) -> Record:
        if self.plan.warm_up and not self.warmed_up:
            self._warm_up()
        if self.champion and not self.task.traits.has_time_limit:
            self._look_for_the_end(history)
        if self.phase.polishing_stall and self.champion and history:
            self._polish(self.phase.polishing_stall, history)
        return super().advance(history)

    def challenge(self, network: Population) -> None:
        is_validated_once = self.plan.budget_if_noisy and self.validation_episodes == 1
        if is_validated_once and self._shows_noise(network, _NOISE_CHECKS):
            self._allow_for_noise(network)
        self.champion = self._validated_against(self.champion, network)

    def validation(self, network: Population) -> Score:
        return self._validated_against(None, network).validation

    def lead(self, challenger: Policy, incumbent: Policy) -> Score:
        # New episodes, since the challenger was chosen for its luck on the usual ones too.
        count = max(self.test_episodes, self.validation_episodes)
        seeds = episode_seeds(self.settings.seed, "validation", count, self.search.generation)
        new, old = (self._play(self.network_of(each), seeds) for each in (challenger, incumbent))
        with np.errstate(invalid="ignore"):
            return Score.of(self.device.to_host(new.returns - old.returns))

    def test(self, network: Population) -> Score:
        seed, episodes, if_noisy = self.settings.seed, self.test_episodes, self.plan.budget_if_noisy
        if if_noisy and episodes == 1:
            with suppress(OutOfTime):
                if self._noisy_budget or self._shows_noise(network, _FINAL_NOISE_CHECKS):
                    episodes = if_noisy.test_episodes
        policy = self._policy_of(network)
        self._latest_test = held_out_score(
            self.task, policy, seed, episodes, self.device, self.note
        )
        score, self.tested = self._latest_test.score, len(self._latest_test.seeds)
        if if_noisy and len(np.unique(self._latest_test.returns)) == 1:
            score = replace(score, score_is=_TRAINED_ON)
        return score

    def details(self, network: Population) -> dict[str, Any]:
        return {"failed_episodes": self.failures.episodes} if self.failures.episodes else {}

    def baselines(self, deadline: float) -> dict[str, Any]:
        if not (self._latest_test and self.task.traits.kind is Kind.ENVIRONMENT):
            return {}
        given = self._latest_test, self.env_steps, self.device, deadline
        found = measured_baselines(self.task, self.interface, *given)
        if warning := found.warning(bool(self.interface.memory)):
            self.note(warning)
        return {
            "baselines": found.scores,
            "baseline_episodes": found.episodes,
            "beats_baselines": not found.unbeaten,
        }

    def notice_changed_task(self, generation: int) -> bool:
        if not ((old := self.champion) and self.task.evaluator.seeds_each_episode):
            return False
        # On a snapshot, so that a resume counts no more work than an unbroken run.
        new = self.snapshot()._validated(self._champion_network())
        if _scores_agree(old, new):
            return False
        if math.isnan(new.validation.score):
            raise EvoError("the champion now scores only NaN; mend the task, or start a new run")
        self.note(
            f"warning: the task has changed: the champion validated at {old.validation.score:.5g} "
            f"and now at {new.validation.score:.5g}, so {_FORGOTTEN}"
        )
        self._forget_scores(new, generation)
        return True

    def polished(self, network: Population) -> Population:
        assert self.plan.pruning_schedule
        return self._ppo().tuned(network, self.plan.pruning_schedule)

    def typical_inputs(self, network: Population) -> Array:
        return self._ppo().sample_inputs(network, self.settings.tune_steps)

    def _generation(self) -> list[float]:
        phase, search, seed = self.phase, self.search, self.settings.seed
        generation, episodes = search.generation, self.episodes
        rescored = self._finalists
        further = rescored.episodes if rescored else 0
        seeds = episode_seeds(seed, "training", episodes + further, generation)
        self.task.evaluator.expect(
            seeds[episodes:], episode_seeds(seed, "training", episodes, generation + 1)
        )
        population = search.ask()
        if generation in self.phase_starts[1:] or (self.polishing and self.polishing.state):
            assert self.champion
            population._put(len(population) - 1, self.champion.policy.genome)

        outcome = self._scored(population, seeds[:episodes])
        fitness = mean_of(outcome.returns)
        ranking = rank(self.device, fitness)
        quartiles = self._quartiles(fitness, ranking)
        if rescored:
            finalists = ranking[: rescored.networks]
            fitness, ranking = self._rescore(population, fitness, finalists, seeds[episodes:])
        tuning = phase.fine_tuning.phase_in(generation) if phase.fine_tuning else None
        if tuning:
            self._fine_tune(population, fitness, tuning)

        descriptors = mean_of(outcome.descriptors) if self.settings.descriptors else None
        search.tell(self._shaped(fitness, outcome.steps), descriptors)
        if not tuning:  # fine-tuning has validated the best networks already
            self._validate_best(population.take(ranking[:1]), float(fitness[ranking[0]]))
        return quartiles

    def _warm_up(self) -> None:
        seed, limit = self.settings.seed, self.max_steps or _LONGEST_WARM_UP
        genomes, episodes = (2, 1) if self.plan.starts_small else (16, 2)
        networks = Operators(self.plan.layout, self.device, seed).initialise(genomes)

        def play(some: Population, interface: Interface, seeds: range, noise: Any) -> Outcome:
            return self._play(some, seeds, noise, interface=interface)

        # Only a comparison of action sizes needs the returns of whole episodes.
        with self._cutting_at(None if self.plan.action_sizes else min(limit, _LONGEST_WARM_UP)):
            found = warm_up.WarmUp(networks, episodes, play, seed).measure(
                self.interface, self.plan.action_sizes
            )
        self.interface, self.warmed_up = found.interface, True
        if any(phase.shaping for phase in self.plan.phases):
            self.survival_rewards = found.survival_rewards
        if found.action_size:
            self.note(
                f"small actions did better than their bounds suggest, so the search starts from "
                f"those of about {found.action_size:g}"
            )

    def _look_for_the_end(self, history: list[Record]) -> None:
        """Raise the limit on episodes if the champion's prove to end by themselves beyond it."""
        assert self.max_steps
        seeds = episode_seeds(self.settings.seed, "training", 1, -len(history) - 1)

        def play(limit: int) -> Array:
            with self._cutting_at(limit):
                return self._play(self._champion_network(), seeds).steps

        probe = training_probe(history, self.max_steps)
        if limit := probe and longer_limit(play, self.max_steps, probe):
            self.note(f"an episode ended by itself only after {limit // 2:,} steps; {_FORGOTTEN}")
            self.max_steps = limit
            self._forget_scores(self._validated(self._champion_network()), len(history))

    @contextmanager
    def _cutting_at(self, steps: int | None) -> Iterator[None]:
        usual, self.max_steps = self.max_steps, steps or self.max_steps
        try:
            yield
        finally:
            self.max_steps = usual

    def _forget_scores(self, champion: Champion, generation: int) -> None:
        self.champion, self.changed_at, self.polishing = champion, generation, None
        self.search._forget_fitness()

    def _shows_noise(self, network: Population, calls: int) -> bool:
        """Whether a function that has seemed deterministic gives this network several answers."""
        seeds = episode_seeds(self.settings.seed, "training", calls, -self.search.generation - 1)
        outcome = played(self.task.evaluator.play, network, self.interface, seeds)
        return len(np.unique(self.device.to_host(outcome.returns))) > 1

    def _allow_for_noise(self, network: Population) -> None:
        """Validate the champion again on many calls, which sets the budgets from now on."""
        assert self.plan.budget_if_noisy
        self.note(f"the function proves to be random for better networks; {_FORGOTTEN}")
        holder = self._champion_network() if self.champion else network
        count = self.plan.budget_if_noisy.validation_episodes
        seeds = episode_seeds(self.settings.seed, "validation", count)
        returns = self.device.to_host(self._play(holder, seeds).returns)[0].astype(np.float64)
        champion = Champion(self._policy_of(holder), Score.of(returns), returns)
        self._forget_scores(champion, max(self.search.generation - 1, 0))

    def _shaped(self, fitness: Array, steps: Array) -> Array:
        shaping, max_steps = self.phase.shaping, self.task.traits.length
        if shaping is None or max_steps is None:
            return fitness
        return fitness - self.survival_rewards.left_out(shaping, steps, max_steps)

    def _rescore(
        self, population: Population, fitness: Array, finalists: Array, seeds: range
    ) -> tuple[Array, Array]:
        """The best of a noisy generation is mostly lucky, so the finalists play further episodes.

        Gives the new fitness, and the finalists in its order. The other networks keep their order,
        below every finalist.
        """
        first = fitness[finalists]
        further = mean_of(self._scored(population.take(finalists), seeds).returns)
        if not np.isfinite(further).any():
            return fitness, finalists
        refined = first + len(seeds) / (len(seeds) + self.episodes) * (further - first)
        order = rank(self.device, refined)
        # Shift the rest so that the best of them lies at least 1 below the worst finalist.
        rescored = fitness + (refined[order[-1:]] - first[-1:] - 1)
        rescored[finalists] = refined
        return rescored, finalists[order]

    def _fine_tune(self, population: Population, fitness: Array, tuning: TuningPhase) -> None:
        """Replace, in place, each of the best networks that validates better after PPO.

        They stay at the top of `fitness`, in the order of their validation.
        """
        xp, best, scores = self.device.xp, rank(self.device, fitness)[: tuning.networks], []
        if tuning.from_scratch is None:
            learners = population.take(best)
        else:
            learners = self._operators().initialise(len(best), _SMALL_WEIGHTS, tuning.from_scratch)
            last = learners.layout.blocks[-1].of(learners.genes)
            last[..., -learners.layout.outputs :] *= 0.1  # near-zero outputs, as in PPO
        tuned = self._ppo().tuned(learners, tuning.schedule)
        for number, index in enumerate(self.device.to_host(best).tolist()):
            network = population.take(slice(index, index + 1))
            before = self.champion
            if not self._is_champion(network):
                before = self._validated_against(None, network)
            better = self._validated_against(before, tuned.take(slice(number, number + 1)))
            population._put(index, better.policy.genome)
            self.champion = better_of(self.champion, better)
            scores.append(better.validation.score)
        fitness[best] = fitness[best].max() + xp.asarray(np.array(scores) - min(scores))

    def _polish(self, stall: Plateau, history: list[Record]) -> None:
        generation, progress = len(history), self._progress(history, self.phase_starts[-1])
        if is_polishing_due(stall, progress, self.polishing):
            self.polishing = Polishing.of(self._champion_network(), self._operators(), generation)
        if self.polishing and self.polishing.state:
            self.polishing, candidate = self.polishing.continued(
                lambda *given: self._play(*given).returns, self._operators(), generation
            )
            if candidate and generation > self.polishing.began_at:
                self.challenge(candidate)

    def _operators(self) -> Operators:
        return Operators(
            self.plan.layout, self.device, self.settings.seed, self.settings.activations
        )

    def _ppo(self) -> PolicyGradient:
        def play(population: Population, noise: Array) -> Outcome:
            if time.perf_counter() > self.deadline:
                raise OutOfTime
            seeds = episode_seeds(int(random.integers(2**62)), "training", len(noise))
            return self._play(population, seeds, noise)

        random, max_steps = self._random("tuning"), self.task.traits.length
        assert max_steps is not None
        return PolicyGradient(play, self.interface.heads, max_steps, random)

    def _validate_best(self, best: Population, fitness: float) -> None:
        """Let a generation's best challenge the champion, if its fitness promises a better score.

        Under noise, a strategy's own candidate is the better bet, and challenges now and then.
        """
        champion, generation = self.champion, self.search.generation
        is_noisy = champion and champion.returns is not None and np.ptp(champion.returns) != 0
        if is_noisy and (candidate := self.search._candidate()):
            training = self.search.size * self.episodes
            period = math.ceil(_TRAINING_PER_VALIDATION * self.validation_episodes / training)
            is_power_of_two = generation.bit_count() == 1
            if generation % period == 0 or (generation < period and is_power_of_two):
                self.challenge(candidate)
        elif not champion or (fitness >= champion.validation.score and not self._is_champion(best)):
            self.challenge(best)

    def _is_champion(self, network: Population) -> bool:
        champion = self.champion
        return champion is not None and np.array_equal(
            self._policy_of(network).genome, champion.policy.genome
        )

    def _validated_against(self, incumbent: Champion | None, challenger: Population) -> Champion:
        """Whichever of the two validates better."""
        return better_of(incumbent, self._validated(challenger, incumbent))

    def _validated(self, network: Population, rival: Champion | None = None) -> Champion:
        """A race: a network that falls behind on the same episodes stops, and gives way."""
        seeds = episode_seeds(self.settings.seed, "validation", self.validation_episodes)
        checks = {min(max(len(seeds) // part, _FEWEST_RACED), len(seeds)) for part in (8, 3, 1)}
        # A single episode is played in the real environment, since float32 can flatter a network.
        evaluator = self.task.test_evaluator if len(seeds) == 1 else None
        returns = np.empty(0)
        for stop in sorted(checks) if rival else [len(seeds)]:
            further = self._play(network, seeds[len(returns) : stop], by=evaluator).returns
            returns = np.append(returns, self.device.to_host(further))
            if rival and _finite_count(returns) <= _finite_count(_returns_of(rival, stop)):
                lead = _lead(returns, rival)
                if lead.score + lead.standard_error / 2 < 0:
                    return rival
        return Champion(self._policy_of(network), Score.of(returns), returns)

    def _scored(self, population: Population, seeds: range) -> Outcome:
        """Play for fitness. If every episode fails, others are played in their place."""
        if self.task.traits.kind is not Kind.ENVIRONMENT:
            return self._play(population, seeds)
        for retries_left in reversed(range(_RETRIES + 1)):
            before, outcome = self.failures.episodes, self._play(population, seeds)
            count = self.failures.episodes - before
            self.failures = self.failures.after_scoring(count, len(population), len(seeds))
            if not count:
                return outcome
            failed = ~np.isfinite(outcome.returns)
            # A search soon leaves behind the networks that make a robot blow up.
            is_fatal = self.failures.are_common and not self.task.traits.step_operations
            if is_fatal or (failed.all() and not retries_left):
                break
            if not failed.all():
                return without_hopeless_episodes(outcome, failed)
            seeds = episode_seeds(seeds[0], "training", len(seeds))
        raise too_many_failures(self.task, failed, seeds)

    def _play(
        self,
        population: Population,
        seeds: Seeds,
        noise: Array | None = None,
        by: Evaluator | None = None,
        interface: Interface | None = None,
    ) -> Outcome:
        evaluator = by or self.task.evaluator
        if self.max_steps:
            evaluator.cut_at(self.max_steps)
        outcome = played(evaluator.play, population, interface or self.interface, seeds, noise)
        self.evaluations += len(population)
        failed = ~np.isfinite(outcome.returns)
        totals = np.stack([each.sum(dtype=np.int64) for each in (outcome.steps, failed)])
        steps, count = self.device.to_host(totals).tolist()  # a GPU is waited for once
        self.env_steps += steps
        if self.env_steps > self.step_limit:
            raise OutOfSteps
        if self.task.traits.kind is not Kind.ENVIRONMENT or not count:
            return outcome
        if not self.failures.episodes:
            self.note(
                f"warning: the episode with seed {first_failed_seed(failed, seeds)} gave NaN or "
                "infinity; a network that meets such an episode is dropped"
            )
        self.failures = self.failures._replace(episodes=self.failures.episodes + count)
        return with_finite_recordings(outcome)


def mean_of(of_episodes: Array) -> Array:
    with np.errstate(invalid="ignore"):  # opposite infinities make a NaN, which is dropped
        means: Array = of_episodes.mean(axis=1, dtype=np.float64)
    return means


def _returns_of(champion: Champion, episodes: int) -> Array:
    assert champion.returns is not None
    return champion.returns[:episodes]


def _finite_count(returns: Array) -> int:
    return int(np.isfinite(returns).sum())


def _lead(returns: Array, rival: Champion) -> Score:
    """Paired, episode by episode."""
    with np.errstate(invalid="ignore"):
        return Score.of(returns - _returns_of(rival, len(returns)))


def _scores_agree(old: Champion, new: Champion) -> bool:
    """Two validations of one network differ a little on another device, or without seeding."""
    assert new.returns is not None
    lead = _lead(new.returns, old)
    return abs(lead.score) <= 1e-6 * abs(old.validation.score) + 4 * lead.standard_error
