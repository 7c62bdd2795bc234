"""One compilation: its memory, its faults, its obstacles, and what it has learnt of the program."""

import linecache
import math
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import count
from typing import Any, NamedTuple

from ..builder import Builder
from ..ir import Body, Operation

Value = Any  # a constant, a Scalar, a View, a Container, an Either, or a tuple, list or dict
Site = tuple[Any, ...]  # the statements and calls that lead to a piece of code, and its own place

LARGEST_MEMORY = 2**20  # words, for one episode
LARGEST_TABLES = 2**24  # words, of constant arrays
MOST_OPERATIONS = 200_000  # that may be written, with those of code that is written again
_SCOUTED_OPERATIONS = 2000  # for one loop, which take a third of a second
DEEPEST = 300  # statements, expressions and calls, one within another


class Unsupported(Exception):
    """Its message says what to write instead. The line is added where it is caught."""


class NotCompiled(Unsupported):
    """The obstacle stands whatever the values are, so it is listed even if one is not known."""


class NeedsPython(NotCompiled):
    """The code may be sound, but only Python can run it."""


class TooLarge(Exception):
    """The program is past a limit, so it is read no further."""


class Stopped(Exception):
    """The first obstacle has been met, and no other is wanted."""


class Skipped(Exception):
    """A first pass has spent enough on one loop, and should look for obstacles beyond it."""


class Jumped(Exception):
    """What follows here can never run."""


class Retry(Exception):
    """Something was learnt that changes the code at the sites in its `args`, or else all code."""


class Place(NamedTuple):
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}, line {self.line}: `{linecache.getline(*self).strip()}`"


class Obstacle(NamedTuple):
    place: Place
    remedy: str
    needs_python: bool = False


class Cure(Enum):
    """What a program lacks if it fails where Python would not."""

    ROOM = auto()  # for longer containers
    PRECISION = auto()  # for integers of 64 bits


class Fault(NamedTuple):
    """What Python would raise. One that `spares_the_run` may be due to float32 alone."""

    place: Place
    message: str
    spares_the_run: bool = False
    cure: Cure | None = None


class Build(NamedTuple):
    """How a program is compiled."""

    is_precise: bool = False  # floats are float64, and a stored integer may be an int64
    room: int = 1024  # the items that a container can hold, unless it is known to need more
    is_hasty: bool = False  # it stops at the first obstacle


@dataclass
class Lessons:
    """What outlasts a retry, and a pass over the program."""

    families: dict[Site, Any] = field(default_factory=dict)  # of the containers made at each site
    tags: dict[Any, int] = field(default_factory=dict)  # a number for each form of value
    loops: dict[Site, Any] = field(default_factory=dict)  # what a loop changes, and its counters
    second_ways: set[Site] = field(default_factory=set)  # where the first way to compile failed
    carried: set[tuple[Site, str]] = field(default_factory=set)  # names that a loop must keep
    in_memory: set[int] = field(default_factory=set)  # tables that stand in for changing arrays
    escaping: set[int] = field(default_factory=set)  # arrays that are put into containers
    spoilt: dict[Any, Any] = field(default_factory=dict)  # slots that are given an Unknown
    arrays: dict[Any, int] = field(default_factory=dict)  # a number for each place that makes one
    tables: dict[Any, Any] = field(default_factory=dict)  # the start and the words, by content
    origins: dict[Any, Any] = field(default_factory=dict)  # the sites of tables and of objects
    sources: dict[str, Any] = field(default_factory=dict)  # the functions in each file
    namespaces: dict[int, Any] = field(default_factory=dict)  # the globals of those that were read
    notes: dict[Any, Any] = field(default_factory=dict)  # for intrinsics, to find their work again
    scratch: Any = field(default_factory=count)  # the next free address there
    work: float = 0
    is_settled: bool = True  # nothing that this pass has learnt outdates code that it wrote


