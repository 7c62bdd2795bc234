"""Start or resume a search, and see it through to its reports."""

import os
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Any

from ..errors import UsageError
from ..report.progress import Progress
from ..run.config.settings import without_defaults
from ..run.config.toml_file import read_config
from ..run.loop.interruption import interruptible
from ..run.records import Callback, Observer, Result
from ..run.run import Run
from ..run.starting import new_run, resumed_run
from .pictures import plot


def evolve(
    task: Any = None,
    *,
    out: str | os.PathLike[str] | None = None,
    config: str | os.PathLike[str] | None = None,
    progress: bool = True,
    callback: Callback | None = None,
    client: Any = None,
    **settings: Any,
) -> Result:
    """Evolve a champion for `task`, and leave it in the run directory `out`.

    `task` is a Gymnasium id, "module:NAME" or "file.py:NAME", an environment's class or factory, a
    CompiledEnv, or a fitness function (with `inputs` and `outputs`).
    `settings` are those of `evolve run`, such as seed, population, hidden and generations. They
    override the TOML file `config`.
    `callback` gets each generation's row of the history, and ends the run by returning true.
    `client` is a distributed.Client, whose workers then play the episodes. So do those of the
    address `scheduler`.
    """
    given = gathered(config, client, {"task": task, **settings})
    return _complete(partial(new_run, given, Path(out) if out else None), progress, callback)


def resume(
    run: str | os.PathLike[str],
    *,
    progress: bool = True,
    callback: Callback | None = None,
    client: Any = None,
    **settings: Any,
) -> Result:
    """Continue a run from its checkpoint, to the very result it would have had without the stop.

    `settings` may raise its budgets, such as `generations` (the total), or change `workers`. A task
    that was a Python object with no importable name is passed again, as `task=`. So is a `client`
    or a `scheduler`, without which the run goes on locally.
    """
    changes = gathered(None, client, settings)
    return _complete(partial(resumed_run, Path(run), changes), progress, callback)


def gathered(
    config: str | os.PathLike[str] | None, client: Any, settings: Mapping[str, Any]
) -> dict[str, Any]:
    """All the settings that a call gave, in whichever way."""
    if client is not None and settings.get("scheduler") not in (None, "auto"):
        raise UsageError("client and scheduler both name a cluster; give one of them")
    from_file = (
        without_defaults(read_config(Path(config)), settings.get("strategy")) if config else {}
    )
    return overridden(overridden(from_file, settings), {"scheduler": client})


def _complete(
    opener: Callable[[Observer], AbstractContextManager[Run]],
    progress: bool,
    callback: Callback | None,
) -> Result:
    if not (callback is None or callable(callback)):
        raise UsageError(f"callback cannot be {callback!r}; give a function of one record")
    with interruptible(), Progress(progress) as display, opener(display) as run:
        result = run.complete(callback)
        plot(result.out)
    return result


def overridden(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for name, value in changes.items():
        if isinstance(value, Mapping) and isinstance(merged.get(name), Mapping):
            merged[name] = {**merged[name], **value}
        elif value is not None:
            merged[name] = value
    return merged
