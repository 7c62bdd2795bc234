"""The genetic operators over whole populations, from which strategies are built."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..checks import number, setting
from ..kernels import operators as kernels
from ..kernels.activations import ACTIVATION_NAMES
from ..kernels.device import Device
from ..kernels.draws import stream
from ..network.layout import Layout
from ..network.population import Population

RATE, SCALE = number(0, 1), number(0, 1e6)
ACTIVATION_RATE = 0.02


@dataclass(frozen=True)
class Initialisation:
    link_density: float = setting(0.5, RATE)
    initial_weight_scale: float = setting(2.0, SCALE)  # divided by the root of a node's fan-in
    initial_bias_scale: float = setting(0.5, SCALE)


@dataclass(frozen=True)
class Mutation:
    perturb_rate: float = setting(0.2, RATE)
    perturb_scale: float = setting(0.05, SCALE)
    add_rate: float = setting(0.05, RATE)
    add_scale: float = setting(0.05, SCALE)
    delete_rate: float = setting(0.0, RATE)
    bias_rate: float = setting(0.2, RATE)
    bias_scale: float = setting(0.05, SCALE)
    activation_rate: float = setting(ACTIVATION_RATE, RATE)


_USUAL = Initialisation()


class Operators:
    """Initialisation, selection, crossover and mutation, drawn from the seed and generation."""

    def __init__(
        self, layout: Layout, device: Device, seed: int, activations: Sequence[str] = ("tanh",)
    ) -> None:
        self.layout, self.device, self.seed = layout, device, seed
        self._activations = activations
        self.kinds = np.array([ACTIVATION_NAMES.index(name) for name in activations], np.float32)
        self._roles = device.xp.asarray(layout.roles.ravel())
        self._targets = device.xp.asarray(layout.places.ravel() % np.int32(layout.targets))

    def on(self, layout: Layout) -> "Operators":
        """Return the same operators for genomes of another layout."""
        return Operators(layout, self.device, self.seed, self._activations)

    def initialise(
        self, size: int, options: Initialisation = _USUAL, attempt: int = 0
    ) -> Population:
        layout = self.layout
        chances, scales = np.zeros((2, 1, *layout.triangle.shape), np.float32)
        chances[:, 0], scales[:, 0] = layout.biased, options.initial_bias_scale
        chances[:, layout.weight_rows] = layout.mask * options.link_density
        fan_in = layout.mask.sum(axis=0)
        scales[:, layout.weight_rows] = options.initial_weight_scale / np.sqrt(fan_in)
        population = self.empty(size)
        tables = (self.device.xp.asarray(layout.compacted(t).ravel()) for t in (chances, scales))
        key = stream(self.seed, "initialise", attempt)
        self.device.fill(_flat(population), kernels.initialise, *tables, key)
        self._redraw_activations(population, 1, stream(self.seed, "first activations", attempt))
        return population

    def select(self, size: int, parents: int, crossover_rate: float, generation: int) -> Array:
        """Draw couples[child, 2], the ranks of each child's parents."""
        couples = self.device.xp.empty((size, 2), np.int32)
        key = stream(self.seed, "select", generation)
        rate = np.float32(crossover_rate)
        self.device.fill(couples, kernels.select, np.int32(parents), rate, key)
        return couples

    def cross(self, parents: Population, couples: Array, generation: int) -> Population:
        children, genes = self.empty(len(couples)), _flat(parents)
        key = stream(self.seed, "cross", generation)
        self.device.fill(_flat(children), kernels.cross, genes, couples, self._targets, key)
        return children

    def draw_steps(self, size: int, smallest: float, largest: float, generation: int) -> Array:
        """Draw a mutation step size for each child, log-uniformly between the bounds."""
        steps = self.device.xp.empty(size, np.float32)
        span = np.float32(smallest), np.float32(math.log(largest / smallest))
        key = stream(self.seed, "step", generation)
        self.device.fill(steps.reshape(size, 1), kernels.draw_step, *span, key)
        return steps

    def mutate(
        self, children: Population, steps: Array, options: Mutation, generation: int
    ) -> None:
        """Change `children` in place, each by its own step size."""
        links = options.perturb_rate, options.perturb_scale, options.add_rate, options.add_scale
        rates = (*links, options.delete_rate, options.bias_rate, options.bias_scale)
        key = stream(self.seed, "mutate", generation)
        genes = _flat(children)
        args = genes, self._roles, steps, tuple(map(np.float32, rates)), key
        self.device.fill(genes, kernels.mutate, *args, changes=kernels.mutates)
        key = stream(self.seed, "activations", generation)
        self._redraw_activations(children, options.activation_rate, key)

    def rewire(
        self,
        children: Population,
        steps: Array,
        add_rate: float,
        add_scale: float,
        cut_scale: float,
        generation: int,
    ) -> None:
        """Cut and add links in place. `steps` has two sizes for each child, to cut and to add."""
        rates = map(np.float32, (add_rate, add_scale, cut_scale))
        genes, key = _flat(children), stream(self.seed, "rewire", generation)
        self.device.fill(genes, kernels.rewire, genes, self._roles, steps, *rates, key)

    def normals(self, rows: int, columns: int, generation: int) -> Array:
        draws = self.device.xp.empty((rows, columns), np.float32)
        self.device.fill(draws, kernels.draw_normal, stream(self.seed, "normal", generation))
        return draws

    def generator(self, purpose: str, generation: int) -> np.random.Generator:
        """Return a NumPy generator, for a few draws on the host."""
        return np.random.default_rng(stream(self.seed, purpose, generation))

    def empty(self, size: int) -> Population:
        genes = self.device.xp.empty((size, *self.layout.shape), np.float32)
        return Population(self.layout, genes, self.device)

    def _redraw_activations(self, population: Population, rate: float, key: np.uint64) -> None:
        if self.layout.mixed and self.layout.hidden:
            xp, own = self.device.xp, self.layout.kinds(population.genes)
            drawn, kinds = own.copy(), xp.asarray(self.kinds)
            self.device.fill(drawn, kernels.redraw_activation, drawn, kinds, np.float32(rate), key)
            own[...] = drawn


def _flat(population: Population) -> Array:
    return population.genes.reshape(len(population), -1)
