"""Evolution for an environment or a function, with occasional fine-tuning of the best by PPO."""

import math

import numpy as np

from ....arrays import Array
from ....learn.rewiring import cut_to
from ....network.population import Population
from ....search.ask_tell import rank
from ...config.plan import Finalists
from ..episodic import EpisodeJudge
from ..scoring import episode_seeds, mean_of
from .method import Generation, Method

_LINK_BUDGET_DECAY = 0.93  # the factor per generation, until the user's budget of links is reached
_TRAINING_PER_VALIDATION = 8  # training episodes per validation episode, under noisy fitness


class Breeding(Method):
    """A generation of the phase's strategy, such as `ga`, scored on new training episodes."""

    def vary(self, generation: Generation) -> None:
        """Ask the strategy for children, and prune them to any budget of links."""
        super().vary(generation)
        population, champion = generation.population, generation.judge.champion
        if champion and not generation.state:  # a later phase inherits only the champion
            population._put(len(population) - 1, champion.policy.genome)
        if self.plan.links and not self.phase.layers:
            cut_to(population, self._link_budget(generation))

    def improve(self, generation: Generation) -> None:
        """Every `tune_every` generations, replace some children by networks that PPO has tuned.

        PPO tunes copies of the champion and the best parents, which replace the first children.
        Some strategies, such as es, do not accept outside genomes in place of their own samples.
        For those, or while there is no champion or no parents, PPO tunes the last children instead,
        and each is replaced by its own tuned version.
        """
        every, population, judge = self.phase.tune_every, generation.population, generation.judge
        if not every or (generation.number + 1) % every:
            return
        count = min(self.plan.settings.tuned or 1, len(population) - 1)
        places = range(len(population) - count, len(population))
        if self.strategy._takes_immigrants and judge.champion and generation.state:
            places, parents = range(count), self.strategy.parents(generation.state)
            population._put(0, judge.champion.policy.genome)
            for place in places[1 : len(parents)]:
                population._put(place, parents.genes[place])
        originals = [population.take(slice(place, place + 1)).genes for place in places]
        tuned = judge.tuned(Population(self.layout, np.concatenate(originals), self.device))
        for number, place in enumerate(places):
            population._put(place, tuned.genes[number])
            generation.candidates.append(tuned.take(slice(number, number + 1)))

    def score(self, generation: Generation) -> None:
        """Play every network on the same new episodes, and any finalists on further ones."""
        judge: EpisodeJudge = generation.judge
        seed, episodes, finalists = judge.settings.seed, self._episodes, self._finalists(judge)
        further = finalists.episodes if finalists else 0
        seeds = episode_seeds(seed, "training", episodes + further, generation.number)
        later = episode_seeds(seed, "training", episodes, generation.number + 1)
        judge.task.evaluator.expect(seeds[episodes:], later)  # so that it can prepare their starts

        outcome = judge.play_for_fitness(generation.population, seeds[:episodes])
        generation.fitness = mean_of(outcome.returns)
        ranking = generation.record_quartiles(generation.fitness)
        if finalists:
            ranking = self._rescore(generation, ranking[: finalists.networks], seeds[episodes:])
        generation.best_index = ranking[:1]
        generation.best_return = float(generation.fitness[ranking[0]])
        if self.phase.shaping and (length := judge.task.traits.length):
            left_out = judge.survival_rewards.left_out(self.phase.shaping, outcome.steps, length)
            generation.fitness = generation.fitness - left_out
        if judge.settings.descriptors:
            generation.descriptors = mean_of(outcome.descriptors)

    def select(self, generation: Generation) -> None:
        """Keep the parents, and nominate the best network if it might beat the champion.

        Under noise, a strategy's favourite, such as the mean of CMA-ES, is a better bet than its
        best sample. It is nominated instead, at intervals that keep validation cheap.
        """
        super().select(generation)
        judge: EpisodeJudge = generation.judge
        done = generation.number + 1
        if judge.is_noisy and (favourite := self.strategy.favourite(generation.state)):
            training = self.phase.population * self._episodes
            period = math.ceil(_TRAINING_PER_VALIDATION * judge.validation_episodes / training)
            if done % period == 0 or (done < period and done.bit_count() == 1):
                generation.candidates.append(favourite)
        elif judge.is_promising(generation.best_return):
            generation.candidates.append(generation.population.take(generation.best_index))

    def _link_budget(self, generation: Generation) -> int:
        """Return this generation's budget of links.

        It falls gradually to the user's budget, since a search from sparse random networks is poor.
        """
        assert self.plan.links
        settings = self.plan.settings
        is_new = self.phase is self.plan.phases[0] and not settings.from_run
        # If the survivors are delivered too, as in an archive, the user's budget applies at once.
        are_results = settings.descriptors or settings.together or self.strategy.leaves_front
        decayed = int(self.layout.links * _LINK_BUDGET_DECAY**generation.number)
        return max(self.plan.links, decayed) if is_new and not are_results else self.plan.links

    @property
    def _episodes(self) -> int:
        return self.phase.episodes or self.plan.settings.episodes

    def _finalists(self, judge: EpisodeJudge) -> Finalists | None:
        """Return the phase's finalists, or some for a function that has proved to be noisy."""
        settings, noisy = self.plan.settings, judge.noisy_budget
        if self.phase.finalists or settings.descriptors or not noisy:
            return self.phase.finalists
        return Finalists(min(settings.finalists, self.phase.population), noisy.finalist_episodes)

    def _rescore(self, generation: Generation, finalists: Array, seeds: range) -> Array:
        """Have the finalists play further episodes, since the best of a generation is mostly lucky.

        Returns the finalists in their new order. The other networks keep their relative order, and
        rank below every finalist.
        """
        fitness, first = generation.fitness, generation.fitness[finalists]
        outcome = generation.judge.play_for_fitness(generation.population.take(finalists), seeds)
        further = mean_of(outcome.returns)
        if not np.isfinite(further).any():
            return finalists
        refined = first + len(seeds) / (len(seeds) + self._episodes) * (further - first)
        order = rank(self.device, refined)
        # Shift the rest so that the best of them lies at least 1 below the worst finalist.
        generation.fitness = fitness + (refined[order[-1:]] - first[-1:] - 1)
        generation.fitness[finalists] = refined
        ranked: Array = finalists[order]
        return ranked
