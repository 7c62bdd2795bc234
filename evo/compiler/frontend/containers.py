"""How lists, deques, sets, dicts and objects lie in the memory.

An item is stored as the numbers of its family's pattern, so an array or another container within
it is an address, and is shared as in Python.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum
from types import FunctionType
from typing import Any

import numpy as np

from ..builder import current
from .arrays import View, empty, in_memory
from .context import Cure, NotCompiled, Site, Unsupported, Value
from .memory import words_in
from .patterns import (
    MISSING,
    Container,
    Family,
    Generator,
    Keyed,
    Listed,
    family_at,
    found_in,
    give_up_keys,
    holds,
    is_made_in_code,
    learn,
    learn_item,
    learn_length,
    make_changeable,
    mapped,
    matched,
    stored_pattern,
)
from .scalars import (
    ANY_INT32,
    Type,
    cast,
    checked,
    described,
    fail,
    repeat,
    require,
    type_of,
    typed,
    within,
)
from .unknown import UNSET, Unknown, spoil, spoilt


@dataclass(frozen=True, eq=False)
class Lazy:
    """A sequence that computes each item as it is read, such as a range."""

    length: Value
    item: Any  # a function of the index


@dataclass(frozen=True, eq=False)
class Rows(Lazy):
    """A constant list, deque, set or dict whose items lie in tables. A dict's items are keys."""

    class_: type
    sites: frozenset[Site]
    value: Any = None  # of a dict, as a function of the index
    place_of: Any = None  # a function that gives a key's index or -1, or None if it cannot
    shape: Any = None  # of an array of strings, which is held as lists


def capacity_of(family: Family) -> int:
    if family.is_record:
        return 1
    if isinstance(family.length, int):
        return family.length
    # Capacities multiply, so an inner container starts with less.
    room = current().room // (8 if family.is_nested else 1)
    return family.maxlen or max(room, 2 * family.longest)


def dtype_for(hole: Type) -> np.dtype[Any]:
    return np.dtype(np.int32 if hole.kind is int and hole.is_within(ANY_INT32) else hole.kind)


def width_of(pattern: Value) -> int:
    """Return the words of a pattern's own numbers."""
    return sum(words_in(dtype_for(hole)) for hole in found_in(pattern, Type))


def retyped(number: Value, type_: Type) -> Value:
    """Return a number that has been in an array as what it was before."""
    own = type_of(within(number, *type_[1:]) if type_.kind is int else number)
    return typed(number, own._replace(classes=type_.classes))


def fetch(pattern: Value, first: View) -> Value:
    """Load the value whose numbers begin at a word."""
    cells = _cells_of(pattern, first)
    return mapped(lambda hole: retyped(next(cells).get(), hole), pattern, Type)


def put(pattern: Value, first: View, value: Value) -> None:
    for cell, (hole, number) in zip(
        _cells_of(pattern, first), matched(pattern, value), strict=True
    ):
        if hole.classes == {int} and hole.low == 0:  # a length, and not a number or an address
            message = f"an array to be kept grew past {hole.high:,} items"
            number = checked(number, hole[1:], message, Cure.ROOM)
        cell.put((), number)


def word_of(cells: View, place: Value) -> View:
    return replace(cells, offset=cells.offset + place)


def first_word(owner: Container, index: Value) -> View:
    return word_of(owner.cells, 1 + index * width_of(owner.family.item))


def new_container(site: Site, class_: Any, length: Value, **known: Any) -> Container:
    """Make an empty one, which is about to be given so many items. None is for any number."""
    family = family_at(site, class_, **known)
    if not family.is_record:
        learn_length(family, length)
    made = empty((1 + capacity_of(family) * width_of(family.item),), np.int32)
    made.put([0], 0)
    return Container(replace(made, shape=(), strides=()), site)


def count_of(owner: Container) -> Value:
    if isinstance((family := owner.family).length, int):
        return family.length
    # It is never a constant, even where it is known, since a constant means that it cannot change.
    own = Type(frozenset([int]), 0, capacity_of(family))
    return typed(owner.cells.get(), own)


def stored(owner: Container, index: Value) -> Value:
    """Return an item, or a dict's pair. The index is trusted."""
    if unknown := spoilt((owner.family, None)):
        return unknown
    if owner.family.item is UNSET:
        fail("an index is out of range")
    return fetch(owner.family.item, first_word(owner, index))


def store(owner: Container, index: Value, item: Value) -> None:
    if (item := _admitted(owner, None, item)) is not UNSET:
        put(owner.family.item, first_word(owner, index), item)


def move(owner: Container, source: Value, target: Value) -> None:
    pattern = owner.family.item
    put(pattern, first_word(owner, target), fetch(pattern, first_word(owner, source)))


def push(owner: Container, item: Value) -> None:
    """Add an item to a container whose family allows for it."""
    most = capacity_of(owner.family)
    length = within(cast(owner.cells.get(), int), 0, most)
    if not isinstance(owner.family.length, int):
        require_room(owner, length)
    store(owner, length, item)
    owner.cells.put((), length + 1)


def require_room(owner: Container, length: Value) -> None:
    most = capacity_of(owner.family)
    require(length < most, f"{described(owner)} grew past {most:,} items", cure=Cure.ROOM)


