"""What several values have in common, where the paths that made them meet.

A pattern is a value with a `Type` for each number on which they differ.
"""

import ast
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from types import MethodType
from typing import Any, NoReturn

import numpy as np

from ..builder import current
from .action import Action
from .arrays import View, note_change, strides_for
from .context import LARGEST_TABLES, NeedsPython, Retry, Site, Unsupported, Value
from .memory import words_in
from .scalars import Scalar, Type, described, is_number, type_of
from .unknown import UNSET, Conflict, Unknown

ANY_ADDRESS = Type(frozenset([int]), -LARGEST_TABLES, LARGEST_TABLES)
_ANY_TAG = Type(frozenset([int]), 0, 2**20)
_MOST_TEXTS = 64  # that a stored value may be. More are names or messages, which seldom matter
_MOST_FORMS = 8  # of tuples, lists and dicts that one value may take, or a loop could add for ever


class Missing(Enum):
    """The value of an attribute or a key that is not there."""

    MISSING = auto()


MISSING = Missing.MISSING


class Merge(Enum):
    """What is merged, which decides how wide a pattern is made."""

    BRANCHES = auto()
    TURNS = auto()  # an integer that outgrows its bounds loses them, so that few passes settle it
    UNROLLABLE_TURNS = auto()  # and what changes its form is a Conflict, so that it is unrolled


class Listed(list[Value]):
    """A list that has not been seen to change, and the places in the code that may have made it."""

    sites: frozenset[Site] = frozenset()


class Keyed(dict[Any, Value]):
    """A dict with constant keys that has not been seen to change, and its `sites` likewise."""

    sites: frozenset[Site] = frozenset()


@dataclass(eq=False)
class Family:
    """What is known of some containers, any of which may stand for another."""

    class_: Any  # list, deque, set, dict, or a class of the user's
    sites: set[Site]
    is_record: bool = False  # it has one item: a dict of its attributes, or of its constant keys
    item: Value = UNSET  # a pattern. That of a dict that is no record is a pair
    length: Value = UNSET  # None unless all have one length for ever
    longest: int = 0
    maxlen: int | None = None  # of a deque
    default: Any = None  # the factory of a defaultdict
    is_nested: bool = False  # within a container whose length varies
    is_changed: bool = False
    is_relinked: bool = False  # an array or a container is put in after it is made
    holds_a_copy: bool = False  # one of them stands for a constant from outside


@dataclass(frozen=True, eq=False)
class Container:
    """A list, deque, set, dict or object in the memory: its length, and then its items."""

    cells: View  # its first word
    site: Site

    @property
    def family(self) -> Family:
        return current().lessons.families[self.site]  # type: ignore[no-any-return]

    @property
    def class_(self) -> Any:
        return self.family.class_


class Lasting:
    """An object that lasts all episode. `fields.Instance` gives it its attributes."""

    class_: Any
    samples: list[Any]

    def field(self, name: str) -> Any:
        raise NotImplementedError

    def names(self) -> list[str]:
        """List the attributes that it has after a reset, or has been given since."""
        given = [key.name for key in current().fields if key.owner is self]
        return list(dict.fromkeys([*self.samples[0].attributes, *given]))

    def has(self, name: str) -> bool:
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Either:
    """A value whose form play decides, such as one of some strings, or a number or None."""

    tag: Value
    cases: dict[int, Value]  # by their tags, in order

    def __bool__(self) -> NoReturn:
        raise Unsupported("a value that is known only in play is used where a constant is needed")


@dataclass(frozen=True)
class Generator:
    """A generator expression. As in Python, only its first iterable has been evaluated."""

    comprehension: ast.ListComp  # over the variable `_items`
    frame: Any
    items: Value = field(compare=False)


def parts_of(value: Value) -> list[Value] | None:
    if type(value) is Scalar or type(value) is Type:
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
        case Either():
            return [value.tag, *value.cases.values()]
        case Generator():
            return [value.items]
    return None


