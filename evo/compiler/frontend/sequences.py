"""Tuples, lists, ranges and arrays alike: their lengths, their items, and arrays made from them."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce
from numbers import Real
from typing import Any

import numpy as np

from ..builder import current
from . import indexing
from .arithmetic import folded, greatest, position
from .arrays import View, assign, constant, dtype_of, empty, flat, positions, shape_of
from .context import LARGEST_TABLES, Jumped, Site, Unsupported, Value
from .control import usable
from .memory import words_in
from .patterns import (
    UNKNOWN,
    List,
    Listed,
    are_plain,
    found_in,
    holds,
    make_changeable,
    mapped,
    matched,
    require_current,
    widened,
)
from .scalars import (
    Scalar,
    Type,
    Variable,
    bounds_of,
    cast,
    checked,
    described,
    fail,
    is_number,
    is_pythons,
    kind_for,
    kind_of,
    repeat,
    require,
    select,
    type_of,
    typed,
    when,
    within,
)

LONGEST_LIST = 1024
LONGEST_UNROLLED = 512  # items that get code of their own
_NO_ITEM = object()  # of a sequence that is always empty
_FEW = 8  # items, among which choosing costs less than a table


@dataclass(frozen=True, eq=False)
class Lazy:
    """A sequence that computes each item as it is read, such as a range."""

    length: Value
    item: Callable[[Value], Value]


@dataclass(frozen=True, eq=False)
class NewList:
    """The items of these sequences, in a list that the interpreter has yet to give its site."""

    sources: list[Value]


class Grown(Exception):
    """A list that cannot be a List has grown. The statement gives its names the longer one."""


def length_of(sequence: Value) -> Value:
    match sequence:
        case View() if sequence.ndim:
            return sequence.shape[0]
        case List():
            return within(cast(sequence.cells.get(0), int), 0, LONGEST_LIST)
        case Lazy():
            return sequence.length
        case tuple() | list() | dict() | str():
            return len(sequence)
    if sequence is UNKNOWN:
        return 1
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
            return mapped(lambda own: retyped(next(cells).get(), own), sequence.item, Type)
        case Lazy():
            return sequence.item(index)
    items = [sequence] if sequence is UNKNOWN else list(sequence)
    return _picked(items, index) if isinstance(index, Scalar) else items[index]


def items_of(sequence: Value, count: int | None = None) -> list[Value]:
    """List the items one by one. `count` is how many there must be."""
    if sequence is UNKNOWN:
        return [sequence] * (count or 1)
    length = length_of(sequence)
    if count is not None:
        require(length == count, f"{count} values are needed here")
        length = count
    if isinstance(sequence, tuple | list):
        return list(sequence)
    if isinstance(length, Scalar) or length > LONGEST_UNROLLED:
        raise Unsupported(
            f"this needs a fixed number of items, at most {LONGEST_UNROLLED}; use an array"
        )
    return [item_of(sequence, index) for index in range(length)]


def is_short(sequence: Value) -> bool:
    length = length_of(sequence)
    return not isinstance(length, Scalar) and length <= LONGEST_UNROLLED


def each_item(sequence: Value) -> Iterator[Value]:
    """Yield each item of a short tuple, which may differ in form, and else that of a `repeat`."""
    if isinstance(sequence, tuple | list | dict | str) and len(sequence) <= 32:
        yield from sequence
    else:
        for index in repeat(length_of(sequence)):
            with suppress(Jumped):  # one that is always empty has no item, and its loop no turn
                yield item_of(sequence, index)


def retyped(number: Value, type_: Type) -> Value:
    """Return a number that has been in an array as what it was before."""
    own = type_of(within(number, *type_[1:]) if type_.kind is int else number)
    return typed(number, own._replace(classes=type_.classes))


def _picked(items: list[Value], index: Value) -> Value:
    """Choose each number on which the items differ, or take it from a table."""
    if not items:
        fail("an index is out of range")
    pattern = usable(reduce(widened, items), "an item that is chosen in play")
    columns = matched(pattern, *items)

    def looked_up(own: Type) -> Value:
        _, found, *others = next(columns)
        if len(items) > _FEW:
            return retyped(as_array([found, *others], own.kind).get(index), own)
        for place, other in enumerate(others, 1):
            found = select(index == place, other, found)
        return found

    return mapped(looked_up, pattern, Type)


def as_array(value: Value, dtype: Any = None) -> View:
    """Return a sequence or a number as an array, which may be `value` itself, or a table."""
    if isinstance(value, View):
        return value
    if _is_constant(value):
        return constant(folded(np.array, value, dtype))
    if is_number(value):
        assign(made := empty((), dtype or dtype_of(value)), value)
        return made
    if isinstance(value, tuple | list):
        rows = list(map(numeric, value))
        dtype = dtype or np.result_type(*map(dtype_of, rows))
        made = empty((len(rows), *shape_of(rows[0])), dtype)
        for index, row in enumerate(rows):
            _put_row(made.at(index), row)
        return made
    if not isinstance(value, List | Lazy):
        raise Unsupported(f"numbers are needed here, not {described(value)}")
    with current().inside([]):  # a trial, whose code is thrown away
        item = item if (item := _any_item(value)) is _NO_ITEM else numeric(item)
    if item is _NO_ITEM:
        return empty((0,), dtype or float)
    made = empty((length := length_of(value), *shape_of(item)), dtype or dtype_of(item))
    for (index,) in positions((length,)):
        _put_row(made.at(index), numeric(item_of(value, index)))
    return made


def items_in(array: View, like: Value) -> Lazy:
    """Return an array's rows as items of the form and types that another sequence's have."""
    with current().inside([]):
        pattern = _any_item(like)

    def item(index: Value) -> Value:
        if not (is_number(pattern) or isinstance(pattern, tuple)):
            return array.get(index)
        numbers = iter(items_of(flat(array.at(index))))
        return mapped(
            lambda x: retyped(next(numbers), type_of(x)), pattern, Scalar | Real | np.bool_
        )

    return Lazy(array.shape[0], item)


def _any_item(sequence: Value) -> Value:
    """Return an item whose type holds for every item, since its index may be any."""
    with suppress(Jumped):
        return item_of(sequence, typed(0, Type(frozenset([int]), 0, LARGEST_TABLES)))
    return _NO_ITEM


def _put_row(target: View, row: Value) -> None:
    if len(shape_of(row)) != target.ndim:
        raise Unsupported("the items of an array need one shape; use np.concatenate")
    for own, wanted in zip(shape_of(row), target.shape, strict=True):
        require(own == wanted, "the items of an array differ in length")
    assign(target, fitted(row, target.dtype) if is_number(row) and is_pythons(row) else row)


def fitted(number: Value, dtype: Any) -> Value:
    """Check that an integer fits, where NumPy would raise and not wrap round."""
    if kind_for(dtype) is not int or kind_of(number) is bool:
        return number
    message = f"a number does not fit an {np.dtype(dtype)}"
    return checked(cast(number, int), bounds_of(np.dtype(dtype).type), message)


def numeric(value: Value) -> Value:
    return value if is_number(value) else as_array(value)


def _is_constant(value: Value) -> bool:
    if isinstance(value, tuple | list):
        return all(map(_is_constant, value))
    return is_number(value) and not isinstance(value, Scalar)


def range_of(*given: Value) -> Lazy:
    if float in map(kind_of, given):
        raise Unsupported("a range needs integers; use int(), and // to divide")
    ends = [cast(each, int) for each in given]
    start, stop, step = (0, ends[0], 1) if len(ends) == 1 else (*ends, 1)[:3]
    require(step != 0, "a range's step is 0")
    length = greatest(0, (stop - start + (step - select(step > 0, 1, -1))) // step)
    return Lazy(length, lambda index: start + index * step)


def subscript(owner: Value, key: Value) -> Value:
    if isinstance(owner, View):
        return indexing.read(owner, _index_parts(key))
    if isinstance(owner, dict):
        return item_of(tuple(owner.values()), index_in(tuple(owner), key))
    if not isinstance(key, slice):
        return item_of(owner, position(key, length_of(owner)))
    start, count, step = indexing.span(key, length := length_of(owner))
    if isinstance(owner, tuple | list) and not holds((key.start, key.stop), Scalar):
        return owner[key]
    count = within(count, 0, type_of(length).high)
    part = Lazy(count, lambda index: item_of(owner, start + index * step))
    return NewList([part]) if isinstance(owner, List | list) else part


def set_item(owner: Value, key: Value, value: Value) -> None:
    if isinstance(owner, View):
        is_plain = is_number(value) and (is_pythons(value) or owner.dtype.kind == "i")
        value = fitted(value, owner.dtype) if is_plain else numeric(value)
        return indexing.write(owner, _index_parts(key), value)
    if isinstance(key, slice):
        raise Unsupported("only an array can be changed by a slice; use np.array")
    _store(changeable(owner, value), position(key, length_of(owner)), value)


def _index_parts(key: Value) -> tuple[Value, ...]:
    parts = key if isinstance(key, tuple) else (key,)
    return tuple(as_array(p) if isinstance(p, tuple | list | List | Lazy) else p for p in parts)


def equal(left: Value, right: Value) -> Value:
    """Compare numbers, or sequences as wholes."""
    if is_number(left) and is_number(right):
        return cast(left == right, bool)
    classes = tuple, list, List, Lazy
    if isinstance(left, View) or isinstance(right, View):
        raise Unsupported("arrays compare item by item; use np.array_equal")
    if not (isinstance(left, classes) and isinstance(right, classes)):
        return not any(isinstance(each, Scalar) for each in (left, right)) and left == right
    if isinstance(left, list | List) != isinstance(right, list | List):
        return False
    if isinstance(left, tuple | list) and isinstance(right, tuple | list):
        pairs = map(equal, left, right) if len(left) == len(right) else [False]
        return reduce(lambda so_far, same: so_far & same, pairs, True)
    length = length_of(left)
    same = Variable(length == length_of(right))
    for index in repeat(select(same.value, length, 0)):
        with when(True):  # an empty list has no item to give
            same.value &= equal(item_of(left, index), item_of(right, index))
    return same.value


def count_in(sequence: Value, wanted: Value) -> Value:
    if isinstance(sequence, tuple | list | dict | str) and len(sequence) <= 32:
        return sum(equal(item, wanted) for item in sequence)
    count = Variable(0, type_of(length_of(sequence)).high)
    for item in each_item(sequence):
        count.value += equal(item, wanted)
    return count.value


def index_in(sequence: Value, wanted: Value) -> Value:
    found: Value = -1
    if isinstance(sequence, tuple | list):
        for index, item in reversed(list(enumerate(sequence))):
            found = select(equal(item, wanted), index, found)
    else:
        first = Variable(found, type_of(length := length_of(sequence)).high)
        for index in repeat(length):
            with when(first.value < 0):
                first.value = select(equal(item_of(sequence, index), wanted), index, -1)
        found = first.value
    return checked(found, (0, type_of(found).high), "what is looked up is not there")


def new_list(item: Value, site: Site) -> List:
    cells = empty((1 + LONGEST_LIST * words_in(float) * len(list(matched(item))),), np.int32)
    cells.put([0], 0)
    return List(cells, item, frozenset([site]))


def changeable(owner: Value, *items: Value) -> List:
    if not (isinstance(owner, List | Listed) and owner.sites):
        raise Unsupported(
            f"{described(owner)} cannot be changed here; make a list or an array in the function"
        )
    make_changeable(owner.sites, [*items, *(owner if isinstance(owner, Listed) else ())])
    require_current(owner)
    assert isinstance(owner, List)
    return owner


def insert(owner: Value, index: Value, item: Value) -> None:
    if index is None and isinstance(owner, Listed) and not are_plain([*owner, item]):
        raise Grown(owner, [item])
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
    is_fixed = isinstance(owner, Listed) and isinstance(items, tuple | list)
    if is_fixed and not are_plain([*owner, *items]):
        raise Grown(owner, items)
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
    for cell, (_, number) in zip(_cells_of(owner, index), matched(owner.item, item), strict=True):
        cell.put((), number)


def _cells_of(owner: List, index: Value) -> Iterator[View]:
    types, words = list(found_in(owner.item, Type)), words_in(float)
    for part, own in enumerate(types):
        cell = owner.cells.at(1 + (index * len(types) + part) * words)
        yield replace(cell, dtype=np.dtype(own.kind))
