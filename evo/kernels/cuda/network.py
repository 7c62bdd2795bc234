"""The forward pass of one thread, specialised for a layout.

Genomes are packed 32 to a block, laid out [gene, lane], so a warp's loads are side by side and each
gene is at a constant offset. Genes go target by target: the bias, then each allowed link,
then any activation.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..activations import activate
from ..maths import tanh
from ..scalar import Array, Integer, Real, define, scalar, spelled_out

WARP = 32
MAX_UNROLLED_GENES = 400  # beyond this, writing every link out costs too long to compile
MAX_HELD_GENES = 160  # of a thread's 255 registers, leaving the rest to nodes and physics


class Network(NamedTuple):
    """`held = hold(genes)` once; then `evaluate(held, genes, values)` fills the hidden and output
    nodes of values[node] from its inputs. `genes` starts at the thread's lane of its block."""

    hold: Callable[..., Any]
    evaluate: Callable[..., None]


def packing_order(inputs: int, hidden: int, outputs: int, mixed: bool) -> Array:
    """For each packed gene, its place in a flattened genome[1 + source, target]."""
    targets = hidden + outputs
    target, row = np.arange(targets)[:, None], np.arange(1 + inputs + hidden + mixed)
    used = np.where(row > inputs + hidden, target < hidden, row <= inputs + target)
    target, row = np.nonzero(used)
    return (row * targets + target).astype(np.int32)


@scalar
def pack(block: Integer, place: Integer, genes: Array, order: Array) -> Real:
    """Lanes past the end of the population repeat its last genome."""
    return genes[min(block * WARP + place % WARP, genes.shape[0] - 1), order[place // WARP]]


def network(inputs: int, hidden: int, outputs: int, mixed: bool) -> Network:
    genes = len(packing_order(inputs, hidden, outputs, mixed))
    return (_unrolled if genes <= MAX_UNROLLED_GENES else _looped)(inputs, hidden, outputs, mixed)


def _unrolled(inputs: int, hidden: int, outputs: int, mixed: bool) -> Network:
    """With every index a constant, the nodes and the held genes live in registers."""
    count = len(packing_order(inputs, hidden, outputs, mixed))
    held = min(count, MAX_HELD_GENES)
    reads = (f"held[{g}]" if g < held else f"genes[{g * WARP}]" for g in range(count))
    evaluate = "def evaluate(held, genes, values):"
    for node in range(inputs, inputs + hidden + outputs):
        total = next(reads)
        for source in range(min(node, inputs + hidden)):
            total += f" + {next(reads)} * values[{source}]"
        if node < inputs + hidden:
            total = f"activate({next(reads)}, {total})" if mixed else f"tanh({total})"
        evaluate += f"\n    values[{node}] = {total}"
    hold = "def hold(genes): return " + spelled_out(f"genes[{{i}} * {WARP}]", held)
    return Network(scalar(define(hold)), scalar(define(evaluate, tanh=tanh, activate=activate)))


def _looped(inputs: int, hidden: int, outputs: int, mixed: bool) -> Network:
    """Any size: the nodes live in local memory, and every gene is read at every step."""

    def hold(genes: Array) -> int:
        return 0

    def evaluate(held: int, genes: Array, values: Array) -> None:
        gene = 0
        for node in range(inputs, inputs + hidden + outputs):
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

    return Network(scalar(hold), scalar(evaluate))
