"""Operations on tagged unions, which branch on the tag and compile each case separately."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import reduce
from operator import or_
from typing import NoReturn

from ..builder import current
from .context import NotCompiled, Unreachable, Unsupported, Value
from .control import Exit, Scope, block
from .scalars import any_of, described, emit_if, fail, negated, require
from .unknown import Unknown
from .values import MISSING, Tagged, make_mutable

ERRORS = Unsupported, TypeError, ValueError, LookupError, AttributeError


class ListGrew(Exception):
    """A static list of arrays has grown. The statement rebinds its names to the longer list."""


def by_case(function: Callable[..., Value], *values: Value) -> Value:
    """Call a function on each case of any tagged union among the values, and join the results.

    If only some cases fail to compile, they become run-time faults and not obstacles, since an
    earlier test in the user's code may rule them out.
    """
    place = next((n for n, value in enumerate(values) if isinstance(value, Tagged)), None)
    if place is None:
        return function(*values)
    either, program, scope, errors = values[place], current(), Scope(), []

    def every(leave: Exit) -> NoReturn:
        before, (*others, last) = scope.bindings, either.cases
        for tag in others:
            with program.inside(emit_if(either.tag == tag)[0]), suppress(Unreachable):
                leave(one(either.cases[tag]))
            scope.bindings = before
        leave(one(either.cases[last]))

    def one(case: Value) -> Value:
        go_back = program.open(program.body)
        try:
            return by_case(function, *values[:place], case, *values[place + 1 :])
        except ListGrew as grown:
            make_mutable(grown.args[0])
        except ERRORS as error:
            errors.append(error)
            is_sure = isinstance(error, NotCompiled) and case is not None
            if is_sure or len(errors) == len(either.cases):
                raise
            go_back()
            fail(f"{described(case)} cannot be used here")

    return block(scope, every)


def each_case(value: Value) -> Iterator[Value]:
    """Yield each case of a tagged union, and emit the caller's code under that case's test."""
    if not isinstance(value, Tagged):
        yield value
        return
    for tag, case in value.cases.items():
        close = current().open(emit_if(value.tag == tag)[0])
        yield case
        close()


def is_case(value: Value, test: Callable[[Value], bool]) -> Value:
    """Return whether a value is, at run time, one of the cases that satisfy a predicate."""
    if not isinstance(value, Tagged):
        return test(value)
    tags = [tag for tag, case in value.cases.items() if test(case)]
    return len(tags) == len(value.cases) or reduce(or_, [value.tag == n for n in tags], False)


def is_defined(value: Value) -> Value:
    """Return whether an attribute or a key has a value, and so is not MISSING."""
    if isinstance(value, Unknown):
        return value.number(any_of(bool))
    return negated(is_case(value, lambda case: case is MISSING))


def without(value: Value, *absent: Value) -> Value:
    """Narrow a tagged union by dropping these constants, with no run-time check."""
    if not isinstance(value, Tagged):
        return value
    cases = {n: x for n, x in value.cases.items() if not any(x is each for each in absent)}
    return Tagged(value.tag, cases) if len(cases) > 1 else next(iter(cases.values()), absent[0])


def required(value: Value, message: str, *absent: Value) -> Value:
    """Check at run time that a value is none of these constants, and drop their cases."""
    require(negated(is_case(value, lambda case: any(case is each for each in absent))), message)
    return without(value, *absent)


def not_none(value: Value) -> Value:
    """Make a use of None in an environment class a run-time fault instead of an obstacle.

    An attribute that is None after a reset may be given a value later in the step. Compilation must
    go on in order to find that wider type.
    """
    if value is None and current().random is not None:
        fail("None is used where a value is needed")
    return value


def present(value: Value) -> Value:
    """Check at run time that an optional value is not None or MISSING, and drop those cases."""
    if not isinstance(value, Tagged):
        return value
    return required(value, "None is used where a value is needed", None, MISSING)
