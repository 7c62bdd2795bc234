"""NumPy's ufuncs, and the functions of `math`."""

import math
import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from ..builder import current
from .arithmetic import SYMBOLS, applied, binary, greatest, least, unary
from .arrays import View, assign, copy, dtype_of, elementwise
from .context import Unsupported, Value
from .scalars import (
    cast,
    described,
    fail,
    is_number,
    is_python_number,
    kind_of,
    negated,
    require,
    select,
    type_of,
)
from .sequences import items_of, numeric

_IN_C = """acos acosh asin asinh atan atan2 atanh cbrt copysign cos cosh exp exp2 expm1 hypot log
    log10 log1p log2 sin sinh sqrt tan tanh"""
_OPERATORS = """add subtract multiply divide floor_divide mod bitwise_and bitwise_or bitwise_xor
    left_shift right_shift equal not_equal less less_equal greater greater_equal power"""


def ufunc(on_numbers: Callable[..., Value]) -> Callable[..., Value]:
    """Make a ufunc from a scalar function. As in NumPy, division by zero does not raise."""

    def function(*given: Value, out: Value = None, where: Value = True, dtype: Any = None) -> Value:
        values = list(map(numeric, given))
        if dtype is not None:
            values = [converted(each, dtype) for each in values]
        elif all(is_number(each) and is_python_number(each) for each in values):
            values = [cast(each, dtype_of(each).type) for each in values]
        result = elementwise(on_numbers, *values)
        if out is None and where is not True:
            raise Unsupported("without out=, NumPy leaves what where= skips unset; give out=")
        return result if out is None else written(out, result, where)

    return function


def converted(value: Value, dtype: Any) -> Value:
    """Convert a number or an array to a dtype, with no copy if the array already has it."""
    if isinstance(value, View):
        return value if value.dtype == dtype else copy(value, dtype)
    return cast(value, np.dtype(dtype).type)


def writable(target: Value) -> View:
    if not isinstance(target, View):
        raise Unsupported(f"an array is needed to write into, not {described(target)}")
    return target


def written(out: Value, result: Value, mask: Value = True, casting: Any = "same_kind") -> View:
    """Put a result into an array, where a mask is true, as `out=` does."""
    target = writable(out[0] if isinstance(out, tuple) else out)
    if not np.can_cast(dtype_of(result), target.dtype, casting):
        fail(f"NumPy cannot put a result of {dtype_of(result)} into an array of {target.dtype}")
    assign(target, result if mask is True else where(mask, converted(result, target.dtype), target))
    return target


def where(condition: Value, then: Value, otherwise: Value) -> Value:
    return ufunc(either)(condition, then, otherwise)


def clip(
    a: Value,
    a_min: Value = None,
    a_max: Value = None,
    *,
    min: Value = None,
    max: Value = None,
    out: Value = None,
) -> Value:
    result = a
    for bound, keep in (a_min, maximum), (min, maximum), (a_max, minimum), (max, minimum):
        result = result if bound is None else ufunc(keep)(result, bound)
    result = ufunc(lambda x: x)(a) if result is a else result
    return result if out is None else written(out, result)


def isclose(
    a: Value, b: Value, rtol: Value = 1e-5, atol: Value = 1e-8, equal_nan: bool = False
) -> Value:
    def is_close(x: Value, y: Value, rtol: Value, atol: Value) -> Value:
        is_near = (abs(x - y * 1.0) <= atol + rtol * abs(y * 1.0)) & (abs(y) < math.inf)
        return is_near | (x == y) | (equal_nan & (x != x) & (y != y))

    return ufunc(is_close)(a, b, rtol, atol)


def nan_to_num(x: Value, *, nan: Value = 0.0, posinf: Value = None, neginf: Value = None) -> Value:
    def finite(number: Value) -> Value:
        if kind_of(number) is not float:
            return number
        most = float(np.finfo(dtype_of(number) if current().is_precise else np.float32).max)
        result = select(number == math.inf, most if posinf is None else posinf, number)
        result = select(number == -math.inf, -most if neginf is None else neginf, result)
        return _promoted(select(number != number, nan, result), number)

    return ufunc(finite)(x)


def _select(condlist: Value, choicelist: Value, default: Value = 0) -> Value:
    def first_chosen(*numbers: Value) -> Value:
        *tests, result = numbers[len(choices) :]
        for test, choice in reversed(list(zip(tests, numbers, strict=False))):
            result = select(test, choice, result)
        return _promoted(result, *numbers[: len(choices)], numbers[-1])

    choices = items_of(choicelist)
    return ufunc(first_chosen)(*choices, *items_of(condlist, len(choices)), default)


