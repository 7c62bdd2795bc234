"""A generation's species, as reporters read them."""

from typing import Any, NamedTuple

from .genome import DefaultGenome


class Species(NamedTuple):
    key: int
    members: dict[int, DefaultGenome]

    def get_fitnesses(self) -> list[float]:
        return [genome.fitness for genome in self.members.values()]

    @property
    def fitness(self) -> float | None:
        return max((each for each in self.get_fitnesses() if each is not None), default=None)


class DefaultSpeciesSet:
    """They are found anew in each generation, and numbered from 1 in order of their best."""

    def __init__(self, breeding: Any, genomes: dict[int, DefaultGenome]) -> None:
        self.breeding = breeding  # a checkpointer is handed nothing else that holds the search
        self.species = {1: Species(1, genomes)}

    def regroup(self, groups: list[list[DefaultGenome]]) -> None:
        self.species = {
            key: Species(key, {genome.key: genome for genome in group})
            for key, group in enumerate(groups, 1)
        }

    def get_species_id(self, individual_id: int) -> int:
        """A genome has none until it has been scored, and is counted in the first."""
        return next((s.key for s in self.species.values() if individual_id in s.members), 1)

    def get_species(self, individual_id: int) -> Species:
        return self.species[self.get_species_id(individual_id)]
