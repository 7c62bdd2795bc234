"""An NVIDIA GPU as a device: CuPy arrays that stay on it, and numba-cuda kernels."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import product
from typing import Any, NamedTuple, cast

import numpy as np

from ...arrays import ArrayLibrary
from ...errors import UsageError
from ..architecture import Architecture
from ..device import Answer, Device, Episodes, Outcome
from ..dynamics import Dynamics
from ..games.dynamics import GameDynamics
from ..games.match import shared_by
from ..scalar import Array, Scalar
from ..traced.dynamics import TracedDynamics
from ..transitions import Collection, Environments, Transitions
from . import collecting, kernels
from .driver import GENOMES_PER_MULTIPROCESSOR
from .games import turn_function
from .kernels import episodes_together
from .libraries import THREADS_PER_BLOCK, cupy, launch, wait
from .network import WARP, Network, is_small, of_one_thread, pack
from .program import source_of
from .rows import Pass, chain_kernel
from .team import of_a_team, spare_floats

# Work is counted in genes read. These keep a launch to about half a second on a small card.
WORK_PER_THREAD = 2**24
WORK_PER_LAUNCH = 2**35
THREADS_PER_LAUNCH = 2**22
PACKED_GENES = 2**26  # 256 MiB: a larger population is packed piece by piece
VALUES_AT_ONCE = 2**24  # of nodes on rows, which a matrix product needs in memory
RECORDED_VALUES = 2**28  # 1 GiB, of which an iteration of PPO holds a few copies
_PRODUCT_SPEED = 8  # how many genes a matrix product reads in the time of one
_PHYSICS_WORK = 200
_STEPS_PER_WAIT = 16


class Cuda:
    name = "cuda"
    remark = ""
    genes_at_once = PACKED_GENES

    def __init__(self) -> None:
        self.xp: ArrayLibrary = cupy
        card = cupy.cuda.runtime.getDeviceProperties(cupy.cuda.runtime.getDevice())
        self.description = f"cuda ({card['name'].decode()})"
        self.default_population: int = card["multiProcessorCount"] * GENOMES_PER_MULTIPROCESSOR
        self._fill_kernel = cache(kernels.fill_kernel)
        self._queued_work = 0
        self.program_kernel = cache(lambda dynamics: cupy.RawKernel(source_of(dynamics), "advance"))
        self._chain_kernel, self._turn_function = cache(chain_kernel), cache(turn_function)
        self._for_rows, self._for_episodes = cache(_for_rows), cache(_for_episodes)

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
        compiled, rows = self._for_rows(architecture), cupy.ascontiguousarray(rows)
        for genomes, packed, first_job, jobs in self._launches(genes, compiled, count, 1):
            arrays = _rows_of(genomes, rows), out[genomes]
            launch(compiled.kernel, jobs, packed, first_job, jobs, *arrays)
            self._pace(jobs * compiled.work_per_pass)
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
        self,
        dynamics: Dynamics | TracedDynamics | GameDynamics,
        architecture: Architecture,
        genes: Array,
        episodes: Episodes,
    ) -> Outcome:
        (count, kept, _), max_steps = episodes.noise.shape, episodes.max_steps
        outcome = Outcome.blank(
            cupy, len(genes), dynamics.inputs, episodes.noise.shape, dynamics.described
        )
        if not isinstance(dynamics, Dynamics):
            play: Any = (
                self._step_by_step if isinstance(dynamics, TracedDynamics) else self._by_turns
            )
            piece = max(1, PACKED_GENES // (count * dynamics.state_size))
            for first in range(0, len(genes), piece):
                own = Outcome(*(array[first : first + piece] for array in outcome))
                play(dynamics, architecture, genes[first : first + piece], episodes, own)
            return outcome
        compiled = self._for_episodes(dynamics, architecture)
        team = compiled.network.team
        given = [cupy.asarray(host) for host in (episodes.starts, episodes.centres, episodes.gains)]
        stretch = min(max_steps, max(1, WORK_PER_THREAD * team // compiled.work_per_pass))
        # An empty array has no address to pass.
        unused = [cupy.empty((1,) * axes, np.float32) for axes in (3, 4, 3)]
        noise = cupy.asarray(episodes.noise)

        for genomes, packed, first_job, jobs in self._launches(genes, compiled, count, stretch):
            paused = cupy.empty((jobs, dynamics.state_size), np.float32)
            live = cupy.zeros(jobs, np.int32)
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
                arguments = packed, first_job, jobs, *given, *span, *results
                block = WARP if team > 1 else THREADS_PER_BLOCK
                launch(compiled.kernel, jobs * team, *arguments, block=block)
                if episodes.meanwhile:
                    episodes.meanwhile()
                wait()
        return outcome

    def collect(
        self,
        dynamics: Dynamics | TracedDynamics | GameDynamics,
        architecture: Architecture,
        genes: Array,
        how: Collection,
        environments: Environments,
        batch: Transitions,
    ) -> None:
        collecting.collect(self, dynamics, architecture, genes, how, environments, batch)

    def _pace(self, work: int) -> None:
        """Wait once a long launch's worth is queued, so that Ctrl-C is heard."""
        self._queued_work += work
        if self._queued_work >= WORK_PER_LAUNCH:
            self._queued_work = 0
            wait()

    def _step_by_step(
        self,
        dynamics: TracedDynamics,
        architecture: Architecture,
        genes: Array,
        episodes: Episodes,
        outcome: Outcome,
    ) -> None:
        shape, recorded_steps = outcome.returns.shape, episodes.noise.shape[1]
        jobs, kernel = outcome.returns.size, self.program_kernel(dynamics)
        states = cupy.empty((dynamics.state_size, *shape), np.float32)
        states[...] = cupy.asarray(episodes.starts.T)[:, None]
        inputs, live = cupy.zeros((*shape, dynamics.inputs), np.float32), cupy.ones(shape, np.int32)
        fixed = [cupy.asarray(host) for host in (episodes.noise, episodes.centres, episodes.gains)]
        results = inputs, outcome.returns, outcome.steps, live, outcome.inputs, outcome.rewards
        for step in range(-1, episodes.max_steps):
            if step % _STEPS_PER_WAIT == 0 and not live.any():
                break
            given = self.forward(architecture, genes, inputs) if step >= 0 else inputs
            counts = np.int64(jobs), *map(np.int32, (shape[1], step, recorded_steps))
            grid = (-(-jobs // THREADS_PER_BLOCK),), (THREADS_PER_BLOCK,)
            kernel(*grid, (*counts, states, given, *fixed, *results))
        outcome.descriptors[...] = states[dynamics.first_input + dynamics.inputs :].transpose(
            1, 2, 0
        )

    def _by_turns(
        self,
        dynamics: GameDynamics,
        architecture: Architecture,
        genes: Array,
        episodes: Episodes,
        outcome: Outcome,
    ) -> None:
        shape, kept, opponents = outcome.returns.shape, episodes.noise.shape[1], episodes.opponents
        size = dynamics.state_size + (opponents.architecture.targets if opponents else 1)
        memories, live = cupy.empty((*shape, size), np.float32), cupy.ones(shape, np.int32)
        sensed = cupy.zeros((*shape, dynamics.inputs), np.float32)
        noise = episodes.noise if kept else np.zeros((1, 1, 1), np.float32)  # none may be empty
        records = outcome[3:] if kept else Outcome.blank(cupy, 1, 1, noise.shape)[3:]
        shared = shared_by(dynamics, opponents, episodes.max_steps)
        scaling = np.array([episodes.centres, episodes.gains])
        fixed = live, memories, *map(cupy.asarray, (shared, episodes.starts, scaling, noise))
        for step in range(-1, episodes.max_steps):
            if step % _STEPS_PER_WAIT == 0 and not live.any():
                break
            given = self.forward(architecture, genes, sensed) if step >= 0 else sensed
            arrays = *fixed, given, sensed, *outcome[:3], *records
            self.fill(live, self._turn_function(dynamics), np.int32(step), np.int32(kept), *arrays)

    def _launches(
        self, genes: Array, compiled: "_Compiled", cases: int, passes: int
    ) -> Iterator[tuple[slice, Array, int, int]]:
        """Cut the work into (genomes, their packed genes, first job, jobs)."""
        order, interleaved = compiled.order, compiled.network.interleaved
        piece, together = max(1, PACKED_GENES // len(order)), episodes_together(compiled.network)
        most_jobs = min(THREADS_PER_LAUNCH, WORK_PER_LAUNCH // (passes * compiled.work_per_pass))
        most_jobs = max(1, most_jobs // together) * together
        for first in range(0, len(genes), piece):
            genomes = slice(first, first + piece)
            count = len(genes[genomes])
            packed = cupy.empty((-(-count // interleaved), len(order) * interleaved), np.float32)
            self.fill(packed, pack, genes[genomes].reshape(count, -1), order, np.int32(interleaved))
            total = count * -(-cases // together) * together
            for first_job in range(0, total, most_jobs):
                yield genomes, packed, first_job, min(most_jobs, total - first_job)

    def _passes(
        self, architecture: Architecture, genes: Array, rows: Array
    ) -> Iterator[tuple[slice, slice, Pass]]:
        """Cut the work into (genomes, rows, their pass)."""
        nodes = architecture.inputs + architecture.targets
        most = max(1, min(VALUES_AT_ONCE // nodes, WORK_PER_LAUNCH // architecture.genes))
        stretch = max(1, min(rows.shape[1], most))
        piece = max(1, min(most // stretch, PACKED_GENES // architecture.genes))
        for first, row in product(range(0, len(genes), piece), range(0, rows.shape[1], stretch)):
            genomes, some = slice(first, first + piece), slice(row, row + stretch)
            given = genes[genomes], _rows_of(genomes, rows)[:, some]
            yield genomes, some, Pass(self, architecture, *given)
            self._pace(given[0].size * given[1].shape[1] // _PRODUCT_SPEED)


class _Compiled(NamedTuple):
    kernel: Any
    network: Network
    order: Array  # the network's, on the card

    @property
    def work_per_pass(self) -> int:
        return len(self.order) + _PHYSICS_WORK


def _for_rows(architecture: Architecture) -> _Compiled:
    network = of_one_thread(architecture)
    return _Compiled(
        kernels.forward_kernel(architecture, network), network, cupy.asarray(network.order)
    )


def _for_episodes(dynamics: Dynamics, architecture: Architecture) -> _Compiled:
    fits_a_team = spare_floats(architecture) > 0
    if architecture.layers and not fits_a_team:
        raise UsageError("these layers have too many nodes for a GPU's rollout; use --device cpu")
    network = (of_a_team if fits_a_team and not is_small(architecture) else of_one_thread)(
        architecture
    )
    kernel = kernels.rollout_kernel(dynamics, architecture, network)
    return _Compiled(kernel, network, cupy.asarray(network.order))


def _rows_of(genomes: slice, rows: Array) -> Array:
    return rows if len(rows) == 1 else rows[genomes]
