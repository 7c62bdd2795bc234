"""The type of an array, on either device."""

from collections.abc import Callable
from typing import Any, Protocol

from numpy.typing import NDArray

# CuPy's arrays have NumPy's interface and answer its functions, so one type serves both.
Array = NDArray[Any]


class ArrayLibrary(Protocol):
    """NumPy or CuPy: the functions that we call to make an array on a device."""

    asarray: Callable[..., Array]
    ascontiguousarray: Callable[..., Array]
    empty: Callable[..., Array]
    zeros: Callable[..., Array]
    ones: Callable[..., Array]
    isfinite: Callable[..., Array]
    where: Callable[..., Array]
    argsort: Callable[..., Array]
