"""What is known of a value that compiled code takes from outside its function."""

import uuid
from enum import Enum
from numbers import Number
from types import ModuleType, NoneType
from typing import Any

import numpy as np
from numba import types

RANDOM_MODULES = "random.", "numpy.random."
_LIBRARIES = "builtins.", "math.", "cmath.", "_operator.", "numpy."
_CONSTANTS = Number, str, bytes, NoneType, range, slice, Enum, np.generic, np.dtype, types.Type


def home_of(value: Any) -> str:
    """The name of its module and a dot, so that a package's name and a dot is a prefix of it."""
    if isinstance(value, ModuleType):
        return f"{value.__name__}."
    own = getattr(value, "__module__", None)
    return f"{own or type(getattr(value, '__self__', value)).__module__}."


def identity_of(value: Any) -> object:
    """Equal only for values that compile to the same code.

    Any kind not listed may hide code or constants, as a function under `numba.vectorize` does. It
    is new each time, so its kernel is never found in the cache.
    """
    if isinstance(value, _CONSTANTS):
        return repr(value)
    if hasattr(value, "_field_defaults"):  # a named tuple's class
        defaults = [identity_of(default) for default in value._field_defaults.values()]
        return value.__qualname__, value._fields, defaults
    if callable(value) and hasattr(value, "__name__") and home_of(value).startswith(_LIBRARIES):
        return home_of(value), value.__name__
    return uuid.uuid4()
