"""NumPy's functions that make and arrange arrays. Each has NumPy's name and its usual arguments."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from . import arrays, elementwise, indexing, reductions
from .arithmetic import greatest, least
from .arrays import View, assign, copy, dtype_of, empty, flat, most_of, positions
from .context import Unsupported, Value
from .elementwise import ufunc
from .indexing import moved_axis, transposed
from .scalars import Scalar, cast, is_number, kind_of, repeat, require, select
from .sequences import as_array, items_of, numeric

FUNCTIONS: dict[Any, Callable[..., Value]] = elementwise.FUNCTIONS | reductions.FUNCTIONS


def _numpys(function: Callable[..., Value]) -> Callable[..., Value]:
    FUNCTIONS[getattr(np, function.__name__)] = function
    return function


def _shape(given: Value) -> arrays.Shape:
    return (given,) if is_number(given) else tuple(items_of(given))


@_numpys
def full(shape: Value, fill_value: Value, dtype: Any = None) -> View:
    fill = numeric(fill_value)
    made = empty(_shape(shape), dtype_of(fill) if dtype is None else dtype)
    assign(made, fill)
    return made


@_numpys
def full_like(a: Value, fill_value: Value, dtype: Any = None) -> View:
    a = as_array(a)
    made: View = full(a.shape, fill_value, a.dtype if dtype is None else dtype)
    return replace(made, is_laid_as_numpys=a.is_row_major)


for _fill, _plain, _like in (
    (0, np.zeros, np.zeros_like),
    (1, np.ones, np.ones_like),
    (0, np.empty, np.empty_like),
):
    FUNCTIONS[_plain] = lambda shape, dtype=float, fill=_fill: full(shape, fill, dtype)
    FUNCTIONS[_like] = lambda a, dtype=None, fill=_fill: full_like(a, fill, dtype)


@_numpys
def array(a: Value, dtype: Any = None) -> View:
    made = as_array(a, dtype)
    return copy(made, dtype) if made is a or min(made.bases) < 0 else made


@_numpys
def asarray(a: Value, dtype: Any = None) -> Value:
    is_ready = isinstance(a, View) and (dtype is None or a.dtype == dtype)
    return a if is_ready else array(a, dtype)


@_numpys
def where(condition: Value, *choices: Value) -> Value:
    if not choices:
        return indexing.nonzero(as_array(condition))
    return ufunc(elementwise.either)(condition, *choices)


@_numpys
def clip(a: Value, a_min: Value = None, a_max: Value = None) -> Value:
    for bound, keep in (a_min, elementwise.maximum), (a_max, elementwise.minimum):
        a = a if bound is None else ufunc(keep)(a, bound)
    return a


@_numpys
def reshape(a: Value, *shape: Value) -> View:
    return arrays.reshape(asarray(a), _shape(shape[0]) if len(shape) == 1 else shape)


@_numpys
def transpose(a: Value, *axes: Value) -> View:
    a, order = asarray(a), _shape(axes[0]) if len(axes) == 1 else axes
    return transposed(a, order or tuple(reversed(range(a.ndim))))


@_numpys
def flip(a: Value, axis: int | None = None) -> Value:
    axes = range((a := asarray(a)).ndim)
    steps = [-1 if axis is None or each == axes[axis] else None for each in axes]
    return indexing.read(a, tuple(slice(None, None, step) for step in steps))


@_numpys
def rot90(a: Value, k: Value = 1) -> Value:
    a = asarray(a)
    (rows, columns), (down, across), turns = a.shape[:2], a.strides[:2], cast(k, int) % 4
    if isinstance(turns, Scalar):
        require(
            rows == columns, "only a square can be turned by a count that is known only in play"
        )
    elif turns % 2:
        a = replace(a, shape=(columns, rows, *a.shape[2:]))
    offset = select(turns >= 2, (rows - 1) * down, 0)
    offset += select((turns == 1) | (turns == 2), (columns - 1) * across, 0)
    sign, is_odd = select(turns >= 2, -1, 1), turns % 2 == 1
    strides = sign * select(is_odd, -across, down), sign * select(is_odd, down, across)
    return replace(a, offset=a.offset + offset, strides=(*strides, *a.strides[2:]))


@_numpys
def diagonal(a: Value, offset: Value = 0) -> View:
    a, offset = as_array(a), cast(offset, int)
    part = indexing.read(a, (slice(greatest(-offset, 0), None), slice(greatest(offset, 0), None)))
    return View(part.offset, (least(*part.shape),), (sum(a.strides),), a.dtype, a.bases)


@_numpys
def diag(v: Value, k: int = 0) -> Value:
    if (v := as_array(v)).ndim > 1:
        return diagonal(v, k)
    made = full((most_of(v.size) + abs(k),) * 2, 0, v.dtype)
    assign(diagonal(made, k), v)
    return made


@_numpys
def pad(array: Value, pad_width: int, constant_values: Value = 0) -> Value:
    a = as_array(array)
    if not is_number(pad_width):
        raise Unsupported("np.pad takes one width for all sides; or assign into a larger array")
    made = full([length + 2 * pad_width for length in a.shape], constant_values, a.dtype)
    indexing.write(made, tuple(slice(pad_width, pad_width + length) for length in a.shape), a)
    return replace(made, is_laid_as_numpys=a.is_row_major)


def _as_rows(a: Value) -> Value:
    return a if (a := as_array(a)).ndim > 1 else indexing.read(a, (None,))


@_numpys
def roll(a: Value, shift: Value, axis: int | None = None) -> View:
    a = as_array(a)
    if axis is None and a.ndim > 1:
        return arrays.reshape(roll(flat(a), shift, 0), a.shape)
    made = empty(a.shape, a.dtype, like=[a])
    given, rolled = moved_axis(a, axis or 0, 0), moved_axis(made, axis or 0, 0)
    length = given.shape[0]
    shift = cast(shift, int) % greatest(length, 1)
    for index in repeat(length):
        place = index + shift
        assign(rolled.at(select(place < length, place, place - length)), given.at(index))
    return made


@_numpys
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


@_numpys
def hstack(parts: Value) -> Value:
    views = [as_array(part) for part in items_of(parts)]
    return concatenate(views, 1 if views[0].ndim > 1 else None)


@_numpys
def arange(*given: Value, dtype: Any = None) -> Value:
    if len(given) != 1 or kind_of(given[0]) is float:
        raise Unsupported("give np.arange constants, and add to what it makes")
    made = empty((greatest(cast(given[0], int), 0),), dtype or int)
    for (index,) in positions(made.shape):
        made.put([index], index)
    return made


@_numpys
def cross(a: Value, b: Value) -> Value:
    a, b = items_of(as_array(a), 3), items_of(as_array(b), 3)
    if not is_number(a[0]) or not is_number(b[0]):
        raise Unsupported("np.cross takes two vectors; use a loop")
    return as_array([a[i - 2] * b[i - 1] - a[i - 1] * b[i - 2] for i in range(3)])


def _stacked(parts: Value, axis: int = 0) -> View:
    views = [as_array(part) for part in items_of(parts)]
    is_alike = axis == 0 and all(view.is_row_major for view in views)
    return replace(moved_axis(array(views), 0, axis), is_laid_as_numpys=is_alike)


FUNCTIONS |= {
    np.copy: lambda a: array(a),
    np.ravel: lambda a: arrays.ravel(asarray(a)),
    np.ndim: lambda a: len(arrays.shape_of(numeric(a))),
    np.shape: lambda a: arrays.shape_of(numeric(a)),
    np.isscalar: is_number,
    np.broadcast_shapes: lambda *shapes: arrays.common_shape((), *map(_shape, shapes)),
    np.moveaxis: lambda a, source, destination: moved_axis(asarray(a), source, destination),
    np.fliplr: lambda a: flip(a, 1),
    np.flipud: lambda a: flip(a, 0),
    np.trace: lambda a: reductions.total(diagonal(a)),
    np.outer: lambda a, b: indexing.read(flat(as_array(a)), (..., None)) * flat(as_array(b)),
    np.vstack: lambda parts: concatenate([_as_rows(part) for part in items_of(parts)]),
    np.stack: _stacked,
    np.dstack: lambda parts: _stacked(list(map(_as_rows, items_of(parts))), -1),
    np.append: lambda a, values: concatenate([a, values], None),
    np.nonzero: lambda a: indexing.nonzero(as_array(a)),
    np.argwhere: lambda a: transposed(indexing.true_places(as_array(a)), (1, 0)),
    np.flatnonzero: lambda a: indexing.nonzero(flat(as_array(a)))[0],
}
_METHODS = """all any argmax argmin argsort clip cumsum diagonal dot max mean min nonzero prod ravel
    reshape round std sum trace transpose var"""
METHODS: dict[str, Callable[..., Value]] = {
    **{name: FUNCTIONS[getattr(np, name)] for name in _METHODS.split()},
    "astype": lambda a, dtype: (
        copy(a, dtype) if isinstance(a, View) else cast(a, np.dtype(dtype).type)
    ),
    "copy": lambda a: a if is_number(a) else replace(copy(a), is_laid_as_numpys=True),
    "flatten": lambda a: arrays.flatten(as_array(a)),
    "fill": lambda a, value: assign(a, value),
    "item": lambda a: cast(number := items_of(flat(as_array(a)), 1)[0], kind_of(number)),
}
