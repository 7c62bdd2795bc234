"""The state of one compilation: its memory, faults and obstacles, and the analysis so far.

An *obstacle* is code that cannot be compiled. A *fault* is a run-time error, where Python would
raise. A *site* identifies a piece of code together with the chain of calls that inlined it. A
*slot* is an attribute, a field of a record, or all the items of a container.
"""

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

Value = Any  # a constant, a Scalar, a View, a Container, a Tagged, or a tuple, list or dict
Site = tuple[Any, ...]  # the enclosing statements and calls, and a source position

LARGEST_MEMORY = 2**20  # 32-bit words of memory for one episode
LARGEST_TABLES = 2**24  # 32-bit words for all the constant arrays together
MOST_OPERATIONS = 200_000  # emitted in one pass, counting code that is emitted again
_QUICK_SCAN_OPERATIONS = 2000  # a quick scan's budget for one loop: about a third of a second
DEEPEST = 300  # the deepest nesting of statements, expressions and calls


class Unsupported(Exception):
    """Some code cannot be compiled. The message says what to write instead."""


class NotCompiled(Unsupported):
    """An obstacle that does not depend on its operands, so is reported even if one is Unknown."""


class NeedsPython(NotCompiled):
    """An obstacle in code that may be correct, but that only Python can run."""


class TooLarge(Exception):
    """The program exceeds a limit, so compilation stops."""


class Stopped(Exception):
    """Compilation stops at the first obstacle, because the build `fails_fast`."""


class Skipped(Exception):
    """A quick scan has spent its budget on one loop, and skips to the code after the loop.

    A quick scan is the first pass of a build that `fails_fast`. It aims to find an obstacle early.
    """


class Unreachable(Exception):
    """Control has left this path, so the code that follows is unreachable."""


class Retry(Exception):
    """A new fact invalidates the code at the sites in `args`, or all code if there are none."""


class Place(NamedTuple):
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}, line {self.line}: `{linecache.getline(*self).strip()}`"


class Obstacle(NamedTuple):
    place: Place
    remedy: str
    needs_python: bool = False


class Shortage(Enum):
    """The limit of the build behind a fault that Python would not have raised."""

    ROOM = auto()  # more capacity for containers
    PRECISION = auto()  # 64-bit integers


class Fault(NamedTuple):
    """A run-time error. It `may_be_rounding` if float32 rounding alone may have caused it."""

    place: Place
    message: str
    may_be_rounding: bool = False
    shortage: Shortage | None = None


class Build(NamedTuple):
    """The options with which a program is compiled."""

    is_precise: bool = False  # floats are float64, and a stored integer may be an int64
    room: int = 1024  # the items that a container can hold, unless it is known to need more
    fails_fast: bool = False  # stop at the first obstacle


@dataclass
class Facts:
    """The facts about a program that persist across retries and passes, until a fixed point."""

    alias_sets: dict[Site, Any] = field(default_factory=dict)  # the containers' aliasing, by site
    tags: dict[Any, int] = field(default_factory=dict)  # the tag of each variant
    loops: dict[Site, Any] = field(default_factory=dict)  # loop-carried types and strides
    fallbacks: set[Site] = field(default_factory=set)  # where the preferred lowering failed
    carried: set[tuple[Site, str]] = field(default_factory=set)  # loop-carried names
    # Ids of tables that are copied to memory, since they share a variable with a mutable array.
    in_memory: set[int] = field(default_factory=set)
    escaping: set[int] = field(default_factory=set)  # arrays that are put into containers
    poisoned: dict[Any, Any] = field(default_factory=dict)  # slots that are given an Unknown
    arrays: dict[Any, int] = field(default_factory=dict)  # the id of each allocation site
    tables: dict[Any, Any] = field(default_factory=dict)  # each table's start and values, by id
    # The attributes that hold each constant table or object.
    origins: dict[Any, Any] = field(default_factory=dict)
    sources: dict[str, Any] = field(default_factory=dict)  # the functions in each file
    namespaces: dict[int, Any] = field(default_factory=dict)  # inlined functions' globals
    notes: dict[Any, Any] = field(default_factory=dict)  # any module's own caches and facts
    scratch: Any = field(default_factory=count)  # the next free address in the scratch memory
    work: float = 0
    has_converged: bool = True  # no fact found in this pass invalidates code that it emitted


