"""Many genomes of one layout, as one tensor on one device."""

import operator
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np

from ..arrays import Array
from ..errors import UsageError
from ..kernels.cpu.act import act_together
from ..kernels.device import Device
from ..kernels.operators import BIAS, LINK
from .differentiable import forward, forward_by_nodes
from .interface import Interface
from .layout import Layout
from .policy import Policy

_FEW_NETWORKS = 8  # up to this size, having as many rows as networks is probably a coincidence


class Population:
    """Networks of one layout, held as one tensor and called together. `Search.ask` gives one.

    Args:
        layout, device: The networks' shape, and the device that its arrays belong to.
        genes: float32 [population, 1 + inputs + hidden, hidden + outputs], with biases in row 0.
            With layers it is [population, gene], and holds only their blocks.
    """

    _is_handed_over = False  # whether the user's code has been given this population

    def __init__(self, layout: Layout, genes: Array, device: Device) -> None:
        self.layout, self.genes, self.device = layout, genes, device

    @classmethod
    def _of(cls, genome: Array, layout: Layout, device: Device) -> "Population":
        """Make a population of one network, from a genome on the host."""
        return cls(layout, device.xp.asarray(genome[None].copy()), device)

    @property
    def weights(self) -> Array:
        """The weights, as [population, inputs + hidden, hidden + outputs]. Zero is an absent link.

        With layers, this and `biases` are copies.
        """
        return self.layout.expanded(self.genes)[:, self.layout.weight_rows]

    @property
    def biases(self) -> Array:
        """The biases, as [population, hidden + outputs]."""
        rows = [block.of(self.genes)[:, 0] for block in self.layout.blocks]
        return np.concatenate(rows, axis=1) if self.layout.layers else rows[0]

    @property
    def links(self) -> Array:
        """The number of links in each network."""
        blocks = (block.of(self.genes)[:, 1:] for block in self.layout.blocks)
        return cast(Array, sum((weights != 0).sum(axis=(1, 2)) for weights in blocks))

    def adjacency(self) -> Array:
        """Return the weights as strictly upper-triangular [population, nodes, nodes]."""
        inputs, sources = self.layout.inputs, self.layout.inputs + self.layout.hidden
        nodes = sources + self.layout.outputs
        square = self.device.xp.zeros((len(self), nodes, nodes), np.float32)
        square[:, :sources, inputs:] = self.weights
        return square

    def __call__(
        self, rows: Any, genes: Array | None = None, *, stop_at_hidden: bool = False
    ) -> Array:
        """Run every network's forward pass.

        Args:
            rows: [rows, inputs], or [population, rows, inputs].
            genes: Genes to use in place of `self.genes`, such as those that `tape.grad` traces.
            stop_at_hidden: Give the hidden nodes' values, and do not compute the outputs.
        Returns: [population, rows, outputs], or [population, rows, hidden].
        Raises: UsageError for another shape.
        """
        xp, layout, inputs = self.device.xp, self.layout, self.layout.inputs
        genes = self.genes if genes is None else genes
        if genes.shape != self.genes.shape:
            raise UsageError(f"genes must have the shape {self.genes.shape}, not {genes.shape}")
        is_exact = genes.dtype != np.float32
        rows = xp.asarray(rows, dtype=genes.dtype)
        if rows.ndim < 2 or rows.shape[-1] != inputs or rows.shape[:-2] not in ((), (len(self),)):
            raise UsageError(
                f"rows must have the shape [rows, {inputs} inputs], or that for each of the "
                f"{len(self)} networks, not {rows.shape}"
            )
        self._warn_of_shared(rows)
        kinds = layout.kinds(self.genes) if is_exact and layout.mixed else None
        if is_exact:  # a finite difference must not turn an absent link into a link
            roles = xp.asarray(layout.roles)
            genes = genes * ((roles == BIAS) | ((roles == LINK) & (self.genes != 0)))
        elif not layout.biased:  # mask the biases, so that they get no gradient
            genes = genes * xp.asarray(replace(layout, biased=True).roles != BIAS)
        if stop_at_hidden:
            if not layout.hidden:
                return xp.zeros((len(self), rows.shape[-2], 0), genes.dtype)
            own = layout.columns_of(np.arange(0))
            genes = genes[..., xp.asarray(own) if layout.layers else slice(layout.hidden)]
            layout = replace(layout, outputs=0)
        if is_exact:
            return forward_by_nodes(genes, rows, layout, kinds)
        sets = xp.ascontiguousarray(rows if rows.ndim == 3 else rows[None])
        return forward(genes, sets, layout, self.device)

    def act(self, observations: Any) -> Array:
        """Give each network a row of its own, as in one frame of a world that they all share.

        Args:
            observations: [population, inputs].
        Returns: [population, outputs].
        Raises: UsageError for another shape.
        """
        return self._each_on(self._own_rows(observations, self.layout.inputs))

    def reset(self) -> None:
        """Clear the memory, if there is any. Call this at the start of each episode."""

    def _warn_of_shared(self, rows: Array) -> None:
        if self._is_handed_over and rows.ndim == 2 and len(rows) == len(self) > _FEW_NETWORKS:
            warnings.warn(
                f"each of the {len(self)} networks gets all {len(self)} rows; for a row each, call "
                "population.act(rows)",
                stacklevel=3,
            )

    def _own_rows(self, observations: Any, inputs: int) -> Array:
        try:
            rows = self.device.xp.asarray(observations, dtype=np.float32)
        except (TypeError, ValueError):
            rows = None
        if rows is None or rows.shape != (len(self), inputs):
            raise UsageError(
                f"act takes {inputs} numbers for each of the {len(self)} networks, not "
                f"{'these' if rows is None else rows.shape}; give a row even to networks that "
                "have stopped playing"
            )
        return rows

    def _each_on(self, rows: Array) -> Array:
        if not isinstance(rows, np.ndarray):
            return Population.__call__(self, rows[:, None])[:, 0]
        layout, genes = self.layout, self.genes.reshape(len(rows), -1)
        return act_together(genes, layout.whole_tiles, rows, layout.hidden, layout.mixed)

    def __len__(self) -> int:
        return len(self.genes)

    def __getitem__(self, index: int) -> Policy:
        """Copy one network to the host, as a policy that can be called and saved."""
        genome = self.genome(range(len(self))[operator.index(index)])
        interface = Interface.of_vectors(self.layout.inputs, self.layout.outputs)
        return Policy(genome, interface, layers=self.layout.layers)

    def __iter__(self) -> Iterator[Policy]:
        return (self[index] for index in range(len(self)))

    def __repr__(self) -> str:
        return f"<Population of {len(self)} {self.layout} networks on {self.device.name}>"

    def genome(self, index: int) -> Array:
        """Copy genes[index] to the host."""
        return np.array(self.device.to_host(self.genes[index]))

    def copy(self) -> "Population":
        """Copy the networks into new arrays."""
        return Population(self.layout, self.genes.copy(), self.device)

    def take(self, indices: Array | Sequence[int] | slice) -> "Population":
        """Return the networks at `indices`. A slice shares their arrays."""
        return Population(self.layout, self.genes[indices], self.device)

    def _put(self, index: int, genome: Array) -> None:
        """Replace one network with a genome from the host or the device."""
        self.genes[index] = self.device.xp.asarray(genome)

    def _pieces(self) -> Iterator["Population"]:
        """Yield all the networks in order, as populations whose genes are in memory."""
        yield self
