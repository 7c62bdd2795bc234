"""Losses, one for each prediction or row. The caller sums them or takes their mean."""

from typing import cast

import numpy as np

from ..arrays import Array
from ..errors import UsageError
from .arguments import checked_axis, on_device_of, require_broadcastable, require_whole
from .tracing import Step, operation, plain

_SAFE_LOGIT = 30  # the exponentials of logits within this cannot overflow, and need no shift


@operation
def squared_error(predictions: Array, targets: Array) -> Step:
    """Return (predictions - targets)^2. Raises UsageError unless `targets` fit `predictions`."""
    predictions, targets = plain(predictions), on_device_of(predictions, targets)
    require_broadcastable("targets", targets, predictions.shape, "the predictions")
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
    shifted, exps, total = _softmax_parts(logits, axis, mask)

    def rule(g: Array) -> Array:
        g = _masked(g, mask, 0)
        return cast(Array, g - exps * (g.sum(axis=axis, keepdims=True) / total))

    return shifted - np.log(total), {"logits": rule}


@operation
def softmax_cross_entropy(logits: Array, labels: Array, mask: Array | None = None) -> Step:
    """Return the cross-entropy between labels and the softmax of logits.

    Args:
        logits, mask: [..., class]. Where the mask is false a class gets no probability or gradient.
        labels: Whole numbers [...], or probabilities [..., class].
    Returns: A loss for each row, [...].
    Raises: UsageError for labels or a mask that do not fit.
    """
    logits = plain(logits)
    checked_axis(-1, logits, "logits")
    mask, probabilities = (
        _checked_mask(mask, logits),
        _label_probabilities(on_device_of(logits, labels), logits),
    )
    shifted, exps, total = _softmax_parts(logits, -1, mask)
    # A class with a probability of 0 adds nothing, even if its logit is -inf.
    finite = shifted if shifted is logits else np.where(probabilities != 0, shifted, 0)
    picked = np.einsum("...c,...c->...", probabilities, finite)
    weight = probabilities.sum(axis=-1, keepdims=True)

    def rule(g: Array) -> Array:
        gradient = exps * (weight / total)
        gradient -= probabilities
        gradient *= g[..., None]
        return _masked(gradient, mask, 0)

    return (weight * np.log(total))[..., 0] - picked, {"logits": rule}


def _label_probabilities(labels: Array, logits: Array) -> Array:
    """Return labels as probabilities [..., class]."""
    classes, dtype = logits.shape[-1], np.result_type(logits.dtype, np.float32)
    if labels.dtype.kind == "f" and labels.shape[-1:] == (classes,):
        require_broadcastable("labels", labels, logits.shape, "the logits")
        return labels
    require_broadcastable("labels", labels, logits.shape[:-1], "the logits without their last axis")
    require_whole("labels", labels, 0, classes - 1)
    # Laid out as the logits are, which lets NumPy run along the longer axis of both.
    probabilities = np.zeros_like(logits[(slice(1),) * (logits.ndim - 1 - labels.ndim)], dtype)
    probabilities[...] = labels[..., None] == np.arange(classes, like=logits)
    return probabilities


def _softmax_parts(logits: Array, axis: int, mask: Array | None) -> tuple[Array, Array, Array]:
    """Return the logits (shifted if they could overflow), their exponentials, and the sums."""
    if mask is None and logits.size and logits.min() > -_SAFE_LOGIT and logits.max() < _SAFE_LOGIT:
        exps = np.exp(logits)
        return logits, exps, exps.sum(axis=axis, keepdims=True)
    logits = _masked(logits, mask, -np.inf)
    top = logits.max(axis=axis, keepdims=True)
    shifted = logits - np.where(top == -np.inf, 0, top)  # a row may be all masked
    exps = np.exp(shifted)
    return shifted, exps, np.maximum(exps.sum(axis=axis, keepdims=True), 1)


def _checked_mask(mask: Array | None, logits: Array) -> Array | None:
    if mask is None:
        return None
    mask = on_device_of(logits, mask)
    require_broadcastable("mask", mask, logits.shape, "the logits")
    if mask.dtype != np.bool_ and bool(((mask != 0) & (mask != 1)).any()):
        raise UsageError("mask must be true for what is allowed and false elsewhere, not a weight")
    return cast(Array, mask != 0)


def _masked(array: Array, mask: Array | None, filler: float) -> Array:
    return array if mask is None else np.where(mask, array, filler)
