"""A run's champion file, and what it records of its task. docs/runs.md describes it."""

import math
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...errors import EvoError, UsageError
from ...network.model import specialised
from ...network.policy import CHAMPION, Policy
from ...storage import write_atomically
from ...tasks.settings import NAME_SETTINGS
from ...toml_text import as_toml
from ..config.settings import Settings
from ..config.toml_file import read_config
from ..loop.evolution import Evolution
from ..records import Score
from .checkpoint import Checkpoint
from .directory import RunDirectory
from .withholding import WITHHELD, is_withheld, may_be_private, public, withheld


def champion_path(run: Path) -> Path:
    """Return the champion file of a run directory, or `run` itself if it is a file."""
    return RunDirectory(run).champion if run.is_dir() else run


def described(champion: Policy, evolution: Evolution, test: Score | None = None) -> Policy:
    """Return the champion with the record of its run in its `info`."""
    settings, task = evolution.settings, evolution.task
    info = {
        "name": task.name,
        "task": as_toml(public(settings.task_definition())),
        "seed": settings.seed,
        "validation_episodes": settings.validation_episodes or evolution.judge.validation_episodes,
        "test_episodes": evolution.judge.tested or settings.test_episodes or 100,
        "network": {"activations": settings.activations, "biases": settings.biases},
        "threshold": evolution.plan.threshold,
        "score": test.score if test and math.isfinite(test.score) else None,
    }
    if task.traits.has_rivals:
        info["is_rated"] = True
    if task.traits.player_names:
        info["players"] = list(task.traits.player_names)
    if names := {n: getattr(settings, n) for n in NAME_SETTINGS if getattr(settings, n)}:
        info["given_names"] = names
    if evolution.archive:
        info["descriptor_bounds"] = evolution.state["edges"][:, [0, -1]].tolist()
    info, layers = info | task.info(), champion.layout.layers
    info.pop("revision", None)  # a class's compile options, which only a resume needs
    body = task.workshop.described(champion.body) if champion.body else None
    return specialised(Policy(champion.genome, champion.interface, info, layers=layers, body=body))


def save_champion(champion: Policy, evolution: Evolution, directory: RunDirectory) -> None:
    """Write a champion that has been `described`, and the file of any body that it has."""
    if champion.body:
        write_atomically(directory.body, evolution.task.workshop.file_of(champion.body).encode())
    champion.save(directory.champion)


def as_asked(champion: Policy, settings: Settings) -> tuple[Policy, Settings]:
    """Return the champion and the settings for a replay. `body=False` drops an evolved body."""
    if settings.body and not champion.body:
        raise UsageError("this champion has no evolved body; leave out body")
    if settings.body is False:
        champion.body = None
    return champion, replace(settings, body=None)


def given_names(run: Path) -> dict[str, Any]:
    """Return an earlier run's observation and action names, for a run that starts from it."""
    info = Policy.load(champion_path(run)).info
    with CHAMPION.interpreting(run):
        return dict(info.get("given_names", {}))


def recorded_task(champion: Policy, run: Path) -> dict[str, Any]:
    """Return the settings that define a champion's task, as far as its file holds them."""
    with CHAMPION.interpreting(run):
        return tomllib.loads(champion.info.get("task", ""))


def task_of(champion: Policy, run: Path, changes: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings that rebuild a champion's task, with the caller's `changes`.

    A champion file omits settings that may be private. They are read from its run directory or,
    if there is none, must be among the `changes`.
    """
    task = _completed(recorded_task(champion, run), champion_path(run))
    for name, change in changes.items():
        # Arguments that fill in withheld ones are merged with the recorded ones, instead of
        # replacing the whole table.
        is_addition = isinstance(change, Mapping) and change and _has_gaps(task.get(name))
        task[name] = {**task[name], **change} if is_addition else change
    if lacking := list(withheld(task)):
        raise UsageError(
            f"{run} withholds {' and '.join(lacking)}, as possibly private; use the champion in "
            "its run directory, or give each again, by keyword or with --set NAME=VALUE"
        )
    return task


def _has_gaps(arguments: Any) -> bool:
    return isinstance(arguments, Mapping) and any(map(is_withheld, arguments.values()))


def _completed(recorded: dict[str, Any], champion: Path) -> dict[str, Any]:
    """Fill in a champion file's withheld settings from its run directory.

    A setting is taken from the run only if its public part matches what the file recorded.
    """
    supplied: dict[str, Any] = {}
    shown = public(recorded)  # an older file may hold more
    private = {name for name, value in recorded.items() if may_be_private(name, value)}
    for own in _settings_beside(champion):
        for name, value in public(own).items():
            if name in private and _agrees(shown[name], value):
                supplied.setdefault(name, own[name])
        if supplied.keys() == private:
            break
    return recorded | supplied


def _agrees(recorded: Any, own: Any) -> bool:
    """Compare two public values. An older version's file may withhold a whole wrapper."""
    if isinstance(recorded, list) and isinstance(own, list) and len(recorded) == len(own):
        return all(one in (other, WITHHELD) for one, other in zip(recorded, own, strict=True))
    return bool(recorded == own)


def _settings_beside(champion: Path) -> Iterator[dict[str, Any]]:
    """Yield the settings of a champion file's run: from config.toml, then from the checkpoint."""
    champion = champion.absolute()
    run = RunDirectory(champion.parent)
    if champion != run.champion:
        run = RunDirectory(champion.parent.parent)
        if champion.parent != run.front_folder:
            return
    with suppress(EvoError):
        yield read_config(run.config)
    with suppress(EvoError):  # slower to read, but unaffected by edits to config.toml
        yield Checkpoint.load(run.checkpoint).settings
