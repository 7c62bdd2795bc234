"""NumPy's functions that sort, look up and count: order statistics, bins and sets."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from . import indexing, reductions
from .arithmetic import greatest, least
from .arrays import View, copy, dtype_of, empty, flat, max_length, positions
from .context import Unsupported, Value
from .creation import arange, by_numpy_name, full, shape_from, with_room
from .elementwise import clip, converted, ufunc, where
from .manipulation import concatenate
from .reductions import by_rows, reduced
from .scalars import (
    Scalar,
    Variable,
    cast,
    is_number,
    negated,
    repeat,
    require,
    select,
    type_of,
    when,
    within,
)
from .sequences import as_array, items_of, numeric

# The most items for which comparing with every item beats a sorting network or a binary search.
_LONGEST_COUNTED = 32


def _precedes(first: Value, second: Value) -> Value:
    """Return whether one number sorts before another. NaN goes last."""
    return (first < second) | ((second != second) & (first == first))


def _order(a: View) -> View:
    """Return the indices of a stable sort, by counting ranks or with a sorting network."""
    if max_length(a.size) > _LONGEST_COUNTED:
        _sort_by_network(copy(a), order := arange(a.size))
        return order
    order = empty(a.shape, int)
    for index in repeat(a.size):
        own, rank = a.get(index), Variable(0, max_length(a.size))
        for place in repeat(a.size):
            rank.value += cast(_comes_first(a.get(place), own, place < index), int)
        order.put([rank.value], index)
    return order


def _comes_first(first: Value, second: Value, wins_a_tie: Value) -> Value:
    return _precedes(first, second) | (wins_a_tie & negated(_precedes(second, first)))


def _sorted(a: View) -> Value:
    if max_length(a.size) <= _LONGEST_COUNTED:
        return indexing.read(a, (_order(a),))
    _sort_by_network(made := copy(a))
    return made


def _sort_by_network(keys: View, order: View | None = None) -> None:
    """Sort in place with a bitonic network, whose addresses are the same in every SIMD lane.

    Every exchange puts the lesser item first. So the length needs no padding to a power of two:
    exchanges with an index past the end are skipped.
    """
    length, most = keys.size, max_length(keys.size)
    for level in repeat((most - 1).bit_length()):
        half = 1 << level
        for stage in repeat(select(half < length, level + 1, 0)):
            mask = select(stage == 0, 2 * half - 1, half >> stage)
            for low in repeat(length):
                with when((low < low ^ mask) & (low ^ mask < length)):
                    high = within(low ^ mask, 0, most - 1)
                    is_earlier = order is not None and order.get(high) < order.get(low)
                    swaps = _comes_first(keys.get(high), keys.get(low), is_earlier)
                    for each in (keys,) if order is None else (keys, order):
                        first, second = each.get(low), each.get(high)
                        each.put([low], select(swaps, second, first))
                        each.put([high], select(swaps, first, second))


def sort(a: Value, axis: int | None = -1, kind: Any = None, *, stable: Any = None) -> View:
    return by_rows(_sorted, a, axis)


def argsort(a: Value, axis: int | None = -1, kind: Any = None, *, stable: Any = None) -> View:
    return by_rows(_order, a, axis)


def _floats(a: Value) -> Value:
    return a if (a := as_array(a)).kind is float else copy(a, float)


def _at_share(ordered: View, share: Value) -> Value:
    """Return the quantile `share` of sorted items, interpolating from the nearer as NumPy does."""
    last = ordered.size - 1
    below = within(cast(place := share * last, int), 0, max_length(last))
    low, high, part = ordered.get(below), ordered.get(least(below + 1, last)), place - below
    found = select(part < 0.5, low + (high - low) * part, high - (high - low) * (1 - part))
    return cast(_unless_nan(ordered, found), dtype_of(found).type)


def _unless_nan(ordered: View, found: Value) -> Value:
    last = ordered.get(greatest(ordered.size - 1, 0))
    return select(last != last, last, found)


def _median(a: View) -> Value:
    if type_of(a.size).high == 0:
        return a.dtype.type(np.nan)
    ordered, length = _sorted(flat(a)), a.size
    low, high = ordered.get(greatest(length - 1, 0) // 2), ordered.get(length // 2)
    middle = _unless_nan(ordered, select(length % 2 == 1, low, (low + high) / 2))
    return cast(select(length > 0, middle, np.nan), a.dtype.type)


def quantile(a: Value, q: Value, axis: Value = None, *, keepdims: bool = False) -> Value:
    a, q = _floats(a), numeric(q)
    require(a.size > 0, "an empty array has no quantiles")
    require(reductions.FUNCTIONS[np.all]((q >= 0) & (q <= 1)), "a quantile is not from 0 to 1")
    if axis is None and not keepdims:  # sort once for all the quantiles
        ordered = _sorted(flat(a))
        return _at_share(ordered, q) if is_number(q) else ufunc(partial(_at_share, ordered))(q)

    def at(share: Value) -> Value:
        return reduced(lambda part: _at_share(_sorted(flat(part)), share), a, axis, keepdims)

    return at(q) if is_number(q) else as_array(list(map(at, items_of(q))))


def _count_before(ordered: View, number: Value, with_equals: bool) -> Value:
    """Return where a number belongs among sorted items."""
    count = Variable(0, most := max_length(ordered.size))
    if most <= _LONGEST_COUNTED:
        for (index,) in positions(ordered.shape):
            count.value += cast(_comes_first(ordered.get(index), number, with_equals), int)
        return count.value
    for iteration in repeat(most.bit_length()):
        more = count.value + (1 << most.bit_length() - 1 >> iteration)
        with when(more <= ordered.size):
            is_before = _comes_first(ordered.get(more - 1), number, with_equals)
            count.value = select(is_before, more, count.value)
    return count.value


def searchsorted(a: Value, v: Value, side: str = "left") -> Value:
    a = as_array(a)
    return ufunc(lambda x: cast(_count_before(a, x, side == "right"), np.int64))(v)


def digitize(x: Value, bins: Value, right: bool = False) -> Value:
    bins, side = as_array(bins), "left" if right else "right"
    falls = bins.get(0) > bins.get(greatest(bins.size - 1, 0))
    found = searchsorted(bins, x, side)
    if not isinstance(falls, Scalar) and not falls:
        return found
    rising = indexing.read(bins, (slice(None, None, -1),))
    return where(falls, bins.size - searchsorted(rising, x, side), found)


def interp(x: Value, xp: Value, fp: Value, left: Value = None, right: Value = None) -> Value:
    points, values = (converted(as_array(each, float), float) for each in (xp, fp))
    require(
        (points.size == values.size) & (points.size > 0), "np.interp needs as many values as points"
    )
    last = greatest(points.size - 1, 0)

    def at(number: Value) -> Value:
        count = _count_before(points, number := cast(number, np.float64), with_equals=True)
        low, high = greatest(count - 1, 0), least(count, last)
        start, value = points.get(low), values.get(low)
        slope = (values.get(high) - value) / select(low == high, 1.0, points.get(high) - start)
        found = select((low == high) | (number == start), value, slope * (number - start) + value)
        found = found if left is None else select(count == 0, left, found)
        found = found if right is None else select(number > points.get(last), right, found)
        return cast(select(number != number, number, found), np.float64)

    return ufunc(at)(x)


def bincount(x: Value, weights: Value = None, minlength: Value = 0) -> View:
    if (x := as_array(x)).kind is float or x.ndim != 1:
        raise Unsupported("np.bincount takes a vector of integers; use .astype(int)")
    require(reductions.FUNCTIONS[np.all](x >= 0), "np.bincount is given a negative number")
    highest = reductions.FUNCTIONS[np.max](converted(x, int), initial=-1)
    length = with_room(greatest(cast(highest, int) + 1, minlength), type_of(minlength).low)
    made = full(length, 0, int if weights is None else float)
    if weights is not None:
        weights = as_array(weights)
        require(weights.size == x.size, "np.bincount needs a weight for each item")
    for index in repeat(x.size):
        place = within(cast(x.get(index), int), 0, max_length(length))
        made.put([place], made.get(place) + (1 if weights is None else weights.get(index)))
    return made


def isin(element: Value, test_elements: Value, *, invert: bool = False) -> Value:
    known = as_array(test_elements)
    return ufunc(lambda x: reductions.FUNCTIONS[np.any](known == x) ^ invert)(element)


def unique(ar: Value, *, return_counts: bool = False) -> Value:
    ordered = _sorted(flat(as_array(ar)))
    is_new = empty(ordered.shape, bool)
    for index in repeat(ordered.size):
        before = ordered.get(greatest(index - 1, 0))
        is_new.put([index], (index == 0) | _precedes(before, ordered.get(index)))
    (starts,) = indexing.nonzero(is_new)
    found = indexing.read(ordered, (starts,))
    if not return_counts:
        return found
    return found, reductions.diff(concatenate([starts, [ordered.size]]))


def _among(ar1: Value, ar2: Value, invert: bool) -> Value:
    found = unique(ar1)
    return indexing.read(found, (isin(found, ar2, invert=invert),))


def unravel_index(indices: Value, shape: Value) -> tuple[Value, ...]:
    rest, places = converted(numeric(indices), np.int64), []
    for length in reversed(shape_from(shape)):
        places.append(rest % length)
        rest = rest // length
    require(reductions.FUNCTIONS[np.all](rest == 0), "an index is out of range for the shape")
    return tuple(reversed(places))


def ravel_multi_index(multi_index: Value, dims: Value, mode: str = "raise") -> Value:
    found, lengths = np.int64(0), shape_from(dims)
    for given, length in zip(items_of(multi_index, len(lengths)), lengths, strict=True):
        index = numeric(given)
        if mode == "raise":
            is_inside = reductions.FUNCTIONS[np.all]((index >= 0) & (index < length))
            require(is_inside, "an index is out of range for the shape")
        else:
            index = index % length if mode == "wrap" else clip(index, 0, length - 1)
        found = found * length + index
    return found


FUNCTIONS: dict[Any, Callable[..., Value]] = {
    np.sort: sort,
    np.argsort: argsort,
    np.where: lambda condition, *choices: (
        where(condition, *choices) if choices else indexing.nonzero(as_array(condition))
    ),
    np.nonzero: lambda a: indexing.nonzero(as_array(a)),
    np.argwhere: lambda a: indexing.transposed(indexing.true_places(as_array(a)), (1, 0)),
    np.flatnonzero: lambda a: indexing.nonzero(flat(as_array(a)))[0],
}
FOLDED: dict[Any, Callable[..., Value]] = {
    **by_numpy_name(quantile, searchsorted, digitize, interp, bincount, isin, unique),
    **by_numpy_name(unravel_index, ravel_multi_index),
    np.median: lambda a, axis=None, *, keepdims=False: reduced(_median, _floats(a), axis, keepdims),
    np.percentile: lambda a, q, axis=None, *, keepdims=False: quantile(
        a, numeric(q) / 100, axis, keepdims=keepdims
    ),
    np.setdiff1d: lambda ar1, ar2: _among(ar1, ar2, invert=True),
    np.intersect1d: lambda ar1, ar2: converted(
        _among(a := as_array(ar1), b := as_array(ar2), invert=False),
        np.result_type(a.dtype, b.dtype),
    ),
    np.union1d: lambda ar1, ar2: unique(concatenate([ar1, ar2], None)),
}
