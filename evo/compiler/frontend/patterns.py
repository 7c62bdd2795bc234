"""What several values have in common, where the paths that made them meet.

A pattern is a value with a `Type` for each number on which they differ.
"""

import ast
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from ..builder import current
from .action import Action
from .arrays import View
from .context import LARGEST_TABLES, Retry, Site, Unsupported, Value
from .scalars import Scalar, Type, described, is_number, type_of

_ANY_ADDRESS = Type(frozenset([int]), -LARGEST_TABLES, LARGEST_TABLES)


@dataclass(frozen=True)
class Conflict:
    """A value whose form differs between paths. Reading it is an error."""

    reason: str
    loop: Site | None = None  # that would have to keep it, for it to have a value here


UNSET = Conflict("it has not been given a value; give it one before the loop or the if")
UNKNOWN = Conflict("")  # what an obstacle gives, so that the code after it can still be read


class Listed(list[Value]):
    """A list that has not been seen to change, and the places in the code that may have made it."""

    sites: frozenset[Site] = frozenset()


@dataclass(frozen=True, eq=False)
class List:
    """A list that changes. Its cells hold its length, and then the numbers of its items."""

    cells: View
    item: Value  # a pattern, or None if no item is ever put in
    sites: frozenset[Site]


@dataclass(frozen=True)
class Generator:
    """A generator expression. As in Python, only its first iterable has been evaluated."""

    comprehension: ast.ListComp  # over the variable `_items`
    frame: Any
    items: Value = field(compare=False)


def parts_of(value: Value) -> list[Value] | None:
    match value:
        case Generator():
            return [value.items]
        case View():
            return [value.offset, value.shape, value.strides]
        case List():
            return [value.cells]
        case dict():
            return list(value.values())
    return list(value) if isinstance(value, tuple | list) and type(value) is not Type else None


def rebuilt(value: Value, parts: list[Value]) -> Value:
    match value:
        case View():
            return replace(value, offset=parts[0], shape=parts[1], strides=parts[2])
        case Generator():
            return replace(value, items=parts[0])
        case List():
            return replace(value, cells=parts[0])
        case dict():
            return dict(zip(value, parts, strict=True))
        case Listed():
            return listed(parts, value.sites)
    return getattr(value, "_make", type(value))(parts)


def listed(items: list[Value], sites: frozenset[Site]) -> Listed:
    made = Listed(items)
    made.sites = sites
    return made


def mapped(change: Callable[[Value], Value], value: Value, class_: Any) -> Value:
    """Return a value with every part of that class changed."""
    if isinstance(value, class_):
        return change(value)
    parts = parts_of(value) or []
    changed = [mapped(change, part, class_) for part in parts]
    return value if _are_same(changed, parts) else rebuilt(value, changed)


def found_in(value: Value, class_: Any) -> Iterator[Value]:
    """Yield every part of that class."""
    if isinstance(value, class_):
        yield value
    else:
        for part in parts_of(value) or ():
            yield from found_in(part, class_)


def holds(value: Value, class_: Any) -> bool:
    return any(True for _ in found_in(value, class_))


def matched(pattern: Value, *values: Value) -> Iterator[tuple[Value, ...]]:
    """Yield each type in a pattern, with what the values have there. One that is unset has 0."""
    if isinstance(pattern, Type):
        yield pattern, *(0 if isinstance(value, Conflict) else value for value in values)
    elif parts := parts_of(pattern):
        given = [_parts_like(pattern, value, len(parts)) for value in values]
        for each in zip(parts, *given, strict=True):
            yield from matched(*each)


def widened(pattern: Value, value: Value, in_loop: bool = False) -> Value:
    """Return the narrowest pattern that fits both, which is `pattern` itself if that fits already.

    `in_loop`, an integer that outgrows its bounds loses them, so that few passes settle it.
    """
    if pattern is value or value is UNSET or pattern is UNKNOWN:
        return pattern
    if pattern is UNSET or (value is UNKNOWN and not isinstance(pattern, Conflict)):
        return mapped(type_of, value, Scalar)
    if isinstance(pattern, Conflict) or isinstance(value, Conflict):
        return pattern if isinstance(pattern, Conflict) else value
    if all(is_number(each) or isinstance(each, Type) for each in (pattern, value)):
        return _wider_number(pattern, value, Type.unbounded if in_loop else None)
    if isinstance(pattern, List | Listed) and isinstance(value, List | Listed):
        _reconcile_lists(pattern, value)
    if not _are_alike(pattern, value):
        return Conflict(
            f"it is {described(pattern)} on one path and {described(value)} on another; give it "
            "one form throughout (-1 can stand for None, and arrays need one dtype)"
        )
    if isinstance(pattern, View):
        return _wider_view(pattern, value)
    own = parts_of(pattern) or []
    given = _parts_like(pattern, value, len(own))
    parts = [widened(*pair, in_loop) for pair in zip(own, given, strict=True)]
    wider = pattern if _are_same(parts, own) else rebuilt(pattern, parts)
    if isinstance(pattern, Listed) and not value.sites <= pattern.sites:
        return listed(parts, pattern.sites | value.sites)
    if isinstance(pattern, List) and not value.sites <= pattern.sites:
        return replace(wider, sites=pattern.sites | value.sites)
    return wider


