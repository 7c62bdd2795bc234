"""What is done with a value whose form play decides: the same, for each of its cases."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import reduce
from operator import or_
from typing import NoReturn

from ..builder import current
from ..ir import BOOL
from .context import Jumped, NotCompiled, Unsupported, Value
from .control import Exit, Scope, block
from .patterns import MISSING, Either, make_changeable
from .scalars import any_of, described, fail, lowered, negated, require
from .unknown import Unknown

ERRORS = Unsupported, TypeError, ValueError, LookupError, AttributeError


class Grown(Exception):
    """A list of arrays has grown. The statement gives its names the longer one."""


def by_case(function: Callable[..., Value], *values: Value) -> Value:
    """Call a function with each case of any Either among the values, and merge the results.

    A case that it cannot take is a fault, since a test that came before may well rule it out.
    """
    place = next((n for n, value in enumerate(values) if isinstance(value, Either)), None)
    if place is None:
        return function(*values)
    either, program, scope, errors = values[place], current(), Scope(), []

    def every(leave: Exit) -> NoReturn:
        before, (*others, last) = scope.everything, either.cases
        for tag in others:
            fork = program.emit("if", None, (lowered(either.tag == tag, BOOL),), bodies=([], []))
            with program.inside(fork.bodies[0]), suppress(Jumped):
                leave(one(either.cases[tag]))
            scope.everything = before
        leave(one(either.cases[last]))

    def one(case: Value) -> Value:
        go_back = program.open(program.body)
        try:
            return by_case(function, *values[:place], case, *values[place + 1 :])
        except Grown as grown:
            make_changeable(grown.args[0])
        except ERRORS as error:
            errors.append(error)
            is_sure = isinstance(error, NotCompiled) and case is not None
            if is_sure or len(errors) == len(either.cases):
                raise
            go_back()
            fail(f"{described(case)} cannot be used here")

    return block(scope, every)


def each_case(value: Value) -> Iterator[Value]:
    """Yield each case, with the code that follows written under its test."""
    if not isinstance(value, Either):
        yield value
        return
    program = current()
    for tag, case in value.cases.items():
        fork = program.emit("if", None, (lowered(value.tag == tag, BOOL),), bodies=([], []))
        close = program.open(fork.bodies[0])
        yield case
        close()


def is_case(value: Value, test: Callable[[Value], bool]) -> Value:
    """Return whether the value has one of the forms for which a test holds."""
    if not isinstance(value, Either):
        return test(value)
    tags = [tag for tag, case in value.cases.items() if test(case)]
    return len(tags) == len(value.cases) or reduce(or_, [value.tag == n for n in tags], False)


def is_there(value: Value) -> Value:
    """Return whether an attribute or a key has a value."""
    if isinstance(value, Unknown):
        return value.number(any_of(bool))
    return negated(is_case(value, lambda case: case is MISSING))


def without(value: Value, *absent: Value) -> Value:
    """Return a value that is trusted to be none of these constants."""
    if not isinstance(value, Either):
        return value
    cases = {n: x for n, x in value.cases.items() if not any(x is each for each in absent)}
    return Either(value.tag, cases) if len(cases) > 1 else next(iter(cases.values()), absent[0])


def required(value: Value, message: str, *absent: Value) -> Value:
    """Check that a value is none of these constants, and return it without their cases."""
    require(negated(is_case(value, lambda case: any(case is each for each in absent))), message)
    return without(value, *absent)


def not_none(value: Value) -> Value:
    """Make a use of None in a class a fault, and no obstacle.

    An attribute that a reset leaves as None is learnt to be more only if the code goes on.
    """
    if value is None and current().random is not None:
        fail("None is used where a value is needed")
    return value


def present(value: Value) -> Value:
    """Return a value for a use in which Python would raise for None."""
    if not isinstance(value, Either):
        return value
    return required(value, "None is used where a value is needed", None, MISSING)
