"""An NVIDIA GPU as a device: CuPy arrays that stay on it, and numba-cuda kernels."""

from collections.abc import Iterator
from functools import cache
from typing import Any, cast

import numpy as np

from ...arrays import ArrayLibrary
from ..device import Episodes, Outcome, is_mixed, result_count
from ..dynamics import Dynamics
from ..scalar import Array, Scalar
from . import kernels
from .libraries import cupy, launch, wait
from .network import WARP, pack, packing_order

# Work is counted in genes read. These keep a launch to about half a second on a small card.
WORK_PER_THREAD = 2**24
WORK_PER_LAUNCH = 2**35
THREADS_PER_LAUNCH = 2**22
PACKED_GENES = 2**26  # 256 MiB: a larger population is packed piece by piece
_THREADS_TO_FILL = 2**16
_PHYSICS_WORK = 200
_GENOMES_PER_MULTIPROCESSOR = 512  # at four episodes each, all the threads that one can hold

Sizes = tuple[int, int, int, bool]  # inputs, hidden, outputs, and whether activations are mixed


class Cuda:
    name = "cuda"
    remark = ""

    def __init__(self) -> None:
        self.xp: ArrayLibrary = cupy
        card = cupy.cuda.runtime.getDeviceProperties(cupy.cuda.runtime.getDevice())
        self.description = f"cuda ({card['name'].decode()})"
        self.default_population: int = card["multiProcessorCount"] * _GENOMES_PER_MULTIPROCESSOR
        self._fill_kernel = cache(kernels.fill_kernel)
        self._forward_kernel = cache(kernels.forward_kernel)
        self._backward_kernel = cache(kernels.backward_kernel)
        self._rollout_kernel = cache(kernels.rollout_kernel)
        self._packing_order = cache(lambda *sizes: cupy.asarray(packing_order(*sizes)))

    def to_host(self, array: Array) -> Array:
        return cast(Array, cupy.asnumpy(array))

    def free_bytes(self) -> int:
        free, _ = cupy.cuda.runtime.memGetInfo()
        return int(max(0, free + cupy.get_default_memory_pool().free_bytes() - 4 * PACKED_GENES))

    def fill(
        self,
        out: Array,
        function: Scalar,
        *args: Any,
        changes: Scalar | None = None,
        reads: int = 1,
    ) -> None:
        launch(self._fill_kernel(function, len(args)), out.size, out, *args)

    def forward(self, genes: Array, hidden: int, rows: Array) -> Array:
        sizes, count = _sizes(genes, rows.shape[2], hidden), rows.shape[1]
        out = cupy.empty((len(genes), count, result_count(genes, hidden)), np.float32)
        kernel = self._forward_kernel(*sizes)
        for genomes, packed, first_job, jobs in self._launches(genes, sizes, count, 1):
            launch(kernel, jobs, packed, first_job, jobs, _rows_of(genomes, rows), out[genomes])
            wait()
        return cast(Array, out)

    def backward(self, genes: Array, hidden: int, rows: Array, gradient: Array) -> Array:
        kernel, given = (
            self._backward_kernel(rows.shape[2], hidden, is_mixed(genes, rows.shape[2], hidden)),
            cupy.ascontiguousarray(gradient, np.float32),
        )
        count, size = rows.shape[1], genes.size // len(genes)
        parts = max(1, min(count, _THREADS_TO_FILL // len(genes), PACKED_GENES // genes.size))
        piece = max(1, min(PACKED_GENES // (parts * size), THREADS_PER_LAUNCH // parts))
        work = min(WORK_PER_THREAD, WORK_PER_LAUNCH // (parts * min(piece, len(genes))))
        stretch = parts * max(1, work // (3 * size))
        out = cupy.empty(genes.shape, np.float32)
        for first in range(0, len(genes), piece):
            genomes = slice(first, first + piece)
            sums = cupy.zeros((len(out[genomes]), size, parts), np.float32)
            arrays = genes[genomes], _rows_of(genomes, rows), given[genomes]
            for row in range(0, count, stretch):
                launch(kernel, len(sums) * parts, *arrays, row, min(row + stretch, count), sums)
                wait()
            out[genomes] = sums.sum(axis=2).reshape(-1, *genes.shape[1:])
        return cast(Array, out)

    def rollouts(
        self, dynamics: Dynamics, genes: Array, hidden: int, episodes: Episodes
    ) -> Outcome:
        sizes = _sizes(genes, dynamics.inputs, hidden)
        (count, kept, _), max_steps = episodes.noise.shape, episodes.max_steps
        outcome = Outcome.blank(
            cupy, len(genes), dynamics.inputs, episodes.noise.shape, dynamics.described
        )
        kernel = self._rollout_kernel(dynamics, hidden, sizes[-1])
        given = [cupy.asarray(host) for host in (episodes.starts, episodes.centres, episodes.gains)]
        stretch = min(max_steps, max(1, WORK_PER_THREAD // self._work_per_pass(sizes)))
        # An empty array has no address to pass.
        unused = [cupy.empty((1,) * axes, np.float32) for axes in (3, 4, 3)]
        noise = cupy.asarray(episodes.noise)

        for genomes, packed, first_job, jobs in self._launches(genes, sizes, count, stretch):
            paused = cupy.empty((jobs, dynamics.state_size), np.float32)
            live = cupy.empty(jobs, np.int32)
            recorded = (
                (noise, outcome.inputs[genomes], outcome.rewards[genomes]) if kept else unused
            )
            results = (
                paused,
                live,
                outcome.returns[genomes],
                outcome.steps[genomes],
                outcome.descriptors[genomes] if dynamics.described else unused[0],
                kept,
                *recorded,
            )
            for first_step in range(0, max_steps, stretch):
                if first_step and not live.any():
                    break
                span = first_step, min(first_step + stretch, max_steps)
                launch(kernel, jobs, packed, first_job, jobs, *given, *span, *results)
                if episodes.meanwhile:
                    episodes.meanwhile()
                wait()
        return outcome

    def _launches(
        self, genes: Array, sizes: Sizes, cases: int, passes: int
    ) -> Iterator[tuple[slice, Array, int, int]]:
        """Cut the work into (genomes, their packed genes, first job, jobs)."""
        order = self._packing_order(*sizes)
        piece = max(1, PACKED_GENES // len(order))
        work_per_job = passes * self._work_per_pass(sizes)
        most_jobs = min(THREADS_PER_LAUNCH, max(1, WORK_PER_LAUNCH // work_per_job))
        for first in range(0, len(genes), piece):
            genomes = slice(first, first + piece)
            count = len(genes[genomes])
            packed = cupy.empty((-(-count // WARP), len(order) * WARP), np.float32)
            self.fill(packed, pack, genes[genomes].reshape(count, -1), order)
            for first_job in range(0, count * cases, most_jobs):
                yield genomes, packed, first_job, min(most_jobs, count * cases - first_job)

    def _work_per_pass(self, sizes: Sizes) -> int:
        return len(self._packing_order(*sizes)) + _PHYSICS_WORK


def _rows_of(genomes: slice, rows: Array) -> Array:
    return rows if len(rows) == 1 else rows[genomes]


def _sizes(genes: Array, inputs: int, hidden: int) -> Sizes:
    return inputs, hidden, genes.shape[2] - hidden, is_mixed(genes, inputs, hidden)
