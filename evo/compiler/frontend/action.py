"""An action of several numbers, which behaves as a tuple and as an array."""

import operator
from typing import Any

import numpy as np

from .arithmetic import SYMBOLS


class Action(tuple[Any, ...]):
    """A tuple that falls back to array arithmetic for operations that a tuple does not support.

    `state + action` concatenates two tuples, while `0.5 * action @ action` is computed as arrays.
    """

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(np.array(self), name)


def is_of_tuples(name: str, *operands: Any) -> bool:
    """Return whether an operation on an action keeps the meaning that it has for a tuple."""
    if name == "mul":
        return any(isinstance(each, int) for each in operands)
    is_joined = len(operands) == 2 and all(isinstance(each, tuple) for each in operands)
    return name in ("eq", "ne") or (is_joined and name == "add")


def _operate(name: str, *operands: Any) -> Any:
    plain = tuple if is_of_tuples(name, *operands) else np.array
    given = (plain(each) if isinstance(each, Action) else each for each in operands)
    return getattr(operator, f"__{name}__")(*given)


for _name in {*SYMBOLS, "matmul", "neg", "pos", "abs"} - {"eq", "ne"}:
    setattr(Action, f"__{_name}__", lambda *given, name=_name: _operate(name, *given))
    setattr(Action, f"__r{_name}__", lambda *given, name=_name: _operate(name, *given[::-1]))
