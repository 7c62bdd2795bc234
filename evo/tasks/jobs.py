"""The unit of work for code that runs in Python: a chunk of whole episodes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from ..errors import EvoError
from ..kernels.device import Outcome
from ..kernels.scalar import Array
from ..network.interface import Interface
from ..network.population import Population
from .task import Descriptors, silence

_CHUNK_BYTES = 2**24
UNEVEN = "the task's descriptors are not a list of numbers of one length; make them so"


@dataclass(frozen=True)
class Rules:
    """How environments are played. A fitness function heeds only `descriptors`."""

    max_steps: int = 0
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


def as_descriptors(xp: Any, given: Any, count: int) -> Array:
    """[count, descriptor], from what a user's code gave for so many episodes."""
    try:
        descriptors = xp.asarray(given, dtype=np.float32)
    except (TypeError, ValueError):
        raise EvoError(UNEVEN) from None
    if descriptors.ndim not in (1, 2) or len(descriptors) != count:
        raise EvoError(UNEVEN)
    return descriptors.reshape(count, -1)


class Beacon(Protocol):
    """Told what a scorer is doing, for whoever would see it hang or die."""

    def calling(self, seed: int) -> None:
        """The user's code is about to be called, for the episode with this seed."""

    def finished(self) -> None:
        """An episode has ended."""


class Scorer(Protocol):
    def __call__(self, chunk: Chunk, beacon: Beacon) -> Outcome:
        """The outcome's arrays have one leading axis, the job."""

    def close(self) -> None: ...


class Pool(Protocol):
    size: int

    def map(self, chunks: Iterator[Chunk], jobs: int) -> list[Outcome]:
        """Each chunk's outcome, in order. `jobs` is how many they hold in all."""

    def close(self) -> None: ...


def play_in_chunks(
    pool: Pool,
    population: Population,
    interface: Interface,
    seeds: Sequence[int],
    rules: Rules,
    noise: Array = None,
    shared: bool = True,
) -> Outcome:
    """Unless `shared`, one member of the pool plays everything."""
    genes, total = population.device.to_host(population.genes), len(population) * len(seeds)
    noise = silence(interface, len(seeds)) if noise is None else noise
    most = max(1, _CHUNK_BYTES // genes[0].nbytes) * len(seeds)

    def chunks() -> Iterator[Chunk]:
        first = 0
        while first < total:
            # Chunks shrink towards the end, so that workers finish together.
            share = (
                (total - first) // (2 * pool.size) if shared and pool.size > 1 else total - first
            )
            genomes, episodes = np.divmod(first + np.arange(min(max(1, share), most)), len(seeds))
            needed, chosen = genes[genomes[0] : genomes[-1] + 1], [seeds[e] for e in episodes]
            yield Chunk(needed, genomes - genomes[0], chosen, noise[episodes], interface, rules)
            first += len(genomes)

    outcomes = pool.map(chunks(), total)
    if len({outcome.descriptors.shape[1] for outcome in outcomes}) > 1:
        raise EvoError(UNEVEN)
    joined = map(np.concatenate, zip(*outcomes, strict=True))
    shaped = (array.reshape(len(genes), len(seeds), *array.shape[1:]) for array in joined)
    return Outcome(*map(population.device.xp.asarray, shaped))
