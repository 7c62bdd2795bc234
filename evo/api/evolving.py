"""Start a search, and see it through to its reports."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..report.progress import Progress
from ..run.config_file import read_config
from ..run.records import Result
from ..run.run import Run
from .inspecting import plot


def evolve(
    task: Any = None,
    *,
    out: str | os.PathLike[str] | None = None,
    config: str | os.PathLike[str] | None = None,
    progress: bool = True,
    **settings: Any,
) -> Result:
    """Evolve a champion for `task`, and leave it in the run directory `out`.

    `settings` are those of `evolve run`, such as seed, population, hidden and generations. They
    override the TOML file `config`.
    """
    given = _overridden(read_config(Path(config)) if config else {}, {"task": task, **settings})
    with Progress(progress) as display, Run.start(given, out, display) as run:
        result = run.complete()
        plot(result.out)
    return result


def _overridden(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for name, value in changes.items():
        if isinstance(value, Mapping) and isinstance(merged.get(name), Mapping):
            merged[name] = {**merged[name], **value}
        elif value is not None:
            merged[name] = value
    return merged
