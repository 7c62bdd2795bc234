"""NumPy's functions that combine the entries of an array: sums, extremes and averages."""

import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from ..builder import current
from . import indexing
from .arithmetic import greatest, least
from .arrays import (
    View,
    assign,
    broadcast_loop,
    dtype_of,
    empty,
    flat,
    max_length,
    operate,
    positions,
    result_dtype,
)
from .context import Unsupported, Value
from .creation import full, shape_from
from .elementwise import FUNCTIONS as ELEMENTWISE
from .elementwise import converted, fmax, fmin, isclose, maximum, minimum, where
from .indexing import along, moved_axis, transposed
from .manipulation import concatenate
from .scalars import Scalar, Variable, cast, is_known, is_number, repeat, require, select, when
from .sequences import as_array

_SUMS = 8  # the partial sums that NumPy's pairwise summation keeps
_LONGEST_BLOCK = 128  # the most entries that NumPy sums without splitting them in half
_LONGEST_PAIRWISE = 2048  # the most entries summed in NumPy's order; more would take too much code


def reduced(
    of_all: Callable[[View], Value], a: Value, axis: Value = None, keepdims: bool = False
) -> Value:
    """Reduce everything, or along some axes."""
    every = range((a := as_array(a)).ndim)
    axes = sorted(every if axis is None else [every[each] for each in shape_from(axis)])
    kept = [each for each in every if each not in axes]
    if not kept and not keepdims:
        return of_all(a)
    rows = transposed(a, (*kept, *axes))
    if kept and kept[-1] == every[-1] and a.is_row_major and not is_known(a.shape[-1], 1):
        rows = _InOrder(**vars(rows))
    dtype = result_dtype(lambda: of_all(rows.at(*[0] * len(kept))))
    made = empty(rows.shape[: len(kept)], dtype, like=[a])
    for indices in positions(made.shape):
        made.put(indices, of_all(rows.at(*indices)))
    parts = tuple(None if each in axes else slice(None) for each in every)
    return indexing.read(made, parts) if keepdims else made


class _InOrder(View):
    """A view whose entries NumPy adds one by one, since its inner loop runs over another axis."""


def _along(of_all: Callable[..., Value]) -> Callable[..., Value]:
    return lambda a, axis=None, *, keepdims=False: reduced(of_all, a, axis, keepdims)


def _typed(of_all: Callable[..., Value]) -> Callable[..., Value]:
    """Make a reduction that takes a dtype."""

    def reduction(
        a: Value, axis: Value = None, dtype: Any = None, *, keepdims: bool = False
    ) -> Value:
        if dtype is None:
            return reduced(of_all, a, axis, keepdims)
        return converted(reduced(of_all, converted(as_array(a), dtype), axis, keepdims), dtype)

    return reduction


def _spread(finish: Callable[[Value], Value], skips_nan: bool = False) -> Callable[..., Value]:
    def reduction(
        a: Value, axis: Value = None, dtype: Any = None, *, ddof: Value = 0, keepdims: bool = False
    ) -> Value:
        def of_all(part: Value) -> Value:
            count = cast(_count(part == part), int) if skips_nan else part.size
            squares = (part - (_nan_mean if skips_nan else mean)(part)) ** 2
            squares = where(part == part, squares, 0) if skips_nan else squares
            return finish(_share(total(as_array(squares)), greatest(count - ddof, 0)))

        return _typed(of_all)(a, axis, dtype, keepdims=keepdims)

    return reduction


def _extreme(keep: Callable[[Value, Value], Value]) -> Callable[..., Value]:
    def reduction(
        a: Value, axis: Value = None, *, keepdims: bool = False, initial: Value = None
    ) -> Value:
        def of_all(part: View) -> Value:
            first = _first(part) if initial is None else cast(initial, part.dtype.type)
            return _folded(part, first, keep)

        return reduced(of_all, a, axis, keepdims)

    return reduction


def _folded(a: View, first: Value, combine: Callable[..., Value], most: int | None = None) -> Value:
    so_far = Variable(first, most)
    for (cell,) in broadcast_loop(a.shape, a):
        so_far.value = combine(so_far.value, cell.get())
    return so_far.value


def _accumulator(a: View) -> Any:
    return a.dtype.type if a.kind is float else np.int64


def total(a: View) -> Value:
    if a.kind is bool:
        return _count(a)
    if a.kind is int or not current().is_precise:
        return _folded(a, _accumulator(a)(0), operator.add)
    if isinstance(a, _InOrder) or isinstance(a.size, Scalar) or a.size > _LONGEST_PAIRWISE:
        return _folded(a, a.dtype.type(0), _added)
    return _pairwise_total(flat(a))


