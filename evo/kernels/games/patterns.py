"""What several values have in common, where the paths that made them meet.

A pattern is a value with a Hole for each number on which they differ.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from .arrays import View
from .program import Retry, Unsupported, Value, current
from .scalars import Scalar, described, is_number, kind_of, widest


@dataclass(frozen=True)
class Hole:
    kind: type
    most: int | None = None


@dataclass(frozen=True)
class Conflict:
    """It does no harm unless it is used."""

    reason: str


UNSET = Conflict("it may not have been given a value; give it one before the loop or the if")


class Listed(list[Value]):
    """A list that has not been seen to change, and the places in the code that may have made it."""

    sites: frozenset[Any] = frozenset()


@dataclass(frozen=True, eq=False)
class List:
    """A list that changes. Its cells hold its length, and then the numbers of its items."""

    cells: View
    item: Value  # a pattern
    sites: frozenset[Any]


def parts_of(value: Value) -> list[Value] | None:
    match value:
        case View():
            return [value.offset, value.shape, value.strides]
        case List():
            return [value.cells]
        case dict():
            return list(value.values())
    return list(value) if isinstance(value, tuple | list) else None


def rebuilt(value: Value, parts: list[Value]) -> Value:
    match value:
        case View():
            return replace(value, offset=parts[0], shape=parts[1], strides=parts[2])
        case List():
            return replace(value, cells=parts[0])
        case dict():
            return dict(zip(value, parts, strict=True))
        case Listed():
            return listed(parts, value.sites)
    return getattr(value, "_make", type(value))(parts)


def listed(items: list[Value], sites: frozenset[Any]) -> Listed:
    made = Listed(items)
    made.sites = sites
    return made


def mapped(change: Callable[[Value], Value], value: Value, kind: Any) -> Value:
    """With every part of that kind changed."""
    if isinstance(value, kind):
        return change(value)
    parts = parts_of(value) or []
    changed = [mapped(change, part, kind) for part in parts]
    return value if _are_same(changed, parts) else rebuilt(value, changed)


def matched(pattern: Value, *values: Value) -> Iterator[tuple[Value, ...]]:
    """Each hole, with what the values have there. One that is unset has 0."""
    if isinstance(pattern, Hole):
        yield pattern, *(0 if value is UNSET else value for value in values)
    elif parts := parts_of(pattern):
        given = [_parts_like(pattern, value, len(parts)) for value in values]
        for each in zip(parts, *given, strict=True):
            yield from matched(*each)


def usable(value: Value, what: str) -> Value:
    def refuse(conflict: Conflict) -> None:
        raise Unsupported(f"{what} cannot be used here: {conflict.reason}")

    return mapped(refuse, value, Conflict)


def all_holes(value: Value) -> Value:
    """The pattern of a number, or of tuples of them. Anything else is in conflict."""
    if isinstance(value, tuple):
        return rebuilt(value, list(map(all_holes, value)))
    if isinstance(value, Hole):
        return value
    return Hole(kind_of(value)) if is_number(value) else UNSET


def widened(pattern: Value, value: Value, is_length: bool = False) -> Value:
    """The narrowest pattern that fits both. It is `pattern` itself if that fits already."""
    if pattern is value:
        return pattern
    if value is UNSET or pattern is UNSET:
        other = pattern if value is UNSET else value
        wider = all_holes(other) if pattern is UNSET else widened(pattern, all_holes(pattern))
        return pattern if isinstance(pattern, Conflict) and wider is UNSET else wider
    if isinstance(pattern, Conflict) or isinstance(value, Conflict):
        return pattern if isinstance(pattern, Conflict) else value
    if all(is_number(each) or isinstance(each, Hole) for each in (pattern, value)):
        return _wider_number(pattern, value, is_length)
    if isinstance(pattern, List | Listed) and isinstance(value, List | Listed):
        _reconcile_lists(pattern, value)
    if not _are_alike(pattern, value):
        return Conflict(
            f"it is {described(pattern)} on one path and {described(value)} on another; give it "
            "one form throughout (-1 can stand for None, and arrays need one kind of number)"
        )
    own = parts_of(pattern) or []
    given = _parts_like(pattern, value, len(own))
    is_view = isinstance(pattern, View)
    parts = [widened(*pair, is_length or is_view) for pair in zip(own, given, strict=True)]
    wider = pattern if _are_same(parts, own) else rebuilt(pattern, parts)
    if is_view and not value.bases <= pattern.bases:
        return replace(wider, bases=pattern.bases | value.bases)
    if isinstance(pattern, Listed) and not value.sites <= pattern.sites:
        return listed(parts, pattern.sites | value.sites)
    if isinstance(pattern, List) and not value.sites <= pattern.sites:
        return replace(wider, sites=pattern.sites | value.sites)
    return wider


def make_changeable(sites: frozenset[Any], items: list[Value]) -> None:
    """Have these places make a List that can hold such items, starting again if they did not."""
    known, is_new = current().list_items, False
    for site in sites:
        before = pattern = known.get(site)
        for item in filter(lambda item: item is not None, items):
            pattern = all_holes(item) if pattern is None else widened(pattern, all_holes(item))
        if not _is_plain(pattern):
            raise Unsupported(
                "a list that changes must hold numbers, or tuples of numbers, all alike; "
                "use an array"
            )
        is_new |= site not in known or pattern is not before
        known[site] = pattern
    if is_new:
        raise Retry


def _is_plain(pattern: Value) -> bool:
    return (
        all(map(_is_plain, pattern))
        if isinstance(pattern, tuple)
        else not isinstance(pattern, Conflict)
    )


def _reconcile_lists(*lists: Value) -> None:
    if all(isinstance(each, Listed) for each in lists) and len(lists[0]) == len(lists[1]):
        return
    items = [item for each in lists for item in ([each.item] if isinstance(each, List) else each)]
    if all(each.sites for each in lists) and all(
        item is None or _is_plain(all_holes(item)) for item in items
    ):
        make_changeable(lists[0].sites | lists[1].sites, items)


def _wider_number(pattern: Value, value: Value, is_length: bool) -> Value:
    if type(pattern) is type(value) and not isinstance(value, Scalar) and pattern == value:
        return pattern
    kind = widest(*(getattr(each, "kind", type(each)) for each in (pattern, value)))
    mosts: list[Any] = [getattr(each, "most", each) for each in (pattern, value)]
    wider = Hole(kind, max(mosts) if is_length and None not in mosts else None)
    return pattern if isinstance(pattern, Hole) and pattern == wider else wider


def _are_alike(first: Value, second: Value) -> bool:
    if type(first) is not type(second):
        return False
    if isinstance(first, View):
        return bool(first.ndim == second.ndim and first.kind is second.kind)
    if isinstance(first, tuple | list):
        return len(first) == len(second)
    if isinstance(first, dict):
        return set(first) == set(second)
    return isinstance(first, List) or bool(first == second)


def _parts_like(pattern: Value, value: Value, count: int) -> list[Value]:
    if value is UNSET:
        return [UNSET] * count
    return [value[key] for key in pattern] if isinstance(pattern, dict) else parts_of(value) or []


def _are_same(first: list[Value], second: list[Value]) -> bool:
    return all(one is other for one, other in zip(first, second, strict=True))
