"""Python's built-in functions, operators and the methods of its containers, on any values."""

import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from . import numpy_library, sequences
from .arrays import View, copy, kind_for, operate, ravel
from .patterns import List
from .program import Unsupported, Value
from .scalars import (
    COMPARISONS,
    SYMBOLS,
    Scalar,
    at_most,
    binary,
    cast,
    described,
    is_number,
    least,
    negated,
    require,
)
from .sequences import Lazy, NewList, count_in, equal, item_of, items_of, length_of, numeric

_NUMBER_TYPES = bool, int, float, np.bool_, np.float32, np.float64
_NUMBER_TYPES += np.int8, np.int16, np.int32, np.int64, np.uint8, np.uint16, np.uint32  # type: ignore[assignment]


def truth(value: Value) -> Value:
    if isinstance(value, View):
        require(value.size == 1, "an array is neither true nor false; use .any() or .all()")
        value = ravel(value).get(0)
    if isinstance(value, List | Lazy):
        value = length_of(value)
    return cast(value, bool) if isinstance(value, Scalar) else bool(value)


def operation(name: str, left: Value, right: Value) -> Value:
    if name == "matmul":
        return numpy_library.dot(left, right)
    if isinstance(left, View) or isinstance(right, View):
        return operate(name, numeric(left), numeric(right))
    if is_number(left) and is_number(right):
        if name in ("truediv", "floordiv", "mod"):
            require(right != 0, "there is a division by zero")
        return binary(name, left, right)
    if name in ("eq", "ne"):
        return equal(left, right) if name == "eq" else negated(equal(left, right))
    if name == "add" and (isinstance(left, List) or isinstance(right, List)):
        return NewList([left, right])
    if name == "mul" and isinstance(left, list) and len(left) == 1 and isinstance(right, Scalar):
        return NewList([Lazy(right, lambda _: left[0])])
    if name in COMPARISONS or any(isinstance(each, Scalar | List | Lazy) for each in (left, right)):
        raise Unsupported(
            f"{SYMBOLS[name]} is not compiled for {described(left)} and {described(right)}; "
            "use it on numbers or arrays"
        )
    return getattr(operator, f"__{name}__")(left, right)


def contains(container: Value, item: Value) -> Value:
    return count_in(ravel(container) if isinstance(container, View) else container, item) > 0


def _converted(dtype: Any, value: Value = 0) -> Value:
    if dtype is bool:
        return truth(value)
    if isinstance(value, View) and dtype in (int, float):
        value = items_of(ravel(value), 1)[0]
    value = numeric(value)
    return copy(value, dtype) if isinstance(value, View) else cast(value, kind_for(dtype))


def _zip(*given: Value, strict: bool = False) -> Lazy:
    lengths = list(map(length_of, given))
    for length in lengths[1:] if strict else ():
        require(length == lengths[0], "what is zipped differs in length")
    mosts = [most for n in lengths if (most := getattr(n, "most", n)) is not None]
    length = at_most(reduce(least, lengths), min(mosts, default=None))
    return Lazy(length, lambda index: tuple(item_of(each, index) for each in given))


def _reversed(given: Value) -> Lazy:
    length = length_of(given)
    return Lazy(length, lambda index: item_of(given, length - 1 - index))


def _tuple(given: Value = ()) -> Value:
    if sequences.is_short(given):
        return tuple(items_of(given))
    kept = copy(sequences.as_array(given))
    return Lazy(kept.shape[0], lambda i: kept.get(i) if kept.ndim == 1 else _tuple(kept.get(i)))


def _round(number: Value, digits: int | None = None) -> Value:
    rounded = numpy_library.nearest(number, digits or 0)
    return cast(rounded, int) if digits is None else rounded


FUNCTIONS: dict[Any, Callable[..., Value]] = {
    **numpy_library.FUNCTIONS,
    **{dtype: partial(_converted, dtype) for dtype in _NUMBER_TYPES},
    abs: lambda number: abs(number),
    len: length_of,
    range: sequences.range_of,
    zip: _zip,
    reversed: _reversed,
    enumerate: lambda given, start=0: Lazy(
        length_of(given), lambda i: (start + i, item_of(given, i))
    ),
    tuple: _tuple,
    list: lambda given=(): NewList([given]),
    sorted: lambda given: NewList([numpy_library.FUNCTIONS[np.sort](given)]),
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
        return numpy_library.METHODS | {"tolist": FUNCTIONS[list]}
    if isinstance(owner, dict):
        return _OF_DICTS
    return _OF_SEQUENCES if isinstance(owner, tuple | list | List | Lazy) else None