def entry_of(owner: Container, key: Any) -> Value:
    """Return a record's attribute or item, or MISSING."""
    if unknown := spoilt((owner.family, key)):
        return unknown
    if owner.family.item is UNSET or key not in owner.family.item:
        return MISSING
    return fetch(owner.family.item[key], _first_word_of(owner, key))


def set_entry(owner: Container, key: Any, value: Value) -> None:
    if (value := _admitted(owner, key, value)) is not UNSET:
        put(owner.family.item[key], _first_word_of(owner, key), value)


def entries_of(owner: Container) -> dict[Any, Value]:
    keys = () if owner.family.item is UNSET else list(owner.family.item)
    return {key: entry_of(owner, key) for key in keys}


def new_dict(site: Site, entries: dict[Any, Value], **known: Any) -> Container:
    family = family_at(site, dict, **known)
    if not all(map(is_name, entries)):
        give_up_keys(family)
    made = new_container(site, dict, None)
    if not family.is_record:
        learn_length(family, len(entries))
        for pair in entries.items():
            push(made, pair)
        return made
    learn_item(family, {})
    for key, value in (dict.fromkeys(family.item, MISSING) | entries).items():
        set_entry(made, key, value)
    return made


def is_name(key: Value) -> bool:
    """Return whether a key is a constant of the kind that a record has."""
    return isinstance(key, str | Enum) and not isinstance(key, int)


def require_usual_methods(class_: type) -> None:
    """Refuse a subclass of a container that does something of its own in a container's method."""
    bases = [each for each in class_.__mro__ if each.__module__ in ("builtins", "collections")]
    usual = {"__missing__", *dir(bases[0])} - {"__init__", "__repr__", "__str__"}
    for own in class_.__mro__[: class_.__mro__.index(bases[0])]:
        for name, member in vars(own).items():
            if name in usual and isinstance(member, FunctionType):
                raise NotCompiled(
                    f"{own.__name__} overrides {name} of {bases[0].__name__}; keep a plain "
                    f"{bases[0].__name__} in an attribute instead"
                )


def changed(owner: Value, *items: Value, is_resized: bool = False) -> Container:
    """Return a container that the program is about to change, by putting these items in."""
    if not isinstance(owner, Container):
        make_changeable(owner)
    family = owner.family
    if family.holds_a_copy:
        raise Unsupported(
            "it may change a list or a dict from outside the function; keep a copy of that"
        )
    family.is_changed = True
    family.is_relinked |= holds(items, View | Container | Listed | Keyed | Lazy)
    if is_resized:
        learn_length(family, None)
    return owner


def storable(value: Value, site: Site, may_copy: bool = False) -> Value:
    """Return a value with its arrays, lists and dicts all in the memory.

    A constant is copied. So is any other, if nothing can change it from now on.
    """

    def in_the_memory(part: Value) -> Value:
        if isinstance(part, Container | View):
            return in_memory(part) if isinstance(part, View) and part.is_table else part
        if isinstance(part, Generator | Lazy) and (not isinstance(part, Rows) or part.shape):
            raise Unsupported("a range, a view or an iterator cannot be kept; keep a list() of it")
        if is_made_in_code(part) and not may_copy:
            make_changeable(part)
        own = *site, getattr(part, "class_", type(part))
        made = copied(part, own, lambda item: storable(item, own, may_copy))
        if not is_made_in_code(part) and not may_copy:
            learn(made.family, holds_a_copy=True)
        return made

    return mapped(in_the_memory, value, View | Container | Listed | Keyed | Lazy | Generator)


def copied(value: Value, site: Site, change: Any) -> Container:
    """Make a container of a Listed, a Keyed or a constant one, with each item changed."""
    if isinstance(value, dict):
        return new_dict(site, {key: change(item) for key, item in value.items()})
    if isinstance(value, list):
        made = new_container(site, list, len(value))
        for item in value:
            push(made, change(item))
        return made
    made = new_container(site, value.class_, value.length, is_record=False)
    for index in repeat(value.length):
        item = value.item(index)
        push(made, change((item, value.value(index)) if value.class_ is dict else item))
    return made


def _admitted(owner: Container, key: Any, value: Value) -> Value:
    """Have the family allow for a value, and return it as stored, or UNSET if it cannot be."""
    program, slot = current(), (owner.family, key)
    if unknowns := list(found_in(value, Unknown)):
        spoil(slot, Unknown.among(unknowns, is_shared=True))
        if owner.family.is_record and (owner.family.item is UNSET or key not in owner.family.item):
            learn_item(owner.family, {key: None})
        return UNSET
    value = storable(value, (*program.site, "copy", key))
    bases = {base for view in found_in(value, View) for base in view.bases if base >= 0}
    if (bases - program.lessons.escaping) & program.made_in_loops:
        program.unsettle()
    program.lessons.escaping |= bases
    pattern = stored_pattern(value, program.number_of((owner.site, key)))
    learn_item(owner.family, {key: pattern} if owner.family.is_record else pattern)
    return value


def _first_word_of(owner: Container, key: Any) -> View:
    patterns = owner.family.item
    before = list(patterns.values())[: list(patterns).index(key)]
    return word_of(owner.cells, 1 + width_of(before))


def _cells_of(pattern: Value, first: View) -> Iterator[View]:
    place = 0
    for hole in found_in(pattern, Type):
        yield replace(first, offset=first.offset + place, dtype=dtype_for(hole))
        place += words_in(dtype_for(hole))
