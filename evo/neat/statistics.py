"""The statistics of each generation, which neat-python's visualize.py plots."""

import copy
import csv
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from .genome import DefaultGenome, fitness_of
from .math_util import mean, median2, stdev
from .reporting import BaseReporter


class StatisticsReporter(BaseReporter):
    def __init__(self) -> None:
        self.most_fit_genomes: list[DefaultGenome] = []
        self.generation_statistics: list[dict[int, dict[int, float]]] = []  # species, then genome

    def post_evaluate(self, config: Any, population: Any, species: Any, best_genome: Any) -> None:
        self.most_fit_genomes.append(copy.copy(best_genome))
        self.generation_statistics.append(
            {
                key: dict(zip(each.members, fitness_of(each.members).tolist(), strict=True))
                for key, each in species.species.items()
            }
        )

    def get_fitness_stat(self, f: Callable[[list[float]], Any]) -> list[float]:
        return [
            f([fitness for members in species.values() for fitness in members.values()])
            for species in self.generation_statistics
        ]

    def get_fitness_mean(self) -> list[float]:
        return self.get_fitness_stat(mean)

    def get_fitness_stdev(self) -> list[float]:
        return self.get_fitness_stat(stdev)

    def get_fitness_median(self) -> list[float]:
        return self.get_fitness_stat(median2)

    def get_species_sizes(self) -> list[list[int]]:
        return self._by_species(len, 0)

    def get_species_fitness(self, null_value: Any = "") -> list[list[Any]]:
        return self._by_species(mean, null_value)

    def best_genomes(self, n: int) -> list[DefaultGenome]:
        return sorted(self.most_fit_genomes, key=lambda genome: -genome.fitness)[:n]

    def best_unique_genomes(self, n: int) -> list[DefaultGenome]:
        unique: dict[str, DefaultGenome] = {}
        for genome in self.best_genomes(len(self.most_fit_genomes)):
            unique.setdefault(repr(genome.wiring), genome)
        return list(unique.values())[:n]

    def best_genome(self) -> DefaultGenome:
        return self.best_genomes(1)[0]

    def save(self) -> None:
        self.save_genome_fitness()
        self.save_species_count()
        self.save_species_fitness()

    def save_genome_fitness(
        self, delimiter: str = " ", filename: Any = "fitness_history.csv"
    ) -> None:
        best = [genome.fitness for genome in self.most_fit_genomes]
        _write(filename, delimiter, zip(best, self.get_fitness_mean(), strict=True))

    def save_species_count(self, delimiter: str = " ", filename: Any = "speciation.csv") -> None:
        _write(filename, delimiter, self.get_species_sizes())

    def save_species_fitness(
        self, delimiter: str = " ", null_value: Any = "NA", filename: Any = "species_fitness.csv"
    ) -> None:
        _write(filename, delimiter, self.get_species_fitness(null_value))

    def _by_species(self, statistic: Callable[[list[float]], Any], absent: Any) -> list[list[Any]]:
        keys = range(1, 1 + max(map(len, self.generation_statistics), default=0))
        return [
            [statistic(list(species[key].values())) if key in species else absent for key in keys]
            for species in self.generation_statistics
        ]


def _write(filename: Any, delimiter: str, rows: Iterable[Iterable[Any]]) -> None:
    with Path(filename).open("w", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows(rows)
