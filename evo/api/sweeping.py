"""A run for each seed and each point of a grid of settings, and a comparison of them."""

import os
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..checks import instance, whole
from ..report.progress import Progress
from ..run.config.request import checked_request
from ..run.loop.interruption import interruptible
from ..run.store.directory import RunDirectory
from ..storage import write_atomically
from ..sweeps.grid import points_of
from ..sweeps.index import Entry, SweepIndex
from ..sweeps.summary import Row, as_csv, summarised
from .evolving import evolve, gathered, overridden, resume
from .inspecting import Location
from .pictures import plot

DEFAULT_SEEDS = 3


@dataclass(frozen=True)
class Sweep:
    """The result of a sweep: the figures of its runs, and the paths of its files."""

    runs: list[Row]  # the `settings` of each run's point, its `seed`, and its figures
    summary: list[Row]  # a row for each grid point, aggregated over its seeds
    out: Path
    table: Path
    plot: Path


def sweep(
    task: Any = None,
    *,
    out: Location,
    seeds: int = DEFAULT_SEEDS,
    grid: Mapping[str, Sequence[Any]] | None = None,
    config: Location | None = None,
    progress: bool = True,
    **settings: Any,
) -> Sweep:
    """Evolve with several seeds at every point of a grid. A second call finishes what is left.

    Args:
        out: A folder for the run directories, the table and the plot.
        seeds: How many runs at each point, counted from `seed`.
        grid: Such as {"hidden": [4, 16], "env_kwargs.g": [3.7, 9.8]}.
        task, config, progress, **settings: As for `evolve`.
    Returns: The figures of all `runs`, and their `summary` for each point.
    Raises: UsageError for a bad grid, or if `out` was begun with other settings; and as
        `evolve` does.
    """
    count = whole(1)("seeds", seeds)
    index = SweepIndex(instance((str, os.PathLike), "a folder")("out", out))
    common = {"task": task, **settings}
    templates = [
        index.entry(point, gathered(config, overridden(common, point.settings)))
        for point in points_of(grid or {}, count)
    ]
    entries = []
    for template in templates:
        first = checked_request(template.given).seed
        entries += [template.seeded(first + n) for n in range(count)]
    entries.sort(key=lambda entry: entry.given["seed"])  # so every point has an early result

    display = Progress(progress)
    with interruptible(), index.opened():
        with closing(index.claimed(entries, display.note)) as unfinished:
            for entry in unfinished:
                display.announce(f"run {entries.index(entry) + 1} of {len(entries)}: {entry.path}")
                _finish(entry, progress)
        runs = [entry.row() for entry in entries]
        table, picture = index.path / "results.csv", index.path / "comparison.png"
        with index.reporting():
            write_atomically(table, as_csv(runs))
            plot(*(entry.path for entry in entries), out=picture)
    return Sweep(runs, summarised(runs), index.path, table, picture)


def _finish(entry: Entry, progress: bool) -> None:
    entry.record(None)
    if RunDirectory(entry.path).checkpoint.exists():
        entry.record(resume(entry.path, progress=progress, **entry.changes()))
    else:
        entry.record(evolve(out=entry.path, progress=progress, **entry.given))
