"""Networks on rows of data, forwards and backwards. A lane is a row, so absent links cost nothing.

Rows come as batches[set, batch, input * lane], with one set for all genomes or one for each. Job j
is part j % parts of the batches of genome j // parts. The results are the last nodes of a network.
"""

import numpy as np

from ..activations import TANH, derivative
from ..scalar import Array, Integer, float32, scalar, uint64
from ..signals import finite
from .compiling import kernel
from .lanes import LANES, REGISTER, accumulate_product, load, new_rows, spread, store, take_sum
from .links import follow_links, list_links, new_links
from .threads import claim


@kernel
def in_batches(rows: Array) -> Array:
    """From rows[set, row, input], padded with zeros."""
    sets, count, inputs = rows.shape
    batches = np.zeros((sets, -(-count // LANES), inputs * LANES), np.float32)
    for number in range(sets):
        for row in range(count):
            for source in range(inputs):
                place = source * LANES + row % LANES
                batches[number, row // LANES, place] = finite(rows[number, row, source])
    return batches


@kernel
def forward(
    queue: Array, genes: Array, hidden: int, batches: Array, parts: int, out: Array
) -> None:
    """Fill out[population, result, row]."""
    inputs, (_, results, rows) = batches.shape[2] // LANES, out.shape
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
                for result in range(results):
                    node, row = uint64(nodes - results + result), uint64(batch * LANES)
                    for lane in range(uint64(min(LANES, rows - batch * LANES))):
                        out[genome, result, row + lane] = values[node * uint64(LANES) + lane]


@kernel
def backward(
    queue: Array, genes: Array, hidden: int, batches: Array, parts: int, given: Array, out: Array
) -> None:
    """From the results' gradient given[population, result, row], fill the genes' out[job, ...]."""
    inputs, (_, results, rows) = batches.shape[2] // LANES, given.shape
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
                for node in range(first_target, nodes):
                    store(deltas, node, spread(0))
                for result in range(results):
                    node, row = uint64(nodes - results + result), uint64(batch * LANES)
                    for lane in range(uint64(min(LANES, rows - batch * LANES))):
                        deltas[node * uint64(LANES) + lane] = given[genome, result, row + lane]

                for place in range(live - 1, -1, -1):
                    target = np.int64(targets[place])
                    delta = load(deltas, first_target + target)
                    if kinds[place] != TANH:
                        own, node = uint64(place * LANES), uint64((first_target + target) * LANES)
                        for lane in range(uint64(LANES)):
                            sums[own + lane] = derivative(
                                kinds[place], sums[own + lane], values[node + lane]
                            )
                        delta = delta * load(sums, place)
                    elif target < hidden:
                        value = load(values, first_target + target)
                        delta = delta * (float32(1) - value * value)
                    for link in range(ends[place], ends[place + 1]):
                        source = sources[link]
                        accumulate_product(accumulators, link, delta, load(values, source))
                        if source >= first_target:
                            store(deltas, source, load(deltas, source) + delta * weights[link])
            out[job] = 0  # here, where it stays in this core's cache
            for place in range(live):
                for link in range(ends[place], ends[place + 1]):
                    out[uint64(job), sources[link], targets[place]] = take_sum(accumulators, link)


@scalar
def _share_of(job: Integer, parts: Integer, batches: Array) -> tuple[Integer, Integer, Integer]:
    """(genome, first batch, end of its batches)."""
    part, count = job % parts, batches.shape[1]
    return uint64(job // parts), part * count // parts, (part + 1) * count // parts


@scalar
def _take_batch(batches: Array, genome: Integer, batch: Integer, values: Array) -> None:
    inputs = batches.shape[2] // LANES
    first_row = ((np.int64(genome) % len(batches)) * batches.shape[1] + batch) * inputs
    for source in range(inputs):
        store(values, 1 + source, load(batches, first_row + source))
