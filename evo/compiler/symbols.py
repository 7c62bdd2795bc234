"""Symbolic numbers that trace a robot's physics into the IR.

Each function here also takes plain numbers and constant-folds them, dropping constants that are
only rounding error. So a general three-dimensional algorithm leaves only the arithmetic that a
planar robot needs. Everything is float32, with 1 for true. The trace becomes a subroutine.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from .builder import Builder, address, current
from .ir import BOOL, FLOAT32, Constant, Memory, Operand, Operation, Space
from .maths import elementary

Number = Any  # a Symbol or a float
Vector = Any  # an array of those

SCRATCH = Memory(Space.SCRATCH)
_NEGLIGIBLE = 1e-12  # a smaller constant is taken to be rounding error, and so zero


class Trace(Builder):
    """A builder that gives each variable a place in the scratch memory."""

    def __init__(self, scratch: Iterator[int]) -> None:
        super().__init__()
        self.scratch = scratch
        self.loops: list[Operation] = []  # the `block` that encloses each open loop
        self.ranks: dict[Operand, int] = {}  # a canonical order for commutative operands


class Symbol:
    """A traced value, or its negative. A negation is deferred to its user, where it is free."""

    __slots__ = "negated", "rank", "value"

    def __init__(self, value: Operand, negated: bool = False) -> None:
        ranks = current().ranks
        self.value, self.negated, self.rank = value, negated, ranks.setdefault(value, len(ranks))

    def __neg__(self) -> "Symbol":
        return Symbol(self.value, not self.negated)

    def __add__(self, other: Number) -> Number:
        if isinstance(other, np.ndarray):
            return NotImplemented
        if not isinstance(other, Symbol):
            if abs(other) < _NEGLIGIBLE:
                return self
            term = operand(-other if self.negated else other)
            return _signed(self.negated, "add", self.value, term)
        # Put the operands in canonical order, so that a - b and -(b - a) share one subexpression.
        first, second = (self, other) if self.rank < other.rank else (other, self)
        if first.negated != second.negated and first.value is second.value:
            return 0.0
        name = "add" if first.negated == second.negated else "sub"
        return _signed(first.negated, name, first.value, second.value)

    def __mul__(self, other: Number) -> Number:
        if isinstance(other, np.ndarray):
            return NotImplemented
        if isinstance(other, Symbol):
            first, second = (self, other) if self.rank < other.rank else (other, self)
            return _signed(self.negated != other.negated, "mul", first.value, second.value)
        if abs(other) < _NEGLIGIBLE**2:
            return 0.0
        if abs(abs(other) - 1) < _NEGLIGIBLE:
            return -self if other < 0 else self
        return _signed(self.negated != bool(other < 0), "mul", self.value, operand(abs(other)))

    __radd__, __rmul__ = __add__, __mul__

    def __sub__(self, other: Number) -> Number:
        return self + -1.0 * other

    def __rsub__(self, other: Number) -> Number:
        return -self + other

    def __truediv__(self, other: Number) -> Number:
        return self * (1 / other)

    def __rtruediv__(self, other: Number) -> Number:
        return _signed(self.negated, "div", operand(1.0), self.value) * other

    def __pow__(self, power: float) -> Number:
        """Raise to a multiple of 1/2, as the mean of two geoms' whole solimp powers may be."""
        return math.prod([self] * int(power), start=sqrt(self) if power % 1 else 1.0)

    def __abs__(self) -> Number:
        return _signed(False, "abs", self.value)


class Variable:
    """A mutable number: the only way for a value to leave a block, or to change in a loop."""

    def __init__(self, value: Number = None) -> None:
        self.address = address(next(current().scratch))
        if value is not None:
            self.set(value)

    def get(self) -> Number:
        held = current().load(FLOAT32, SCRATCH, self.address)
        if isinstance(held, Constant):
            return held.value
        return Symbol(held.operands[0], True) if held.name == "neg" else Symbol(held)

    def set(self, value: Number) -> None:
        current().store(SCRATCH, self.address, operand(value))

    def add(self, value: Number) -> None:
        if isinstance(value, Symbol) or value:
            self.set(self.get() + value)


