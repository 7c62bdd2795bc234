"""Learners on steps that are dear. Every budget is a share of the steps that have been spent."""

import numpy as np

from ...arrays import Array
from ...kernels.device import Outcome
from ...network.population import Population
from ...training.learner import Learner
from ..records import Score
from .evolution import Champion
from .failures import too_many_failures
from .learning import LearningEvolution
from .scoring import episode_seeds

_GENERATION_SHARE, _LONGEST_GENERATION = 0.08, 2**15  # of training steps
_VALIDATION_SHARE, _VALIDATION_STEPS = 0.02, 2**13  # of steps; more only for enough episodes
_TRAINING_PER_VALIDATION = 4
_FEWEST_EPISODES, _ENOUGH_EPISODES = 2, 32
_TEST_STEPS, _TEST_EPISODES = 100_000, (100, 20_000)
_CHEAP_TEST_EPISODES = 2000
_TEST_PRECISION = 0.02  # a standard error, over the score, that needs no further episodes
_STARTS = 2**26


class GrowingEvolution(LearningEvolution):
    @property
    def validation_episodes(self) -> int:
        known = self.champion.returns if self.champion else None
        fewest = self.settings.validation_episodes or _FEWEST_EPISODES
        return fewest if known is None else len(known)

    @property
    def test_episodes(self) -> int:
        """Many where episodes are short and noisy, or so cheap that a rare failure can be met."""
        if not self.champion:
            return self.settings.test_episodes or _TEST_EPISODES[0]
        known, wanted = self.champion.validation, _TEST_STEPS / self._episode_length
        if known.score:
            wanted = min(wanted, (known.deviation / (_TEST_PRECISION * known.score)) ** 2)
        cheap = min(min(self.env_steps, _TEST_STEPS) / self._episode_length, _CHEAP_TEST_EPISODES)
        return self.settings.test_episodes or int(np.clip(max(wanted, cheap), *_TEST_EPISODES))

    @property
    def _episode_length(self) -> float:
        return self._learner(self.learners[0]).episode_length

    def _trained(self, learners: list[Learner]) -> tuple[Array, Array]:
        """Small rounds make the genes wander, so these are their mean over the generation.

        The fitness is the mean return of the training episodes, noise and all, which costs nothing.
        """
        validation = self.validation_episodes * learners[0].episode_length
        wanted = max(
            min(_GENERATION_SHARE * self.env_steps, _LONGEST_GENERATION),
            min(_TRAINING_PER_VALIDATION * validation, self.env_steps * bool(self.learners)),
        )
        starts, genes = episode_seeds(self.settings.seed, "training", _STARTS, -1), []
        for learner in learners:
            random, until = self._random("learning"), learner.steps + wanted / len(learners)
            rounds, total = 0, self.device.xp.zeros((), np.float32)
            while learner.steps < until:
                self._round(learner, starts, random)
                rounds, total = rounds + 1, total + learner.network().genes
            genes.append(total / rounds)
        fitness = [Score.of(np.array(learner.returns)).score for learner in learners]
        return np.concatenate(genes), self.device.xp.asarray(fitness)

    def _noisy(self, network: Population, seeds: list[int], noise: Array) -> Outcome:
        outcome = self._play(network, seeds, noise)
        failed = ~np.isfinite(outcome.returns)
        self.failures = self.failures.after_scoring(int(failed.sum()), 1, len(seeds))
        if failed.any() and self.failures.are_common:
            raise too_many_failures(self.task, failed, seeds)
        return outcome

    def _validate_best(self, best: Population, fitness: float) -> None:
        """A learner's fitness has its noise in it, and so says too little to spare it this."""
        self._resize_validation()
        if self.phase.learning:
            self.challenge(best)
        else:
            super()._validate_best(best, fitness)
        self._resize_validation()

    def _resize_validation(self) -> None:
        """The champion plays further episodes or, if they have grown long, forgets some."""
        champion, length, target = self.champion, self._episode_length, self.plan.stopping.target
        if not champion or champion.returns is None or self.settings.validation_episodes:
            return
        most = max(_ENOUGH_EPISODES, _VALIDATION_STEPS / length)
        wanted = int(np.clip(_VALIDATION_SHARE * self.env_steps / length, _FEWEST_EPISODES, most))
        if target is not None and champion.validation.score >= target:
            wanted = max(wanted, _ENOUGH_EPISODES)  # a few do not show the spread
        returns = champion.returns[: 2 * wanted]
        if seeds := episode_seeds(self.settings.seed, "validation", wanted)[len(returns) :]:
            further = self._play(self._champion_network(), seeds).returns
            returns = np.append(returns, self.device.to_host(further))
        self.champion = Champion(champion.policy, Score.of(returns), returns)
