"""Python's built-in functions, operators and the methods of its containers, on any values."""

import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from . import elementwise, numpy_library, reductions, sequences
from .action import Action, is_of_tuples
from .arithmetic import COMPARISONS, SYMBOLS, binary, least
from .arrays import View, copy, flat, operate
from .context import Unsupported, Value
from .iterators import LazyIterator
from .patterns import UNKNOWN, List, Listed
from .scalars import (
    Scalar,
    Variable,
    any_of,
    cast,
    described,
    is_number,
    is_pythons,
    kind_of,
    negated,
    repeat,
    require,
    when,
)
from .sequences import Lazy, NewList, count_in, equal, item_of, items_of, length_of, numeric

_NUMBER_TYPES = bool, int, float, np.bool_, np.float32, np.float64
_NUMBER_TYPES += np.int8, np.int16, np.int32, np.int64, np.uint8, np.uint16, np.uint32  # type: ignore[assignment]


def truth(value: Value) -> Value:
    if value is UNKNOWN:
        return Variable(any_of(bool)).value
    if isinstance(value, View):
        require(value.size == 1, "an array is neither true nor false; use .any() or .all()")
        value = flat(value).get(0)
    if isinstance(value, List | Lazy):
        value = length_of(value)
    return cast(value, bool) if isinstance(value, Scalar) else bool(value)


def unwrapped(value: Value) -> Value:
    return sequences.as_array(value) if isinstance(value, Action) else value


def operation(name: str, left: Value, right: Value) -> Value:
    if not is_of_tuples(name, left, right):
        left, right = unwrapped(left), unwrapped(right)
    if name == "matmul":
        return reductions.dot(left, right)
    if isinstance(left, View) or isinstance(right, View):
        return operate(name, numeric(left), numeric(right))
    if is_number(left) and is_number(right):
        return binary(name, left, right)
    if name in ("eq", "ne"):
        return equal(left, right) if name == "eq" else negated(equal(left, right))
    if name == "add" and (isinstance(left, List) or isinstance(right, List)):
        return NewList([left, right])
    if name == "mul" and isinstance(left, list) and len(left) == 1 and isinstance(right, Scalar):
        return NewList([Lazy(sequences.range_of(right).length, lambda _: left[0])])
    if name in COMPARISONS or any(isinstance(each, Scalar | List | Lazy) for each in (left, right)):
        raise Unsupported(
            f"{SYMBOLS[name]} is not compiled for {described(left)} and {described(right)}; "
            "use it on numbers or arrays"
        )
    if name == "mul" and max(each for each in (0, left, right) if is_number(each)) > 2**20:
        raise Unsupported("this sequence is too long; use an array")
    return getattr(operator, f"__{name}__")(left, right)


def contains(container: Value, item: Value) -> Value:
    return count_in(flat(container) if isinstance(container, View) else container, item) > 0


def _converted(class_: Any, value: Value = 0) -> Value:
    if class_ is bool:
        return truth(value)
    if isinstance(value, View) and class_ in (int, float):
        value = items_of(flat(value), 1)[0]
    if isinstance(value := numeric(value), View):
        return numpy_library.asarray(value, class_)
    return cast(sequences.fitted(value, class_) if is_pythons(value) else value, class_)


def _zip(*given: Value, strict: bool = False) -> Lazy:
    lengths = list(map(length_of, given))
    for length in lengths[1:] if strict else ():
        require(length == lengths[0], "what is zipped differs in length")
    return LazyIterator(reduce(least, lengths), lambda i: tuple(item_of(each, i) for each in given))


def _reversed(given: Value) -> Lazy:
    length = length_of(given)
    return LazyIterator(length, lambda index: item_of(given, length - 1 - index))


def _tuple(given: Value = ()) -> Value:
    if sequences.is_short(given):
        return tuple(items_of(given))
    return sequences.items_in(copy(sequences.as_array(given)), like=given)


def _sorted(given: Value, reverse: bool = False) -> NewList:
    if (numbers := sequences.as_array(given)).ndim > 1:
        raise Unsupported("only numbers can be sorted; use np.argsort on their keys")
    items = sequences.items_in(numpy_library.FUNCTIONS[np.sort](numbers), like=given)
    return NewList([_reversed(items) if reverse else items])


def _rearrange(owner: Value, order: Callable[[Value], Value]) -> None:
    items = order(sequences.changeable(owner))
    for index in repeat(length_of(owner)):
        with when(True):  # an empty list has no item to give
            sequences.set_item(owner, index, item_of(items, index))


def _plain_list(array: Value) -> Value:
    if is_number(array):
        return cast(array, kind_of(array))
    if array.ndim > 1:
        return [Listed(items_of(*_plain_list(row).sources)) for row in items_of(array)]
    return NewList([Lazy(array.shape[0], lambda index: _plain_list(array.get(index)))])


def _round(number: Value, digits: int | None = None) -> Value:
    rounded = elementwise.nearest(number, digits or 0)
    return cast(rounded, int) if digits is None else rounded


FUNCTIONS: dict[Any, Callable[..., Value]] = {
    **numpy_library.FUNCTIONS,
    **{class_: partial(_converted, class_) for class_ in _NUMBER_TYPES},
    abs: lambda number: abs(unwrapped(number)),
    len: length_of,
    range: sequences.range_of,
    zip: _zip,
    reversed: _reversed,
    enumerate: lambda given, start=0: LazyIterator(
        length_of(given), lambda i: (cast(start, int) + i, item_of(given, i))
    ),
    tuple: _tuple,
    list: lambda given=(): NewList([given]),
    sorted: _sorted,
    round: _round,
    pow: partial(operation, "pow"),
    divmod: lambda a, b: (operation("floordiv", a, b), a % b),
}
_OF_SEQUENCES: dict[str, Callable[..., Value]] = {
    "index": sequences.index_in,
    "count": count_in,
    "copy": FUNCTIONS[list],
    "append": lambda owner, item: sequences.insert(owner, None, item),
    "insert": sequences.insert,
    "extend": sequences.extend,
    "clear": lambda owner: sequences.changeable(owner).cells.put([0], 0),
    "reverse": lambda owner: _rearrange(owner, lambda own: _reversed(_tuple(own))),
    "sort": lambda owner, reverse=False: _rearrange(
        owner, lambda own: _sorted(own, reverse).sources[0]
    ),
    "pop": sequences.pop,
    "remove": lambda owner, item: sequences.pop(owner, sequences.index_in(owner, item)),
}
_OF_DICTS: dict[str, Callable[..., Value]] = {
    "keys": lambda owner: tuple(owner),
    "values": lambda owner: tuple(owner.values()),
    "items": lambda owner: tuple(owner.items()),
    "get": lambda owner, key, default=None: item_of(
        (default, *owner.values()), sum((n + 1) * equal(own, key) for n, own in enumerate(owner))
    ),
}


def methods_of(owner: Value) -> dict[str, Callable[..., Value]] | None:
    if isinstance(owner, View) or is_number(owner):
        return numpy_library.METHODS | {"tolist": _plain_list}
    if isinstance(owner, dict):
        return _OF_DICTS
    return _OF_SEQUENCES if isinstance(owner, tuple | list | List | Lazy) else None
