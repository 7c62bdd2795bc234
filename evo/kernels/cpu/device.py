"""The CPU as a device: NumPy arrays, and kernels on every core that the process may use."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from ...arrays import ArrayLibrary
from ..architecture import Architecture, tiling
from ..device import Episodes, Outcome
from ..dynamics import Dynamics
from ..games.dynamics import GameDynamics
from ..games.match import shared_by
from ..host import available_cores, host_memory
from ..scalar import Array, Scalar
from ..traced.dynamics import TracedDynamics
from .fill import fill_kernel
from .lane_layout import fastest_layout, rounds
from .lanes import LANES
from .networks import by_tiles
from .program import address_of
from .rollout import rollout_kernel
from .row_pass import RowPass
from .threads import share

_fill_kernel = cache(fill_kernel)
_rollout_kernel = cache(rollout_kernel)
_OPERATOR_COST = 10  # in multiply-adds, for one gene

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
        return RowPass(architecture, genes, rows, self.threads).forward(keep=False)

    def forward_and_back(
        self, architecture: Architecture, genes: Array, rows: Array
    ) -> tuple[Array, Callable[[Array], Array]]:
        own = RowPass(architecture, genes, rows, self.threads)
        return own.forward(keep=True), own.backward

    def rollouts(
        self,
        dynamics: Dynamics | TracedDynamics | GameDynamics,
        architecture: Architecture,
        genes: Array,
        episodes: Episodes,
    ) -> Outcome:
        outcome = Outcome.blank(
            np, len(genes), dynamics.inputs, episodes.noise.shape, dynamics.described
        )
        given = episodes.starts, episodes.centres, episodes.gains, episodes.noise
        count = len(episodes.starts)
        program, physics, shared = (0, 0), 0, episodes.gains
        if isinstance(dynamics, TracedDynamics):
            program, physics = (address_of(dynamics), dynamics.variables), 16 * len(dynamics.lines)
        if isinstance(dynamics, GameDynamics):
            shared = shared_by(dynamics, opponents := episodes.opponents, episodes.max_steps)
            program = 0, opponents.architecture.targets if opponents else 0
        network, groups = fastest_layout(architecture, genes, count, physics)
        genes = genes.reshape(len(genes), -1) if network is by_tiles else genes
        networks = genes, tuple(tiling(architecture, LANES)), architecture.hidden, groups
        share(
            _rollout_kernel(dynamics, network, architecture.mixed),
            *(*networks, self.threads, program, shared, *given, episodes.max_steps, *outcome),
            threads=self.threads,
            jobs=len(genes) * rounds(count, groups),
            grain=groups,
            job_cost=LANES // groups * episodes.max_steps * (genes[0].size + physics),
            meanwhile=episodes.meanwhile,
        )
        return outcome