def minimum(first: Value, second: Value) -> Value:
    """Return the lesser number, or NaN if either is NaN, as `np.minimum` does."""
    return _promoted(select(second != second, second, least(first, second)), first, second)


def maximum(first: Value, second: Value) -> Value:
    return _promoted(select(second != second, second, greatest(first, second)), first, second)


def fmin(first: Value, second: Value) -> Value:
    """Return the lesser number, or NaN only if both are NaN, as `np.fmin` does."""
    return _promoted(select(first != first, second, least(first, second)), first, second)


def fmax(first: Value, second: Value) -> Value:
    return _promoted(select(first != first, second, greatest(first, second)), first, second)


def either(test: Value, then: Value, otherwise: Value) -> Value:
    return _promoted(select(test, then, otherwise), then, otherwise)


def nearest(number: Value, decimals: int = 0) -> Value:
    if kind_of(number) is not float:
        return number if decimals >= 0 else cast(nearest(number * 1.0, decimals), int)
    if decimals < 0:
        return applied("rint", number / 10**-decimals) * 10**-decimals
    return applied("rint", number * 10**decimals) / 10**decimals


def _promoted(result: Value, *given: Value) -> Value:
    """Cast a result to NumPy's promoted dtype, with Python numbers weakly typed (NEP 50)."""
    classes = [own for each in given for own in type_of(each).classes]
    weak = [own(0) if own in (bool, int, float) else own for own in classes]
    return cast(result, np.result_type(*weak).type)


def _floor(number: Value) -> Value:
    return _promoted(applied("floor", number), number) if kind_of(number) is float else number


def _ceiling(number: Value) -> Value:
    return -_floor(-number) if kind_of(number) is float else number


def _truncated(number: Value) -> Value:
    return select(number < 0, _ceiling(number), _floor(number))


def _sign(number: Value) -> Value:
    return _promoted(
        select(number != number, number, cast(number > 0, int) - cast(number < 0, int)), number
    )


def _fmod(dividend: Value, divisor: Value) -> Value:
    """Return the remainder that has the sign of the dividend."""
    if float in (kind_of(dividend), kind_of(divisor)):
        return _promoted(applied("fmod", dividend, divisor), dividend, divisor)
    rest = cast(abs(cast(dividend, int)), np.int64) % abs(cast(divisor, int))
    return _promoted(select(dividend < 0, -rest, rest), dividend, divisor)


def _heaviside(x: Value, at_zero: Value) -> Value:
    step = select(x == 0, at_zero, select(x != x, x, x > 0))
    return _promoted(step, x, at_zero, 1.0)


def _logaddexp(x: Value, y: Value) -> Value:
    gap = select(x == y, 0.0, abs(x * 1.0 - y))  # inf - inf would be NaN
    return _promoted(maximum(x, y) + applied("log1p", applied("exp", -gap)), x, y, 1.0)


def _are_close(a: Value, b: Value, *, rel_tol: Value = 1e-9, abs_tol: Value = 0.0) -> Value:
    a, b = _alone(a), _alone(b)
    size = greatest(abs(a), abs(b))
    is_near = (abs(a - b) <= greatest(rel_tol * size, abs_tol)) & (size < math.inf)
    return cast((a == b) | is_near, bool)


def _distance(p: Value, q: Value) -> Value:
    pairs = zip(first := items_of(p), items_of(q, len(first)), strict=True)
    return applied("sqrt", sum((_alone(a) - _alone(b)) ** 2 for a, b in pairs))


def _product(iterable: Value, *, start: Value = 1) -> Value:
    return reduce(operator.mul, items_of(iterable), start)


def _rounded(a: Value, decimals: int = 0, *, out: Value = None) -> Value:
    return ufunc(lambda x: _promoted(nearest(x, decimals), x))(a, out=out)


def _of(function: Any, on_numbers: Callable[..., Value]) -> Callable[..., Value]:
    """Make a ufunc that takes only its inputs by position."""

    def checked(*given: Value, out: Value = None, where: Value = True, dtype: Any = None) -> Value:
        if len(given) != (count := getattr(function, "nin", 1)):
            raise Unsupported(f"np.{function.__name__} takes {count} inputs; name any out=")
        return ufunc(on_numbers)(*given, out=out, where=where, dtype=dtype)

    return checked


