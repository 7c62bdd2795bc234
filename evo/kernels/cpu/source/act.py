"""Actions for environments that are stepped from Python: one observation for each genome."""

import numpy as np

from ...activations import activate
from ...architecture import tile_at
from ...maths import tanh
from ...scalar import Array, uint64
from ...signals import argmax, finite, scaled, squash
from .vectors import zeros


def act(
    genes: Array,
    tiles: Array,
    genomes: Array,
    observations: Array,
    masked: Array,
    noise: Array,
    scaling: Array,
    heads: Array,
    hidden: int,
    mixed: bool,
    memory: int,
    actions: Array,
) -> int:
    """Give network genomes[slot] observations[slot, input], and decode actions[slot, head].

    genes[genome, gene] are flat, and each of the `tiles` is a whole weight matrix. `scaling` holds
    the inputs' centres and gains. A slot whose genome is negative is skipped. A head is (choices,
    low, high): the argmax of that many outputs or, with no choices, one output squashed into the
    bounds. Before decoding, noise[slot, output] is added, and then an output becomes -inf where
    masked[slot, output] is 1, and +inf where it is -1. `noise` and `masked` may be empty. The last
    `memory` actions are written over the last observations, for the next step. Returns the last
    slot that observed a NaN, or -1. That check is made here because a separate call would cost
    noticeable time.
    """
    inputs, last = observations.shape[1], tile_at(tiles, len(tiles) - 1)
    totals = zeros(last.first_target + last.targets - inputs, np.float32)
    first_kind, saw_nan = genes.shape[1] - len(totals), -1
    for slot, genome in enumerate(genomes):
        if genome < 0:
            continue
        for number in range(len(tiles)):
            tile = tile_at(tiles, number)
            own, row = uint64(tile.first_target - inputs), uint64(tile.start)
            for target in range(uint64(tile.targets)):
                totals[own + target] = genes[genome, row + target]
            for source in range(tile.first_source, tile.first_source + tile.sources):
                node, row = source - inputs, row + uint64(tile.stride)
                if source < inputs:
                    seen = observations[slot, source]
                    saw_nan = slot if seen != seen else saw_nan
                    value = scaled(seen, scaling[0, source], scaling[1, source])
                elif mixed:
                    value = activate(genes[genome, first_kind + node], totals[node])
                else:
                    value = tanh(totals[node])
                for target in range(uint64(tile.targets if value else 0)):  # one-hot is mostly 0
                    totals[own + target] += genes[genome, row + target] * value

        outputs, first = totals[hidden:], 0
        for output in range(len(outputs) if noise.size else 0):
            outputs[output] += noise[slot, output]
        for output in range(len(outputs) if masked.size else 0):
            if masked[slot, output]:
                outputs[output] = -np.inf if masked[slot, output] > 0 else np.inf
        for head in range(len(heads)):
            choices = int(heads[head, 0])
            if choices:
                actions[slot, head] = argmax(outputs, first, choices)
            else:
                actions[slot, head] = squash(outputs[first], heads[head, 1], heads[head, 2])
            first += max(choices, 1)
        for cell in range(-memory, 0):
            observations[slot, cell] = actions[slot, cell]
    return saw_nan


def act_together(
    genes: Array, tiles: Array, rows: Array, hidden: int, mixed: bool, outputs: Array
) -> None:
    """Fill outputs[genome, output], giving each of genes[genome, gene] its rows[genome, input].

    Each node is computed for all the genomes before the next node, so that the tanh calls are
    independent and can vectorise.
    """
    (genomes, inputs), last = rows.shape, tile_at(tiles, len(tiles) - 1)
    targets = last.first_target + last.targets - inputs
    totals, values = np.empty((genomes, targets), np.float32), np.empty(genomes, np.float32)
    kinds, first_kind = np.empty(genomes, np.float32), genes.shape[1] - targets
    for number in range(len(tiles)):
        tile = tile_at(tiles, number)
        own, row, width = (
            uint64(tile.first_target - inputs),
            uint64(tile.start),
            uint64(tile.targets),
        )
        for genome in range(genomes):
            for target in range(width):
                totals[genome, own + target] = genes[genome, row + target]
        for source in range(tile.first_source, tile.first_source + tile.sources):
            node, row = source - inputs, row + uint64(tile.stride)
            for genome in range(genomes):
                values[genome] = rows[genome, source] if node < 0 else totals[genome, node]
            if node < 0:
                for genome in range(genomes):
                    values[genome] = finite(values[genome])
            elif mixed:
                for genome in range(genomes):
                    kinds[genome] = genes[genome, first_kind + node]
                for genome in range(genomes):
                    values[genome] = activate(kinds[genome], values[genome])
            else:
                for genome in range(genomes):
                    values[genome] = tanh(values[genome])
            first = uint64(max(0, source + 1 - tile.first_target))  # no link goes backwards
            for genome in range(genomes):
                value = values[genome]
                for target in range(first, width):
                    totals[genome, own + target] += genes[genome, row + target] * value
    for genome in range(genomes):
        for output in range(targets - hidden):
            outputs[genome, output] = finite(totals[genome, hidden + output])
