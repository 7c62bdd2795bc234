"""The forward and backward pass of one dense genome, as matrix products over tiles.

Each sum starts from its bias and adds its sources in order, so it is bit-identical to the other
forward passes. In `values`, node n is row 1 + n, and row 0 is all ones.
"""

from typing import Any

from ...activations import TANH, activate
from ...architecture import Block, tile_at
from ...maths import tanh
from ...scalar import Array, Integer, float32, scalar, uint64
from ..lanes import LANES
from .links import activate_row, scale_by_derivative
from .matrices import add_product, padded, transpose
from .vectors import at, load, spread, store

# The number of targets that share one matrix product. In a triangular genome they also feed each
# other, and those links are added afterwards.
_GROUP = 4


@scalar
def pack_tiles(packed: Any, genome: Array, tiles: Array, mixed: Any) -> None:
    """Copy a flat genome into packed tiles. Places past a tile's last target stay zero."""
    last = tile_at(tiles, len(tiles) - 1)
    for number in range(len(tiles)):
        tile = tile_at(tiles, number)
        for row in range(1 + tile.sources + mixed):
            first = tile.start + row * tile.stride
            if row > tile.sources:
                first = len(genome) - (last.first_target + last.targets - tile.first_target)
            _copy(at(packed, (tile.packed_row + row) * LANES), at(genome, first), tile.targets)


@scalar
def unpack_gradient(out: Any, sums: Array, packed: Array, tiles: Array) -> None:
    """Copy the packed gradient `sums` into a zeroed flat genome, and then clear `sums`.

    Absent links get a gradient of zero.
    """
    for number in range(len(tiles)):
        tile = tile_at(tiles, number)
        for row in range(1 + tile.sources):
            own, into = (tile.packed_row + row) * LANES, at(out, tile.start + row * tile.stride)
            found, weights = at(sums, own), at(packed, own)
            for target in range(tile.targets):
                into[target] = found[target] if (weights[target] != 0) | (row == 0) else float32(0)
            store(found, 0, spread(0))


@scalar
def forward_on_lanes(
    packed: Array, tiles: Array, values: Array, sums: Array | None, first_output: Integer
) -> None:
    """Run the network on each lane. A node that is not tanh also stores its sum in `sums`.

    If `sums` is None, every hidden node is tanh. `first_output` is the first output's node number.
    """
    for number in range(len(tiles)):
        tile = tile_at(tiles, number)
        weights, end = at(packed, tile.packed_row * LANES), tile.first_source + tile.sources
        for first in range(0, tile.targets, _GROUP):
            count, node = min(_GROUP, tile.targets - first), tile.first_target + first
            earlier = min(end, node) - tile.first_source
            for member in range(count):
                store(values, 1 + node + member, spread(weights[first + member]))
            links = at(weights, LANES + first), 1, LANES
            given = _rows(values, tile.first_source)
            add_product(_rows(values, node), links, given, count, LANES, earlier)

            for target in range(node, node + count):
                total, place = load(values, 1 + target), target - tile.first_target
                for source in range(node, min(target, end)):
                    weight = weights[(1 + source - tile.first_source) * LANES + place]
                    total = total + weight * load(values, 1 + source)
                if sums is not None:
                    kind = weights[(1 + tile.sources) * LANES + place]
                    if target < first_output and kind != TANH:
                        store(sums, target, total)
                        activate_row(kind, sums, target, values, 1 + target)
                        continue
                store(values, 1 + target, tanh(total) if target < first_output else total)


