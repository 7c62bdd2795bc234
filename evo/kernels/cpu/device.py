"""The CPU as a device: NumPy arrays, and kernels on every core that the process may use."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ...arrays import ArrayLibrary
from ..architecture import Architecture, tiling
from ..device import Answer, Device, Episodes, Outcome
from ..host import available_cores, host_memory
from ..scalar import Array, Scalar
from ..transitions import Collection, Environments, Transitions
from .environments import environment_of
from .lane_layout import fastest_layout, rounds
from .lanes import LANES
from .launching import kernel
from .program import machine_code
from .row_pass import RowPass
from .threads import in_threads, share

if TYPE_CHECKING:
    from ...compiler.environment import Dynamics

_OPERATOR_COST = 10  # the cost of one gene in a genetic operator, in multiply-adds

# Allocate and free a large block. That raises glibc's thresholds, so it stops returning smaller
# blocks to the system. Faulting their pages in again would take longer than the arithmetic on them.
np.empty(2**24, np.uint8)


class Cpu:
    name = "cpu"
    remark = ""
    default_population = 1024
    genes_at_once = 2**23
    xp: ArrayLibrary = np
    _is_abandoned = False  # once set, `fill` raises, so jobs of `side_by_side` end after Ctrl-C

    def __init__(self, threads: int | None = None) -> None:
        self.threads = threads or available_cores()
        self.description = f"cpu ({self.threads} thread{'s' * (self.threads > 1)})"

    def to_host(self, array: Array) -> Array:
        return array

    def free_bytes(self) -> int:
        return host_memory()

    def learners_at_once(self, values: int) -> int:
        """Train learners one at a time, so that their results do not depend on the batch."""
        return 1

    def side_by_side(self, jobs: Sequence[Callable[[Device], Answer]]) -> list[Answer]:
        threads = min(self.threads, len(jobs))
        if threads == 1:
            return [job(self) for job in jobs]
        part = Cpu(self.threads // threads)
        try:
            return in_threads([partial(job, part) for job in jobs], threads)
        finally:
            part._is_abandoned = True

    def fill(
        self,
        out: Array,
        function: Scalar,
        *args: Any,
        changes: Scalar | None = None,
        reads: int = 1,
    ) -> None:
        if self._is_abandoned:
            raise CancelledError
        rows, columns = out.shape
        share(
            kernel("fill.fill_kernel", function, changes, allocates=False),
            out,
            args,
            threads=self.threads,
            jobs=rows,
            grain=max(1, 2**14 // (columns * reads)),
            job_cost=columns * reads * _OPERATOR_COST,
        )

    def forward(self, architecture: Architecture, genes: Array, rows: Array) -> Array:
        return RowPass(architecture, genes, rows, self.threads).forward(keep=False)

    def forward_and_back(
        self, architecture: Architecture, genes: Array, rows: Array
    ) -> tuple[Array, Callable[[Array], Array]]:
        own = RowPass(architecture, genes, rows, self.threads)
        return own.forward(keep=True), own.backward

    def rollouts(
        self,
        dynamics: Dynamics,
        architecture: Architecture,
        genes: Array,
        episodes: Episodes,
    ) -> Outcome:
        outcome = Outcome.blank(
            np, len(genes), dynamics.inputs, episodes.noise.shape, dynamics.described
        )
        environment, rivals, starts = _prepared(dynamics, episodes)
        count, physics = len(starts), int(machine_code(dynamics).cost)
        layout = fastest_layout(architecture, genes, count, physics, self.threads)
        tiled, groups, banks = layout
        genes = genes.reshape(len(genes), -1) if tiled else genes
        networks = genes, tuple(tiling(architecture, LANES)), architecture.hidden, groups, banks
        share(
            kernel("rollout.rollout_kernel", tiled, architecture.mixed, rivals),
            *(*networks, self.threads, environment, starts, episodes.noise),
            *(episodes.max_steps, *outcome[:-1]),
            threads=self.threads,
            jobs=len(genes) * rounds(count, layout.seats),
            grain=groups,
            job_cost=layout.seats * episodes.max_steps * (genes[0].size + physics),
            meanwhile=episodes.meanwhile,
        )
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
        environment, rivals, starts = _prepared(dynamics, how)
        physics = int(machine_code(dynamics).cost)
        networks = genes.reshape(len(genes), -1), tuple(tiling(architecture, LANES))
        rules = starts, how.output_scaling, how.max_steps, how.key
        share(
            kernel("collecting.collecting_kernel", architecture.mixed, rivals),
            *(*networks, architecture.inputs, architecture.hidden, environment, *rules),
            *(how.first_learner, *environments, *batch),
            threads=self.threads,
            jobs=environments.clocks.size // LANES,
            grain=1,
            job_cost=batch.rewards.shape[1] * (genes[0].size + physics),
        )


def begun(dynamics: Dynamics, how: Episodes | Collection) -> Array:
    """Run the program's `begin` on each start state, and let any opponent who is first move."""
    return _prepared(dynamics, how)[-1]


def _prepared(dynamics: Dynamics, how: Episodes | Collection) -> tuple[Any, bool | None, Array]:
    environment, rivals = environment_of(dynamics, how.scaling, how.max_steps, how.opponents)
    states = np.empty((len(how.starts), len(dynamics.kept)), np.int32)
    begin = kernel("environments.beginning_kernel", rivals)
    begin(environment, dynamics.inputs, how.starts, states)
    return environment, rivals, states
