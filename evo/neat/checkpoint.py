"""Checkpoints of a script's run. They hold the search and the config's text, and no pickle."""

import time
from pathlib import Path
from typing import Any

from ..api.searching import Search
from ..storage import Format
from .breeding import Breeding
from .config import Config
from .population import Population
from .reporting import BaseReporter

CHECKPOINT = Format("neat checkpoint", version=1, max_bytes=2**38)


class Checkpointer(BaseReporter):
    """A file is named after the last generation that it has scored, counting from 0."""

    def __init__(
        self,
        generation_interval: int | None = 100,
        time_interval_seconds: float | None = None,
        filename_prefix: str = "neat-checkpoint-",
    ) -> None:
        self.generation_interval, self.filename_prefix = generation_interval, filename_prefix
        self.time_interval_seconds = time_interval_seconds
        self.last_generation_checkpoint, self.last_time_checkpoint = -1, time.time()

    def start_generation(self, generation: int) -> None:
        self.current_generation = generation

    def post_evaluate(self, config: Any, population: Any, species: Any, best_genome: Any) -> None:
        generation, now = self.current_generation, time.time()
        waits = (
            (generation - self.last_generation_checkpoint, self.generation_interval),
            (now - self.last_time_checkpoint, self.time_interval_seconds),
        )
        if any(interval is not None and waited >= interval for waited, interval in waits):
            self.save_checkpoint(config, population, species, generation)
            self.last_generation_checkpoint, self.last_time_checkpoint = generation, now

    def save_checkpoint(
        self,
        config: Config,
        population: Any,
        species_set: Any,
        generation: int,
        best_genome: Any = None,
    ) -> None:
        header, arrays = species_set.breeding.search._stored()
        path = Path(f"{self.filename_prefix}{generation}")
        CHECKPOINT.save(path, {"search": header, "config": config._text()}, arrays)
        print(f"Saved {path}")

    @staticmethod
    def restore_checkpoint(filename: Any, new_config: Config | None = None) -> Population:
        """The population's size and the networks' shape stay as they were saved."""
        with CHECKPOINT.open(Path(filename)) as (header, arrays):
            stored = Config._of(header["config"], str(filename))
            search = Search(**header["search"]["arguments"])
            search._restore(header["search"], arrays)
        return Population(new_config or stored, Breeding(stored, search))
