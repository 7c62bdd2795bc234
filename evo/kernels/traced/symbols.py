"""Numbers that write what is done with them into the current program.

Each function here also takes plain numbers, and folds them. So a general algorithm in three
dimensions leaves only the arithmetic that a planar robot needs. Truth is 1, and falsehood 0.
"""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, NoReturn

import numpy as np

from .program import Operand, Place, Result, current

Number = Any  # a Symbol or a float
Vector = Any  # an array of those

_NEGLIGIBLE = 1e-12  # what rounding leaves of a constant that should be zero


class Untraceable(Exception):
    """Its message says what cannot be done with a symbol, and what to write instead."""


class Undecided(BaseException):
    """Python asked whether a symbol is true. `branches.merged` then tries both."""


class Symbol:
    __slots__ = ("result",)

    def __init__(self, result: Result) -> None:
        self.result = result

    def __neg__(self) -> "Symbol":
        return Symbol(Result(self.result.line, not self.result.negated))

    def __add__(self, other: Number) -> Number:
        if isinstance(other, np.ndarray):
            return NotImplemented
        line, negated = self.result
        if not isinstance(other, Symbol):
            if abs(other) < _NEGLIGIBLE:
                return self
            return _signed(negated, "add", Result(line), float(-other if negated else other))
        # In one order and with one sign, a - b is found again as -(b - a).
        first, second = sorted((self.result, other.result))
        if first.negated != second.negated and first.line == second.line:
            return 0.0
        operation = "add" if first.negated == second.negated else "sub"
        return _signed(first.negated, operation, Result(first.line), Result(second.line))

    def __mul__(self, other: Number) -> Number:
        if isinstance(other, np.ndarray):
            return NotImplemented
        line, negated = self.result
        if isinstance(other, Symbol):
            factors = sorted((Result(line), Result(other.result.line)))
            return _signed(negated != other.result.negated, "mul", *factors)
        if abs(other) < _NEGLIGIBLE**2:
            return 0.0
        if abs(abs(other) - 1) < _NEGLIGIBLE:
            return -self if other < 0 else self
        return _signed(negated != bool(other < 0), "mul", Result(line), float(abs(other)))

    __radd__, __rmul__, __and__, __rand__ = __add__, __mul__, __mul__, __mul__

    def __sub__(self, other: Number) -> Number:
        return self + -1.0 * other

    def __rsub__(self, other: Number) -> Number:
        return -self + other

    def __truediv__(self, other: Number) -> Number:
        return self * (1 / other)

    def __rtruediv__(self, other: Number) -> Number:
        return _computed("div", 1.0, self) * other

    def __mod__(self, other: Number) -> Number:
        return self - floor(self / other) * other

    def __pow__(self, power: Number) -> Number:
        if isinstance(power, Symbol) or (2 * power) % 1:
            raise Untraceable("a power must be a constant, and whole or a half")
        if power < 0:
            return 1 / self**-power
        return math.prod([self] * int(power), start=sqrt(self) if power % 1 else 1.0)

    def __abs__(self) -> Number:
        return _signed(False, "abs", Result(self.result.line))

    def __lt__(self, other: Number) -> Number:
        return less(self, other)

    def __gt__(self, other: Number) -> Number:
        return less(other, self)

    def __le__(self, other: Number) -> Number:
        return 1 - less(other, self)

    def __ge__(self, other: Number) -> Number:
        return 1 - less(self, other)

    def __eq__(self, other: Number) -> Number:
        return 1 - (self != other)

    def __ne__(self, other: Number) -> Number:
        return less(0.0, abs(self - other))

    def __or__(self, other: Number) -> Number:
        return maximum(self, other)

    __ror__ = __or__

    def __invert__(self) -> Number:
        return 1 - self

    def __bool__(self) -> bool:
        if (decision := current().notes.get(("decided", self.result.line))) is None:
            raise Undecided(self)
        return bool(decision)

    def __float__(self) -> NoReturn:
        raise Untraceable("use NumPy's functions in place of math's, float and int")

    __int__ = __index__ = __float__

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **keywords: Any) -> Any:
        from .arrays import apply_ufunc

        return apply_ufunc(ufunc, method, *inputs, **keywords)

    def __array_function__(self, function: Any, _: Any, arguments: Any, keywords: Any) -> Any:
        from .arrays import apply_function

        return apply_function(function, arguments, keywords)


class Variable:
    """The only way for a value to leave a block, or to change in a loop."""

    def __init__(self, value: Number = None, place: Place | None = None) -> None:
        self._place = place or current().new_variable()
        if value is not None:
            self.set(value)

    def get(self) -> Number:
        held = current().load(self._place)
        return Symbol(held) if isinstance(held, Result) else held

    def set(self, value: Number) -> None:
        current().store(self._place, operand(value))

    def add(self, value: Number) -> None:
        if isinstance(value, Symbol) or value:
            self.set(self.get() + value)


class Variables:
    """An array of them. Unless it is `changing`, a constant among its values stays one."""

    def __init__(self, values: Vector, changing: bool = True) -> None:
        self._shape = np.shape(values)
        self._parts = [
            Variable(value) if changing or isinstance(value, Symbol) else value
            for value in np.asarray(values, object).flat
        ]

    def get(self) -> Vector:
        values = [part.get() if isinstance(part, Variable) else part for part in self._parts]
        return np.array(values, object).reshape(self._shape)

    def set(self, values: Vector) -> None:
        for part, value in zip(self._parts, np.asarray(values, object).flat, strict=True):
            part.set(value)

    def add(self, values: Vector) -> None:
        for part, value in zip(self._parts, np.asarray(values, object).flat, strict=True):
            part.add(value)


def when_any(condition: Number) -> AbstractContextManager[None]:
    """A block that runs if the condition is positive in any lane."""
    return current().block("when_any", operand(condition))


def repeat(times: int) -> AbstractContextManager[None]:
    return current().block("repeat", times)


def leave_unless_any(condition: Number) -> None:
    current().leave_unless_any(operand(condition))


def operand(value: Number) -> Operand:
    return value.result if isinstance(value, Symbol) else float(value)


def if_less(left: Number, right: Number, then: Number, otherwise: Number) -> Number:
    if not (isinstance(left, Symbol) or isinstance(right, Symbol)):
        return then if left < right else otherwise
    if operand(then) == operand(otherwise):
        return then
    return _computed("if_less", left, right, then, otherwise)


def less(left: Number, right: Number) -> Number:
    return if_less(left, right, 1.0, 0.0)


def where(condition: Number, then: Number, otherwise: Number) -> Number:
    return if_less(0.0, abs(condition), then, otherwise)


def minimum(left: Number, right: Number) -> Number:
    """A NaN on the left stays, and so it does in `maximum`."""
    return if_less(right, left, right, left)


def maximum(left: Number, right: Number) -> Number:
    return if_less(left, right, right, left)


def clip(value: Number, low: Number, high: Number) -> Number:
    return minimum(maximum(value, low), high)


def _folding(operation: str, on_floats: Callable[[float], float]) -> Callable[[Number], Number]:
    return lambda x: _computed(operation, x) if isinstance(x, Symbol) else float(on_floats(x))


sqrt, floor = _folding("sqrt", math.sqrt), _folding("floor", math.floor)


def _computed(operation: str, *values: Number) -> Symbol:
    return Symbol(current().compute(operation, *map(operand, values)))


def _signed(negated: bool, operation: str, *operands: Operand) -> Symbol:
    return Symbol(Result(current().compute(operation, *operands).line, negated))
