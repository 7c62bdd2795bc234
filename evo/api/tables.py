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
    """Evolve a model of one `target` column, or of a list of them, from the other columns.

    `table` is a file or a data frame. `task` is "classification" or "regression", where the target
    should not decide it. The rest is as for `evo.evolve`, and `result.policy` is an `evo.Model`.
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
    """Write a CSV row for each row of `table`, to the file `out` or else to standard output.

    It holds the predictions, then each label's probability, or the `top` likeliest with theirs.
    """
    top, model = or_auto(whole(1))("top", top), load(run)
    if not isinstance(model, Model):
        raise UsageError(f"{run} was not fitted to a table; give a run of evolve fit")
    given = [table, run, *vars(RunDirectory(Path(run))).values()]
    if out and Path(out).resolve() in [
        Path(p).resolve() for p in given if isinstance(p, str | Path)
    ]:
        raise UsageError(f"writing to {out} would destroy what is being read; give another --out")
    batches = model._outputs(table, options, Progress(False).note)
    from ..tables.writing import prediction_csv

    lines = prediction_csv(model._encoding.targets, batches, top)
    if out:
        write_atomically(Path(out), lines)
    else:
        sys.stdout.writelines(chunk.decode() for chunk in lines)
