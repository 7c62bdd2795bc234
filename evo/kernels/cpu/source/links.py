"""The forward pass of one sparse genome on all the lanes, as a list of its links.

A node's number is its row in the genome and in `values`. Node 0 has the constant value 1, so a bias
is just another link. Indices are unsigned, so that Numba omits its negative-index check.
"""

from typing import Any

import numpy as np

from ...activations import ACTIVATIONS, TANH, activate, derivative
from ...maths import tanh
from ...scalar import Array, Integer, Real, define, scalar, uint64
from ..lanes import LANES
from .vectors import load, spread, store, zeros

# The arrays (targets, kinds, ends, sources, weights), where `kinds` are the targets' activations.
# The links into the k-th live target are those from ends[k] to ends[k + 1].
Links = tuple[Array, Array, Array, Array, Array]


@scalar
def find_live(genome: Array, inputs: Integer, hidden: Integer, targets: Array) -> Integer:
    """List in `targets` the nodes that are results or lead to one, and return their count."""
    total = genome.shape[1]
    first_result = hidden if total > hidden else 0
    first = total
    for target in range(total - 1, -1, -1):
        is_live = target >= first_result
        row = uint64(1 + inputs + target)
        later = total
        while not is_live and later > first:  # search from the results back, which is usually short
            later -= 1
            is_live = genome[row, targets[uint64(later)]] != 0
        targets[uint64(first - 1)] = target
        first -= is_live
    for place in range(total - first):
        targets[uint64(place)] = targets[uint64(first + place)]
    return total - first


@scalar
def new_links(genes: Array) -> Links:
    targets, most = genes.shape[2], genes.shape[1] * genes.shape[2]
    return (
        zeros(targets, np.uint32),
        zeros(targets, np.float32),
        zeros(targets + 1, np.uint32),
        zeros(most, np.uint32),
        zeros(most, np.float32),
    )


@scalar
def list_links(genome: Array, inputs: Integer, hidden: Integer, links: Links) -> Integer:
    """Fill `links` from a genome, and return the number of live targets."""
    targets, kinds, ends, sources, weights = links
    live, count = find_live(genome, inputs, hidden, targets), uint64(0)
    for place in range(live):
        target = np.int64(targets[place])
        is_mixed = target < hidden and len(genome) > 1 + inputs + hidden
        kinds[place] = genome[-1, target] if is_mixed else TANH
        sources[count], weights[count] = 0, genome[0, target]
        count += uint64(1)
        for source in range(uint64(1), uint64(1 + inputs + min(target, hidden))):
            weight = genome[source, uint64(target)]
            sources[count], weights[count] = source, weight
            count += uint64(weight != 0)
        ends[place + 1] = count
    return live


@scalar
def follow_links(
    links: Links,
    live: Integer,
    inputs: Integer,
    hidden: Integer,
    values: Array,
    sums: Array | None,
) -> None:
    """Compute the first `live` targets. A node that is not tanh also stores its sum in `sums`.

    With None for `sums`, all are tanh.
    """
    targets, kinds, ends, sources, weights = links
    store(values, 0, spread(1))
    for place in range(uint64(live)):
        total, target = spread(0), np.int64(targets[place])
        for link in range(ends[place], ends[place + uint64(1)]):
            total = total + weights[link] * load(values, sources[link])
        # Testing `sums` in an `if` of its own lets Numba drop the branch, uncompiled, when `sums`
        # is None.
        if sums is not None:  # noqa: SIM102
            if kinds[place] != TANH:
                store(sums, place, total)
                activate_row(kinds[place], sums, place, values, 1 + inputs + target)
                continue
        store(values, 1 + inputs + target, tanh(total) if target < hidden else total)


@scalar
def scale_by_derivative(
    delta: Any, kind: Real, sums: Array, place: Integer, values: Array, node: Integer
) -> Any:
    """Multiply `delta` by a node's activation derivative, which overwrites its sum."""
    own, value = uint64(place * LANES), uint64(node * LANES)
    for lane in range(uint64(LANES)):
        sums[own + lane] = derivative(kind, sums[own + lane], values[value + lane])
    return delta * load(sums, place)


@scalar
def _activate_as(kind: Real, sums: Array, place: Integer, values: Array, node: Integer) -> None:
    source, target = uint64(place) * uint64(LANES), uint64(node * LANES)
    for lane in range(uint64(LANES)):
        values[target + lane] = activate(kind, sums[source + lane])


# Given a constant, `activate` compiles to that kind alone, and not to all of them.
_BRANCHES = "".join(
    f"\n    if kind == float32({kind}): activate_as(float32({kind}), sums, place, values, node)"
    for kind in range(len(ACTIVATIONS))
    if kind != TANH
)
activate_row = scalar(
    define(f"def dispatch(kind, sums, place, values, node):{_BRANCHES}", activate_as=_activate_as)
)
