"""A generation of learners: train each by PPO, score them, drop the worse when due, validate."""

import time

import numpy as np

from ...arrays import Array
from ...kernels.device import Outcome
from ...network.layout import Layout
from ...network.population import Population
from ...search.search import rank
from ...storage import Arrays
from ...training.learner import Learner
from .episodic import EpisodicEvolution
from .evolution import OutOfTime
from .scoring import episode_seeds

_STARTS = 4096  # that training draws from, since a robot's take longer to make than to play


class LearningEvolution(EpisodicEvolution):
    def _generation(self) -> list[float]:
        search, learning, seed = self.search, self.phase.learning, self.settings.seed
        if not learning:
            return super()._generation()
        population = search.ask()
        learners = list(map(self._learner, self.learners)) or self._first_learners(population)
        for learner in learners:
            self._train(learner, learning.rounds)

        genes = np.concatenate([learner.network().genes for learner in learners])
        networks = Population(population.layout, genes, self.device)
        seeds = episode_seeds(seed, "training", self.episodes, search.generation)
        fitness = self._scored(networks, seeds).returns.mean(axis=1, dtype=np.float64)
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

    def _first_learners(self, population: Population) -> list[Learner]:
        """After a warm start, one goes on from its champion, and the others start afresh."""
        learners, is_inherited = [], self.search.best is not None
        critics = self._operators().on(Learner.critic_layout(population.layout))
        for number in range(len(population)):
            actor, is_trained = population.genome(number), is_inherited
            if self.champion and not (number or is_inherited):
                trained = self.champion.policy.genome
                actor, is_trained = _filled_in(trained, actor, population.layout), True
            critic = critics.initialise(1, self.search.options, 1 + number).genome(0)
            learners.append(learner := self._learner({}))
            learner.begin(actor, critic, is_trained)
        return learners

    def _learner(self, state: Arrays) -> Learner:
        learning, max_steps = self.phase.learning, self.task.traits.max_steps
        assert learning and max_steps
        return Learner(
            self.plan.layout, self.device, self.interface.heads, max_steps, learning.regimen, state
        )

    def _train(self, learner: Learner, rounds: int) -> None:
        starts, random = (
            episode_seeds(self.settings.seed, "training", _STARTS, -1),
            self._random("learning"),
        )

        def play(network: Population, noise: Array) -> Outcome:
            if time.perf_counter() > self.deadline:
                raise OutOfTime
            seeds = random.choice(starts, len(noise)).tolist()
            return self._play(network, seeds, noise)

        for _ in range(rounds):
            learner.learn(play, random)


def _filled_in(trained: Array, fresh: Array, layout: Layout) -> Array:
    """Absent links are taken from `fresh`, but faintly where they would change what it does."""
    fresh = fresh.copy()
    for block in layout.blocks:
        is_used = block.of(trained[None]).any(axis=1, keepdims=True)
        block.of(fresh[None])[...] *= np.where(is_used, np.float32(0.01), np.float32(1))
    return np.where(trained != 0, trained, fresh)
