"""The intermediate representation (IR): typed SSA operations in structured control flow.

The IR describes one episode. A back end may run many at once, as SIMD lanes under a mask.

| Operation | Meaning |
|---|---|
| add, sub, mul, neg, abs | Integers wrap round. |
| div, sqrt, floor, rint, copysign, fma | Of floats. `fma` rounds once. |
| quotient, remainder | Of integers, towards zero. The divisor is not 0. |
| and, or, xor | Of integers or booleans. |
| shl, ashr, lshr | The count is less than the width. |
| lt, le, eq, ne | Signed. Of these only `ne` holds for a NaN. |
| select | The second operand if the first is true, and else the third. |
| convert, bits | A number as another kind, or its bits. Only `ne` makes a boolean. |
| library | The function of C's math.h that `detail` names, in its form for doubles. |
| get, set | The `Variable` in `detail`, which starts as zero. |
| load, store | A 32-bit word of the `Memory` in `detail`. The first operand is its address. |
| if | Runs one of its two bodies. If `detail` is true, the first is rare and the second empty. |
| loop | Runs its body as often as its operand says. Its value is the count of iterations so far. |
| block, leave | `leave` jumps to the end of the enclosing block in its `detail`. |
| call | Runs the `Function` in `detail`, which shares the scratch memory. |
| unknown | A number that could not be compiled. The program is valid only if this is dead code. |
"""

import hashlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple


class Kind(StrEnum):
    BOOL = "bool"
    INT32 = "int32"
    INT64 = "int64"
    FLOAT32 = "float32"
    FLOAT64 = "float64"


BOOL, INT32, INT64, FLOAT32, FLOAT64 = Kind
FLOATS = FLOAT32, FLOAT64
COMPARISONS = "lt", "le", "eq", "ne"


class Space(StrEnum):
    """The memories, in the order in which a compiled function is given them."""

    MEMORY = "memory"  # an episode's own: its state, and the arrays of a step
    SCRATCH = "scratch"  # floats at constant addresses, which last for one call
    TABLES = "tables"  # the constant arrays, for all episodes
    SHARED = "shared"  # floats that one launch gives to all its episodes
    SIGNALS = "signals"  # floats: the inputs or the outputs of an episode's network
    REPORT = "report"  # floats that an episode gives to the kernel


class Memory(NamedTuple):
    space: Space
    arrays: frozenset[int] = frozenset()  # the ids of the arrays that the address may lie in


class Constant(NamedTuple):
    value: Any
    kind: Kind


@dataclass(eq=False, slots=True)
class Variable:
    kind: Kind


# A list of operations. Until the passes have run, it may also hold nested lists, which are
# placeholders that are filled in later.
Body = list[Any]


@dataclass(eq=False, slots=True, repr=False)
class Operation:
    name: str
    kind: Any = None  # the kind of its result, if it has one
    operands: tuple["Operand", ...] = ()
    detail: Any = None
    bodies: tuple[Body, ...] = ()


Operand = Operation | Constant


@dataclass(eq=False)
class Function:
    """A named body of operations: an entry point, or a subroutine that `call` runs.

    A subroutine runs without masks, and enters a branch if any lane does, so its branches must be
    harmless to lanes that do not need them. It uses only the scratch memory, and its multiply-adds
    may be fused.
    """

    name: str
    body: Body


def walk(body: Body) -> Iterator[Operation]:
    """Yield every operation in a body, in order, each before those that it encloses."""
    waiting = [iter(body)]
    while waiting:
        for each in waiting[-1]:
            if type(each) is list:
                waiting.append(iter(each))
                break
            yield each
            if each.bodies:
                waiting.append(iter(each.bodies))
                break
        else:
            waiting.pop()


def called_by(*functions: Function) -> list[Function]:
    """List the functions that some functions call, at any depth, with callees before callers."""
    found: dict[Function, None] = {}
    for function in functions:
        for each in walk(function.body):
            if each.name == "call" and each.detail not in found:
                found |= dict.fromkeys([*called_by(each.detail), each.detail])
    return list(found)


def digest(*functions: Function) -> str:
    """Return a hash that is equal only for functions that generate the same code."""
    numbers: dict[Any, int] = {}

    def named(part: Any) -> Any:
        if type(part) is Operation or type(part) is Variable:
            return numbers.setdefault(part, len(numbers))
        if type(part) is Constant:
            return f"{part.value}{part.kind}"
        return part.space.value if type(part) is Memory else getattr(part, "name", part)

    def line_of(each: Operation) -> str:
        parts = *map(named, (each, each.detail, *each.operands)), *map(len, each.bodies)
        return f"{each.name} {each.kind} {parts}"

    lines = [
        line_of(each)
        for function in (*functions, *called_by(*functions))
        for each in (Operation(function.name), *walk(function.body))
    ]
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()


@contextmanager
def room_to_recurse() -> Iterator[None]:
    """Raise Python's recursion limit, since each level of nesting takes about a dozen calls."""
    usual = sys.getrecursionlimit()
    sys.setrecursionlimit(usual + 10_000)
    try:
        yield
    finally:
        sys.setrecursionlimit(usual)
