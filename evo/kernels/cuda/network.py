"""A network's forward pass as CUDA C, specialised for its layout, and the order of its genes."""

from collections.abc import Sequence
from string import Template
from typing import NamedTuple

import numpy as np

from ...compiler.abi import LARGEST
from ...compiler.cuda_c import literal
from ...compiler.ir import FLOAT32
from ...compiler.maths import TANH_BOTTOM, TANH_TOP
from ..activations import ACTIVATIONS
from ..architecture import Architecture, Block, tiling
from ..scalar import Array, Integer, Real, float32, scalar
from .text import WARP, constants, included

NOWHERE = -1
MAX_UNROLLED_GENES = 400  # a larger network takes too long to compile when unrolled
MAX_HELD_GENES = 160  # genes held in a thread's 255 registers; nodes and physics need the rest
# The number of threads that share one episode's forward pass, where teams are used.
TEAM = 8
SHARED_FLOATS = 48 * 2**10 // 4  # the floats of shared memory that a block may have on any card


class Network(NamedTuple):
    source: str  # CUDA C for `struct Network` and its sizes, to be put in its own namespace
    order: Array  # for each packed gene, its place in a flattened genome, or NOWHERE
    interleaved: int = 1  # how many genomes are packed together, gene by gene
    team: int = 1  # threads per episode. A team of several uses the block's shared memory


@scalar
def pack(block: Integer, place: Integer, genes: Array, order: Array, interleaved: Integer) -> Real:
    """Return one entry of the packed genes. Lanes past the population repeat its last genome."""
    genome = min(block * interleaved + place % interleaved, genes.shape[0] - 1)
    gene = order[place // interleaved]
    return float32(0) if gene == NOWHERE else genes[genome, gene]


def network_for(architecture: Architecture, may_hold: bool, may_team: bool) -> Network:
    """Return the quickest forward pass that is allowed, as CUDA C.

    With `may_hold`, genes may be kept in registers. With `may_team`, several threads may share one
    episode.
    """
    if not architecture.layers and len(order := _by_targets(architecture)) <= MAX_UNROLLED_GENES:
        held = min(len(order), MAX_HELD_GENES) * may_hold
        sizes = constants(TEAM=1, HELD=held, UNROLLED=architecture.inputs)
        return Network(_preamble(architecture, order) + sizes + included("unrolled"), order, WARP)
    # The shared memory left for weights, after the nodes' values and 4 floats for alignment.
    spare = SHARED_FLOATS - WARP // TEAM * _spacing(architecture) - 4
    team, is_chained = TEAM if may_team and spare > 0 else 1, not architecture.layers
    # In a triangular genome, each node of a tile is added to all the tile's sums in turn, so
    # narrower tiles are used.
    width = 32 if team > 1 and not is_chained else 16
    order, tiles = _by_tiles(architecture, width), tiling(architecture, width).tiles
    is_staged = team > 1 and len(order) <= spare
    source = (
        _preamble(architecture, order)
        + constants(TEAM=team, OWN=width // team, CHAINED=is_chained, STAGED=is_staged, UNROLLED=4)
        + f"struct Tile {{ int {', '.join(Block._fields)}; }};\n"
        + f"__constant__ Tile tiles[] = {{{', '.join(map(str, tiles.flat))}}};\n"
    )
    return Network(source + included("tiled"), order, 1, team)


def _preamble(architecture: Architecture, order: Array) -> str:
    inputs, first_output = architecture.inputs, architecture.inputs + architecture.hidden
    cases = "".join(
        f"kind == {kind} ? ({Template(activation.c).substitute(p='node')}) : "
        for kind, activation in enumerate(ACTIVATIONS.values())
    )
    return (
        constants(INPUTS=inputs, OUTPUTS=architecture.outputs, FIRST_OUTPUT=first_output)
        + constants(NODES=inputs + architecture.targets, SPACING=_spacing(architecture))
        + constants(MIXED=architecture.mixed, GENES=len(order))
        + f"constexpr float LARGEST = {literal(LARGEST, FLOAT32)};\n"
        + _function("tanh_top(float x)", f"return {_polynomial(TANH_TOP)};")
        + _function("tanh_bottom(float x)", f"return {_polynomial(TANH_BOTTOM)};")
        + included("activations")
        + _function("activate(float kind, float x)", f"x = finite(x); return {cases}x;")
    )


def _function(signature: str, body: str) -> str:
    return f"__device__ __forceinline__ float {signature} {{ {body} }}\n"


def _polynomial(coefficients: Sequence[float]) -> str:
    first, *others = coefficients
    return literal(first, FLOAT32) + (f" + x * ({_polynomial(others)})" if others else "")


def _spacing(architecture: Architecture) -> int:
    """Return the stride between teams' values. It is odd, to avoid shared-memory bank conflicts."""
    return (architecture.inputs + architecture.targets) | 1


def _by_targets(architecture: Architecture) -> Array:
    inputs, hidden, targets = architecture.inputs, architecture.hidden, architecture.targets
    target, row = np.arange(targets)[:, None], np.arange(architecture.shape[0])
    used = np.where(row > inputs + hidden, target < hidden, row <= inputs + target)
    target, row = np.nonzero(used)
    return (row * targets + target).astype(np.int32)


def _by_tiles(architecture: Architecture, width: int) -> Array:
    tiles, rows = tiling(architecture, width)
    order = np.full((rows, width), NOWHERE, np.int32)
    # Adding a node's number to this gives the index of the node's activation in the genome.
    first_kind = architecture.genes - architecture.targets - architecture.inputs
    for tile in map(Block._make, tiles.tolist()):
        starts = [tile.start + row * tile.stride for row in range(1 + tile.sources)]
        starts += [first_kind + tile.first_target] * architecture.mixed
        own = order[tile.packed_row : tile.packed_row + len(starts), : tile.targets]
        own[:] = np.add.outer(starts, np.arange(tile.targets))
    return order.ravel()
