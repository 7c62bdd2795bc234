"""Mirrored samples of a Gaussian, as a population that is drawn again whenever it is needed."""

import copy
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ..arrays import Array
from ..kernels import operators as kernels
from ..kernels.draws import stream
from ..network.population import Population
from .operators import Operators


class Samples(Population):
    """A population that stores only its Gaussian, until somebody asks for all of its `genes`."""

    def __init__(
        self, operators: Operators, size: int, mean: Array, free: Array, std: Array, generation: int
    ) -> None:
        """Describe the samples. `std` has a deviation for each of the `free` genes of `mean`."""
        self.layout, self.device = operators.layout, operators.device
        deviations, draws = np.zeros(len(mean), np.float32), np.zeros(len(mean), np.int32)
        deviations[free], draws[free] = std, np.arange(len(free))
        self._gaussian = [*map(self.device.xp.asarray, (np.float32(mean), deviations, draws))]
        self._key = stream(operators.seed, "normal", generation)
        self._numbers = np.arange(size, dtype=np.int32)
        self._replaced: dict[int, Array] = {}  # by number, on the device
        self._most = max(1, self.device.genes_at_once // len(mean))
        if size <= self._most:  # generate the genes now, so that slices share them as usual
            self.genes  # noqa: B018

    @cached_property
    def genes(self) -> Array:  # type: ignore[override]
        xp, numbers = self.device.xp, self._numbers
        genes = xp.empty((len(numbers), *self.layout.shape), np.float32)
        given = xp.asarray(numbers), *self._gaussian, self._key
        self.device.fill(genes.reshape(len(numbers), -1), kernels.perturb, *given)
        for place in np.flatnonzero(np.isin(numbers, list(self._replaced))).tolist():
            genes[place] = self._replaced[int(numbers[place])]
        return genes

    def __call__(
        self, rows: Any, genes: Array | None = None, *, stop_at_hidden: bool = False
    ) -> Array:
        if self._is_held() or genes is not None or np.ndim(rows) != 2:
            return super().__call__(rows, genes, stop_at_hidden=stop_at_hidden)
        pieces = self._pieces()
        return np.concatenate([piece(rows, stop_at_hidden=stop_at_hidden) for piece in pieces])

    def __len__(self) -> int:
        return len(self._numbers)

    def genome(self, index: int) -> Array:
        alone = self.take(slice(index, index + 1 or None))
        return np.array(self.device.to_host(alone.genes[0]))

    def take(self, indices: Array | Sequence[int] | slice) -> Population:
        if self._is_held():
            return super().take(indices)
        if hasattr(indices, "shape"):
            indices = self.device.to_host(self.device.xp.asarray(indices))
        taken = copy.copy(self)
        taken._numbers, taken._replaced = self._numbers[indices].copy(), dict(self._replaced)
        return taken

    def _put(self, index: int, genome: Array) -> None:
        if self._is_held():
            super()._put(index, genome)
        else:
            self._replaced[int(self._numbers[index])] = self.device.xp.asarray(genome)

    def _pieces(self) -> Iterator[Population]:
        if self._is_held():
            yield Population(self.layout, self.genes, self.device)
            return
        for first in range(0, len(self), self._most):
            piece = self.take(slice(first, first + self._most))
            yield Population(self.layout, piece.genes, self.device)

    def _is_held(self) -> bool:
        return "genes" in vars(self)
