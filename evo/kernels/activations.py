"""What a hidden node does with its sum. A genome names it by its place in ACTIVATIONS."""

from .maths import clip, cos, sin, tanh
from .scalar import Real, float32, scalar
from .signals import finite

ACTIVATIONS = "tanh", "relu", "sigmoid", "sine", "gaussian", "identity", "abs"
TANH, RELU, SIGMOID, SINE, GAUSSIAN, IDENTITY, ABS = map(float32, range(len(ACTIVATIONS)))
WIDEST_ANGLE = 1e4  # sine is flat beyond it, where float32 has lost the angle anyway


@scalar
def activate(kind: Real, total: Real) -> Real:
    """Always finite. Neighbouring lanes differ in kind, so all kinds share one tanh."""
    x = finite(total)
    half = float32(0.5) * x
    bent = tanh(x if kind == TANH else half if kind == SIGMOID else half * x)
    wave, bell = sin(_angle(x)), (float32(1) - bent) / (float32(1) + bent)  # exp(-x^2)
    value = bent if kind == TANH else x
    value = float32(0) if (kind == RELU) & (x < float32(0)) else value
    value = float32(0.5) + float32(0.5) * bent if kind == SIGMOID else value
    value = wave if kind == SINE else value
    value = bell if kind == GAUSSIAN else value
    return abs(x) if kind == ABS else value


@scalar
def derivative(kind: Real, total: Real, value: Real) -> Real:
    """The derivative, where `value` is what `activate` gave."""
    x = finite(total)
    rising = float32(1) if x > float32(0) else float32(0)
    falling = float32(1) if x < float32(0) else float32(0)
    wave = cos(_angle(x))
    gradient = float32(1) - value * value if kind == TANH else float32(1)
    gradient = rising if kind == RELU else gradient
    gradient = value * (float32(1) - value) if kind == SIGMOID else gradient
    gradient = wave if kind == SINE else gradient
    gradient = (
        float32(-2) * clip(x, float32(-4), float32(4)) * value if kind == GAUSSIAN else gradient
    )
    return rising - falling if kind == ABS else gradient


@scalar
def _angle(x: Real) -> Real:
    return clip(x, float32(-WIDEST_ANGLE), float32(WIDEST_ANGLE))
