"""NumPy's norms and products of vectors, small linear systems, and polynomials."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from . import indexing
from .arithmetic import greatest, least
from .arrays import View, constant, dtype_of, empty, flat
from .context import Unsupported, Value
from .creation import array
from .elementwise import FUNCTIONS as ELEMENTWISE
from .elementwise import converted
from .manipulation import diagonal, transpose
from .reductions import FUNCTIONS as REDUCTIONS
from .reductions import dot, mean, reduced, total
from .scalars import Scalar, Variable, cast, is_known, is_number, repeat, require, select
from .sequences import as_array, items_of, numeric

_LARGEST_SYSTEM = 8  # the most rows in a matrix, since the elimination is unrolled
Matrix = list[list[Value]]


def _inexact(*given: View) -> np.dtype[Any]:
    return np.result_type(*[each.dtype if each.kind is float else float for each in given])


def norm(x: Value, ord: Value = None, axis: Value = None, keepdims: bool = False) -> Value:
    def of_all(part: Value) -> Value:
        if ord is None or ord == ("fro" if part.ndim == 2 else 2):
            return ELEMENTWISE[np.sqrt](total(as_array(part**2)))
        sizes = abs(part)
        if part.ndim == 2 and ord in (1, math.inf):
            return REDUCTIONS[np.max](reduced(total, sizes, int(ord != 1)))
        if part.ndim != 1:
            raise Unsupported('the norm of a matrix is compiled for ord None, "fro", 1 and inf')
        if abs(ord) == math.inf:
            return REDUCTIONS[np.max](sizes, initial=0) if ord > 0 else REDUCTIONS[np.min](sizes)
        if ord == 0:
            return cast(total(sizes != 0), part.dtype.type)
        return total(sizes) if ord == 1 else total(sizes**ord) ** (1 / ord)

    x = as_array(x)
    return reduced(of_all, converted(x, _inexact(x)), axis, keepdims)


def cross(a: Value, b: Value) -> Value:
    """Return the cross product along the last axis. A 2-D vector is taken to have z = 0."""
    a, b = as_array(a), as_array(b)
    dtype, sizes = np.result_type(a.dtype, b.dtype), (a.shape[-1], b.shape[-1])
    if not all(is_known(size, 2) or is_known(size, 3) for size in sizes):
        raise Unsupported("np.cross takes vectors of 2 or 3 items")
    u, v = (
        [indexing.read(each, (..., n)) if n < each.shape[-1] else dtype.type(0) for n in range(3)]
        for each in (a, b)
    )
    if sizes == (2, 2):
        return u[0] * v[1] - u[1] * v[0]
    parts = as_array([u[i - 2] * v[i - 1] - u[i - 1] * v[i - 2] for i in range(3)])
    return indexing.moved_axis(parts, 0, -1)


def inner(a: Value, b: Value) -> Value:
    a, b = numeric(a), numeric(b)
    return ELEMENTWISE[np.multiply](a, b) if is_number(a) or is_number(b) else dot(a, transpose(b))


def _rows_of(a: View, dtype: Any) -> Matrix:
    length = a.shape[0] if a.ndim == 2 else None
    if isinstance(length, Scalar) or length is None or length > _LARGEST_SYSTEM:
        raise Unsupported(f"np.linalg is compiled for one matrix of up to {_LARGEST_SYSTEM} rows")
    require(a.shape[1] == length, "np.linalg needs a square matrix")
    return [[cast(x, dtype) for x in items_of(row, length)] for row in items_of(a)]


def _eliminate(rows: Matrix) -> Value:
    """Make rows upper triangular by Gaussian elimination with pivoting. Return the determinant."""
    determinant: Value = 1.0
    for step in range(len(rows)):
        for other in range(step + 1, len(rows)):
            swaps = abs(rows[other][step]) > abs(rows[step][step])
            pairs = list(zip(rows[step][step:], rows[other][step:], strict=True))
            rows[step][step:] = [select(swaps, second, first) for first, second in pairs]
            rows[other][step:] = [select(swaps, first, second) for first, second in pairs]
            determinant = select(swaps, -determinant, determinant)
        pivot, *rest = rows[step][step:]
        determinant *= pivot
        for row in rows[step + 1 :]:
            factor = row[step] / select(pivot == 0, 1.0, pivot)
            row[step + 1 :] = [x - factor * y for x, y in zip(row[step + 1 :], rest, strict=True)]
    return determinant


def det(a: Value) -> Value:
    a = as_array(a)
    return cast(_eliminate(_rows_of(a, np.float64)), _inexact(a).type)


def solve(a: Value, b: Value) -> Value:
    a, b = as_array(a), as_array(b)
    length = len(rows := _rows_of(a, np.float64))  # NumPy too computes float32 in float64
    for row, given in zip(rows, items_of(b, length), strict=True):
        row += [cast(x, np.float64) for x in ([given] if b.ndim == 1 else items_of(given))]
    _eliminate(rows)
    for step in reversed(range(length)):
        own = rows[step]
        require(own[step] != 0, "a matrix is singular", may_be_rounding=True)
        own[length:] = [x / own[step] for x in own[length:]]
        for row in rows[:step]:
            row[length:] = [
                x - row[step] * y for x, y in zip(row[length:], own[length:], strict=True)
            ]
    return array([row[length] if b.ndim == 1 else row[length:] for row in rows], _inexact(a, b))


def inv(a: Value) -> Value:
    a = as_array(a)
    return solve(a, constant(np.eye(len(_rows_of(a, np.float64)), dtype=_inexact(a))))


def convolve(a: Value, v: Value, mode: str = "full") -> View:
    a, v = (array(each, copy=None, ndmin=1) for each in (a, v))
    shorter, longer = least(a.size, v.size), greatest(a.size, v.size)
    require(shorter > 0, "np.convolve is given an empty array")
    start, length = {
        "full": (0, longer + shorter - 1),
        "same": ((shorter - 1) // 2, longer),
        "valid": (shorter - 1, longer - shorter + 1),
    }[mode]
    made = empty((length,), np.result_type(a.dtype, v.dtype))
    for index in repeat(length):
        first = greatest(start + index - (v.size - 1), 0)
        so_far = Variable(made.dtype.type(0))
        for iteration in repeat(least(start + index + 1, a.size) - first):
            so_far.value += a.get(first + iteration) * v.get(start + index - first - iteration)
        made.put([index], so_far.value)
    return made


def polyval(p: Value, x: Value) -> Value:
    x = numeric(x)
    found: Value = dtype_of(x).type(0)
    for coefficient in items_of(as_array(p)):
        found = found * x + coefficient
    return found


def polyfit(x: Value, y: Value, deg: int) -> View:
    x, y = (converted(as_array(each), float) for each in (x, y))
    if deg != 1 or y.ndim != 1:
        raise Unsupported("np.polyfit is compiled for one line, of degree 1; use np.linalg.solve")
    centred = x - (middle := mean(x))
    slope = dot(centred, y - (level := mean(y))) / dot(centred, centred)
    return array([slope, level - slope * middle])


FUNCTIONS: dict[Any, Callable[..., Value]] = {
    np.linalg.norm: norm,
    np.cross: cross,
    np.trace: lambda a, offset=0: total(diagonal(a, offset)),
    np.outer: lambda a, b: indexing.read(flat(as_array(a)), (..., None)) * flat(as_array(b)),
}
FOLDED: dict[Any, Callable[..., Value]] = {
    np.inner: inner,
    np.vdot: lambda a, b: dot(flat(as_array(a)), flat(as_array(b))),
    np.linalg.det: det,
    np.linalg.solve: solve,
    np.linalg.inv: inv,
    np.convolve: convolve,
    np.polyval: polyval,
    np.polyfit: polyfit,
}
