"""Evaluators for a fitness function. One call counts as an episode with no steps."""

import copy
import math
import time
from typing import Any

import numpy as np

from ...arrays import Array, ArrayLibrary
from ...kernels.device import Device, Outcome
from ...network.interface import Interface
from ...network.layout import Layout
from ...network.policy import Policy
from ...network.population import Population
from ...network.recurrent import handed_over
from ..failures import BrokenContract, users_code
from ..gym.spec import Source
from ..parallel.jobs import FEWEST_TESTED, Chunk, Heartbeat, Scorer, as_descriptors
from ..seeding import generators_restored, seed_generators
from ..task import Descriptors, Evaluator, Seeds, Task, trial_genes, undescribed


class FunctionScorer(Scorer):
    """Calls fitness(network), which gives a number, for each job of a chunk."""

    def __init__(self, fitness: Source) -> None:
        self._fitness = fitness

    def __call__(self, chunk: Chunk, heartbeat: Heartbeat) -> Outcome:
        jobs, layers = len(chunk.seeds), chunk.layout.layers
        networks = [Policy(genome, chunk.interface, layers=layers) for genome in chunk.genes]
        # Call a network once, so that it is compiled before the stall timeout starts.
        networks[0](np.zeros(chunk.interface.observations.width))
        outcome, endings = chunk.unplayed_outcome(), []
        with generators_restored(), users_code("the fitness function"):
            fitness = self._fitness.value
            for job, (genome, seed) in enumerate(zip(chunk.genomes, chunk.seeds, strict=True)):
                if time.time() > chunk.rules.deadline:
                    break
                heartbeat.calling(seed)
                seed_generators(seed)  # so that every genome gets the same random numbers
                networks[genome].reset()
                score, ending = _split_answer(fitness(networks[genome]), chunk.rules.descriptors)
                outcome.returns[job], outcome.steps[job] = _as_fitness(np, score, ()), 0
                endings.append(copy.copy(ending))
                heartbeat.finished()
        if not (chunk.rules.descriptors and endings):
            return outcome
        endings += endings[-1:] * (jobs - len(endings))  # pad for the jobs left at the deadline
        return outcome._replace(descriptors=as_descriptors(np, endings, jobs))


class BatchedEvaluator(Evaluator):
    """Calls fitness(population) in this process, which gives a number for each genome."""

    name = "batched"

    def __init__(self, fitness: Source, descriptors: Descriptors) -> None:
        self._fitness, self._descriptors = fitness, descriptors
        self._deadline = math.inf

    def stop_in(self, seconds: float) -> None:
        self._deadline = time.perf_counter() + seconds

    def test(
        self, population: Population, interface: Interface, seeds: Seeds, noise: Array | None = None
    ) -> Outcome:
        outcomes: list[Outcome] = []
        for seed in seeds:
            if len(outcomes) >= FEWEST_TESTED and time.perf_counter() > self._deadline:
                break
            outcomes.append(self.play(population, interface, [seed]))
        return Outcome(*(np.concatenate(arrays, axis=1) for arrays in zip(*outcomes, strict=True)))

    def play(
        self, population: Population, interface: Interface, seeds: Seeds, noise: Array | None = None
    ) -> Outcome:
        xp, size, endings = population.device.xp, len(population), []
        outcome = Outcome.blank(xp, size, 0, (len(seeds), 0, 0))
        returns = xp.empty((size, len(seeds)), np.float64)
        with generators_restored(), users_code("the fitness function"):
            for episode, seed in enumerate(seeds):
                seed_generators(seed)
                given = handed_over(population, interface)
                fitness, ending = _split_answer(self._fitness.value(given), self._descriptors)
                returns[:, episode] = _as_fitness(xp, fitness, (size,))
                if self._descriptors:
                    endings.append(as_descriptors(xp, ending, size).copy())
        descriptors = np.stack(endings, axis=1) if endings else outcome.descriptors
        return outcome._replace(returns=returns, descriptors=descriptors)


def is_deterministic(task: Task, layout: Layout, device: Device) -> bool:
    """Return whether a few random networks each get the same score for every seed.

    If all the networks score alike, that proves nothing, and the result is false.
    """
    probes = Population(layout, device.xp.asarray(trial_genes(layout, 4)), device)
    # Play in two calls: the first starts the workers, so the second times only the function.
    calls = (task.evaluator.play(probes, task.traits.interface, seeds) for seeds in ([0, 1], [2]))
    returns = np.concatenate([device.to_host(outcome.returns) for outcome in calls], axis=1)
    networks_differ = len(np.unique(returns)) > 1
    return networks_differ and np.array_equal(returns, returns[:, [1, 2, 0]], equal_nan=True)


def _split_answer(answer: Any, wanted: Descriptors) -> tuple[Any, Any]:
    """Return the fitness and the descriptors, or None for those, from a function's result."""
    if type(answer) is tuple and len(answer) == 2 and np.ndim(answer[1]) > 0:
        return answer
    if wanted:
        raise undescribed("return (fitness, [descriptor, ...])")
    return answer, None


def _as_fitness(xp: ArrayLibrary, value: Any, shape: tuple[int, ...]) -> Any:
    try:
        fitness = xp.asarray(value, dtype=np.float64)
    except (TypeError, ValueError):
        fitness = None
    if fitness is None or value is None or fitness.size != np.prod(shape):
        wanted = f"one number for each of the {shape[0]} networks" if shape else "one number"
        got = f"the shape {value.shape}" if hasattr(value, "shape") else f"{value!r:.60}"
        raise BrokenContract(f"it returned {got}; return {wanted}")
    return fitness.reshape(shape)
