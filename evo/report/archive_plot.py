"""Pictures of the tables that some strategies leave: an archive, and a front."""

import csv
import itertools
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.image import AxesImage
from matplotlib.ticker import MaxNLocator

from ..errors import EvoError
from ..tables.words import counted
from .curves import Column
from .picture import BLUE, INK, RED, Picture, new_picture
from .text import shortened

_FINEST_GRID = 512  # cells along a side; finer ones are merged, as they are under a pixel


def archive_picture(table: Path, info: dict[str, Any]) -> Picture:
    """The best fitness in each cell. Three or more descriptors are projected onto pairs."""
    with _columns_of(table) as columns:
        fitness, count = columns["fitness"], sum(name.startswith("low_") for name in columns)
        sides = [_side(columns[f"low_{n}"], columns[f"high_{n}"]) for n in range(max(count, 1))]
    views = _views(count)
    across = min(len(views), 3)
    down = math.ceil(len(views) / across)
    size = {1: (6, 1.7), 2: (5.4, 4.5)}.get(count, (8.4, 0.3 + 2.3 * down))
    with new_picture(*size) as picture:
        scale = _colour_scale(fitness)
        for number, view in enumerate(views, 1):
            axes = picture.add_subplot(down, across, number)
            image = _draw_cells(axes, fitness, [sides[n] for n in view], scale)
            for axis, descriptor in zip((axes.xaxis, axes.yaxis), view, strict=False):
                axis.set_label_text(f"descriptor {descriptor}")
        label = "fitness" if count <= 2 else "best fitness in the projection"
        aspect, extend = 8 if count == 1 else 24, "min" if scale(fitness.min()) < 0 else "neither"
        picture.colorbar(image, ax=picture.axes, label=label, aspect=aspect, extend=extend)
        picture.axes[0].set_title(_titled(info, f"{counted(len(fitness), 'cell')} filled"))
    return picture


def front_picture(table: Path, info: dict[str, Any]) -> Picture:
    with _columns_of(table) as columns:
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


@contextmanager
def _columns_of(table: Path) -> Iterator[dict[str, Column]]:
    """A column that the caller misses counts as damage too."""
    try:
        with table.open(encoding="utf-8-sig") as file:
            names = next(csv.reader(file))
            numeric = {name: place for place, name in enumerate(names) if name != "file"}
            cells = np.loadtxt(file, str, delimiter=",", usecols=list(numeric.values()), ndmin=2)
        rows = np.where(cells == "", "nan", cells).astype(float)  # a member may be untested
        yield dict(zip(numeric, rows.T, strict=True))
    except (OSError, ValueError, KeyError, StopIteration, csv.Error) as error:
        raise EvoError(f"{table} is not as evo wrote it; use an intact copy") from error


def _colour_scale(fitness: Column) -> Normalize:
    """It leaves out a few huge penalties, beside which all other cells would have one colour."""
    low, high = np.quantile(fitness, 0.1, method="higher"), fitness.max()
    usual = fitness[fitness >= low - 3 * (high - low)] if low < high else fitness
    return Normalize(usual.min(), high)


def _side(lows: Column, highs: Column) -> tuple[Any, tuple[float, float]]:
    """Each cell's place along one descriptor, and the span of them all."""
    low, high = lows.min(), highs.max()
    if low == high:
        return np.zeros(len(lows), int), (low - 0.5, high + 0.5)
    cells = min(round((high - low) / (highs - lows).max()), _FINEST_GRID)
    places = ((lows + highs) / 2 - low) / (high - low) * cells
    return np.minimum(places.astype(int), cells - 1), (low, high)


def _views(count: int) -> list[tuple[int, ...]]:
    """Every pair or, where those are too many, enough to show each descriptor."""
    if count <= 4:
        return list(itertools.combinations(range(count), min(count, 2)))
    return [(first, (first + 1) % count) for first in range(0, count, 2)]


def _draw_cells(axes: Axes, fitness: Column, sides: list[Any], scale: Normalize) -> AxesImage:
    if len(sides) == 1:
        sides = [*sides, (np.zeros(len(fitness), int), (0, 1))]
        axes.set_yticks([])
    (xs, x_span), (ys, y_span) = sides
    best = np.full((ys.max() + 1, xs.max() + 1), np.nan)
    np.fmax.at(best, (ys, xs), fitness)
    axes.set_facecolor("#EEEEEE")
    axes.spines[:].set_visible(False)
    place: dict[str, Any] = {"extent": (*x_span, *y_span), "origin": "lower", "aspect": "auto"}
    return axes.imshow(best, cmap="viridis", norm=scale, interpolation="nearest", **place)


def _titled(info: dict[str, Any], remark: str) -> str:
    return f"{shortened(info['name'], 36)}: {remark}" if "name" in info else remark
