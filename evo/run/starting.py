"""Open a run, new or resumed: check its settings, open its task and lock its directory."""

import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..errors import EvoError, UsageError, needing_extra
from ..network.spaces import Space
from ..tasks.choose import open_task
from ..tasks.gym.spec import with_model_found
from ..tasks.naming import note_imports
from ..tasks.task import Listener
from .config.paths import AnchoredPath, with_absolute_paths
from .config.planner import with_strategy
from .config.portable import is_placeholder
from .config.request import checked_request
from .config.resuming import resumed_settings
from .config.settings import Settings
from .config.toml_file import read_config
from .loop.judge import AnyTask
from .records import Observer
from .run import Run
from .setup import blank_evolution, inherited_evolution
from .store.checkpoint import Checkpoint
from .store.directory import RunDirectory
from .store.earlier_run import EarlierRun


@contextmanager
def new_run(given: Mapping[str, Any], out: Path | None, observer: Observer) -> Iterator[Run]:
    """Open a new run. Its settings and its task are checked before its directory is made."""
    given, began = with_absolute_paths(given), time.perf_counter()
    chosen_folder, runs = out and RunDirectory(out), AnchoredPath("runs")
    request = checked_request(given)
    if chosen_folder:
        chosen_folder.require_unused()
    earlier = EarlierRun.load(Path(request.from_run)) if request.from_run else None
    if request.body == "keep" and not (earlier and earlier.champion.body):
        raise UsageError("body=keep needs a body to keep; start --from a run that evolved one")
    if earlier:
        request = checked_request(earlier.inherited(request) | dict(given))
    request = replace(request, env_kwargs=dict(with_model_found(request.env_kwargs)))
    recorded = earlier.champion.info if earlier else None
    seen = earlier.champion.interface.observations if earlier else None
    task = _opened(request, observer, recorded, seen, is_new=True)
    with ExitStack() as on_failure:
        on_failure.callback(task.close)
        chosen = with_strategy(request, task.traits)
        on_failure.pop_all()
    if chosen.descriptors != request.descriptors:
        # Reopen the task: an evaluator is told at opening whether to gather descriptors.
        task.close()
        task = _opened(chosen, observer, recorded, seen, is_new=True)
    request = chosen
    with closing(task):
        if earlier:
            earlier.require_same_split(request, task.info())
            for warning in earlier.warnings(request, task.info()):
                observer.note(f"warning: {warning}")
            evolution = inherited_evolution(request, task, earlier, observer)
        else:
            evolution = blank_evolution(request, task)
        directory = chosen_folder or RunDirectory.named_after(task.name, runs.path)
        with directory.locked():
            directory.require_unused()
            run = Run(evolution, [], directory, observer, time.perf_counter() - began)
            try:
                run.save()
                run.write_records()
                yield run
            except EvoError:
                # Nothing was evolved, so free the folder for another attempt.
                if not run.history:
                    directory.discard()
                raise


@contextmanager
def resumed_run(path: Path, changes: Mapping[str, Any], observer: Observer) -> Iterator[Run]:
    """Open the run in a directory where it stopped, with some `changes` to its settings."""
    directory = RunDirectory(path)
    if not directory.checkpoint.is_file():
        raise UsageError(
            f"there is no checkpoint in {path}; give the folder of a run, or start one"
        )
    with directory.locked():
        checkpoint = Checkpoint.load(directory.checkpoint)
        config = read_config(directory.config) if directory.config.exists() else {}
        changes = with_absolute_paths({**checkpoint.edits_in(config), **changes})
        if not is_placeholder(strategy := (checkpoint.settings | changes).get("strategy")):
            note_imports([strategy], observer.note)
        settings = resumed_settings(checkpoint.settings, changes)
        settings = replace(settings, named=frozenset(checkpoint.header["named"]))
        history = checkpoint.history
        if settings.generations and settings.generations < len(history):
            raise UsageError(
                f"generations cannot be {settings.generations}, as {len(history)} are done; give "
                "the total wanted"
            )
        # A run that began in Python resumes in Python, even if its task could now be compiled.
        was_compiled = checkpoint.header["evaluator"] == "compiled"
        recorded, seen = checkpoint.header["task"], checkpoint.observations()
        with closing(_opened(settings, observer, recorded, seen, was_compiled)) as task:
            header = checkpoint.header
            evolution = blank_evolution(settings, task, header["device"], header["plan"])
            checkpoint.restore(evolution)
            if evolution.device.name != header["device"]:
                observer.note("warning: on another kind of device, the resume is not exact")
            del checkpoint, header  # its arrays may be large
            seconds = history[-1].seconds if history else 0
            run = Run(evolution, history, directory, observer, seconds)
            run.write_records()
            run.save_checkpoint()
            yield run


def _opened(
    settings: Settings,
    listener: Listener,
    earlier: Mapping[str, Any] | None,
    seen: Space | None,
    may_compile: bool = True,
    is_new: bool = False,
) -> AnyTask:
    """Open the task. `earlier` is what a champion or a checkpoint has recorded of it."""
    if earlier is not None and bool(settings.target) != ("encoding" in earlier):
        raise UsageError(
            "a table's model and a policy cannot stand in for each other; give the other"
        )
    if not settings.target:
        return open_task(settings, listener, is_new, may_compile, seen, None if is_new else earlier)
    with needing_extra("tables", "reading a table"):
        from ..tasks.table.preparing import open_table
    return open_table(settings.task, settings, listener.note, earlier)
