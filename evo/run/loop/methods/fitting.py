"""A generation on a table, in which every genome is trained by gradient."""

from ....learn.rewiring import cut_to
from ..fitting import TableJudge
from .method import Generation, Method

_SHARE_KEPT = 0.6  # of the links at each pruning step; the networks are retrained after each


class Fitting(Method):
    """A generation in which the strategy rewires, and gradient descent trains every child."""

    def vary(self, generation: Generation) -> None:
        super().vary(generation)
        if not generation.judge.champion:
            generation.judge.enter_simple_models(generation.population)

    def improve(self, generation: Generation) -> None:
        judge: TableJudge = generation.judge
        population, links = generation.population, self.plan.links
        judge.train(population)
        while links and (most := int(population.links.max())) > links:
            cut_to(population, max(links, int(_SHARE_KEPT * most)))
            judge.train(population)

    def score(self, generation: Generation) -> None:
        generation.fitness, explained, best = generation.judge.fitness_of(generation.population)
        generation.record_quartiles(explained)
        generation.candidates.append(best)