@scalar
def backward_on_lanes(
    packed: Array,
    tiles: Array,
    values: Array,
    sums: Array | None,
    first_output: Integer,
    deltas: Array,
    square: Array,
    gradient: Array,
) -> None:
    """Backpropagate the results' `deltas` into a packed `gradient`. `square` is scratch memory."""
    inputs = tile_at(tiles, 0).first_target
    for number in range(len(tiles) - 1, -1, -1):
        tile = tile_at(tiles, number)
        weights, end = at(packed, tile.packed_row * LANES), tile.first_source + tile.sources
        for first in range((tile.targets - 1) // _GROUP * _GROUP, -1, -_GROUP):
            node, after = tile.first_target + first, min(first + _GROUP, tile.targets)
            _pull_back(weights, tile, deltas, node, min(node + _GROUP, end), after)
            for place in range(after - 1, first - 1, -1):
                target = tile.first_target + place
                delta = load(deltas, 1 + target)
                for later in range(place + 1, after if target < end else 0):
                    weight = weights[(1 + target - tile.first_source) * LANES + later]
                    delta = delta + weight * load(deltas, 1 + tile.first_target + later)
                if sums is not None:
                    kind = weights[(1 + tile.sources) * LANES + place]
                    if target < first_output and kind != TANH:
                        delta = scale_by_derivative(delta, kind, sums, target, values, 1 + target)
                        store(deltas, 1 + target, delta)
                        continue
                if target < first_output:
                    value = load(values, 1 + target)
                    delta = delta * (float32(1) - value * value)
                store(deltas, 1 + target, delta)
        _pull_back(
            weights, tile, deltas, max(tile.first_source, inputs), min(tile.first_target, end), 0
        )

        transpose(square, at(deltas, (1 + tile.first_target) * LANES), tile.targets)
        own, by_lane = at(gradient, tile.packed_row * LANES), (at(square, 0), LANES)
        add_product((own, LANES), (at(values, 0), LANES, 1), by_lane, 1, tile.targets, LANES)
        given = at(values, (1 + tile.first_source) * LANES), LANES, 1
        add_product((at(own, LANES), LANES), given, by_lane, tile.sources, tile.targets, LANES)


@scalar
def forward_by_layers(
    packed: Any, tiles: Array, signals: Any, stride: Integer, episodes: Integer, mixed: Any
) -> None:
    """Run a layered network on a few episodes, with a lane for each target node.

    Each row of signals[episode, node] needs padding, since whole vectors are written past its end.
    """
    last = tile_at(tiles, len(tiles) - 1)
    first_output = last.first_source + last.sources
    for number in range(len(tiles)):
        tile = tile_at(tiles, number)
        weights, own = at(packed, tile.packed_row * LANES), at(signals, tile.first_target)
        for episode in range(episodes):
            store(at(own, episode * stride), 0, load(weights, 0))
        given, links = (at(signals, tile.first_source), stride, 1), (at(weights, LANES), LANES)
        add_product((own, stride), given, links, episodes, padded(tile.targets), tile.sources)
        for episode in range(episodes if tile.first_target < first_output else 0):
            totals, kinds = at(own, episode * stride), at(weights, (1 + tile.sources) * LANES)
            if not mixed:
                store(totals, 0, tanh(load(totals, 0)))
            else:
                for lane in range(uint64(LANES)):
                    totals[lane] = activate(kinds[lane], totals[lane])


@scalar
def _pull_back(
    weights: Any, tile: Block, deltas: Array, first: Integer, end: Integer, skipped: Integer
) -> None:
    """Backpropagate from a tile's targets to the deltas of the sources from `first` to `end`.

    The tile's first `skipped` targets are left out.
    """
    if first < end and skipped < tile.targets:
        links = at(weights, (1 + first - tile.first_source) * LANES + skipped), LANES, 1
        given = _rows(deltas, tile.first_target + skipped)
        add_product(_rows(deltas, first), links, given, end - first, LANES, tile.targets - skipped)


@scalar
def _rows(values: Array, node: Integer) -> Any:
    return at(values, (1 + node) * LANES), LANES


@scalar
def _copy(out: Any, given: Any, count: Integer) -> None:
    if count == LANES:
        store(out, 0, load(given, 0))
    else:
        for place in range(count):
            out[place] = given[place]
