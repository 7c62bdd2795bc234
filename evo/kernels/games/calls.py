"""What the interpreter does with values from outside: constants, attributes and library calls."""

import inspect
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum
from functools import partial, reduce
from types import MethodType, ModuleType
from typing import Any

import numpy as np

from ..outside import RANDOM_MODULES, home_of
from . import numpy_library, random
from .arrays import View, constant, copy, ravel, values_of
from .patterns import List, Listed, mapped, rebuilt
from .program import Unsupported, Value
from .python_library import FUNCTIONS, methods_of
from .scalars import Scalar, computed, described, greatest, is_number, least, source
from .sequences import LONGEST_WRITTEN_OUT, Lazy

_PURE_MODULES = "builtins.", "math.", "numpy.", "itertools.", "_operator."
_IMPURE = print, input, open, exec, eval, setattr, delattr, set, iter, next, id, type, isinstance
_DRAWS = {random.fraction: float, random.whole: int, random.gaussian: float}
NAMES = {draw.__name__: draw for draw in _DRAWS}
_SEE = "docs/games.md lists what is compiled"


@dataclass(frozen=True)
class Native:
    """A function of the compiler's, which takes values as they are."""

    function: Callable[..., Value]
    name: str

    def __call__(self, *args: Value, **keywords: Value) -> Value:
        try:
            inspect.signature(self.function).bind(*args, **keywords)
        except TypeError as error:
            raise Unsupported(
                f"{self.name} is not compiled with these arguments: {error}"
            ) from None
        return self.function(*args, **keywords)


def imported(value: Any) -> Value:
    """A constant of the game's, as the interpreter holds it."""
    if home_of(value).startswith(RANDOM_MODULES):
        raise Unsupported(
            "its random draws would not be seeded; give step a third argument, random, and draw "
            "from that"
        )
    if isinstance(value, np.generic | np.ndarray):
        return constant(value) if isinstance(value, np.ndarray) and value.ndim else value.item()
    if isinstance(value, Enum) and isinstance(value, int):
        return int(value)
    if isinstance(value, list):
        return Listed(map(imported, value))
    if isinstance(value, set | frozenset):
        return tuple(map(imported, sorted(value)))
    if isinstance(value, range):
        return FUNCTIONS[range](value.start, value.stop, value.step)
    if isinstance(value, tuple | dict):
        return rebuilt(
            value, [*map(imported, value.values() if isinstance(value, dict) else value)]
        )
    return value


def attribute(owner: Value, name: str) -> Value:
    if isinstance(owner, View):
        if name in ("shape", "size", "ndim", "dtype"):
            return getattr(owner, name)
        if name in ("T", "flat"):
            return numpy_library.transpose(owner) if name == "T" else ravel(owner)
    if hasattr(owner, "_fields") and not isinstance(owner, type) and hasattr(owner, name):
        if name in ("_replace", "_asdict"):
            return Native(getattr(owner, name), name)
        if name in owner._fields or isinstance(getattr(owner, name), MethodType):
            return getattr(owner, name)
        if name not in ("index", "count"):
            return imported(getattr(owner, name))
    if isinstance(owner, random.Random):
        known = ", ".join(
            name for name in vars(random.Random) if name[0] != "_" and name != "words"
        )
        raise Unsupported(f"random has no {name}; it has {known}")
    if (methods := methods_of(owner)) is None:
        return imported(getattr(owner, name))
    if name not in methods:
        raise Unsupported(f"{described(owner)} has no compiled .{name}; {_SEE}")
    return Native(partial(methods[name], owner), f".{name}")


def library_call(function: Any, args: list[Value], keywords: dict[str, Value]) -> Value:
    name = getattr(function, "__name__", described(function))
    if isinstance(function, Native) or hasattr(function, "_fields"):
        return function(*args, **keywords)
    if function in _DRAWS:
        given = ", ".join(source(number, int) for number in args)
        return computed(
            source(Scalar(f"{name}({given})", bool), _DRAWS[function]), _DRAWS[function]
        )
    if function is np.isscalar:
        return is_number(args[0])
    is_pure = home_of(function).startswith(_PURE_MODULES) or isinstance(function, np.ufunc)
    is_pure = is_pure and function not in _IMPURE
    is_plain = all(isinstance(each, int | float | str) for each in (*args, *keywords.values()))
    if function in FUNCTIONS and not (is_plain and function not in _MAKERS):
        return Native(FUNCTIONS[function], name)(*args, **keywords)
    if not is_pure:
        raise Unsupported(f"{name} is not compiled; write a plain function, or a named tuple")

    def known(value: Value) -> Any:
        if isinstance(value, Lazy) and not isinstance(value.length, Scalar):
            return mapped(known, FUNCTIONS[tuple](value), unknown)
        if (values := values_of(value) if isinstance(value, View) else None) is None:
            raise Unsupported(f"{name} is compiled for constants only; write a loop ({_SEE})")
        values.flags.writeable = False
        return values

    unknown = Scalar | View | List | Lazy
    args, keywords = mapped(known, (args, keywords), unknown)
    return _result(function(*args, **keywords))


_MAKERS = np.zeros, np.ones, np.empty, np.full, range


def _result(value: Any) -> Value:
    if isinstance(value, Iterator):
        value = tuple(itertools.islice(value, LONGEST_WRITTEN_OUT**2))
    if isinstance(value, ModuleType):
        raise Unsupported("import modules at the top of the file")
    value = mapped(copy, imported(value), View)
    return list(value) if isinstance(value, list) else value


def extreme(function: Any, numbers: list[Value]) -> Value:
    """`min` or `max` of numbers, without a branch."""
    if not any(isinstance(number, Scalar) for number in numbers):
        return function(numbers)
    return reduce(least if function is min else greatest, numbers)
