"""NumPy's functions on symbols, and on arrays of them."""

import math
import operator
from typing import Any

import numpy as np

from . import functions, symbols
from .symbols import Symbol, Untraceable

_AS_THEY_ARE = {
    *("add", "subtract", "multiply", "divide", "negative", "remainder"),
    *("power", "square", "absolute", "matmul"),
}
_BY_ARGUMENTS: list[dict[str, Any]] = [
    {
        "sqrt": symbols.sqrt,
        "floor": symbols.floor,
        "sin": lambda x: functions.sin_and_cos(x)[0],
        "cos": lambda x: functions.sin_and_cos(x)[1],
        "tanh": functions.tanh,
        "exp": functions.exp,
        "sign": lambda x: symbols.less(0.0, x) - symbols.less(x, 0.0),
        "isfinite": lambda x: symbols.less(abs(x), math.inf),
        **dict.fromkeys(["logical_not", "invert"], lambda x: 1 - x),
    },
    {
        "minimum": symbols.minimum,
        "arctan2": functions.arctan2,
        "hypot": lambda x, y: symbols.sqrt(x * x + y * y),
        "less": operator.lt,
        "greater": operator.gt,
        "less_equal": operator.le,
        "greater_equal": operator.ge,
        "equal": operator.eq,
        "not_equal": operator.ne,
        **dict.fromkeys(["logical_and", "bitwise_and"], operator.mul),
        **dict.fromkeys(["maximum", "logical_or", "bitwise_or"], symbols.maximum),
    },
    {"clip": symbols.clip, "where": symbols.where},
]
_STAND_INS = {
    name: np.frompyfunc(function, count, 1)
    for count, named in enumerate(_BY_ARGUMENTS, 1)
    for name, function in named.items()
}


class Symbols(np.ndarray[Any, Any]):
    """An array of symbols and floats. NumPy's own would compare entries to choose among them."""

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **keywords: Any) -> Any:
        return apply_ufunc(ufunc, method, *inputs, **keywords)

    def __array_function__(self, function: Any, _: Any, arguments: Any, keywords: Any) -> Any:
        return apply_function(function, arguments, keywords)


def symbolic(values: Any) -> Any:
    return (
        values.view(Symbols)
        if isinstance(values, np.ndarray) and values.dtype == object
        else values
    )


def apply_ufunc(ufunc: Any, method: str, *inputs: Any, **keywords: Any) -> Any:
    name = ufunc.__name__
    if name not in _AS_THEY_ARE and name not in _STAND_INS:
        raise Untraceable(f"np.{name} is not among the functions that can be traced")
    (out,), _ = keywords.pop("out", [None]), keywords.pop("dtype", None)
    result = getattr(_STAND_INS.get(name, ufunc), method)(*map(_plain, inputs), **keywords)
    if out is None:
        return symbolic(result)
    out[...] = result
    return out


def apply_function(function: Any, arguments: Any, keywords: Any) -> Any:
    if function is np.where:
        return symbolic(_STAND_INS["where"](*map(_plain, arguments)))
    if function is np.linalg.norm and len(arguments) == 1 and not keywords:
        return np.sqrt(np.square(_plain(arguments[0])).sum())
    arrays = (symbolic(_plain(each)) if isinstance(each, Symbol) else each for each in arguments)
    return symbolic(function._implementation(*arrays, **keywords))


def _plain(value: Any) -> Any:
    """NumPy's own scalars would hand the operation straight back."""
    return np.asarray(value.item() if isinstance(value, np.generic) else value, object)
