"""NumPy's array creation routines, with NumPy's names and usual arguments."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from . import arrays, elementwise, indexing
from .arithmetic import greatest
from .arrays import View, assign, common_shape, dtype_of, empty, positions, shape_of
from .context import LARGEST_MEMORY, Value
from .scalars import Scalar, cast, checked, is_number, kind_of, require, select, type_of
from .sequences import as_array, items_of, numeric

_LONGEST_UNBOUNDED = 1024


def by_numpy_name(*functions: Callable[..., Value]) -> dict[Any, Callable[..., Value]]:
    """Map each of NumPy's functions to the given implementation with the same name."""
    return {getattr(np, each.__name__): each for each in functions}


def shape_from(given: Value) -> arrays.Shape:
    return (given,) if is_number(given) else tuple(items_of(given))


def with_room(length: Value, at_least: int = 0) -> Value:
    """Limit a length that has no useful bound, so that its array can be allocated statically."""
    if not isinstance(length, Scalar) or length.type.high <= LARGEST_MEMORY:
        return length
    most = max(_LONGEST_UNBOUNDED, at_least)
    message = f"an array whose length is known only at run time has over {most:,} items"
    return checked(length, (0, most), message)


def full(shape: Value, fill_value: Value, dtype: Any = None) -> View:
    fill = numeric(fill_value)
    made = empty(shape_from(shape), dtype_of(fill) if dtype is None else dtype)
    assign(made, fill)
    return made


def full_like(a: Value, fill_value: Value, dtype: Any = None) -> View:
    a = as_array(a)
    made: View = full(a.shape, fill_value, a.dtype if dtype is None else dtype)
    return replace(made, has_numpy_layout=a.is_row_major)


def array(a: Value, dtype: Any = None, *, copy: bool | None = True, ndmin: int = 0) -> View:
    made = as_array(a, dtype)
    is_ready = not copy and (dtype is None or made.dtype == dtype)
    if not is_ready if made is a else min(made.bases) < 0:
        made = arrays.copy(made, dtype)
    return indexing.read(made, (None,) * (ndmin - made.ndim)) if ndmin > made.ndim else made


def asarray(a: Value, dtype: Any = None, *, copy: bool | None = None) -> View:
    return array(a, dtype, copy=copy)


def arange(start: Value, stop: Value = None, step: Value = 1, dtype: Any = None) -> View:
    start, stop = (0, start) if stop is None else (start, stop)
    kind = float if float in map(kind_of, (start, stop, step)) else int
    start, stop, step = (cast(each, kind) for each in (start, stop, step))
    require(step != 0, "the step of np.arange is 0")
    if kind is float:
        length = elementwise.FUNCTIONS[math.ceil]((stop - start) / step)
    else:
        length = stop - start if type_of(step)[1:] == (1, 1) else -((start - stop) // step)
    made = empty((with_room(greatest(length, 0)),), dtype or kind)
    # NumPy converts the first two items to the dtype, and uses their difference as the step.
    if made.kind is not kind or kind is float:
        start, second = (cast(cast(x, made.dtype.type), made.kind) for x in (start, start + step))
        step = second - start
    for (index,) in positions(made.shape):
        made.put([index], start + index * step)
    return made


def linspace(
    start: Value, stop: Value, num: Value = 50, endpoint: bool = True, *, dtype: Any = None
) -> View:
    start, stop, num = numeric(start) * 1.0, numeric(stop) * 1.0, cast(num, int)
    require(num >= 0, "np.linspace is asked for a negative number of items")
    step = (stop - start) / greatest(num - endpoint, 1)
    shape = common_shape(shape_of(start), shape_of(stop))
    made = empty((with_room(num), *shape), dtype_of(step))
    for (index,) in positions(made.shape[:1]):
        is_end = endpoint & (index == num - 1) & (index > 0)
        assign(made.at(index), elementwise.where(is_end, stop, index * step + start))
    is_whole = dtype is not None and np.dtype(dtype).kind in "iu"
    return asarray(elementwise.FUNCTIONS[np.floor](made) if is_whole else made, dtype)


def eye(N: Value, M: Value = None, k: Value = 0, dtype: Any = float) -> View:
    made = empty((N, N if M is None else M), dtype)
    for row, column in positions(made.shape):
        made.put((row, column), column == row + k)
    return made


def _triangle(m: Value, keeps: Callable[[Value], Value]) -> View:
    made = array(m)
    for indices in positions(made.shape):
        made.put(indices, select(keeps(indices[-1] - indices[-2]), made.get(*indices), False))
    return made


def meshgrid(*axes: Value, indexing: str = "xy") -> tuple[View, ...]:
    rows, order = [arrays.flat(as_array(each)) for each in axes], list(range(len(axes)))
    if indexing == "xy":
        order[:2] = order[1::-1]
    shape = tuple(rows[number].size for number in order)
    return tuple(
        arrays.copy(
            replace(row, shape=shape, strides=tuple(row.strides[0] * (n == own) for n in order))
        )
        for own, row in enumerate(rows)
    )


FUNCTIONS: dict[Any, Callable[..., Value]] = {
    **by_numpy_name(full, full_like, array, asarray),
    np.copy: lambda a: array(a),
    np.asanyarray: asarray,
}
for _fill, _plain, _like in (
    (0, np.zeros, np.zeros_like),
    (1, np.ones, np.ones_like),
    (0, np.empty, np.empty_like),
):
    FUNCTIONS[_plain] = lambda shape, dtype=float, fill=_fill: full(shape, fill, dtype)
    FUNCTIONS[_like] = lambda a, dtype=None, fill=_fill: full_like(a, fill, dtype)

FOLDED: dict[Any, Callable[..., Value]] = {
    **by_numpy_name(arange, linspace, eye, meshgrid),
    np.identity: lambda n, dtype=float: eye(n, dtype=dtype),
    np.tril: lambda m, k=0: _triangle(m, lambda above: above <= k),
    np.triu: lambda m, k=0: _triangle(m, lambda above: above >= k),
}
