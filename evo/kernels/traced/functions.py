"""Elementary functions of symbols, as polynomials that are about as exact as float32."""

import math

from .symbols import Number, Symbol, clip, floor, if_less, maximum, minimum


def sin_and_cos(angle: Number) -> tuple[Number, Number]:
    if not isinstance(angle, Symbol):
        return math.sin(angle), math.cos(angle)
    half_turns = floor(angle / math.pi + 0.5)
    # Pi comes in two parts: the first has so few bits that its product is exact.
    rest = angle - half_turns * 3.140625 - half_turns * (math.pi - 3.140625)
    sign = 1 - 2 * (half_turns % 2)
    return sign * rest * _taylor(rest * rest, 1, 6), sign * _taylor(rest * rest, 0, 7)


def _taylor(square: Number, first: int, terms: int) -> Number:
    return _polynomial(square, [(-1) ** n / math.factorial(first + 2 * n) for n in range(terms)])


def tanh(x: Number) -> Number:
    """The fit in kernels/maths.py."""
    x = clip(x, -8.0, 8.0)
    top = _polynomial(x * x, [1, 0.129249487, 0.00295025199, 1.14204228e-05])
    bottom = _polynomial(x * x, [1, 0.46258178, 0.023812388, 0.000238561716, 2.4567433e-07])
    return x * top / bottom


def exp(x: Number) -> Number:
    """Within 1e-5 of its size, from -32 to 32, and flat beyond."""
    power = _polynomial(clip(x, -32.0, 32.0) / 32, [1 / math.factorial(n) for n in range(11)])
    for _ in range(5):
        power = power * power
    return power


def arctan2(y: Number, x: Number) -> Number:
    ratio = minimum(abs(x), abs(y)) / maximum(maximum(abs(x), abs(y)), 1e-30)
    # About an eighth of a turn's half, the series is short.
    pivot = math.tan(math.pi / 8)
    near = (ratio - pivot) / (1 + ratio * pivot)
    angle = math.pi / 8 + near * _polynomial(
        near * near, [(-1) ** n / (2 * n + 1) for n in range(8)]
    )
    angle = if_less(abs(x), abs(y), math.pi / 2 - angle, angle)
    angle = if_less(x, 0.0, math.pi - angle, angle)
    return if_less(y, 0.0, -angle, angle)


def _polynomial(x: Number, coefficients: list[float]) -> Number:
    total: Number = 0.0
    for coefficient in reversed(coefficients):
        total = total * x + coefficient
    return total
