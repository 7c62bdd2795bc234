"""Checkpoints of a script's run. They hold the search and the config's text, and no pickle."""

import random
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from ..api.searching import Search
from ..errors import UsageError
from ..storage import Arrays, Format, shaped
from .breeding import NOT_ASKED, Breeding
from .config import Config
from .genome import DefaultGenome, Genomes, fitness_of
from .population import Population
from .reporting import BaseReporter
from .species import DefaultSpeciesSet

CHECKPOINT = Format("neat checkpoint", version=2, max_bytes=2**38)


class Checkpointer(BaseReporter):
    """A reporter that saves checkpoints, each named after the generation that it resumes at."""

    def __init__(
        self,
        generation_interval: int | None = 100,
        time_interval_seconds: float | None = None,
        filename_prefix: str = "neat-checkpoint-",
    ) -> None:
        self.generation_interval, self.filename_prefix = generation_interval, filename_prefix
        self.time_interval_seconds = time_interval_seconds
        self.last_generation_checkpoint, self.last_time_checkpoint = 0, time.time()
        self.current_generation: Any = None

    def start_generation(self, generation: int) -> None:
        self.current_generation = generation

    def end_generation(self, config: Any, population: Any, species_set: Any) -> None:
        generation = self.current_generation + 1
        waits = (
            (generation - self.last_generation_checkpoint, self.generation_interval),
            (time.time() - self.last_time_checkpoint, self.time_interval_seconds),
        )
        if any(interval is not None and waited >= interval for waited, interval in waits):
            self.save_checkpoint(config, population, species_set, generation)
            self.last_generation_checkpoint, self.last_time_checkpoint = generation, time.time()

    def save_checkpoint(
        self,
        config: Config,
        population: Genomes,
        species_set: Any,
        generation: int,
        best_genome: Any = None,
    ) -> None:
        breeding = species_set.breeding
        breeding.require_same_shape(config)
        search, arrays = breeding.search._stored()
        header = {"search": search, "config": config._text(), "generation": generation}
        path = Path(f"{self.filename_prefix}{generation}")
        CHECKPOINT.save(
            path, header | {"random": random.getstate()}, arrays | _stored(population, breeding)
        )
        print(f"Saved {path}")

    @staticmethod
    def restore_checkpoint(filename: Any, new_config: Config | None = None) -> Population:
        """Return the saved population, and restore the state of the module `random`.

        Raises: UsageError if `new_config` changes the population's size or its networks' shape.
        """
        with CHECKPOINT.open(Path(filename)) as (header, arrays):
            stored = Config._from_text(header["config"], str(filename))
            search = Search(**header["search"]["arguments"])
            search._restore(header["search"], arrays)
            breeding = Breeding(stored, search)
            genomes = _restored(arrays, breeding)
            if header["random"]:
                version, words, spare = header["random"]
                random.setstate((version, tuple(words), spare))
            state = genomes, DefaultSpeciesSet(breeding, genomes), int(header["generation"])
        return Population(new_config or stored, state)


def _stored(genomes: Genomes, breeding: Breeding) -> Arrays:
    """Return the population as arrays. Only genomes that the script added need their genes."""
    places, fitness = breeding.places(genomes), np.full(len(genomes), np.nan)
    arrays = {"population/keys": np.array(list(genomes), np.int64)}
    for member, (key, genome) in enumerate(genomes.items()):
        with suppress(UsageError):  # it has not been scored
            fitness[member] = fitness_of({key: genome})[0]
        if places[member] == NOT_ASKED:
            arrays[f"population/added/{member}"] = breeding.genes(genome)
    return arrays | {"population/places": np.array(places), "population/fitness": fitness}


def _restored(arrays: Arrays, breeding: Breeding) -> Genomes:
    asked, genomes = [genome.wiring for genome in breeding.genomes().values()], {}
    columns = (arrays[f"population/{name}"].tolist() for name in ("keys", "places", "fitness"))
    for member, (key, place, fitness) in enumerate(zip(*columns, strict=True)):
        if place == NOT_ASKED:
            genes = shaped(arrays[f"population/added/{member}"], breeding.search.layout.shape)
            genomes[key] = DefaultGenome(key, breeding.wirings(genes[None])[0])
        else:
            genomes[key] = DefaultGenome(key, asked[place])
        genomes[key].fitness = None if np.isnan(fitness) else fitness
    return genomes
