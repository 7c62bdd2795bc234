"""The lane layout of a rollout. Each layout gives the same bits, at its own speed.

The 32 lanes are split into groups, and a group plays one genome's episodes. With 32 groups no lane
waits for another. With 8, a weight is loaded once for four episodes, and a large network's block
fits the cache. With 1, absent links are skipped or, in a large and dense network, the forward pass
is a matrix product. Layers always are one, and only as many genomes as fit the cache are in play.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..architecture import Architecture, tiling
from ..scalar import Array, scalar
from .lanes import LANES, REGISTER, WIDEST
from .networks import BANKS, Network, by_links, by_tiles

_SAMPLE = 8  # genomes
_CACHE_BYTES = 2**18  # of the second level, that a thread can count on
_FEWEST_TILED = 1000  # links. Below that, tiles gain less than compiling them costs
_HAS_ROOM_FOR_BANKS = WIDEST > REGISTER  # in its registers. Narrower ones are busy with one bank
_DENSE = 0.4  # the share of links from which their gradient is quicker by tiles


class Seating(NamedTuple):
    """A forward pass, and how many genomes it has on how many banks of lanes."""

    network: Callable[..., Network]
    groups: int
    banks: int = 1

    @property
    def seats(self) -> int:
        """The lanes of a group."""
        return self.banks * LANES // self.groups


class _Cost(NamedTuple):
    """Roughly, in cycles for a step of one bank."""

    node: float
    mixed_node: float  # lanes that differ in their activation must compute them all
    link: float
    waiting: float  # a factor, for lanes whose episode ends before the others of their group


_PHYSICS = 400
_COSTS = {
    Seating(by_links, LANES): _Cost(30, 200, 3.3, 1),
    Seating(by_links, REGISTER): _Cost(30, 200, 2.2, 1.25),
    Seating(by_links, 1): _Cost(40, 50, 3.5, 1.4),
    Seating(by_tiles, 1): _Cost(30, 50, 1.9, 1.25),
    Seating(by_links, LANES, BANKS): _Cost(12, np.inf, 1.2, 1.25),
}


def fastest_layout(
    architecture: Architecture, genes: Array, episodes: int, physics: int = 0
) -> Seating:
    """`physics` is the cycles of a traced step."""
    if architecture.layers:
        fitting = _CACHE_BYTES // (4 * LANES * tiling(architecture, LANES).rows)
        fitting = LANES if physics else fitting  # then an idle lane costs more than a cache miss
        most = max(1, min(fitting, LANES // episodes, len(genes) // 2))
        return Seating(by_tiles, 1 << most.bit_length() - 1)
    inputs, outputs, is_link = (
        architecture.inputs,
        architecture.outputs,
        _links(architecture, genes),
    )
    feeding = is_link[:, inputs:].any(axis=2).sum(axis=1).tolist()  # other nodes are surely dead

    def cycles(layout: Seating) -> float:
        (network, groups, banks), cost = layout, _COSTS[layout]
        nodes: float = architecture.hidden if network is by_tiles else max(feeding)
        links = nodes * (inputs + nodes / 2) + outputs * (inputs + nodes)
        if layout == Seating(by_links, 1):
            nodes, links = sum(feeding) / len(feeding), np.count_nonzero(is_link) / len(feeding)
        elif network is by_tiles and links < _FEWEST_TILED:
            return np.inf
        elif banks > 1 and not (
            _HAS_ROOM_FOR_BANKS and 4 * groups * links < _CACHE_BYTES and not physics and not architecture.mixed
        ):
            return np.inf
        passes = -(-len(genes) * rounds(episodes, layout.seats) // groups)
        node = cost.mixed_node if architecture.mixed else cost.node
        return float(
            passes * banks * (_PHYSICS + physics + nodes * node + links * cost.link) * cost.waiting
        )

    return min(_COSTS, key=cycles)


def is_dense(architecture: Architecture, genes: Array) -> bool:
    """Whether rows of data go quicker by tiles than by links."""
    if architecture.layers:
        return True
    is_link, hidden = _links(architecture, genes), architecture.hidden
    allowed = is_link[0].size - hidden * (hidden + 1) // 2
    return bool(np.count_nonzero(is_link) >= _DENSE * allowed * len(is_link))


def _links(architecture: Architecture, genes: Array) -> Array:
    """[genome, source, target] of a few triangular genomes: whether the link exists."""
    sample = genes[:: -(-len(genes) // _SAMPLE), 1 : 1 + architecture.inputs + architecture.hidden]
    is_link: Array = sample != 0
    return is_link


@scalar
def rounds(episodes: int, seats: int) -> int:
    """How often a genome fills the lanes of its group."""
    return -(-episodes // seats)
