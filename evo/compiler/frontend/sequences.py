"""The sequence protocol for tuples, lists, ranges and arrays, and their conversion to arrays."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from enum import EnumType
from functools import reduce
from numbers import Real
from typing import Any

import numpy as np

from ..builder import current
from .arithmetic import folded, greatest
from .arrays import View, assign, constant, dtype_of, empty, flat, positions, shape_of
from .containers import Lazy as Lazy
from .containers import count_of, entries_of, retyped, stored
from .context import LARGEST_TABLES, Unreachable, Unsupported, Value
from .control import usable
from .inference import widened
from .scalars import (
    ANY_INT32,
    Scalar,
    ScalarType,
    bounds_of,
    cast,
    checked,
    described,
    fail,
    int_between,
    is_number,
    is_python_number,
    kind_for,
    kind_of,
    repeat,
    require,
    select,
    type_of,
    typed,
)
from .unions import by_case, not_none, present
from .unknown import Unknown
from .values import MISSING, Container, Tagged, cases_of, mapped, matched

LONGEST_UNROLLED = 512  # the most items that are unrolled
_NO_ITEM = object()  # the item of a sequence that is always empty
_FEW = 8  # the most items for which a chain of selects costs less than a table


@dataclass(frozen=True, eq=False)
class NewContainer:
    """A container still to be built from the items of `sources`, once it has an allocation site."""

    sources: list[Value]
    class_: type = list
    known: dict[str, Any] = field(default_factory=dict)  # facts about its alias set


def is_object(value: Value) -> bool:
    """Return whether a container is an instance of the user's own class."""
    return isinstance(value, Container) and value.alias_set.is_record and value.class_ is not dict


def _normalised(sequence: Value) -> Value:
    """Normalise a sequence to one of the representations that the functions below take."""
    sequence = not_none(present(sequence))
    if isinstance(sequence, EnumType):
        return tuple(int(x) if isinstance(x, int) else x for x in list[Any](sequence))
    if isinstance(sequence, Container) and sequence.alias_set.is_record and not is_object(sequence):
        is_changed, sequence = sequence.alias_set.is_changed, entries_of(sequence)
        if is_changed and any(isinstance(each, Unknown) for each in sequence.values()):
            raise Unsupported("it is not known which keys this dict has")
    if isinstance(sequence, dict):
        values = [case for value in sequence.values() for case in cases_of(value).values()]
        if any(each is MISSING for each in values):
            raise Unsupported("this dict gains or loses keys; give it all its keys from the start")
    return sequence


def length_of(sequence: Value) -> Value:
    match sequence := _normalised(sequence):
        case View() if sequence.ndim:
            return sequence.shape[0]
        case Container() if not sequence.alias_set.is_record:
            return count_of(sequence)
        case Lazy():
            return sequence.length
        case tuple() | list() | dict() | str() | bytes():
            return len(sequence)
        case Tagged():
            return by_case(length_of, sequence)
    raise Unsupported(f"a sequence is needed here, not {described(sequence)}")


def item_of(sequence: Value, index: Value) -> Value:
    """Return a sequence's item, with no bounds check."""
    match sequence := _normalised(sequence):
        case View():
            return sequence.get(index)
        case Container():
            item = stored(sequence, index)
            return item[0] if sequence.class_ is dict and not isinstance(item, Unknown) else item
        case Lazy():
            return sequence.item(index)
        case Tagged():
            return by_case(lambda case: item_of(case, index), sequence)
    items = list(sequence)
    return select_item(items, index) if isinstance(index, Scalar) else items[index]


def items_of(sequence: Value, count: int | None = None) -> list[Value]:
    """Unroll a sequence into a list of its items. `count` is how many there must be."""
    if isinstance(sequence, Unknown) and count:
        return [sequence] * count
    if isinstance(sequence := _normalised(sequence), Tagged):
        return items_of(by_case(lambda case: tuple(items_of(case, count)), sequence), count)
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
    """Yield a sequence's items: unrolled if it is static and short, and else within a loop."""
    if isinstance(sequence, tuple | list | dict | str) and len(sequence) <= 32:
        yield from sequence
    else:
        for index in repeat(length_of(sequence)):
            with suppress(Unreachable):  # raised if the sequence is always empty
                yield item_of(sequence, index)


def select_item(items: list[Value], index: Value) -> Value:
    """Index a static list at run time.

    Each number that differs between the items is chosen by selects, or read from a table.
    """
    if not items:
        fail("an index is out of range")
    type_ = usable(reduce(widened, items), "an item that is chosen at run time")
    columns = matched(type_, *items)

    def looked_up(own: ScalarType) -> Value:
        _, found, *others = next(columns)
        if len(items) > _FEW and (own.kind is not int or own.is_within(ANY_INT32)):
            return retyped(as_array([found, *others], own.kind).get(index), own)
        for place, other in enumerate(others, 1):
            found = select(index == place, other, found)
        return typed(found, own) if isinstance(found, Scalar) else found

    return mapped(looked_up, type_, ScalarType)


def as_array(value: Value, dtype: Any = None) -> View:
    """Return a sequence or a number as an array, which may be `value` itself, or a table."""
    if isinstance(value := present(value), View):
        return value
    if isinstance(value, Tagged):
        arrays = by_case(lambda case: as_array(case, dtype), value)
        if isinstance(arrays, Tagged):
            raise Unsupported("these numbers differ in shape from one path to another")
        return arrays  # type: ignore[no-any-return]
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
    if not isinstance(value, Container | Lazy) or getattr(value, "class_", list) in (set, dict):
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
    """Return an array's rows as a sequence, whose items have the type of the items of `like`."""
    with current().inside([]):
        type_ = _any_item(like)

    def item(index: Value) -> Value:
        if not (is_number(type_) or isinstance(type_, tuple)):
            return array.get(index)
        numbers = iter(items_of(flat(array.at(index))))
        return mapped(lambda x: retyped(next(numbers), type_of(x)), type_, Scalar | Real | np.bool_)

    return Lazy(array.shape[0], item)


def _any_item(sequence: Value) -> Value:
    """Return an item at an arbitrary index, whose type therefore covers every item."""
    with suppress(Unreachable):
        return item_of(sequence, typed(0, int_between(0, LARGEST_TABLES)))
    return _NO_ITEM


def _put_row(target: View, row: Value) -> None:
    if len(shape_of(row)) != target.ndim:
        raise Unsupported("the items of an array need one shape; use np.concatenate")
    for own, wanted in zip(shape_of(row), target.shape, strict=True):
        require(own == wanted, "the items of an array differ in length")
    assign(target, fitted(row, target.dtype) if is_number(row) and is_python_number(row) else row)


def fitted(number: Value, dtype: Any) -> Value:
    """Check that an integer fits, where NumPy would raise and not wrap round."""
    if kind_for(dtype) is not int or kind_of(number) is bool:
        return number
    message = f"a number does not fit in {np.dtype(dtype)}"
    return checked(cast(number, int), bounds_of(np.dtype(dtype).type), message)


def numeric(value: Value) -> Value:
    return value if is_number(value := not_none(present(value))) else as_array(value)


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
