"""Find what an environment's methods take and return, without calling them.

A trial call would advance an environment whose resets go through a data set. Bytecode is read
instead of source, because a class that was pickled for a worker has no source.
"""

import dis
import inspect
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from types import CodeType
from typing import Any

_UNKNOWN, _DELEGATED = -1, -2
_BASE_WRAPPERS = "Wrapper", "OldWrapper"  # these call the next layer, and not their base class


def takes(layers: list[Any], method: str, keyword: str) -> bool:
    """Return whether a method takes a keyword. With `**kwargs`, the next definition decides."""
    for code in _definitions(layers, method):
        if code and keyword in code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]:
            return True
        if code and not code.co_flags & inspect.CO_VARKEYWORDS:
            break
    return False


def returned_lengths(layers: list[Any], method: str) -> set[int]:
    """Return the lengths of the tuples that a method returns, with -1 for any other expression."""
    lengths: set[int] = set()
    for code in _definitions(layers, method):
        own = _returned_by(code, method) if code else frozenset([_UNKNOWN])
        lengths |= own - {_DELEGATED}
        if _DELEGATED not in own:
            return lengths
    return lengths | {_UNKNOWN}


def _definitions(layers: list[Any], method: str) -> Iterator[CodeType | None]:
    """Yield a method's code in each layer and base class, in the order of delegation."""
    for layer in layers:
        for owner in (layer, *type(layer).__mro__):
            if function := getattr(owner, "__dict__", {}).get(method):
                yield getattr(inspect.unwrap(function), "__code__", None)
                if getattr(owner, "__name__", None) in _BASE_WRAPPERS:
                    break


@lru_cache(maxsize=256)
def _returned_by(code: CodeType, method: str) -> frozenset[int]:
    instructions = list(dis.get_instructions(code))
    # In `return super().step(action)`, the call starts at the same column as its callee.
    callees = {_start(each) for each in instructions if each.argval == method}

    def length(last: dis.Instruction, leaving: dis.Instruction) -> int:
        if leaving.opname != "RETURN_VALUE" or leaving.is_jump_target:
            return _UNKNOWN
        if last.opname == "BUILD_TUPLE":
            return int(last.argval)
        return (
            _DELEGATED if last.opname.startswith("CALL") and _start(last) in callees else _UNKNOWN
        )

    returns = (pair for pair in pairwise(instructions) if pair[1].opname.startswith("RETURN"))
    return frozenset(length(*pair) for pair in returns)


def _start(instruction: dis.Instruction) -> tuple[int | None, int | None] | None:
    place = instruction.positions
    return (place.lineno, place.col_offset) if place else None
