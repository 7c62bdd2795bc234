"""Equality, identity, ordering and membership tests, for values of any type."""

import dataclasses
from collections import deque
from functools import reduce
from operator import and_, or_
from types import FunctionType
from typing import Any

import numpy as np

from ..builder import current
from .arrays import View, flat, note_change, operate
from .characters import Characters
from .containers import ConstantContainer, Lazy
from .context import Unsupported, Value
from .dataframes import Dates
from .handlers import NO_ITEM
from .scalars import (
    Scalar,
    Variable,
    cast,
    checked,
    described,
    is_number,
    negated,
    repeat,
    require,
    select,
    type_of,
    when,
)
from .sequences import each_item, is_object, item_of, items_of, length_of, numeric
from .unions import by_case, is_case
from .unknown import Conflict
from .values import Container, Persistent, Tagged, holds, parts_of, sites_of

_SHORT = 32  # the most items for which a comparison is unrolled


def class_of(value: Value) -> Any:
    """Return the Python class of a value that is not a number."""
    if isinstance(value, Container | ConstantContainer | Persistent):
        return value.class_
    if isinstance(value, View | Lazy):
        return np.ndarray if isinstance(value, View) else tuple
    return next((each for each in (list, dict) if isinstance(value, each)), type(value))


def is_constant(value: Value) -> bool:
    return not holds(value, Scalar | View | Container | Tagged | Lazy | Conflict)


def identical(left: Value, right: Value) -> Value:
    """Compile `left is right`."""
    if isinstance(left, Conflict) or isinstance(right, Conflict):
        raise Unsupported("an operand of this comparison is not known")
    if isinstance(left, Tagged) and _is_atom(right):
        return is_case(left, lambda case: case is right)
    if isinstance(left, Tagged) or isinstance(right, Tagged):
        return by_case(identical, left, right)
    if isinstance(left, Container) and isinstance(right, Container):
        return left.alias_set is right.alias_set and left.cells.offset == right.cells.offset
    if is_number(left) and type(right) is bool:
        classes = type_of(left).classes
        if bool not in classes or classes == {bool}:
            return bool in classes and left == right
    elif _is_atom(left) or _is_atom(right):
        return left is right
    elif is_number(left) and type(right) is int:  # IntEnum members are held as plain integers
        return cast(left == right, bool)
    raise Unsupported(f"`is` is not compiled for {described(left)}; use ==")


def equal(left: Value, right: Value) -> Value:
    """Compile `left == right` to one boolean, for numbers or for whole containers and objects."""
    if is_number(left) and is_number(right):
        return cast(left == right, bool)
    if isinstance(right, Tagged) and not isinstance(left, Tagged):
        left, right = right, left
    if isinstance(left, Tagged):
        if all(_is_atom(x) and not _own_equality(x) for x in (right, *left.cases.values())):
            return is_case(left, lambda case: case == right)
        return by_case(equal, left, right)
    if isinstance(left, Conflict) or isinstance(right, Conflict):
        raise Unsupported("an operand of this comparison is not known")
    if isinstance(left, Dates) != isinstance(right, Dates) and not (left is None or right is None):
        raise Unsupported("a date is compared only with another from the data; compare its parts")
    if isinstance(left, Characters) or isinstance(right, Characters):
        raise Unsupported("arrays compare item by item; use == and .all()")
    if np.ndarray in (class_of(left), class_of(right)):
        return _equal_arrays(left, right)
    for one, other in (left, right), (right, left):
        if compare := _own_equality(one):
            return compare(one, other)
    if is_object(left) or is_object(right) or _is_atom(left) or _is_atom(right):
        return left == right if _is_atom(left) and _is_atom(right) else _is_same(left, right)
    kinds = [_kind_of_container(each) for each in (left, right)]
    if kinds[0] is None or kinds[0] is not kinds[1]:
        return False
    if kinds[0] is dict:
        return _equal_dicts(left, right)
    lengths = length_of(left), length_of(right)
    if all(isinstance(n, int) and n <= _SHORT for n in lengths) and kinds[0] is not set:
        if lengths[0] != lengths[1]:
            return False
        return reduce(and_, map(equal, items_of(left), items_of(right)), True)
    same = Variable(lengths[0] == lengths[1])
    for index in repeat(select(same.value, lengths[0], 0)):
        with when(True):  # absorbs Unreachable if the sequence is always empty
            own = item_of(left, index)
            is_set = kinds[0] is set
            same.value &= place_in(right, own) >= 0 if is_set else equal(own, item_of(right, index))
    return same.value


def precedes(left: Value, right: Value, or_equals: bool) -> Value:
    """Compile `<` or `<=` for numbers, or lexicographically for sequences of fixed lengths."""
    if is_number(left) and is_number(right):
        return cast(left <= right if or_equals else left < right, bool)
    if is_constant((left, right)):
        return left <= right if or_equals else left < right
    if isinstance(left, Tagged) or isinstance(right, Tagged):
        return by_case(lambda one, other: precedes(one, other, or_equals), left, right)
    if not all(_kind_of_container(each) in (tuple, list) for each in (left, right)):
        raise Unsupported(f"{described(left)} and {described(right)} cannot be put in order")
    first, second = items_of(left), items_of(right)
    found: Value = precedes(len(first), len(second), or_equals)
    for own, other in reversed(list(zip(first, second, strict=False))):
        found = select(equal(own, other), found, precedes(own, other, False))
    return found


