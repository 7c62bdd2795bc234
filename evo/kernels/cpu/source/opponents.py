"""The opponents' forward pass, in which each lane may face a different network.

The lanes that face the same opponent are gathered as the rows of one matrix, which is multiplied by
that opponent's tiles of weights.
"""

from typing import Any

import numpy as np

from ...activations import activate
from ...architecture import tile_at
from ...maths import tanh
from ...scalar import Array, scalar, uint64, uncounted
from ..lanes import LANES
from .matrices import add_product
from .tiles import pack_tiles
from .vectors import at, load, new_rows, store, zeros


@scalar
def new_rivals(rivals: Any, mixed: Any) -> Any:
    """Return the opponents' packed tiles, and memory for their nodes and their lanes."""
    genes, tiles, rows, _ = rivals
    packed, last = new_rows(len(genes) * rows), tile_at(tiles, len(tiles) - 1)
    for member in range(len(genes)):
        pack_tiles(at(packed, member * rows * LANES), genes[member], tiles, mixed)
    nodes = new_rows(LANES * ((last.first_target + last.targets) // LANES + 3))
    return packed, nodes, new_rows(2), zeros(LANES, np.int32), zeros(len(genes) + 1, np.int32)


@uncounted
def respond(rivals: Any, room: Any, members: Array, signals: Array, mixed: Any) -> None:
    """Replace each lane's inputs with the outputs of members[lane], unless that is negative."""
    (genes, tiles, rows, hidden), (packed, room_for_nodes, column, lanes, ends) = rivals, room
    inputs, stride, seats = tile_at(tiles, 0).first_target, len(room_for_nodes) // LANES, 0
    nodes = at(room_for_nodes, -inputs % LANES)  # the first hidden node starts a cache line
    for member in range(len(genes)):
        for lane in range(LANES):
            lanes[min(seats, LANES - 1)] = lane if seats < LANES else lanes[LANES - 1]
            seats += members[lane] == member
        ends[member + 1] = seats
    for seat in range(seats):
        given, own = at(signals, lanes[seat]), at(nodes, seat * stride)
        for source in range(inputs):
            own[source] = given[source * LANES]

    for number in range(len(tiles)):
        tile = tile_at(tiles, number)
        end, sums = tile.first_source + tile.sources, at(nodes, tile.first_target)
        for member in range(len(genes)):
            weights, first = at(packed, (member * rows + tile.packed_row) * LANES), ends[member]
            for seat in range(first, ends[member + 1]):
                store(at(sums, seat * stride), 0, load(weights, 0))
            add_product(
                (at(sums, first * stride), stride),
                (at(nodes, first * stride + tile.first_source), stride, 1),
                (at(weights, LANES), LANES),
                *(
                    ends[member + 1] - first,
                    tile.targets,
                    min(end, tile.first_target) - tile.first_source,
                ),
            )
        # In a triangular genome each node feeds later nodes of its own tile, so activate the nodes
        # one at a time, each for all the gathered lanes at once.
        kinds = (tile.packed_row + 1 + tile.sources) * LANES
        for source in range(tile.first_target, end):
            for seat in range(seats):
                column[seat] = nodes[seat * stride + source]
                if mixed:
                    own_kinds = members[lanes[seat]] * rows * LANES + kinds
                    column[LANES + seat] = packed[own_kinds + source - tile.first_target]
            _activate(at(column, 0), at(column, LANES), mixed)
            for seat in range(seats):
                row = members[lanes[seat]] * rows + tile.packed_row + 1 + source - tile.first_source
                own = at(sums, seat * stride)
                store(own, 0, load(own, 0) + column[seat] * load(packed, row))
        for seat in range(seats):
            own, first = at(sums, seat * stride), inputs + hidden - tile.first_target
            for target in range(max(first, 0), tile.targets):
                signals[(target - first) * LANES + lanes[seat]] = own[target]
            if number < len(tiles) - 1:
                _activate(own, at(packed, members[lanes[seat]] * rows * LANES + kinds), mixed)


@scalar
def _activate(totals: Any, kinds: Any, mixed: Any) -> None:
    if mixed:
        for lane in range(uint64(LANES)):
            totals[lane] = activate(kinds[lane], totals[lane])
    else:
        store(totals, 0, tanh(load(totals, 0)))
