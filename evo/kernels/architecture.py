"""The nodes of a network, and where its genome keeps their links."""

import math
from dataclasses import dataclass, field, fields
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from .scalar import Array, Integer, scalar


@dataclass(frozen=True)
class Architecture:
    """The shape of a network: its inputs, hidden nodes and outputs, numbered in that order.

    A link goes from a lower number to a higher one.

    A triangular genome is genes[1 + source, target]: row 0 holds the biases, sources are the inputs
    and hidden nodes, and targets are the hidden nodes and outputs. With `layers`, links join only
    one layer to the next, and the genome is flat: it concatenates one such matrix (a `Block`) for
    each hidden layer and one for the outputs.

    A weight of zero is an absent link. If activations are `mixed`, the genome ends with an entry
    for each target, which for a hidden node is the index of its activation. Otherwise every hidden
    node is tanh.
    """

    inputs: int
    hidden: int
    outputs: int
    mixed: bool = False
    layers: tuple[int, ...] = field(default=(), kw_only=True)  # widths, which add up to `hidden`

    @property
    def targets(self) -> int:
        return self.hidden + self.outputs

    @property
    def results(self) -> int:
        """The number of values that a network returns: its outputs, or if none its hidden nodes."""
        return self.outputs or self.hidden

    @property
    def shape(self) -> tuple[int, ...]:
        if self.layers:
            return (self.blocks[-1].end + self.mixed * self.targets,)
        return 1 + self.inputs + self.hidden + self.mixed, self.targets

    @property
    def genes(self) -> int:
        return math.prod(self.shape)

    @property
    def blocks(self) -> tuple["Block", ...]:
        return _blocks(self.inputs, self.hidden, self.outputs, self.layers)

    def kinds(self, genes: Array) -> Array:
        """A view of the activations of mixed genes[genome, ...], as [genome, hidden]."""
        last = genes[:, -self.targets :] if self.layers else genes[:, -1]
        return last[:, : self.hidden]

    def __getstate__(self) -> dict[str, Any]:
        """Pickle the fields alone, since the cached properties are as large as a genome."""
        return {each.name: getattr(self, each.name) for each in fields(self)}


class Block(NamedTuple):
    """The place of one weight matrix in a flat genome: a row of biases, then one per source."""

    first_source: Integer  # the node number of the first source
    sources: Integer
    first_target: Integer  # the node number of the first target
    targets: Integer
    start: Integer  # the index of the first bias in the flat genome
    stride: Integer  # the distance in genes from one row to the next
    packed_row: Integer = 0  # for a tile, the index of its first row in the packed genome

    @property
    def end(self) -> int:
        return int(self.start + (1 + self.sources) * self.stride)

    def of(self, genes: Array) -> Array:
        """Return a view of this block in genes[genome, ...], as [genome, 1 + source, target]."""
        flat = genes.reshape(len(genes), -1)[:, self.start : self.end]
        return flat.reshape(len(genes), 1 + self.sources, self.stride)


class Tiling(NamedTuple):
    """Weight matrices split into tiles of a few targets, whose sums a kernel keeps in registers.

    A packed genome stores the tiles one after another, in rows of the tile width. Each tile has a
    row of biases, a row of weights for each source and, if activations are mixed, a row of those.
    """

    tiles: Array  # int32 [tile, field of a Block]
    rows: int


@lru_cache(maxsize=64)
def tiling(architecture: Architecture, width: int) -> Tiling:
    tiles, rows = [], 0
    for first_source, sources, first, targets, start, stride, _ in architecture.blocks:
        for skipped in range(0, targets, width):
            count = min(width, targets - skipped)
            needed = min(sources, first + skipped + count - 1 - first_source)
            tiles.append(
                (first_source, needed, first + skipped, count, start + skipped, stride, rows)
            )
            rows += 1 + needed + architecture.mixed
    return Tiling(np.array(tiles, np.int32), rows)


@scalar
def tile_at(tiles: Array, n: Integer) -> Block:
    return Block(
        tiles[n, 0], tiles[n, 1], tiles[n, 2], tiles[n, 3], tiles[n, 4], tiles[n, 5], tiles[n, 6]
    )


@lru_cache(maxsize=64)
def _blocks(inputs: int, hidden: int, outputs: int, layers: tuple[int, ...]) -> tuple[Block, ...]:
    if not layers:
        return (Block(0, inputs + hidden, inputs, hidden + outputs, 0, hidden + outputs),)
    widths, blocks, start = (inputs, *layers, outputs), [], 0
    for first, (sources, targets) in zip(accumulate((0, *widths)), pairwise(widths), strict=False):
        blocks.append(Block(first, sources, first + sources, targets, start, targets))
        start = blocks[-1].end
    return tuple(blocks)
