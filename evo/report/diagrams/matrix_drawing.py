"""Draw a large network: its inputs ranked by sensitivity, beside its matrix of weights."""

import math
from collections import Counter
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import PercentFormatter

from ..picture import BLUE, INK, RED, Picture, new_picture
from ..text import shortened
from .live_graph import LiveGraph

_MOST_PIXELS = 600  # along a side; beyond that, a link would fall between the pixels
_MOST_NAMES = 56  # the most node labels along one axis
_MOST_RANKED = 30
_MEASURE = """share of the outputs' variance that goes with this input
(total-effect Sobol index; shares overlap where inputs interact).
Inputs are drawn independently, with the mean and spread seen
at the start of the run, or else evenly within their bounds."""
_SIGNED = LinearSegmentedColormap.from_list("signed", [RED, "white", BLUE], 255)


def large_network_picture(graph: LiveGraph, ranked: list[tuple[str, float]], title: str) -> Picture:
    with new_picture(12.5, 7) as picture:
        left, right = picture.subplots(1, 2, width_ratios=[2, 3])
        _draw_ranking(left, ranked)
        _draw_matrix(right, graph)
        kinds = ", ".join(f"{n:,} {kind}" for kind, n in Counter(graph.activations).most_common())
        lines = [line for line in (title, graph.size + f" ({kinds})" * bool(kinds)) if line]
        picture.suptitle("\n".join(lines), x=0.01, ha="left", size=10, linespacing=1.4)
    return picture


def _draw_ranking(axes: Axes, ranked: list[tuple[str, float]]) -> None:
    shown = ranked[:_MOST_RANKED]
    bars = axes.barh(range(len(shown)), [share for _, share in shown], color=BLUE)
    axes.bar_label(bars, fmt="{:.1%}", padding=3, size=8)
    axes.set_yticks(range(len(shown)), [shortened(name, 36) for name, _ in shown])
    rest = f" (the first {len(shown)} of {len(ranked):,})" * (len(ranked) > len(shown))
    axes.set(title=f"Which inputs matter{rest}", xlabel=_MEASURE)
    axes.set(ylim=(max(len(shown), 10) - 0.4, -0.6), xmargin=0.15)
    axes.xaxis.set_major_formatter(PercentFormatter(1))


def _draw_matrix(axes: Axes, graph: LiveGraph) -> None:
    """Draw a row for each source and a column for each target. What cannot be linked is grey."""
    inputs, hidden, outputs = len(graph.inputs), graph.hidden, len(graph.outputs)
    weights = graph.weights if graph.weights.size else np.zeros((1, outputs), np.float32)
    sources, targets = weights.shape
    # One huge weight must not wash out the rest.
    limit = float(np.quantile(np.abs(weights[weights != 0]), 0.98)) if weights.any() else 1
    style: dict[str, Any] = {"interpolation": "nearest", "aspect": "auto", "cmap": _SIGNED}
    extent = 0, targets, sources, 0
    image = axes.imshow(_strongest(weights), vmin=-limit, vmax=limit, extent=extent, **style)
    steps = np.arange(hidden + 1)
    axes.fill_between(steps, inputs + steps, sources, step="post", color="#E8E8E8", lw=0)
    if hidden:
        axes.axhline(inputs, color=INK, lw=0.6)
        axes.axvline(hidden, color=INK, lw=0.6)
    nodes = [f"h{node} ({kind})" for node, kind in enumerate(graph.activations)]
    _label(axes.yaxis, {"inputs": list(graph.inputs.values()), "hidden": nodes}, "from", 0)
    _label(axes.xaxis, {"hidden": nodes, "outputs": list(graph.outputs.values())}, "to", 90)
    axes.spines[:].set_visible(True)
    axes.set_title("Weights")
    axes.figure.colorbar(image, label="weight", extend="both", shrink=0.6, aspect=28)


def _strongest(weights: Any) -> Any:
    """Shrink a matrix to fit the pixels, keeping the strongest weight of each block."""
    rows, columns = (np.arange(0, n, math.ceil(n / _MOST_PIXELS)) for n in weights.shape)
    high, low = (
        extreme.reduceat(extreme.reduceat(weights, rows, axis=0), columns, axis=1)
        for extreme in (np.maximum, np.minimum)
    )
    return np.where(high >= -low, high, low)


def _label(axis: Axis, blocks: dict[str, list[str]], label: str, rotation: int) -> None:
    """Label each node on an axis if there is room, or else each block of nodes."""
    names = [shortened(name, 28) for block in blocks.values() for name in block]
    if len(names) <= _MOST_NAMES:
        axis.set_ticks(np.arange(len(names)) + 0.5, names, size=7, rotation=rotation)
    else:
        sizes = {kind: len(block) for kind, block in blocks.items() if block}
        middles = np.cumsum([*sizes.values()]) - np.divide([*sizes.values()], 2)
        axis.set_ticks(middles, [f"{kind} ({size:,})" for kind, size in sizes.items()])
    axis.set_tick_params(length=0)
    axis.set_label_text(label)
