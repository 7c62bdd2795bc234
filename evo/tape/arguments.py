"""Checks of array arguments. Each error names the argument, what was expected and what came."""

from typing import Any

import numpy as np

from ..arrays import Array
from ..errors import UsageError
from .tracing import plain


def on_device_of(other: Array, value: Any) -> Array:
    """Return `value` as an array on the device that holds `other`."""
    return np.asarray(plain(value), like=plain(other))


def require_broadcastable(name: str, array: Array, shape: tuple[int, ...], whose: str) -> None:
    sizes = zip(array.shape[::-1], shape[::-1], strict=False)
    if array.ndim > len(shape) or any(size not in (1, wanted) for size, wanted in sizes):
        raise UsageError(f"{name} must fit the shape {shape} of {whose}, but has {array.shape}")


def require_whole(name: str, array: Array, low: int, high: int) -> None:
    if not array.size:
        return
    if array.dtype.kind not in "iu":
        raise UsageError(f"{name} must hold whole numbers, not {array.dtype}")
    for extreme in (int(array.min()), int(array.max())):
        if not low <= extreme <= high:
            raise UsageError(f"{name} must lie from {low} to {high}, but holds {extreme}")


def checked_axis(axis: Any, array: Array, name: str) -> int:
    if not (isinstance(axis, int | np.integer) and -array.ndim <= axis < array.ndim):
        raise UsageError(f"axis must be one of {name}, whose shape is {array.shape}, not {axis!r}")
    return int(axis % array.ndim)
