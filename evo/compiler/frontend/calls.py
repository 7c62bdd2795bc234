"""What the interpreter does with values from outside: constants, attributes and library calls."""

import inspect
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum
from functools import partial
from types import MethodType, ModuleType
from typing import Any

import numpy as np

from ..builder import current
from . import numpy_library, random
from .arithmetic import folded
from .arrays import View, borrowed, constant, copy, flat, values_of
from .context import NotCompiled, Unsupported, Value
from .iterators import ConstantIterator
from .patterns import UNKNOWN, List, Listed, mapped, rebuilt
from .python_library import FUNCTIONS, methods_of, unwrapped
from .scalars import Scalar, described, fail, is_number
from .sequences import LONGEST_UNROLLED, Lazy

_RANDOM_MODULES = "random.", "numpy.random."
_PURE_MODULES = "builtins.", "math.", "numpy.", "itertools.", "_operator.", "mujoco._structs."
_IMPURE = print, input, open, exec, eval, setattr, delattr, set, iter, next, id, type, isinstance
_MAKERS = np.zeros, np.ones, np.empty, np.full, range
_SEE = "docs/compiler.md lists what is compiled"


@dataclass(frozen=True)
class Native:
    """A function of the compiler's, which takes values as they are."""

    function: Callable[..., Value]
    name: str

    def __call__(self, *args: Value, **keywords: Value) -> Value:
        try:
            return self.function(*args, **keywords)
        except TypeError:
            try:
                inspect.signature(self.function).bind(*args, **keywords)
            except TypeError as error:
                problem = f"{self.name} is not compiled with these arguments: {error}"
                raise NotCompiled(f"{problem}; leave out any that are optional") from None
            raise


def home_of(value: Any) -> str:
    """Return the name of a value's module and a dot, so that its package's are a prefix of it."""
    if isinstance(value, ModuleType):
        return f"{value.__name__}."
    own = getattr(value, "__module__", None)
    return f"{own or type(getattr(value, '__self__', value)).__module__}."


def imported(value: Any) -> Value:
    """Return a constant of the program's, as the interpreter holds it."""
    if isinstance(value, Enum) and isinstance(value, int):
        return int(value)
    if is_number(value):
        return value
    if home_of(value).startswith(_RANDOM_MODULES):
        raise NotCompiled(
            "its random draws would not be seeded; give step a third argument, random, and draw "
            "from that, or draw in start"
        )
    if isinstance(value, np.ndarray):
        return constant(value) if value.ndim else value[()]
    if isinstance(value, range):
        return FUNCTIONS[range](value.start, value.stop, value.step)
    if not isinstance(value, tuple | list | dict | set | frozenset):
        return value
    current().spend(len(value) / 32)
    items = list(map(imported, value.values() if isinstance(value, dict) else value))
    if isinstance(value, tuple | dict):
        return rebuilt(value, items)
    return Listed(items) if isinstance(value, list) else tuple(items)


def attribute(owner: Value, name: str) -> Value:
    if isinstance(owner := owner if hasattr(tuple, name) else unwrapped(owner), View):
        if name in ("shape", "size", "ndim", "dtype"):
            return getattr(owner, name)
        if name == "T":
            return numpy_library.transpose(owner)
        if name == "flat":
            return flat(owner) if owner.ndim == 1 or owner.is_contiguous else borrowed(owner)
    if hasattr(owner, "_fields") and not isinstance(owner, type) and hasattr(owner, name):
        if name in ("_replace", "_asdict"):
            return Native(getattr(owner, name), name)
        if name in owner._fields or isinstance(getattr(owner, name), MethodType):
            return getattr(owner, name)
        if name not in ("index", "count"):
            return imported(getattr(owner, name))
    if isinstance(owner, random.Random):
        known = (name for name in vars(random.Random) if name[0] != "_" and name != "words")
        raise Unsupported(f"random has no {name}; it has {', '.join(known)}")
    if (methods := methods_of(owner)) is None:
        return imported(getattr(owner, name))
    if name not in methods:
        raise Unsupported(f"{described(owner)} has no compiled .{name}; write a loop ({_SEE})")
    return Native(partial(methods[name], owner), f".{name}")


def library_call(function: Any, args: list[Value], keywords: dict[str, Value]) -> Value:
    name = getattr(function, "__name__", described(function))
    if function is UNKNOWN:
        return function
    if function is getattr and len(args) == 2:
        return attribute(*args)
    if isinstance(function, Native) or hasattr(function, "_fields"):
        return function(*args, **keywords)
    is_pure = home_of(function).startswith(_PURE_MODULES) or isinstance(function, np.ufunc)
    is_plain = all(
        isinstance(each, int | float | str | np.generic) for each in (*args, *keywords.values())
    )
    if function in FUNCTIONS and not (is_plain and function not in _MAKERS):
        return Native(FUNCTIONS[function], name)(*args, **keywords)
    if not is_pure or function in _IMPURE:
        instead = "write a plain function, or a named tuple"
        instead = (
            "remove it, and debug with --evaluator gymnasium" if function is print else instead
        )
        raise NotCompiled(f"{name} is not compiled; {instead}")

    def known(value: Value) -> Any:
        if isinstance(value, Lazy) and not isinstance(value.length, Scalar):
            return mapped(known, FUNCTIONS[tuple](value), unknown)
        if (values := values_of(value) if isinstance(value, View) else None) is None:
            raise NotCompiled(f"{name} is compiled for constants only; write a loop ({_SEE})")
        values.flags.writeable = False
        return values

    unknown = Scalar | View | List | Lazy
    args, keywords = mapped(known, (args, keywords), unknown)
    try:
        return _result(folded(function, *args, **keywords))
    except ValueError as error:
        if function in FUNCTIONS and is_plain:  # as for the root of a negative number
            fail(str(error))
        raise


def _result(value: Any) -> Value:
    if isinstance(value, Iterator):
        value = ConstantIterator(itertools.islice(value, LONGEST_UNROLLED**2))
    if isinstance(value, ModuleType):
        raise Unsupported("import modules at the top of the file")
    value = mapped(copy, imported(value), View)
    return list(value) if isinstance(value, list) else value
