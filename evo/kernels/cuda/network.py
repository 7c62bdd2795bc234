"""The forward pass of one thread, specialised for a layout.

Genomes are packed 32 to a block, laid out [gene, lane], so a warp's loads are side by side and each
gene is at a constant offset. Genes go target by target: the bias, then each allowed link,
then any activation.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..activations import activate
from ..architecture import Architecture
from ..maths import tanh
from ..scalar import Array, Integer, Real, define, float32, scalar, spelled_out

WARP = 32
NOWHERE = -1
MAX_UNROLLED_GENES = 400  # beyond this, writing every link out costs too long to compile
MAX_HELD_GENES = 160  # of a thread's 255 registers, leaving the rest to nodes and physics


class Network(NamedTuple):
    """`held = hold(genes, room)` once; then `evaluate(held, genes, values)` fills the hidden and
    output nodes of values[node] from its inputs. `genes` starts at the genome's first in `packed`.
    """

    hold: Callable[..., Any]
    evaluate: Callable[..., None]
    order: Array  # for each packed gene, its place in a flattened genome, or NOWHERE
    interleaved: int = WARP  # genomes
    team: int = 1  # threads that play one episode. More than one share a block's memory
    room: int = 1  # floats of that memory that `hold` may use


@scalar
def pack(block: Integer, place: Integer, genes: Array, order: Array, interleaved: Integer) -> Real:
    """Lanes past the end of the population repeat its last genome."""
    genome = min(block * interleaved + place % interleaved, genes.shape[0] - 1)
    gene = order[place // interleaved]
    return float32(0) if gene == NOWHERE else genes[genome, gene]


def is_small(architecture: Architecture) -> bool:
    return not architecture.layers and len(_packing_order(architecture)) <= MAX_UNROLLED_GENES


def of_one_thread(architecture: Architecture) -> Network:
    """For a triangle."""
    return (_unrolled if is_small(architecture) else _looped)(architecture)


def _packing_order(architecture: Architecture) -> Array:
    inputs, hidden, targets = architecture.inputs, architecture.hidden, architecture.targets
    target, row = np.arange(targets)[:, None], np.arange(architecture.shape[0])
    used = np.where(row > inputs + hidden, target < hidden, row <= inputs + target)
    target, row = np.nonzero(used)
    return (row * targets + target).astype(np.int32)


def _unrolled(architecture: Architecture) -> Network:
    """With every index a constant, the nodes and the held genes live in registers."""
    inputs, hidden, mixed = architecture.inputs, architecture.hidden, architecture.mixed
    count = len(order := _packing_order(architecture))
    held = min(count, MAX_HELD_GENES)
    reads = (f"held[{g}]" if g < held else f"genes[{g * WARP}]" for g in range(count))
    evaluate = "def evaluate(held, genes, values):"
    for node in range(inputs, inputs + architecture.targets):
        total = next(reads)
        for source in range(min(node, inputs + hidden)):
            total += f" + {next(reads)} * values[{source}]"
        if node < inputs + hidden:
            total = f"activate({next(reads)}, {total})" if mixed else f"tanh({total})"
        evaluate += f"\n    values[{node}] = {total}"
    hold = "def hold(genes, room): return " + spelled_out(f"genes[{{i}} * {WARP}]", held)
    functions = define(hold), define(evaluate, tanh=tanh, activate=activate)
    return Network(scalar(functions[0]), scalar(functions[1]), order)


def _looped(architecture: Architecture) -> Network:
    """Any size: the nodes live in local memory, and every gene is read at every step."""
    inputs, hidden, mixed = architecture.inputs, architecture.hidden, architecture.mixed
    nodes = inputs + architecture.targets

    def hold(genes: Array, room: Array) -> int:
        return 0

    def evaluate(held: int, genes: Array, values: Array) -> None:
        gene = 0
        for node in range(inputs, nodes):
            total = genes[gene * WARP]
            sources = min(node, inputs + hidden)
            for source in range(sources):
                total += genes[(gene + 1 + source) * WARP] * values[source]
            gene += 1 + sources
            if mixed and node < inputs + hidden:
                values[node] = activate(genes[gene * WARP], total)
                gene += 1
            else:
                values[node] = tanh(total) if node < inputs + hidden else total

    return Network(scalar(hold), scalar(evaluate), _packing_order(architecture))
