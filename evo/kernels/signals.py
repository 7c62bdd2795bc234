"""The two ends of a network: observations scaled on the way in, actions decoded on the way out.

Rollout kernels and saved policies share these functions, so a champion acts as it did in training.
"""

from ..compiler.abi import LARGEST as LARGEST
from .maths import clip, tanh
from .scalar import Array, Integer, Real, float32, scalar


@scalar
def finite(x: Real) -> Real:
    """Replace NaN by zero and clip infinities, so that a zero weight always gives zero."""
    return clip(x, float32(-LARGEST), float32(LARGEST)) if x == x else float32(0)


@scalar
def scaled(observed: Real, centre: Real, gain: Real) -> Real:
    return finite((float32(observed) - centre) * gain)


@scalar
def argmax(outputs: Array, first: Integer, count: Integer) -> Integer:
    """Return the index of the largest of `count` outputs. Ties go to the lowest."""
    best, largest = 0, outputs[first]
    for choice in range(1, count):
        if outputs[first + choice] > largest:
            best, largest = choice, outputs[first + choice]
    return best


@scalar
def squash(output: Real, low: Real, high: Real) -> Real:
    """Bring an output within its bounds, either of which may be infinite."""
    has_low, has_high = low > float32(-LARGEST), high < float32(LARGEST)
    if has_low and has_high:
        return clip(float32(0.5) * ((high + low) + (high - low) * tanh(output)), low, high)
    if has_low:
        return low + abs(finite(output))
    if has_high:
        return high - abs(finite(output))
    return finite(output)
