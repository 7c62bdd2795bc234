"""A script's scored generation: its species, its winner and its children."""

import copy
from typing import cast

import numpy as np

from ..search.ask_tell import rank
from ..search.growth import NeatGenomes
from ..search.race import Race
from .breeding import INFINITY, NOT_ASKED, Breeding
from .config import Config
from .genome import DefaultGenome, Genomes, fitness_of, fitter


class ScoredGeneration:
    """A scored generation, with a copy of the search that has been told its fitness.

    The `Breeding` stays as it was, since a run that is solved keeps its last generation.
    """

    def __init__(self, breeding: Breeding, genomes: Genomes) -> None:
        self._breeding, self._genomes = breeding, dict(genomes)
        self.fitness = fitness_of(genomes)
        self._search = search = copy.copy(breeding.search)
        told = np.clip(self.fitness, -INFINITY, INFINITY)
        ranked, keys = rank(search.device, told), list(genomes)
        self.best = genomes[keys[np.nanargmax(self.fitness)]]

        # If the script added genomes, the worst are dropped. If it removed some, theirs score NaN.
        kept, places = ranked[: search.size], np.array(breeding.places(genomes))
        added = kept[places[kept] == NOT_ASKED]
        places[added] = np.setdiff1d(np.arange(search.size), places[kept])[: len(added)]
        asked = cast(NeatGenomes, search._asked)
        if len(added):
            search._asked = asked = NeatGenomes(asked.copy(), asked.identities.copy())
            search._race = Race()  # its places may have been taken
        for member in added:
            asked.identities[places[member]] = 0
            asked._put(places[member], breeding.genes(genomes[keys[member]]))
        by_place = np.full(search.size, np.nan)
        by_place[places[kept]] = told[kept]
        search.tell(by_place)

        self._key_at = {int(places[member]): keys[member] for member in kept}
        self._genes = asked.genes
        species = search._state["species_by_rank"]
        self.species: list[Genomes] = [{} for _ in range(species.max() + 1)]
        for place, own in zip(rank(search.device, by_place).tolist(), species, strict=True):
            self.species[own][self._key_at[place]] = genomes[self._key_at[place]]
        self.species[-1] |= {
            keys[m]: genomes[keys[m]] for m in np.setdiff1d(range(len(keys)), kept)
        }

    def winner(self, earlier: DefaultGenome | None) -> DefaultGenome:
        """Return the fittest genome so far or, under noise, the one with the best estimate."""
        if self._search._is_noisy:
            assert self._search.best
            key = self._keys_by_genes().get(self._search.best.genome.tobytes())
            return self.best if key is None else self._genomes[key]
        return fitter(earlier, self.best)

    def bred(self, config: Config) -> tuple[Breeding, Genomes]:
        """Return the next generation. An unchanged genome keeps its object, key and fitness."""
        breeding, unchanged = Breeding(config, self._search), self._keys_by_genes()
        assert self._search._asked
        children = breeding.genomes(max(self._genomes) + 1)
        pairs = list(children.items())
        for place in reversed(range(len(pairs))):  # the elites come last
            key = unchanged.pop(self._search._asked.genes[place].tobytes(), None)
            if key is not None:
                pairs[place] = key, self._genomes[key]
        return breeding, dict(pairs)

    def _keys_by_genes(self) -> dict[bytes, int]:
        """Map each genome's genes to its key. Among identical genomes, the fittest is kept."""
        return {self._genes[place].tobytes(): key for place, key in reversed(self._key_at.items())}
