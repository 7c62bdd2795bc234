"""A fitness function as the task. One call counts as one episode, of no steps."""

import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from ..kernels.device import Device, Outcome
from ..kernels.scalar import Array
from ..network.interface import Interface
from ..network.layout import Layout
from ..network.policy import Policy
from ..network.population import Population
from .failures import BrokenContract, users_code
from .jobs import Beacon, Chunk, Pool, Rules, play_in_chunks
from .recipe import Source
from .task import Effort, Task, trial_genes


class FunctionEvaluator:
    """fitness(network) gives a number, and a pool of callers shares the networks."""

    name = "function"

    def __init__(self, pool: Pool) -> None:
        self._pool = pool

    def play(
        self,
        population: Population,
        interface: Interface,
        seeds: Sequence[int],
        noise: Array = None,
    ) -> Outcome:
        return play_in_chunks(self._pool, population, interface, seeds, Rules())

    def close(self) -> None:
        self._pool.close()


class Caller:
    def __init__(self, fitness: Source) -> None:
        self._fitness = fitness

    def __call__(self, chunk: Chunk, beacon: Beacon) -> Outcome:
        jobs = len(chunk.seeds)
        networks = [Policy(genome, chunk.interface) for genome in chunk.genes]
        networks[0](np.zeros(chunk.interface.inputs))  # compiles before the beacon's clock starts
        returns = np.empty(jobs)
        with _borrowed_generators(), users_code("the fitness function"):
            _seed_generators(0)  # data drawn as its file loads must be the same in every worker
            fitness = self._fitness.value
            for job, (genome, seed) in enumerate(zip(chunk.genomes, chunk.seeds, strict=True)):
                beacon.calling(seed)
                _seed_generators(seed)
                returns[job] = _as_fitness(np, fitness(networks[genome]), ())
                beacon.finished()
        return chunk.blank_outcome()._replace(returns=returns)

    def close(self) -> None:
        pass


class BatchedEvaluator:
    """fitness(population) gives a number for each genome. It is called in this process."""

    name = "batched"

    def __init__(self, fitness: Source) -> None:
        self._fitness = fitness

    def play(
        self,
        population: Population,
        interface: Interface,
        seeds: Sequence[int],
        noise: Array = None,
    ) -> Outcome:
        xp = population.device.xp
        returns = xp.empty((len(population), len(seeds)), np.float64)
        with _borrowed_generators(), users_code("the fitness function"):
            for episode, seed in enumerate(seeds):
                _seed_generators(seed)
                fitness = self._fitness.value(population)
                returns[:, episode] = _as_fitness(xp, fitness, (len(population),))
        return Outcome.blank(xp, len(population), 0, (len(seeds), 0, 0))._replace(returns=returns)

    def close(self) -> None:
        pass


def probed_effort(task: Task, layout: Layout, device: Device, batched: bool) -> Effort:
    """A function that repeats its answers needs no second opinions.

    One that scores every trial network alike, as a sparse game does, has not shown that it does.
    """
    probes = Population(layout, device.xp.asarray(trial_genes(layout, 4)), device)
    returns = device.to_host(task.evaluator.play(probes, task.interface, range(3)).returns)
    population = None if batched else 256
    telling = len(np.unique(returns)) > 1
    if telling and np.array_equal(returns, returns[:, [1, 2, 0]], equal_nan=True):
        return Effort(population, 1, 0, 1, 1, patience=100)
    return Effort(population, 1, 8, 32, 100, patience=100)


def _as_fitness(xp: Any, value: Any, shape: tuple[int, ...]) -> Any:
    try:
        fitness = xp.asarray(value, dtype=np.float64)
    except (TypeError, ValueError):
        fitness = None
    if fitness is None or value is None or fitness.size != np.prod(shape):
        wanted = f"one number for each of the {shape[0]} networks" if shape else "one number"
        got = f"the shape {value.shape}" if hasattr(value, "shape") else f"{value!r:.60}"
        raise BrokenContract(f"it returned {got}; return {wanted}")
    return fitness.reshape(shape)


@contextmanager
def _borrowed_generators() -> Iterator[None]:
    """The global generators are the user's, and go back as they were."""
    python_state, numpy_state = random.getstate(), np.random.get_state()  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002


def _seed_generators(seed: int) -> None:
    """A noisy function then meets every genome with the same luck, whichever worker calls it."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