def rebuilt(value: Value, parts: list[Value]) -> Value:
    match value:
        case View():
            return replace(value, offset=parts[0], shape=parts[1], strides=parts[2])
        case Generator():
            return replace(value, items=parts[0])
        case Container():
            return replace(value, cells=parts[0])
        case Either():
            return Either(parts[0], dict(zip(value.cases, parts[1:], strict=True)))
        case Keyed():
            return made_at(value.sites, dict(zip(value, parts, strict=True)))
        case dict():
            return dict(zip(value, parts, strict=True))
        case Listed():
            return made_at(value.sites, parts)
    return getattr(value, "_make", type(value))(parts)


def made_at(sites: frozenset[Site], items: Any) -> Any:
    """Return a list as a Listed, or a dict as a Keyed."""
    made = Keyed(items) if isinstance(items, dict) else Listed(items)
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


def cases_of(value: Value) -> dict[int, Value]:
    return value.cases if isinstance(value, Either) else {tag_of(value): value}


def tag_of(value: Value) -> Value:
    """Return the number of a value's form. Values of one form have a pattern with no Either."""
    if isinstance(value, Either):
        return value.tag
    tags = current().lessons.tags
    return tags.setdefault(_form_of(value), len(tags))


def widened(pattern: Value, value: Value, merge: Merge = Merge.BRANCHES) -> Value:
    """Return the narrowest pattern that fits both: `pattern` itself, if that fits already."""
    if pattern is value or value is UNSET:
        return pattern
    if pattern is UNSET:
        return mapped(type_of, value, Scalar)
    if isinstance(pattern, Conflict) or isinstance(value, Conflict):
        return _wider_conflict(pattern, value)
    if all(is_number(each) or isinstance(each, Type) for each in (pattern, value)):
        return _wider_number(pattern, value, None if merge is Merge.BRANCHES else Type.unbounded)
    if isinstance(pattern, Container | Listed) and isinstance(value, Container | Listed):
        _reconcile_lists(pattern, value, merge)
    if Either in (type(pattern), type(value)) or _form_of(pattern) != _form_of(value):
        return _wider_either(pattern, value, merge)
    if isinstance(pattern, View):
        return _wider_view(pattern, value)
    if isinstance(pattern, Container):
        unite(pattern.family, value.family)
    own = parts_of(pattern) or []
    given = _parts_like(pattern, value, len(own))
    parts = [widened(one, other, merge) for one, other in zip(own, given, strict=True)]
    wider = pattern if _are_same(parts, own) else rebuilt(pattern, parts)
    if isinstance(pattern, Listed | Keyed) and not sites_of(value) <= pattern.sites:
        return made_at(pattern.sites | value.sites, wider)
    return wider


def sites_of(value: Value) -> frozenset[Site]:
    is_ours = type(value).__module__.startswith(__package__)
    return getattr(value, "sites", frozenset()) if is_ours else frozenset()


def is_made_in_code(value: Value) -> bool:
    """Return whether the program makes this list or dict, and it is no constant from outside."""
    sites = sites_of(value)
    return bool(sites) and not any(hasattr(site[0], "note_change") for site in sites)


def make_changeable(*values: Value) -> NoReturn:
    """Start again where these lists or dicts are made, which will then make containers."""
    for value in values:
        if not is_made_in_code(value):
            note_change(site for site in sites_of(value) if hasattr(site[0], "note_change"))
            raise NeedsPython(
                f"{described(value)} cannot be changed here; make a list or an array in the "
                "function, or keep it in the state"
            )
    for value in values:
        for site in value.sites:
            family_at(site, dict if isinstance(value, dict) else list)
    raise Retry(*(site for value in values for site in value.sites))


def family_at(site: Site, class_: Any, **known: Any) -> Family:
    families = current().lessons.families
    if site not in families:
        known = {"is_record": class_ is dict, **known}
        families[site] = Family(class_, {site}, **known)
    return families[site]  # type: ignore[no-any-return]


