"""A flat program of float32 arithmetic, with variables, loops and blocks that may be skipped.

A CPU runs it on a vector of lanes, and a GPU on one lane for each thread. So a block is entered,
and a loop goes on, for as long as any lane needs it, which must leave the other lanes as they were.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

SCRATCH = "scratch"  # the memory that holds variables
OPENERS = "when_any", "repeat"


class Result(NamedTuple):
    """What a line computed. Changing a sign costs nothing, so that is left to whoever uses it."""

    line: int
    negated: bool = False


class Place(NamedTuple):
    memory: str
    row: int


Operand = Result | float
Line = tuple[Any, ...]  # an operation's name, and then its operands, place or count

_current: ContextVar["Program"] = ContextVar("program")


def current() -> "Program":
    return _current.get()


class Program:
    def __init__(self) -> None:
        self.lines: list[Line] = []
        self.variables = 0
        self.notes: dict[Hashable, Any] = {}  # for whoever is traced, to find its own work again
        self._scopes: list[dict[Line, Result]] = [{}]
        self._held: dict[Place, Operand] = {}  # since the last branch

    @contextmanager
    def recording(self) -> Iterator[None]:
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)

    def compute(self, *line: Any) -> Result:
        """What an open block has computed already is not computed again."""
        for scope in self._scopes:
            if line in scope:
                return scope[line]
        self._scopes[-1][line] = result = self._append(*line)
        return result

    def new_variable(self) -> Place:
        self.variables += 1
        return Place(SCRATCH, self.variables - 1)

    def load(self, place: Place) -> Operand:
        if place not in self._held:
            self._held[place] = self._append("load", place)
        return self._held[place]

    def store(self, place: Place, operand: Operand) -> None:
        self._append("store", place, operand)
        self._held[place] = operand

    @contextmanager
    def block(self, *opener: Any) -> Iterator[None]:
        self._append(*opener)
        self._scopes.append({})
        self._held = {}
        yield
        self._scopes.pop()
        self._held = {}
        self._append("end")

    def leave_unless_any(self, condition: Operand) -> None:
        """Out of the innermost block, which is a loop."""
        self._append("leave_unless_any", condition)

    def needed(self) -> dict[int, Line]:
        """By number, the lines on which something depends that is stored outside the scratch."""
        needs: dict[Any, list[Any]] = defaultdict(list)  # of a line's number, or of a variable
        waiting, blocks = [], list[int]()
        for number, (operation, *parts) in enumerate(self.lines):
            needs[number] += [part.line for part in parts if type(part) is Result] + blocks[-1:]
            if operation in OPENERS:
                blocks.append(number)
            elif operation in ("end", "leave_unless_any"):
                needs[blocks.pop() if operation == "end" else blocks[-1]].append(number)
            elif operation == "load":
                needs[number].append(parts[0])
            elif operation == "store" and parts[0].memory == SCRATCH:
                needs[parts[0]].append(number)
            elif operation == "store":
                waiting.append(number)
        found = set(waiting)
        while waiting:
            new = set(needs[waiting.pop()]) - found
            found |= new
            waiting += new
        return {number: line for number, line in enumerate(self.lines) if number in found}

    def _append(self, *line: Any) -> Result:
        self.lines.append(line)
        return Result(len(self.lines) - 1)
