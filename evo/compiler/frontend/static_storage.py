"""Static storage for the arrays and containers that the state keeps between steps.

During a step they stay wherever they were allocated. At the end of the step each is deep-copied to
its static storage, where the next step finds it at a known address. That storage is laid out as a
tree, with space for all that the value can reach.
"""

from collections.abc import Iterator
from dataclasses import replace
from math import prod

from ..builder import current
from .arrays import View, assign, strides_for
from .containers import capacity_of, count_of, fetch, first_word, put, width_of
from .context import Shortage, Unsupported, Value
from .memory import words_in
from .scalars import checked, repeat, type_of
from .unions import each_case
from .unknown import UNSET
from .values import (
    AliasSet,
    Container,
    Tagged,
    cases_of,
    found_in,
    holds,
    mapped,
    parts_of,
    rebuilt,
    tag_of,
)

Pointer = View | Container


def placed_at(type_: Value, start: Value) -> Value:
    """Return a type whose arrays and containers are placed one after another from an address."""
    used = 0

    def placed(part: Value) -> Value:
        nonlocal used
        offset, used = start + used, used + extent_of(part)
        if isinstance(part, Container):
            return replace(part, cells=replace(part.cells, offset=offset))
        return replace(part, offset=offset, strides=strides_for(part.shape, part.dtype))

    return mapped(placed, type_, Pointer)


def extent_of(type_: Value, within: tuple[AliasSet, ...] = ()) -> int:
    """Return the words of static storage for all that a type points to."""
    total = 0
    for part in found_in(type_, Pointer):
        if isinstance(part, View):
            total += words_in(part.dtype) * prod(type_of(length).high for length in part.shape)
        elif (alias_set := part.alias_set) in within:
            raise Unsupported("its objects refer to others of their kind; refer to them by index")
        else:
            each = width_of(alias_set.item) + extent_of(alias_set.item, (*within, alias_set))
            total += 1 + capacity_of(alias_set) * each
    return total


def relocated(storage: Value, value: Value) -> Value:
    """Return a value whose pointers are replaced by those of its static storage."""
    if isinstance(storage, Container):
        return storage
    if isinstance(storage, View):
        return replace(storage, shape=value.shape)
    if isinstance(storage, Tagged):
        cases = {tag: relocated(storage.cases[tag], case) for tag, case in cases_of(value).items()}
        return Tagged(tag_of(value), cases) if isinstance(value, Tagged) else cases[tag_of(value)]
    if not holds(storage, Pointer) or value is UNSET:
        return value
    return rebuilt(storage, list(map(relocated, parts_of(storage) or [], parts_of(value) or [])))


def each_pointer(storage: Value, value: Value) -> Iterator[tuple[Value, Value]]:
    """Yield (storage, pointer) for each array and container in a value.

    For a tagged union, the caller's code is emitted under a run-time test for each case.
    """
    if isinstance(storage, Pointer):
        yield storage, value
    elif isinstance(storage, Tagged) and holds(value, Pointer):
        for case in each_case(value):
            yield from each_pointer(storage.cases[tag_of(case)], case)
    elif holds(value, Pointer):
        for pair in zip(parts_of(storage) or [], parts_of(value) or [], strict=True):
            yield from each_pointer(*pair)


def each_item(owner: Container) -> Iterator[tuple[Value, Value]]:
    """Emit a loop over a container, and yield its index and item. A record is one item."""
    alias_set, poisoned = owner.alias_set, current().facts.poisoned
    if alias_set.item is UNSET or (alias_set, None) in poisoned:  # then no item was ever stored
        return
    for index in repeat(1 if alias_set.is_record else count_of(owner)):
        item = fetch(alias_set.item, first_word(owner, index))
        if alias_set.is_record:
            item |= {key: UNSET for key in item if (alias_set, key) in poisoned}
        yield index, item


def copy_to(storage: Value, part: Value) -> None:
    """Deep-copy an array or a container to its storage. The two must not overlap."""
    if isinstance(storage, View):
        message = "a stored array grew too long"
        lengths = zip(part.shape, storage.shape, strict=True)
        shape = tuple(
            checked(n, (0, type_of(top).high), message, Shortage.ROOM) for n, top in lengths
        )
        return assign(replace(storage, shape=shape), replace(part, shape=shape), are_disjoint=True)
    alias_set = storage.alias_set
    storage.cells.put((), 0 if alias_set.is_record else count_of(part))
    first = storage.cells.offset + 1 + capacity_of(alias_set) * width_of(alias_set.item)
    for index, item in each_item(part):
        inner = placed_at(alias_set.item, first + index * extent_of(alias_set.item))
        for pair in each_pointer(inner, item):
            copy_to(*pair)
        put(alias_set.item, first_word(storage, index), relocated(inner, item))
