"""The k largest entries, and sampling among them."""

from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array
from ..checks import number, whole
from ..errors import UsageError
from .arguments import checked_axis, on_device_of, require_broadcastable, require_whole
from .tracing import Traced, plain


class TopK(NamedTuple):
    values: Array
    indices: Array


def top_k(x: Array, k: int, axis: int = -1, lengths: Array | None = None) -> TopK:
    """Find the k largest entries along an axis. Ties go to the lower index, and NaN is largest.

    Args:
        x, k, axis: An array, how many to keep, and along which axis.
        lengths: Shaped as `x` without that axis: where the padding of each sequence begins.
    Returns: (values, indices), largest first. A short sequence is filled up with -inf and -1.
    Raises: UsageError if k exceeds the axis, or the lengths do not fit.
    """
    keys = plain(x)
    x, axis = x if isinstance(x, Traced) else keys, checked_axis(axis, keys, "x")
    k, size = whole(0)("k", k), keys.shape[axis]
    if k > size:
        raise UsageError(f"k must be at most {size}, the length of axis {axis} of x, not {k}")
    if lengths is not None:
        lengths, others = on_device_of(keys, lengths), keys.shape[:axis] + keys.shape[axis + 1 :]
        require_broadcastable("lengths", lengths, others, f"x without its axis {axis}")
        require_whole("lengths", lengths, 0, size)
        lengths = np.expand_dims(np.broadcast_to(lengths, others), axis)
        places = np.arange(size, like=keys).reshape((-1,) + (1,) * (keys.ndim - 1 - axis))
        keys = np.where(places < lengths, keys, -np.inf)

    # Flip, sort and flip back for a stable descending order. Negating would fail on unsigned types.
    order = np.flip(np.argsort(np.flip(keys, axis), axis=axis, kind="stable"), axis)
    indices = size - 1 - order[(slice(None),) * axis + (slice(k),)]
    values = np.take_along_axis(x, indices, axis)
    if lengths is None:
        return TopK(values, indices)
    is_real = indices < lengths
    return TopK(np.where(is_real, values, -np.inf), np.where(is_real, indices, -1))


def sample_top_k(
    logits: Array, k: int, temperature: float = 1.0, *, axis: int = -1, seed: Any = None
) -> Array:
    """Draw from softmax(logits / temperature), over the k largest logits.

    Args:
        logits, k, axis: As for `top_k`.
        temperature, seed: 0 takes the largest. The seed is a number or a NumPy generator.
    Returns: The indices drawn, shaped as the logits without that axis.
    Raises: UsageError for a value out of range.
    """
    temperature = number(0, 1e30)("temperature", temperature)
    values, indices = top_k(plain(logits), whole(1)("k", k), axis)
    # Gumbel's noise added to logits makes their argmax a draw from their softmax.
    noise = on_device_of(values, np.random.default_rng(seed).gumbel(size=values.shape))
    chosen = np.argmax(values + temperature * noise, axis=axis, keepdims=True)
    return np.squeeze(np.take_along_axis(indices, chosen, axis), axis)
