"""Many genomes of one layout, as one tensor on one device."""

import operator
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..errors import UsageError
from ..kernels.device import Device
from ..kernels.scalar import Array
from .interface import Interface
from .layout import Layout
from .policy import Policy


class Population:
    """Networks that are called together. Its arrays belong to the device it lives on."""

    def __init__(self, layout: Layout, genes: Array, device: Device) -> None:
        self.layout, self.genes, self.device = layout, genes, device

    @property
    def weights(self) -> Array:
        """[population, inputs + hidden, hidden + outputs]; zero is an absent link."""
        return self.genes[:, 1:]

    @property
    def biases(self) -> Array:
        """[population, hidden + outputs]."""
        return self.genes[:, 0]

    def adjacency(self) -> Array:
        """[population, nodes, nodes], strictly upper-triangular."""
        inputs, sources = self.layout.inputs, self.layout.inputs + self.layout.hidden
        nodes = sources + self.layout.outputs
        square = self.device.xp.zeros((len(self), nodes, nodes), np.float32)
        square[:, :sources, inputs:] = self.weights
        return square

    def __call__(self, rows: Any) -> Array:
        """[rows, inputs] to [population, rows, outputs]."""
        xp = self.device.xp
        rows = xp.asarray(rows, dtype=np.float32)
        if rows.ndim != 2 or rows.shape[1] != self.layout.inputs:
            raise UsageError(
                f"rows must have the shape [rows, {self.layout.inputs} inputs], not {rows.shape}"
            )
        return self.device.forward(self.genes, self.layout.hidden, xp.ascontiguousarray(rows))

    def __len__(self) -> int:
        return len(self.genes)

    def __getitem__(self, index: int) -> Policy:
        """A copy of one network, on the host, that can be called and saved."""
        genome = self.genome(range(len(self))[operator.index(index)])
        return Policy(genome, Interface.of_vectors(self.layout.inputs, self.layout.outputs))

    def __iter__(self) -> Iterator[Policy]:
        return (self[index] for index in range(len(self)))

    def __repr__(self) -> str:
        return f"<Population of {len(self)} {self.layout} networks on {self.device.name}>"

    def genome(self, index: int) -> Array:
        return np.array(self.device.to_host(self.genes[index]))

    def take(self, indices: Array) -> "Population":
        return Population(self.layout, self.genes[indices], self.device)
