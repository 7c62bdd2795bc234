"""The forward and backward pass of a population over rows of data, on the CPU's threads."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..architecture import Architecture, tiling
from ..scalar import Array
from .lane_layout import is_dense
from .lanes import LANES
from .launching import kernel
from .threads import share

_JOBS_TO_SHARE, _BATCHES_PER_JOB = 16, 32


class RowPass:
    def __init__(self, architecture: Architecture, genes: Array, rows: Array, threads: int) -> None:
        self._architecture, self._genes, self._threads = architecture, genes, threads
        self._rows, columns = rows.shape[1], rows.swapaxes(1, 2)
        is_by_column = columns.flags.c_contiguous and not rows.flags.c_contiguous
        shape = len(rows), -(-self._rows // LANES), rows.shape[2] * LANES
        self._batches = np.empty(shape, np.float32)
        self._batches[:, -1:] = 0
        if is_by_column:
            kernel("rows.columns_in_batches")(columns, self._batches)
        else:
            kernel("rows.in_batches")(rows, self._batches)
        # The number of jobs into which each genome's rows are split. It must not depend on the
        # number of threads, or the rounding of the gradient's sums would too.
        batches = self._rows // LANES
        self._parts = max(1, min(_JOBS_TO_SHARE // len(genes), batches // _BATCHES_PER_JOB))

    def forward(self, keep: bool) -> Array:
        """Return results[population, row, result]. With `keep`, store what `backward` needs."""
        architecture, genes = self._architecture, self._genes
        self._networks: tuple[Any, ...] = genes, architecture.hidden
        forward, self._backward = kernel("rows.forward_by_links"), kernel("rows.backward_by_links")
        if is_dense(architecture, genes):
            forward = kernel("rows.forward_by_tiles", architecture.mixed)
            self._backward = kernel("rows.backward_by_tiles", architecture.mixed)
            width = keep * architecture.hidden * (1 + architecture.mixed) * LANES
            kept = np.empty((len(genes), self._batches.shape[1], width), np.float32)
            tiles = tuple(tiling(architecture, LANES))
            self._networks = genes.reshape(len(genes), -1), tiles, architecture.hidden, kept
        # The row axis is contiguous in memory, so that NumPy also vectorises along it.
        out = np.empty((len(genes), architecture.results, self._rows), np.float32)
        self._share(forward, out)
        return out.transpose(0, 2, 1)

    def backward(self, gradient: Array) -> Array:
        given = np.require(gradient.transpose(0, 2, 1), np.float32, ["C", "W"])
        (count, *shape), parts = self._genes.shape, self._parts
        out = np.empty((count * parts, *self._networks[0].shape[1:]), np.float32)
        self._share(self._backward, given, out)
        by_part = out.reshape(count, parts, *shape)
        return by_part[:, 0] if parts == 1 else by_part.sum(axis=1)

    def _share(self, work: Callable[..., int], *arrays: Array) -> None:
        cost = self._architecture.genes * (1 + 4 * self._batches.shape[1] // self._parts)
        share(
            work,
            *(*self._networks, self._batches, self._parts, *arrays),
            threads=self._threads,
            jobs=len(self._genes) * self._parts,
            grain=max(1, 2**15 // cost),
            # `cost` counts vector multiply-adds, and a core runs several of those at once.
            job_cost=cost // 4,
        )
