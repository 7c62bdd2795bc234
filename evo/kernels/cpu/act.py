"""Actions for environments that are stepped from Python: one observation for each genome."""

import numpy as np

from ..activations import activate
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
    hidden: int,
    memory: int,
    actions: Array,
) -> int:
    """Give network genomes[slot] observations[slot, input], and decode actions[slot, head].

    scaling holds centres and gains. A head is (choices, low, high): the argmax of that many
    outputs or, with no choices, one output squashed. No choice in masked[slot, output] is made.
    noise[slot, output] is added first. Both may be empty. A negative genome skips its slot.
    The last `memory` actions are written over the last observations, for the next step.
    Gives the last slot that observed a NaN, or -1: a call of its own for that would show.
    """
    inputs = observations.shape[1]
    mixed = genes.shape[1] > 1 + inputs + hidden
    saw_nan = -1
    totals = np.empty(genes.shape[2], np.float32)
    for slot, genome in enumerate(genomes):
        if genome < 0:
            continue
        for target in range(len(totals)):
            totals[target] = genes[genome, 0, target]
        for source in range(inputs + hidden):
            if source < inputs:
                seen = observations[slot, source]
                saw_nan = slot if seen != seen else saw_nan
                value = scaled(seen, scaling[0, source], scaling[1, source])
            elif mixed:
                value = activate(genes[genome, -1, source - inputs], totals[source - inputs])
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
        for cell in range(-memory, 0):
            observations[slot, cell] = actions[slot, cell]
    return saw_nan
