"""Choose how a rollout assigns genomes to vector lanes. Every layout gives identical results.

The 32 lanes are split into groups, and each group plays one genome's episodes. With 32 groups, no
lane waits for another's episode to end. With 8, a weight is loaded once for four episodes, and a
large network's weights fit the cache. With 1, absent links are skipped or, in a large and dense
network, the forward pass is a matrix product.

Layered networks always use matrix products, usually with only as many groups as have weights that
fit the cache. A bank is a set of 32 lanes. Where one bank is too little to keep a core busy, four
are used, and each of 32 groups has one lane in every bank.
"""

from typing import NamedTuple

import numpy as np

from ..architecture import Architecture, tiling
from ..scalar import Array, scalar
from .lanes import BANKS, LANES, REGISTER, has_banks

BY_LINKS, BY_TILES = False, True
_SAMPLE = 8  # how many genomes are sampled to estimate the population's links
_CACHE_BYTES = 2**18  # how much of the L2 cache a thread can count on
_FEWEST_TILED = 1000  # with fewer links, the tiled kernel saves less time than compiling it takes
_DENSE = 0.4  # the fraction of allowed links above which backpropagation is quicker by tiles


class LaneLayout(NamedTuple):
    """A lane layout: the kind of forward pass, and how many genomes share how many banks."""

    tiled: bool  # whether the forward pass uses matrix products, or goes link by link
    groups: int
    banks: int = 1

    @property
    def seats(self) -> int:
        """The number of lanes that each genome has."""
        return self.banks * LANES // self.groups


class _Cost(NamedTuple):
    """The rough cost of a layout, in cycles for one step of one bank of lanes."""

    node: float
    mixed_node: float  # with mixed activations, lanes of different genomes compute every activation
    link: float
    waiting: float  # a factor, for lanes whose episode ends before the others of their group


_BOOKKEEPING = 200
_LIGHT_STEP = 2000  # the most operations per bank at which the network dominates a step's time
_COSTS = {
    LaneLayout(BY_LINKS, LANES): _Cost(30, 200, 3.3, 1),
    LaneLayout(BY_LINKS, REGISTER): _Cost(30, 200, 2.2, 1.25),
    LaneLayout(BY_LINKS, 1): _Cost(40, 50, 3.5, 1.4),
    LaneLayout(BY_TILES, 1): _Cost(30, 50, 1.9, 1.25),
    LaneLayout(BY_LINKS, LANES, BANKS): _Cost(14, 200, 1.6, 1.25),
}


def fastest_layout(
    architecture: Architecture, genes: Array, episodes: int, physics: int = 0, threads: int = 1
) -> LaneLayout:
    """Estimate the quickest layout. `physics` counts the operations of one bank's step."""
    is_heavy = physics > _LIGHT_STEP
    if architecture.layers:
        fitting = _CACHE_BYTES // (4 * LANES * tiling(architecture, LANES).rows)
        fitting = LANES if is_heavy else fitting  # an idle lane then costs more than a cache miss
        most = max(1, min(fitting, LANES // episodes, len(genes) // 2))
        return LaneLayout(BY_TILES, 1 << most.bit_length() - 1)
    is_link = _links(architecture, genes)
    # Count each genome's hidden nodes that have an outgoing link. The others are surely dead.
    feeding = is_link[:, architecture.inputs :].any(axis=2).sum(axis=1).tolist()
    listed = sum(feeding) / len(feeding), np.count_nonzero(is_link) / len(feeding)
    blocked, tiled = (_triangle(architecture, n) for n in (max(feeding), architecture.hidden))
    # Extra banks leave more lanes idle, which pays only if the latency of tanh dominates a step.
    waits = not is_heavy and 4 * LANES * blocked[1] <= _CACHE_BYTES
    may_bank = waits and has_banks(architecture.mixed)

    def cycles(layout: LaneLayout) -> float:
        (_, groups, banks), cost = layout, _COSTS[layout]
        nodes, links = tiled if layout.tiled else listed if groups == 1 else blocked
        passes = -(-len(genes) * rounds(episodes, layout.seats) // groups)
        if layout.tiled and links < _FEWEST_TILED:
            return np.inf
        if banks > 1 and not (may_bank and passes >= threads):
            return np.inf
        node = cost.mixed_node if architecture.mixed else cost.node
        step = _BOOKKEEPING + physics + nodes * node + links * cost.link
        return float(passes * banks * step * cost.waiting)

    return min(_COSTS, key=cycles)


def is_dense(architecture: Architecture, genes: Array) -> bool:
    """Say whether the networks are dense enough for matrix products to beat a list of links."""
    if architecture.layers:
        return True
    is_link, hidden = _links(architecture, genes), architecture.hidden
    allowed = is_link[0].size - hidden * (hidden + 1) // 2
    return bool(np.count_nonzero(is_link) >= _DENSE * allowed * len(is_link))


def _triangle(architecture: Architecture, nodes: int) -> tuple[float, float]:
    """Return the hidden nodes and the links of a full triangle with so many hidden nodes."""
    inputs, outputs = architecture.inputs, architecture.outputs
    return nodes, nodes * (inputs + nodes / 2) + outputs * (inputs + nodes)


def _links(architecture: Architecture, genes: Array) -> Array:
    """Return which links exist in a few triangular genomes, as [genome, source, target]."""
    sample = genes[:: -(-len(genes) // _SAMPLE), 1 : 1 + architecture.inputs + architecture.hidden]
    is_link: Array = sample != 0
    return is_link


@scalar
def rounds(episodes: int, seats: int) -> int:
    """Return how many batches a genome's episodes make, if it plays `seats` of them at a time."""
    return -(-episodes // seats)
