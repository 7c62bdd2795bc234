"""Where a run's champion lies, and what it records of its run. docs/runs.md describes that."""

import math
import tomllib
from pathlib import Path
from typing import Any

from ...network.model import specialised
from ...network.policy import CHAMPION, Policy
from ..config.toml_file import as_toml
from ..loop.evolution import Evolution
from ..records import Score
from .directory import RunDirectory


def champion_path(run: Path) -> Path:
    """`run` is a run directory, or a champion file already."""
    return RunDirectory(run).champion if run.is_dir() else run


def described(champion: Policy, evolution: Evolution[Any], test: Score | None = None) -> Policy:
    settings, task = evolution.settings, evolution.task
    info = {
        "name": task.name,
        "task": as_toml(settings.task_definition()),
        "seed": settings.seed,
        "validation_episodes": settings.validation_episodes,
        "test_episodes": settings.test_episodes,
        "network": {"activations": settings.activations, "biases": settings.biases},
        "threshold": evolution.plan.threshold,
        "score": test.score if test and math.isfinite(test.score) else None,
    }
    info, layers = info | task.info(), champion.layout.layers
    return specialised(Policy(champion.genome, champion.interface, info, layers=layers))


def recorded_task(champion: Policy, run: Path) -> dict[str, Any]:
    """The settings that define its task."""
    with CHAMPION.interpreting(run):
        return tomllib.loads(champion.info.get("task", ""))
