"""The activation functions of hidden nodes, each defined once for every back end and exporter.

A genome refers to an activation by its index in `ACTIVATIONS`, so add any new one at the end.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .maths import clip, cos, sin, tanh
from .scalar import Array, Scalar, define, float32, scalar
from .signals import LARGEST, finite


class Activation(NamedTuple):
    """One activation function, in each language that needs it. x is the node's finite sum."""

    arrays: Callable[[Array], Array]  # in NumPy's functions, which evo.tape can differentiate
    kernel: str  # an expression for the kernels, in which f is float32 and t is tanh(`tanh_of`)
    derivative: str  # an expression like `kernel`, which may also use the activation's value y
    python: str  # an expression for Python exports, which may use math and clip(x, low, high)
    c: str  # an expression for C, which may use math.h and ${p}_clip(x, limit)
    onnx: Callable[[Any, str], str]  # adds the function to an ONNX graph, given the graph and x
    # The argument of the tanh that `kernel` uses. Vector lanes with different activations can then
    # share one evaluation of tanh.
    tanh_of: str | None = None


def _sigmoid(x: Array) -> Array:
    small = np.exp(np.where(x > 0, -x, x))  # cannot overflow
    value: Array = np.where(x > 0, 1, small) / (1 + small)
    return value


ACTIVATIONS = {
    "tanh": Activation(
        arrays=np.tanh,
        tanh_of="x",
        kernel="t",
        derivative="f(1) - y * y",
        python="math.tanh(x)",
        c="tanhf(x)",
        onnx=lambda graph, x: graph("Tanh", x),
    ),
    "relu": Activation(
        arrays=lambda x: np.where(x > 0, x, 0),
        kernel="f(0) if x < f(0) else x",
        derivative="f(1) if x > f(0) else f(0)",
        python="max(x, 0.0)",
        c="x < 0.0f ? 0.0f : x",
        onnx=lambda graph, x: graph.clip(graph("Relu", x), 0, LARGEST),
    ),
    "sigmoid": Activation(
        arrays=_sigmoid,
        tanh_of="f(0.5) * x",
        kernel="f(0.5) + f(0.5) * t",
        derivative="y * (f(1) - y)",
        python="0.5 + 0.5 * math.tanh(0.5 * x)",
        c="0.5f + 0.5f * tanhf(0.5f * x)",
        onnx=lambda graph, x: graph("Sigmoid", x),
    ),
    "sine": Activation(  # flat beyond 10,000, where float32 has lost the angle anyway
        arrays=np.sin,
        kernel="sin(clip(x, f(-1e4), f(1e4)))",
        derivative="cos(clip(x, f(-1e4), f(1e4)))",
        python="math.sin(clip(x, -1e4, 1e4))",
        c="sinf(${p}_clip(x, 1e4f))",
        onnx=lambda graph, x: graph("Sin", graph.clip(x, -1e4, 1e4)),
    ),
    "gaussian": Activation(
        arrays=lambda x: np.exp(-np.square(x)),
        tanh_of="f(0.5) * x * x",
        kernel="(f(1) - t) / (f(1) + t)",
        derivative="f(-2) * clip(x, f(-4), f(4)) * y",
        python="math.exp(-x * x)",
        c="expf(-x * x)",
        onnx=lambda graph, x: graph("Exp", graph("Neg", graph("Mul", x, x))),
    ),
    "identity": Activation(
        arrays=lambda x: x,
        kernel="x",
        derivative="f(1)",
        python="x",
        c="x",
        onnx=lambda graph, x: graph.clip(x, -LARGEST, LARGEST),
    ),
    "abs": Activation(
        arrays=np.abs,
        kernel="abs(x)",
        derivative="(f(1) if x > f(0) else f(0)) - (f(1) if x < f(0) else f(0))",
        python="abs(x)",
        c="fabsf(x)",
        onnx=lambda graph, x: graph.clip(graph("Abs", x), 0, LARGEST),
    ),
}
ACTIVATION_NAMES = tuple(ACTIVATIONS)
TANH = float32(ACTIVATION_NAMES.index("tanh"))


def _selected(form: str) -> str:
    """Write branch-free source that sets `chosen` to the field `form` of activation `kind`."""
    return "; chosen = x" + "".join(
        f"; own = {source}; chosen = own if kind == f({kind}) else chosen"
        for kind, activation in enumerate(ACTIVATIONS.values())
        if (source := getattr(activation, form))
    )


def _compiled(signature: str, body: str) -> Scalar:
    source = f"def {signature}: x = finite(total){body}; return chosen"
    return scalar(define(source, f=float32, finite=finite, clip=clip, cos=cos, sin=sin, tanh=tanh))


activate = _compiled(
    "activate(kind, total)", f"{_selected('tanh_of')}; t = tanh(chosen){_selected('kernel')}"
)
derivative = _compiled("derivative(kind, total, y)", _selected("derivative"))
