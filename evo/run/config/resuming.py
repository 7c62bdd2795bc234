"""The settings that may change when a run is resumed."""

from collections.abc import Mapping
from typing import Any

from ...errors import UsageError
from ...tasks.naming import split
from .request import checked_request
from .settings import Settings

CHANGEABLE = (
    "generations",
    "steps",
    "time_limit",
    "stop_at",
    "patience",
    "opponent",
    "test_env_kwargs",
    "observation_names",
    "action_names",
    "workers",
    "scheduler",
    "device",
    "stall_timeout",
    "checkpoint_seconds",
)


def resumed_settings(stored: Mapping[str, Any], changes: Mapping[str, Any]) -> Settings:
    """Return a run's settings with some changes, and refuse any change that is not allowed.

    A fixed setting may be repeated, which is necessary for a Python object or a file that moved.
    """
    settings = checked_request({**stored, **changes})
    for name in changes.keys() - CHANGEABLE:
        before, now = stored.get(name, "auto"), settings.flat()[name]
        # A table's file may be renamed, since the checkpoint checks a fingerprint of its content.
        moved = (settings.target and name == "task") or is_moved(name, before, now)
        if now != before and not moved:
            raise UsageError(
                f"{name} cannot change on resume, from {before!r} to {now!r}; "
                "start a new run from this one with --from"
            )
    return settings


def is_moved(name: str, before: Any, now: Any) -> bool:
    """Return whether two values of a setting name the same code, wherever its file lies."""
    return name in ("task", "wrappers", "strategy") and _tail(now) == _tail(before)


def _tail(named: Any) -> Any:
    """Return the NAME of file.py:NAME, module:NAME or a Python object."""
    if isinstance(named, list):
        return [_tail(item) for item in named]
    return split(str(named))[1].strip(" >")
