"""A generation that plays as a whole, in one world of the user's own."""

import math
from typing import Any

import numpy as np

from ...arrays import Array
from ...kernels.device import Device
from ...network.policy import Policy
from ...network.population import Population
from ...search.ask_tell import rank
from ...tasks.function.one_world import Interaction, OneWorldEvaluator
from ...tasks.task import Task
from ..config.plan import Plan
from ..records import Score
from .episodic import EpisodicEvolution, mean_of
from .evolution import Champion, better_of
from .scoring import episode_seeds

_CONFIRMING_EVERY = 5  # generations


class OneWorldEvolution(EpisodicEvolution):
    """A score depends on the world and on the company, so only those of one world are compared."""

    def __init__(self, plan: Plan, task: Task, device: Device) -> None:
        super().__init__(plan, task, device)
        assert isinstance(task.evaluator, OneWorldEvaluator)
        self._world, self._world.size = task.evaluator, self.search.size

    def details(self, network: Population) -> dict[str, Any]:
        size, layout = self.search.size, network.layout
        genes = self.interface.folded(layout, network.genes, self.device.xp)
        if self._world.competes(Population(layout, genes, self.device), self.interface):
            meaning = f"its fitness against {size - 1:,} random networks"
        else:
            meaning = f"the mean fitness of {size:,} copies of it"
        return {"score_is": f"{meaning}, in {self.tested} new worlds"}

    def _generation(self) -> list[float]:
        search, target = self.search, self.plan.stopping.target
        asked = search.ask()
        population = Population(asked.layout, asked.genes, self.device)  # in one piece
        seeds = episode_seeds(self.settings.seed, "training", self.episodes, search.generation)
        outcome = self._play(population, seeds)
        fitness = mean_of(outcome.returns)
        quartiles = self._quartiles(fitness, rank(self.device, fitness))
        is_due = (search.generation + 1) % _CONFIRMING_EVERY == 0
        if is_due or not self.champion or (target is not None and quartiles[0] >= target):
            fitness = self._confirm(population, fitness)
        search.tell(fitness, mean_of(outcome.descriptors) if self.settings.descriptors else None)
        return quartiles

    def _confirm(self, population: Population, fitness: Array) -> Array:
        """All play further worlds, with the champion in place of the worst. The best there wins.

        Gives the fitness over all the worlds.
        """
        worlds, generation = self.validation_episodes, self.search.generation
        company, worst = population.copy(), int(rank(self.device, fitness)[-1])
        if self.champion:
            company._put(worst, self.champion.policy.genome)
        seeds = episode_seeds(self.settings.seed, "validation", worlds, generation)
        returns = self._play(company, seeds).returns
        further = mean_of(returns)

        def contender(place: int) -> Champion:
            own, network = (
                self.device.to_host(returns[place]),
                company.take(slice(place, place + 1)),
            )
            return Champion(self._policy_of(network), Score.of(own), own)

        holder = contender(worst) if self.champion and np.isfinite(further[worst]) else None
        best = contender(int(rank(self.device, further)[0]))
        refined = fitness + worlds / (worlds + self.episodes) * (further - fitness)
        if self.champion:
            refined[worst] = refined[rank(self.device, refined)[-1]]
        self.champion = self._crowned(better_of(holder, best), holder, seeds)
        return fitness if self.settings.descriptors else refined

    def _crowned(self, winner: Champion, holder: Champion | None, seeds: range) -> Champion:
        """Return the next champion, with a score that the stopping rules can go by.

        A score among rivals who improve says nothing of progress. So where players interact, the
        winner is scored again as in the test, and gives way if the holder is clearly better there.
        """
        interaction = self._world.interaction(self.plan.layout, self.interface, self.device)
        if interaction is Interaction.NONE:
            return winner

        def alone(policy: Policy) -> Champion:
            returns = self.device.to_host(self._play(self.network_of(policy), seeds).returns)[0]
            return Champion(policy, Score.of(returns), returns)

        challenger = alone(winner.policy)
        if holder is None or holder is winner:
            return winner if math.isnan(challenger.validation.score) else challenger
        holder = alone(holder.policy)
        assert challenger.returns is not None and holder.returns is not None
        with np.errstate(invalid="ignore"):
            lead = Score.of(challenger.returns - holder.returns)
        return (
            challenger
            if lead.score + lead.standard_error / 2 >= 0
            else better_of(holder, challenger)
        )
