"""Which parts of one genome matter to its outputs. Genomes here are on the host."""

import numpy as np
from numpy.typing import NDArray

from ..kernels.activations import ACTIVATION_NAMES, ACTIVATIONS
from .layout import Layout

Genome = NDArray[np.float32]


def without_dead_links(genome: Genome, layout: Layout) -> Genome:
    """The same function. A node that no input reaches is constant, and moves into any biases."""
    genome, first = genome.copy(), 1 + layout.inputs
    for node in range(layout.hidden):
        if not genome[layout.weight_rows, node].any():
            name = ACTIVATION_NAMES[int(genome[-1, node])] if layout.mixed else "tanh"
            constant = ACTIVATIONS[name].arrays(genome[0, node])
            if layout.biased or constant == 0:
                genome[0] += constant * genome[first + node]
                genome[first + node] = 0
    for node in reversed(range(layout.hidden)):
        if not genome[first + node].any():
            genome[:, node] = 0
    return genome


def without_dead_nodes(genome: Genome, layout: Layout) -> Genome:
    """The same function, with no more hidden nodes than it uses."""
    genome, first = without_dead_links(genome, layout), 1 + layout.inputs
    dead = np.flatnonzero(~genome[first : first + layout.hidden].any(axis=1))
    return np.ascontiguousarray(np.delete(np.delete(genome, first + dead, axis=0), dead, axis=1))
