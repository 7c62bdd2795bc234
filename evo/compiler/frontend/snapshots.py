"""Snapshots of an environment's attributes after a reset, which show what varies by episode."""

import copy
from collections import deque
from collections.abc import Container as Ids
from enum import Enum
from functools import partial
from types import FunctionType, MethodType
from typing import Any

import numpy as np

from .constants import is_display_only, module_prefix, source_of
from .dataframes import is_pandas
from .objects import is_users_class

_PLAIN = {int, float, bool, str, bytes, type(None), np.float64, np.float32, np.int64, np.bool_}
# The most entries in an array that a snapshot copies; a larger one is taken for a data set, and
# shared.
_LARGEST_COPIED = 2**20
# The most items in a constant container that is compared at each reset; a longer one is compared
# only if the reset has replaced it.
_LONGEST_COMPARED = 256


def is_snapshotted(value: Any) -> bool:
    """Return whether an object's attributes may be state. Gym spaces and loggers have none."""
    if type(value) in _PLAIN or isinstance(value, type) or not is_users_class(type(value)):
        return False
    module = module_prefix(value)
    is_fixed = ".spaces." in module or module.endswith(".envs.registration.")
    return not (is_fixed or is_display_only(value) or source_of(value))


def attributes_of(value: Any) -> dict[str, Any]:
    slots = (name for each in type(value).__mro__ for name in vars(each).get("__slots__", ()))
    named = {
        name: getattr(value, name) for name in slots if name[:2] != "__" and hasattr(value, name)
    }
    return named | getattr(value, "__dict__", {})


class Snapshot:
    """A snapshot of an object's attributes. Constructing a real copy might have side effects."""

    def __init__(self, class_: type) -> None:
        self.class_, self.attributes = class_, dict[str, Any]()


def snapshot(value: Any, copies: dict[int, Any]) -> Any:
    """Copy all that a later reset or step could change. `copies` is a memo, as in deepcopy."""
    if type(value) in _PLAIN:
        return value
    if id(value) in copies:
        return copies[id(value)]
    if isinstance(value, tuple):
        if _PLAIN.issuperset(map(type, value)):
            return value
        return getattr(value, "_make", tuple)(snapshot(each, copies) for each in value)
    own: Any
    if isinstance(value, np.ndarray):
        own = copies[id(value)] = value.copy() if value.size <= _LARGEST_COPIED else value
    elif isinstance(value, dict):
        own = copies[id(value)] = copy.copy(value)
        for key, item in value.items():
            own[key] = snapshot(item, copies)
    elif isinstance(value, list | deque | set):
        own = copies[id(value)] = copy.copy(value)
        if not (isinstance(value, set) or _PLAIN.issuperset(map(type, value))):
            own.clear()
            own.extend(snapshot(each, copies) for each in value)
    elif is_snapshotted(value):
        own = copies[id(value)] = Snapshot(type(value))
        own.attributes |= {name: snapshot(x, copies) for name, x in attributes_of(value).items()}
    else:
        return value
    return own


def is_same(value: Any, earlier: Any, persistent: Ids[int], met: set[int] | None = None) -> bool:
    """Compare a value, or a snapshot of it, with an earlier snapshot.

    Objects whose ids are in `persistent` are compared elsewhere. `met` has the ids already visited.
    """
    if value is earlier:
        return True
    if type(earlier) in _PLAIN or isinstance(earlier, np.generic | set | frozenset | Enum | range):
        is_equal = type(value) is type(earlier) and value == earlier
        return bool(
            is_equal or (earlier != earlier and type(value) is type(earlier) and value != value)
        )
    class_ = value.class_ if type(value) is Snapshot else type(value)
    if class_ is not (earlier.class_ if type(earlier) is Snapshot else type(earlier)):
        return False
    met = set() if met is None else met
    same = partial(is_same, persistent=persistent, met=met)
    match earlier:
        case Snapshot() | FunctionType() if id(earlier) in persistent or id(earlier) in met:
            return True
        case Snapshot():
            met.add(id(earlier))
            own = value.attributes if type(value) is Snapshot else attributes_of(value)
            return same(own, earlier.attributes)
        case np.ndarray():
            if (value.shape, value.dtype) != (earlier.shape, earlier.dtype):
                return False
            return (
                same(value.tolist(), earlier.tolist())
                if value.dtype == object
                else value.tobytes() == earlier.tobytes()
            )
        case dict():
            return list(value) == list(earlier) and all(map(same, value.values(), earlier.values()))
        case list() | tuple() | deque():
            if len(value) > 8 and _PLAIN.issuperset(map(type, value)) and value == earlier:
                return True
            return len(value) == len(earlier) and all(map(same, value, earlier))
        case MethodType():
            return value.__func__ is earlier.__func__
        case FunctionType():
            met.add(id(earlier))
            return value.__code__ is earlier.__code__ and same(_enclosed(value), _enclosed(earlier))
    if is_pandas(value):
        return bool(value.equals(earlier))
    if source_of(value) or is_display_only(value) or source_of(getattr(value, "__self__", None)):
        return True
    return ".spaces." in module_prefix(value) and bool(value == earlier)


def _enclosed(function: FunctionType) -> list[Any]:
    values = (cell.cell_contents for cell in function.__closure__ or ())
    return [each for each in values if not is_snapshotted(each)]


def is_large(value: Any) -> bool:
    """Return whether comparing a container at every reset would take longer than the episode."""
    return isinstance(value, list | dict | tuple | set) and len(value) > _LONGEST_COMPARED
