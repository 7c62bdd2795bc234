"""Run-time numbers: their types, bounds and conversions, and the checks and loops on them."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, NamedTuple, NoReturn

import numpy as np

from .. import ir
from ..builder import apply, converted, current
from ..ir import BOOL, FLOAT32, FLOAT64, INT32, INT64, Constant, Kind, Operand
from .context import Fault, Shortage, Unreachable, Unsupported, Value

Bounds = tuple[int, int]

# The bounds of any compiled integer. The sum of two cannot wrap round in 64 bits, so overflow can
# be checked after the addition.
ANY_INTEGER: Bounds = -(2**62), 2**62 - 1
ANY_INT32: Bounds = -(2**31), 2**31 - 1


class ScalarType(NamedTuple):
    """The type of a number: its possible Python classes and, for an integer, its bounds."""

    # Python's and NumPy's classes differ in their arithmetic. After a join there may be several.
    classes: frozenset[type]
    low: int = 0  # the bounds of an integer or a boolean
    high: int = 0

    @property
    def kind(self) -> type:
        return _widest_kind(self.classes)

    @property
    def machine_kind(self) -> Kind:
        if (kind := self.kind) is not int:
            return BOOL if kind is bool else FLOAT64 if current().is_precise else FLOAT32
        return INT32 if self.is_within(ANY_INT32) else INT64

    def is_within(self, bounds: Bounds) -> bool:
        return bounds[0] <= self.low and self.high <= bounds[1]

    def joined(self, other: "ScalarType") -> "ScalarType":
        classes = self.classes | other.classes
        if _widest_kind(classes) is float:
            return ScalarType(classes)
        return ScalarType(classes, min(self.low, other.low), max(self.high, other.high))

    def unbounded(self) -> "ScalarType":
        bounds = [bounds_of(each) for each in self.classes] if self.kind is not float else [(0, 0)]
        return ScalarType(self.classes, min(bounds)[0], max(high for _, high in bounds))


@dataclass(frozen=True, eq=False)
class Scalar:
    """A run-time number: an IR operand and its type. `arithmetic` defines its operators."""

    operand: Operand
    type: ScalarType

    __array_ufunc__ = None  # makes NumPy's scalars defer to this class's reflected operators

    def __bool__(self) -> NoReturn:
        raise Unsupported("a run-time value is used where a constant is needed")

    __index__ = __bool__


_FLOATS = float, np.floating
_NUMBERS = Scalar, int, *_FLOATS, np.bool_, np.integer
_CLASSES = {BOOL: bool, INT32: int, INT64: int, FLOAT32: float, FLOAT64: float}


@cache
def kind_for(dtype: Any) -> type:
    """Return the kind of a dtype: bool, int or float."""
    kinds = {"b": bool, "i": int, "u": int, "f": float}
    if np.dtype(dtype).kind not in kinds:
        raise Unsupported(f"arrays hold booleans, integers or floats, not {np.dtype(dtype)}")
    return kinds[np.dtype(dtype).kind]


@cache
def bounds_of(class_: Any) -> Bounds:
    if kind_for(class_) is not int:
        return 0, int(kind_for(class_) is bool)
    limits = np.iinfo(class_)
    return max(limits.min, ANY_INTEGER[0]), min(limits.max, ANY_INTEGER[1])


def int_between(low: int, high: int) -> ScalarType:
    return ScalarType(frozenset([int]), low, high)


@cache
def any_of(class_: type) -> ScalarType:
    return ScalarType(frozenset([class_]), *bounds_of(class_))


@cache
def _widest_kind(classes: frozenset[type]) -> type:
    return widest(*map(kind_for, classes))


def widest(*kinds: type) -> type:
    return max(kinds, key=(bool, int, float).index)


def is_number(value: Value) -> bool:
    return isinstance(value, _NUMBERS)


def is_known(value: Value, number: float) -> bool:
    return isinstance(value, int | float) and value == number


def type_of(number: Value) -> ScalarType:
    if isinstance(number, Scalar):
        return number.type
    if isinstance(number, ScalarType):
        return number
    if isinstance(number, _FLOATS):
        class_: Any = type(number)
        return any_of(class_)
    if not is_number(number):
        raise Unsupported(f"a number is needed here, not {described(number)}")
    return _type_of_integer(number)


@lru_cache(4096, typed=True)
def _type_of_integer(number: Any) -> ScalarType:
    return ScalarType(frozenset([type(number)]), int(number), int(number))


def kind_of(number: Value) -> type:
    return type_of(number).kind


def is_python_number(number: Value) -> bool:
    """Return whether a number is certainly Python's. Unlike NumPy's, its arithmetic can raise."""
    return type_of(number).classes <= {bool, int, float}


def described(value: Value) -> str:
    if value is None:
        return "None"
    if isinstance(value, tuple | list) and not isinstance(value, ScalarType):
        return f"a {'list' if isinstance(value, list) else type(value).__name__} of {len(value)}"
    names = {"View": "an array", "Lazy": "a sequence", "ScalarType": "a number", "str": "text"}
    names |= {"StaticDict": "a dict", "Tagged": "a value of several types"}
    name = getattr(value, "class_", type(value)).__name__
    return "a number" if is_number(value) else names.get(name, f"a {name}")


def lowered(number: Value, kind: Kind) -> Operand:
    """Lower a number to an IR operand of a kind that is known to hold it."""
    if isinstance(number, Scalar):
        operand = number.operand
        return apply("ne", operand, 0) if kind is BOOL != operand.kind else converted(operand, kind)
    if kind in (INT32, INT64) and not type_of(number).is_within(ANY_INTEGER):
        raise Unsupported("an integer has at most 62 bits; keep more in an array")
    return Constant(_CLASSES[kind](number), kind)


def typed(number: Value, type_: ScalarType) -> Scalar:
    """Give a number a scalar type that it is known to have, with no check."""
    return Scalar(lowered(number, type_.machine_kind), type_)


def within(number: Value, low: int, high: int) -> Value:
    """Narrow an integer to bounds that it is known to keep, with no check."""
    if not isinstance(number, Scalar):
        return number
    low, high = (min(max(end, low), high) for end in number.type[1:])
    own = ScalarType(number.type.classes, low, high)
    return low if own == type_of(low) else typed(number, own)


def floats(operand: Operand, class_: type = float) -> Value:
    return typed(Scalar(operand, any_of(class_)), any_of(class_))


def truths(operand: Operand, classes: frozenset[type] = frozenset([bool])) -> Value:
    return Scalar(operand, ScalarType(classes, 0, 1))


def fits(number: Value, bounds: Bounds) -> Value:
    own = type_of(number)
    if own.is_within(bounds) or not isinstance(number, Scalar):
        return own.is_within(bounds)
    operand = number.operand
    tests = [apply("le", bounds[0], operand)] if own.low < bounds[0] else []
    tests += [apply("le", operand, bounds[1])] if own.high > bounds[1] else []
    return truths(apply("and", *tests) if len(tests) > 1 else tests[0])


def checked(number: Value, bounds: Bounds, message: str, shortage: Shortage | None = None) -> Value:
    require(fits(number, bounds), message, shortage=shortage)
    return within(number, *bounds)


def cast(number: Value, class_: type) -> Value:
    """Convert as an array's `astype` does, where an integer that does not fit wraps round."""
    own, wanted = type_of(number), any_of(class_)
    if not isinstance(number, Scalar):
        if own.kind is float and wanted.kind is int and not abs(number) < 2.0**62:
            fail("NaN or infinity was converted to an integer")
        return class_(number if class_ in (bool, int, float) else np.array(number).astype(class_))
    if wanted.kind is not int:
        operand = lowered(number, FLOAT32) if class_ is np.float32 else number.operand
        return typed(Scalar(operand, own), wanted)
    if own.kind is float:
        is_whole = apply("lt", apply("abs", number.operand), 2.0**62)
        require(truths(is_whole), "NaN or infinity was converted to an integer")
        own = any_of(int)
    low, high = wanted[1:]
    if own.is_within((low, high)):
        return typed(number, ScalarType(wanted.classes, own.low, own.high))
    # A negative number would wrap to a uint64 of over 62 bits, so fault instead.
    if high == ANY_INTEGER[1]:
        return cast(checked(typed(number, own), (low, high), "an integer is too large"), class_)
    operand = lowered(typed(number, own), wanted.machine_kind)
    if low == 0:
        return Scalar(apply("and", operand, high), wanted)
    spare = 31 - high.bit_length()
    return Scalar(apply("ashr", apply("shl", operand, spare), spare), wanted)


