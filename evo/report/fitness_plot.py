"""Fitness curves, above the champion's reward terms and its size."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, MaxNLocator

from ..checks import one_of
from ..errors import UsageError
from .curves import Column, Curves, Pool, pooled
from .picture import BLUE, COLOURS, GREEN, INK, RED, Picture, headline, new_picture
from .terms_plot import draw_terms, panel_heights, term_panels
from .text import shortened

_X_AXES = {  # the column of the history, and its label
    "generations": ("generation", "generation"),
    "steps": ("env_steps", "environment steps"),
    "evaluations": ("evaluations", "evaluations"),
    "seconds": ("seconds", "seconds"),
}
_RATING = "Elo rating, from the first champion"
_DASHES = "-", "--", ":", "-."
_BASELINES = {"random": ("random play", ":"), "constant": ("best constant", "-.")}
_NOISY_POINTS = 500  # the most points on a population's curve; more merge into a solid block
_LEGEND_LETTERS = 90  # the characters that fit across the picture


def fitness_picture(runs: Sequence[Curves], x: str) -> Picture:
    """Draw one run in full or, for several, the validation score of each setting."""
    column, x_label = _X_AXES[one_of(*_X_AXES)("x axis", x)]
    if stepless := [run.name for run in runs if x == "steps" and not run.columns[column].any()]:
        raise UsageError(f"{stepless[0]} took no environment steps; plot it against evaluations")
    pools = pooled(runs)
    labels = [textwrap.fill(pool.label, _LEGEND_LETTERS) for pool in pools]
    across = 4 if len(runs) == 1 else max(1, _LEGEND_LETTERS // (max(map(len, labels)) + 8))
    lines = 7 if len(runs) == 1 else sum(label.count("\n") + 1 for label in labels)
    panels = term_panels(runs[0].reward_terms) if len(runs) == 1 else []
    heights = panel_heights(panels)
    height = 4.2 + sum(heights) + 0.18 * math.ceil(lines / across)
    with new_picture(8.2 if panels else 6.8, height) as picture:
        ratios = [3.2, *(inches / 0.85 for inches in heights), 1]
        scores, *between, sizes = picture.subplots(len(ratios), sharex=True, height_ratios=ratios)
        is_rated = all(run.info.get("is_rated") for run in runs)
        if len(runs) == 1:
            if not is_rated:
                x_label += _draw_population(scores, runs[0].columns, column)
            label = "champion, against earlier ones" if is_rated else "champion, validated"
            _draw_pool(scores, pools[0], column, "validation", RED, label=label)
            _draw_pool(sizes, pools[0], column, "links", RED)
            scores.set(title=headline(runs[0].info), ylabel=_RATING if is_rated else "fitness")
        else:
            for number, (pool, label) in enumerate(zip(pools, labels, strict=True)):
                lap, place = divmod(number, len(COLOURS))
                colour, dashes = COLOURS[place], _DASHES[lap % len(_DASHES)]
                # Without the space, Matplotlib hides a label that starts with an underscore.
                _draw_pool(scores, pool, column, "validation", colour, ls=dashes, label=f" {label}")
                _draw_pool(sizes, pool, column, "links", colour, ls=dashes)
            scores.set(title=_title(pools), ylabel=_RATING if is_rated else "validation score")
        _draw_thresholds(scores, runs)
        if len(runs) == 1:
            _draw_baselines(scores, runs[0].info)
        _finish_axes(scores, sizes, x_label, whole=x != "seconds")
        picture.legend(loc="outside lower center", ncols=across, columnspacing=1.4)
        for axes, panel in zip(between, panels, strict=True):  # they have legends of their own
            draw_terms(axes, runs[0].columns[column], panel)
        picture.align_ylabels()
    return picture


def _draw_population(axes: Axes, columns: dict[str, Column], x: str) -> str:
    """Draw the population's scores, and return a remark for the axis if they were averaged."""
    count = len(columns[x])
    span = math.ceil(count / _NOISY_POINTS)
    firsts = np.arange(0, count, span)
    xs, best, upper, median, lower = (
        np.add.reduceat(columns[name], firsts) / np.diff(firsts, append=count)
        for name in (x, "best", "upper_quartile", "median", "lower_quartile")
    )
    axes.plot(xs, best, color=GREEN, lw=1, marker=_marker(xs), ms=8, label="best")
    axes.plot(xs, median, color=BLUE, lw=1, marker=_marker(xs), ms=4, label="median")
    _draw_band(axes, xs, lower, upper, BLUE, label="middle half")
    return f" (the population is averaged over {span:,} generations)" * (span > 1)


def _draw_pool(axes: Axes, pool: Pool, x: str, y: str, colour: str, **style: Any) -> None:
    xs, (lower, median, upper) = pool.quartiles(x, y)
    axes.step(xs, median, where="post", color=colour, lw=1.6, marker=_marker(xs), ms=4, **style)
    if len(pool.runs) > 1:
        _draw_band(axes, xs, lower, upper, colour, step="post")


def _draw_band(
    axes: Axes, xs: Column, lower: Column, upper: Column, colour: str, **style: Any
) -> None:
    if len(xs) == 1:  # a band needs some width
        axes.set_xlim(0, 2 * xs[0])
        xs = xs * [0.9, 1.1]
    axes.fill_between(xs, lower, upper, color=colour, alpha=0.18, lw=0, **style)


def _draw_thresholds(axes: Axes, runs: Sequence[Curves]) -> None:
    # Skip tables and games. Their thresholds are an accuracy and a score, but for them this axis
    # shows other quantities.
    infos = (run.info for run in runs if not {"encoding", "is_rated"} & run.info.keys())
    thresholds = {info.get("threshold") for info in infos}
    for threshold in sorted(bar for bar in thresholds if bar is not None):
        axes.axhline(threshold, color=INK, ls=(0, (4, 3)), lw=0.8, label=f"threshold {threshold:g}")


def _draw_baselines(axes: Axes, info: dict[str, Any]) -> None:
    """Draw the baselines. A game's axis is a rating, so there they are only in the legend."""
    for name, score in info.get("baselines", {}).items():
        if score is None:
            continue
        label, dashes = _BASELINES[name]
        if info.get("is_rated"):
            axes.plot([], [], " ", label=f"{label} scores {score:.4g}")
        else:
            axes.axhline(score, color=INK, alpha=0.6, ls=dashes, lw=1, label=f"{label} {score:.4g}")


def _finish_axes(scores: Axes, sizes: Axes, x_label: str, whole: bool) -> None:
    ticks: dict[str, Any] = {"min_n_ticks": 1, "steps": [1, 2, 5, 10]}
    sizes.set(xlabel=x_label, ylabel="links", ylim=(0, 1.1 * max(sizes.get_ylim()[1], 1)))
    sizes.yaxis.set_major_locator(MaxNLocator(4, integer=True, **ticks))
    sizes.xaxis.set_major_locator(MaxNLocator(integer=whole, **ticks))
    if sizes.get_xlim()[1] >= 10_000:
        sizes.xaxis.set_major_formatter(EngFormatter(sep=""))
    for axes in (scores, sizes):
        axes.grid(True)


def _title(pools: Sequence[Pool]) -> str:
    names = dict.fromkeys(run.info["name"] for p in pools for run in p.runs if "name" in run.info)
    parts = [shortened(", ".join(names), 44)] * bool(names)
    if any(len(pool.runs) > 1 for pool in pools):
        parts.append("median and middle half of the seeds")
    return ": ".join(parts)


def _marker(xs: Column) -> str:
    return "o" if len(xs) < 12 else ""
