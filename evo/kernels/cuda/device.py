"""An NVIDIA GPU as a device: CuPy arrays that stay on it, and the launches of its kernels."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import product
from typing import Any, NamedTuple, cast

import numpy as np

from ...arrays import ArrayLibrary
from ...compiler.environment import Dynamics
from ..architecture import Architecture
from ..cpu.device import begun
from ..device import Answer, Device, Episodes, Outcome
from ..opponents import shared_by
from ..scalar import Array, Integer, Scalar, scalar
from ..transitions import Collection, Environments, Transitions, start_for
from . import fused, kernels
from .driver import GENOMES_PER_MULTIPROCESSOR
from .libraries import cupy, launch, raw_kernel, wait
from .network import Network, pack
from .rows import Pass, chain_kernel
from .text import WARP

# The next three limits aim to keep a launch to about half a second on a small card.
CYCLES_PER_LAUNCH = 2**29
WORK_PER_LAUNCH = 2**35  # in genes read
THREADS_PER_LAUNCH = 2**22
PACKED_GENES = 2**26  # 256 MiB: a larger population is packed piece by piece
ROOM_WORDS = 2**29  # 2 GiB, for the episodes of a launch that are too large for local memory
VALUES_AT_ONCE = 2**24  # nodes times rows in one pass, all of which must be in memory
RECORDED_VALUES = 2**28  # 1 GiB of transitions; an iteration of PPO holds a few copies
_PRODUCT_SPEED = 8  # how many times faster a matrix product reads genes than other kernels
_FEWEST_JOBS = 2**11  # a launch with fewer jobs takes just as long, on any card
_BLOCKS_AT_ONCE = 4  # resident blocks per multiprocessor, if threads use the most registers


class Cuda:
    name = "cuda"
    remark = ""
    genes_at_once = PACKED_GENES

    def __init__(self) -> None:
        self.xp: ArrayLibrary = cupy
        card = cupy.cuda.runtime.getDeviceProperties(cupy.cuda.runtime.getDevice())
        self.description = f"cuda ({card['name'].decode()})"
        self.default_population: int = card["multiProcessorCount"] * GENOMES_PER_MULTIPROCESSOR
        self._blocks: int = card["multiProcessorCount"] * _BLOCKS_AT_ONCE
        self._queued_work = 0
        self._fill_kernel, self._chain_kernel = cache(kernels.fill_kernel), cache(chain_kernel)
        self._loaded, self._tables = cache(_loaded), cache(lambda own: cupy.asarray(own.tables))

    def to_host(self, array: Array) -> Array:
        return cast(Array, cupy.asnumpy(array))

    def free_bytes(self) -> int:
        free, _ = cupy.cuda.runtime.memGetInfo()
        return int(max(0, free + cupy.get_default_memory_pool().free_bytes() - 4 * PACKED_GENES))

    def learners_at_once(self, values: int) -> int:
        return max(1, RECORDED_VALUES // values)

    def side_by_side(self, jobs: Sequence[Callable[[Device], Answer]]) -> list[Answer]:
        return [job(self) for job in jobs]

    def fill(
        self,
        out: Array,
        function: Scalar,
        *args: Any,
        changes: Scalar | None = None,
        reads: int = 1,
    ) -> None:
        launch(self._fill_kernel(function, len(args)), out.size, out, *args)

    def forward(self, architecture: Architecture, genes: Array, rows: Array) -> Array:
        count = rows.shape[1]
        out = cupy.empty((len(genes), count, architecture.results), np.float32)
        if architecture.layers:
            for genomes, some, own in self._passes(architecture, genes, rows):
                out[genomes, some] = own.through_layers().swapaxes(1, 2)
            return cast(Array, out)
        kernel, rows = self._loaded(fused.for_rows, architecture), cupy.ascontiguousarray(rows)
        for genomes, part in self._parts(kernel, genes, count):
            given = np.int64(count), np.int32(len(rows) == 1), _rows_of(genomes, rows)
            part.start(*given, out[genomes])
            self._pace(part.jobs * kernel.code.work)
        return cast(Array, out)

    def forward_and_back(
        self, architecture: Architecture, genes: Array, rows: Array
    ) -> tuple[Array, Callable[[Array], Array]]:
        given = architecture, genes, rows
        return self.forward(*given), partial(self._backward, *given)

    def _backward(
        self, architecture: Architecture, genes: Array, rows: Array, gradient: Array
    ) -> Array:
        out = cupy.zeros(genes.shape, np.float32)
        for genomes, some, own in self._passes(architecture, genes, rows):
            deltas = cupy.zeros(own.sums.shape, np.float32)
            deltas[:, -architecture.results :] = gradient[genomes, some].swapaxes(1, 2)
            if architecture.layers:
                own.through_layers()
                own.back_through_layers(deltas)
            else:
                sizes = architecture.inputs, architecture.hidden, architecture.mixed
                arrays = genes[genomes], own.values, own.sums, deltas
                launch(self._chain_kernel(*sizes), deltas[:, 0].size, *arrays)
            own.add_gradient(deltas, out[genomes])
        return cast(Array, out)

    def rollouts(
        self, dynamics: Dynamics, architecture: Architecture, genes: Array, episodes: Episodes
    ) -> Outcome:
        count, recorded, _ = shape = episodes.noise.shape
        outcome = Outcome.blank(cupy, len(genes), dynamics.inputs, shape, dynamics.described)
        kernel, task = self._prepared("rollouts", dynamics, architecture, episodes)
        seats, words = _rounded_up(count, kernel.together), len(dynamics.kept)
        sizes = map(np.int32, (seats, count, episodes.max_steps, recorded))
        rules = *task, *sizes, _floats(episodes.noise)
        for genomes, part in self._parts(kernel, genes, seats, words):
            # Blocks that do not fit on the card together run in waves, which divide the launch's
            # budget of cycles between them.
            waves = -(-part.blocks // self._blocks)
            live, paused = cupy.ones(part.jobs, np.int32), cupy.empty((part.jobs, words), np.int32)
            given = part.rooms(), *rules, np.int64(CYCLES_PER_LAUNCH // waves), live, paused
            while True:
                part.start(*given, *(array[genomes] for array in outcome[:-1]))
                if episodes.meanwhile:
                    episodes.meanwhile()
                if not live.any():
                    break
        return outcome

    def collect(
        self,
        dynamics: Dynamics,
        architecture: Architecture,
        genes: Array,
        how: Collection,
        environments: Environments,
        batch: Transitions,
    ) -> None:
        """Collect transitions, in launches sized by an estimate of their work.

        Timing the launches instead would make the host wait for the GPU.
        """
        learners, rows, count = batch.rewards.shape
        kernel, task = self._prepared("collect", dynamics, architecture, how)
        drawn = cupy.empty((learners, rows * count), np.int32)
        draws = map(np.int32, (how.first_learner, count, len(how.starts)))
        self.fill(drawn, _draw_start, how.key, *draws)
        rules = *task, *map(np.int32, (count, rows, how.max_steps)), _floats(how.output_scaling)
        for genomes, part in self._parts(kernel, genes, count):
            arrays, rooms = [own[genomes] for own in (drawn, *environments, *batch)], part.rooms()
            work = kernel.code.work * max(part.jobs, _FEWEST_JOBS)
            stretch = max(1, WORK_PER_LAUNCH // work)
            for first in range(0, rows, stretch):
                last = min(first + stretch, rows)
                part.start(rooms, *rules, np.int32(first), np.int32(last), *arrays)
                self._pace((last - first) * work)

    def _prepared(
        self, name: str, dynamics: Dynamics, architecture: Architecture, how: Episodes | Collection
    ) -> tuple["_Kernel", tuple[Array, ...]]:
        """Return a kernel, and its starts, tables, shared floats and packed opponents."""
        others = how.opponents if how.opponents and len(how.opponents.genes) else None
        # With no opponents yet, assume that they will have the network's own architecture. They
        # usually do, so the same kernel can be reused once they exist.
        theirs = others.architecture if others else architecture
        kernel = self._loaded(fused.for_episodes, name, dynamics, architecture, theirs)
        shared = cupy.asarray(shared_by(dynamics, how.scaling, how.max_steps, how.opponents))
        rivals = cupy.empty(0, np.float32)
        if others and (rival := kernel.code.rival):
            rivals = self._packed(rival, cupy.asarray(rival.order), _floats(others.genes))
        return kernel, (cupy.asarray(begun(dynamics, how)), self._tables(dynamics), shared, rivals)

    def _pace(self, work: int) -> None:
        """Wait for the GPU once WORK_PER_LAUNCH is queued, so that Ctrl-C takes effect soon."""
        self._queued_work += work
        if self._queued_work >= WORK_PER_LAUNCH:
            self._queued_work = 0
            wait()

    def _parts(
        self, kernel: "_Kernel", genes: Array, seats: int, words: int = 0
    ) -> Iterator[tuple[slice, "_Part"]]:
        """Split the work into launches, and yield each with its slice of the genomes.

        Each genome has `seats` jobs, and each job needs `words` of memory to save its state when it
        is paused.
        """
        code, piece = kernel.code, max(1, PACKED_GENES // len(kernel.order))
        # Fewer jobs than the card runs at once would take no less time.
        most = max(WORK_PER_LAUNCH // code.work, self._blocks * code.block // code.network.team)
        most = min(most, THREADS_PER_LAUNCH, PACKED_GENES // max(1, words))
        # The jobs' global memory may take a quarter of the free memory, up to ROOM_WORDS, and
        # always the PACKED_GENES words that `free_bytes` holds back.
        if code.room:
            most = min(
                most, max(PACKED_GENES, min(ROOM_WORDS, self.free_bytes() // 16)) // code.room
            )
        most = _rounded_up(max(1, most), kernel.together)
        for first in range(0, len(genes), piece):
            genomes = slice(first, first + piece)
            packed = self._packed(code.network, kernel.order, genes[genomes])
            total = len(genes[genomes]) * seats
            for first_job in range(0, total, most):
                yield genomes, _Part(kernel, packed, first_job, min(most, total - first_job))

    def _packed(self, network: Network, order: Array, genes: Array) -> Array:
        count, interleaved = len(genes), network.interleaved
        packed = cupy.empty((-(-count // interleaved), len(order) * interleaved), np.float32)
        self.fill(packed, pack, genes.reshape(count, -1), order, np.int32(interleaved))
        return cast(Array, packed)

    def _passes(
        self, architecture: Architecture, genes: Array, rows: Array
    ) -> Iterator[tuple[slice, slice, Pass]]:
        """Cut a pass over rows into pieces that fit in memory, as (genomes, rows, their pass)."""
        nodes = architecture.inputs + architecture.targets
        most = max(1, min(VALUES_AT_ONCE // nodes, WORK_PER_LAUNCH // architecture.genes))
        stretch = max(1, min(rows.shape[1], most))
        piece = max(1, min(most // stretch, PACKED_GENES // architecture.genes))
        for first, row in product(range(0, len(genes), piece), range(0, rows.shape[1], stretch)):
            genomes, some = slice(first, first + piece), slice(row, row + stretch)
            given = genes[genomes], _rows_of(genomes, rows)[:, some]
            yield genomes, some, Pass(self, architecture, *given)
            self._pace(given[0].size * given[1].shape[1] // _PRODUCT_SPEED)


class _Kernel(NamedTuple):
    code: fused.Fused
    start: Callable[..., None]
    order: Array  # `code.network.order`, copied to the GPU

    @property
    def together(self) -> int:
        """The number of consecutive jobs that must have one genome, since they share a block."""
        team = self.code.network.team
        return WARP // team if team > 1 else 1


class _Part(NamedTuple):
    """The jobs of one launch."""

    kernel: _Kernel
    packed: Array
    first_job: int
    jobs: int

    @property
    def blocks(self) -> int:
        return -(-self.jobs * self.kernel.code.network.team // self.kernel.code.block)

    def rooms(self) -> Array:
        words = _rounded_up(self.jobs, WARP) * self.kernel.code.room
        return cast(Array, cupy.empty(words, np.int32))

    def start(self, *args: Any) -> None:
        jobs = np.int64(self.first_job), np.int32(self.jobs)
        self.kernel.start(self.blocks, self.packed, *jobs, *args)


def _loaded(make: Callable[..., fused.Fused], *given: Any) -> _Kernel:
    code = make(*given)
    start = raw_kernel(code.source, code.name, code.block)
    return _Kernel(code, start, cupy.asarray(code.network.order))


@scalar
def _draw_start(
    learner: Integer, row: Integer, key: Integer, first: Integer, count: Integer, starts: Integer
) -> Integer:
    return start_for(key, (first + learner) * count + row % count, row // count, starts)


def _floats(host: Array) -> Array:
    """Copy to the GPU as contiguous float32, since C would misread any other type or order."""
    return cast(Array, cupy.asarray(np.ascontiguousarray(host, np.float32)))


def _rounded_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def _rows_of(genomes: slice, rows: Array) -> Array:
    return rows if len(rows) == 1 else rows[genomes]