class Variables:
    """An array of variables. Constant entries stay constants, unless it is `changing`."""

    def __init__(self, values: Vector, changing: bool = True) -> None:
        self.shape = np.shape(values)
        self.parts = [
            Variable(value) if changing or isinstance(value, Symbol) else value
            for value in np.asarray(values, object).flat
        ]

    def get(self) -> Vector:
        """Return the array, or the number if it has no axes."""
        values = [part.get() if isinstance(part, Variable) else part for part in self.parts]
        return np.array(values, object).reshape(self.shape)[()]

    def set(self, values: Vector) -> None:
        for part, value in zip(self.parts, np.asarray(values, object).flat, strict=True):
            part.set(value)

    def add(self, values: Vector) -> None:
        for part, value in zip(self.parts, np.asarray(values, object).flat, strict=True):
            part.add(value)


@contextmanager
def when_any(condition: Number) -> Iterator[None]:
    """Open a block that runs if the condition is positive in any lane."""
    trace = current()
    branch = trace.emit("if", None, (_is_less(0.0, condition),), bodies=([], []))
    with trace.inside(branch.bodies[0], repeats=True):
        yield
    trace.forget_memory()  # loading a variable again costs less than keeping it in a register


@contextmanager
def repeat(times: int) -> Iterator[None]:
    trace, count = current(), address(times)
    loop = Operation("loop", count.kind, (count,), bodies=([],))
    trace.loops.append(trace.emit("block", bodies=([loop],)))
    with trace.inside(loop.bodies[0], repeats=True):
        yield
    trace.loops.pop()
    trace.forget_memory()


def leave_unless_any(condition: Number) -> None:
    """Leave the innermost loop, unless the condition is positive in some lane."""
    leave = Operation("leave", detail=current().loops[-1])
    current().emit("if", None, (_is_less(0.0, condition),), bodies=([], [leave]))


def operand(value: Number) -> Operand:
    if not isinstance(value, Symbol):
        return Constant(float(value), FLOAT32)
    return current().compute("neg", FLOAT32, (value.value,)) if value.negated else value.value


def if_less(left: Number, right: Number, then: Number, otherwise: Number) -> Number:
    if not (isinstance(left, Symbol) or isinstance(right, Symbol)):
        return then if left < right else otherwise
    if operand(then) == operand(otherwise):
        return then
    return _signed(False, "select", _is_less(left, right), operand(then), operand(otherwise))


def less(left: Number, right: Number) -> Number:
    return if_less(left, right, 1.0, 0.0)


def minimum(left: Number, right: Number) -> Number:
    """Return the lesser number. A NaN on the left is kept, as it is in `maximum`."""
    return if_less(right, left, right, left)


def maximum(left: Number, right: Number) -> Number:
    return if_less(left, right, right, left)


def clip(value: Number, low: Number, high: Number) -> Number:
    return minimum(maximum(value, low), high)


def sqrt(x: Number) -> Number:
    return _signed(False, "sqrt", operand(x)) if isinstance(x, Symbol) else math.sqrt(x)


def exp(x: Number) -> Number:
    return Symbol(elementary("exp", operand(x))) if isinstance(x, Symbol) else math.exp(x)


def sin_and_cos(angle: Number) -> tuple[Number, Number]:
    if not isinstance(angle, Symbol):
        return math.sin(angle), math.cos(angle)
    return Symbol(elementary("sin", operand(angle))), Symbol(elementary("cos", operand(angle)))


def _is_less(left: Number, right: Number) -> Operand:
    less: Operand = current().compute("lt", BOOL, (operand(left), operand(right)))
    return less


def _signed(negated: bool, name: str, *operands: Operand) -> Symbol:
    return Symbol(current().compute(name, FLOAT32, operands), negated)
