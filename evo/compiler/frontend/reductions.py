"""NumPy's functions that combine the entries of an array: sums, extremes, products and sorting."""

import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from . import indexing
from .arithmetic import least
from .arrays import View, assign, dtype_given, empty, flat, most_of, positions, together
from .context import Unsupported, Value
from .elementwise import FUNCTIONS as ELEMENTWISE
from .elementwise import maximum, minimum
from .indexing import moved_axis
from .scalars import Variable, cast, repeat, require, when
from .sequences import as_array


def _along(of_all: Callable[[View], Value]) -> Callable[..., Value]:
    """Make a reduction of everything, or along one axis."""

    def reduction(a: Value, axis: int | None = None) -> Value:
        a = as_array(a)
        if axis is None or a.ndim == 1:
            return of_all(a)
        rows = moved_axis(a, axis, -1)
        dtype = dtype_given(lambda: of_all(rows.at(*[0] * (a.ndim - 1))))
        made = empty(rows.shape[:-1], dtype, like=[a])
        for indices in positions(made.shape):
            made.put(indices, of_all(rows.at(*indices)))
        return made

    return reduction


def _folded(a: View, first: Value, combine: Callable[..., Value], most: int | None = None) -> Value:
    so_far = Variable(first, most)
    for (cell,) in together(a.shape, a):
        so_far.value = combine(so_far.value, cell.get())
    return so_far.value


def _accumulator(a: View) -> Any:
    return a.dtype.type if a.kind is float else np.int64


def total(a: View) -> Value:
    return _count(a) if a.kind is bool else _folded(a, _accumulator(a)(0), operator.add)


def _count(a: View) -> Value:
    count = _folded(a, 0, lambda so_far, x: so_far + cast(x, bool), most_of(a.size))
    return cast(count, np.int64)


def _first(a: View) -> Value:
    require(a.size > 0, "an empty array has no least or greatest item")
    return a.get(*[0] * a.ndim)


def _place_of_best(beats: Callable[[Value, Value], Value], a: View) -> Value:
    """The first NaN beats every number."""
    entries, best, place = flat(a), Variable(_first(a)), Variable(0, most_of(a.size))
    for (index,) in positions(entries.shape):
        number, so_far = entries.get(index), best.value
        with when(beats(number, so_far) | ((number != number) & (so_far == so_far))):
            best.value, place.value = number, index
    return cast(place.value, np.int64)


def _variance(a: View) -> Value:
    return total((a - total(a) / a.size) ** 2) / a.size


def _by_rows(of_row: Callable[[View], View], a: Value, axis: int | None = -1) -> View:
    """Apply a function from a vector to one as long, along an axis or else to all the entries."""
    if (a := as_array(a)).ndim == 1 or axis is None:
        return of_row(flat(a))
    rows = moved_axis(a, axis, -1)
    made = empty(a.shape, dtype_given(lambda: of_row(rows.at(*[0] * (a.ndim - 1)))), like=[a])
    for indices in positions(rows.shape[:-1]):
        assign(moved_axis(made, axis, -1).at(*indices), of_row(rows.at(*indices)))
    return made


def _running_total(a: View) -> View:
    made, so_far = empty(a.shape, _accumulator(a)), Variable(_accumulator(a)(0))
    for (index,) in positions(a.shape):
        so_far.value += a.get(index)
        made.put([index], so_far.value)
    return made


def _order(a: View) -> View:
    """Each item goes after those that are less, and after its equals that come before it."""
    order = empty(a.shape, int)
    for index in repeat(a.size):
        own, rank = a.get(index), Variable(0, most_of(a.size))
        for place in repeat(a.size):
            other = a.get(place)
            is_less = (other < own) | ((own != own) & (other == other))  # NaN goes last
            is_equal = (other == own) | ((own != own) & (other != other))
            rank.value += cast(is_less | (is_equal & (place < index)), int)
        order.put([rank.value], index)
    return order


def dot(a: Value, b: Value) -> Value:
    a, b = as_array(a), as_array(b)
    if not (0 < a.ndim <= 2 and 0 < b.ndim <= 2):
        raise Unsupported("only vectors and matrices can be multiplied so")
    require(a.shape[-1] == b.shape[0], "the shapes of two arrays do not match")
    products = indexing.read(a, (..., None)) * b if b.ndim == 2 else a * b
    return _along(lambda row: cast(total(row), products.dtype.type))(products, a.ndim - 1)


def array_equal(a: Value, b: Value) -> Value:
    a, b = as_array(a), as_array(b)
    if a.ndim != b.ndim:
        return False
    same = Variable(reduce(operator.and_, map(operator.eq, a.shape, b.shape), True))
    for indices in positions(tuple(map(least, a.shape, b.shape))):
        same.value &= a.get(*indices) == b.get(*indices)
    return same.value


_OF_ALL: dict[Any, Callable[[Value], Value]] = {
    np.sum: total,
    np.mean: lambda a: total(a) / a.size,
    np.var: _variance,
    np.std: lambda a: ELEMENTWISE[np.sqrt](_variance(a)),
    np.linalg.norm: lambda a: ELEMENTWISE[np.sqrt](
        total(a**2 if a.kind is float else (a * 1.0) ** 2)
    ),
    np.prod: lambda a: _folded(a, _accumulator(a)(1), operator.mul),
    np.any: lambda a: _folded(a, np.False_, lambda so_far, x: so_far | cast(x, bool)),
    np.all: lambda a: _folded(a, np.True_, lambda so_far, x: so_far & cast(x, bool)),
    np.count_nonzero: _count,
    **dict.fromkeys([np.min, np.amin], lambda a: _folded(a, _first(a), minimum)),
    **dict.fromkeys([np.max, np.amax], lambda a: _folded(a, _first(a), maximum)),
    np.argmin: partial(_place_of_best, operator.lt),
    np.argmax: partial(_place_of_best, operator.gt),
}
FUNCTIONS: dict[Any, Callable[..., Value]] = {
    **{function: _along(of_all) for function, of_all in _OF_ALL.items()},
    np.linalg.norm: lambda a, *, axis=None: _along(_OF_ALL[np.linalg.norm])(a, axis),
    np.cumsum: lambda a, axis=None: _by_rows(_running_total, a, axis),
    np.argsort: lambda a, axis=-1, kind=None: _by_rows(_order, a, axis),
    np.sort: partial(_by_rows, lambda row: indexing.read(row, (_order(row),))),
    np.array_equal: array_equal,
    **dict.fromkeys([np.dot, np.matmul], dot),
}
