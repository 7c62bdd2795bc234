"""Python's and NumPy's arithmetic on scalars.

The class of a result is found by running the operator on sample values. Range analysis tracks each
integer's bounds, so most operations take 32 bits, and only those that could overflow are checked.
"""

import operator
from collections.abc import Callable
from contextlib import suppress
from functools import cache, reduce
from itertools import product
from typing import Any

import numpy as np

from ..builder import apply
from ..ir import BOOL, FLOAT32, FLOAT64, INT32
from ..maths import elementary
from .bounds import narrowed
from .context import Unsupported, Value
from .scalars import (
    ANY_INT32,
    ANY_INTEGER,
    Bounds,
    Scalar,
    ScalarType,
    Variable,
    any_of,
    bounds_of,
    cast,
    checked,
    fail,
    fits,
    floats,
    int_between,
    is_known,
    is_number,
    is_python_number,
    kind_for,
    kind_of,
    lowered,
    negated,
    repeat,
    require,
    select,
    truths,
    type_of,
    typed,
    when,
    widest,
    within,
)

ARITHMETIC = {"add": "+", "sub": "-", "mul": "*", "truediv": "/", "floordiv": "//", "mod": "%"}
BITWISE = {"and": "&", "or": "|", "xor": "^", "lshift": "<<", "rshift": ">>"}
COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
SYMBOLS = ARITHMETIC | BITWISE | COMPARISONS | {"pow": "**"}
_TOO_LARGE = "an integer grew past 62 bits"


def give_operators(class_: type, unary: Callable[..., Value], binary: Callable[..., Value]) -> None:
    for name in SYMBOLS:
        setattr(class_, f"__{name}__", lambda a, b, name=name: binary(name, a, b))
        setattr(class_, f"__r{name}__", lambda a, b, name=name: binary(name, b, a))
    for name in ("neg", "pos", "abs", "invert"):
        setattr(class_, f"__{name}__", lambda a, name=name: unary(name, a))


def folded(function: Callable[..., Value], *constants: Value, **keywords: Value) -> Value:
    """Constant-fold a call. An arithmetic error becomes a run-time fault at this point."""
    try:
        return function(*constants, **keywords)
    except ArithmeticError as error:
        is_division = isinstance(error, ZeroDivisionError)
        fail("there is a division by zero" if is_division else str(error))


@cache
def result_classes(name: str, *given: frozenset[type]) -> frozenset[type]:
    """Return the classes that an operator may give, for operands of these classes."""
    found, function = set(), getattr(operator, f"__{name}__")
    for classes in product(*given):
        with suppress(TypeError):
            found.add(type(function(*(each(1) for each in classes))))
    if not found:
        names = " and ".join(" or ".join(sorted(c.__name__ for c in each)) for each in given)
        raise Unsupported(f"Python has no {SYMBOLS.get(name, name)} for {names}; use int() first")
    return frozenset(found)


def unary(name: str, number: Value) -> Value:
    if not isinstance(number, Scalar):
        return getattr(operator, name)(number)
    classes = result_classes(name, number.type.classes)
    if number.type.kind is float:
        if name == "invert":
            raise Unsupported("~ needs an integer or a boolean")
        return number if name == "pos" else Scalar(apply(name, number.operand), ScalarType(classes))
    if classes == {np.bool_}:
        return cast(negated(number), np.bool_) if name == "invert" else number
    if name == "invert" and np.bool_ in classes:
        raise Unsupported(
            "~ differs for Python's and NumPy's booleans, and this is either; use not"
        )
    exact = cast(number, int)
    if name == "abs":
        exact = greatest(exact, 0 - exact)
        exact = within(exact, 0, type_of(exact).high)
    elif name != "pos":
        exact = (0 if name == "neg" else -1) - exact
    return _as_one_of(classes, exact, number)