def learn(family: Family, **facts: Any) -> None:
    """Change what is known of a family, which outdates the code that has been written."""
    for name, fact in facts.items():
        own = getattr(family, name)
        if own is not fact and (name == "item" or own != fact):
            setattr(family, name, fact)
            current().unsettle()


def learn_length(family: Family, length: Value) -> None:
    is_fixed = isinstance(length, int) and family.length in (UNSET, length)
    longest = max(family.longest, length if isinstance(length, int) else 0)
    if family.length is UNSET:  # so no code has used it yet
        family.length, family.longest = length if is_fixed else None, longest
    learn(family, length=length if is_fixed else None, longest=longest)


def learn_item(family: Family, pattern: Value) -> None:
    """Have a family's items fit a pattern too. That of a record may have only some of its keys."""
    own = family.item
    if family.is_nested or (family.length is None and not family.is_record):
        for inner in found_in(pattern, Container):
            learn(inner.family, is_nested=True)
    if not family.is_record:
        return learn(family, item=roomier(own, pattern))
    own = {} if own is UNSET else own
    wider = {key: roomier(own.get(key, UNSET), part) for key, part in pattern.items()}
    if family.item is UNSET or any(own.get(key, UNSET) is not wider[key] for key in wider):
        learn(family, item=own | wider)


def give_up_keys(family: Family) -> None:
    """Have a dict hold pairs, since its keys are not all constant names."""
    if family.is_record:
        learn(family, is_record=False, item=UNSET, length=None)


def unite(family: Family, other: Family) -> None:
    if family is other:
        return
    current().unsettle()
    current().lessons.families |= dict.fromkeys(other.sites, family)
    family.sites |= other.sites
    family.holds_a_copy |= other.holds_a_copy
    family.is_nested |= other.is_nested
    family.is_changed |= other.is_changed
    family.is_relinked |= other.is_relinked
    family.longest = max(family.longest, other.longest)
    if family.is_record != other.is_record:
        give_up_keys(family)
        give_up_keys(other)
    if other.length is not UNSET:
        learn_length(family, other.length)
    if other.item is not UNSET:
        learn_item(family, other.item)


def stored_pattern(value: Value, base: int) -> Value:
    """Return the pattern of a value that is put away. Its arrays get the number of their place."""

    def loosened(part: Value) -> Value:
        if isinstance(part, Container):
            return replace(part, cells=loosened(part.cells))
        if isinstance(part, Either):
            return Either(_ANY_TAG, {n: stored_pattern(x, base) for n, x in part.cases.items()})
        if not isinstance(part, View):
            return type_of(part).unbounded()
        shape = tuple(n if isinstance(n, int) else _any_length(type_of(n).low) for n in part.shape)
        strides = part.strides if part.is_contiguous else (ANY_ADDRESS,) * part.ndim
        return View(ANY_ADDRESS, shape, strides, part.dtype, part.bases | {base})

    numbers = Scalar | Type | int | float | np.bool_ | np.number
    return mapped(loosened, value, numbers | View | Container | Either)


def roomier(pattern: Value, other: Value) -> Value:
    """Widen a stored pattern. An array whose length varies gets room to spare."""

    def with_room(part: Value) -> Value:
        if isinstance(part, Container):
            return part
        shape = tuple(n if isinstance(n, int) else _any_length(n.high) for n in part.shape)
        is_plain = not holds(shape[1:], Type) and part.strides == strides_for(shape, part.dtype)
        strides = part.strides if is_plain else (ANY_ADDRESS,) * part.ndim
        is_same = (shape, strides) == (part.shape, part.strides)
        return part if is_same else replace(part, shape=shape, strides=strides)

    wider = widened(pattern, other)
    if isinstance(wider, Either) and len(wider.cases) > _MOST_TEXTS:
        raise Unsupported(f"it takes over {_MOST_TEXTS} values that are no numbers; number them")
    if (conflict := next(found_in(wider, Conflict), UNSET)) is not UNSET:
        raise Unsupported(f"it cannot be kept: {conflict.reason}")
    return mapped(with_room, wider, View | Container)


