"""Fitness curves."""

import io
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..checks import one_of
from ..errors import EvoError
from ..network.policy import Policy
from ..run.directory import RunDirectory
from ..run.records import Record
from ..storage import write_atomically

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
_COLOURS = (BLUE, RED, GREEN, ORANGE, "#CC79A7", "#56B4E9", "#000000")
_STYLE: Any = {
    "text.parse_math": False,  # a name with dollar signs stays text
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.alpha": 0.25,
    "legend.frameon": False,
}


def plot_runs(runs: Sequence[RunDirectory], path: Path) -> None:
    """One run in full or, for several, the validation score of each."""
    kind = one_of("png", "svg", "pdf")("picture format", path.suffix[1:].lower())
    histories = [_columns(run) for run in runs]
    infos = [Policy.load(run.champion).info for run in runs if run.champion.exists()]
    with rc_context(_STYLE):
        figure = Figure(figsize=(8, 4.5), layout="constrained")
        axes = figure.subplots()
        if len(runs) == 1:
            _draw_population(axes, histories[0])
            _draw_validation(axes, histories[0], RED, "champion, in validation")
        else:
            for number, (run, history) in enumerate(zip(runs, histories, strict=True)):
                _draw_validation(axes, history, _COLOURS[number % len(_COLOURS)], f" {run.path}")
        # A table's threshold is an accuracy, which this axis is not.
        thresholds = {info.get("threshold") for info in infos if "encoding" not in info}
        for threshold in sorted(bar for bar in thresholds if bar is not None):
            axes.axhline(threshold, color="0.3", ls="--", lw=1, label=f"threshold {threshold:g}")

        title = ", ".join(dict.fromkeys(info.get("name", "") for info in infos))
        if len(runs) == 1 and infos and infos[0].get("score") is not None:
            title += f": held-out score {infos[0]['score']:.5g}"
        axes.set_title(title, loc="left")
        axes.set(xlabel="generation", ylabel="fitness" if len(runs) == 1 else "validation score")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
        entries = len(axes.get_legend_handles_labels()[1])
        figure.legend(
            loc="outside lower center", ncols=math.ceil(entries / 2) if len(runs) == 1 else 2
        )
        picture = io.BytesIO()
        figure.savefig(picture, format=kind, dpi=130)
    write_atomically(path, picture.getvalue())


def _columns(run: RunDirectory) -> dict[str, Any]:
    history = run.read_history()
    if not history:
        raise EvoError(f"{run.path} has not finished a generation; plot it once it has")
    return dict(zip(Record._fields, np.array(history).T, strict=True))


def _draw_population(axes: Axes, history: dict[str, Any]) -> None:
    generations, marker = history["generation"], _marker(history)
    quartiles = history["lower_quartile"], history["upper_quartile"]
    axes.plot(generations, history["best"], color=GREEN, lw=1, marker=marker, ms=10, label="best")
    axes.plot(generations, history["median"], color=BLUE, lw=1, marker=marker, label="median")
    if len(generations) == 1:  # a band needs some width
        generations = np.array([0.9, 1.1])
        axes.set_xlim(0, 2)
    axes.fill_between(generations, *quartiles, color=BLUE, alpha=0.18, lw=0, label="middle half")


def _draw_validation(axes: Axes, history: dict[str, Any], colour: str, label: str) -> None:
    curve = history["generation"], history["validation"]
    axes.step(*curve, where="post", color=colour, lw=2, marker=_marker(history), label=label)


def _marker(history: dict[str, Any]) -> str:
    return "o" if len(history["generation"]) < 12 else ""