def binary(name: str, left: Value, right: Value) -> Value:
    if not (is_number(left) and is_number(right)):
        return NotImplemented
    if not isinstance(left, Scalar) and not isinstance(right, Scalar):
        if name in ("pow", "lshift") and kind_of(right) is int and right > 10_000 and abs(left) > 1:
            fail(_TOO_LARGE)
        return folded(getattr(operator, f"__{name}__"), left, right)
    first, second = type_of(left), type_of(right)
    classes, kind = result_classes(name, first.classes, second.classes), first.joined(second).kind
    if name in COMPARISONS:
        return _compared(name, left, right, classes)
    if name in BITWISE and kind is float:
        raise Unsupported(f"{SYMBOLS[name]} needs integers or booleans")
    if name == "pow" and is_python_number(left) and type(right) is int and right < 0:
        classes = frozenset([float])
    if (kind := widest(*map(kind_for, classes))) is float:
        if classes == {np.float32}:  # only a precise build has float64 to tell it from
            single = _of_floats(name, cast(left, np.float32), cast(right, np.float32))
            return cast(Scalar(single, ScalarType(classes)), np.float32)
        return Scalar(_of_floats(name, left, right), ScalarType(classes))
    if kind is bool:  # NumPy adds and multiplies booleans as `or` and `and`
        name = {"add": "or", "mul": "and"}.get(name, name)
        return truths(apply(name, lowered(left, BOOL), lowered(right, BOOL)), classes)
    (only, *others), exact = classes, (cast(left, int), cast(right, int))
    is_narrow = not others and bounds_of(only)[1] < ANY_INTEGER[1]
    for each, own in zip((left, right), exact, strict=True):
        if is_narrow and is_python_number(each):
            require(fits(own, bounds_of(only)), f"an integer does not fit in {only.__name__}")
    if name == "pow":
        return _whole_power(left, exact[1], classes)
    if name in ("floordiv", "mod"):
        result = _divided(name, *exact, is_python_number(left) and is_python_number(right))
    elif name.endswith("shift"):
        result = _shifted(name, *exact, is_narrow)
    else:
        result = _of_integers(name, *exact, is_narrow)
    return _as_one_of(classes, result, left, right)


def least(first: Value, second: Value) -> Value:
    """Return what Python's `min` does, which keeps a NaN only if it comes first."""
    return _bounded(select(second < first, second, first), min, first, second)


def greatest(first: Value, second: Value) -> Value:
    return _bounded(select(second > first, second, first), max, first, second)


def _bounded(result: Value, extreme: Any, *numbers: Value) -> Value:
    if kind_of(result) is not int or float in map(kind_of, numbers):
        return result
    _, lows, highs = zip(*map(type_of, numbers), strict=True)
    return within(result, extreme(lows), extreme(highs))


def position(index: Value, length: Value) -> Value:
    """Check an index against a length, and return it with any negative value wrapped round."""
    if all(kind_for(class_) is float for class_ in type_of(index).classes):
        raise Unsupported("an index must be an integer; use int(), and // to divide")
    # An integer is held as a float if it shares a variable or a list with floats.
    if kind_of(index) is float:
        require(applied("floor", index) == index, "an index is not an integer")
    index = cast(narrowed(index), int)
    require((index >= 0 - length) & (index < length), "an index is out of range")
    most = type_of(length).high
    index = within(index, -most, most)
    return within(select(index < 0, index + length, index), 0, max(most - 1, 0))


def applied(name: str, *numbers: Value) -> Value:
    """Apply a function of C's math.h."""
    return floats(elementary(name, *(typed(each, any_of(float)).operand for each in numbers)))


def _as_one_of(classes: frozenset[type], exact: Value, *operands: Value) -> Value:
    """Convert an exact integer result to one of these classes.

    If the class is ambiguous, fault where a narrow NumPy class would have wrapped the value round.
    """
    if len(classes) == 1:
        return cast(exact, *classes)
    for class_ in sorted(classes - {int, np.int64}, key=str):
        may_be = reduce(operator.and_, [fits(each, bounds_of(class_)) for each in operands])
        require(
            negated(may_be) | fits(exact, bounds_of(class_)),
            f"a result that may be a NumPy {class_.__name__} does not fit one; use int() first",
        )
    return typed(exact, type_of(exact)._replace(classes=classes))


