"""Networks on rows of data, forwards and backwards. A lane is a row, so absent links cost nothing.

Rows come as batches[set, batch, input * lane], with one set for all genomes or one for each. Job j
is part j % parts of the batches of genome j // parts. The results are the last nodes of a network.
Node 0 is always 1, which makes a bias one more link, and a node's number its row in the genome.
"""

import numpy as np

from ..activations import TANH, activate, steepness
from ..maths import tanh
from ..scalar import Array, Integer, float32, scalar, uint64
from ..signals import finite
from .compiling import kernel
from .lanes import LANES, TALLY, load, new_rows, spread, store, take_tally, tally_product
from .threads import claim

# Ends, sources, weights and activations. Target t has the links from ends[t] to ends[t + 1].
Links = tuple[Array, Array, Array, Array]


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
    first_target, (_, results, rows) = 1 + batches.shape[2] // LANES, out.shape
    nodes = first_target + genes.shape[2]
    links, values, sums = _new_links(genes), new_rows(nodes), new_rows(hidden)
    while True:
        first, last = claim(queue)
        if first == last:
            return
        for job in range(first, last):
            genome, start, stop = _share_of(job, parts, batches)
            _list_links(genes, genome, first_target, hidden, links)
            for batch in range(start, stop):
                _think(links, batches, genome, batch, hidden, genes.shape[2], values, sums)
                for result in range(results):
                    node, row = uint64(nodes - results + result), uint64(batch * LANES)
                    for lane in range(uint64(min(LANES, rows - batch * LANES))):
                        out[genome, result, row + lane] = values[node * uint64(LANES) + lane]


@kernel
def backward(
    queue: Array, genes: Array, hidden: int, batches: Array, parts: int, given: Array, out: Array
) -> None:
    """From the results' gradient given[population, result, row], fill the genes' out[job, ...]."""
    first_target, targets = 1 + batches.shape[2] // LANES, genes.shape[2]
    _, results, rows = given.shape
    nodes = first_target + targets
    links, values, slopes = _new_links(genes), new_rows(nodes), new_rows(nodes)
    (ends, sources, weights, kinds), sums = links, new_rows(hidden)
    tallies = new_rows(len(weights) * TALLY // LANES + 1)
    while True:
        first, last = claim(queue)
        if first == last:
            return
        for job in range(first, last):
            genome, start, stop = _share_of(job, parts, batches)
            _list_links(genes, genome, first_target, hidden, links)
            for batch in range(start, stop):
                _think(links, batches, genome, batch, hidden, hidden, values, sums)
                for node in range(first_target, nodes):
                    store(slopes, node, spread(0))
                for result in range(results):
                    node, row = uint64(nodes - results + result), uint64(batch * LANES)
                    for lane in range(uint64(min(LANES, rows - batch * LANES))):
                        slopes[node * uint64(LANES) + lane] = given[genome, result, row + lane]

                for target in range(targets - 1, -1, -1):
                    slope = load(slopes, first_target + target)
                    if kinds[target] != TANH:
                        own, node = uint64(target * LANES), uint64((first_target + target) * LANES)
                        for lane in range(uint64(LANES)):
                            sums[own + lane] = steepness(
                                kinds[target], sums[own + lane], values[node + lane]
                            )
                        slope = slope * load(sums, target)
                    elif target < hidden:
                        value = load(values, first_target + target)
                        slope = slope * (float32(1) - value * value)
                    for link in range(ends[target], ends[target + 1]):
                        source = sources[link]
                        tally_product(tallies, link, slope, load(values, source))
                        if source >= first_target:
                            store(slopes, source, load(slopes, source) + slope * weights[link])
            for target in range(targets):
                for link in range(ends[target], ends[target + 1]):
                    out[uint64(job), sources[link], uint64(target)] = take_tally(tallies, link)


@scalar
def _share_of(job: Integer, parts: Integer, batches: Array) -> tuple[Integer, Integer, Integer]:
    """(genome, first batch, end of its batches)."""
    part, count = job % parts, batches.shape[1]
    return uint64(job // parts), part * count // parts, (part + 1) * count // parts


@scalar
def _new_links(genes: Array) -> Links:
    """Unsigned indices, here and above, are spared the check for wrapping round."""
    most = genes.shape[1] * genes.shape[2]
    ends = np.zeros(genes.shape[2] + 1, np.uint64)
    kinds = np.zeros(genes.shape[2], np.float32)
    return ends, np.empty(most, np.uint32), np.empty(most, np.float32), kinds


@scalar
def _list_links(
    genes: Array, genome: Integer, first_target: Integer, hidden: Integer, links: Links
) -> None:
    ends, sources, weights, kinds = links
    for target in range(hidden if genes.shape[1] > first_target + hidden else 0):
        kinds[target] = genes[genome, first_target + hidden, target]
    count = uint64(0)
    for target in range(genes.shape[2]):
        sources[count], weights[count] = 0, genes[genome, 0, target]
        count += uint64(1)
        for source in range(uint64(1), uint64(first_target + min(target, hidden))):
            weight = genes[genome, source, uint64(target)]
            sources[count], weights[count] = source, weight
            count += uint64(weight != 0)
        ends[target + 1] = count


@scalar
def _think(
    links: Links,
    batches: Array,
    genome: Integer,
    batch: Integer,
    hidden: Integer,
    targets: Integer,
    values: Array,
    sums: Array,
) -> None:
    """Fill the values of the inputs, and of so many targets. Nodes not of tanh keep their sums."""
    ends, sources, weights, kinds = links
    inputs = batches.shape[2] // LANES
    first_row = ((np.int64(genome) % len(batches)) * batches.shape[1] + batch) * inputs
    store(values, 0, spread(1))
    for source in range(inputs):
        store(values, 1 + source, load(batches, first_row + source))
    for target in range(targets):
        total = spread(0)
        for link in range(ends[target], ends[target + 1]):
            total = total + weights[link] * load(values, sources[link])
        if kinds[target] == TANH:
            store(values, 1 + inputs + target, tanh(total) if target < hidden else total)
            continue
        store(sums, target, total)
        own, node = uint64(target * LANES), uint64((1 + inputs + target) * LANES)
        for lane in range(uint64(LANES)):
            values[node + lane] = activate(kinds[target], sums[own + lane])
