"""The unit of work for another process, here or on a cluster: a chunk of whole episodes."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from ...arrays import Array, ArrayLibrary
from ...errors import EvoError
from ...kernels.device import Outcome
from ...network.interface import Interface
from ...network.population import Population
from ..task import Descriptors, Evaluator, Seeds, zero_noise

_CHUNK_BYTES = 2**24
UNEVEN = "the task's descriptors are not a row of numbers for each network, all of one length"


@dataclass(frozen=True)
class Rules:
    """How environments are played. A fitness function heeds only `descriptors`."""

    max_steps: int = sys.maxsize
    slots: int = 1  # how many are stepped side by side
    rebuild: bool = False  # make a new one for each episode
    descriptors: Descriptors = None


@dataclass(frozen=True)
class Chunk:
    """Job j is one episode of genes[genomes[j]], from seeds[j] and with noise[j]."""

    genes: Array
    genomes: Array
    seeds: list[int]
    noise: Array  # [job, recorded step, output]
    interface: Interface
    rules: Rules

    def blank_outcome(self) -> Outcome:
        blank = Outcome.blank(np, 1, self.interface.inputs, self.noise.shape)
        return Outcome(*(array[0] for array in blank))


def as_descriptors(xp: ArrayLibrary, given: Any, count: int) -> Array:
    """[count, descriptor], from what a user's code gave for so many episodes."""
    try:
        descriptors = xp.asarray(given, dtype=np.float32)
    except (TypeError, ValueError):
        raise EvoError(UNEVEN) from None
    if descriptors.ndim not in (1, 2) or len(descriptors) != count:
        raise EvoError(UNEVEN)
    return descriptors.reshape(count, -1)


class Heartbeat(Protocol):
    """Told what a scorer is doing, for whoever would see it hang or die."""

    def calling(self, seed: int) -> None:
        """The user's code is about to be called, for the episode with this seed."""

    def finished(self) -> None:
        """An episode has ended."""


class Scorer(Protocol):
    """Plays the episodes of a chunk, in whichever process holds it."""

    def __call__(self, chunk: Chunk, heartbeat: Heartbeat) -> Outcome:
        """The outcome's arrays have one leading axis, the job."""

    def close(self) -> None:
        return None


class Pool(Protocol):
    """Processes that each hold a scorer."""

    size: int

    def grain(self, jobs: int) -> int:
        """Of so many jobs, the fewest that are worth the cost of a chunk."""
        return 1

    def map(self, chunks: Iterator[Chunk], jobs: int) -> list[Outcome]:
        """Each chunk's outcome, in order. `jobs` is how many they hold in all."""

    def close(self) -> None: ...


class PooledEvaluator(Evaluator):
    """An evaluator that hands all its episodes to a pool."""

    def __init__(self, name: str, pool: Pool, rules: Rules) -> None:
        self.name, self._pool, self._rules = name, pool, rules

    def play(
        self, population: Population, interface: Interface, seeds: Seeds, noise: Array | None = None
    ) -> Outcome:
        return play_in_chunks(self._pool, population, interface, seeds, self._rules, noise)

    def close(self) -> None:
        self._pool.close()


def play_in_chunks(
    pool: Pool,
    population: Population,
    interface: Interface,
    seeds: Seeds,
    rules: Rules,
    noise: Array | None = None,
    shared: bool = True,
) -> Outcome:
    """Unless `shared`, one member of the pool plays everything."""
    genes, total = population.device.to_host(population.genes), len(population) * len(seeds)
    noise = zero_noise(interface, len(seeds)) if noise is None else noise
    most = max(1, _CHUNK_BYTES // genes[0].nbytes) * len(seeds)

    def chunks() -> Iterator[Chunk]:
        first, grain = 0, pool.grain(total)
        while first < total:
            # Chunks shrink towards the end, so that workers finish together.
            left = total - first
            share = max(left // (2 * pool.size), grain) if shared and pool.size > 1 else left
            genomes, episodes = np.divmod(first + np.arange(min(share, left, most)), len(seeds))
            needed, chosen = genes[genomes[0] : genomes[-1] + 1], [seeds[e] for e in episodes]
            yield Chunk(needed, genomes - genomes[0], chosen, noise[episodes], interface, rules)
            first += len(genomes)

    outcomes = pool.map(chunks(), total)
    if len({outcome.descriptors.shape[1] for outcome in outcomes}) > 1:
        raise EvoError(UNEVEN)
    joined = map(np.concatenate, zip(*outcomes, strict=True))
    shaped = (array.reshape(len(genes), len(seeds), *array.shape[1:]) for array in joined)
    return Outcome(*map(population.device.xp.asarray, shaped))