def make_changeable(sites: frozenset[Site], items: list[Value]) -> None:
    """Have these places make a List that can hold such items, starting again if they did not."""
    known = current().lessons.list_items
    pattern: Value = UNSET
    for item in (*map(known.get, sites), *items):
        pattern = pattern if item is None else widened(pattern, _item_pattern(item))
    if pattern is not UNSET and holds(pattern, Conflict):
        raise Unsupported(
            "a list that changes must hold numbers, or tuples of numbers, all alike; use an array"
        )
    pattern = None if pattern is UNSET else pattern
    if changed := [site for site in sites if known.get(site, UNSET) != pattern]:
        known |= dict.fromkeys(changed, pattern)
        raise Retry(*changed)


def require_current(*lists: Value) -> None:
    """Start again if a list was made before all that it must hold was known."""
    known = current().lessons.list_items
    if any(getattr(each, "item", UNSET) != known[site] for each in lists for site in each.sites):
        raise Retry


def are_plain(items: list[Value]) -> bool:
    """Return whether they are numbers or tuples of numbers, which a List can hold."""
    return not holds(list(map(_item_pattern, items)), Conflict)


def _item_pattern(item: Value) -> Value:
    if is_number(item) or isinstance(item, Type):
        return type_of(item).unbounded()
    if isinstance(item, tuple):
        return rebuilt(item, list(map(_item_pattern, item)))
    return Conflict("it is no number")


def _reconcile_lists(*lists: Value) -> None:
    if all(isinstance(each, Listed) for each in lists) and len(lists[0]) == len(lists[1]):
        return
    items = [item for each in lists if isinstance(each, Listed) for item in each]
    if are_plain(items) and all(each.sites for each in lists):
        make_changeable(lists[0].sites | lists[1].sites, items)
        require_current(*lists)


def _wider_number(pattern: Value, value: Value, loosen: Callable[[Type], Type] | None) -> Value:
    if (
        type(pattern) is type(value)
        and not isinstance(value, Scalar)
        and repr(pattern) == repr(value)
    ):
        return pattern
    wider = type_of(pattern).joined(type_of(value))
    if not isinstance(pattern, Type):
        return wider
    return pattern if pattern == wider else loosen(wider) if loosen else wider


def _wider_view(pattern: View, view: View) -> View:
    if pattern.is_table != view.is_table:  # one address must be able to stand for either
        current().lessons.in_memory |= (pattern if pattern.is_table else view).bases
        raise Retry

    def addresses(own: Value, other: Value) -> Value:
        return own if own is other else _wider_number(own, other, lambda _: _ANY_ADDRESS)

    offset = addresses(pattern.offset, view.offset)
    strides = tuple(map(addresses, pattern.strides, view.strides))
    shape = widened(pattern.shape, view.shape)
    bases, is_alike = (
        pattern.bases | view.bases,
        pattern.is_laid_as_numpys and view.is_laid_as_numpys,
    )
    if _are_same([offset, shape, *strides], [pattern.offset, pattern.shape, *pattern.strides]) and (
        (bases, is_alike) == (pattern.bases, pattern.is_laid_as_numpys)
    ):
        return pattern
    return View(offset, shape, strides, pattern.dtype, bases, is_alike)


def _are_alike(first: Value, second: Value) -> bool:
    if type(first) is not type(second) and {type(first), type(second)} != {tuple, Action}:
        return False
    if isinstance(first, View):
        return bool(first.ndim == second.ndim and first.dtype == second.dtype)
    if isinstance(first, tuple | list):
        return len(first) == len(second)
    if isinstance(first, dict):
        return list(first) == list(second)
    return isinstance(first, List) or bool(first == second)


def _parts_like(pattern: Value, value: Value, count: int) -> list[Value]:
    return [value] * count if isinstance(value, Conflict) else parts_of(value) or []


def _are_same(first: list[Value], second: list[Value]) -> bool:
    return all(one is other for one, other in zip(first, second, strict=True))
