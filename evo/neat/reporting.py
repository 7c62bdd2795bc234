"""Reporters, which a run calls at each stage of a generation."""

import time
from collections.abc import Callable, Sequence
from typing import Any

from .genome import fitness_of
from .math_util import mean, stdev


class BaseReporter:
    """The base class of reporters. No species here stagnates or dies out."""

    def start_generation(self, generation: int) -> None: ...

    def post_evaluate(
        self, config: Any, population: Any, species: Any, best_genome: Any
    ) -> None: ...

    def end_generation(self, config: Any, population: Any, species_set: Any) -> None: ...

    def found_solution(self, config: Any, generation: int, best: Any) -> None: ...

    def post_reproduction(self, config: Any, population: Any, species: Any) -> None: ...

    def complete_extinction(self) -> None: ...

    def species_stagnant(self, sid: int, species: Any) -> None: ...

    def info(self, msg: str) -> None: ...


class ReporterSet:
    """A list of reporters, which forwards each call to all of them."""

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
    """A reporter that prints one line for each generation."""

    num_extinctions = 0
    generation_times: Sequence[float] = ()  # of the last ten

    def __init__(self, show_species_detail: bool) -> None:
        self.show_species_detail = show_species_detail
        self.generation: int | None = None
        self.generation_start_time = time.time()

    def start_generation(self, generation: int) -> None:
        self.generation, self.generation_start_time = generation, time.time()

    def post_evaluate(self, config: Any, population: Any, species: Any, best_genome: Any) -> None:
        fitness = fitness_of(population).tolist()
        sizes = [str(len(each.members)) for each in species.species.values()]
        seconds = time.time() - self.generation_start_time
        self.generation_times = [*self.generation_times[-9:], seconds]
        best = fitness_of({best_genome.key: best_genome})[0]
        detail = f" of {', '.join(sizes)}" * self.show_species_detail
        print(
            f"Generation {self.generation}: best {best:.6g}, with {_size_of(best_genome)}; "
            f"mean {mean(fitness):.6g} +/- {stdev(fitness):.3g}; {len(sizes)} species{detail}; "
            f"{seconds:.2f} s"
        )

    def found_solution(self, config: Any, generation: int, best: Any) -> None:
        print(f"Finished in generation {generation}: fitness {best.fitness}, with {_size_of(best)}")

    def info(self, msg: str) -> None:
        print(msg)


def _size_of(genome: Any) -> str:
    return "{} nodes and {} connections".format(*genome.size())
