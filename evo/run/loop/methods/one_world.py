"""A generation that plays as a whole, in one world of the user's own.

A score depends on the world and on the other players, so only scores from one world are compared.
"""

import math
from typing import Any

import numpy as np

from ....arrays import Array
from ....network.policy import Policy
from ....network.population import Population
from ....search.ask_tell import rank
from ....tasks.function.one_world import Interaction, OneWorldEvaluator
from ...records import Score
from ..episodic import EpisodeJudge
from ..front import Champion, better_of
from ..scoring import episode_seeds, mean_of, paired_difference
from .breeding import Breeding
from .method import Generation, Method

_CONFIRMING_EVERY = 5  # generations


class OneWorld(Breeding):
    """Breeding in which one call of the user's function scores all the networks together."""

    def score(self, generation: Generation) -> None:
        judge: WorldJudge = generation.judge
        settings, target = self.plan.settings, self.plan.stopping.target
        # The function needs all the genes at once, even if the strategy generates them on demand.
        population = Population(self.layout, generation.population.genes, self.device)
        seeds = episode_seeds(settings.seed, "training", settings.episodes, generation.number)
        outcome = judge.play(population, seeds)
        generation.fitness = mean_of(outcome.returns)
        generation.descriptors = mean_of(outcome.descriptors) if settings.descriptors else None
        generation.record_quartiles(generation.fitness)
        is_due = (generation.number + 1) % _CONFIRMING_EVERY == 0
        is_on_target = target is not None and generation.quartiles[0] >= target
        if is_due or is_on_target or not judge.champion:
            generation.fitness = judge.confirm(population, generation.fitness)

    def select(self, generation: Generation) -> None:
        """Keep the parents, but nominate no candidate, since `confirm` chooses the champion."""
        Method.select(self, generation)


class WorldJudge(EpisodeJudge):
    """A judge that chooses the champion in a world with the whole population."""

    @property
    def _world(self) -> OneWorldEvaluator:
        assert isinstance(self.task.evaluator, OneWorldEvaluator)
        return self.task.evaluator

    def details(self, network: Population) -> dict[str, Any]:
        size, layout = self._world.size, network.layout
        genes = self.interface.folded(layout, network.genes, self.device.xp)
        if self._world.competes(Population(layout, genes, self.device), self.interface):
            meaning = f"its fitness against {size - 1:,} random networks"
        else:
            meaning = f"the mean fitness of {size:,} copies of it"
        return {"score_is": f"{meaning}, in {self.tested} new worlds"}

    def confirm(self, population: Population, fitness: Array) -> Array:
        """Choose the champion in further worlds, and return the fitness over all the worlds.

        The whole population plays them, with the old champion in place of its worst network.
        """
        worlds, generation = self.validation_episodes, self.generation
        players, worst = population.copy(), int(rank(self.device, fitness)[-1])
        if self.champion:
            players._put(worst, self.champion.policy.genome)
        seeds = episode_seeds(self.settings.seed, "validation", worlds, generation)
        returns = self.play(players, seeds).returns
        further = mean_of(returns)

        def contender(place: int) -> Champion:
            own = self.device.to_host(returns[place])
            return Champion(
                self.policy_of(players.take(slice(place, place + 1))), Score.of(own), own
            )

        holder = contender(worst) if self.champion and np.isfinite(further[worst]) else None
        best = contender(int(rank(self.device, further)[0]))
        refined = fitness + worlds / (worlds + self.settings.episodes) * (further - fitness)
        if self.champion:
            refined[worst] = refined[rank(self.device, refined)[-1]]
        self.champion = self._next_champion(better_of(holder, best), holder, seeds)
        self.front = (self.champion,)  # scores among other players would not compare
        return fitness if self.settings.descriptors else refined

    def _next_champion(self, winner: Champion, holder: Champion | None, seeds: range) -> Champion:
        """Return the next champion, with a score that the stopping rules can go by.

        A score against improving rivals says nothing of progress. So if players interact, the
        `winner` is scored again as in the test. The current champion, `holder`, stays if it does
        clearly better under that scoring.
        """
        interaction = self._world.interaction(self.plan.layout, self.interface, self.device)
        if interaction is Interaction.NONE:
            return winner

        def alone(policy: Policy) -> Champion:
            returns = self.device.to_host(self.play(self.network_of(policy), seeds).returns)[0]
            return Champion(policy, Score.of(returns), returns)

        challenger = alone(winner.policy)
        if holder is None or holder is winner:
            return winner if math.isnan(challenger.validation.score) else challenger
        holder = alone(holder.policy)
        assert challenger.returns is not None and holder.returns is not None
        gain = paired_difference(challenger.returns, holder.returns)
        is_level = gain.score + gain.standard_error / 2 >= 0
        return challenger if is_level else better_of(holder, challenger)
