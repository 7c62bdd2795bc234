"""Reverse-mode differentiation of NumPy code, on NumPy and CuPy arrays alike.

>>> tape.grad(lambda w: np.tanh(rows @ w).sum())(weights)
"""

from . import numpy_rules  # noqa: F401
from .activations import gaussian, relu, sigmoid
from .candidates import accidental_hits, uniform_candidate_sampler
from .checking import gradcheck
from .differentiating import grad, value_and_grad
from .graph import Node, backpropagate
from .losses import log_softmax, softmax_cross_entropy, squared_error
from .optimisers import SGD, Adam
from .ranking import sample_top_k, top_k
from .sampled_softmax import sampled_softmax_loss
from .tracing import operation

__all__ = [
    "SGD",
    "Adam",
    "Node",
    "accidental_hits",
    "backpropagate",
    "gaussian",
    "grad",
    "gradcheck",
    "log_softmax",
    "operation",
    "relu",
    "sample_top_k",
    "sampled_softmax_loss",
    "sigmoid",
    "softmax_cross_entropy",
    "squared_error",
    "top_k",
    "uniform_candidate_sampler",
    "value_and_grad",
]
