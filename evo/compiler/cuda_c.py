"""Generate CUDA C from the IR, for a thread that runs one episode.

A single computed index would keep a whole C array out of registers. So the words of an episode's
memory that no computed address can reach are kept in a separate array, `fixed`. The kernel source
that includes the generated text defines `MEMORY_STRIDE` and `SCRATCH_STRIDE`, the distances between
a thread's consecutive words in those spaces.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from .ir import (
    BOOL,
    FLOAT32,
    FLOAT64,
    FLOATS,
    INT32,
    INT64,
    Body,
    Constant,
    Function,
    Operand,
    Operation,
    Space,
    called_by,
    room_to_recurse,
    walk,
)

LONGEST_INLINED = 8000  # operations, beyond which NVRTC is slow and the registers overflow anyway
MOST_UNROLLED = 32  # iterations. NVRTC by itself would unroll hundreds

_TYPES = {BOOL: "bool", INT32: "int", INT64: "long long", FLOAT32: "float", FLOAT64: "double"}
_OPERATORS = {"add": "+", "sub": "-", "mul": "*", "div": "/", "quotient": "/", "remainder": "%"}
_OPERATORS |= {"and": "&", "or": "|", "xor": "^", "shl": "<<", "ashr": ">>", "lshr": ">>"}
_OPERATORS |= {"lt": "<", "le": "<=", "eq": "==", "ne": "!="}
_FORMS = {name: f"{{0}} {sign} {{1}}" for name, sign in _OPERATORS.items()}
_FORMS |= {"neg": "-{0}", "select": "{0} ? {1} : {2}", "convert": "{0}"}
_UNSIGNED = "add", "sub", "mul", "neg", "shl", "lshr"  # in C, only unsigned overflow is defined
_UNFUSED_PRODUCTS = {FLOAT32: "__fmul_rn", FLOAT64: "__dmul_rn"}
_CASTS = {
    ("bits", INT32, FLOAT32): "__int_as_float",
    ("bits", FLOAT32, INT32): "__float_as_int",
    ("bits", INT64, FLOAT64): "__longlong_as_double",
    ("bits", FLOAT64, INT64): "__double_as_longlong",
    # C's own conversion is undefined for a number that does not fit.
    ("convert", FLOAT32, INT32): "__float2int_rz",
    ("convert", FLOAT32, INT64): "__float2ll_rz",
    ("convert", FLOAT64, INT32): "__double2int_rz",
    ("convert", FLOAT64, INT64): "__double2ll_rz",
}
_WORDS = dict.fromkeys(Space, FLOAT32) | {Space.MEMORY: INT32, Space.TABLES: INT32}
_PARAMETERS = ", ".join(
    f"{'const ' * (space in (Space.TABLES, Space.SHARED))}{_TYPES[kind]} *__restrict__ {space}"
    for space, kind in _WORDS.items()
)


class Module:
    """The CUDA C `text` of some entry functions.

    Each takes `fixed`, and then a pointer for each `Space`. The text also has a function
    `each_kept(fixed, memory, visit)`, which calls `visit(n, word)` for each `kept[n]`. Unless
    `is_inlined` is true, the scratch memory must be in global memory.
    """

    def __init__(self, entries: Sequence[Function], kept: Sequence[int]) -> None:
        accesses = [
            each
            for function in entries
            for each in walk(function.body)
            if each.name in ("load", "store") and each.detail.space is Space.MEMORY
        ]
        computed = [each for each in accesses if not isinstance(each.operands[0], Constant)]
        indexed = {array for each in computed for array in each.detail.arrays}
        words = [
            (x.value, each) for each in accesses if isinstance(x := each.operands[0], Constant)
        ]
        reached = {word for word, each in words if each.detail.arrays & indexed}
        apart = {word for word, _ in words} - reached if computed else {*dict(words), *kept}
        self.fixed = {word: number for number, word in enumerate(sorted(apart))}
        self.uses_memory = bool(computed)
        self._names: dict[Any, str] = {}
        with room_to_recurse():
            self.is_inlined = sum(map(_length_of_calls, entries)) <= LONGEST_INLINED
            parts = [self._function(each, is_called=True) for each in called_by(*entries)]
            parts += [*(self._function(each, False) for each in entries), self._each_kept(kept)]
            self.text = "\n".join(line for part in parts for line in part)

    def _function(self, function: Function, is_called: bool) -> Iterator[str]:
        how = "__noinline__" if is_called and not self.is_inlined else "__forceinline__"
        given = "float *__restrict__ scratch" if is_called else f"int *fixed, {_PARAMETERS}"
        yield f"static __device__ {how} void {function.name}({given}) {{"
        used = (each.detail for each in walk(function.body) if each.name in ("get", "set"))
        for variable in dict.fromkeys(used):
            yield f"{_TYPES[variable.kind]} {self._name(variable)} = 0;"
        yield from self._body(function.body, is_called)
        yield "}"

    def _each_kept(self, kept: Sequence[int]) -> Iterator[str]:
        yield "template <class Visit>"
        yield "__device__ __forceinline__ void each_kept(int *fixed, int *memory, Visit visit) {"
        # Consecutive words of `memory` share one loop. A shift of None marks a word in `fixed`.
        shifts = [None if word in self.fixed else word - n for n, word in enumerate(kept)]
        for shift, run in groupby(range(len(kept)), shifts.__getitem__):
            numbers = list(run)
            if shift is None:
                yield from (f"visit({n}, fixed[{self.fixed[kept[n]]}]);" for n in numbers)
            else:
                yield "#pragma unroll 1"
                yield f"for (int n = {numbers[0]}; n <= {numbers[-1]}; n++)"
                yield f"visit(n, memory[(n + {shift}) * MEMORY_STRIDE]);"
        yield "}"

    def _body(self, body: Body, is_called: bool) -> Iterator[str]:
        for each in body:
            own, given = self._name(each), list(map(self._value, each.operands))
            inner = [self._body(body, is_called) for body in each.bodies]
            match each.name:
                case "if":
                    yield from (f"if ({given[0]}) {{", *inner[0], "} else {", *inner[1], "}")
                case "loop":
                    is_short = getattr(each.operands[0], "value", math.inf) <= MOST_UNROLLED
                    yield from ["#pragma unroll 1"] * (is_called or not is_short)
                    head = f"for (int {own} = 0; {own} < {given[0]}; {own}++) {{"
                    yield from (head, *inner[0], "}")
                case "block":
                    yield from ("{", *inner[0], f"}} {own}:;")
                case "leave":
                    yield f"goto {self._name(each.detail)};"
                case "call":
                    yield f"{each.detail.name}(scratch);"
                case "set":
                    yield f"{self._name(each.detail)} = {given[0]};"
                case "store":
                    yield self._store(each, given[1])
                case _:
                    yield f"{_TYPES[each.kind]} {own} = {self._expression(each, given, is_called)};"

    def _expression(self, operation: Operation, given: list[str], may_fuse: bool) -> str:
        name, kind = operation.name, operation.kind
        if name == "get":
            return self._name(operation.detail)
        if name == "load":
            cast = _CASTS.get(("bits", _WORDS[operation.detail.space], kind), "")
            place = self._place(operation)
            return f"{cast}(__ldca(&{place}))" if self._is_opaque(operation) else f"{cast}({place})"
        if function := _CASTS.get((name, operation.operands[0].kind, kind)):
            return f"{function}({given[0]})"
        if name == "mul" and kind in FLOATS and not may_fuse:
            return f"{_UNFUSED_PRODUCTS[kind]}({', '.join(given)})"
        if name in _UNSIGNED and kind in (INT32, INT64):
            given = [f"(unsigned {_TYPES[kind]}){each}" for each in given]
        if name in _FORMS:
            return _FORMS[name].format(*given)
        function = {"abs": "fabs", "library": operation.detail}.get(name, name)
        return f"{function}{'f' * (kind is FLOAT32)}({', '.join(given)})"

    def _store(self, store: Operation, value: str) -> str:
        cast = _CASTS.get(("bits", store.operands[1].kind, _WORDS[store.detail.space]), "")
        form = "__stwb(&{}, {});" if self._is_opaque(store) else "{} = {};"
        return form.format(self._place(store), f"{cast}({value})")

    def _is_opaque(self, access: Operation) -> bool:
        """Return whether to hide an access in an intrinsic, which saves NVRTC 1/3 of its time."""
        return access.detail.space is Space.SCRATCH and not self.is_inlined

    def _place(self, access: Operation) -> str:
        space, word = access.detail.space, access.operands[0]
        if space is Space.MEMORY and isinstance(word, Constant) and word.value in self.fixed:
            return f"fixed[{self.fixed[word.value]}]"
        stride = f" * {space.name}_STRIDE" if space in (Space.MEMORY, Space.SCRATCH) else ""
        return f"{space}[{self._value(word)}{stride}]"

    def _value(self, operand: Operand) -> str:
        return literal(*operand) if isinstance(operand, Constant) else self._name(operand)

    def _name(self, thing: Any) -> str:
        return self._names.setdefault(thing, f"v{len(self._names)}")


def literal(value: Any, kind: Any) -> str:
    if kind not in FLOATS:
        is_plain = kind is INT32 and value >= 0
        return str(int(value)) if is_plain else f"({_TYPES[kind]}){int(value) % 2**64}ull"
    with np.errstate(over="ignore"):
        exact = np.array(value, str(kind))
    if np.isfinite(exact):
        return f"({float(exact)!r}{'f' * (kind is FLOAT32)})"
    whole = INT32 if kind is FLOAT32 else INT64
    return f"{_CASTS['bits', whole, kind]}({literal(exact.view(str(whole)), whole)})"


def _length_of_calls(function: Function) -> int:
    """Count the operations that inlining would add to a function."""
    called = (each.detail for each in walk(function.body) if each.name == "call")
    return sum(sum(1 for _ in walk(each.body)) + _length_of_calls(each) for each in called)
