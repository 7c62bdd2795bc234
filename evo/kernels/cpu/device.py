"""The CPU as a device: NumPy arrays, and kernels on every core that the process may use."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from ..device import Episodes, Outcome
from ..dynamics import Dynamics
from ..host import available_cores, host_memory
from ..scalar import Array
from .block import forward_rows
from .compiling import kernel
from .fill import fill_kernel
from .lanes import LANES
from .rollout import rollout_kernel
from .threads import share

_forward_rows = kernel(forward_rows)
_fill_kernel = cache(fill_kernel)
_rollout_kernel = cache(rollout_kernel)
_OPERATOR_COST = 10  # in multiply-adds, for one gene


class Cpu:
    name = "cpu"
    remark = ""
    default_population = 1024
    xp: Any = np

    def __init__(self, threads: int | None = None) -> None:
        self.threads = threads or available_cores()
        self.description = f"cpu ({self.threads} thread{'s' * (self.threads > 1)})"

    def to_host(self, array: Array) -> Array:
        return array

    def free_bytes(self) -> int:
        return host_memory()

    def fill(self, out: Array, function: Callable[..., Any], *args: Any) -> None:
        rows, columns = out.shape
        share(
            _fill_kernel(function),
            out,
            args,
            threads=self.threads,
            jobs=rows,
            grain=max(1, 2**14 // columns),
            job_cost=columns * _OPERATOR_COST,
        )

    def forward(self, genes: Array, hidden: int, rows: Array) -> Array:
        out = np.empty((len(genes), len(rows), genes.shape[2] - hidden), np.float32)
        self._share_cases(_forward_rows, genes, len(rows), 1, hidden, rows, out)
        return out

    def rollouts(
        self, dynamics: Dynamics, genes: Array, hidden: int, episodes: Episodes
    ) -> Outcome:
        count = len(episodes.starts)
        outcome = Outcome.blank(np, len(genes), count, episodes.recorded_steps, dynamics.inputs)
        args = episodes.starts, episodes.centres, episodes.gains, episodes.max_steps, *outcome
        self._share_cases(
            _rollout_kernel(dynamics), genes, count, episodes.max_steps, hidden, *args
        )
        return outcome

    def _share_cases(
        self, function: Callable[..., None], genes: Array, cases: int, passes: int, *args: Any
    ) -> None:
        """Run every genome on every case, each of which takes up to `passes` forward passes."""
        jobs = len(genes) * cases
        # A claim is a whole block where that leaves each thread several.
        rounds = max(1, min(cases, 1024, jobs // (LANES * self.threads * 8)))
        cost = passes * genes[0].size
        share(
            function,
            genes,
            *args,
            threads=self.threads,
            jobs=jobs,
            grain=LANES * rounds,
            job_cost=cost,
        )
