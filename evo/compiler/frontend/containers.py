"""The memory layout of mutable lists, deques, sets, dicts and objects.

Containers that may alias one another form an alias set, and share one item type. An item is stored
as the scalars of that type. An array or a container within an item is stored as a pointer, and so
is shared as in Python.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum
from types import FunctionType
from typing import Any

import numpy as np

from ..builder import current
from .arrays import View, empty, in_memory
from .context import NotCompiled, Shortage, Site, Unsupported, Value
from .inference import demote_record, learn, learn_item, learn_length, storage_type
from .memory import words_in
from .scalars import (
    ANY_INT32,
    ScalarType,
    cast,
    checked,
    described,
    fail,
    int_between,
    repeat,
    require,
    type_of,
    typed,
    within,
)
from .unknown import UNSET, Unknown, poison, poisoned
from .values import (
    MISSING,
    AliasSet,
    Container,
    Generator,
    StaticDict,
    StaticList,
    alias_set_at,
    found_in,
    holds,
    is_made_in_code,
    make_mutable,
    mapped,
    matched,
)


@dataclass(frozen=True, eq=False)
class Lazy:
    """A sequence that computes each item as it is read, such as a range."""

    length: Value
    item: Any  # a function of the index


@dataclass(frozen=True, eq=False)
class ConstantContainer(Lazy):
    """A constant list, deque, set or dict whose items lie in tables. A dict's items are keys."""

    class_: type
    sites: frozenset[Site]
    value: Any = None  # a dict's value, as a function of the index
    # Maps a key to its index, to -1 if absent, or to None if it needs a search.
    place_of: Any = None
    shape: Any = None  # the shape of an array of strings, which is held as lists


def capacity_of(alias_set: AliasSet) -> int:
    if alias_set.is_record:
        return 1
    if isinstance(alias_set.length, int):
        return alias_set.length
    # The capacities of nested containers multiply, so an inner one gets a smaller default.
    room = current().room // (8 if alias_set.is_nested else 1)
    return alias_set.maxlen or max(room, 2 * alias_set.longest)


def dtype_for(leaf: ScalarType) -> np.dtype[Any]:
    return np.dtype(np.int32 if leaf.kind is int and leaf.is_within(ANY_INT32) else leaf.kind)


def width_of(type_: Value) -> int:
    """Return the words that a type's scalars take, without what it points to."""
    return sum(words_in(dtype_for(leaf)) for leaf in found_in(type_, ScalarType))


def retyped(number: Value, type_: ScalarType) -> Value:
    """Give a number that was loaded from an array the scalar type that it had before."""
    own = type_of(within(number, *type_[1:]) if type_.kind is int else number)
    return typed(number, own._replace(classes=type_.classes))


def fetch(type_: Value, first: View) -> Value:
    """Load a value of a type, whose scalars begin at the word `first`."""
    cells = _cells_of(type_, first)
    return mapped(lambda leaf: retyped(next(cells).get(), leaf), type_, ScalarType)


def put(type_: Value, first: View, value: Value) -> None:
    for cell, (leaf, number) in zip(_cells_of(type_, first), matched(type_, value), strict=True):
        if leaf.classes == {int} and leaf.low == 0:  # only an array's length has this type
            message = f"a stored array grew past {leaf.high:,} items"
            number = checked(number, leaf[1:], message, Shortage.ROOM)
        cell.put((), number)


def word_of(cells: View, place: Value) -> View:
    return replace(cells, offset=cells.offset + place)


def first_word(owner: Container, index: Value) -> View:
    return word_of(owner.cells, 1 + index * width_of(owner.alias_set.item))


def new_container(site: Site, class_: Any, length: Value, **known: Any) -> Container:
    """Allocate an empty container that will get `length` items, or any number if that is None."""
    alias_set = alias_set_at(site, class_, **known)
    if not alias_set.is_record:
        learn_length(alias_set, length)
    made = empty((1 + capacity_of(alias_set) * width_of(alias_set.item),), np.int32)
    made.put([0], 0)
    return Container(replace(made, shape=(), strides=()), site)


def count_of(owner: Container) -> Value:
    if isinstance((alias_set := owner.alias_set).length, int):
        return alias_set.length
    # Return a run-time value even if the length is known here, since callers take a constant to
    # mean that the length never changes.
    own = int_between(0, capacity_of(alias_set))
    return typed(owner.cells.get(), own)


def stored(owner: Container, index: Value) -> Value:
    """Load an item, or a dict's pair, with no bounds check."""
    if unknown := poisoned((owner.alias_set, None)):
        return unknown
    if owner.alias_set.item is UNSET:
        fail("an index is out of range")
    return fetch(owner.alias_set.item, first_word(owner, index))


def store(owner: Container, index: Value, item: Value) -> None:
    if (item := _admit(owner, None, item)) is not UNSET:
        put(owner.alias_set.item, first_word(owner, index), item)


def move(owner: Container, source: Value, target: Value) -> None:
    type_ = owner.alias_set.item
    put(type_, first_word(owner, target), fetch(type_, first_word(owner, source)))


def push(owner: Container, item: Value) -> None:
    """Append an item to a container whose alias set has the capacity for it."""
    most = capacity_of(owner.alias_set)
    length = within(cast(owner.cells.get(), int), 0, most)
    if not isinstance(owner.alias_set.length, int):
        require_room(owner, length)
    store(owner, length, item)
    owner.cells.put((), length + 1)


