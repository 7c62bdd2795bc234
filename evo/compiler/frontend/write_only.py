"""Alias analysis for write-only attributes, such as logs, whose updates can be dropped.

An update cannot be dropped if the container has an alias, or if it is an object with methods of its
own. The attribute then becomes live, and is compiled like any other container.
"""

from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Iterator
from enum import Enum, Flag, auto
from typing import Any

import numpy as np

from ..builder import current
from .context import Obstacle, Value
from .unknown import Unknown
from .values import Container, Persistent, StaticDict, StaticList, found_in, holds, parts_of

_CONTAINERS = list, tuple, deque, set, dict, defaultdict, OrderedDict, Counter
_DATA = int | float | str | bytes | np.generic | np.ndarray | Enum | None
_MOST_ITEMS = 256  # the longest container that is searched for aliases


class _Fact(Flag):
    CHANGED = auto()
    BORROWED = auto()  # the attribute holds an object, or a container with an alias
    CHANGED_WITHIN = auto()  # as by `log["price"].append(price)`
    HOLDS_BORROWED = auto()


_CONFLICTS = _Fact.CHANGED | _Fact.BORROWED, _Fact.CHANGED_WITHIN | _Fact.HOLDS_BORROWED


def note_change(log: Unknown, items: Value) -> None:
    """Record a dropped update of a write-only attribute or its part, which may add `items`."""
    facts = _Fact.CHANGED | _Fact.CHANGED_WITHIN if log.is_shared else _Fact.CHANGED
    for field in log.causes:
        if not isinstance(field, Obstacle):
            _note(field, facts | _Fact.HOLDS_BORROWED if _borrows(items) else facts)


def note_assignment(field: Any, value: Value) -> None:
    """Record what is assigned to an attribute, in case the attribute is write-only."""
    if _borrows(value):
        is_new = isinstance(value, StaticList | StaticDict | Container) and _is_new(value)
        _note(field, _Fact.HOLDS_BORROWED if is_new else _Fact.BORROWED)


def _note(field: Any, facts: _Fact) -> None:
    notes, key = current().facts.notes, (_Fact, field)
    known = notes.get(key, _Fact(0))
    if _Fact.CHANGED in facts and _Fact.CHANGED not in known:
        known |= _facts_after_reset(field)
    notes[key] = facts = known | facts
    if any(each in facts for each in _CONFLICTS) and not field.is_live:
        field.mark_live()


def _borrows(value: Value) -> bool:
    """Return whether a value holds an object, or a container that may have an alias."""
    for part in found_in(value, Container | StaticList | StaticDict | Persistent | Unknown):
        if isinstance(part, Unknown):
            is_own = not (part.is_shared or part.is_write_only)
        elif isinstance(part, Container):
            is_own = _is_new(part) and not holds(part.alias_set.item, Container | Persistent)
        else:
            is_own = not isinstance(part, Persistent) and _is_new(part)
            is_own = is_own and not _borrows(parts_of(part))
        if not is_own:
            return True
    return False


def _is_new(part: Container | StaticList | StaticDict) -> bool:
    """Return whether a value is a built-in container that the present statement allocated."""
    if isinstance(part, Container) and part.class_ not in _CONTAINERS:
        return False
    here = current().site
    sites = part.alias_set.sites if isinstance(part, Container) else part.sites
    return bool(sites) and all(site[: len(here)] == here for site in sites)


def _facts_after_reset(field: Any) -> _Fact:
    facts, notes = _Fact(0), current().facts.notes
    if _reached not in notes:
        notes[_reached] = Counter(map(id, _reached(field.state.root.snapshots, set())))

    def is_foreign(value: Any) -> bool:
        is_shared = notes[_reached][id(value)] > 1 and type(value) is not tuple
        return is_shared or type(value) not in _CONTAINERS

    for snapshot in field.snapshots:
        for number, part in enumerate(_reached([snapshot], set())):
            if is_foreign(part):
                facts |= _Fact.HOLDS_BORROWED if number else _Fact.BORROWED
    return facts


def _reached(values: Any, seen: set[int]) -> Iterator[Any]:
    """Yield the containers and objects in some snapshots, once for each reference to them."""
    for value in values:
        if isinstance(value, _DATA):
            continue
        yield value
        # A snapshot of an object has its attributes. Any other object is left as it is.
        parts = value if isinstance(value, _CONTAINERS) else getattr(value, "attributes", ())
        if id(value) not in seen and isinstance(parts, _CONTAINERS) and len(parts) <= _MOST_ITEMS:
            seen.add(id(value))
            yield from _reached(parts.values() if isinstance(parts, dict) else parts, seen)
