"""Actions for environments that are stepped from Python: one observation for each genome."""

import numpy as np

from ..maths import tanh
from ..scalar import Array
from ..signals import argmax, scaled, squash
from .compiling import kernel


@kernel
def act(
    genes: Array,
    genomes: Array,
    observations: Array,
    masked: Array,
    noise: Array,
    scaling: Array,
    heads: Array,
) -> Array:
    """Give network genomes[slot] observations[slot, input], and decode actions[slot, head].

    scaling holds centres and gains. A head is (choices, low, high): the argmax of that many
    outputs or, with no choices, one output squashed. No choice in masked[slot, output] is made.
    noise[slot, output] is added first. Both may be empty. A negative genome skips its slot.
    """
    inputs = observations.shape[1]
    hidden = genes.shape[1] - 1 - inputs
    actions = np.empty((len(genomes), len(heads)), np.float32)
    totals = np.empty(genes.shape[2], np.float32)
    for slot, genome in enumerate(genomes):
        if genome < 0:
            continue
        for target in range(len(totals)):
            totals[target] = genes[genome, 0, target]
        for source in range(inputs + hidden):
            if source < inputs:
                value = scaled(observations[slot, source], scaling[0, source], scaling[1, source])
            else:
                value = tanh(totals[source - inputs])
            for target in range(len(totals)):
                totals[target] += genes[genome, 1 + source, target] * value

        outputs, first = totals[hidden:], 0
        for output in range(len(outputs) if noise.size else 0):
            outputs[output] += noise[slot, output]
        for output in range(len(outputs) if masked.size else 0):
            if masked[slot, output]:
                outputs[output] = -np.inf
        for head in range(len(heads)):
            choices = int(heads[head, 0])
            if choices:
                actions[slot, head] = argmax(outputs, first, choices)
            else:
                actions[slot, head] = squash(outputs[first], heads[head, 1], heads[head, 2])
            first += max(choices, 1)
    return actions


@kernel
def first_row_with_nan(rows: Array) -> int:
    """Or -1. It is asked at every step, where a NumPy reduction's overhead would show."""
    for index in range(len(rows)):
        for value in rows[index]:
            if value != value:
                return index
    return -1
