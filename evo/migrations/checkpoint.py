"""Upgrades of a run's checkpoint."""

from typing import Any

import numpy as np

from . import search
from .encoding import mark_as_legacy, table_to_0_2
from .settings import editing, run_settings_to_0_2, task_settings_to_0_2


def to_version_2(header: dict[str, Any], arrays: dict[str, Any]) -> None:
    header.setdefault("task", {})
    header.setdefault("failures", {"episodes": 0, "seeds": 0, "failed_seeds": 0})
    header.setdefault("changed_at", 0)
    if (validation := header["validation"]) and "encoding" not in header["task"]:
        # The earliest files kept only the mean, which then stands for each episode's return.
        returns = np.full(validation["episodes"], validation["score"], np.float64)
        arrays.setdefault("validation_returns", returns)


def to_version_3(header: dict[str, Any], arrays: dict[str, Any]) -> None:
    search.header_to_version_2(header["search"])


def to_version_4(header: dict[str, Any], arrays: dict[str, Any]) -> None:
    header.setdefault("evaluator", None)  # not recorded, and no robot was compiled yet


def to_version_5(header: dict[str, Any], arrays: dict[str, Any]) -> None:
    if "encoding" in header["task"]:
        mark_as_legacy(header["task"]["encoding"])


def to_version_6(header: dict[str, Any], arrays: dict[str, Any]) -> None:
    if "encoding" in header["task"]:
        table_to_0_2(header["task"])
    with editing(header, "settings") as settings:
        has_played = len(arrays["history/generation"]) > 0
        task_settings_to_0_2(settings, "opponents/genes" in arrays if has_played else None)
        run_settings_to_0_2(settings)
        header["named"] = sorted(settings)  # which the user gave was not recorded, so all are kept
    header["raised_max_steps"] = None
