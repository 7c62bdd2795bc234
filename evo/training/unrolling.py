"""Backpropagation through time: a network with memory, run on the tape over windows of steps."""

import numpy as np

from ..arrays import Array
from ..network.layout import Layout

WINDOW = 16


def can_unroll(layout: Layout) -> bool:
    return bool(layout.layers) and not layout.mixed


def unrolled(genes: Array, layout: Layout, cells: int, inputs: Array, goes_on: Array) -> Array:
    """The outputs [step, window, output] but for the memory, from inputs[step, window, input].

    A window starts from the memory that was recorded. That is cleared after any step that
    goes_on[step, window, 1] marks as its episode's last.
    """
    first, *later = (block.of(genes)[0] for block in layout.blocks)
    from_seen, from_memory, bias = first[1:-cells], first[-cells:], first[0] * layout.biased
    layers = [(block[1:], block[0] * layout.biased) for block in later]
    memory, outputs = inputs[0, :, -cells:], []
    for seen, kept in zip(inputs[..., :-cells], goes_on, strict=True):
        totals = seen @ from_seen + memory @ from_memory + bias
        for weights, biases in layers:
            totals = np.tanh(totals) @ weights + biases
        memory = np.tanh(totals[:, -cells:]) * kept
        outputs.append(totals)
    return np.stack(outputs)[..., :-cells]
