"""The lane layout of a rollout. Each layout gives the same bits, at its own speed.

The 32 lanes are split into groups, and a group plays one genome's episodes. With 32 groups no lane
waits for another. With 8, a weight is loaded once for four episodes, and a large network's block
fits the cache. With 1, absent links are skipped.
"""

from typing import NamedTuple

import numpy as np

from ..device import is_mixed
from ..scalar import Array, scalar
from .lanes import LANES, REGISTER

_SAMPLE = 8  # genomes


class _Cost(NamedTuple):
    """Roughly, in cycles for a step of all the lanes."""

    node: float
    mixed_node: float  # lanes that differ in their activation must compute them all
    link: float
    waiting: float  # a factor, for lanes whose episode ends before the others of their group


_PHYSICS = 400
_COSTS = {
    LANES: _Cost(30, 200, 3.3, 1),
    REGISTER: _Cost(30, 200, 2.2, 1.25),
    1: _Cost(40, 50, 3.5, 1.4),
}


def fastest_group_count(genes: Array, inputs: int, hidden: int, episodes: int) -> int:
    is_link = genes[:: -(-len(genes) // _SAMPLE), 1 : 1 + inputs + hidden] != 0
    feeding = is_link[:, inputs:].any(axis=2).sum(axis=1).tolist()  # other nodes are surely dead
    most, outputs = max(feeding), genes.shape[2] - hidden
    in_a_block = most, most * (inputs + most / 2) + outputs * (inputs + most)
    in_a_list = sum(feeding) / len(feeding), np.count_nonzero(is_link) / len(feeding)
    mixed = is_mixed(genes, inputs, hidden)

    def cycles(groups: int) -> float:
        (nodes, links), cost = in_a_list if groups == 1 else in_a_block, _COSTS[groups]
        passes = -(-len(genes) * rounds(episodes, groups) // groups)
        node = cost.mixed_node if mixed else cost.node
        return float(passes * (_PHYSICS + nodes * node + links * cost.link) * cost.waiting)

    return min(_COSTS, key=cycles)


@scalar
def rounds(episodes: int, groups: int) -> int:
    """How often a genome fills the lanes of its group."""
    return -(-episodes * groups // LANES)