def require_room(owner: Container, length: Value) -> None:
    most = capacity_of(owner.alias_set)
    require(length < most, f"{described(owner)} grew past {most:,} items", shortage=Shortage.ROOM)


def entry_of(owner: Container, key: Any) -> Value:
    """Return a record's attribute or item, or MISSING."""
    if unknown := poisoned((owner.alias_set, key)):
        return unknown
    if not _has_field(owner, key):
        return MISSING
    return fetch(owner.alias_set.item[key], _first_word_of(owner, key))


def set_entry(owner: Container, key: Any, value: Value) -> None:
    if (value := _admit(owner, key, value)) is not UNSET:
        put(owner.alias_set.item[key], _first_word_of(owner, key), value)


def entries_of(owner: Container) -> dict[Any, Value]:
    keys = () if owner.alias_set.item is UNSET else list(owner.alias_set.item)
    return {key: entry_of(owner, key) for key in keys}


def new_dict(site: Site, entries: dict[Any, Value], **known: Any) -> Container:
    alias_set = alias_set_at(site, dict, **known)
    if not all(map(is_name, entries)):
        demote_record(alias_set)
    made = new_container(site, dict, None)
    if not alias_set.is_record:
        learn_length(alias_set, len(entries))
        for pair in entries.items():
            push(made, pair)
        return made
    learn_item(alias_set, {})
    for key, value in (dict.fromkeys(alias_set.item, MISSING) | entries).items():
        set_entry(made, key, value)
    return made


def is_name(key: Value) -> bool:
    """Return whether a key can name a record's field: a string or a non-integer enum's member."""
    return isinstance(key, str | Enum) and not isinstance(key, int)


def require_usual_methods(class_: type) -> None:
    """Refuse a subclass of a built-in container that overrides one of its methods."""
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
    """Record that the program mutates a container, perhaps by adding `items`, and return it."""
    if not isinstance(owner, Container):
        make_mutable(owner)
    alias_set = owner.alias_set
    if alias_set.holds_a_copy:
        raise Unsupported(
            "it may change a list or a dict from outside the function; keep a copy of that"
        )
    alias_set.is_changed = True
    alias_set.has_pointer_stores |= holds(items, View | Container | StaticList | StaticDict | Lazy)
    if is_resized:
        learn_length(alias_set, None)
    return owner


def storable(value: Value, site: Site, may_copy: bool = False) -> Value:
    """Return a value with all its arrays, lists and dicts in the episode's memory.

    A constant is copied there. A static list or dict that the program made is copied only if
    `may_copy`, which means that nothing can mutate it any more. Otherwise it is made mutable, and
    its code is compiled again.
    """

    def in_the_memory(part: Value) -> Value:
        if isinstance(part, Container | View):
            return in_memory(part) if isinstance(part, View) and part.is_table else part
        is_container = isinstance(part, ConstantContainer) and not part.shape
        if isinstance(part, Generator | Lazy) and not is_container:
            raise Unsupported("a range, a view or an iterator cannot be kept; keep a list() of it")
        if is_made_in_code(part) and not may_copy:
            make_mutable(part)
        own = *site, getattr(part, "class_", type(part))
        made = copied(part, own, lambda item: storable(item, own, may_copy))
        if not is_made_in_code(part) and not may_copy:
            learn(made.alias_set, holds_a_copy=True)
        return made

    return mapped(
        in_the_memory, value, View | Container | StaticList | StaticDict | Lazy | Generator
    )


def copied(value: Value, site: Site, change: Any) -> Container:
    """Copy a static or constant container into the memory, applying `change` to each item."""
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


def _admit(owner: Container, key: Any, value: Value) -> Value:
    """Widen the item type to fit a value. Return it as stored, or UNSET if it is unknown."""
    program, slot = current(), (owner.alias_set, key)
    if unknowns := list(found_in(value, Unknown)):
        poison(slot, Unknown.among(unknowns, is_shared=True))
        if owner.alias_set.is_record and not _has_field(owner, key):
            learn_item(owner.alias_set, {key: None})
        return UNSET
    value = storable(value, (*program.site, "copy", key))
    bases = {base for view in found_in(value, View) for base in view.bases if base >= 0}
    if (bases - program.facts.escaping) & program.made_in_loops:
        program.request_pass()
    program.facts.escaping |= bases
    type_ = storage_type(value, program.number_of((owner.site, key)))
    learn_item(owner.alias_set, {key: type_} if owner.alias_set.is_record else type_)
    return value


def _has_field(owner: Container, key: Any) -> bool:
    return owner.alias_set.item is not UNSET and key in owner.alias_set.item


def _first_word_of(owner: Container, key: Any) -> View:
    types = owner.alias_set.item
    before = list(types.values())[: list(types).index(key)]
    return word_of(owner.cells, 1 + width_of(before))


def _cells_of(type_: Value, first: View) -> Iterator[View]:
    place = 0
    for leaf in found_in(type_, ScalarType):
        yield replace(first, offset=first.offset + place, dtype=dtype_for(leaf))
        place += words_in(dtype_for(leaf))
