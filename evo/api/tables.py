"""Fit a table, and predict from the result."""

import sys
from pathlib import Path
from typing import Any

from ..checks import or_auto, whole
from ..errors import UsageError
from ..network.model import Model
from ..report.progress import Progress
from ..run.records import Result
from ..run.store.directory import RunDirectory
from ..storage import write_atomically
from .evolving import evolve
from .inspecting import Location, load


def fit(
    table: Any = None, target: Any = None, *, task: str | None = None, **settings: Any
) -> Result:
    """Evolve a network that predicts columns of a table from the other columns.

    Args:
        table: A file, a data frame or a 2-D array.
        target: The name of the column to predict, its number from 1, or a list of those.
        task: "classification", "regression" or "multi-label". By default the target decides.
        **settings: As for `evo.evolve`, with those for tables, such as `ignore` or `separator`.
    Returns: The run's result. Its `policy` is an `evo.Model`, and its `score` is on the test rows.
        The test rows are the latest, if the rows are in time order and `split` is not "random".
    Raises: UsageError if a setting is wrong, or the table cannot be read or learnt from.
    """
    if isinstance(target, list | None) and not target and not settings.get("config"):
        raise UsageError("no target was given; name the column to predict, with --target COLUMN")
    settings.setdefault("kind", task)
    return evolve(table, target=target, **settings)


def predict(
    run: Location,
    table: Any,
    *,
    out: Location | None = None,
    top: int | None = None,
    **options: Any,
) -> None:
    """Write a CSV row for each row of a table: the predictions, then the labels' probabilities.

    Args:
        run: The run directory or champion file of a fit.
        table: A file, a data frame or a 2-D array, with the columns that the model uses.
        out: The file to write. By default, standard output.
        top: Write only this many of the likeliest labels. By default all of them, or 5 if there
            are more than 20.
        **options: How to read the table, such as `separator`, `decimal` or `sheet`.
    Raises: UsageError if the run is not a fit, the table is unusable, or `out` is an input file.
    """
    top, model = or_auto(whole(1))("top", top), load(run)
    if not isinstance(model, Model):
        raise UsageError(f"{run} was not fitted to a table; give a run of evolve fit")
    given = [table, run, *RunDirectory(run).files]
    being_read = (Path(each).resolve() for each in given if isinstance(each, str | Path))
    if out and Path(out).resolve() in being_read:
        raise UsageError(f"writing to {out} would destroy what is being read; give another --out")
    batches = model._outputs(table, options, Progress(False).note)
    from ..tables.files.writing import prediction_csv

    lines = prediction_csv(model._encoding.targets, batches, top)
    if out:
        write_atomically(Path(out), lines)
    else:
        sys.stdout.writelines(chunk.decode() for chunk in lines)
