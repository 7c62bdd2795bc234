"""The CPU as a device: NumPy arrays, and kernels on every core that the process may use."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from ...arrays import ArrayLibrary
from ..architecture import Architecture, tiling
from ..device import Episodes, Outcome
from ..dynamics import Dynamics
from ..host import available_cores, host_memory
from ..scalar import Array, Scalar
from . import rows as on_rows
from .fill import fill_kernel
from .lane_layout import fastest_layout, is_dense, rounds
from .lanes import LANES
from .networks import by_tiles
from .rollout import rollout_kernel
from .threads import share

_fill_kernel = cache(fill_kernel)
_rollout_kernel = cache(rollout_kernel)
_kernels_by_tiles = cache(on_rows.by_tiles)
_OPERATOR_COST = 10  # in multiply-adds, for one gene
_JOBS_TO_SHARE, _BATCHES_PER_JOB = 16, 8

# Having freed a block this large, glibc stops handing smaller ones back to the system. Faulting
# their pages in again would take longer than the arithmetic on them.
np.empty(2**24, np.uint8)


class Cpu:
    name = "cpu"
    remark = ""
    default_population = 1024
    genes_at_once = 2**23
    xp: ArrayLibrary = np

    def __init__(self, threads: int | None = None) -> None:
        self.threads = threads or available_cores()
        self.description = f"cpu ({self.threads} thread{'s' * (self.threads > 1)})"

    def to_host(self, array: Array) -> Array:
        return array

    def free_bytes(self) -> int:
        return host_memory()

    def fill(
        self,
        out: Array,
        function: Scalar,
        *args: Any,
        changes: Scalar | None = None,
        reads: int = 1,
    ) -> None:
        rows, columns = out.shape
        share(
            _fill_kernel(function, changes),
            out,
            args,
            threads=self.threads,
            jobs=rows,
            grain=max(1, 2**14 // (columns * reads)),
            job_cost=columns * reads * _OPERATOR_COST,
        )

    def forward(self, architecture: Architecture, genes: Array, rows: Array) -> Array:
        # Rows lie side by side in memory, so that NumPy too works along them.
        out = np.empty((len(genes), architecture.results, rows.shape[1]), np.float32)
        forward, _, networks = _row_kernels(architecture, genes)
        self._share_rows(forward, networks, rows, out)
        return out.transpose(0, 2, 1)

    def backward(
        self, architecture: Architecture, genes: Array, rows: Array, gradient: Array
    ) -> Array:
        given = np.require(gradient.transpose(0, 2, 1), np.float32, ["C", "W"])
        (_, backward, networks), parts = _row_kernels(architecture, genes), _parts(genes, rows)
        out = np.empty((len(genes) * parts, *networks[0].shape[1:]), np.float32)
        self._share_rows(backward, networks, rows, given, out)
        out = out.reshape(len(genes), parts, *genes.shape[1:])
        return out[:, 0] if parts == 1 else out.sum(axis=1)

    def rollouts(
        self, dynamics: Dynamics, architecture: Architecture, genes: Array, episodes: Episodes
    ) -> Outcome:
        outcome = Outcome.blank(
            np, len(genes), dynamics.inputs, episodes.noise.shape, dynamics.described
        )
        given = episodes.starts, episodes.centres, episodes.gains, episodes.noise
        count = len(episodes.starts)
        network, groups = fastest_layout(architecture, genes, count)
        genes = genes.reshape(len(genes), -1) if network is by_tiles else genes
        networks = genes, tuple(tiling(architecture, LANES)), architecture.hidden, groups
        share(
            _rollout_kernel(dynamics, network, architecture.mixed),
            *(*networks, self.threads, *given, episodes.max_steps, *outcome[:5]),
            threads=self.threads,
            jobs=len(genes) * rounds(count, groups),
            grain=groups,
            job_cost=LANES // groups * episodes.max_steps * genes[0].size,
            meanwhile=episodes.meanwhile,
        )
        return outcome

    def _share_rows(
        self, function: Callable[..., None], networks: tuple[Any, ...], rows: Array, *arrays: Array
    ) -> None:
        genes = networks[0]
        batches, parts = on_rows.in_batches(rows), _parts(genes, rows)
        cost = genes[0].size * (1 + 4 * batches.shape[1] // parts)
        share(
            function,
            *(*networks, batches, parts, *arrays),
            threads=self.threads,
            jobs=len(genes) * parts,
            grain=max(1, 2**15 // cost),
            job_cost=cost,
        )


def _row_kernels(architecture: Architecture, genes: Array) -> tuple[Any, Any, tuple[Any, ...]]:
    """The forward and the backward kernel, and the networks as those take them."""
    if not is_dense(architecture, genes):
        return on_rows.forward_by_links, on_rows.backward_by_links, (genes, architecture.hidden)
    flat, tiles = genes.reshape(len(genes), -1), tuple(tiling(architecture, LANES))
    return *_kernels_by_tiles(architecture.mixed), (flat, tiles, architecture.hidden)


def _parts(genes: Array, rows: Array) -> int:
    """Into how many jobs a genome's rows are cut. The threads have no say, or sums would differ."""
    return int(
        max(1, min(_JOBS_TO_SHARE // len(genes), rows.shape[1] // LANES // _BATCHES_PER_JOB))
    )
