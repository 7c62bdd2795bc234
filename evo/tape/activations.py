"""The activations that NumPy lacks. np.tanh, np.sin and np.abs take traced arrays as they are."""

import numpy as np

from ..arrays import Array
from .tracing import Step, operation, plain


@operation
def relu(x: Array) -> Step:
    """Return max(x, 0) for each entry of `x`."""
    return np.maximum(x, 0), {"x": lambda g: g * (x > 0)}


@operation
def sigmoid(x: Array) -> Step:
    """Return 1 / (1 + exp(-x)) for each entry of `x`."""
    x = plain(x)
    small = np.exp(-np.abs(x))  # cannot overflow
    return np.where(x > 0, 1, small) / (1 + small), {"x": lambda g: g * small / (1 + small) ** 2}


@operation
def gaussian(x: Array) -> Step:
    """Return exp(-x^2) for each entry of `x`."""
    y = np.exp(-np.square(x))
    return y, {"x": lambda g: -2 * g * x * y}