def _added(first: Value, second: Value) -> Value:
    return cast(first + second, dtype_of(second).type)


def _pairwise_total(a: View) -> Value:
    """Add floats in the order of NumPy's pairwise summation, so that the rounding matches."""
    if (length := a.size) < _SUMS:
        return _folded(a, a.dtype.type(0), _added)
    if length > _LONGEST_BLOCK:
        half = length // 2 // _SUMS * _SUMS
        halves = along(a, 0, 0, half), along(a, 0, half, length - half)
        return _added(*map(_pairwise_total, halves))
    sums = [Variable(a.get(index)) for index in range(_SUMS)]
    for iteration in repeat(length // _SUMS - 1):
        for index, own in enumerate(sums):
            own.value = _added(own.value, a.get((iteration + 1) * _SUMS + index))
    parts = [each.value for each in sums]
    while len(parts) > 1:
        parts = list(map(_added, parts[::2], parts[1::2]))
    return reduce(_added, map(a.get, range(length - length % _SUMS, length)), parts[0])


def _share(whole: Value, count: Value) -> Value:
    """Divide as NumPy's averages do, where 0 / 0 is NaN, and a float32 stays float32."""
    with np.errstate(invalid="ignore", divide="ignore"):
        share = whole / cast(count, float)
    return cast(share, dtype_of(share).type)


def mean(a: View) -> Value:
    return _share(total(a), a.size)


def _nan_mean(a: Value) -> Value:
    return _share(_nan_total(a), _count(a == a))


def _nan_total(a: View) -> Value:
    return total(as_array(where(a == a, a, False)))


def _product(a: View) -> Value:
    class_ = _accumulator(a)
    return _folded(a, class_(1), lambda so_far, x: cast(so_far * x, class_))


def _any(a: View) -> Value:
    return _folded(a, np.False_, lambda so_far, x: so_far | cast(x, bool))


def _all(a: View) -> Value:
    return _folded(a, np.True_, lambda so_far, x: so_far & cast(x, bool))


def _count(a: View) -> Value:
    count = _folded(a, 0, lambda so_far, x: so_far + cast(x, bool), max_length(a.size))
    return cast(count, np.int64)


def _first(a: View) -> Value:
    require(a.size > 0, "an empty array has no least or greatest item")
    return a.get(*[0] * a.ndim)


def _place_of_best(beats: Callable[[Value, Value], Value], a: View) -> Value:
    """Return the index of the least or greatest entry. The first NaN beats every number."""
    entries, best, place = flat(a), Variable(_first(a)), Variable(0, max_length(a.size))
    for (index,) in positions(entries.shape):
        number, so_far = entries.get(index), best.value
        with when(beats(number, so_far) | ((number != number) & (so_far == so_far))):
            best.value, place.value = number, index
    return cast(place.value, np.int64)


def by_rows(of_row: Callable[[View], View], a: Value, axis: int | None = -1) -> View:
    """Apply a length-preserving function of a vector along an axis, or to the flat array."""
    if (a := as_array(a)).ndim == 1 or axis is None:
        return of_row(flat(a))
    rows = moved_axis(a, axis, -1)
    made = empty(a.shape, result_dtype(lambda: of_row(rows.at(*[0] * (a.ndim - 1)))), like=[a])
    for indices in positions(rows.shape[:-1]):
        assign(moved_axis(made, axis, -1).at(*indices), of_row(rows.at(*indices)))
    return made


def _running(
    combine: Callable[..., Value], a: Value, axis: int | None = None, dtype: Any = None
) -> View:
    """Return the cumulative results. Sums and products widen integers, unless given a dtype."""

    def of_row(row: View) -> View:
        class_ = _accumulator(row) if combine in (operator.add, operator.mul) else row.dtype.type
        made = empty(row.shape, dtype or class_)
        so_far = Variable(made.dtype.type(0))
        for (index,) in positions(row.shape):
            number = cast(row.get(index), made.dtype.type)
            later = cast(combine(so_far.value, number), made.dtype.type)
            so_far.value = select(index == 0, number, later)
            made.put([index], so_far.value)
        return made

    return by_rows(of_row, a, axis)


def average(
    a: Value, axis: Value = None, weights: Value = None, *, keepdims: bool = False
) -> Value:
    if weights is None:
        return reduced(mean, a, axis, keepdims)
    a, weights = as_array(a), as_array(weights)
    if weights.ndim != a.ndim:
        if axis is None or weights.ndim != 1:
            raise Unsupported("weights need the array's shape, or else one dimension and axis=")
        weights = moved_axis(indexing.read(weights, (..., *[None] * (a.ndim - 1))), 0, axis)
    dtype = np.result_type(a.dtype, weights.dtype, *[float] * (a.kind is not float))
    weights = converted(weights, dtype)
    for each in range(a.ndim) if axis is None else shape_from(axis):
        require(weights.shape[each] == a.shape[each], "the shapes of two arrays do not match")
    whole = reduced(total, weights, axis, keepdims)
    require(
        _all(as_array(whole != 0)), "the weights of an average add up to 0", may_be_rounding=True
    )
    return reduced(total, a * weights, axis, keepdims) / whole


def diff(
    a: Value, n: int = 1, axis: int = -1, prepend: Value = None, append: Value = None
) -> Value:
    a = as_array(a)
    if n and not (prepend is None and append is None):
        edge = list(a.shape)
        edge[axis] = 1
        parts = [each for each in (prepend, a, append) if each is not None]
        a = concatenate([full(edge, x) if is_number(x) else x for x in parts], axis)
    for _ in range(n):
        count = greatest(a.shape[axis] - 1, 0)
        earlier, later = along(a, axis, 0, count), along(a, axis, 1, count)
        a = operate("ne" if a.kind is bool else "sub", later, earlier)
    return a


def dot(a: Value, b: Value) -> Value:
    a, b = as_array(a), as_array(b)
    if not (0 < a.ndim <= 2 and 0 < b.ndim <= 2):
        raise Unsupported("only vectors and matrices are compiled for dot and @")
    require(a.shape[-1] == b.shape[0], "the shapes of two arrays do not match")
    products = indexing.read(a, (..., None)) * b if b.ndim == 2 else a * b
    return reduced(lambda row: cast(total(row), products.dtype.type), products, a.ndim - 1)


def array_equal(a: Value, b: Value) -> Value:
    a, b = as_array(a), as_array(b)
    if a.ndim != b.ndim:
        return False
    same = Variable(reduce(operator.and_, map(operator.eq, a.shape, b.shape), True))
    for indices in positions(tuple(map(least, a.shape, b.shape))):
        same.value &= a.get(*indices) == b.get(*indices)
    return same.value


def _allclose(
    a: Value, b: Value, rtol: Value = 1e-5, atol: Value = 1e-8, equal_nan: bool = False
) -> Value:
    return cast(_all(as_array(isclose(a, b, rtol, atol, equal_nan))), bool)


FUNCTIONS: dict[Any, Callable[..., Value]] = {
    np.sum: _typed(total),
    np.mean: _typed(mean),
    np.prod: _typed(_product),
    np.var: _spread(lambda variance: variance),
    np.std: _spread(ELEMENTWISE[np.sqrt]),
    np.any: _along(_any),
    np.all: _along(_all),
    np.count_nonzero: _along(_count),
    **dict.fromkeys([np.min, np.amin], _extreme(minimum)),
    **dict.fromkeys([np.max, np.amax], _extreme(maximum)),
    np.argmin: _along(partial(_place_of_best, operator.lt)),
    np.argmax: _along(partial(_place_of_best, operator.gt)),
    np.cumsum: partial(_running, operator.add),
    np.array_equal: array_equal,
    **dict.fromkeys([np.dot, np.matmul], dot),
}
FOLDED: dict[Any, Callable[..., Value]] = {
    np.nansum: _typed(_nan_total),
    np.nanmean: _typed(_nan_mean),
    np.nanvar: _spread(lambda variance: variance, skips_nan=True),
    np.nanstd: _spread(ELEMENTWISE[np.sqrt], skips_nan=True),
    np.nanmin: _extreme(fmin),
    np.nanmax: _extreme(fmax),
    np.ptp: _along(lambda a: FUNCTIONS[np.max](a) - FUNCTIONS[np.min](a)),
    np.cumprod: partial(_running, operator.mul),
    np.average: average,
    np.diff: diff,
    np.allclose: _allclose,
}
for _ufunc, _combine, _whole in (
    (np.add, operator.add, np.sum),
    (np.multiply, operator.mul, np.prod),
    (np.minimum, minimum, np.min),
    (np.maximum, maximum, np.max),
):
    FOLDED[_ufunc.accumulate] = lambda a, axis=0, combine=_combine: _running(combine, a, axis)
    FOLDED[_ufunc.reduce] = lambda a, axis=0, whole=_whole: FUNCTIONS[whole](a, axis)
FOLDED[np.logical_or.reduce] = lambda a, axis=0: reduced(_any, a, axis)
FOLDED[np.logical_and.reduce] = lambda a, axis=0: reduced(_all, a, axis)