def _compared(name: str, left: Value, right: Value, classes: frozenset[type]) -> Value:
    if name in ("gt", "ge"):
        name, left, right = "l" + name[1], right, left
    first, second = type_of(left), type_of(right)
    both = first.joined(second)
    if both.kind is not float and len(classes) == 1:
        # The operands' bounds often decide the comparison at compile time, as for a loop index.
        closest, farthest = first.high - second.low, first.low - second.high
        answers = {getattr(operator, name)(gap, 0) for gap in (closest, farthest)}
        if len(answers) == 1 and (name in ("lt", "le") or not farthest < 0 < closest):
            return next(iter(classes))(*answers)
    has_float32 = {np.float32} in (first.classes, second.classes)
    if has_float32 and both.classes <= {np.float32, bool, int, float}:  # NumPy rounds to float32
        left, right = cast(left, np.float32), cast(right, np.float32)
    kind = INT32 if both.kind is bool else both.machine_kind
    return truths(apply(name, lowered(left, kind), lowered(right, kind)), classes)


def _of_floats(name: str, left: Value, right: Value) -> Any:
    if name in ("truediv", "floordiv", "mod") and all(map(is_python_number, (left, right))):
        require(right != 0, "there is a division by zero", kind_of(right) is float)
    first, second = (typed(each, any_of(float)).operand for each in (left, right))
    if name in ("floordiv", "mod"):
        return _float_divmod(first, second)[name == "mod"]
    if name != "pow":
        return apply(name.removeprefix("true"), first, second)
    if isinstance(right, Scalar) or not (right == 0.5 or (right % 1 == 0 and abs(right) <= 8)):
        return elementary("pow", first, second)
    if right == 0.5:
        return apply("sqrt", first)
    factors = [first] * int(abs(right)) or [lowered(1, first.kind)]
    power = reduce(lambda so_far, factor: apply("mul", so_far, factor), factors)
    return apply("div", 1.0, power) if right < 0 else power


def _float_divmod(dividend: Any, divisor: Any) -> tuple[Any, Any]:
    """Return the floor quotient and the exact remainder, so that 1.0 // 0.1 is 9 as in Python."""
    quotient = apply("floor", apply("div", dividend, divisor))
    rest = Variable(floats(apply("fma", apply("neg", quotient), divisor, dividend)))
    is_exact = apply("lt", apply("abs", quotient), 2.0 ** (53 if divisor.kind is FLOAT64 else 24))
    with when(negated(truths(is_exact) & (abs(floats(divisor)) < np.inf)), is_rare=True):
        rest.value = floats(elementary("fmod", dividend, divisor))
    whole, own, unit = floats(quotient), rest.value, floats(divisor)
    is_over = (own != 0) & ((own < 0) != (unit < 0))
    return select(is_over, whole - 1, whole).operand, select(is_over, own + unit, own).operand


def _computed(name: str, left: Value, right: Value, bounds: Bounds) -> Value:
    result = int_between(*bounds)
    kind = result.joined(type_of(left)).joined(type_of(right)).machine_kind
    return typed(Scalar(apply(name, lowered(left, kind), lowered(right, kind)), result), result)


def _corners(function: Callable[[int, int], int], left: Value, right: Value) -> Bounds:
    ends = [function(*pair) for pair in product(type_of(left)[1:], type_of(right)[1:])]
    return min(ends), max(ends)


