"""Tuples, lists, ranges and arrays alike: their lengths, their items, and arrays made from them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from . import indexing
from .arrays import View, assign, constant, empty, kind_for, shape_of
from .patterns import Hole, List, Listed, make_changeable, mapped, matched, usable, widened
from .program import Unsupported, Value, fail
from .scalars import (
    Scalar,
    Variable,
    at_most,
    cast,
    described,
    greatest,
    is_number,
    kind_of,
    position,
    repeat,
    require,
    select,
    when,
    widest,
)

LONGEST_LIST = 1024
LONGEST_WRITTEN_OUT = 512  # items that get code of their own


@dataclass(frozen=True, eq=False)
class Lazy:
    """A range, or what enumerate, zip or reversed gives."""

    length: Value
    item: Callable[[Value], Value]


def length_of(sequence: Value) -> Value:
    match sequence:
        case View() if sequence.ndim:
            return sequence.shape[0]
        case List():
            return at_most(_as_kind(sequence.cells, 0, int).get(), LONGEST_LIST)
        case Lazy():
            return sequence.length
        case tuple() | list() | dict() | str():
            return len(sequence)
    raise Unsupported(f"a sequence is needed here, not {described(sequence)}")


def item_of(sequence: Value, index: Value) -> Value:
    """The index is trusted."""
    match sequence:
        case View():
            return sequence.get(index)
        case List() if sequence.item is None:
            fail("an index is out of range")
        case List():
            cells = _cells_of(sequence, index)
            return mapped(lambda _: next(cells).get(), sequence.item, Hole)
        case Lazy():
            return sequence.item(index)
    items = list(sequence)
    return _picked(items, index) if isinstance(index, Scalar) else items[index]


def items_of(sequence: Value, count: int | None = None) -> list[Value]:
    """One by one. `count` is how many there must be."""
    length = length_of(sequence)
    if count is not None:
        require(length == count, f"{count} values are needed here")
        length = count
    if isinstance(length, Scalar) or length > LONGEST_WRITTEN_OUT:
        raise Unsupported(
            f"this needs a fixed number of items, at most {LONGEST_WRITTEN_OUT}; use an array"
        )
    return [item_of(sequence, index) for index in range(length)]


def is_short(sequence: Value) -> bool:
    length = length_of(sequence)
    return not isinstance(length, Scalar) and length <= LONGEST_WRITTEN_OUT


def each_item(sequence: Value) -> Iterator[Value]:
    """Written out for a tuple, whose items may differ in form, and else as a `repeat`."""
    if isinstance(sequence, tuple | list | dict | str) and len(sequence) <= 32:
        yield from sequence
    else:
        for index in repeat(length_of(sequence)):
            yield item_of(sequence, index)


def _picked(items: list[Value], index: Scalar) -> Value:
    """Each number on which the items differ comes from a table."""
    if not items:
        fail("an index is out of range")
    pattern = usable(reduce(widened, items), "an item chosen by the game")
    columns = matched(pattern, *items)

    def looked_up(hole: Hole) -> Value:
        _, *column = next(columns)
        found = as_array(column, hole.kind).get(index)
        return at_most(found, hole.most) if hole.most else found

    return mapped(looked_up, pattern, Hole)


def as_array(value: Value, dtype: Any = None) -> View:
    """It may be `value` itself, or a constant."""
    if isinstance(value, View):
        return value
    if _is_constant(value):
        return constant(np.array(value, dtype))
    if is_number(value):
        assign(made := empty((), dtype or kind_of(value)), value)
        return made
    if isinstance(value, tuple | list) and all(map(is_number, value)):
        made = empty((len(value),), dtype or widest(*map(kind_of, value)))
        for index, number in enumerate(value):
            made.put([index], number)
        return made
    if isinstance(value, tuple | list):
        rows = [as_array(item, dtype) for item in value]
        made = empty((len(rows), *rows[0].shape), dtype or np.result_type(*(r.dtype for r in rows)))
        for index, row in enumerate(rows):
            assign(made.at(index), row)
        return made
    if isinstance(value, List) and value.item is None:
        return empty((0,), dtype or float)
    for index in repeat(length := length_of(value)):
        item = numeric(item_of(value, index))
        made = empty((length, *shape_of(item)), dtype or getattr(item, "kind", type(item)))
        assign(made.at(index), item)
    return made


def numeric(value: Value) -> Value:
    return value if is_number(value) else as_array(value)


def _is_constant(value: Value) -> bool:
    if isinstance(value, tuple | list):
        return all(map(_is_constant, value))
    return isinstance(value, int | float)


def range_of(*given: Value) -> Lazy:
    start, stop, step = (0, given[0], 1) if len(given) == 1 else (*given, 1)[:3]
    if float in map(kind_of, given):
        raise Unsupported("a range needs integers; use int(), and // to divide")
    require(step != 0, "a range's step is 0")
    length = greatest(0, (stop - start + (step - select(step > 0, 1, -1))) // step)
    most = getattr(stop, "most", None) if len(given) == 1 else None
    return Lazy(at_most(length, most), lambda index: start + index * step)


def subscript(owner: Value, key: Value) -> Value:
    if isinstance(owner, View):
        return indexing.read(owner, _index_parts(key))
    if isinstance(owner, dict):
        return item_of(tuple(owner.values()), index_in(tuple(owner), key))
    if not isinstance(key, slice):
        return item_of(owner, position(key, length_of(owner)))
    start, count, step = indexing.span(key, length_of(owner))
    if isinstance(owner, tuple | list) and not any(isinstance(n, Scalar) for n in (start, count)):
        return owner[key]
    most = getattr(length := length_of(owner), "most", length)
    part = Lazy(at_most(count, most), lambda index: item_of(owner, start + index * step))
    return NewList([part]) if isinstance(owner, List | list) else part


def set_item(owner: Value, key: Value, value: Value) -> None:
    if isinstance(owner, View):
        return indexing.write(owner, _index_parts(key), numeric(value))
    if isinstance(key, slice):
        raise Unsupported("only an array can be changed by a slice; use np.array")
    _store(changeable(owner, value), position(key, length_of(owner)), value)


def _index_parts(key: Value) -> tuple[Value, ...]:
    parts = key if isinstance(key, tuple) else (key,)
    return tuple(as_array(p) if isinstance(p, tuple | list | List | Lazy) else p for p in parts)


def equal(left: Value, right: Value) -> Value:
    """Of numbers, or of sequences as wholes."""
    if is_number(left) and is_number(right):
        return left == right
    kinds = tuple, list, List, Lazy
    if isinstance(left, View) or isinstance(right, View):
        raise Unsupported("arrays compare item by item; use np.array_equal")
    if not (isinstance(left, kinds) and isinstance(right, kinds)):
        return not any(isinstance(each, Scalar) for each in (left, right)) and left == right
    if isinstance(left, tuple | list) and isinstance(right, tuple | list):
        if len(left) != len(right) or isinstance(left, tuple) != isinstance(right, tuple):
            return False
        return reduce(
            lambda so_far, pair: so_far & equal(*pair), zip(left, right, strict=True), True
        )
    length = length_of(left)
    same = Variable(length == length_of(right))
    for index in repeat(select(same.value, length, 0)):
        same.value &= equal(item_of(left, index), item_of(right, index))
    return same.value


def count_in(sequence: Value, wanted: Value) -> Value:
    if isinstance(sequence, List) and sequence.item is None:
        return 0
    if isinstance(sequence, tuple | list | dict | str) and len(sequence) <= 32:
        return sum(equal(item, wanted) for item in sequence)
    count = Variable(0)
    for item in each_item(sequence):
        count.value += equal(item, wanted)
    return count.value


def index_in(sequence: Value, wanted: Value) -> Value:
    found: Value = -1
    if isinstance(sequence, tuple | list):
        for index, item in reversed(list(enumerate(sequence))):
            found = select(equal(item, wanted), index, found)
    else:
        first = Variable(found)
        for index in repeat(length_of(sequence)):
            with when((first.value < 0) & equal(item_of(sequence, index), wanted)):
                first.value = index
        found = first.value
    require(found >= 0, "what is looked up is not there")
    return found


@dataclass(frozen=True, eq=False)
class NewList:
    """The items of these sequences, in a list that the interpreter has yet to give its site."""

    sources: list[Value]


def new_list(item: Value, site: Any) -> List:
    cells = empty((1 + LONGEST_LIST * len(list(matched(item))),), float)
    cells.put([0], 0)
    return List(cells, item, frozenset([site]))


def changeable(owner: Value, *items: Value) -> List:
    if not (isinstance(owner, List | Listed) and owner.sites):
        raise Unsupported(
            f"{described(owner)} cannot be changed here; make a list or an array in the function"
        )
    make_changeable(owner.sites, [*items, *(owner if isinstance(owner, Listed) else ())])
    assert isinstance(owner, List)
    return owner


def insert(owner: Value, index: Value, item: Value) -> None:
    length = length_of(changeable(owner, item))
    require(length < LONGEST_LIST, f"a list grew past {LONGEST_LIST:,} items; use an array")
    if index is None:
        index = length
    else:
        index, _, _ = indexing.span(slice(index, None), length)
        for moved in repeat(length - index):
            _store(owner, length - moved, item_of(owner, length - moved - 1))
    _store(owner, index, item)
    owner.cells.put([0], length + 1)


def extend(owner: Value, items: Value) -> None:
    changeable(owner)
    if not (isinstance(items, List) and items.item is None):
        for item in each_item(items):
            insert(owner, None, item)


def pop(owner: Value, index: Value = -1) -> Value:
    length = length_of(changeable(owner))
    item = item_of(owner, index := position(index, length))
    for moved in repeat(length - 1 - index):
        _store(owner, index + moved, item_of(owner, index + moved + 1))
    owner.cells.put([0], length - 1)
    return item


def _store(owner: List, index: Value, item: Value) -> None:
    numbers = matched(owner.item, item)
    for cell, (_, number) in zip(_cells_of(owner, index), numbers, strict=True):
        cell.put((), cast(number, kind_for(cell.dtype)))


def _cells_of(owner: List, index: Value) -> Iterator[View]:
    holes = [hole for (hole,) in matched(owner.item)]
    first = 1 + index * len(holes)
    return (_as_kind(owner.cells, first + n, hole.kind) for n, hole in enumerate(holes))


def _as_kind(cells: View, index: Value, kind: type) -> View:
    return replace(cells.at(index), dtype=np.dtype(kind))
