"""Where the arrays and containers of a value lie between steps, and how they get there.

Within a step they are wherever they were made. At its end each is copied to its home, where the
next step finds it at a known address. A home has room for all that it can reach, as a tree.
"""

from collections.abc import Iterator
from dataclasses import replace
from math import prod

from ..builder import current
from .arrays import View, assign, strides_for
from .cases import each_case
from .containers import (
    capacity_of,
    count_of,
    fetch,
    first_word,
    put,
    width_of,
)
from .context import Cure, Unsupported, Value
from .memory import words_in
from .patterns import (
    Container,
    Either,
    Family,
    cases_of,
    found_in,
    holds,
    mapped,
    parts_of,
    rebuilt,
    tag_of,
)
from .scalars import checked, repeat, type_of
from .unknown import UNSET

Pointer = View | Container


def homed(pattern: Value, start: Value) -> Value:
    """Return a pattern whose arrays and containers lie one after another from an address."""
    used = 0

    def placed(part: Value) -> Value:
        nonlocal used
        offset, used = start + used, used + extent_of(part)
        if isinstance(part, Container):
            return replace(part, cells=replace(part.cells, offset=offset))
        return replace(part, offset=offset, strides=strides_for(part.shape, part.dtype))

    return mapped(placed, pattern, Pointer)


def extent_of(pattern: Value, within: tuple[Family, ...] = ()) -> int:
    """Return the words of the homes of all that a pattern points to."""
    total = 0
    for part in found_in(pattern, Pointer):
        if isinstance(part, View):
            total += words_in(part.dtype) * prod(type_of(length).high for length in part.shape)
        elif (family := part.family) in within:
            raise Unsupported("its objects refer to others of their kind; refer to them by index")
        else:
            each = width_of(family.item) + extent_of(family.item, (*within, family))
            total += 1 + capacity_of(family) * each
    return total


def relinked(home: Value, value: Value) -> Value:
    """Return a value whose arrays and containers are those of a homed pattern."""
    if isinstance(home, Container):
        return home
    if isinstance(home, View):
        return replace(home, shape=value.shape)
    if isinstance(home, Either):
        cases = {tag: relinked(home.cases[tag], case) for tag, case in cases_of(value).items()}
        return Either(tag_of(value), cases) if isinstance(value, Either) else cases[tag_of(value)]
    if not holds(home, Pointer) or value is UNSET:
        return value
    return rebuilt(home, list(map(relinked, parts_of(home) or [], parts_of(value) or [])))


def each_pointer(home: Value, value: Value) -> Iterator[tuple[Value, Value]]:
    """Yield a value's arrays and containers with their homes, each under the test for its case."""
    if isinstance(home, Pointer):
        yield home, value
    elif isinstance(home, Either) and holds(value, Pointer):
        for case in each_case(value):
            yield from each_pointer(home.cases[tag_of(case)], case)
    elif holds(value, Pointer):
        for pair in zip(parts_of(home) or [], parts_of(value) or [], strict=True):
            yield from each_pointer(*pair)


def each_item(owner: Container) -> Iterator[tuple[Value, Value]]:
    """Yield the index and the item of a loop over a container. A record is one item."""
    family, spoilt = owner.family, current().lessons.spoilt
    if family.item is UNSET or (family, None) in spoilt:  # then no item was ever stored
        return
    for index in repeat(1 if family.is_record else count_of(owner)):
        item = fetch(family.item, first_word(owner, index))
        if family.is_record:
            item |= {key: UNSET for key in item if (family, key) in spoilt}
        yield index, item


def copy_to(home: Value, part: Value) -> None:
    """Copy an array or a container, and all that it can reach. They must not overlap."""
    if isinstance(home, View):
        message = "an array to be kept grew too long"
        lengths = zip(part.shape, home.shape, strict=True)
        shape = tuple(
            checked(n, (0, type_of(most).high), message, Cure.ROOM) for n, most in lengths
        )
        return assign(replace(home, shape=shape), replace(part, shape=shape), are_apart=True)
    family = home.family
    home.cells.put((), 0 if family.is_record else count_of(part))
    first = home.cells.offset + 1 + capacity_of(family) * width_of(family.item)
    for index, item in each_item(part):
        inner = homed(family.item, first + index * extent_of(family.item))
        for pair in each_pointer(inner, item):
            copy_to(*pair)
        put(family.item, first_word(home, index), relinked(inner, item))
