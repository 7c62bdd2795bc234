"""Upgrades of a champion file. The upgrades of `info` also apply to a pickled policy."""

import re
from typing import Any

from .encoding import mark_as_legacy, table_to_0_2
from .settings import editing, task_settings_to_0_2


def to_version_6(header: dict[str, Any], arrays: dict[str, Any]) -> None:
    info_to_version_6(header["info"])


def info_to_version_6(info: dict[str, Any]) -> None:
    if "encoding" in info:
        mark_as_legacy(info["encoding"])


def to_version_7(header: dict[str, Any], arrays: dict[str, Any]) -> None:
    header.setdefault("memory", 0)
    header.setdefault("layers", [])
    header.setdefault("activations", None)
    info_to_version_7(header["info"])


def info_to_version_7(info: dict[str, Any]) -> None:
    """Upgrade the record of the run, in `info`.

    Values that version 7 would have saved as "<withheld>" are left as they are.
    """
    if "encoding" in info:
        table_to_0_2(info)
    if "task" not in info:  # an estimator's model, or a network from a search of the user's own
        return
    with editing(info, "task") as settings:
        task_settings_to_0_2(settings, had_rivals=info.get("is_rated", False))
        for place, wrapper in enumerate(settings.get("wrappers", [])):
            if _is_cut_off(wrapper):
                settings["wrappers"][place] = "<withheld>"


def to_version_8(header: dict[str, Any], arrays: dict[str, Any]) -> None:
    header.setdefault("control_period", None)


def to_version_9(header: dict[str, Any], arrays: dict[str, Any]) -> None:
    header.setdefault("body", None)


def _is_cut_off(wrapper: str) -> bool:
    """Return whether a stored wrapper has lost its name.

    Earlier versions cut the name off if the wrapper's arguments contained a slash.
    """
    return wrapper.rstrip().endswith(")") and not re.fullmatch(r".*?:\w+\(.*\)\s*", wrapper)
