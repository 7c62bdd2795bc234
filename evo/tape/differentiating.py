"""The transforms `grad` and `value_and_grad`, which differentiate a function of arrays."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np

from ..arrays import Array
from ..errors import UsageError
from .graph import Node, backpropagate
from .tracing import Traced, plain

Tree = Any  # an array, or a tuple or dict of trees


def value_and_grad(function: Callable[..., Array]) -> Callable[..., tuple[Array, Tree]]:
    """Differentiate a scalar function with respect to its first argument.

    Args:
        function: Its first argument is an array, or a tuple or dict of them.
    Returns: A function of the same arguments that gives (value, gradient shaped as the first).
    Raises: UsageError, when that is called, for a result that is no scalar or has no gradient.
    """

    def differentiated(argument: Tree, /, *args: Any, **keywords: Any) -> tuple[Array, Tree]:
        tape: list[Node] = []
        traced = map_arrays(lambda array: Traced(_inexact(array), tape), argument)
        sources = list(named_arrays(traced).values())
        try:
            result = function(traced, *args, **keywords)
            value = _scalar(result, tape)
            gradients = iter(backpropagate(tape, result, np.ones_like(value), sources))
        finally:
            tape.clear()  # its arrays refer back to it, and would wait for the garbage collector
        given: set[int] = set()
        return value[()], map_arrays(lambda x: _owned(next(gradients), x.value, given), traced)

    return differentiated


def grad(function: Callable[..., Array]) -> Callable[..., Tree]:
    """Differentiate a function as `value_and_grad` does, but have it return only the gradient."""
    both = value_and_grad(function)
    return lambda *args, **keywords: both(*args, **keywords)[1]


def map_arrays(function: Callable[[Any], Any], tree: Tree) -> Tree:
    if isinstance(tree, dict):
        return {key: map_arrays(function, item) for key, item in tree.items()}
    if isinstance(tree, tuple) or _holds_arrays(tree):
        items = [map_arrays(function, item) for item in tree]
        return getattr(tree, "_make", type(tree))(items)
    return function(tree)


def named_arrays(tree: Tree, path: tuple[Any, ...] = ()) -> dict[Any, Array]:
    """Flatten a tree into its arrays, by key, position or a tuple of those. A lone array is 0."""
    if not (isinstance(tree, dict | tuple) or _holds_arrays(tree)):
        return {path if len(path) > 1 else next(iter(path), 0): tree}
    items = tree.items() if isinstance(tree, dict) else enumerate(tree)
    return {n: a for key, item in items for n, a in named_arrays(item, (*path, key)).items()}


def _holds_arrays(tree: Tree) -> bool:
    """Return whether a value is a list of arrays or trees. A list of numbers is one array."""
    return isinstance(tree, list) and any(
        isinstance(item, dict | tuple) or getattr(item, "ndim", 0) for item in tree
    )


def _inexact(array: Any) -> Array:
    if isinstance(array, Traced):
        raise UsageError("grad was called within grad; the tape gives first derivatives only")
    array = plain(array)
    if array.dtype.kind not in "fiub":
        raise UsageError(f"the first argument must hold real numbers, not {array.dtype}")
    return cast(Array, array if array.dtype.kind == "f" else array.astype(np.float64))


def _scalar(result: Any, tape: list[Node]) -> Array:
    if isinstance(result, Traced) and result.tape is not tape:
        raise UsageError(
            "the function returned an array from another call of grad; compute it anew"
        )
    value = None if isinstance(result, tuple | list | dict | None) else plain(result)
    if value is None or value.shape != ():
        came = f"a {type(result).__name__}" if value is None else f"the shape {value.shape}"
        raise UsageError(f"the function must return a scalar, not {came}; sum it, or take its mean")
    return value


def _owned(gradient: Array | None, source: Array, given: set[int]) -> Array:
    """Return a gradient with memory of its own. Rules pass on views, which may be shared."""
    if gradient is None:
        return np.zeros_like(source)
    gradient = plain(gradient)
    is_shared = gradient.base is not None or id(gradient) in given
    gradient = gradient.astype(source.dtype, copy=is_shared)
    given.add(id(gradient))
    return gradient
