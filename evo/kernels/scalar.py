"""Scalar functions: plain Python that can also be compiled into any device's kernels."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from ..arrays import Array as Array

Function = TypeVar("Function", bound=Callable[..., Any])
Scalar = Callable[..., Any]

# Inside a kernel these are Numba's types, which a Python type checker cannot follow.
Real = Any
Integer = Any

float32: Callable[[Any], Real] = np.float32
int32: Callable[[Any], Integer] = np.int32
uint32: Callable[[Any], Integer] = np.uint32
uint64: Callable[[Any], Integer] = np.uint64

# Multiply-adds may fuse, but nothing is reordered and NaN keeps its meaning. NumPy's error model
# leaves the zero check out of every division. No C wrapper is needed.
FLAGS: dict[str, Any] = {"fastmath": {"contract"}, "error_model": "numpy", "no_cfunc_wrapper": True}
_unregistered: list[tuple[Scalar, dict[str, bool]]] = []


def scalar(function: Function) -> Function:
    """Let kernels call this function. It is inlined, so that a loop over it can vectorise."""
    _unregistered.append((function, {}))
    return function


def uncounted(function: Function) -> Function:
    """Register a `scalar` function that is compiled without reference counting.

    Such a function may neither allocate nor return an array. Reference counting is slow: it is
    atomic, and Numba cannot optimise it out of a function that branches.
    """
    _unregistered.append((function, {"_nrt": False}))
    return function


def register_scalars() -> None:
    """Register the pending scalar functions with Numba.

    Registration is deferred so that a run that compiles nothing never imports Numba.
    """
    from numba.extending import register_jitable

    while _unregistered:
        function, options = _unregistered.pop()
        register_jitable(forceinline=True, **options, **FLAGS)(function)


def define(source: str, **names: Any) -> Callable[..., Any]:
    """Make a function from source that we generated, which may use `names`.

    Numba cannot build a tuple in a loop, so code over fixed-size tuples is generated unrolled.
    """
    defined: dict[str, Callable[..., Any]] = {}
    exec(source, {"__name__": __name__, "float32": float32, **names}, defined)
    (function,) = defined.values()
    return function
