"""The figures of a sweep's runs: as CSV, and summed up over seeds."""

import csv
import io
import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..tables.words import as_text

Row = dict[str, Any]


def as_csv(runs: Sequence[Row]) -> bytes:
    """Return a CSV file with a row for each run: the grid's settings, and then the figures."""
    figures = [name for name in runs[0] if name != "settings"]
    settings = [f"{name} setting" if name in figures else name for name in runs[0]["settings"]]
    rows = [[*run["settings"].values(), *(run[name] for name in figures)] for run in runs]
    text = io.StringIO()
    csv.writer(text).writerows(map(_cell, row) for row in [settings + figures, *rows])
    return text.getvalue().encode(errors="backslashreplace")


def summarised(runs: Sequence[Row]) -> list[Row]:
    """Return each point's mean score, its deviation between seeds, and its median costs."""
    groups = defaultdict(list)
    for run in runs:
        groups[json.dumps(run["settings"])].append(run)
    return [_summary(group) for group in groups.values()]


def cell_text(value: Any) -> str:
    return str(value) if isinstance(value, str | Path) else json.dumps(value, ensure_ascii=False)


def _cell(value: Any) -> str:
    return as_text(str(value)) if isinstance(value, str | Path) else cell_text(value)


def _summary(runs: Sequence[Row]) -> Row:
    scores = [run["score"] for run in runs]
    costs = "generations", "env_steps", "seconds", "links"
    return {
        "settings": runs[0]["settings"],
        "seeds": len(runs),
        "solved": sum(run["solved"] for run in runs),
        "score": float(np.mean(scores)),
        "deviation": float(np.std(scores, ddof=1)) if len(runs) > 1 else None,
    } | {name: float(np.median([run[name] for run in runs])) for name in costs}
