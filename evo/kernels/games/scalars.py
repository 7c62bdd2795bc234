"""Numbers that are known only when the code runs: booleans, 64-bit integers and float32."""

import math
import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from typing import Any, NoReturn

import numpy as np

from .. import maths
from ..scalar import Integer, scalar
from .program import For, If, Unsupported, Value, emit, fail, inside, new_name, reporting

ARITHMETIC = {"add": "+", "sub": "-", "mul": "*", "truediv": "/", "floordiv": "//", "mod": "%"}
BITWISE = {"and": "&", "or": "|", "xor": "^", "lshift": "<<", "rshift": ">>"}
COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
SYMBOLS = ARITHMETIC | BITWISE | COMPARISONS | {"pow": "**"}


@scalar
def _either(test: bool, then: Any, otherwise: Any) -> Any:
    return then if test else otherwise


@scalar
def _position(index: Integer, length: Integer) -> Integer:
    """Negative if it is out of range."""
    return index + length if index < 0 else index if index < length else -1


NAMES = {"int64": np.int64, "math": math, "maths": maths, "inf": math.inf, "nan": math.nan}
NAMES |= {"either": _either, "position": _position}


@dataclass(frozen=True, eq=False)
class Scalar:
    name: str
    kind: type
    most: int | None = None  # of a length, so that room can be kept for it

    def __bool__(self) -> NoReturn:
        raise Unsupported("a value that depends on the game is used where a constant is needed")

    __index__ = __bool__

    def __neg__(self) -> Value:
        kind = widest(int, self.kind)
        return computed(f"-{source(self, kind)}", kind)

    def __invert__(self) -> Value:
        return computed(f"not {self.name}", bool) if self.kind is bool else binary("sub", -1, self)

    def __abs__(self) -> Value:
        return self if self.kind is bool else computed(f"abs({self.name})", self.kind)


def give_operators(kind: type, operate: Callable[[str, Value, Value], Value]) -> None:
    for name in SYMBOLS:
        setattr(kind, f"__{name}__", lambda a, b, name=name: operate(name, a, b))
        setattr(kind, f"__r{name}__", lambda a, b, name=name: operate(name, b, a))


def is_number(value: Value) -> bool:
    return isinstance(value, Scalar | int | float)


def is_known(value: Value, number: float) -> bool:
    return isinstance(value, int | float) and value == number


def kind_of(number: Value) -> type:
    if not is_number(number):
        raise Unsupported(f"a number is needed here, not {described(number)}")
    return number.kind if isinstance(number, Scalar) else type(number)


def described(value: Value) -> str:
    if value is None:
        return "None"
    if isinstance(value, tuple | list):
        return f"a {type(value).__name__} of {len(value)}"
    names = {"View": "an array", "List": "a list", "Listed": "a list", "Lazy": "a sequence"}
    name = type(value).__name__
    return "a number" if is_number(value) else names.get(name, f"a {name}")


def widest(*kinds: type) -> type:
    return max(kinds, key=(bool, int, float).index)


def most_of(length: Value) -> int:
    most = length.most if isinstance(length, Scalar) else operator.index(length)
    if most is None:
        raise Unsupported("an array's size depends on the game; give it a fixed size, and slice it")
    return most


def at_most(length: Value, most: int | None) -> Value:
    return Scalar(length.name, int, most) if isinstance(length, Scalar) else length


def source(number: Value, kind: type | None = None) -> str:
    kind = kind or kind_of(number)
    if not isinstance(number, Scalar):
        kind_of(number)
        if kind is int and abs(number) >= 2**63:
            raise Unsupported("integers have 64 bits; keep more in an array")
        return f"float32({float(number)})" if kind is float else f"({kind(number)})"
    forms = {bool: "({} != 0)", int: "int64({})", float: "float32({})"}
    return number.name if number.kind is kind else forms[kind].format(number.name)


def computed(text: str, kind: type) -> Value:
    emit(f"{(name := new_name(kind))} = {text}")
    return Scalar(name, kind)


def cast(number: Value, kind: type) -> Value:
    if kind_of(number) is kind:
        return number
    if kind is int and kind_of(number) is float:
        require(abs(number) < 2.0**62, "NaN or infinity was made an integer")
    return computed(source(number, kind), kind) if isinstance(number, Scalar) else kind(number)


def require(holds: Value, message: str) -> None:
    if isinstance(holds, Scalar):
        emit(If(f"not {holds.name}", [reporting(message)], []))
    elif not holds:
        fail(message)


