"""NumPy's array manipulation routines, which view, join and rearrange arrays."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from . import arrays, elementwise, indexing
from .arithmetic import greatest, least, position
from .arrays import View, assign, constant, dtype_of, empty, flat, max_length, positions, values_of
from .context import Unsupported, Value
from .creation import array, asarray, by_numpy_name, full, shape_from
from .indexing import along, moved_axis, transposed
from .scalars import Scalar, cast, is_known, is_number, repeat, require, select
from .sequences import as_array, is_short, items_of, length_of, numeric


def _fixed(length: Value, name: str) -> int:
    if isinstance(length, Scalar):
        raise Unsupported(f"np.{name} needs an array of a fixed length here; use a loop")
    return int(length)


def _axes(given: Value, ndim: int) -> list[int]:
    return [range(ndim)[axis] for axis in shape_from(given)]


def _or_flat(a: Value, axis: int | None) -> tuple[View, int]:
    """Return an array and its axis, flattened if the axis is None, as NumPy does."""
    a = as_array(a)
    return (flat(a), 0) if axis is None else (a, range(a.ndim)[axis])


def _resized(a: View, axis: int, length: Value) -> View:
    return empty((*a.shape[:axis], length, *a.shape[axis + 1 :]), a.dtype, like=[a])


def reshape(a: Value, *shape: Value) -> View:
    return arrays.reshape(asarray(a), shape_from(shape[0]) if len(shape) == 1 else shape)


def transpose(a: Value, *axes: Value) -> View:
    a, order = asarray(a), shape_from(axes[0]) if len(axes) == 1 else axes
    return transposed(a, order or tuple(reversed(range(a.ndim))))


def swapaxes(a: Value, axis1: int, axis2: int) -> View:
    order = list(range((a := asarray(a)).ndim))
    order[axis1], order[axis2] = order[axis2], order[axis1]
    return transposed(a, tuple(order))


def squeeze(a: Value, axis: Value = None) -> Value:
    a = asarray(a)
    if axis is None:
        axis = [n for n, length in enumerate(a.shape) if _fixed(length, "squeeze") == 1]
    dropped = _axes(axis, a.ndim)
    for each in dropped:
        require(a.shape[each] == 1, "an axis to be squeezed out does not have length 1")
    return transposed(a, tuple(n for n in range(a.ndim) if n not in dropped)).get()


def expand_dims(a: Value, axis: Value) -> Value:
    ndim = (a := asarray(a)).ndim + len(shape_from(axis))
    added = _axes(axis, ndim)
    return indexing.read(a, tuple(None if n in added else slice(None) for n in range(ndim)))


def flip(a: Value, axis: Value = None) -> Value:
    axes = range((a := asarray(a)).ndim)
    steps = [-1 if axis is None or each in _axes(axis, a.ndim) else None for each in axes]
    return indexing.read(a, tuple(slice(None, None, step) for step in steps))


def rot90(a: Value, k: Value = 1) -> Value:
    a = asarray(a)
    (rows, columns), (down, across), turns = a.shape[:2], a.strides[:2], cast(k, int) % 4
    if isinstance(turns, Scalar):
        require(rows == columns, "np.rot90 needs a square array, or a constant count")
    elif turns % 2:
        a = replace(a, shape=(columns, rows, *a.shape[2:]))
    offset = select(turns >= 2, (rows - 1) * down, 0)
    offset += select((turns == 1) | (turns == 2), (columns - 1) * across, 0)
    sign, is_odd = select(turns >= 2, -1, 1), turns % 2 == 1
    strides = sign * select(is_odd, -across, down), sign * select(is_odd, down, across)
    return replace(a, offset=a.offset + offset, strides=(*strides, *a.strides[2:]))


def diagonal(a: Value, offset: Value = 0) -> View:
    a, offset = as_array(a), cast(offset, int)
    part = indexing.read(a, (slice(greatest(-offset, 0), None), slice(greatest(offset, 0), None)))
    return View(part.offset, (least(*part.shape),), (sum(a.strides),), a.dtype, a.bases)


def diag(v: Value, k: int = 0) -> Value:
    if (v := as_array(v)).ndim > 1:
        return diagonal(v, k)
    made = full((max_length(v.size) + abs(k),) * 2, 0, v.dtype)
    assign(diagonal(made, k), v)
    return made


def _pairs(given: Value, ndim: int) -> list[list[Value]]:
    """Expand an argument of `np.pad` to a pair, before and after, for each axis."""
    if is_number(given):
        return [[given, given]] * ndim
    rows = items_of(given)
    rows = [rows] if is_number(rows[0]) else list(map(items_of, rows))
    return [row * 2 if len(row) == 1 else row for row in (rows * ndim if len(rows) == 1 else rows)]


def pad(array: Value, pad_width: Value, mode: str = "constant", constant_values: Value = 0) -> View:
    a = as_array(array)
    widths = [[cast(each, int) for each in pair] for pair in _pairs(pad_width, a.ndim)]
    for pair in widths:
        require(least(*pair) >= 0, "np.pad is given a negative width")
    if mode in ("edge", "wrap", "reflect", "symmetric"):
        for axis, pair in enumerate(widths):
            places = np.pad(np.arange(_fixed(a.shape[axis], "pad")), pair, mode)  # type: ignore[call-overload]
            a = take(a, constant(places), axis)
        return a
    if mode != "constant":
        raise Unsupported(f"np.pad is not compiled with the mode {mode!r}; use a loop")
    sides = list(zip(a.shape, widths, strict=True))
    made = empty(tuple(length + sum(pair) for length, pair in sides), a.dtype, like=[a])
    if is_number(constant_values):
        assign(made, constant_values)
    else:
        for axis, (first, last) in enumerate(_pairs(constant_values, a.ndim)):
            assign(along(made, axis, 0, widths[axis][0]), first)
            assign(along(made, axis, widths[axis][0] + a.shape[axis], widths[axis][1]), last)
    assign(replace(made.at(*[pair[0] for pair in widths]), shape=a.shape, strides=made.strides), a)
    return made


def roll(a: Value, shift: Value, axis: Value = None) -> View:
    a, shifts = as_array(a), shape_from(shift)
    if axis is None:
        rolled = _rolled(flat(a), sum(shifts), 0)
        return rolled if a.ndim == 1 else arrays.reshape(rolled, a.shape)
    axes = _axes(axis, a.ndim)
    shifts = shifts * len(axes) if len(shifts) == 1 else shifts
    for count, each in zip(shifts, axes * len(shifts) if len(axes) == 1 else axes, strict=True):
        a = _rolled(a, count, each)
    return as_array(a)


def _rolled(a: View, shift: Value, axis: int) -> View:
    made, length = empty(a.shape, a.dtype, like=[a]), a.shape[axis]
    shift = cast(shift, int) % greatest(length, 1)
    if not isinstance(shift, Scalar):
        assign(along(made, axis, shift, length - shift), along(a, axis, 0, length - shift))
        assign(along(made, axis, 0, shift), along(a, axis, length - shift, shift))
        return made
    given, rolled = moved_axis(a, axis, 0), moved_axis(made, axis, 0)
    for index in repeat(length):
        place = index - shift  # a gather is quicker than a scatter
        assign(rolled.at(index), given.at(select(place < 0, place + length, place)))
    return made


def concatenate(parts: Value, axis: int | None = 0, dtype: Any = None) -> View:
    views = [as_array(part) for part in items_of(parts)]
    views, axis = (list(map(flat, views)), 0) if axis is None else (views, axis)
    shape = list(views[0].shape)
    shape[axis] = sum(view.shape[axis] for view in views)
    made = empty(tuple(shape), dtype or np.result_type(*map(dtype_of, views)), like=views)
    rows, start = moved_axis(made, axis, 0), 0
    for view in (moved_axis(view, axis, 0) for view in views):
        for own, wanted in zip(view.shape[1:], rows.shape[1:], strict=True):
            require(own == wanted, "the shapes of two arrays do not match")
        assign(replace(rows, offset=rows.at(start).offset, shape=view.shape), view)
        start += view.shape[0]
    return made


def hstack(parts: Value) -> Value:
    views = [as_array(part) for part in items_of(parts)]
    return concatenate(views, 1 if views[0].ndim > 1 else None)


def _stacked(parts: Value, axis: int = 0) -> View:
    if axis == 0 and not is_short(parts):
        require(length_of(parts) > 0, "there is nothing to stack")
        return array(parts)
    views = [as_array(part) for part in items_of(parts)]
    is_alike = axis == 0 and all(view.is_row_major for view in views)
    return replace(moved_axis(array(views), 0, axis), has_numpy_layout=is_alike)


def _as_columns(a: Value) -> Value:
    return a if (a := array(a, copy=None, ndmin=1)).ndim > 1 else expand_dims(a, 1)


def _as_rows(a: Value) -> View:
    return array(a, copy=None, ndmin=2)


def tile(A: Value, reps: Value) -> View:
    a = array(A, copy=None, ndmin=len(counts := shape_from(reps)))
    counts = (1,) * (a.ndim - len(counts)) + tuple(cast(each, int) for each in counts)
    made = empty(tuple(n * length for n, length in zip(counts, a.shape, strict=True)), a.dtype)
    steps = [length * stride for length, stride in zip(a.shape, made.strides, strict=True)]
    tiles = replace(made, shape=(*counts, *a.shape), strides=(*steps, *made.strides))
    assign(tiles, a)
    return made


def repeated(a: Value, repeats: Value, axis: int | None = None) -> Value:
    a, axis = _or_flat(a, axis)
    if not is_number(repeats):
        if (counts := values_of(as_array(repeats))) is None:
            raise Unsupported("np.repeat takes one count, or constant counts; use a loop")
        return take(a, constant(np.arange(_fixed(a.shape[axis], "repeat")).repeat(counts)), axis)
    require((count := cast(repeats, int)) >= 0, "np.repeat is given a negative count")
    made = _resized(a, axis, a.shape[axis] * count)
    rows = moved_axis(made, axis, 0)
    shape, (stride, *strides) = (count, a.shape[axis], *rows.shape[1:]), rows.strides
    copies = replace(rows, shape=shape, strides=(stride, stride * count, *strides))
    assign(copies, moved_axis(a, axis, 0))
    return made


def take(a: Value, indices: Value, axis: int | None = None, *, mode: str = "raise") -> Value:
    (a, axis), indices = _or_flat(a, axis), numeric(indices)
    if dtype_of(indices).kind == "b":
        indices = indices + 0
    if mode == "wrap":
        indices = indices % a.shape[axis]
    elif mode == "clip":
        indices = elementwise.clip(indices, 0, a.shape[axis] - 1)
    taken = indexing.read(a, (*[slice(None)] * axis, indices))
    return arrays.copy(taken) if is_number(indices) and a.ndim > 1 else taken


def delete(arr: Value, obj: Value, axis: int | None = None) -> Value:
    a, axis = _or_flat(arr, axis)
    length = a.shape[axis]
    if is_number(obj):
        place, made = position(obj, length), _resized(a, axis, greatest(length - 1, 0))
        given, rows = moved_axis(a, axis, 0), moved_axis(made, axis, 0)
        for (index,) in positions(rows.shape[:1]):
            target = rows.at(index)
            assign(target, elementwise.where(index < place, given.get(index), given.get(index + 1)))
        return made
    places = obj if isinstance(obj, slice) else as_array(obj)
    # An empty list becomes a float array, which cannot be an index.
    if isinstance(places, View) and is_known(places.size, 0):
        return arrays.copy(a)
    known = places if isinstance(places, slice) else values_of(places)
    if known is not None and not isinstance(length, Scalar):  # so the result has a fixed length
        return take(a, constant(np.delete(np.arange(length), known)), axis)
    indexing.write(kept := full(length, True), (places,), False)
    return indexing.read(a, (*[slice(None)] * axis, kept))


def insert(arr: Value, obj: Value, values: Value, axis: int | None = None) -> View:
    if not is_number(obj):
        raise Unsupported("np.insert takes one index; call it for each")
    a, axis = _or_flat(arr, axis)
    length, place = a.shape[axis], cast(obj, int)
    require((place >= -length) & (place <= length), "an index is out of range")
    place = select(place < 0, place + length, place)
    added = moved_axis(array(values, a.dtype, copy=None, ndmin=a.ndim), 0, axis)
    made = _resized(a, axis, length + (count := added.shape[axis]))
    given, rows = moved_axis(a, axis, 0), moved_axis(made, axis, 0)
    for (index,) in positions((length,)):
        assign(rows.at(select(index < place, index, index + count)), given.at(index))
    assign(along(made, axis, place, count), added)
    return made


def array_split(ary: Value, indices_or_sections: Value, axis: int = 0) -> list[Value]:
    a, cuts = asarray(ary), indices_or_sections
    if is_number(cuts):
        each, more = divmod(_fixed(a.shape[axis], "split"), int(cuts))
        cuts = [n * each + min(n, more) for n in range(1, cuts)]
    before = [slice(None)] * range(a.ndim)[axis]
    ends = pairwise([None, *items_of(cuts), None])
    return [indexing.read(a, (*before, slice(*pair))) for pair in ends]


def split(ary: Value, indices_or_sections: Value, axis: int = 0) -> list[Value]:
    a = asarray(ary)
    if is_number(indices_or_sections):
        require(a.shape[axis] % indices_or_sections == 0, "an array does not split evenly")
    return array_split(a, indices_or_sections, axis)


def _contiguous(a: Value, dtype: Any = None) -> View:
    a = array(a, dtype, copy=None, ndmin=1)
    is_ready = a.is_contiguous and a.is_row_major
    return a if is_ready else replace(arrays.copy(a), has_numpy_layout=True)


FUNCTIONS: dict[Any, Callable[..., Value]] = {
    **by_numpy_name(reshape, transpose, swapaxes, squeeze, expand_dims, flip, rot90),
    **by_numpy_name(diagonal, diag, roll, concatenate, hstack, split, array_split),
    np.ravel: lambda a: arrays.ravel(asarray(a)),
    np.ascontiguousarray: _contiguous,
    np.atleast_1d: lambda a: array(a, copy=None, ndmin=1),
    np.atleast_2d: _as_rows,
    np.broadcast_to: lambda array, shape: arrays.broadcast(as_array(array), shape_from(shape)),
    np.moveaxis: lambda a, source, destination: moved_axis(asarray(a), source, destination),
    np.fliplr: lambda a: flip(a, 1),
    np.flipud: lambda a: flip(a, 0),
    np.vsplit: partial(split, axis=0),
    np.hsplit: lambda ary, cuts: split(a := asarray(ary), cuts, min(a.ndim - 1, 1)),
    np.vstack: lambda parts: concatenate([_as_rows(part) for part in items_of(parts)]),
    np.stack: _stacked,
    np.dstack: lambda parts: _stacked(list(map(_as_rows, items_of(parts))), -1),
    np.append: lambda arr, values, axis=None: concatenate([arr, values], axis),
}
FOLDED: dict[Any, Callable[..., Value]] = {
    **by_numpy_name(pad, tile, take, delete, insert),
    np.repeat: repeated,
    np.column_stack: lambda tup: concatenate(list(map(_as_columns, items_of(tup))), 1),
}
