"""neat-python's activation functions, and how a policy builds each from evo's."""

import math
from collections.abc import Callable
from typing import NamedTuple

from .unsupported import OWN_FUNCTIONS, refusing_getattr


class Term(NamedTuple):
    """One hidden node of a policy, which adds weight * activation(gain * x + shift)."""

    activation: str
    gain: float = 1
    shift: float = 0
    weight: float = 1


class Activation(NamedTuple):
    """An activation of neat-python, as a Python function and as a sum of terms."""

    function: Callable[[float], float]
    terms: tuple[Term, ...]
    constant: float = 0  # added to the terms
    bounds: tuple[float, float] | None = None  # a policy's output squashes into these itself


SQUASHING_GAIN = 2.5
# As in neat-python, sigmoid and gauss never reach 0, so a script may take their logarithm.
ACTIVATIONS = {
    "sigmoid": Activation(
        lambda x: 1 / (1 + math.exp(60.0 if x < -12 else -5 * x)),
        (Term("sigmoid", 5),),
        bounds=(0, 1),
    ),
    "tanh": Activation(lambda x: math.tanh(2.5 * x), (Term("tanh", 2.5),), bounds=(-1, 1)),
    "relu": Activation(lambda x: x if x > 0 else 0.0, (Term("relu"),)),
    "identity": Activation(float, (Term("identity"),)),
    "abs": Activation(abs, (Term("abs"),)),
    "sin": Activation(lambda x: math.sin(min(max(5 * x, -1e4), 1e4)), (Term("sine", 5),)),
    "gauss": Activation(lambda x: math.exp(-5 * min(x * x, 3.4**2)), (Term("gaussian", 5**0.5),)),
    "lelu": Activation(
        lambda x: x if x > 0 else 0.005 * x, (Term("relu"), Term("relu", -1, weight=-0.005))
    ),
    "clamped": Activation(
        lambda x: -1.0 if x < -1 else 1.0 if x > 1 else x,
        (Term("relu", shift=1), Term("relu", shift=-1, weight=-1)),
        constant=-1,
    ),
    "hat": Activation(
        lambda x: max(0.0, 1 - abs(x)),
        (Term("relu", shift=1), Term("relu", weight=-2), Term("relu", shift=-1)),
    ),
}

_OTHERS = "elu", "selu", "softplus", "inv", "log", "exp", "square", "cube"
_refuse = refusing_getattr(
    __name__,
    {f"{name}_activation": f"activation {name!r}" for name in _OTHERS}
    | dict.fromkeys(
        ["ActivationFunctionSet", "InvalidActivationFunction", "validate_activation"], OWN_FUNCTIONS
    ),
)


def __getattr__(name: str) -> Callable[[float], float]:
    """Return each function under neat-python's name for it, such as `sigmoid_activation`."""
    functions = {f"{own}_activation": each.function for own, each in ACTIVATIONS.items()}
    return functions.get(name) or _refuse(name)
