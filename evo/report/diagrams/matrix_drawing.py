"""A large network as its triangular matrix of weights."""

import math
from collections import Counter
from typing import Any

import numpy as np
from matplotlib.axis import Axis
from matplotlib.colors import LinearSegmentedColormap

from ..picture import BLUE, INK, RED, Picture, new_picture
from ..text import shortened
from .live_graph import LiveGraph

_MOST_CELLS = 600  # along a side; beyond that, a link would fall between the pixels
_MOST_NAMES = 56  # along a side
_SIGNED = LinearSegmentedColormap.from_list("signed", [RED, "white", BLUE], 255)


def matrix_picture(graph: LiveGraph, title: str) -> Picture:
    """A row for each source and a column for each target. What cannot be linked is grey."""
    inputs, hidden, outputs = len(graph.inputs), graph.hidden, len(graph.outputs)
    weights = graph.weights if graph.weights.size else np.zeros((1, outputs), np.float32)
    sources, targets = weights.shape
    # One huge weight must not wash out the rest.
    limit = float(np.quantile(np.abs(weights[weights != 0]), 0.98)) if weights.any() else 1
    with new_picture(7.4, 7) as picture:
        axes = picture.subplots()
        style: dict[str, Any] = {"interpolation": "nearest", "aspect": "auto", "cmap": _SIGNED}
        extent = 0, targets, sources, 0
        image = axes.imshow(_strongest(weights), vmin=-limit, vmax=limit, extent=extent, **style)
        steps = np.arange(hidden + 1)
        axes.fill_between(steps, inputs + steps, sources, step="post", color="#E8E8E8", lw=0)
        if hidden:
            axes.axhline(inputs, color=INK, lw=0.6)
            axes.axvline(hidden, color=INK, lw=0.6)
        nodes = [f"{kind} {node}" for node, kind in enumerate(graph.activations)]
        _name(axes.yaxis, {"inputs": list(graph.inputs.values()), "hidden": nodes}, "from", 0)
        _name(axes.xaxis, {"hidden": nodes, "outputs": list(graph.outputs.values())}, "to", 90)
        axes.spines[:].set_visible(True)
        picture.colorbar(image, label="weight", extend="both", shrink=0.6, aspect=28)
        kinds = ", ".join(f"{n:,} {kind}" for kind, n in Counter(graph.activations).most_common())
        lines = [line for line in (title, graph.size, kinds) if line]
        picture.suptitle("\n".join(lines), x=0.02, ha="left", size=9, linespacing=1.4)
    return picture


def _strongest(weights: Any) -> Any:
    """Of each block of cells, the weight furthest from zero."""
    rows, columns = (np.arange(0, n, math.ceil(n / _MOST_CELLS)) for n in weights.shape)
    high, low = (
        extreme.reduceat(extreme.reduceat(weights, rows, axis=0), columns, axis=1)
        for extreme in (np.maximum, np.minimum)
    )
    return np.where(high >= -low, high, low)


def _name(axis: Axis, blocks: dict[str, list[str]], label: str, rotation: int) -> None:
    """Each node where there is room, or else each block."""
    names = [shortened(name, 28) for block in blocks.values() for name in block]
    if len(names) <= _MOST_NAMES:
        axis.set_ticks(np.arange(len(names)) + 0.5, names, size=7, rotation=rotation)
    else:
        sizes = {kind: len(block) for kind, block in blocks.items() if block}
        middles = np.cumsum([*sizes.values()]) - np.divide([*sizes.values()], 2)
        axis.set_ticks(middles, [f"{kind} ({size:,})" for kind, size in sizes.items()])
    axis.set_tick_params(length=0)
    axis.set_label_text(label)
