"""The interpreter's compound values, and functions that traverse their parts.

A *type* has the structure of a value, with a `ScalarType` in place of each run-time number. So the
same classes and traversals serve values and types.
"""

import ast
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from types import MethodType
from typing import Any, NoReturn

from ..builder import current
from .action import Action
from .arrays import View, note_change
from .context import NeedsPython, Retry, Site, Value
from .memory import words_in
from .scalars import Scalar, ScalarType, described, is_number
from .unknown import UNSET, Conflict


class Missing(Enum):
    """The value of an attribute or a key that is not there."""

    MISSING = auto()


MISSING = Missing.MISSING


class StaticList(list[Value]):
    """A list that is not known to be mutated, so it is only a compile-time list of values."""

    sites: frozenset[Site] = frozenset()  # where it may have been allocated


class StaticDict(dict[Any, Value]):
    """A dict with constant keys that is not known to be mutated, so it needs no memory."""

    sites: frozenset[Site] = frozenset()  # where it may have been allocated


@dataclass(eq=False)
class AliasSet:
    """The shared type of the containers from some allocation sites, which may alias one another."""

    class_: Any  # list, deque, set, dict, or a class of the user's
    sites: set[Site]
    # Holds one item: a dict of an object's attributes, or of a dict's constant keys.
    is_record: bool = False
    item: Value = UNSET  # the items' type, which is a pair for a dict that is not a record
    length: Value = UNSET  # the fixed length that all its containers share, or None if it varies
    longest: int = 0
    maxlen: int | None = None  # the maxlen of a deque
    default: Any = None  # the factory of a defaultdict
    is_nested: bool = False  # within a container whose length varies
    is_changed: bool = False
    has_pointer_stores: bool = False  # an array or a container is put in after it is made
    holds_a_copy: bool = False  # one of its containers is a copy of an outside constant


@dataclass(frozen=True, eq=False)
class Container:
    """A pointer to a mutable list, deque, set, dict or object.

    The memory there holds the length, followed by the items.
    """

    cells: View  # its first word
    site: Site

    @property
    def alias_set(self) -> AliasSet:
        return current().facts.alias_sets[self.site]  # type: ignore[no-any-return]

    @property
    def class_(self) -> Any:
        return self.alias_set.class_


class Persistent:
    """An object that persists for a whole episode. `fields.Instance` implements it."""

    class_: Any
    snapshots: list[Any]

    def field(self, name: str) -> Any:
        raise NotImplementedError

    def names(self) -> list[str]:
        """List the attributes that the object has after a reset, or has been given since."""
        given = [key.name for key in current().fields if key.owner is self]
        return list(dict.fromkeys([*self.snapshots[0].attributes, *given]))

    def has(self, name: str) -> bool:
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Tagged:
    """A tagged union, such as one of several strings, or a number that may be None."""

    tag: Value
    cases: dict[int, Value]  # by their tags, in order

    __bool__ = Scalar.__bool__


@dataclass(frozen=True)
class Generator:
    """A generator expression. As in Python, only its first iterable has been evaluated."""

    comprehension: ast.ListComp  # over the variable `_items`
    frame: Any
    items: Value = field(compare=False)


def parts_of(value: Value) -> list[Value] | None:
    """Return the immediate parts of a compound value, or None for a leaf."""
    if type(value) is Scalar or type(value) is ScalarType:
        return None
    match value:
        case tuple() | list():
            return list(value)
        case View():
            return [value.offset, value.shape, value.strides]
        case dict():
            return list(value.values())
        case Container():
            return [value.cells]
        case Tagged():
            return [value.tag, *value.cases.values()]
        case Generator():
            return [value.items]
    return None


def rebuilt(value: Value, parts: list[Value]) -> Value:
    """Return a value of the same class with other parts. It is the inverse of `parts_of`."""
    match value:
        case View():
            return replace(value, offset=parts[0], shape=parts[1], strides=parts[2])
        case Generator():
            return replace(value, items=parts[0])
        case Container():
            return replace(value, cells=parts[0])
        case Tagged():
            return Tagged(parts[0], dict(zip(value.cases, parts[1:], strict=True)))
        case StaticDict():
            return with_sites(value.sites, dict(zip(value, parts, strict=True)))
        case dict():
            return dict(zip(value, parts, strict=True))
        case StaticList():
            return with_sites(value.sites, parts)
    return getattr(value, "_make", type(value))(parts)


