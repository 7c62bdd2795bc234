"""The gradients of NumPy's own functions, which is what lets them take traced arrays."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from operator import itemgetter
from typing import Any, cast

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from ..arrays import Array
from .tracing import OVERRIDES, Function, Step, Traced, operation, plain

Axes = int | tuple[int, ...] | None

# The derivative of y = f(x).
_DERIVATIVES: dict[Any, Callable[[Array, Array], Array | int]] = {
    np.negative: lambda x, y: -1,
    np.absolute: lambda x, y: np.sign(x),
    np.square: lambda x, y: 2 * x,
    np.sqrt: lambda x, y: 0.5 / y,
    np.exp: lambda x, y: y,
    np.log: lambda x, y: 1 / x,
    np.log1p: lambda x, y: 1 / (1 + x),
    np.sin: lambda x, y: np.cos(x),
    np.cos: lambda x, y: -np.sin(x),
    np.tanh: lambda x, y: 1 - y * y,
}

# The gradients of x and of y, from the gradient g of z = f(x, y). A tie is shared.
_GRADIENT_PAIRS: dict[Any, tuple[Function, Function]] = {
    np.add: (lambda g, x, y, z: g, lambda g, x, y, z: g),
    np.subtract: (lambda g, x, y, z: g, lambda g, x, y, z: -g),
    np.multiply: (lambda g, x, y, z: g * y, lambda g, x, y, z: g * x),
    np.divide: (lambda g, x, y, z: g / y, lambda g, x, y, z: -g * z / y),
    np.power: (
        lambda g, x, y, z: g * y * x ** (y - 1 + (y == 0)),
        lambda g, x, y, z: g * z * np.log(x + (x == 0)),
    ),
    np.maximum: (
        lambda g, x, y, z: _extremum_gradient(g, z, x, y),
        lambda g, x, y, z: _extremum_gradient(g, z, y, x),
    ),
    np.minimum: (
        lambda g, x, y, z: _extremum_gradient(g, z, x, y),
        lambda g, x, y, z: _extremum_gradient(g, z, y, x),
    ),
}

_WITHOUT_GRADIENT = (
    *(np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal),
    *(np.isfinite, np.isnan, np.sign, np.floor, np.argmax, np.argmin, np.argsort),
    *(np.shape, np.ndim, np.zeros_like, np.ones_like),
)


def _overrides(*functions: Any) -> Callable[[Function], Function]:
    def register(override: Function) -> Function:
        OVERRIDES.update(dict.fromkeys(functions, override))
        return override

    return register


def _unary(function: Any, derivative: Callable[[Array, Array], Array | int]) -> Function:
    def step(x: Array) -> Step:
        y = function(x)
        return y, {"x": lambda g: g * derivative(x, y)}

    step.__name__ = function.__name__
    return operation(step)


def _binary(function: Any, in_x: Function, in_y: Function) -> Function:
    def step(x: Array, y: Array) -> Step:
        x, y = (np.asarray(item) if isinstance(item, list | tuple) else item for item in (x, y))
        z = function(x, y)
        return z, {"x": lambda g: in_x(g, x, y, z), "y": lambda g: in_y(g, x, y, z)}

    step.__name__ = function.__name__
    return operation(step)


def _constant(function: Any) -> Function:
    return lambda *args, **keywords: function(
        *(item.value if isinstance(item, Traced) else item for item in args), **keywords
    )


def _extremum_gradient(g: Array, winner: Array, own: Array, other: Array) -> Array:
    return np.where(own == winner, np.where(other == winner, g / 2, g), 0)


OVERRIDES.update({function: _unary(function, rule) for function, rule in _DERIVATIVES.items()})
OVERRIDES.update({function: _binary(function, *pair) for function, pair in _GRADIENT_PAIRS.items()})
OVERRIDES.update({function: _constant(function) for function in _WITHOUT_GRADIENT})


@_overrides(np.matmul)
@operation
def matmul(x: Array, y: Array) -> Step:
    x, y = plain(x), plain(y)
    z = x @ y
    # A vector counts as one row on the left, and as one column on the right.
    left, right = x[None] if x.ndim == 1 else x, y[:, None] if y.ndim == 1 else y
    batch = np.broadcast_shapes(left.shape[:-2], right.shape[:-2])
    shape = (*batch, left.shape[-2], right.shape[-1])

    def in_y(g: Array) -> Array:
        gradient = left.swapaxes(-1, -2) @ g.reshape(shape)
        return gradient[..., 0] if y.ndim == 1 else gradient

    return z, {"x": lambda g: g.reshape(shape) @ right.swapaxes(-1, -2), "y": in_y}


@_overrides(np.where)
@operation
def where(condition: Array, x: Array, y: Array) -> Step:
    rules = {"x": lambda g: np.where(condition, g, 0), "y": lambda g: np.where(condition, 0, g)}
    return np.where(condition, x, y), rules


@_overrides(np.clip)
def clip(x: Array, a_min: Array | None = None, a_max: Array | None = None) -> Array:
    x = x if a_min is None else np.maximum(x, a_min)
    return x if a_max is None else np.minimum(x, a_max)


@_overrides(np.triu)
@operation
def triu(x: Array, k: int = 0) -> Step:
    return np.triu(x, k), {"x": lambda g: np.triu(g, k)}


@_overrides(np.ndarray.astype)
@operation
def astype(x: Array, dtype: Any) -> Step:
    y = x.astype(dtype)
    return y, {"x": lambda g: g.astype(x.dtype) * (y.dtype.kind == "f")}


# Reductions


@_overrides(np.sum)
@operation
def total(x: Array, axis: Axes = None, *, keepdims: bool = False) -> Step:
    return x.sum(axis=axis, keepdims=keepdims), {"x": lambda g: _spread(g, x, axis)}


@_overrides(np.mean)
@operation
def mean(x: Array, axis: Axes = None, *, keepdims: bool = False) -> Step:
    y = x.mean(axis=axis, keepdims=keepdims)
    return y, {"x": lambda g: _spread(g * (y.size / max(x.size, 1)), x, axis)}


@_overrides(np.max, np.amax)
@operation
def largest(x: Array, axis: Axes = None, *, keepdims: bool = False) -> Step:
    y = x.max(axis=axis, keepdims=keepdims)

    def shared_by_ties(g: Array) -> Array:
        winners = (x == _spread(y, x, axis)).astype(x.dtype)
        return cast(Array, _spread(g, x, axis) * winners / winners.sum(axis=axis, keepdims=True))

    return y, {"x": shared_by_ties}


@_overrides(np.min, np.amin)
def smallest(x: Array, axis: Axes = None, *, keepdims: bool = False) -> Array:
    return -largest(-x, axis, keepdims=keepdims)


def _spread(reduced: Array, x: Array, axis: Axes) -> Array:
    axes = range(x.ndim) if axis is None else normalize_axis_tuple(axis, x.ndim)
    spread = np.empty_like(x, reduced.dtype)  # laid out as x is, which suits whatever comes next
    spread[...] = reduced.reshape(tuple(1 if n in axes else size for n, size in enumerate(x.shape)))
    return spread


# Shapes


@_overrides(np.reshape)
@operation
def reshape(x: Array, shape: Any) -> Step:
    return x.reshape(shape), {"x": lambda g: g.reshape(x.shape)}


@_overrides(np.transpose)
@operation
def transpose(x: Array, axes: Sequence[int] | None = None) -> Step:
    order = normalize_axis_tuple(range(x.ndim)[::-1] if axes is None else axes, x.ndim)
    return x.transpose(order), {"x": lambda g: g.transpose(tuple(np.argsort(order).tolist()))}


@_overrides(np.swapaxes)
@operation
def swapaxes(x: Array, first: int, second: int) -> Step:
    return x.swapaxes(first, second), {"x": lambda g: g.swapaxes(first, second)}


@_overrides(np.broadcast_to)
@operation
def broadcast_to(x: Array, shape: tuple[int, ...]) -> Step:
    return np.broadcast_to(x, shape), {"x": lambda g: g}


@_overrides(np.concatenate)
def concatenate(arrays: Sequence[Array], axis: int = 0) -> Array:
    return _concatenate(axis, **{f"arrays[{n}]": array for n, array in enumerate(arrays)})


@operation
def _concatenate(axis: int, **parts: Array) -> Step:
    arrays = list(map(plain, parts.values()))
    joined = np.concatenate(arrays, axis=axis)
    before = (slice(None),) * normalize_axis_index(axis, joined.ndim)
    ends = np.cumsum([0] + [array.shape[axis] for array in arrays]).tolist()
    cuts = (itemgetter((*before, slice(*span))) for span in pairwise(ends))
    return joined, dict(zip(parts, cuts, strict=True))


OVERRIDES[np.positive] = lambda x: x
OVERRIDES[np.ravel] = lambda x: reshape(x, -1)
OVERRIDES[np.expand_dims] = lambda x, axis: reshape(x, np.expand_dims(plain(x), axis).shape)
OVERRIDES[np.stack] = lambda xs, axis=0: concatenate([np.expand_dims(x, axis) for x in xs], axis)


# Indexing


@_overrides(np.ndarray.__getitem__)
@operation
def index(x: Array, key: Any) -> Step:
    def scatter(g: Array) -> Array:
        parts = key if isinstance(key, tuple) else (key,)
        if not all(part is None or isinstance(part, int | slice | type(...)) for part in parts):
            return _scatter_add(np.arange(x.size, like=x).reshape(x.shape)[key], g, x)
        gradient = np.zeros(x.shape, g.dtype, like=x)
        gradient[key] = g
        return gradient

    return x[key], {"x": scatter}


@_overrides(np.take)
@operation
def take(x: Array, indices: Array, axis: int | None = None) -> Step:
    axis = None if axis is None else normalize_axis_index(axis, x.ndim)

    def scatter(g: Array) -> Array:
        """Compute flat indices, so the cost follows what was taken and not the size of x."""
        shape, at = ((x.size,), 0) if axis is None else (x.shape, axis)
        outer, inner = math.prod(shape[:at]), math.prod(shape[at + 1 :])
        chosen = np.asarray(indices, like=x).ravel() % shape[at]
        starts = (np.arange(outer, like=x)[:, None] * shape[at] + chosen) * inner
        return _scatter_add(starts[..., None] + np.arange(inner, like=x), g, x)

    # np.take would first copy an array that is not contiguous.
    index: Any = (*[slice(None)] * (axis or 0), indices)
    taken = (x.ravel() if axis is None else x)[index]
    return taken, {"x": scatter}


@_overrides(np.take_along_axis)
def take_along_axis(x: Array, indices: Array, axis: int = -1) -> Array:
    key = [
        np.arange(size, like=plain(x)).reshape((-1,) + (1,) * (x.ndim - 1 - number))
        for number, size in enumerate(x.shape)
    ]
    key[axis] = indices
    return index(x, tuple(key))


def _scatter_add(places: Array, g: Array, x: Array) -> Array:
    """Return zeros like x, plus g at the flat indices `places`, which may repeat."""
    gradient = np.zeros(x.shape, g.dtype, like=x)
    np.add.at(gradient.reshape(-1), places.ravel(), g.ravel())
    return gradient
