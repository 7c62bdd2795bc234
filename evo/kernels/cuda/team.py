"""The forward pass of a large network: a warp for each genome, and a team for each episode.

The eight threads of a team hold the same state, and each keeps the sums of a few of a tile's
targets. The warp's four teams read each weight together. Nodes' values are in shared memory, and
so are the weights if they fit.
"""

from typing import Any

import numpy as np

from ..activations import activate
from ..architecture import Architecture, Block, tile_at, tiling
from ..maths import tanh
from ..scalar import Array, Integer, Real, float32, scalar, uint64
from .libraries import cuda
from .network import NOWHERE, WARP, Network

TEAM = 8
SHARED_FLOATS = 48 * 2**10 // 4  # that a block may have on any card


def value_stride(architecture: Architecture) -> int:
    """Odd, so that the teams' values of one node lie in different banks."""
    return (architecture.inputs + architecture.targets) | 1


def spare_floats(architecture: Architecture) -> int:
    """Of shared memory, once the values have theirs and the weights are aligned."""
    return SHARED_FLOATS - WARP // TEAM * value_stride(architecture) - 4


def of_a_team(architecture: Architecture) -> Network:
    # In a triangle each node of a tile is added to all its sums in turn, so tiles are narrower.
    is_chained, mixed = not architecture.layers, architecture.mixed
    own = 2 if is_chained else 4  # targets of each thread
    width, first_output = own * TEAM, architecture.inputs + architecture.hidden
    tiles, order = tiling(architecture, width).tiles, _packing_order(architecture, width)
    count, size = len(tiles), len(order)
    is_staged = size <= spare_floats(architecture)

    def hold(genes: Array, room: Array) -> Any:
        if not is_staged:
            return genes
        for gene in range(cuda.threadIdx.x, size, WARP):
            room[uint64(gene)] = genes[uint64(gene)]
        cuda.syncthreads()
        return room

    @scalar
    def weight(weights: Array, tile: Block, row: Integer, member: Integer, k: Integer) -> Real:
        """Unsigned, the compiler sees that a thread's lie side by side, and loads them at once."""
        first = uint64(tile.packed_row + row) * uint64(width) + uint64(member) * uint64(own)
        return weights[first + uint64(k)]

    @scalar
    def value(weights: Array, tile: Block, member: Integer, k: Integer, total: Real) -> Real:
        if mixed:
            return activate(weight(weights, tile, 1 + tile.sources, member, k), total)
        return tanh(total)

    def evaluate(weights: Array, genes: Array, values: Array) -> None:
        member, totals = cuda.threadIdx.x & (TEAM - 1), cuda.local.array(own, float32)
        for number in range(count):
            tile = tile_at(tiles, number)
            earlier = min(tile.sources, tile.first_target - tile.first_source)
            for k in range(own):
                totals[k] = weight(weights, tile, 0, member, k)
            for source in range(earlier):
                given = values[uint64(tile.first_source + source)]
                for k in range(own):
                    totals[k] += weight(weights, tile, 1 + source, member, k) * given

            for owner in range(TEAM if is_chained else 0):
                for turn in range(own):
                    source = earlier + owner * own + turn
                    if source < tile.sources:
                        if member == owner:
                            values[uint64(source)] = value(
                                weights, tile, member, turn, totals[turn]
                            )
                        cuda.syncthreads()
                        given = values[uint64(source)]
                        for k in range(own):
                            totals[k] += weight(weights, tile, 1 + source, member, k) * given

            for k in range(own):
                node = tile.first_target + member * own + k
                if tile.first_source + tile.sources <= node < tile.first_target + tile.targets:
                    activated = value(weights, tile, member, k, totals[k])
                    values[uint64(node)] = activated if node < first_output else totals[k]
            cuda.syncthreads()

    return Network(scalar(hold), scalar(evaluate), order, 1, TEAM, size if is_staged else 1)


def _packing_order(architecture: Architecture, width: int) -> Array:
    tiles, rows = tiling(architecture, width)
    order = np.full((rows, width), NOWHERE, np.int32)
    first_kind = architecture.genes - architecture.targets - architecture.inputs  # were it node 0's
    for tile in map(Block._make, tiles.tolist()):
        starts = [tile.start + row * tile.stride for row in range(1 + tile.sources)]
        starts += [first_kind + tile.first_target] * architecture.mixed
        own = order[tile.packed_row : tile.packed_row + len(starts), : tile.targets]
        own[:] = np.add.outer(starts, np.arange(tile.targets))
    return order.ravel()