class Compilation(Builder):
    """The builder for one pass over a program."""

    def __init__(self, facts: Facts, build: Build) -> None:
        super().__init__()
        self.facts, (self.is_precise, self.room, self.fails_fast) = facts, build
        self.top = self.size = 0  # the words of memory in use, and their peak
        self.faults: dict[Fault, int] = {}
        self.fail: Callable[[Value], None]  # emits the exit for the fault with this number
        self.call: Callable[..., Value]  # inlines a call of a Python function
        self.obstacles: list[Obstacle] = []
        # Counts errors that a fallback lowering might avoid, even in dead code.
        self.avoidable_errors = 0
        self.unknowns: list[Any] = []  # the Unknown operands of the expressions being evaluated
        self.edges: list[Any] = []  # the jumps to the ends of the enclosing blocks
        self.carried: list[Any] = []  # the views that the enclosing loops carry
        self.trip_count = 1  # the product of the enclosing loops' iteration bounds
        self.made: list[Site] = []  # the site of each allocation
        self.counts: Counter[Site] = Counter()  # the allocations at each site
        self.made_in_loops: set[int] = set()
        self.changed: set[int] = set()  # the arrays that have been written to
        # By the id of each copy for which NumPy may give a view: the ids of the original array.
        self.borrowed: dict[int, frozenset[int]] = {}
        self.stale: set[int] = set()  # the borrowed copies whose original has since been written to
        self.slots_read: set[Any] = set()
        self.has_stale_read = False  # a slot was poisoned after this pass had read it
        self.fields: dict[Any, Value] = {}  # the attributes that have been set on this path
        self.prologue: Body = []  # loads attributes from static storage, as the step begins
        self.instances: dict[int, Any] = {}  # by the id of the user's own object
        # The random generator's state, if np.random and random are compiled.
        self.random: Any = None
        self.is_quick_scan, self._work_limit = False, math.inf
        self.place, self.depth = Place("", 0), 0
        self.site: Site = ()

    def open(self, body: Body, repeats: bool = False) -> Callable[[], None]:
        trip_count, close_body = self.trip_count, super().open(body, repeats)

        def close() -> None:
            close_body()
            self.trip_count = trip_count

        return close

    def request_pass(self) -> None:
        """Ask for another pass. This pass goes on to find facts, but its obstacles are ignored."""
        self.facts.has_converged = False

    def number_of(self, place: Any) -> int:
        """Return the id of an allocation site, which is the same in every pass."""
        return self.facts.arrays.setdefault(place, len(self.facts.arrays))

    def emit(self, *parts: Any, **named: Any) -> Operation:
        self.spend()
        return super().emit(*parts, **named)

    def spend(self, work: float = 1) -> None:
        """Count some work against the limits on a program's size."""
        self.facts.work += work
        if self.facts.work > self._work_limit:
            raise Skipped
        if self.facts.work > MOST_OPERATIONS:
            raise TooLarge(
                f"with its calls inlined, the program takes over {MOST_OPERATIONS:,} operations; "
                "call a long function from one place, in a loop over an array"
            )

    @contextmanager
    def skipping_if_long(self) -> Iterator[None]:
        """Skip a long loop during a quick scan, so that a later obstacle is found sooner."""
        if not self.is_quick_scan or self._work_limit < math.inf:
            yield
            return
        undo, fields = self.undo_point(), dict(self.fields)
        self._work_limit = self.facts.work + _QUICK_SCAN_OPERATIONS
        try:
            yield
        except Skipped:
            undo()
            self.fields = fields
            self.request_pass()
        finally:
            self._work_limit = math.inf

    @contextmanager
    def at_site(self, *steps: Any) -> Iterator[None]:
        """Extend the site, so that what is allocated within gets alias sets of its own."""
        outer, self.site = self.site, (*self.site, *steps)
        try:
            yield
        finally:
            self.site = outer

    def reserve(self, words: int) -> int:
        if self.top + words > LARGEST_MEMORY:
            raise Unsupported(f"its arrays need over {LARGEST_MEMORY:,} numbers; use smaller ones")
        self.top += words
        self.size = max(self.size, self.top)
        return self.top - words

    def new_array(self) -> int:
        """Return an id for a new array, which stays the same when its code is emitted again."""
        self.made.append(self.site)
        self.counts[self.site] += 1
        return self.number_of((self.site, self.counts[self.site]))

    def undo_point(self) -> Callable[[], None]:
        """Return a function that discards all that is emitted or allocated from now on."""
        growing: list[Any] = [self.body, self.edges, self.obstacles, self.carried]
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