def _in_numpy(name: str, *numbers: Value) -> Value:
    is_single = all(is_python_number(each) or dtype_of(each) == np.float32 for each in numbers)
    return cast(applied(name, *numbers), np.float32 if is_single else np.float64)


def _in_math(name: str, *numbers: Value) -> Value:
    """Apply a function of `math`, which faults where NumPy's would give NaN."""
    result = applied(name, *map(_alone, numbers))
    if name.startswith(("sqrt", "log", "acos", "asin", "atanh")):
        is_sound = (result == result) | (numbers[0] != numbers[0])
        require(is_sound, f"math.{name} is given a number outside its domain", may_be_rounding=True)
    return result


def _alone(number: Value) -> Value:
    return cast(number.get() if isinstance(number, View) and not number.ndim else number, float)


def _truths(name: str, first: Value, second: Value) -> Value:
    return binary(name, cast(first, bool), cast(second, bool))


_ON_NUMBERS: dict[Any, Callable[..., Value]] = {
    **{getattr(np, name): partial(_in_numpy, name) for name in [*_IN_C.split(), "rint"]},
    **{
        getattr(np, own): partial(binary, name)
        for own, name in zip(_OPERATORS.split(), SYMBOLS, strict=True)
    },
    **{getattr(np, f"logical_{name}"): partial(_truths, name) for name in ("and", "or", "xor")},
    np.logical_not: negated,
    np.abs: abs,
    np.fabs: lambda x: abs(x * 1.0),
    np.negative: partial(unary, "neg"),
    np.invert: partial(unary, "invert"),
    np.square: lambda x: x * x,
    np.sign: _sign,
    np.floor: _floor,
    np.ceil: _ceiling,
    **dict.fromkeys([np.trunc, np.fix], _truncated),
    np.positive: lambda x: x,
    np.reciprocal: lambda x: (
        1 / x if kind_of(x) is float else _promoted(select(abs(x) == 1, x, 0), x)
    ),
    np.float_power: lambda x, y: cast(x, np.float64) ** cast(y, np.float64),
    np.hypot: lambda x, y: _in_numpy("sqrt", (x * 1.0) ** 2 + (y * 1.0) ** 2),
    np.logaddexp: _logaddexp,
    np.heaviside: _heaviside,
    np.fmod: _fmod,
    np.fmin: fmin,
    np.fmax: fmax,
    np.signbit: lambda x: applied("copysign", 1.0, x) < 0,
    np.isposinf: lambda x: x == math.inf,
    np.isneginf: lambda x: x == -math.inf,
    np.minimum: minimum,
    np.maximum: maximum,
    np.isnan: lambda x: x != x,
    np.isinf: lambda x: abs(x) == math.inf,
    np.isfinite: lambda x: abs(x) < math.inf,
    **dict.fromkeys([np.radians, np.deg2rad], lambda x: x * (math.pi / 180)),
    **dict.fromkeys([np.degrees, np.rad2deg], lambda x: x * (180 / math.pi)),
}
FUNCTIONS: dict[Any, Callable[..., Value]] = {
    **{function: _of(function, on_numbers) for function, on_numbers in _ON_NUMBERS.items()},
    **{getattr(math, n): partial(_in_math, n) for n in [*_IN_C.split(), "fmod", "erf", "erfc"]},
    math.pow: lambda x, y: _alone(x) ** _alone(y),
    **{
        getattr(math, name): lambda x, name=name: _ON_NUMBERS[getattr(np, name)](_alone(x))
        for name in ("fabs", "isnan", "isinf", "isfinite", "radians", "degrees")
    },
    math.floor: lambda x: cast(_floor(x), int),
    math.ceil: lambda x: cast(_ceiling(x), int),
    math.trunc: lambda x: cast(x, int),
    math.hypot: lambda *sides: applied("sqrt", sum(_alone(side) ** 2 for side in sides)),
    math.log: lambda x, base=None: (
        _in_math("log", x) / (1 if base is None else _in_math("log", base))
    ),
    **dict.fromkeys([np.round, np.around], _rounded),
    np.divmod: lambda x, y: (FUNCTIONS[np.floor_divide](x, y), FUNCTIONS[np.mod](x, y)),
    np.clip: clip,
}
FOLDED: dict[Any, Callable[..., Value]] = {
    np.isclose: isclose,
    np.nan_to_num: nan_to_num,
    np.select: _select,
    math.isclose: _are_close,
    math.dist: _distance,
    math.prod: _product,
}
