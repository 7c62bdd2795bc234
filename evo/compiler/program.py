"""The compiler's driver: repeat the front end until a fixed point, and then run the passes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property

import numpy as np

from ..errors import UsageError
from . import passes
from .builder import current
from .frontend.arrays import View, all_tables
from .frontend.closures import is_users
from .frontend.context import (
    Build,
    Compilation,
    Facts,
    Obstacle,
    Retry,
    Shortage,
    Stopped,
    TooLarge,
    Unreachable,
    Value,
)
from .frontend.interpreter import inlined
from .frontend.memory import words_in
from .frontend.scalars import Variable, when
from .frontend.unions import ERRORS
from .frontend.unknown import obstacle_of
from .frontend.visitor import after_error
from .ir import Function, Space, called_by, digest, room_to_recurse, walk

_MOST_PASSES = 40


class Refusal(UsageError):
    """The error for a program that cannot be compiled. Its message gives the first obstacle."""

    def __init__(self, obstacles: list[Obstacle], wants_precision: bool = False) -> None:
        self.wants_precision = wants_precision
        (place, remedy, _), *others = self.obstacles = list(dict.fromkeys(obstacles))
        more = f" (and {len(others)} more, which evolve check lists)" if others else ""
        super().__init__(f"cannot compile {place}; {remedy}{more}")

    def __reduce__(self) -> tuple[type, tuple[list[Obstacle]]]:
        return Refusal, (self.obstacles,)


class Program(ABC):
    """Some compiled functions that share an episode's memory.

    The first of its `functions` prepares the memory, and the others then run in any order. Between
    calls they need only the words that are `kept`.
    """

    def __init__(self, build: Build) -> None:
        self.build, self._facts = build, Facts()
        with room_to_recurse(), np.errstate(all="ignore"):
            for number in range(_MOST_PASSES):
                own, views = self._pass(is_quick_scan=build.fails_fast and not number)
                if self._facts.has_converged and not own.has_stale_read:
                    break
            else:
                unsettled = "the type of a value keeps changing; give it one type throughout"
                own.obstacles = [Obstacle(own.place, unsettled)]
            if own.obstacles:
                raise Refusal(own.obstacles, Shortage.PRECISION in self._facts.notes)
            with own.writing():
                self.tables = all_tables()
                self.kept = _cells_read(views, self._optimise())
                self.finalise()
        self.namespaces = list(self._facts.namespaces.values())
        self.faults, self.notes = list(own.faults), self._facts.notes
        self.files = set(filter(is_users, self._facts.sources))
        self.sizes = {
            Space.MEMORY: own.size + 1 | 1,  # odd, so that lanes do not share cache sets at width 1
            Space.SCRATCH: passes.compact_scratch([*self.functions, *called_by(*self.functions)]),
            Space.TABLES: len(self.tables) - 1,
        }

    @abstractmethod
    def reserve(self) -> list[View]:
        """Make the arrays that last from one call to the next."""

    @abstractmethod
    def write(self) -> list[Function]:
        """Emit the program's functions, each with `function`."""

    @abstractmethod
    def results(self) -> list[object]:
        """List the spaces, or the numbers of the arrays, that the functions' callers read."""

    def finalise(self) -> None:
        """Let a subclass save anything else that it needs from the front end's last pass."""
        return None

    def function(
        self,
        name: str,
        write: Callable[[], None],
        finally_: Callable[[Value], None] = lambda fault: None,
        earlier: View | None = None,
    ) -> Function:
        """Emit a function: `write`, and then `finally_` with the fault's number, or 0 if none.

        It skips `write` if there was an `earlier` fault.
        """
        program, function = current(), Function(name, [])
        top = program.top
        with program.inside(function.body, repeats=True):
            fault, whole = Variable(0, 2**30), program.emit("block", bodies=([],))

            def fail(number: Value) -> None:
                fault.value = number
                program.emit("leave", detail=whole)

            program.fail = fail
            with program.inside(whole.bodies[0]), suppress(Unreachable):
                if earlier is not None:
                    with when(earlier.get() != 0):
                        fail(earlier.get())
                write()
            finally_(fault.value)
        program.top = top
        return function

    @cached_property
    def length(self) -> int:
        """The number of operations in the program."""
        every = *self.functions, *called_by(*self.functions)
        return sum(1 for function in every for _ in walk(function.body))

    @cached_property
    def fingerprint(self) -> str:
        return f"{digest(*self.functions)} {list(self.sizes.values())}"

    def _pass(self, is_quick_scan: bool) -> tuple[Compilation, list[View]]:
        """Emit all the functions once, with the facts that the earlier passes have found."""
        facts = self._facts
        facts.work, facts.loops, facts.fallbacks = 0, {}, set()
        while True:
            if not facts.has_converged:  # an Unknown of the last pass may be known in this one
                facts.poisoned, facts.has_converged = {}, True
            with suppress(Retry), (own := Compilation(facts, self.build)).writing():
                own.call, own.is_quick_scan = inlined, is_quick_scan
                try:
                    views = self.reserve()
                    self.functions = self.write()
                except (TooLarge, Stopped) as error:
                    last = [obstacle_of(error)] if isinstance(error, TooLarge) else []
                    raise Refusal(
                        last if last and own.fails_fast else own.obstacles + last
                    ) from None
                every = [each for function in self.functions for each in walk(function.body)]
                if unknowns := [each for each in every if each.name == "unknown"]:
                    needed = passes.live_set(self.functions, self.results())
                    for each in filter(needed.__contains__, unknowns):
                        each.detail.need()
                return own, views

    def _optimise(self) -> set[object]:
        """Run the passes, and return the memory that is read by any function but the first."""
        first, *others = self.functions
        read = passes.remove_dead_code(others, self.results())
        passes.remove_dead_code([first], [*self.results(), *read])
        for function in called_by(*self.functions):
            passes.split(function, self._facts.scratch)
        for function in self.functions:
            passes.demote_to_variables(function)
        return read


@contextmanager
def recording_obstacles() -> Iterator[None]:
    """Record as an obstacle any error in handling the result of a user's function, and go on."""
    program = current()
    met, go_back = len(program.unknowns), program.open(program.body)
    try:
        yield
    except ERRORS as error:
        go_back()
        after_error(error, program.unknowns[met:])
    finally:
        del program.unknowns[met:]


def _cells_read(views: list[View], read: set[object]) -> np.ndarray[tuple[int], np.dtype[np.int32]]:
    cells = [
        cell
        for view in views
        for cell in range(view.offset, view.offset + view.size * words_in(view.dtype))
        if view.bases <= read or (Space.MEMORY, cell) in read
    ]
    return np.array(sorted(set(cells)), np.int32)
