"""Range analysis from branch conditions and loops, which saves checks and 64-bit arithmetic."""

from typing import Any

from ..builder import current
from ..ir import FLOATS, Constant, Operand, Operation
from .context import Value
from .scalars import ANY_INTEGER, Scalar, within


def assume(test: Operand, holds: bool) -> None:
    """Record the bounds that a condition implies, for the rest of the current IR body."""
    if not isinstance(test, Operation):
        return
    name, operands = test.name, test.operands
    if name == ("and" if holds else "or"):
        for part in operands:
            assume(part, holds)
    elif name == "xor" and isinstance(operands[1], Constant):
        assume(operands[0], holds != operands[1].value)
    elif name in ("lt", "le") and operands[0].kind not in FLOATS:
        lesser, greater = operands if holds else operands[::-1]
        gap = (name == "lt") == holds
        if isinstance(greater, Constant):
            current().note(("at most", _unconverted(lesser)), greater.value - gap)
        elif isinstance(lesser, Constant):
            current().note(("at least", _unconverted(greater)), lesser.value + gap)


def narrowed(value: Value) -> Value:
    """Return an integer with the bounds that are assumed for it here."""
    if not (isinstance(value, Scalar) and value.type.kind is int):
        return value
    own = _unconverted(value.operand)
    low, high = (current().noted((end, own)) for end in ("at least", "at most"))
    if low is None and high is None:
        return value
    return within(
        value, ANY_INTEGER[0] if low is None else low, ANY_INTEGER[1] if high is None else high
    )


def stride_between(before: Value, after: Value) -> int | None:
    """Return the constant stride if `after` is `before` plus a constant, and else None."""
    if all(isinstance(x, Scalar) and x.type.classes == {int} for x in (before, after)):
        match _unconverted(after.operand):
            case Operation("add" | "sub" as name, _, (own, Constant(step))):
                if _unconverted(own) is _unconverted(before.operand) and abs(step) < 2**30:
                    return int(step if name == "add" else -step)
    return None


def gap_between(first: Value, second: Value) -> int | None:
    """Return `second - first` if they differ only by added constants, and else None."""
    (own, own_shift), (other, other_shift) = _shifted(first), _shifted(second)
    return other_shift - own_shift if own is other else None


def _shifted(number: Value) -> tuple[Any, int]:
    if not isinstance(number, Scalar):
        return None, int(number)
    operand, shift = _unconverted(number.operand), 0
    while getattr(operand, "name", "") in ("add", "sub") and type(operand.operands[1]) is Constant:
        shift += operand.operands[1].value * (1 if operand.name == "add" else -1)
        operand = _unconverted(operand.operands[0])
    return operand, shift


def _unconverted(operand: Any) -> Any:
    """Strip integer conversions, which are emitted only where they keep the value."""
    while getattr(operand, "name", "") == "convert" and operand.operands[0].kind not in FLOATS:
        operand = operand.operands[0]
    return operand
