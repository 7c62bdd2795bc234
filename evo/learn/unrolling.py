"""Backpropagation through time: a network with memory, run on the tape over windows of steps."""

import numpy as np

from ..arrays import Array
from ..network.layout import Layout

WINDOW = 16


def unrolled(genes: Array, layout: Layout, memory: int, inputs: Array, goes_on: Array) -> Array:
    """Run networks over windows of steps, and return actions[learner, step * window, output].

    `inputs` are [learner, step, window, input], and end with the recorded memory. The recorded
    memory is used at a window's first step, and after any step where goes_on[learner, step,
    window, 1] is false. Elsewhere the memory is recomputed, so that gradients flow through it.
    """
    first, *later = (block.of(genes) for block in layout.blocks)
    from_seen, from_memory, bias = first[:, 1:-memory], first[:, -memory:], first[:, :1]
    layers = [(block[:, 1:], block[:, :1]) for block in later]
    recalled, outputs = inputs[:, 0, :, -memory:], list[Array]()
    for step in range(inputs.shape[1]):
        if step:
            kept = np.tanh(outputs[-1][..., -memory:])
            recalled = np.where(goes_on[:, step - 1], kept, inputs[:, step, :, -memory:])
        totals = inputs[:, step, :, :-memory] @ from_seen + recalled @ from_memory + bias
        for weights, biases in layers:
            totals = np.tanh(totals) @ weights + biases
        outputs.append(totals)
    return np.concatenate(outputs, axis=1)[..., :-memory]