def _of_integers(name: str, left: Value, right: Value, wraps: bool = False) -> Value:
    if name in BITWISE:
        first, second = type_of(left), type_of(right)
        size = 1 << max(max(each.high, ~each.low).bit_length() for each in (first, second))
        highs = [each.high for each in (first, second) if each.low >= 0]
        if name == "and" and highs:
            return _computed(name, left, right, (0, min(highs)))
        return _computed(name, left, right, (0 if len(highs) == 2 else -size, size - 1))
    # Fold additions of 0 and products with 0 or 1, which are common in address arithmetic.
    if name == "mul" and (is_known(left, 0) or is_known(right, 0)):
        return 0
    if is_known(right, name == "mul"):
        return left
    if name != "sub" and is_known(left, name == "mul"):
        return right
    result = _computed(name, left, right, _corners(getattr(operator, name), left, right))
    if wraps or result.type.is_within(ANY_INTEGER):
        return result
    if name != "mul":
        return checked(result, ANY_INTEGER, _TOO_LARGE)
    rough = apply("mul", lowered(left, FLOAT32), lowered(right, FLOAT32))
    require(truths(apply("lt", apply("abs", rough), 0.9999 * 2**62)), _TOO_LARGE)
    return within(result, *ANY_INTEGER)


def _divided(name: str, left: Value, right: Value, raises: bool) -> Value:
    """Emit integer `//` or `%`, rounding down. A zero divisor faults if `raises`, else gives 0."""
    if (is_zero := right == 0) is not False:
        if raises:
            require(negated(is_zero), "there is a division by zero")
        right = select(is_zero, 1, right)
        left = left if raises else select(is_zero, 0, left)
    if not isinstance(left, Scalar) and not isinstance(right, Scalar):
        return getattr(operator, name)(left, right)
    first, second = type_of(left), type_of(right)
    if not isinstance(right, Scalar) and right > 0 and not right & (right - 1):
        return left & (right - 1) if name == "mod" else left >> (right.bit_length() - 1)
    size = max(first.high, -first.low)
    if first.low >= 0 and second.low >= 0:
        most = min(size, second.high - 1) if name == "mod" else size // max(second.low, 1)
        return _computed("remainder" if name == "mod" else "quotient", left, right, (0, most))
    bounds = min(first.low, -size if second.low < 0 else 0), size if second.low < 0 else first.high
    whole = _computed("quotient", left, right, (bounds[0], max(bounds[1], 0)))
    reach = max(second.high, -second.low) - 1
    rest = within(left - _of_integers("mul", whole, right, wraps=True), -reach, reach)
    is_over = rest < 0 if second.low >= 0 else (rest != 0) & ((rest < 0) != (right < 0))
    if name == "mod":
        ends = min(second.low + 1, 0), max(second.high - 1, 0)
        return within(select(is_over, rest + right, rest), *ends)
    whole = _of_integers("sub", whole, cast(is_over, int), wraps=True)
    ends = _corners(operator.floordiv, left, right) if second.low > 0 else (-size, size)
    return checked(within(whole, *ends), ANY_INTEGER, _TOO_LARGE)  # the minimum // -1 overflows


def _shifted(name: str, number: Value, count: Value, wraps: bool) -> Value:
    count = checked(count, (0, ANY_INTEGER[1]), "a shift is negative")
    if name == "rshift":
        count = least(count, 31 if type_of(number).is_within(ANY_INT32) else 63)
        return _computed("ashr", number, count, _corners(operator.rshift, number, count))
    count = least(count, 61)
    require(wraps | (count < 61) | (number == 0), _TOO_LARGE)
    bounds = _corners(operator.lshift, 1, count)
    factor = _computed("shl", 1, count, bounds) if isinstance(count, Scalar) else 1 << count
    return _of_integers("mul", number, factor, wraps)


def _whole_power(base: Value, exponent: Value, classes: frozenset[type]) -> Value:
    require(exponent >= 0, "an integer was raised to a negative power; use a float")
    one: Value = typed(1, ScalarType(classes, 1, 1))
    if isinstance(exponent, int) and exponent <= 8:
        return reduce(operator.mul, [base] * exponent, one)
    power = Variable(one)
    for _ in repeat(exponent):
        power.value *= base
    return power.value


give_operators(Scalar, unary, binary)
