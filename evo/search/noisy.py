"""A search that finds its best network even when fitness is noisy."""

import numpy as np

from ..arrays import Array
from ..network.population import Population
from ..storage import Arrays, Header, shaped, under, within
from .ask_tell import Search
from .evidence import Evidence
from .race import Race
from .strategy import Scores
from .trials import fingerprints

_SMALLEST_RACING = 10  # a smaller population cannot spare two slots for a `Race`


class NoisySearch(Search):
    """A search whose `best` is not the luckiest, for callers who do no validation of their own.

    Fitness counts as noisy once a network has been told two different scores. From then on `best`
    is the strategy's `favourite` or, if it has none, the champion of a `Race`, which takes two
    slots of each population. If there is no room for a race, `best` is `Evidence.leader`.
    """

    _evidence = Evidence()
    _race = Race()

    @property
    def _is_noisy(self) -> bool:
        return bool(self._evidence.noise[0])

    @property
    def _clear_lead(self) -> float:
        """A lead that luck cannot explain: twice the most that noise has ever changed a score."""
        return 2 * float(self._evidence.luck[0])

    @property
    def _lanes(self) -> slice:
        """The two slots of the population that the race uses.

        They are in the middle, since the last slots hold the elites and the first slots win ties.
        """
        return slice(self.size // 2 - 2, self.size // 2)

    def ask(self) -> Population:
        population = super().ask()
        for place, genome in enumerate(self._race.genomes, self._lanes.start):
            population._put(place, genome)
        return population

    def _note_best(self, population: Population, scores: Scores) -> None:
        fitness, ranking = map(self.device.to_host, (scores.fitness, scores.ranking))
        was_noisy, leader = self._is_noisy, self._weigh_evidence(population, fitness, ranking)
        if not self._is_noisy:
            return super()._note_best(population, scores)
        if favourite := self._strategy.favourite(self._state):
            # The favourite has no score. It is the centre of the population, so use the median.
            genome, estimate = favourite.genome(0), float(np.median(fitness[ranking]))
            is_behind = self._strategy._is_catching_up(self._state, estimate, self.best_fitness)
            if was_noisy and is_behind:
                assert self.best
                genome, estimate = self.best.genome, self.best_fitness
        elif self._strategy._takes_immigrants and self.size >= _SMALLEST_RACING:
            genome, estimate = self._run_race(population, fitness, ranking, leader)
        else:
            genome = population.genome(leader)
            estimate = float(self._evidence.means[self._evidence.leader])
        top = int(ranking[0])
        if fitness[top] > estimate + self._clear_lead:
            genome, estimate = population.genome(top), float(fitness[top])
        self.best, self.best_fitness = self._network(genome), estimate

    def _weigh_evidence(self, population: Population, fitness: Array, ranking: Array) -> int:
        """Add a generation's scores to the evidence, and return the index of the leading genome."""
        places = ranking
        if self._strategy._draws_again:  # it stores no genes, and rescores only its best genome
            places = ranking[(ranking == ranking[0]) | (ranking == self.size - 1)]
            genes = population.take(self.device.xp.asarray(places)).genes
            prints = self.device.to_host(fingerprints(genes, self.device))
        else:
            prints = self.device.to_host(fingerprints(population.genes, self.device))[places]
        self._evidence = evidence = self._evidence.after(prints, fitness[places])
        if not self._is_noisy:
            return int(ranking[0])
        return int(places[np.argmax(prints == evidence.fingerprints[evidence.leader])])

    def _run_race(
        self, population: Population, fitness: Array, ranking: Array, leader: int
    ) -> tuple[Array, float]:
        """Advance the race by a generation, and return the best genome with its likely fitness."""
        lanes, race = self._lanes, self._race
        median, upper_quartile = np.median(fitness[ranking]), int(ranking[len(ranking) // 4])
        # If poor networks have noisier scores, the top score usually belongs to one of them. So in
        # every other generation, the new challenger is the network at the upper quartile.
        others = ranking[(ranking < lanes.start) | (ranking >= lanes.stop)]
        place = len(others) // 4 * (self.generation % 2)
        newcomer = population.genome(int(others[place]) if len(others) else leader)
        if not (len(race.genomes) and np.isfinite(fitness[lanes]).any()):
            self._race = Race(np.stack([population.genome(leader), newcomer]))
            return population.genome(leader), float(self._evidence.means[self._evidence.leader])
        self._race = race.after(np.append(fitness[lanes], median), newcomer, self._clear_lead)
        if self._race.is_overtaken:
            return population.genome(upper_quartile), float(median)
        return self._race.genomes[0], float(self._race.record[:, 0].mean())

    def _stored(self) -> tuple[Header, Arrays]:
        header, arrays = super()._stored()
        race = self._race._asdict() if len(self._race.genomes) else {}
        return header, arrays | under("evidence", self._evidence._asdict()) | under("race", race)

    def _restore(self, header: Header, arrays: Arrays) -> None:
        super()._restore(header, arrays)
        self._evidence = Evidence(**within("evidence", arrays))
        self._race = Race(**within("race", arrays))
        if len(self._race.genomes):
            shaped(self._race.genomes, (2, *self.layout.shape))