def negated(test: Value) -> Value:
    return truths(apply("xor", lowered(test, BOOL), True)) if isinstance(test, Scalar) else not test


def select(test: Value, then: Value, otherwise: Value) -> Value:
    if not isinstance(test, Scalar):
        return then if test else otherwise
    both = type_of(then).joined(type_of(otherwise))
    operands = (lowered(each, both.machine_kind) for each in (then, otherwise))
    return Scalar(apply("select", lowered(test, BOOL), *operands), both)


def require(
    holds: Value, message: str, may_be_rounding: bool = False, shortage: Shortage | None = None
) -> None:
    """Emit a check that faults with a message unless a condition holds."""
    if isinstance(holds, Scalar):
        with when(negated(holds), is_rare=True):
            fail(message, may_be_rounding, shortage)
    elif not holds:
        fail(message, may_be_rounding, shortage)


def fail(message: str, may_be_rounding: bool = False, shortage: Shortage | None = None) -> NoReturn:
    program = current()
    fault = Fault(program.place, message, may_be_rounding, shortage)
    program.fail(program.faults.setdefault(fault, len(program.faults) + 1))
    raise Unreachable


class Variable:
    """A mutable number, which code in a `repeat` or a `when` may set to a value of its type.

    An integer is unbounded, unless `most` gives its upper bound.
    """

    def __init__(self, first: Value, most: int | None = None) -> None:
        own = type_of(first)
        self.type = own if isinstance(first, ScalarType) else own.unbounded()
        self.type = self.type if most is None else own._replace(high=most)
        self._variable = ir.Variable(self.type.machine_kind)
        if not isinstance(first, ScalarType):
            self.value = first

    @property
    def value(self) -> Value:
        return Scalar(current().emit("get", self._variable.kind, (), self._variable), self.type)

    @value.setter
    def value(self, number: Value) -> None:
        current().emit("set", None, (lowered(number, self._variable.kind),), self._variable)


def repeat(count: Value) -> Iterator[Value]:
    """Yield the index of a new loop once, so that the caller's `for` body records its code."""
    if is_known(count, 1):
        yield 0
        return
    count = checked(count, (ANY_INTEGER[0], ANY_INT32[1]), "a loop has over 2**31 iterations")
    program, most = current(), max(type_of(count).high, 1)
    loop = program.emit("loop", INT32, (lowered(count, INT32),), bodies=([],))
    close = program.open(loop.bodies[0], repeats=True)
    program.trip_count *= most
    yield Scalar(loop, int_between(0, most - 1))
    close()  # skipped on an exception, whose handler restores its own IR body


def emit_if(test: Value, is_rare: bool | None = None) -> tuple[ir.Body, ...]:
    """Emit an `if`, and return its two empty bodies."""
    branch: ir.Operation = current().emit("if", None, (lowered(test, BOOL),), is_rare, ([], []))
    return branch.bodies


@contextmanager
def when(test: Value, is_rare: bool = False) -> Iterator[None]:
    """Emit the code of a `with` block under a run-time condition."""
    with current().inside(emit_if(test, is_rare)[0]), suppress(Unreachable):
        yield
