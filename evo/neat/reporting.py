"""Reporters, which a run calls at each stage of a generation."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np


class BaseReporter:
    """Stagnation, extinction and reproduction have no reports here."""

    def start_generation(self, generation: int) -> None:
        pass

    def post_evaluate(self, config: Any, population: Any, species: Any, best_genome: Any) -> None:
        pass

    def end_generation(self, config: Any, population: Any, species_set: Any) -> None:
        pass

    def found_solution(self, config: Any, generation: int, best: Any) -> None:
        pass

    def info(self, msg: str) -> None:
        pass


class ReporterSet:
    """Passes any call on to each reporter."""

    def __init__(self) -> None:
        self.reporters: list[Any] = []

    def add(self, reporter: Any) -> None:
        self.reporters.append(reporter)

    def remove(self, reporter: Any) -> None:
        self.reporters.remove(reporter)

    def __getattr__(self, name: str) -> Callable[..., None]:
        if name.startswith("_") or name not in vars(BaseReporter):
            raise AttributeError(name)

        def call(*arguments: Any) -> None:
            for reporter in self.reporters:
                getattr(reporter, name)(*arguments)

        return call


class StdOutReporter(BaseReporter):
    """A line for each generation."""

    def __init__(self, show_species_detail: bool) -> None:
        self.show_species_detail = show_species_detail
        self.generation: int | None = None

    def start_generation(self, generation: int) -> None:
        self.generation, self._began = generation, time.perf_counter()

    def post_evaluate(self, config: Any, population: Any, species: Any, best_genome: Any) -> None:
        groups = [np.ravel(each.get_fitnesses()) for each in species.species.values()]
        fitness, sizes = np.concatenate(groups), ", ".join(str(len(each)) for each in groups)
        seconds = time.perf_counter() - self._began
        print(
            f"Generation {self.generation}: best {fitness[0]:.6g}, with {_size_of(best_genome)}; "
            f"mean {fitness.mean():.6g} +/- {fitness.std():.3g}; {len(groups)} species"
            f"{f' of {sizes}' * self.show_species_detail}; {seconds:.2f} s"
        )

    def found_solution(self, config: Any, generation: int, best: Any) -> None:
        print(f"Finished in generation {generation}: fitness {best.fitness}, with {_size_of(best)}")

    def info(self, msg: str) -> None:
        print(msg)


def _size_of(genome: Any) -> str:
    return "{} nodes and {} connections".format(*genome.size())