def with_sites(sites: frozenset[Site], items: Any) -> Any:
    """Return a list or a dict as a static one, with its allocation sites."""
    made = StaticDict(items) if isinstance(items, dict) else StaticList(items)
    made.sites = sites
    return made


def mapped(change: Callable[[Value], Value], value: Value, class_: Any) -> Value:
    """Return a value with `change` applied to every part that is an instance of a class."""
    if isinstance(value, class_):
        return change(value)
    parts = parts_of(value) or []
    changed = [mapped(change, part, class_) for part in parts]
    return value if are_same(changed, parts) else rebuilt(value, changed)


def found_in(value: Value, class_: Any) -> Iterator[Value]:
    """Yield every part of a value that is an instance of a class."""
    if isinstance(value, class_):
        yield value
    else:
        for part in parts_of(value) or ():
            yield from found_in(part, class_)


def holds(value: Value, class_: Any) -> bool:
    return any(True for _ in found_in(value, class_))


def matched(type_: Value, *values: Value) -> Iterator[tuple[Value, ...]]:
    """Yield each scalar type within a type, with the values' numbers there, or 0 where unset."""
    if isinstance(type_, ScalarType):
        yield type_, *(0 if isinstance(value, Conflict) else value for value in values)
    elif parts := parts_of(type_):
        given = [parts_like(type_, value, len(parts)) for value in values]
        for each in zip(parts, *given, strict=True):
            yield from matched(*each)


def cases_of(value: Value) -> dict[int, Value]:
    return value.cases if isinstance(value, Tagged) else {tag_of(value): value}


def tag_of(value: Value) -> Value:
    """Return the tag of a value's variant. Values of one variant can be joined without a union."""
    if isinstance(value, Tagged):
        return value.tag
    tags = current().facts.tags
    return tags.setdefault(variant_of(value), len(tags))


def sites_of(value: Value) -> frozenset[Site]:
    is_ours = type(value).__module__.startswith(__package__)
    return getattr(value, "sites", frozenset()) if is_ours else frozenset()


def is_made_in_code(value: Value) -> bool:
    """Return whether the program allocates this list or dict, as opposed to an outside constant."""
    sites = sites_of(value)
    return bool(sites) and not any(hasattr(site[0], "note_change") for site in sites)


def make_mutable(*values: Value) -> NoReturn:
    """Make these static lists or dicts mutable containers, and retry from where they are made."""
    for value in values:
        if not is_made_in_code(value):
            note_change(site for site in sites_of(value) if hasattr(site[0], "note_change"))
            raise NeedsPython(
                f"{described(value)} cannot be changed here; make a list or an array in the "
                "function, or keep it in the state"
            )
    for value in values:
        for site in value.sites:
            alias_set_at(site, dict if isinstance(value, dict) else list)
    raise Retry(*(site for value in values for site in value.sites))


def alias_set_at(site: Site, class_: Any, **known: Any) -> AliasSet:
    alias_sets = current().facts.alias_sets
    if site not in alias_sets:
        known = {"is_record": class_ is dict, **known}
        alias_sets[site] = AliasSet(class_, {site}, **known)
    return alias_sets[site]  # type: ignore[no-any-return]


def variant_of(value: Value) -> Any:
    if is_number(value) or isinstance(value, ScalarType):
        return float
    match value:
        case View():
            return View, value.ndim, value.kind, words_in(value.dtype)
        case tuple() | list():
            return {Action: tuple, StaticList: list}.get(type(value), type(value)), len(value)
        case dict():
            return dict, *value
        case Container():
            alias_set = value.alias_set
            return Container, alias_set.class_, alias_set.maxlen, alias_set.default
        case MethodType():
            return value.__func__, _Identity(value.__self__)
        case str() | bytes():
            return type(value) if isinstance(value, Enum) else str, value
        case Generator():
            return Generator, value.comprehension.elt
    return value if getattr(value, "is_compared_by_value", False) else _Identity(value)


@dataclass(frozen=True, eq=False)
class _Identity:
    value: Any

    def __eq__(self, other: Any) -> bool:
        return type(other) is _Identity and self.value is other.value

    def __hash__(self) -> int:
        return id(self.value)


def parts_like(type_: Value, value: Value, count: int) -> list[Value]:
    if isinstance(value, Conflict):
        return [value] * count
    if isinstance(type_, Tagged):
        cases = cases_of(value)
        return [tag_of(value), *(cases.get(tag, UNSET) for tag in type_.cases)]
    return parts_of(value) or []


def are_same(first: list[Value], second: list[Value]) -> bool:
    return all(one is other for one, other in zip(first, second, strict=True))
