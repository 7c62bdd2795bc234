"""The forward passes that a rollout kernel can be built with. All give identical results.

Lane l plays an episode of the genome that was last loaded into its group, l % groups.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...architecture import tile_at
from ...scalar import Array, Integer, scalar, uncounted
from ..lanes import BANKS, LANES, REGISTER, has_banks
from .block import forward, new_block, put_genome, put_kinds
from .links import find_live, follow_links, list_links, new_links
from .tiles import forward_by_layers, forward_on_lanes, pack_tiles
from .vectors import at, new_rows, zeros

_FULL_ENOUGH = 24  # with more active lanes than this, it is quicker to compute all the lanes


class Network(NamedTuple):
    """A forward pass, as three scalar functions that share the working memory `held`.

    `new(genes, tiling, nodes, groups)` allocates `held`, where `nodes` are the counts of inputs,
    hidden nodes and outputs. `take` loads a genome into a group, and `evaluate` runs the networks.
    """

    new: Callable[..., Any]
    take: Callable[..., None]  # (held, group, genome)
    evaluate: Callable[..., None]  # (held, values, episode_in[lane], which is negative if idle)


def by_links(mixed: bool) -> Network:
    """Make the forward pass for triangular genomes: 8 or 32 in a block, or one as a link list."""
    may_bank = has_banks(mixed)

    def new(genes: Array, tiling: Any, nodes: Any, groups: Integer) -> Any:
        inputs, hidden, outputs = nodes
        block, kinds = (
            new_block(inputs, hidden, outputs, groups),
            new_rows(hidden) if mixed else None,
        )
        # Each group's count of live hidden nodes, followed by the largest of those counts.
        live = zeros(groups + 1, np.int32)
        return nodes, groups, block, new_links(genes), kinds, live

    def take(held: Any, group: Integer, genome: Array) -> None:
        (inputs, hidden, outputs), groups, block, links, kinds, live = held
        if groups == 1:
            live[groups] = list_links(genome, inputs, hidden, links)
            return
        targets = links[0]
        own = find_live(genome, inputs, hidden, targets) - outputs
        put_genome(block, groups, group, genome, inputs, hidden, targets, own, live[group])
        if mixed:
            put_kinds(kinds, groups, group, genome, targets, own)
        live[group] = most = own
        for other in range(groups):
            most = max(most, live[other])
        live[groups] = most

    def evaluate(held: Any, values: Array, episode_in: Array) -> None:
        (inputs, hidden, outputs), groups, block, links, kinds, live = held
        first, most = at(values, 0), live[groups]
        # `may_bank` is a compile-time constant. Testing it in an `if` of its own lets Numba drop
        # the branch, uncompiled, when it is false.
        if may_bank:  # noqa: SIM102
            if len(episode_in) > LANES:
                size = len(values) // BANKS
                banks = first, at(first, size), at(first, 2 * size), at(first, 3 * size)
                forward(block, LANES, kinds, banks, inputs, hidden, outputs, most)
                return
        if groups == 1:
            follow_links(links, most, inputs, hidden, values, kinds)
        elif groups == REGISTER:
            forward(block, REGISTER, kinds, (first,), inputs, hidden, outputs, most)
        else:
            forward(block, LANES, kinds, (first,), inputs, hidden, outputs, most)

    return Network(scalar(new), uncounted(take), uncounted(evaluate))


def by_tiles(mixed: bool) -> Network:
    """Make the forward pass by matrix products, for one dense genome or a few layered ones."""

    def new(genes: Array, tiling: Any, nodes: Any, groups: Integer) -> Any:
        (tiles, rows), count = tiling, nodes[0] + nodes[1] + nodes[2]
        sums = new_rows(count) if mixed else None
        signals = new_rows(LANES * (count // LANES + 3))
        return nodes, groups, tiles, rows, new_rows(groups * rows), sums, signals

    def take(held: Any, group: Integer, genome: Array) -> None:
        _, _, tiles, rows, packed, _, _ = held
        pack_tiles(at(packed, group * rows * LANES), genome, tiles, mixed)

    def evaluate(held: Any, values: Array, episode_in: Array) -> None:
        (inputs, hidden, outputs), groups, tiles, rows, packed, sums, signals = held
        playing = 0
        for lane in range(LANES if groups == 1 else 0):
            playing += episode_in[lane] >= 0
        if playing > _FULL_ENOUGH or (groups == 1 and not _is_layered(tiles)):
            forward_on_lanes(packed, tiles, values, sums, inputs + hidden)
            return
        # The first hidden node starts a cache line.
        stride, first = len(signals) // LANES, at(signals, -inputs % LANES)
        for group in range(groups):
            count = 0
            for lane in range(group, LANES, groups):
                for node in range(inputs):
                    first[count * stride + node] = values[(1 + node) * LANES + lane]
                count += episode_in[lane] >= 0
            own = at(packed, group * rows * LANES)
            forward_by_layers(own, tiles, first, stride, count, mixed)
            count = 0
            for lane in range(group, LANES, groups):
                if episode_in[lane] >= 0:
                    for node in range(inputs + hidden, inputs + hidden + outputs):
                        values[(1 + node) * LANES + lane] = first[count * stride + node]
                    count += 1

    return Network(scalar(new), uncounted(take), uncounted(evaluate))


@scalar
def _is_layered(tiles: Array) -> Any:
    return tile_at(tiles, len(tiles) - 1).first_source > 0