class Compilation(Builder):
    """One pass over a program."""

    def __init__(self, lessons: Lessons, build: Build) -> None:
        super().__init__()
        self.lessons, (self.is_precise, self.room, self.is_hasty) = lessons, build
        self.top = self.size = 0  # of the memory in use, and the most so far
        self.faults: dict[Fault, int] = {}
        self.fail: Callable[[Value], None]  # emits the code that ends the function with a fault
        self.call: Callable[..., Value]  # inlines a function of the program's
        self.obstacles: list[Obstacle] = []
        self.setbacks = 0  # obstacles that another way to compile might avoid, dead or not
        self.met: list[Any] = []  # the Unknowns among the operands of the open expressions
        self.arrivals: list[Any] = []  # at the ends of the blocks that are still open
        self.carried: list[Any] = []  # the views that the open loops keep from turn to turn
        self.turns = 1  # that the open loops may take in all
        self.made: list[Site] = []  # where each array was made
        self.counts: Counter[Site] = Counter()  # of those
        self.made_in_loops: set[int] = set()
        self.changed: set[int] = set()  # the arrays that have been written to
        self.borrowed: dict[int, frozenset[int]] = {}  # for a copy that may be a view, of what
        self.stale: set[int] = set()  # such copies whose original has changed
        self.slots_read: set[Any] = set()
        self.is_spoilt = False  # a slot that had been read was given an Unknown
        self.fields: dict[Any, Value] = {}  # the attributes that have been set on this path
        self.prologue: Body = []  # which loads the others
        self.instances: dict[int, Any] = {}  # by the id of the user's own object
        self.random: Any = None  # the words of the draws, if the usual generators are compiled
        self.is_scouting, self._work_limit = False, math.inf
        self.place, self.depth = Place("", 0), 0
        self.site: Site = ()

    def open(self, body: Body, repeats: bool = False) -> Callable[[], None]:
        turns, close_body = self.turns, super().open(body, repeats)

        def close() -> None:
            close_body()
            self.turns = turns

        return close

    def unsettle(self) -> None:
        """Ask for another pass. This one goes on, to learn more, but its obstacles do not count."""
        self.lessons.is_settled = False

    def number_of(self, place: Any) -> int:
        """Return the number of the array at a place, which is the same in every pass."""
        return self.lessons.arrays.setdefault(place, len(self.lessons.arrays))

    def emit(self, *parts: Any, **named: Any) -> Operation:
        self.spend()
        return super().emit(*parts, **named)

    def spend(self, work: float = 1) -> None:
        self.lessons.work += work
        if self.lessons.work > self._work_limit:
            raise Skipped
        if self.lessons.work > MOST_OPERATIONS:
            raise TooLarge(
                f"with its calls inlined, the program takes over {MOST_OPERATIONS:,} operations; "
                "call a long function from one place, in a loop over an array"
            )

    @contextmanager
    def skipping_if_long(self) -> Iterator[None]:
        """While it `is_scouting`, leave a long loop to the next pass, to refuse sooner."""
        if not self.is_scouting or self._work_limit < math.inf:
            yield
            return
        undo, fields = self.undo_point(), dict(self.fields)
        self._work_limit = self.lessons.work + _SCOUTED_OPERATIONS
        try:
            yield
        except Skipped:
            undo()
            self.fields = fields
            self.unsettle()
        finally:
            self._work_limit = math.inf

    def reserve(self, words: int) -> int:
        if self.top + words > LARGEST_MEMORY:
            raise Unsupported(f"its arrays need over {LARGEST_MEMORY:,} numbers; use smaller ones")
        self.top += words
        self.size = max(self.size, self.top)
        return self.top - words

    def new_array(self) -> int:
        """Return a number that this array keeps when its code is written again."""
        self.made.append(self.site)
        self.counts[self.site] += 1
        return self.number_of((self.site, self.counts[self.site]))

    def undo_point(self) -> Callable[[], None]:
        growing: list[Any] = [self.body, self.arrivals, self.obstacles, self.carried]
        lengths, close = list(map(len, growing)), self.open(self.body)
        top, made, depth = self.top, len(self.made), self.depth

        def undo() -> None:
            close()
            self.top, self.depth = top, depth
            self.counts.subtract(self.made[made:])
            del self.made[made:]
            for each, length in zip(growing, lengths, strict=True):
                del each[length:]

        return undo
