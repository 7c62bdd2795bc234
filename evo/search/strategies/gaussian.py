"""The base of `es` and `cma`: a Gaussian over one wiring's weights, which moves and restarts."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ...arrays import Array
from ...checks import TRUTH, number, or_auto, setting, whole
from ...errors import UsageError
from ...kernels.host import one_blas_thread
from ...kernels.operators import FORBIDDEN
from ...network.layout import Layout
from ...network.population import Population
from ...network.wiring import without_dead_links
from ..operators import RATE, SCALE, Initialisation
from ..strategy import Scores, State, Strategy

_DEVIATIONS = 1e-6, 1e5  # outside these, float32 genes can no longer tell the samples apart
_CHAIN_GAIN = 5  # the last weight of a chain of tanh nodes, so that actions can reach their bounds


@dataclass(frozen=True)
class GaussianOptions(Initialisation):
    link_density: float = setting(1.0, RATE)
    initial_weight_scale: float = setting(0.5, SCALE)
    initial_bias_scale: float = setting(0.0, SCALE)
    direct: bool = setting(False, TRUTH)
    initial_step: float = setting(0.2, number(1e-5, 1e4))
    restart_after: int | None = setting(None, or_auto(whole(1)))
    restart_gain: float = setting(0.0, SCALE)


class Gaussian(Strategy):
    """A strategy that samples its genomes from a Gaussian.

    The last genome of a population is not a sample: it is the previous generation's best.
    In the state, `centre` is the mean, as a whole genome; `free` lists the genes that are sampled;
    and `step` is the standard deviation.
    """

    Options: ClassVar[type[Any]] = GaussianOptions
    run_defaults: ClassVar[dict[str, Any]] = {"finalist_episodes": 0}
    smallest_population = 4
    copies = 4
    population_share = 1 / 4

    @abstractmethod
    def initial_state(self, genes: int) -> State:
        """Return the subclass's part of the state at a start, which includes `step`."""

    @abstractmethod
    def sampled(self, state: State, generation: int) -> Population:
        """Return a population in which every genome but the last is a sample."""

    @abstractmethod
    def updated(self, state: State, population: Population, ranking: Array) -> tuple[Array, State]:
        """Return the mean's move and the state's other changes, given two or more samples."""

    @abstractmethod
    def largest_deviation(self, state: State) -> float:
        """Return the samples' largest standard deviation along any axis."""

    def ask(self, state: State, generation: int) -> Population:
        state = state or self._random_start(0)
        with one_blas_thread():
            population = self.sampled(state, generation)
        last = state["parents"][0] if "parents" in state else self.favourite(state).genes[0]
        population._put(self.size - 1, last)
        return population

    def tell(self, state: State, population: Population, scores: Scores) -> State:
        state = state or self._random_start(0)
        free, mean = state["free"], state["centre"].copy()
        samples = scores.ranking[scores.ranking != self.size - 1]
        if len(samples) > 1:
            with one_blas_thread():
                move, changes = self.updated(state, population, samples)
            mean[free] += move
            state = state | changes | {"centre": mean}
            state |= self._progress(state, float(scores.fitness[samples[0]]))
        is_stuck = state["stalled"][0] >= (self.options.restart_after or np.inf)
        if is_stuck or not _DEVIATIONS[0] < self.largest_deviation(state) < _DEVIATIONS[1]:
            state = self._restarted(state)
        return state | {"parents": population.take(scores.ranking[:1]).genes}

    def inherit(self, ancestors: Population) -> State:
        layout = ancestors.layout
        genome = without_dead_links(ancestors.genome(0), layout)
        return self._start(genome, genome != 0, 0) | {"parents": ancestors.genes[:1]}

    def favourite(self, state: State) -> Population:
        return self._copies_of_mean(state, 1)

    def _is_catching_up(self, state: State, fitness: float, record: float) -> bool:
        is_unscored = np.isinf(state["record"][0])  # if so, `fitness` is from before the restart
        return bool(state["attempt"][0] and (is_unscored or fitness < record))

    def check(self, state: State) -> None:
        super().check(state)
        if state:
            self._copies_of_mean(state, 1).genes.reshape(-1)[int(state["free"].max())]

    def _progress(self, state: State, best: float) -> State:
        record = state["record"][0]
        if np.isinf(record) or best > record + self.options.restart_gain * abs(record):
            return {"record": np.array([best]), "stalled": np.array([0])}
        return {"stalled": state["stalled"] + 1}

    def _random_start(self, attempt: int) -> State:
        wiring = Initialisation(self.options.link_density)
        genome = self.operators.initialise(1, self.options, attempt).genome(0)
        present = self.operators.initialise(1, wiring, attempt).genome(0)
        if self.options.direct:
            for array in (genome, present):
                _keep_direct_links(array, self.operators.layout)
        return self._start(genome, present != 0, attempt)

    def _restarted(self, state: State) -> State:
        """Return a state with the same wiring and activations, around new random weights."""
        attempt, free = int(state["attempt"][0]) + 1, state["free"]
        mean = state["centre"].copy()
        mean[free] = self._random_start(attempt)["centre"][free]
        return state | self._anew(mean, free, attempt)

    def _start(self, genome: Array, present: Array, attempt: int) -> State:
        """Return a state that samples the `present` links, and the biases of the nodes in use."""
        layout = self.operators.layout
        present = layout.expanded(present[None])
        present[:, 0] = present[:, layout.weight_rows].any(axis=1)
        present[:, 0, layout.hidden :] = True
        free = np.flatnonzero(layout.compacted(present) & (layout.roles != FORBIDDEN))
        if not len(free):
            raise UsageError("the network has neither links nor biases to tune; allow some")
        return self._anew(genome.ravel().astype(np.float64), free, attempt)

    def _anew(self, mean: Array, free: Array, attempt: int) -> State:
        counters = {"attempt": attempt, "record": -np.inf, "stalled": 0}
        state = {name: np.array([value]) for name, value in counters.items()}
        return state | self.initial_state(len(free)) | {"centre": mean, "free": free}

    def _copies_of_mean(self, state: State, size: int) -> Population:
        layout, device = self.operators.layout, self.operators.device
        mean = state["centre"].astype(np.float32).reshape(layout.shape)
        return Population._of(mean, layout, device).take(device.xp.zeros(size, np.int32))


def _keep_direct_links(genome: Array, layout: Layout) -> None:
    """Keep only links from inputs to outputs. In layers, a chain of nodes leads to each output."""
    if not layout.layers:
        genome[:, : layout.hidden] = genome[1 + layout.inputs :] = 0
        return
    first, *later = (block.of(genome[None])[0] for block in layout.blocks)
    first[:, layout.outputs :] = genome[layout.blocks[0].end :] = 0
    for block in later:
        np.fill_diagonal(block[1:, : layout.outputs], 1)
    later[-1] *= _CHAIN_GAIN
