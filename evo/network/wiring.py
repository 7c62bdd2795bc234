"""Remove the parts of a genome that cannot affect its outputs. Genomes here are on the host."""

from dataclasses import replace
from typing import cast

import numpy as np
from numpy.typing import NDArray

from ..kernels.activations import ACTIVATION_NAMES, ACTIVATIONS
from .layout import Layout

Genome = NDArray[np.float32]


def without_dead_links(genome: Genome, layout: Layout) -> Genome:
    """Zero the links that cannot affect an output, and fold constant nodes into the biases."""
    genome, first = layout.expanded(genome[None])[0].copy(), 1 + layout.inputs
    for node in range(layout.hidden):
        if not genome[layout.weight_rows, node].any():
            name = ACTIVATION_NAMES[int(genome[-1, node])] if layout.mixed else "tanh"
            constant = ACTIVATIONS[name].arrays(genome[0, node])
            if layout.biased or constant == 0:
                genome[0] += constant * genome[first + node]
                genome[first + node] = 0
    for node in reversed(range(layout.hidden)):
        if not genome[first + node].any():
            genome[: layout.weight_rows.stop, node] = 0  # it keeps its activation
    return cast(Genome, layout.compacted(genome[None])[0])


def without_dead_nodes(genome: Genome, layout: Layout) -> tuple[Genome, Layout]:
    """Drop the hidden nodes that cannot affect an output, but keep at least one in each layer."""
    genes = without_dead_links(genome, layout)[None]
    is_used = layout.expanded(genes)[0, layout.weight_rows][layout.inputs :].any(axis=1)
    layers = np.split(is_used, np.cumsum(layout.layers))[:-1]
    for layer in layers:
        layer[0] |= not layer.any()
    kept = np.flatnonzero(is_used)
    lean = replace(layout, hidden=len(kept), layers=tuple(int(layer.sum()) for layer in layers))
    return lean.with_nodes(genes, layout, kept, np.arange(len(kept)))[0], lean
