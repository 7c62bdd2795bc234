"""Exception handling: route a fault to the `except` clause that Python would run for it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from ..builder import current
from .context import Value
from .control import Exit

NO_ITEM, NO_KEY = "the item that is looked up is not there", "a key is not there"
Handler = tuple[Any, Exit]  # the classes that a clause names, and the jump to it
# The exception class of each fault that an `except` clause can catch. Any other fault may
# correspond to several exceptions in Python, or to none, so it is never caught.
_ERRORS = {
    "an index is out of range": IndexError,
    NO_KEY: KeyError,
    NO_ITEM: ValueError,
    "there is a division by zero": ZeroDivisionError,
}


@dataclass(frozen=True)
class _Catching:
    """A replacement for the program's `fail` within a `try`. `handlers` has the innermost first."""

    handlers: list[Handler]
    uncaught: Callable[[Value], None]

    def __call__(self, number: Value) -> None:
        message = list(current().faults)[number - 1].message
        if message in _ERRORS:
            throw(_ERRORS[message])
        self.uncaught(number)


@contextmanager
def catching(handlers: list[Handler]) -> Iterator[None]:
    program = current()
    outer = program.fail
    if isinstance(outer, _Catching):
        program.fail = _Catching(handlers + outer.handlers, outer.uncaught)
    else:
        program.fail = _Catching(handlers, outer)
    try:
        yield
    finally:
        program.fail = outer


def open_handlers() -> list[Handler]:
    fail = getattr(current(), "fail", None)
    return fail.handlers if isinstance(fail, _Catching) else []


def throw(error: type) -> None:
    """Jump to the first clause that catches an error, and return only if there is none."""
    for classes, jump in open_handlers():
        if issubclass(error, classes):
            jump()
