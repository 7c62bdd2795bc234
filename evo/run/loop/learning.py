"""A generation of learners: train each by PPO, score them, drop the worse when due, validate."""

import time

import numpy as np

from ...arrays import Array
from ...kernels.device import Outcome
from ...network.layout import Layout
from ...network.population import Population
from ...search.ask_tell import rank
from ...storage import Arrays
from ...tasks.task import OutOfTime
from ...training.learner import Learner
from ...training.unrolling import can_unroll
from .episodic import EpisodicEvolution
from .scoring import episode_seeds

_STARTS = 4096  # that training draws from, since a robot's take longer to make than to play


class LearningEvolution(EpisodicEvolution):
    def _generation(self) -> list[float]:
        search, learning = self.search, self.phase.learning
        if not learning:
            return super()._generation()
        population = search.ask()
        learners = list(map(self._learner, self.learners)) or self._first_learners(population)
        genes, fitness = self._trained(learners)
        networks = Population(population.layout, genes, self.device)
        ranking = rank(self.device, fitness)
        for learner, own in zip(learners, self.device.to_host(fitness), strict=True):
            learner.note_fitness(own)
        learners.sort(key=lambda learner: -learner.fitness)
        kept = learning.survivors(search.size, min(learner.steps for learner in learners))
        self.learners = tuple(learner.state for learner in learners[:kept])

        places = self.device.xp.asarray(np.arange(search.size) % len(networks))
        population.genes[...] = genes[places]
        search.tell(fitness[places])
        self._validate_best(networks.take(ranking[:1]), float(fitness[ranking[0]]))
        return self._quartiles(fitness, ranking)

    def _trained(self, learners: list[Learner]) -> tuple[Array, Array]:
        """Each one's genes after a generation's rounds, and their fitness."""
        seed, learning = self.settings.seed, self.phase.learning
        assert learning and learning.rounds
        starts, genes = episode_seeds(seed, "training", _STARTS, -1), []
        for learner in learners:
            random = self._random("learning")
            for _ in range(learning.rounds):
                self._round(learner, starts, random)
            genes.append(learner.network().genes)
        networks = Population(self.plan.layout, np.concatenate(genes), self.device)
        seeds = episode_seeds(seed, "training", self.episodes, self.search.generation)
        returns = self._scored(networks, seeds).returns
        return networks.genes, returns.mean(axis=1, dtype=np.float64)

    def _first_learners(self, population: Population) -> list[Learner]:
        """After a warm start, one goes on from its champion, and the others start afresh."""
        learners, is_inherited = [], self.search.best is not None
        critics = self._operators().on(Learner.critic_layout(population.layout))
        assert self.phase.learning
        for number in range(self.phase.learning.survivors(len(population), steps=1)):
            actor, is_trained = population.genome(number), is_inherited
            if self.champion and not (number or is_inherited):
                trained = self.champion.policy.genome
                actor, is_trained = _filled_in(trained, actor, population.layout), True
            critic = critics.initialise(1, self.search.options, 1 + number).genome(0)
            learners.append(learner := self._learner({}))
            learner.begin(actor, critic, is_trained)
        return learners

    def _learner(self, state: Arrays) -> Learner:
        """Memory that cannot be unrolled is explored as an action is."""
        layout, max_steps = self.plan.layout, self.task.traits.max_steps
        (learning,) = (phase.learning for phase in self.plan.phases if phase.learning)
        heads = self.interface.actions.heads if can_unroll(layout) else self.interface.heads
        assert max_steps
        return Learner(layout, self.device, heads, max_steps, learning.regimen, state)

    def _round(self, learner: Learner, starts: range, random: np.random.Generator) -> None:
        def play(network: Population, noise: Array) -> Outcome:
            if time.perf_counter() > self.deadline:
                raise OutOfTime
            places = random.choice(len(starts), len(noise)).tolist()
            return self._noisy(network, [starts[place] for place in places], noise)

        learner.learn(play, random)

    def _noisy(self, network: Population, seeds: list[int], noise: Array) -> Outcome:
        return self._play(network, seeds, noise)


def _filled_in(trained: Array, fresh: Array, layout: Layout) -> Array:
    """Absent links are taken from `fresh`, but faintly where they would change what it does."""
    fresh = fresh.copy()
    for block in layout.blocks:
        is_used = block.of(trained[None]).any(axis=1, keepdims=True)
        block.of(fresh[None])[...] *= np.where(is_used, np.float32(0.01), np.float32(1))
    return np.where(trained != 0, trained, fresh)
