"""Where a run's champion lies, and what it records of its run. docs/runs.md describes that."""

import math
import os
import tomllib
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...errors import EvoError
from ...network.model import specialised
from ...network.policy import CHAMPION, Policy
from ..config.toml_file import as_toml, read_config, with_texts
from ..loop.evolution import Evolution
from ..records import Score
from .checkpoint import Checkpoint
from .directory import RunDirectory

_WITH_FILES = "task", "wrappers", "env_kwargs", "opponent"


def champion_path(run: Path) -> Path:
    """`run` is a run directory, or a champion file already."""
    return RunDirectory(run).champion if run.is_dir() else run


def described(champion: Policy, evolution: Evolution[Any], test: Score | None = None) -> Policy:
    settings, task = evolution.settings, evolution.task
    info = {
        "name": task.name,
        "task": as_toml(_without_folders(settings.task_definition())),
        "seed": settings.seed,
        "validation_episodes": settings.validation_episodes or evolution.validation_episodes,
        "test_episodes": evolution.tested or settings.test_episodes or 100,
        "network": {"activations": settings.activations, "biases": settings.biases},
        "threshold": evolution.plan.threshold,
        "score": test.score if test and math.isfinite(test.score) else None,
    }
    if task.traits.has_rivals:
        info["is_rated"] = True
    info, layers = info | task.info(), champion.layout.layers
    return specialised(Policy(champion.genome, champion.interface, info, layers=layers))


def recorded_task(champion: Policy, run: Path) -> dict[str, Any]:
    """The settings that define its task. It names files only, and its run knows where they are."""
    with CHAMPION.interpreting(run):
        recorded = tomllib.loads(champion.info.get("task", ""))
    own = _settings_beside(champion_path(run))
    return recorded | {
        name: own[name]
        for name in _WITH_FILES
        if name in own and _file_names(own[name]) == _file_names(recorded.get(name))
    }


def _without_folders(definition: Mapping[str, Any]) -> dict[str, Any]:
    """A champion is shipped, and its author's folders are private."""
    # An environment's argument may only look like a path, as a URL's route does.
    return {
        name: _file_names(value, os.path.exists if name == "env_kwargs" else bool)
        if name in _WITH_FILES
        else value
        for name, value in definition.items()
    }


def _file_names(value: Any, is_path: Callable[[str], bool] = bool) -> Any:
    def name_of(text: str) -> str:
        return (Path(text).name or text) if Path(text).is_absolute() and is_path(text) else text

    return with_texts(value, name_of)


def _settings_beside(champion: Path) -> dict[str, Any]:
    """Those of the run that a champion file is part of, if it is."""
    champion = champion.absolute()
    run = RunDirectory(champion.parent)
    if champion != run.champion:
        run = RunDirectory(champion.parent.parent)
        if champion.parent != run.front_folder:
            return {}
    with suppress(EvoError):
        return read_config(run.config)
    with suppress(EvoError):
        return Checkpoint.load(run.checkpoint).settings
    return {}
