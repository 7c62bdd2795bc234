"""The registry of NumPy's compiled functions and methods, and the ones that write in place."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial, wraps
from math import prod
from typing import Any

import numpy as np

from . import (
    arrays,
    creation,
    elementwise,
    indexing,
    linear_algebra,
    manipulation,
    reductions,
    searching,
)
from .arithmetic import folded, position
from .arrays import View, assign, constant, copy, flat, positions, values_of
from .context import Unsupported, Value
from .creation import asarray as asarray
from .elementwise import writable
from .manipulation import transpose as transpose
from .scalars import cast, is_number, is_python_number, kind_of
from .sequences import as_array, fitted, items_of, numeric

_MODULES = manipulation, elementwise, linear_algebra, creation, reductions, searching


class _NotConstant(Exception):
    pass


def _known(value: Value) -> Any:
    """Return a constant as a Python value, or raise _NotConstant."""
    if isinstance(value, tuple | list):
        return (list if isinstance(value, list) else tuple)(map(_known, value))
    if isinstance(value, View) and (values := values_of(value)) is not None:
        return values
    if value is None or isinstance(value, int | float | str | np.generic | np.dtype | type):
        return value
    raise _NotConstant


def _held(result: Any) -> Value:
    if isinstance(result, tuple | list):
        return tuple(map(_held, result))
    if isinstance(result, np.ndarray):
        return copy(constant(result)) if result.ndim else result[()]
    return result


def _folding(real: Any, compiled: Callable[..., Value]) -> Callable[..., Value]:
    """Wrap a compiled function so that NumPy's `real` one runs if all arguments are constant."""

    @wraps(compiled)
    def function(*args: Value, **keywords: Value) -> Value:
        try:
            given, named = _known(args), {name: _known(each) for name, each in keywords.items()}
        except _NotConstant:
            return compiled(*args, **keywords)
        return _held(folded(real, *given, **named))

    return function


def _copyto(dst: Value, src: Value, casting: str = "same_kind", where: Value = True) -> None:
    # A Python number takes the array's dtype, unless it is of a wider kind.
    if is_number(src) and is_python_number(src):
        dtype = np.result_type(writable(dst).dtype, kind_of(src)(0))
        src = cast(fitted(src, dtype), dtype.type)
    elementwise.written(dst, numeric(src), where, casting)


def _put(a: Value, ind: Value, v: Value) -> None:
    a, places, values = writable(a), copy(flat(as_array(ind))), copy(flat(as_array(v)))
    for (index,) in positions(places.shape):
        place = searching.unravel_index(position(places.get(index), a.size), a.shape)
        a.put([cast(each, int) for each in place], values.get(index % values.size))


def _fill_diagonal(a: Value, val: Value) -> None:
    if writable(a).ndim != 2:
        raise Unsupported("np.fill_diagonal is compiled for a matrix; use a loop")
    diagonal = manipulation.diagonal(a)
    _put(diagonal, creation.arange(diagonal.size), val)


def _at(function: Callable[..., Value], a: Value, indices: Value, b: Value) -> None:
    """Compile `ufunc.at`, which combines in place once for each time that an index is given."""
    parts = indices if isinstance(indices, tuple) else (indices,)
    parts = tuple(p if p is None or p is ... or isinstance(p, slice) else numeric(p) for p in parts)
    for cell, given in indexing.cells(writable(a), parts, numeric(b)):
        cell.put((), function(cell.get(), given))


def _with_out(join: Callable[..., Value]) -> Callable[..., Value]:
    def function(*args: Value, out: Value = None, **keywords: Value) -> Value:
        joined = join(*args, **keywords)
        return joined if out is None else elementwise.written(out, joined)

    return function


def _astype(a: Value, dtype: Any, *, copy: bool = True) -> Value:
    return (
        creation.array(a, dtype, copy=copy)
        if isinstance(a, View)
        else cast(a, np.dtype(dtype).type)
    )


def _size(a: Value, axis: int | None = None) -> Value:
    shape = arrays.shape_of(numeric(a))
    return prod(shape) if axis is None else shape[axis]


_IN_PLACE: dict[Any, Callable[..., Value]] = {
    np.copyto: _copyto,
    np.put: _put,
    np.fill_diagonal: _fill_diagonal,
    **{
        each.at: partial(_at, elementwise.FUNCTIONS[each])
        for each in (np.add, np.subtract, np.multiply, np.minimum, np.maximum)
    },
}
# Only these functions and methods change an argument, as does any call that is given `out=`.
MUTATING = frozenset(_IN_PLACE)
MUTATING_METHODS = frozenset(["fill", "put", "sort"])

FUNCTIONS: dict[Any, Callable[..., Value]] = {
    **{real: own for module in _MODULES for real, own in module.FUNCTIONS.items()},
    # A function in a module's FOLDED is left to NumPy if all its arguments are constants.
    **{real: _folding(real, own) for module in _MODULES for real, own in module.FOLDED.items()},
    **_IN_PLACE,
    **{real: _with_out(manipulation.FUNCTIONS[real]) for real in (np.stack, np.concatenate)},
    np.ndim: lambda a: len(arrays.shape_of(numeric(a))),
    np.shape: lambda a: arrays.shape_of(numeric(a)),
    np.size: _size,
    np.isscalar: is_number,
    np.broadcast_shapes: lambda *shapes: arrays.common_shape((), *map(creation.shape_from, shapes)),
}
_METHODS = """all any argmax argmin argsort clip cumprod cumsum diagonal dot max mean min nonzero
    prod put ravel repeat reshape round searchsorted squeeze std sum swapaxes take trace transpose
    var"""
METHODS: dict[str, Callable[..., Value]] = {
    **{name: FUNCTIONS[getattr(np, name)] for name in _METHODS.split()},
    "astype": _astype,
    "copy": lambda a: a if is_number(a) else replace(copy(a), has_numpy_layout=True),
    "flatten": lambda a: arrays.flatten(as_array(a)),
    "fill": lambda a, value: assign(a, value),
    "sort": lambda a, axis=-1, kind=None: assign(a, searching.sort(a, axis)),
    "item": lambda a: cast(number := items_of(flat(as_array(a)), 1)[0], kind_of(number)),
}