def are_plain(items: list[Value]) -> bool:
    """Return whether they are numbers or tuples of numbers."""
    return all(
        is_number(each)
        or isinstance(each, Type)
        or (isinstance(each, tuple) and are_plain([*each]))
        for each in items
    )


def _any_length(least: int) -> Type:
    most = current().room
    while most < least:
        most *= 2
    return Type(frozenset([int]), 0, most)


def _form_of(value: Value) -> Any:
    if is_number(value) or isinstance(value, Type):
        return float
    match value:
        case View():
            return View, value.ndim, value.kind, words_in(value.dtype)
        case tuple() | list():
            return {Action: tuple, Listed: list}.get(type(value), type(value)), len(value)
        case dict():
            return dict, *value
        case Container():
            family = value.family
            return Container, family.class_, family.maxlen, family.default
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


def _reconcile_lists(first: Value, second: Value, merge: Merge) -> None:
    """A list whose length play decides is better a container than a case for each length."""
    lists = [each for each in (first, second) if isinstance(each, Listed)]
    if not lists or (len(lists) == 2 and len(first) == len(second)):
        return
    may_unroll = merge is Merge.UNROLLABLE_TURNS and not are_plain(
        [x for own in lists for x in own]
    )
    if all(map(is_made_in_code, lists)) and not may_unroll:
        make_changeable(*lists)


def _wider_conflict(pattern: Value, value: Value) -> Value:
    if isinstance(pattern, Unknown) and isinstance(value, Unknown):
        both = Unknown.among([pattern, value])
        return pattern if both == pattern else both
    if not isinstance(pattern, Conflict):
        pattern, value = value, pattern
    if isinstance(pattern, Unknown) and not pattern.is_shared and holds(value, View | Container):
        return replace(pattern, is_shared=True)
    return pattern


def _wider_either(pattern: Value, value: Value, merge: Merge) -> Value:
    own, given = cases_of(pattern), cases_of(value)
    cases = {
        tag: widened(own.get(tag, UNSET), given.get(tag, UNSET), merge)
        for tag in sorted(own | given)
    }
    forms = sum(isinstance(case, tuple | list | dict) for case in cases.values())
    if forms > (
        1 if merge is Merge.UNROLLABLE_TURNS and cases.keys() != own.keys() else _MOST_FORMS
    ):
        return Conflict(
            f"it is {described(pattern)} on one path and {described(value)} on another; give it "
            "one form throughout"
        )
    is_fitted = isinstance(pattern, Either) and pattern.tag is _ANY_TAG and len(cases) == len(own)
    if is_fitted and _are_same([*cases.values()], [*own.values()]):
        return pattern
    # A case that only one of them has is a pattern too, or its numbers would not be passed on.
    return Either(_ANY_TAG, {tag: mapped(type_of, case, Scalar) for tag, case in cases.items()})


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
        return own if own is other else _wider_number(own, other, lambda _: ANY_ADDRESS)

    offset = addresses(pattern.offset, view.offset)
    strides = tuple(map(addresses, pattern.strides, view.strides))
    shape, dtype = widened(pattern.shape, view.shape), np.result_type(pattern.dtype, view.dtype)
    rest = dtype, pattern.bases | view.bases, pattern.is_laid_as_numpys and view.is_laid_as_numpys
    if _are_same([offset, shape, *strides], [pattern.offset, pattern.shape, *pattern.strides]) and (
        rest == (pattern.dtype, pattern.bases, pattern.is_laid_as_numpys)
    ):
        return pattern
    return View(offset, shape, strides, *rest)


def _parts_like(pattern: Value, value: Value, count: int) -> list[Value]:
    if isinstance(value, Conflict):
        return [value] * count
    if isinstance(pattern, Either):
        cases = cases_of(value)
        return [tag_of(value), *(cases.get(tag, UNSET) for tag in pattern.cases)]
    return parts_of(value) or []


def _are_same(first: list[Value], second: list[Value]) -> bool:
    return all(one is other for one, other in zip(first, second, strict=True))
