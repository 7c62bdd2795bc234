"""Pictures of the tables that some strategies write: a MAP-Elites archive and a Pareto front."""

import itertools
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.image import AxesImage
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from ..tables.words import counted
from .archive import descriptor_names
from .columns import columns_of
from .curves import Column
from .picture import BLUE, INK, RED, Picture, new_picture
from .text import shortened

_FINEST_GRID = 512  # most cells along a side; more would be under a pixel each, so are merged
_FINEST_NESTED = 10  # cells along a side, in a grid of grids


class _Side(NamedTuple):
    """One descriptor's axis of the grid."""

    name: str
    places: NDArray[np.int64]  # each elite's cell index on this axis
    cells: int
    span: tuple[float, float]


def archive_picture(table: Path, info: dict[str, Any]) -> Picture:
    """Draw the fitness in each cell.

    Four descriptors give a grid of grids. Three, or five and more, are projected onto pairs.
    """
    with columns_of(table) as columns:
        fitness, count = columns["fitness"], max(sum(n.startswith("low_") for n in columns), 1)
        names, bounds = descriptor_names(info, count), info.get("descriptor_bounds") or [()] * count
        sides = [
            _side(names[n], columns[f"low_{n}"], columns[f"high_{n}"], bounds[n])
            for n in range(count)
        ]
    is_nested = count == 4 and max(side.cells for side in sides) <= _FINEST_NESTED
    views = [(0, 1, 2, 3)] if is_nested else _views(count)
    across = min(len(views), 3)
    down = math.ceil(len(views) / across)
    size = {1: (6, 1.7), 2: (5.4, 4.5)}.get(count, (8.4, 0.3 + 2.3 * down))
    with new_picture(*(6.8, 6) if is_nested else size) as picture:
        scale, draw = _colour_scale(fitness), _draw_nested if is_nested else _draw_cells
        for number, view in enumerate(views, 1):
            axes = picture.add_subplot(down, across, number)
            image = draw(axes, fitness, [sides[n] for n in view], scale)
        label = "fitness" if len(views) == 1 else "best fitness in the projection"
        aspect, extend = 8 if count == 1 else 24, "min" if scale(fitness.min()) < 0 else "neither"
        picture.colorbar(image, ax=picture.axes, label=label, aspect=aspect, extend=extend)
        picture.axes[0].set_title(_titled(info, f"{counted(len(fitness), 'cell')} filled"))
    return picture


def front_picture(table: Path, info: dict[str, Any]) -> Picture:
    with columns_of(table) as columns:
        links, validation = columns["links"], columns["validation"]
        score, error = columns["score"], columns["standard_error"]
    with new_picture(5.6, 3.8) as picture:
        axes = picture.subplots()
        axes.step(links, validation, where="post", color=RED, lw=1.2, label="validation")
        label = "held out, with its standard error"
        axes.errorbar(links, score, error, fmt="o", color=BLUE, ms=4, capsize=2, label=label)
        if (threshold := info.get("threshold")) is not None and "encoding" not in info:
            label = f"threshold {threshold:g}"
            axes.axhline(threshold, color=INK, ls=(0, (4, 3)), lw=0.8, label=label)
        axes.set(title=_titled(info, "the best of each size"), xlabel="links", ylabel="score")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.grid(True)
        picture.legend(loc="outside lower center", ncols=3)
    return picture


def _colour_scale(fitness: Column) -> Normalize:
    """Return a colour scale that ignores very low outliers, which would flatten the rest."""
    low, high = np.quantile(fitness, 0.1, method="higher"), fitness.max()
    usual = fitness[fitness >= low - 3 * (high - low)] if low < high else fitness
    return Normalize(usual.min(), high)


def _side(name: str, lows: Column, highs: Column, bounds: Sequence[float]) -> _Side:
    """Find each elite's cell on one axis. Without `bounds`, the axis spans the filled cells."""
    name, low, high = shortened(name, 56), min([lows.min(), *bounds]), max([highs.max(), *bounds])
    if (highs == lows).all():
        return _Side(name, np.zeros(len(lows), int), 1, (low - 0.5, high + 0.5))
    cells = min(round((high - low) / (highs - lows).max()), _FINEST_GRID)
    places = ((lows + highs) / 2 - low) / (high - low) * cells
    return _Side(name, np.minimum(places.astype(int), cells - 1), cells, (low, high))


def _views(count: int) -> list[tuple[int, ...]]:
    """Choose the pairs of descriptors to draw: all of them, or enough to show each descriptor."""
    if count <= 4:
        return list(itertools.combinations(range(count), min(count, 2)))
    return [(first, (first + 1) % count) for first in range(0, count, 2)]


def _draw_cells(axes: Axes, fitness: Column, sides: list[_Side], scale: Normalize) -> AxesImage:
    if len(sides) == 1:
        sides = [*sides, _Side("", np.zeros(len(fitness), int), 1, (0, 1))]
        axes.set_yticks([])
    x, y = sides
    best = np.full((y.cells, x.cells), np.nan)
    np.fmax.at(best, (y.places, x.places), fitness)
    axes.set(facecolor="#EEEEEE", xlabel=x.name, ylabel=y.name)
    axes.spines[:].set_visible(False)
    place: dict[str, Any] = {"extent": (*x.span, *y.span), "origin": "lower", "aspect": "auto"}
    return axes.imshow(best, cmap="viridis", norm=scale, interpolation="nearest", **place)


def _draw_nested(axes: Axes, fitness: Column, sides: list[_Side], scale: Normalize) -> AxesImage:
    """Draw a block for each cell of the first two descriptors, with the other two within it."""
    x, y = (
        _Side(
            "{}\nwithin a block: {}, {:.3g} to {:.3g}".format(outer.name, inner.name, *inner.span),
            outer.places * inner.cells + inner.places,
            outer.cells * inner.cells,
            outer.span,
        )
        for outer, inner in (sides[::2], sides[1::2])
    )
    image = _draw_cells(axes, fitness, [x, y], scale)
    for axis, outer in zip((axes.xaxis, axes.yaxis), sides, strict=False):
        edges = np.linspace(*outer.span, outer.cells + 1)
        axis.set_ticks(edges, [f"{edge:.3g}" for edge in edges])
    axes.set_axisbelow(False)
    axes.grid(True, color="white", linewidth=3, alpha=1)
    return image


def _titled(info: dict[str, Any], remark: str) -> str:
    return f"{shortened(info['name'], 36)}: {remark}" if "name" in info else remark
