"""Losses. None is reduced: sum it or take its mean."""

from typing import cast

import numpy as np

from ..arrays import Array
from ..errors import UsageError
from .arguments import beside, checked_axis, require_fit, require_whole
from .tracing import Step, operation, plain

_MODEST = 30  # logits within this need no shift to keep their powers in range


@operation
def squared_error(predictions: Array, targets: Array) -> Step:
    """Return (predictions - targets)^2. Raises UsageError unless `targets` fit `predictions`."""
    predictions, targets = plain(predictions), beside(predictions, targets)
    require_fit("targets", targets, predictions.shape, "the predictions")
    error = predictions - targets
    rules = {"predictions": lambda g: 2 * g * error, "targets": lambda g: -2 * g * error}
    return error * error, rules


@operation
def log_softmax(logits: Array, axis: int = -1, mask: Array | None = None) -> Step:
    """Turn logits into log-probabilities.

    Args:
        logits, axis: An array, and its axis of classes.
        mask: Where it is false a class gets -inf, and no gradient.
    Returns: An array shaped as the logits.
    Raises: UsageError for an axis or a mask that does not fit.
    """
    logits = plain(logits)
    axis, mask = checked_axis(axis, logits, "logits"), _checked_mask(mask, logits)
    shifted, powers, total = _softmax_parts(logits, axis, mask)

    def rule(g: Array) -> Array:
        g = _masked(g, mask, 0)
        return cast(Array, g - powers * (g.sum(axis=axis, keepdims=True) / total))

    return shifted - np.log(total), {"logits": rule}


@operation
def softmax_cross_entropy(logits: Array, labels: Array, mask: Array | None = None) -> Step:
    """The cross-entropy of a softmax.

    Args:
        logits, mask: [..., class]. Where the mask is false a class gets no probability or gradient.
        labels: Whole numbers [...], or probabilities [..., class].
    Returns: A loss for each row, [...].
    Raises: UsageError for labels or a mask that do not fit.
    """
    logits = plain(logits)
    checked_axis(-1, logits, "logits")
    mask, shares = _checked_mask(mask, logits), _shares(beside(logits, labels), logits)
    shifted, powers, total = _softmax_parts(logits, -1, mask)
    # No share of -inf is still nothing.
    finite = shifted if shifted is logits else np.where(shares != 0, shifted, 0)
    picked = np.einsum("...c,...c->...", shares, finite)
    weight = shares.sum(axis=-1, keepdims=True)

    def rule(g: Array) -> Array:
        gradient = powers * (weight / total)
        gradient -= shares
        gradient *= g[..., None]
        return _masked(gradient, mask, 0)

    return (weight * np.log(total))[..., 0] - picked, {"logits": rule}


def _shares(labels: Array, logits: Array) -> Array:
    """Labels as probabilities [..., class]."""
    classes, dtype = logits.shape[-1], np.result_type(logits.dtype, np.float32)
    if labels.dtype.kind == "f" and labels.shape[-1:] == (classes,):
        require_fit("labels", labels, logits.shape, "the logits")
        return labels
    require_fit("labels", labels, logits.shape[:-1], "the logits without their last axis")
    require_whole("labels", labels, 0, classes - 1)
    # Laid out as the logits are, which lets NumPy run along the longer axis of both.
    shares = np.zeros_like(logits[(slice(1),) * (logits.ndim - 1 - labels.ndim)], dtype)
    shares[...] = labels[..., None] == np.arange(classes, like=logits)
    return shares


def _softmax_parts(logits: Array, axis: int, mask: Array | None) -> tuple[Array, Array, Array]:
    """(the logits, shifted if they must be; their powers; the sum of those)."""
    if mask is None and logits.size and logits.min() > -_MODEST and logits.max() < _MODEST:
        powers = np.exp(logits)
        return logits, powers, powers.sum(axis=axis, keepdims=True)
    logits = _masked(logits, mask, -np.inf)
    top = logits.max(axis=axis, keepdims=True)
    shifted = logits - np.where(top == -np.inf, 0, top)  # a row may be all masked
    powers = np.exp(shifted)
    return shifted, powers, np.maximum(powers.sum(axis=axis, keepdims=True), 1)


def _checked_mask(mask: Array | None, logits: Array) -> Array | None:
    if mask is None:
        return None
    mask = beside(logits, mask)
    require_fit("mask", mask, logits.shape, "the logits")
    if mask.dtype != np.bool_ and bool(((mask != 0) & (mask != 1)).any()):
        raise UsageError("mask must be true for what is allowed and false elsewhere, not a weight")
    return cast(Array, mask != 0)


def _masked(array: Array, mask: Array | None, filler: float) -> Array:
    return array if mask is None else np.where(mask, array, filler)
