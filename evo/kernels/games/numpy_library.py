"""NumPy's functions, on views. Each has NumPy's name and the arguments that games use."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from . import arrays, indexing
from .arrays import View, assign, copy, elementwise, empty, positions, ravel, together
from .indexing import transposed
from .program import Unsupported, Value
from .scalars import (
    SYMBOLS,
    Scalar,
    Variable,
    applied,
    at_most,
    cast,
    greatest,
    is_number,
    kind_of,
    least,
    most_of,
    negated,
    repeat,
    require,
    select,
    when,
    widest,
)
from .sequences import as_array, items_of, numeric

FUNCTIONS: dict[Any, Callable[..., Value]] = {}


def _numpys(function: Callable[..., Value]) -> Callable[..., Value]:
    FUNCTIONS[getattr(np, function.__name__.strip("_"))] = function
    return function


def floor(number: Value) -> Value:
    whole = cast(number, int)
    return whole - (whole > number)


def nearest(number: Value, decimals: int = 0) -> Value:
    if kind_of(number) is not float:
        return number
    return applied("maths.nearest_whole", number * 10**decimals) / 10**decimals


_ON_NUMBERS: dict[Any, Callable[..., Value]] = {
    np.abs: abs,
    np.negative: lambda x: -x,
    np.square: lambda x: x * x,
    np.sign: lambda x: cast(cast(x > 0, int) - (x < 0), kind_of(x)),
    np.floor: lambda x: cast(floor(x), kind_of(x)),
    np.ceil: lambda x: cast(-floor(-x), kind_of(x)),
    np.rint: nearest,
    np.minimum: least,
    np.maximum: greatest,
    np.logical_not: negated,
    np.logical_and: lambda a, b: cast(a, bool) & cast(b, bool),
    np.logical_or: lambda a, b: cast(a, bool) | cast(b, bool),
    np.logical_xor: lambda a, b: cast(a, bool) ^ cast(b, bool),
    **dict.fromkeys([np.isnan, math.isnan], lambda x: x != x),
    **dict.fromkeys([np.isfinite, math.isfinite], lambda x: abs(x) < math.inf),
    **dict.fromkeys([np.fabs, math.fabs], lambda x: abs(cast(x, float))),
    **dict.fromkeys([np.radians, np.deg2rad, math.radians], lambda x: x * (math.pi / 180)),
    **dict.fromkeys([np.degrees, np.rad2deg, math.degrees], lambda x: x * (180 / math.pi)),
    math.floor: floor,
    math.ceil: lambda x: -floor(-x),
    math.trunc: lambda x: cast(x, int),
}
for _name in [
    "sin",
    "cos",
    "tanh",
    "tan",
    "asin",
    "acos",
    "atan",
    "atan2",
    "sqrt",
    "exp",
    "log",
    "log2",
    "log10",
    "log1p",
    "hypot",
    "copysign",
    "pow",
]:
    _call = partial(
        applied, f"maths.{_name}" if _name in ("sin", "cos", "tanh") else f"math.{_name}"
    )
    _ON_NUMBERS[getattr(math, _name)] = _call
    if _name != "pow":
        _ON_NUMBERS[getattr(np, _name.replace("a", "arc", _name.startswith("a")))] = _call
FUNCTIONS |= {
    function: lambda *given, on_numbers=on_numbers: elementwise(on_numbers, *map(numeric, given))
    for function, on_numbers in _ON_NUMBERS.items()
}
_OPERATORS = np.add, np.subtract, np.multiply, np.divide, np.floor_divide, np.mod
FUNCTIONS |= {
    function: lambda a, b, name=name: arrays.operate(name, numeric(a), numeric(b))
    for function, name in [*zip(_OPERATORS, SYMBOLS, strict=False), (np.power, "pow")]
}


def _shape(given: Value) -> arrays.Shape:
    return (given,) if is_number(given) else tuple(items_of(given))


@_numpys
def full(shape: Value, fill_value: Value, dtype: Any = None) -> View:
    fill = numeric(fill_value)
    made = empty(_shape(shape), getattr(fill, "kind", type(fill)) if dtype is None else dtype)
    assign(made, fill)
    return made


@_numpys
def full_like(a: Value, fill_value: Value, dtype: Any = None) -> View:
    a = as_array(a)
    return full(a.shape, fill_value, a.dtype if dtype is None else dtype)  # type: ignore[no-any-return]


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
    return copy(made, dtype) if made is a or arrays.CONSTANT in made.bases else made


@_numpys
def asarray(a: Value, dtype: Any = None) -> Value:
    is_ready = isinstance(a, View) and (dtype is None or a.dtype == dtype)
    return a if is_ready else array(a, dtype)


@_numpys
def where(condition: Value, *choices: Value) -> Value:
    if not choices:
        return indexing.nonzero(as_array(condition))
    return elementwise(select, *map(numeric, (condition, *choices)))


@_numpys
def clip(a: Value, a_min: Value, a_max: Value) -> Value:
    for bound, keep in (a_min, greatest), (a_max, least):
        a = a if bound is None else elementwise(keep, numeric(a), numeric(bound))
    return a


@_numpys
def reshape(a: Value, *shape: Value) -> View:
    return arrays.reshape(as_array(a), _shape(shape[0]) if len(shape) == 1 else shape)


@_numpys
def transpose(a: Value, *axes: Value) -> View:
    a, order = as_array(a), _shape(axes[0]) if len(axes) == 1 else axes
    return transposed(a, order or tuple(reversed(range(a.ndim))))


@_numpys
def moveaxis(a: Value, source: int, destination: int) -> View:
    order = list(range((a := as_array(a)).ndim))
    order.insert(destination % a.ndim, order.pop(source))
    return transposed(a, tuple(order))


@_numpys
def flip(a: Value, axis: int | None = None) -> Value:
    axes = range((a := as_array(a)).ndim)
    steps = [-1 if axis is None or each == axes[axis] else None for each in axes]
    return indexing.read(a, tuple(slice(None, None, step) for step in steps))


@_numpys
def rot90(a: Value, k: Value = 1) -> Value:
    a = as_array(a)
    (rows, columns), (down, across), turns = a.shape[:2], a.strides[:2], k % 4
    if isinstance(turns, Scalar):
        require(rows == columns, "only a square can be turned by a count that depends on the game")
    elif turns % 2:
        a = replace(a, shape=(columns, rows, *a.shape[2:]))
    offset = select(turns >= 2, (rows - 1) * down, 0)
    offset += select((turns == 1) | (turns == 2), (columns - 1) * across, 0)
    sign, is_odd = select(turns >= 2, -1, 1), turns % 2 == 1
    strides = sign * select(is_odd, -across, down), sign * select(is_odd, down, across)
    return replace(a, offset=a.offset + offset, strides=(*strides, *a.strides[2:]))


@_numpys
def diagonal(a: Value, offset: Value = 0) -> View:
    a = as_array(a)
    part = indexing.read(a, (slice(greatest(-offset, 0), None), slice(greatest(offset, 0), None)))
    length = at_most(least(*part.shape), min(map(most_of, a.shape)))
    return View(part.offset, (length,), (sum(a.strides),), a.dtype, a.bases)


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
    return made


def _as_rows(a: Value) -> Value:
    return a if (a := as_array(a)).ndim > 1 else indexing.read(a, (None,))


@_numpys
def roll(a: Value, shift: Value, axis: int | None = None) -> View:
    a = as_array(a)
    if axis is None:
        return arrays.reshape(roll(ravel(a), shift, 0), a.shape)
    made = empty(a.shape, a.dtype)
    given, rolled = moveaxis(a, axis, 0), moveaxis(made, axis, 0)
    length = given.shape[0]
    shift = shift % greatest(length, 1)
    for index in repeat(length):
        place = index + shift
        assign(rolled.at(select(place < length, place, place - length)), given.at(index))
    return made


@_numpys
def concatenate(parts: Value, axis: int | None = 0, dtype: Any = None) -> View:
    views = [as_array(part) for part in items_of(parts)]
    views = [ravel(view) if axis is None else moveaxis(view, axis, 0) for view in views]
    lengths = [view.shape[0] for view in views]
    shape = at_most(sum(lengths), sum(map(most_of, lengths))), *views[0].shape[1:]
    made, start = empty(shape, dtype or np.result_type(*(view.dtype for view in views))), 0
    for view, length in zip(views, lengths, strict=True):
        assign(replace(made, offset=made.at(start).offset, shape=(length, *shape[1:])), view)
        start += length
    return moveaxis(made, 0, axis or 0)  # type: ignore[no-any-return]


@_numpys
def hstack(parts: Value) -> Value:
    views = [as_array(part) for part in items_of(parts)]
    return concatenate(views, 1 if views[0].ndim > 1 else None)


@_numpys
def arange(*given: Value, dtype: Any = None) -> Value:
    if len(given) != 1 or kind_of(given[0]) is float:
        raise Unsupported("give np.arange constants, and add to what it makes")
    made = empty(given, dtype or int)
    for index in repeat(given[0]):
        made.put([index], index)
    return made


def _along(of_all: Callable[[View], Value]) -> Callable[..., Value]:
    """A reduction of everything, or along one axis."""

    def reduction(a: Value, axis: int | None = None) -> Value:
        a = as_array(a)
        if axis is None or a.ndim == 1:
            return of_all(a)
        a = moveaxis(a, axis, -1)
        for indices in positions(a.shape[:-1]):
            result = of_all(a.at(*indices))
            made = empty(a.shape[:-1], kind_of(result))
            made.put(indices, result)
        return made

    return reduction


def _folded(a: View, first: Value, combine: Callable[[Value, Value], Value]) -> Value:
    so_far = Variable(first)
    for (cell,) in together(a.shape, a):
        so_far.value = combine(so_far.value, cell.get())
    return so_far.value


def _total(a: View) -> Value:
    return _folded(a, widest(a.kind, int)(0), lambda so_far, x: so_far + x)


def _first(a: View) -> Value:
    require(a.size > 0, "an empty array has no least or greatest item")
    return a.get(*[0] * a.ndim)


def _place_of_best(a: View, beats: Callable[[Value, Value], Value]) -> Value:
    flat, best, place = ravel(a), Variable(_first(a)), Variable(0)
    for index in repeat(flat.size):
        with when(beats(number := flat.get(index), best.value)):
            best.value, place.value = number, index
    return place.value


_REDUCTIONS: dict[Any, Callable[[View], Value]] = {
    np.sum: _total,
    np.mean: lambda a: _total(a) / a.size,
    np.prod: lambda a: _folded(a, widest(a.kind, int)(1), lambda so_far, x: so_far * x),
    np.any: lambda a: _folded(a, False, lambda so_far, x: so_far | cast(x, bool)),
    np.all: lambda a: _folded(a, True, lambda so_far, x: so_far & cast(x, bool)),
    np.count_nonzero: lambda a: _folded(a, 0, lambda so_far, x: so_far + cast(x, bool)),
    **dict.fromkeys([np.min, np.amin], lambda a: _folded(a, _first(a), least)),
    **dict.fromkeys([np.max, np.amax], lambda a: _folded(a, _first(a), greatest)),
    np.argmin: lambda a: _place_of_best(a, lambda x, best: x < best),
    np.argmax: lambda a: _place_of_best(a, lambda x, best: x > best),
}
FUNCTIONS |= {function: _along(of_all) for function, of_all in _REDUCTIONS.items()}
FUNCTIONS[np.linalg.norm] = lambda a, axis=None: FUNCTIONS[np.sqrt](
    FUNCTIONS[np.sum](FUNCTIONS[np.square](a), axis)
)


@_numpys
def cumsum(a: Value) -> View:
    flat = ravel(as_array(a))
    made, total = empty(flat.shape, kind := widest(flat.kind, int)), Variable(kind(0))
    for index in repeat(flat.size):
        total.value += flat.get(index)
        made.put([index], total.value)
    return made


@_numpys
def argsort(a: Value) -> View:
    """Stable: each item goes after those that are less, and its equals before it."""
    if (a := as_array(a)).ndim != 1:
        raise Unsupported("only an array of one axis can be sorted")
    order = full(a.shape, 0)
    for index in repeat(a.size):
        own, rank = a.get(index), Variable(0)
        for other in repeat(a.size):
            rank.value += (a.get(other) < own) | ((a.get(other) == own) & (other < index))
        order.put([rank.value], index)
    return order  # type: ignore[no-any-return]


@_numpys
def dot(a: Value, b: Value) -> Value:
    a, b = as_array(a), as_array(b)
    if not (0 < a.ndim <= 2 and 0 < b.ndim <= 2):
        raise Unsupported("only vectors and matrices can be multiplied so")
    require(a.shape[-1] == b.shape[0], "the shapes of two arrays do not match")
    products = indexing.read(a, (..., None)) * b if b.ndim == 2 else a * b
    return FUNCTIONS[np.sum](products, a.ndim - 1)


@_numpys
def array_equal(a: Value, b: Value) -> Value:
    a, b = as_array(a), as_array(b)
    if a.ndim != b.ndim:
        return False
    pairs = list(zip(a.shape, b.shape, strict=True))
    same = Variable(sum(own != other for own, other in pairs) == 0)
    for indices in positions(tuple(least(*pair) for pair in pairs)):
        same.value &= a.get(*indices) == b.get(*indices)
    return same.value


FUNCTIONS |= {
    np.copy: lambda a: array(a),
    np.ravel: lambda a: ravel(as_array(a)),
    np.ndim: lambda a: len(arrays.shape_of(numeric(a))),
    np.shape: lambda a: arrays.shape_of(numeric(a)),
    np.round: lambda a, decimals=0: elementwise(lambda x: nearest(x, decimals), numeric(a)),
    np.fliplr: lambda a: flip(a, 1),
    np.flipud: lambda a: flip(a, 0),
    np.trace: lambda a: _total(diagonal(a)),
    np.vstack: lambda parts: concatenate([_as_rows(part) for part in items_of(parts)]),
    np.stack: lambda parts, axis=0: moveaxis(array(parts), 0, axis),
    np.dstack: lambda parts: moveaxis(array(parts), 0, -1),
    np.append: lambda a, values: concatenate([a, values], None),
    np.nonzero: lambda a: indexing.nonzero(as_array(a)),
    np.argwhere: lambda a: indexing.argwhere(as_array(a)),
    np.flatnonzero: lambda a: indexing.nonzero(ravel(as_array(a)))[0],
    np.sort: lambda a: indexing.read(as_array(a), (argsort(a),)),
    np.matmul: dot,
}
_METHODS = """all any argmax argmin argsort clip copy cumsum diagonal dot max mean min nonzero prod
    ravel reshape round sum trace transpose"""
METHODS: dict[str, Callable[..., Value]] = {
    **{name: FUNCTIONS[getattr(np, name)] for name in _METHODS.split()},
    "astype": lambda a, dtype: (
        copy(a, dtype) if isinstance(a, View) else cast(a, arrays.kind_for(dtype))
    ),
    "flatten": lambda a: ravel(copy(a)),
    "fill": lambda a, value: assign(a, value),
    "item": lambda a: a if is_number(a) else items_of(ravel(a), 1)[0],
}
