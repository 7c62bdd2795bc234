"""Settings in a form that a file can hold, and that means the same from any folder.

A Python object is stored by its importable name or, if it has none, as a placeholder that asks
the user to pass it again. Nothing is ever pickled to disk.
"""

import os
import sys
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import UsageError
from ...tasks.naming import is_file, split

_OBJECT = "<python: {}>"
NONE = _OBJECT.format(None)  # TOML has no null
# A tuple or a Path is stored as a TOML table with one of these as its only key.
_TUPLE, _PATH = _OBJECT.format("tuple"), _OBJECT.format("Path")


def portable(name: str, value: Any) -> Any:
    """Return a setting's value in the form that a TOML file stores."""
    if name in ("task", "strategy") or (name == "opponent" and value is not None):
        return _reference(value)
    if name == "wrappers":
        return list(map(_reference, value if isinstance(value, list | tuple) else [value]))
    if name == "scheduler":  # not stored: the cluster may be gone, and does not affect results
        return "auto"
    if name == "from_run" and value and isinstance(value, str | os.PathLike):
        return _plain(str(Path(value).resolve()))
    return "auto" if value is None else _plain(value)


def restored(name: str, value: Any) -> Any:
    """Undo `portable`. Raises UsageError for the placeholder of a Python object."""
    if type(value) is dict:
        match list(value.items()):
            case [(key, list(items))] if key == _TUPLE:
                return tuple(restored(name, items))
            case [(key, str(path))] if key == _PATH:
                return Path(path)
        return {key: restored(name, item) for key, item in value.items()}
    if type(value) is list:
        return [restored(name, item) for item in value]
    if not is_placeholder(value):
        return value
    if value != NONE:
        raise UsageError(
            f"{name} held a Python object that no file can store, {value}; call this from Python, "
            f"and pass {name}= again"
        )
    return None


def is_placeholder(value: Any) -> bool:
    return isinstance(value, str) and value.startswith("<python: ")


def _reference(value: Any) -> Any:
    if isinstance(value, Path):
        return str(value.resolve())
    if isinstance(value, str):
        home, member = split(value)
        return f"{Path(home).expanduser().resolve()}:{member}" if is_file(home) else value
    home, member = getattr(value, "__module__", None) or "", getattr(value, "__qualname__", "")
    module = sys.modules.get(home)
    has_home = home != "__main__" and getattr(module, "__spec__", None)
    is_importable = has_home and getattr(module, member, None) is value
    return f"{home}:{member}" if is_importable else _plain(value)


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if type(value) is dict and all(isinstance(key, str) for key in value):
        return {key: _plain(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        items = [_plain(item) for item in value]
        return items if type(value) is list else {_TUPLE: items}
    if type(value) in (bool, int, float, str):
        return value
    if isinstance(value, Path):
        return {_PATH: str(value)}
    name = getattr(value, "__name__", type(value).__name__)
    return NONE if value is None else _OBJECT.format(name)
