"""Arrays that write what is done with them onto a tape."""

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any, NoReturn, cast

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from ..arrays import Array
from ..errors import EvoError, UsageError
from .graph import Node

Rules = Mapping[str, Callable[[Array], Array]]  # by input: its gradient, from the output's
Step = tuple[Array, Rules]
Function = Callable[..., Array]

OVERRIDES: dict[Any, Function] = {}  # what each of NumPy's functions becomes on traced arrays


def _method(function: Any) -> Function:
    return lambda *args, **keywords: OVERRIDES[function](*args, **keywords)


class Traced(NDArrayOperatorsMixin):
    """An array that depends on what is being differentiated."""

    __slots__ = "tape", "value"

    def __init__(self, value: Array, tape: list[Node]) -> None:
        self.value, self.tape = plain(value), tape

    def __array_ufunc__(self, ufunc: Any, method: str, *args: Any, **keywords: Any) -> Array:
        if (out := keywords.pop("out", [None])[0]) is not None and not (out is args[0] is self):
            _refuse("writing a traced result into an array, as `plain += traced` would,")
        if method != "__call__" or keywords:
            _refuse(f"np.{ufunc.__name__}, called like this,")
        return self.__array_function__(ufunc, (), args, keywords)

    def __array_function__(self, function: Any, _: Any, args: Any, keywords: Any) -> Array:
        if function not in OVERRIDES:
            _refuse(f"np.{function.__name__}")
        return OVERRIDES[function](*args, **keywords)

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        _refuse("turning a traced array into a plain one")

    def __float__(self) -> NoReturn:
        _refuse("turning a traced array into a Python number")

    def __bool__(self) -> bool:
        return bool(self.value)

    def __len__(self) -> int:
        return len(self.value)

    def __repr__(self) -> str:
        return f"Traced({self.value!r})"

    def copy(self) -> "Traced":
        return self  # nothing changes a traced array in place

    def reshape(self, *shape: Any) -> Array:
        return OVERRIDES[np.reshape](self, shape[0] if len(shape) == 1 else shape)

    def transpose(self, *axes: Any) -> Array:
        return OVERRIDES[np.transpose](self, axes[0] if len(axes) == 1 else axes or None)

    __getitem__ = _method(np.ndarray.__getitem__)
    sum, mean, max, min = map(_method, (np.sum, np.mean, np.max, np.min))
    ravel, swapaxes, astype = map(_method, (np.ravel, np.swapaxes, np.ndarray.astype))
    T = property(transpose)
    shape = property(lambda self: self.value.shape)
    ndim = property(lambda self: self.value.ndim)
    size = property(lambda self: self.value.size)
    dtype = property(lambda self: self.value.dtype)


def plain(value: Any) -> Array:
    """Return the plain array of a traced array, a list or a number. No gradient passes through."""
    if isinstance(value, Traced):
        return value.value
    return value if hasattr(value, "__array_function__") else np.asarray(value)


def operation(function: Callable[..., Step]) -> Function:
    """Make a differentiable operation from a function of plain arrays.

    >>> @operation
    ... def cube(x):
    ...     return x**3, {"x": lambda g: 3 * x**2 * g}

    Args:
        function: Returns its output and, under the name of each argument that has a gradient, a
            function from the output's gradient to that argument's. Broadcasting is undone for it.
    Returns: A function that gives the output alone, and records itself on the tape.
    Raises: UsageError, when that is called, for arguments that `function` cannot take.
    """
    parameters = inspect.signature(function).parameters.values()
    names = [p.name for p in parameters if p.kind is p.POSITIONAL_OR_KEYWORD]
    known, is_open = {p.name for p in parameters}, any(p.kind is p.VAR_KEYWORD for p in parameters)
    signature = ", ".join(p.name for p in parameters)

    @functools.wraps(function)
    def apply(*args: Any, **keywords: Any) -> Array:
        if len(args) > len(names) or not (is_open or keywords.keys() <= known):
            raise UsageError(f"{function.__name__} takes only {signature}; leave out the rest")
        given = dict(zip(names, args, strict=False), **keywords)
        traced = {name: value for name, value in given.items() if type(value) is Traced}
        try:
            output, rules = function(**given | {name: x.value for name, x in traced.items()})
        except EvoError:
            raise
        except ValueError as error:
            shapes = [f"{n} {value.shape}" for n, value in given.items() if hasattr(value, "shape")]
            raise UsageError(
                f"{function.__name__} cannot take the shapes {', '.join(shapes)}: {error}"
            ) from error
        return cast(Array, _record(function.__name__, traced, output, rules)) if traced else output

    return apply


def _record(name: str, inputs: dict[str, Traced], output: Array, rules: Rules) -> Traced:
    tape = next(iter(inputs.values())).tape
    for key, value in inputs.items():
        if key not in rules:
            _refuse(f"the argument {key} of {name}")
        if value.tape is not tape:
            raise UsageError(f"{name} mixes arrays from two calls of grad; take one at a time")

    traced = Traced(output, tape)
    tape.append(Node(name, inputs, traced, functools.partial(_rule, name, inputs, rules)))
    return traced


def _rule(name: str, inputs: dict[str, Traced], rules: Rules, g: Array) -> dict[str, Function]:
    return {
        key: functools.partial(_unbroadcast, rules[key], g, x.value.shape, key, name)
        for key, x in inputs.items()
    }


def _unbroadcast(rule: Function, g: Array, shape: tuple[int, ...], key: str, name: str) -> Array:
    """Apply a rule. An entry that was repeated gets the sum of its copies' gradients."""
    gradient = plain(rule(g))
    if gradient.shape == shape:
        return gradient
    padded = (1,) * (gradient.ndim - len(shape)) + shape
    repeated = tuple(axis for axis, size in enumerate(gradient.shape) if size != padded[axis])
    if gradient.ndim < len(shape) or any(padded[axis] != 1 for axis in repeated):
        raise UsageError(
            f"the gradient of {key} in {name} must have the shape {shape}, not {gradient.shape}"
        )
    return cast(Array, gradient.sum(axis=repeated).reshape(shape))


def _refuse(what: str) -> NoReturn:
    raise UsageError(f"{what} has no gradient; write it another way, or add a tape.operation")
