"""Elementary functions in the IR.

The common functions are inline approximations for float32, since a library is called one lane at a
time. Their error is within 1e-6: absolute for results below 1, and relative for larger ones.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .builder import apply, converted
from .ir import FLOAT32, INT32, Operand

# A minimax rational fit of tanh(x) / x, in x squared. The networks' kernels use it too.
TANH_TOP = 1.0, 0.129249487, 0.00295025199, 1.14204228e-05
TANH_BOTTOM = 1.0, 0.46258178, 0.023812388, 0.000238561716, 2.4567433e-07
MIXING = (16, 0x7FEB352D), (15, 0x846CA68B - 2**32)  # Wellons's lowbias32: shifts and factors
_SINE = -1.6666656603e-01, 8.3330051733e-03, -1.9805738888e-04, 2.5981164127e-06


def elementary(name: str, *operands: Operand) -> Operand:
    """Apply the function that has this name in C's math.h."""
    if name in ("sqrt", "floor", "rint", "copysign"):
        return apply(name, *operands)
    if name in _INLINED and operands[0].kind is FLOAT32:
        return _INLINED[name](*operands)
    return apply("library", *operands, detail=name)


def clipped(x: Operand, low: float, high: float) -> Operand:
    """Bring a number within bounds. NaN stays as it is."""
    x = apply("select", apply("lt", x, low), low, x)
    return apply("select", apply("lt", high, x), high, x)


def mixed(word: Operand) -> Operand:
    """Hash an int32, as `frontend.random` does in Python."""
    for shift, factor in MIXING:
        word = apply("mul", apply("xor", word, apply("lshr", word, shift)), factor)
    return apply("xor", word, apply("lshr", word, 16))


def _tanh(x: Operand) -> Operand:
    square = apply("mul", x := clipped(x, -8.0, 8.0), x)
    top = apply("mul", x, _polynomial(square, TANH_TOP))
    return clipped(apply("div", top, _polynomial(square, TANH_BOTTOM)), -1.0, 1.0)


def _sine(angle: Operand, shift: float = 0.0) -> Operand:
    """Return sin(angle + shift * pi). Beyond a million, float32 cannot resolve the angle."""
    half_turns = apply("rint", apply("fma", angle, 1 / math.pi, shift))
    past = apply("sub", half_turns, shift) if shift else half_turns
    x = clipped(_less_multiple(angle, past, math.pi), -2.0, 2.0)
    square = apply("mul", x, x)
    sine = apply("fma", apply("mul", x, square), _polynomial(square, _SINE), x)
    odd = apply("shl", _whole(half_turns), 31)
    return converted(apply("xor", converted(sine, INT32, "bits"), odd), FLOAT32, "bits")


def _exp(x: Operand) -> Operand:
    x = clipped(x, -110.0, 90.0)
    doublings = apply("rint", apply("mul", x, 1 / math.log(2)))
    rest = _less_multiple(x, doublings, math.log(2))
    power = _polynomial(rest, [1 / math.factorial(n) for n in range(8)])
    # Apply the power of two as two factors, since at the extremes its exponent does not fit in one
    # float32.
    half = apply("ashr", whole := _whole(doublings), 1)
    for exponent in half, apply("sub", whole, half):
        factor = apply("shl", apply("add", exponent, 127), 23)
        power = apply("mul", power, converted(factor, FLOAT32, "bits"))
    return power


def _log(x: Operand) -> Operand:
    is_tiny = apply("lt", x, 2.0**-100)
    result = log_of_normal(apply("select", is_tiny, apply("mul", x, 2.0**40), x))
    result = apply("select", is_tiny, apply("sub", result, 40 * math.log(2)), result)
    result = apply("select", apply("lt", x, math.inf), result, x)
    result = apply("select", apply("eq", x, 0.0), -math.inf, result)
    return apply("select", apply("lt", x, 0.0), math.nan, result)


def log_of_normal(x: Operand) -> Operand:
    """Return the logarithm of a positive float32 that is neither subnormal nor infinite."""
    bits = converted(x, INT32, "bits")
    # This exponent leaves a mantissa between sqrt(1/2) and sqrt(2).
    exponent = apply("ashr", apply("sub", bits, 0x3F3504F3), 23)
    mantissa = converted(apply("sub", bits, apply("shl", exponent, 23)), FLOAT32, "bits")
    ratio = apply("div", apply("sub", mantissa, 1.0), apply("add", mantissa, 1.0))
    series = _polynomial(apply("mul", ratio, ratio), [2.0, 2 / 3, 2 / 5, 2 / 7])
    return apply("fma", converted(exponent, FLOAT32), math.log(2), apply("mul", ratio, series))


def _less_multiple(x: Operand, count: Operand, unit: float) -> Operand:
    """Return x - count * unit. The unit is split into two float32s, to double its precision."""
    first = float(np.float32(unit))
    return apply("fma", count, first - unit, apply("fma", count, -first, x))


def _whole(x: Operand) -> Operand:
    """Convert a whole float to an int32, by adding a constant that puts it in the low bits."""
    bits = converted(apply("add", x, 1.5 * 2**23), INT32, "bits")
    return apply("sub", bits, 0x4B400000)


def _polynomial(x: Operand, coefficients: Any) -> Operand:
    *lower, total = coefficients
    for coefficient in reversed(lower):
        total = apply("fma", x, total, coefficient)
    result: Operand = total
    return result


_INLINED: dict[str, Callable[..., Operand]] = {
    "tanh": _tanh,
    "sin": _sine,
    "cos": lambda angle: _sine(angle, 0.5),
    "exp": _exp,
    "log": _log,
}
