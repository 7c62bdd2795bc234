"""Gradients, and the forward pass of layers, as matrix products in cuBLAS.

Values and deltas are [genome, node, row]. Nothing is atomic, so the sums are reproducible.
"""

from typing import Any

import numpy as np

from ..activations import activate, derivative
from ..architecture import Architecture
from ..device import Device
from ..maths import tanh
from ..scalar import Array, Integer, Real, float32, scalar
from ..signals import finite
from .libraries import cuda, jit


def chain_kernel(inputs: int, hidden: int, mixed: bool) -> Any:
    """Make the backward kernel for triangular networks. Each thread handles one row of data."""
    sources = inputs + hidden

    def chain(genes: Array, values: Array, sums: Array, deltas: Array) -> None:
        """Compute one row's hidden values, and backpropagate its results' deltas.

        `sums` and `deltas` have entries only for the targets: the hidden nodes and the outputs.
        """
        genome, row = divmod(cuda.grid(1), values.shape[2])
        if genome >= values.shape[0]:
            return
        for node in range(hidden):
            total = genes[genome, 0, node]
            for source in range(inputs + node):
                total += genes[genome, 1 + source, node] * values[genome, source, row]
            sums[genome, node, row] = total
            value = activate(genes[genome, 1 + sources, node], total) if mixed else tanh(total)
            values[genome, inputs + node, row] = value
        for node in range(hidden - 1, -1, -1):
            delta, value = deltas[genome, node, row], values[genome, inputs + node, row]
            for later in range(node + 1, genes.shape[2]):
                delta += genes[genome, 1 + inputs + node, later] * deltas[genome, later, row]
            if mixed:
                slope = derivative(genes[genome, 1 + sources, node], sums[genome, node, row], value)
            else:
                slope = float32(1) - value * value
            deltas[genome, node, row] = delta * slope

    return jit(chain, inputs, hidden, mixed)


class Pass:
    """The forward and backward pass of some networks on rows[1 or genome, row, input]."""

    def __init__(self, device: Device, architecture: Architecture, genes: Array, rows: Array):
        self._device, self._architecture, self._genes = device, architecture, genes
        xp, (_, count, inputs) = device.xp, rows.shape
        self.values = xp.zeros((len(genes), inputs + architecture.hidden, count), np.float32)
        self.sums = xp.zeros((len(genes), architecture.targets, count), np.float32)
        self.values[:, :inputs] = self._each(_finite_input, rows.swapaxes(1, 2))

    def through_layers(self) -> Array:
        """Run layered networks forwards, keep their values, and return their results."""
        architecture = self._architecture
        for block in architecture.blocks[: None if architecture.outputs else -1]:
            own, (sources, targets) = block.of(self._genes), self._places(block)
            totals = own[:, 1:].swapaxes(1, 2) @ self.values[:, sources] + own[:, 0, :, None]
            self.sums[:, targets] = totals
            if targets.start < architecture.hidden:
                nodes = slice(block.first_target, block.first_target + block.targets)
                self.values[:, nodes] = self._each(_activated, totals, self._kinds(targets))
        return (self.sums if architecture.outputs else self.values)[:, -architecture.results :]

    def back_through_layers(self, deltas: Array) -> None:
        """Backpropagate the results' deltas[genome, target, row] through the layers."""
        inputs, blocks = self._architecture.inputs, self._architecture.blocks
        for block in reversed(blocks[1:]):
            sources, targets = self._places(block)
            layer = slice(sources.start - inputs, sources.stop - inputs)
            if block.targets:
                deltas[:, layer] += block.of(self._genes)[:, 1:] @ deltas[:, targets]
            given = self.sums[:, layer], self.values[:, sources], self._kinds(layer)
            deltas[:, layer] *= self._each(_slope, *given)

    def add_gradient(self, deltas: Array, out: Array) -> None:
        """Add the gradient to `out`, which is shaped as the genes. An absent link gets none."""
        for block in self._architecture.blocks:
            if block.targets:
                (sources, targets), own = self._places(block), block.of(out)
                by_link = self.values[:, sources] @ deltas[:, targets].swapaxes(1, 2)
                own[:, 1:] += np.where(block.of(self._genes)[:, 1:] != 0, by_link, 0)
                own[:, 0] += deltas[:, targets].sum(axis=2)

    def _places(self, block: Any) -> tuple[slice, slice]:
        """Return the slices of a block's sources in the values, and of its targets in the sums."""
        first = block.first_target - self._architecture.inputs
        sources = slice(block.first_source, block.first_source + block.sources)
        return sources, slice(first, first + block.targets)

    def _kinds(self, nodes: slice) -> Array:
        if self._architecture.mixed:
            return self._architecture.kinds(self._genes)[:, nodes]
        return self._device.xp.zeros((len(self._genes), nodes.stop - nodes.start), np.float32)

    def _each(self, function: Any, *arrays: Array) -> Array:
        """Apply a scalar function to each entry, with the genome and node axes merged."""
        shape, xp = arrays[0].shape, self._device.xp
        flat = [xp.ascontiguousarray(array).reshape(shape[0] * shape[1], -1) for array in arrays]
        out = xp.empty(flat[0].shape, np.float32)
        self._device.fill(out, function, *flat)
        return out.reshape(shape)


@scalar
def _finite_input(node: Integer, row: Integer, given: Array) -> Real:
    return finite(given[node, row])


@scalar
def _activated(node: Integer, row: Integer, totals: Array, kinds: Array) -> Real:
    return activate(kinds[node, 0], totals[node, row])


@scalar
def _slope(node: Integer, row: Integer, totals: Array, values: Array, kinds: Array) -> Real:
    return derivative(kinds[node, 0], totals[node, row], values[node, row])