def count_in(sequence: Value, wanted: Value) -> Value:
    if isinstance(sequence, tuple | list | dict | str) and len(sequence) <= _SHORT:
        return sum(equal(item, wanted) for item in sequence)
    count = Variable(0, type_of(length_of(sequence)).high)
    for item in each_item(sequence):
        count.value += equal(item, wanted)
    return count.value


def place_in(sequence: Value, wanted: Value) -> Value:
    """Return the index of the first item that equals another, or -1."""
    finder = sequence.place_of if isinstance(sequence, ConstantContainer) else None
    if finder and (found := finder(wanted)) is not None:
        return found
    is_static = isinstance(sequence, tuple | list | dict)
    if is_static and (len(sequence) <= _SHORT or is_constant(wanted)):
        found = -1
        for index, item in reversed(list(enumerate(sequence))):
            found = select(equal(item, wanted), index, found)
        return found
    first = Variable(-1, type_of(length := length_of(sequence)).high)
    for index in repeat(length):
        with when(True):  # absorbs Unreachable if the sequence is always empty
            is_first = equal(item_of(sequence, index), wanted) & (first.value < 0)
            first.value = select(is_first, index, first.value)
    return first.value


def found_at(place: Value, message: str = NO_ITEM) -> Value:
    """Check that a search found its item, and return the index."""
    return checked(place, (0, max(type_of(place).high, 0)), message)


def has_item(sequence: Value, wanted: Value) -> Value:
    if isinstance(sequence, str | bytes):
        return by_case(lambda part: part in sequence, wanted)
    if isinstance(sequence, View):
        return count_in(flat(operate("eq", sequence, numeric(wanted))), True) > 0
    if isinstance(sequence, tuple | list) and len(sequence) <= _SHORT:
        return reduce(or_, (equal(item, wanted) for item in sequence), False)
    return place_in(sequence, wanted) >= 0


def _is_atom(value: Value) -> bool:
    """Return whether a value is a constant with no parts, such as None, a string or an enum."""
    return parts_of(value) is None and not (is_number(value) or isinstance(value, Lazy | Conflict))


def _is_same(left: Value, right: Value) -> Value:
    return isinstance(left, Container) and isinstance(right, Container) and identical(left, right)


def _kind_of_container(value: Value) -> type | None:
    if is_number(value):
        return None
    kinds = tuple, list, deque, set, dict
    return next((each for each in kinds if issubclass(class_of(value), each)), None)


def _own_equality(value: Value) -> Any:
    """Return the comparison of a dataclass, or of a class that has `__eq__`."""
    if is_number(value) or isinstance(value, tuple | type):
        return None
    method, program = class_of(value).__eq__, current()
    if not isinstance(method, FunctionType):
        return None

    def by_fields(one: Value, other: Value) -> Value:
        if class_of(one) is not class_of(other):
            return False
        names = [each.name for each in dataclasses.fields(class_of(one)) if each.compare]
        return equal(*(tuple(program.call(getattr, x, n) for n in names) for x in (one, other)))

    def by_method(one: Value, other: Value) -> Value:
        result = program.call(method, one, other)
        return by_case(lambda case: case is not NotImplemented and cast(case, bool), result)

    is_generated = method.__code__.co_filename == "<string>"
    return by_fields if is_generated and dataclasses.is_dataclass(class_of(value)) else by_method


def _equal_arrays(left: Value, right: Value) -> Value:
    if _is_atom(left) or _is_atom(right):
        if isinstance(left, View) or isinstance(right, View):
            return False
    elif isinstance(left, View) or isinstance(right, View):
        same = operate("eq", numeric(left), numeric(right))
        # Python's containers skip the comparison if both sides are the same array. Compiled code
        # cannot, so only arrays of one item are allowed.
        require(same.size == 1, "arrays compare item by item; use np.array_equal")
        return cast(flat(same).get(0), bool)
    note_change(site for each in (left, right) for site in _attributes_of(each))
    raise Unsupported("an array of strings can only be indexed; compare its items one by one")


def _attributes_of(value: Value) -> Any:
    """Return the sites of the attributes that hold a constant array of strings.

    Such an array can be compared only after those attributes have become state.
    """
    return sites_of(value) if class_of(value) is np.ndarray else ()


def _equal_dicts(left: Value, right: Value) -> Value:
    """Compare two dicts, by inlining `_differ`."""
    return negated(current().call(_differ, left, right))


def _differ(left: Any, right: Any) -> bool:
    if len(left) != len(right):
        return True
    return any(key not in right or right[key] != value for key, value in left.items())