def negated(test: Value) -> Value:
    return ~cast(test, bool) if isinstance(test, Scalar) else not test


def select(test: Value, then: Value, otherwise: Value) -> Value:
    kind = widest(kind_of(then), kind_of(otherwise))
    if not isinstance(test, Scalar):
        return cast(then if test else otherwise, kind)
    given = source(test, bool), source(then, kind), source(otherwise, kind)
    return computed(f"either({', '.join(given)})", kind)


def least(first: Value, second: Value) -> Value:
    return select(second < first, second, first)


def greatest(first: Value, second: Value) -> Value:
    return select(second > first, second, first)


def position(index: Value, length: Value) -> Value:
    """From the start, whichever end `index` counts from."""
    if kind_of(index) is float:
        raise Unsupported("an index must be an integer; use int(), and // to divide")
    if isinstance(index, Scalar) or isinstance(length, Scalar):
        found = computed(f"position({source(index, int)}, {source(length)})", int)
    else:
        found = _position(int(index), length)
    require(found >= 0, "an index is out of range")
    return found


def binary(name: str, left: Value, right: Value) -> Value:
    """With Python's meaning, but for a division by zero, of which the caller takes care."""
    if not (is_number(left) and is_number(right)):
        return NotImplemented
    if not isinstance(left, Scalar) and not isinstance(right, Scalar):
        return getattr(operator, f"__{name}__")(left, right)
    kind = widest(kind_of(left), kind_of(right))
    if name in BITWISE and kind is float:
        raise Unsupported(f"{SYMBOLS[name]} needs integers or booleans")
    if name not in ("and", "or", "xor", "eq", "ne"):
        kind = float if name == "truediv" else widest(kind, int)
    if kind is int and (simpler := _without_identity(name, left, right)) is not None:
        return cast(simpler, int)
    if name == "pow":
        return _power(cast(left, kind), right)
    if kind is float and name in ("floordiv", "mod"):
        quotient = applied("maths.floor", left / right)
        return quotient if name == "floordiv" else left - right * quotient
    if name.endswith("shift"):
        require((right >= 0) & (right < 63), "a shift is not from 0 to 62 bits")
    text = f"{source(left, kind)} {SYMBOLS[name]} {source(right, kind)}"
    return computed(text, bool if name in COMPARISONS else kind)


def _without_identity(name: str, left: Value, right: Value) -> Value:
    """The places of arrays are full of zeros and ones, and Numba's time goes by the line."""
    if name == "mul" and (is_known(left, 0) or is_known(right, 0)):
        return 0
    if is_known(right, {"add": 0, "sub": 0, "mul": 1, "floordiv": 1}.get(name, math.nan)):
        return left
    return right if is_known(left, {"add": 0, "mul": 1}.get(name, math.nan)) else None


def _power(base: Value, exponent: Value) -> Value:
    if type(exponent) is int and 0 <= exponent <= 8:
        return reduce(operator.mul, [base] * exponent, 1)
    if kind_of(base) is float or (type(exponent) is int and exponent < 0):
        return applied("math.pow", base, exponent)
    require(exponent >= 0, "an integer was raised to a negative power; use a float")
    return computed(f"{source(base, int)} ** {source(exponent, int)}", int)


def applied(function: str, *numbers: Value) -> Value:
    given = ", ".join(source(number, float) for number in numbers)
    return computed(f"float32({function}({given}))", float)


class Variable:
    """A number that the lines of a `repeat` or a `when` may change."""

    def __init__(self, first: Value) -> None:
        self._own = computed(source(first), kind_of(first))

    @property
    def value(self) -> Value:
        return computed(self._own.name, self._own.kind)

    @value.setter
    def value(self, number: Value) -> None:
        emit(f"{self._own.name} = {source(number, self._own.kind)}")


def repeat(count: Value) -> Iterator[Value]:
    """`for index in repeat(count)` runs its body once, to write it down as a loop."""
    if is_known(count, 1):
        yield 0
        return
    name = new_name(int)
    emit(loop := For(f"for {name} in range({source(count, int)}):", []))
    with inside(loop.body):
        yield Scalar(name, int)


@contextmanager
def when(test: Value) -> Iterator[None]:
    emit(branch := If(source(test, bool), [], []))
    with inside(branch.then):
        yield


give_operators(Scalar, binary)
