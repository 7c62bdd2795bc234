"""The functions of NumPy and of `math` that take one number at a time."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .arithmetic import SYMBOLS, applied, binary, greatest, least, unary
from .arrays import View, dtype_of, elementwise
from .context import Value
from .scalars import cast, is_number, is_pythons, kind_of, negated, require, select, type_of
from .sequences import numeric

_IN_C = """acos acosh asin asinh atan atan2 atanh cbrt copysign cos cosh exp exp2 expm1 hypot log
    log10 log1p log2 sin sinh sqrt tan tanh"""
_OPERATORS = """add subtract multiply divide floor_divide mod bitwise_and bitwise_or bitwise_xor
    left_shift right_shift equal not_equal less less_equal greater greater_equal power"""


def ufunc(on_numbers: Callable[..., Value]) -> Callable[..., Value]:
    """Make a function of NumPy's, which takes arrays, and never raises for its arithmetic."""

    def function(*given: Value) -> Value:
        values = list(map(numeric, given))
        if all(is_number(each) and is_pythons(each) for each in values):
            values = [cast(each, dtype_of(each).type) for each in values]
        return elementwise(on_numbers, *values)

    return function


def minimum(first: Value, second: Value) -> Value:
    """Return the lesser, or any NaN, as NumPy does."""
    return _promoted(select(second != second, second, least(first, second)), first, second)


def maximum(first: Value, second: Value) -> Value:
    return _promoted(select(second != second, second, greatest(first, second)), first, second)


def either(test: Value, then: Value, otherwise: Value) -> Value:
    return _promoted(select(test, then, otherwise), then, otherwise)


def nearest(number: Value, decimals: int = 0) -> Value:
    if kind_of(number) is not float:
        return number if decimals >= 0 else cast(nearest(number * 1.0, decimals), int)
    if decimals < 0:
        return applied("rint", number / 10**-decimals) * 10**-decimals
    return applied("rint", number * 10**decimals) / 10**decimals


def _promoted(result: Value, *given: Value) -> Value:
    """Give a result the dtype that NumPy would, in which Python's own numbers count for little."""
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


def _in_numpy(name: str, *numbers: Value) -> Value:
    is_single = all(is_pythons(each) or dtype_of(each) == np.float32 for each in numbers)
    return cast(applied(name, *numbers), np.float32 if is_single else np.float64)


def _in_math(name: str, *numbers: Value) -> Value:
    """Where NumPy's function gives NaN, that of `math` raises."""
    result = applied(name, *map(_alone, numbers))
    if name.startswith(("sqrt", "log", "acos", "asin", "atanh")):
        is_sound = (result == result) | (numbers[0] != numbers[0])
        require(is_sound, f"math.{name} is given a number outside its domain", spares_the_run=True)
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
    np.trunc: _truncated,
    np.minimum: minimum,
    np.maximum: maximum,
    np.isnan: lambda x: x != x,
    np.isinf: lambda x: abs(x) == math.inf,
    np.isfinite: lambda x: abs(x) < math.inf,
    **dict.fromkeys([np.radians, np.deg2rad], lambda x: x * (math.pi / 180)),
    **dict.fromkeys([np.degrees, np.rad2deg], lambda x: x * (180 / math.pi)),
}
FUNCTIONS: dict[Any, Callable[..., Value]] = {
    **{function: ufunc(on_numbers) for function, on_numbers in _ON_NUMBERS.items()},
    **{
        getattr(math, n): partial(_in_math, n)
        for n in [*_IN_C.split(), "pow", "fmod", "erf", "erfc"]
    },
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
    np.hypot: ufunc(lambda x, y: _in_numpy("sqrt", (x * 1.0) ** 2 + (y * 1.0) ** 2)),
    np.round: lambda a, decimals=0: ufunc(lambda x: _promoted(nearest(x, decimals), x))(a),
}
