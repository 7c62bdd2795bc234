"""The champion's reward terms, as panels under its fitness curves."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from .curves import Column
from .picture import COLOURS
from .text import shortened

_MOST_LINES = 2 * len(COLOURS)  # in a panel
_LINE_INCHES = 0.17  # of an entry in a legend

Panel = tuple[str, dict[str, Column]]  # its label, and its terms


def term_panels(terms: dict[str, Column]) -> list[Panel]:
    """Give rewards and penalties separate panels, since penalties are often far smaller.

    Within a panel, the largest terms come first.
    """
    names = sorted(terms, key=lambda name: -abs(_latest(terms[name])))
    groups = {
        "reward terms": {name: terms[name] for name in names if np.nanmean(terms[name]) >= 0},
        "penalty terms": {name: terms[name] for name in names if np.nanmean(terms[name]) < 0},
    }
    return [(label, _few(group)) for label, group in groups.items() if group]


def panel_heights(panels: Sequence[Panel]) -> list[float]:
    """Return each panel's height in inches, which leaves room for its legend."""
    return [max(1.5, _LINE_INCHES * len(terms) + 0.2) for _, terms in panels]


def draw_terms(axes: Axes, xs: Column, panel: Panel) -> None:
    label, terms = panel
    for number, (name, ys) in enumerate(terms.items()):
        lap, place = divmod(number, len(COLOURS))
        axes.step(
            *(xs, ys),
            where="post",
            color=COLOURS[place],
            ls="--" if lap else "-",
            lw=1.3,
            marker="o" if np.isfinite(ys).sum() < 12 else "",
            ms=3,
            # Without the space, Matplotlib hides a label that starts with an underscore.
            label=f" {shortened(name, 20)}  {_latest(ys):.4g}",
        )
    axes.update_datalim([(xs[0], 0)])  # include zero on the y axis, so that sizes compare
    axes.set(ylabel=label)
    axes.grid(True)
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), fontsize=8, labelspacing=0.35)


def _few(terms: dict[str, Column]) -> dict[str, Column]:
    """Merge the smallest terms into one line, if a panel would have over `_MOST_LINES` lines."""
    if len(terms) <= _MOST_LINES:
        return terms
    items = list(terms.items())
    rest = [column for _, column in items[_MOST_LINES - 1 :]]
    return dict(items[: _MOST_LINES - 1]) | {f"({len(rest):,} more)": np.nansum(rest, axis=0)}


def _latest(column: Column) -> float:
    return next((x for x in column[::-1].tolist() if not math.isnan(x)), 0)
