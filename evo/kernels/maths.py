"""float32 mathematics without library calls, which would stop a loop from vectorising.

tanh, sin and cos are within 1e-6 of the true value; sin and cos for angles up to 10,000.
"""

import numpy as np

from .scalar import Real, float32, int32, scalar


@scalar
def clip(x: Real, low: Real, high: Real) -> Real:
    x = low if x < low else x
    return high if x > high else x


@scalar
def nearest_whole(x: Real) -> Real:
    """Round to the nearest integer, for |x| up to 2**22.

    Adding the large constant leaves float32 no bits for the fraction.
    """
    return (x + float32(1.5 * 2**23)) - float32(1.5 * 2**23)


@scalar
def tanh(x: Real) -> Real:
    """Approximate tanh by a minimax rational function. NaN gives -1, so the result is finite."""
    x = min(float32(8), max(float32(-8), x))
    y = x * x
    top = float32(0.00295025199) + y * float32(1.14204228e-05)
    top = float32(1) + y * (float32(0.129249487) + y * top)
    bottom = float32(0.023812388) + y * (float32(0.000238561716) + y * float32(2.4567433e-07))
    return x * top / (float32(1) + y * (float32(0.46258178) + y * bottom))


@scalar
def sin(angle: Real) -> Real:
    half_turns = nearest_whole(angle * float32(1 / np.pi))
    return _alternate(half_turns) * _sin_past(angle, half_turns)


@scalar
def cos(angle: Real) -> Real:
    half_turns = nearest_whole(angle * float32(1 / np.pi) - float32(0.5))
    return -_alternate(half_turns) * _sin_past(angle, half_turns + float32(0.5))


@scalar
def log(x: Real) -> Real:
    """The logarithm of a positive normal number, from its exponent and a series."""
    bits = np.float32(x).view(np.int32)
    # This exponent leaves a mantissa between sqrt(1/2) and sqrt(2).
    exponent = np.right_shift(int32(bits - 0x3F3504F3), int32(23))
    mantissa = np.int32(bits - (exponent << 23)).view(np.float32)
    s = (mantissa - float32(1)) / (mantissa + float32(1))
    y = s * s
    series = float32(2) + y * (float32(2 / 3) + y * (float32(2 / 5) + y * float32(2 / 7)))
    return float32(exponent) * float32(0.6931471805599453) + s * series


@scalar
def _alternate(count: Real) -> Real:
    """Return 1 for an even count, and -1 for an odd one."""
    half = count * float32(0.5)
    return float32(1) - float32(4) * abs(half - nearest_whole(half))


@scalar
def _sin_past(angle: Real, half_turns: Real) -> Real:
    """Return sin(angle - half_turns * pi), for a difference within a quarter turn."""
    # Pi is split into two parts. The first has so few bits that multiplying by it is exact.
    x = (angle - half_turns * float32(3.140625)) - half_turns * float32(np.pi - 3.140625)
    y = x * x
    tail = float32(8.3330051733e-03) + y * (
        float32(-1.9805738888e-04) + y * float32(2.5981164127e-06)
    )
    return x + x * y * (float32(-1.6666656603e-01) + y * tail)
