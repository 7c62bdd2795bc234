"""Draw a network as a graph in layers or, if it is too large, as a ranking of its inputs."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Circle
from matplotlib.textpath import text_to_path

from ...network.circuit import ACTIVATIONS
from ...network.policy import Policy
from ..picture import BLUE, GREY, INK, RED, Picture, headline, new_picture
from ..text import shortened
from .layering import Layering
from .live_graph import LiveGraph
from .matrix_drawing import large_network_picture
from .sensitivity import sensitivities

_MOST_NODES, _MOST_LINKS, _MOST_LAYERS = 160, 420, 20
# Lengths are in inches, which are also the axes' data units.
_ROW, _RADIUS = 0.31, 0.125
_HEADER, _KEY_ROW, _MARGIN = 0.6, 0.32, 0.15
_THINNEST, _THICKEST = 0.4, 3.0  # points
_FEW_LINKS = 40  # with more links, the weak ones fade so that the strong ones can be followed


def network_picture(policy: Policy) -> Picture:
    graph, title = LiveGraph.of(policy), headline(policy.info)
    if graph.nodes <= _MOST_NODES and graph.link_count <= _MOST_LINKS:
        layering = Layering(graph)
        if len(layering.layers) <= _MOST_LAYERS:
            return _layered_picture(graph, layering, title)
    return large_network_picture(graph, sensitivities(policy, graph), title)


def _layered_picture(graph: LiveGraph, layering: Layering, title: str) -> Picture:
    inputs, outputs = (
        [shortened(name, 36) for name in names.values()] for names in (graph.inputs, graph.outputs)
    )
    left, right = (
        _MARGIN + 1.1 * _RADIUS + max((_inches(name, 9) for name in names), default=0)
        for names in (inputs, outputs)
    )
    gaps, lowest = len(layering.layers) - 1, max(layering.heights.values())
    # Wide gaps keep the links of a tall network from running steeply, and side by side.
    span = max(0.58 * gaps, 2.6, max(6.4, _inches(title, 10) + 2 * _MARGIN) - left - right)
    span = max(span, min(0.35 * gaps, 1.0) * _ROW * np.ptp(list(layering.heights.values())))
    places = {
        stop: (left + span * stop[1] / gaps, _KEY_ROW + _ROW * (1 + lowest - height))
        for stop, height in layering.heights.items()
    }
    width, height = left + span + right, max(y for _, y in places.values()) + _ROW / 2 + _HEADER
    with new_picture(width, height, layout="none") as picture:
        axes = picture.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(0, height))
        axes.set_axis_off()
        sizes = np.abs(graph.weights[graph.weights != 0])
        # One huge weight must not make all the others look alike.
        strong = float(np.quantile(sizes, 0.97, method="higher")) if sizes.size else 0
        faintest = float(np.clip(_FEW_LINKS / (sizes.size or 1), 0.28, 1))
        _draw_links(axes, layering, places, strong, faintest)
        nodes = [places[stop] for stop in layering.stops]
        for node, name in zip(nodes, inputs, strict=False):
            _draw_port(axes, node, name, side=-1)
        is_mixed = len(set(graph.activations)) > 1
        for number, activation in enumerate(graph.activations):
            _draw_hidden(axes, nodes[len(inputs) + number], f"h{number}", activation * is_mixed)
        for node, name in zip(nodes[-len(outputs) :], outputs, strict=True):
            _draw_port(axes, node, name, side=1)
        axes.text(_MARGIN, height - 0.25, title, size=10)
        axes.text(
            _MARGIN,
            height - 0.44,
            f"{graph.size}; weights act on scaled inputs",
            size=8,
            color="#666666",
        )
        _draw_key(axes, layering, strong, graph.activations)
        picture.set_figheight(np.ptp(axes.get_ylim()))  # the legend may have added rows
    return picture


def _inches(text: str, points: int) -> float:
    font = FontProperties(size=points)
    return text_to_path.get_text_width_height_descent(text, font, ismath=False)[0] / 72


def _draw_links(
    axes: Axes, layering: Layering, places: Any, strong: float, faintest: float
) -> None:
    """Draw the links, the strongest on top. `faintest` is the opacity of the weakest."""
    t = np.linspace(0, 1, 24)
    curves, colours, widths = [], [], []
    by_strength = sorted(layering.segments.items(), key=lambda s: (len(s[1]) == 1, abs(s[1][0])))
    for (start, end), weights in by_strength:
        (x, y), (across, up) = places[start], np.subtract(places[end], places[start])
        bend = _ROW * t * (1 - t) * (layering.slope(end) * t - layering.slope(start) * (1 - t))
        curves.append(np.column_stack([x + across * t, y + up * t * t * (3 - 2 * t) + bend]))
        colour = GREY if len(weights) > 1 else BLUE if weights[0] > 0 else RED
        share = min(max(map(abs, weights)) / strong, 1) ** (2 - faintest)
        colours.append(to_rgba(colour, faintest + (1 - faintest) * share**0.7))
        widths.append(_THINNEST + (_THICKEST - _THINNEST) * share / (1 + (len(weights) > 1)))
    axes.add_collection(
        LineCollection(curves, colors=colours, linewidths=widths, capstyle="round", zorder=1)
    )


def _draw_port(axes: Axes, place: tuple[float, float], name: str, side: int) -> None:
    axes.add_patch(Circle(place, 0.55 * _RADIUS, fc=INK, ec="white", lw=0.8, zorder=2))
    x, y = place
    axes.text(x + side * 1.1 * _RADIUS, y, name, ha="left" if side > 0 else "right", va="center")


def _draw_hidden(axes: Axes, place: tuple[float, float], name: str, activation: str) -> None:
    """Draw a node as a circle, with a plot of its `activation` inside, or else its name."""
    x, y = place
    axes.add_patch(Circle(place, _RADIUS, fc="white", ec=INK, lw=0.9, zorder=2))
    if not activation:
        axes.text(x, y, name, size=6 if len(name) < 4 else 5, ha="center", va="center_baseline")
        return
    axes.text(x, y + 1.15 * _RADIUS, name, size=6, ha="center")
    along = np.linspace(-1, 1, 41)
    curve = ACTIVATIONS[activation].arrays(3 * along)
    curve = (curve - curve.min()) / np.ptp(curve) - 0.5
    curve *= 0.5 if activation == "sigmoid" else 1  # as it is half the height of tanh
    axes.plot(x + 0.6 * _RADIUS * along, y + 0.9 * _RADIUS * curve, c=INK, lw=1, zorder=3)


def _draw_key(axes: Axes, layering: Layering, strong: float, activations: list[str]) -> None:
    """Draw the legend below the network, in as many rows as it takes."""
    lines = {
        f"weight +{strong:.3g} or more": (BLUE, _THICKEST),
        f"weight \N{MINUS SIGN}{strong:.3g} or less": (RED, _THICKEST),
    }
    if any(len(weights) > 1 for weights in layering.segments.values()):
        lines["several links"] = GREY, 1
    x, y = _MARGIN, _KEY_ROW * 0.7
    for label in [*(lines if strong else ()), *dict.fromkeys(activations)]:
        room = 0.46 + _inches(label, 8)
        if x + room - _MARGIN > axes.get_xlim()[1]:
            x, y = _MARGIN, y - _KEY_ROW
        if label in lines:
            axes.plot([x, x + 0.22], [y, y], c=lines[label][0], lw=lines[label][1])
        else:
            _draw_hidden(axes, (x + 0.11, y), "", label)
        axes.text(x + 0.29, y, label, size=8, va="center")
        x += room
    axes.set_ylim(bottom=y - _KEY_ROW * 0.7)
