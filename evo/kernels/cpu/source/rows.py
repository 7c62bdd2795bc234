"""The forward and backward passes of networks on rows of data, with one row in each lane.

A sparse network is computed link by link, so that absent links cost nothing, and a dense one tile
by tile. Rows come as batches[set, batch, input * lane], with one set for all genomes or one for
each. Job j is part j % parts of the batches of genome j // parts. A network's results are the
values of its last nodes.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...activations import TANH
from ...architecture import tile_at
from ...scalar import Array, Integer, float32, scalar, uint64
from ...signals import finite
from ..lanes import LANES, REGISTER
from .links import follow_links, list_links, new_links, scale_by_derivative
from .queue import claim
from .tiles import backward_on_lanes, forward_on_lanes, pack_tiles, unpack_gradient
from .vectors import accumulate_product, at, load, new_rows, spread, store, take_sum


def in_batches(rows: Array, batches: Array) -> None:
    """Copy rows[set, row, input] into batches."""
    sets, count, inputs = rows.shape
    for number in range(sets):
        for row in range(count):
            for source in range(inputs):
                place = source * LANES + row % LANES
                batches[number, row // LANES, place] = finite(rows[number, row, source])


def columns_in_batches(columns: Array, batches: Array) -> None:
    """Copy columns[set, input, row] into batches, which is quicker than copying rows."""
    sets, inputs, count = columns.shape
    for number in range(sets):
        for source in range(inputs):
            for batch in range(batches.shape[1]):
                given = at(columns, (number * inputs + source) * count + batch * LANES)
                out = at(batches, ((number * batches.shape[1] + batch) * inputs + source) * LANES)
                for lane in range(min(LANES, count - batch * LANES)):
                    out[lane] = finite(given[lane])


def forward_by_links(
    queue: Array, genes: Array, hidden: int, batches: Array, parts: int, out: Array
) -> None:
    """Run sparse networks on the batches, into out[population, result, row]."""
    inputs = batches.shape[2] // LANES
    nodes = 1 + inputs + genes.shape[2]
    links, values, sums = new_links(genes), new_rows(nodes), new_rows(hidden)
    while True:
        first, last = claim(queue)
        if first == last:
            return
        for job in range(first, last):
            genome, start, stop = _share_of(job, parts, batches)
            live = list_links(genes[genome], inputs, hidden, links)
            for batch in range(start, stop):
                _take_batch(batches, genome, batch, values)
                follow_links(links, live, inputs, hidden, values, sums)
                _give_results(values, nodes, out, genome, batch)


def backward_by_links(
    queue: Array, genes: Array, hidden: int, batches: Array, parts: int, given: Array, out: Array
) -> None:
    """Backpropagate given[population, result, row] through sparse networks, into out[job, ...]."""
    inputs = batches.shape[2] // LANES
    first_target, outputs = 1 + inputs, genes.shape[2] - hidden
    nodes = first_target + genes.shape[2]
    links, values, deltas = new_links(genes), new_rows(nodes), new_rows(nodes)
    (targets, kinds, ends, sources, weights), sums = links, new_rows(hidden)
    accumulators = new_rows(len(weights) * REGISTER // LANES + 1)
    while True:
        first, last = claim(queue)
        if first == last:
            return
        for job in range(first, last):
            genome, start, stop = _share_of(job, parts, batches)
            live = list_links(genes[genome], inputs, hidden, links)
            for batch in range(start, stop):
                _take_batch(batches, genome, batch, values)
                follow_links(links, live - outputs, inputs, hidden, values, sums)
                _take_gradient(given, genome, batch, deltas, first_target, nodes)

                for place in range(live - 1, -1, -1):
                    target = np.int64(targets[place])
                    delta = load(deltas, first_target + target)
                    if kinds[place] != TANH:
                        node = first_target + target
                        delta = scale_by_derivative(delta, kinds[place], sums, place, values, node)
                    elif target < hidden:
                        value = load(values, first_target + target)
                        delta = delta * (float32(1) - value * value)
                    for link in range(ends[place], ends[place + 1]):
                        source = sources[link]
                        accumulate_product(accumulators, link, delta, load(values, source))
                        if source >= first_target:
                            store(deltas, source, load(deltas, source) + delta * weights[link])
            out[job] = 0  # zeroed here and not by the caller, so it is in this core's cache
            for place in range(live):
                for link in range(ends[place], ends[place + 1]):
                    out[uint64(job), sources[link], targets[place]] = take_sum(accumulators, link)


def forward_by_tiles(mixed: bool) -> Callable[..., None]:
    """Make the forward kernel for dense networks, whose genes are flat.

    Unless `kept` is empty, the kernel saves the hidden nodes' values in kept[genome, batch] for the
    backward pass. With mixed activations it saves their sums too.
    """

    def forward(
        queue: Array,
        genes: Array,
        tiling: Any,
        hidden: int,
        kept: Array,
        batches: Array,
        parts: int,
        out: Array,
    ) -> None:
        (tiles, rows), inputs = tiling, batches.shape[2] // LANES
        packed, nodes = new_rows(rows), _value_rows(tiles)
        values, sums = new_rows(nodes), new_rows(nodes) if mixed else None
        while True:
            first, last = claim(queue)
            if first == last:
                return
            for job in range(first, last):
                genome, start, stop = _share_of(job, parts, batches)
                pack_tiles(packed, genes[genome], tiles, mixed)
                for batch in range(start, stop):
                    _take_batch(batches, genome, batch, values)
                    forward_on_lanes(packed, tiles, values, sums, inputs + hidden)
                    _give_results(values, nodes, out, genome, batch)
                    own = _kept_of(kept, genome, batch)
                    for node in range(hidden if kept.size else 0):
                        store(own, node, load(values, 1 + inputs + node))
                        if mixed:
                            store(own, hidden + node, load(sums, inputs + node))

    return forward


def backward_by_tiles(mixed: bool) -> Callable[..., None]:
    """Make the backward kernel for dense networks, which reads what the forward one has kept."""

    def backward(
        queue: Array,
        genes: Array,
        tiling: Any,
        hidden: int,
        kept: Array,
        batches: Array,
        parts: int,
        given: Array,
        out: Array,
    ) -> None:
        (tiles, rows), inputs = tiling, batches.shape[2] // LANES
        packed, gradient, nodes = new_rows(rows), new_rows(rows), _value_rows(tiles)
        values, sums = new_rows(nodes), new_rows(nodes) if mixed else None
        deltas, square = new_rows(nodes + REGISTER), new_rows(LANES)
        store(values, 0, spread(1))
        while True:
            first, last = claim(queue)
            if first == last:
                return
            for job in range(first, last):
                genome, start, stop = _share_of(job, parts, batches)
                pack_tiles(packed, genes[genome], tiles, mixed)
                for batch in range(start, stop):
                    _take_batch(batches, genome, batch, values)
                    own = _kept_of(kept, genome, batch)
                    for node in range(hidden):
                        store(values, 1 + inputs + node, load(own, node))
                        if mixed:
                            store(sums, inputs + node, load(own, hidden + node))
                    _take_gradient(given, genome, batch, deltas, 1 + inputs, nodes)
                    backward_on_lanes(
                        packed, tiles, values, sums, inputs + hidden, deltas, square, gradient
                    )
                out[job] = 0
                unpack_gradient(at(out, job * out.shape[1]), gradient, packed, tiles)

    return backward


@scalar
def _kept_of(kept: Array, genome: Integer, batch: Integer) -> Any:
    return at(kept, (np.int64(genome) * kept.shape[1] + batch) * kept.shape[2])


@scalar
def _value_rows(tiles: Array) -> Integer:
    last = tile_at(tiles, len(tiles) - 1)
    return 1 + last.first_target + last.targets


@scalar
def _give_results(
    values: Array, nodes: Integer, out: Array, genome: Integer, batch: Integer
) -> None:
    _, results, rows = out.shape
    for result in range(results):
        node, row = uint64(nodes - results + result), uint64(batch * LANES)
        for lane in range(uint64(min(LANES, rows - batch * LANES))):
            out[genome, result, row + lane] = values[node * uint64(LANES) + lane]


@scalar
def _take_gradient(
    given: Array, genome: Integer, batch: Integer, deltas: Array, first: Integer, nodes: Integer
) -> None:
    """Load the results' gradient into `deltas`, and zero the other rows from `first` on."""
    _, results, rows = given.shape
    for node in range(first, nodes):
        store(deltas, node, spread(0))
    for result in range(results):
        node, row = uint64(nodes - results + result), uint64(batch * LANES)
        for lane in range(uint64(min(LANES, rows - batch * LANES))):
            deltas[node * uint64(LANES) + lane] = given[genome, result, row + lane]


@scalar
def _share_of(job: Integer, parts: Integer, batches: Array) -> tuple[Integer, Integer, Integer]:
    """Return a job's genome, its first batch and the end of its batches."""
    part, count = job % parts, batches.shape[1]
    return uint64(job // parts), part * count // parts, (part + 1) * count // parts


@scalar
def _take_batch(batches: Array, genome: Integer, batch: Integer, values: Array) -> None:
    inputs = batches.shape[2] // LANES
    first_row = ((np.int64(genome) % len(batches)) * batches.shape[1] + batch) * inputs
    for source in range(inputs):
        store(values, 1 + source, load(batches, first_row + source))
