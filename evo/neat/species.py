"""A generation's species, as reporters read them."""

from typing import Any, NamedTuple

from .genome import DefaultGenome, Genomes
from .unsupported import OWN_BREEDING, refuses, refusing_getattr

__getattr__ = refusing_getattr(__name__, {"GenomeDistanceCache": OWN_BREEDING})


@refuses("species that outlive a generation", "created last_improved fitness_history update")
@refuses(OWN_BREEDING, "adjusted_fitness")
class Species(NamedTuple):
    key: int
    members: Genomes

    def get_fitnesses(self) -> list[float]:
        return [genome.fitness for genome in self.members.values()]

    @property
    def fitness(self) -> float | None:
        return max((each for each in self.get_fitnesses() if each is not None), default=None)

    @property
    def representative(self) -> DefaultGenome:
        return next(iter(self.members.values()))


@refuses(OWN_BREEDING, "parse_config write_config species_set_config reporters indexer")
class DefaultSpeciesSet:
    """The species, found anew when a generation is scored and numbered by their best fitness.

    Until then, a genome is in its parents' species.
    """

    def __init__(self, breeding: Any, genomes: Genomes) -> None:
        self.breeding = breeding  # a checkpointer is handed nothing else that holds the search
        self.regroup([dict(genomes)])

    def regroup(self, groups: list[Genomes]) -> None:
        self.species = {key: Species(key, group) for key, group in enumerate(groups, 1) if group}

    def speciate(self, config: Any, population: Genomes, generation: int) -> None:
        """Assign species to a population, which the script may have changed."""
        self.regroup(self.breeding.lineages(population))

    @property
    def genome_to_species(self) -> dict[int, int]:
        return {member: each.key for each in self.species.values() for member in each.members}

    def get_species_id(self, individual_id: int) -> int:
        """Return a genome's species. One that the script has just added counts in the first."""
        own = (each.key for each in self.species.values() if individual_id in each.members)
        return next(own, min(self.species))

    def get_species(self, individual_id: int) -> Species:
        return self.species[self.get_species_id(individual_id)]
