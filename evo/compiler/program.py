"""Compile some functions that share a memory: the retries, the obstacles and the passes."""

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
from .frontend.context import Compilation, Jumped, Lessons, Obstacle, Retry, TooLarge, Value
from .frontend.expressions import ERRORS, note_obstacle
from .frontend.memory import words_in
from .frontend.scalars import Variable, when
from .ir import Function, Space, called_by, digest, room_to_recurse, walk


class Refusal(UsageError):
    """A program cannot be compiled. The message has the first of its `obstacles`."""

    def __init__(self, obstacles: list[Obstacle]) -> None:
        (place, remedy, _), *others = self.obstacles = list(dict.fromkeys(obstacles))
        more = f" (and {len(others)} more, which evolve check lists)" if others else ""
        super().__init__(f"cannot compile {place}; {remedy}{more}")

    def __reduce__(self) -> tuple[type, tuple[list[Obstacle]]]:
        return Refusal, (self.obstacles,)


class Program(ABC):
    """The first of its `functions` prepares a memory, and the others then run in any order.

    Of that memory they need only the words that are `kept`.
    """

    def __init__(self, is_precise: bool = False) -> None:
        self._lessons, views = Lessons(), list[View]()
        with room_to_recurse(), np.errstate(all="ignore"):
            while not hasattr(self, "functions"):
                with suppress(Retry), (own := Compilation(self._lessons, is_precise)).writing():
                    try:
                        views = self.reserve()
                        self.functions = self.write()
                    except TooLarge as error:
                        note_obstacle(error)
                        raise Refusal(own.obstacles) from None
            if own.obstacles:
                raise Refusal(own.obstacles)
            with own.writing():
                self.tables = all_tables()
                self.kept = _cells_read(views, self._optimise())
        self.faults, self.notes = list(own.faults), self._lessons.notes
        self.files = set(filter(is_users, self._lessons.sources))
        self.sizes = {
            Space.MEMORY: own.size + 1 | 1,  # odd, or lone lanes would compete for cache sets
            Space.SCRATCH: passes.compact_scratch([*self.functions, *called_by(*self.functions)]),
            Space.TABLES: len(self.tables) - 1,
        }

    @abstractmethod
    def reserve(self) -> list[View]:
        """Make the arrays that last from one call to the next."""

    @abstractmethod
    def write(self) -> list[Function]:
        """Make each `function`."""

    @abstractmethod
    def results(self) -> list[object]:
        """List the spaces, or the numbers of the arrays, that the functions' callers read."""

    def function(
        self,
        name: str,
        write: Callable[[], None],
        finally_: Callable[[Value], None] = lambda fault: None,
        earlier: View | None = None,
    ) -> Function:
        """Write a function, and then what it does with the number of its fault, which may be 0.

        It does nothing else if there was an `earlier` fault.
        """
        program, function = current(), Function(name, [])
        top = program.top
        with program.inside(function.body, repeats=True):
            fault, whole = Variable(0, 2**30), program.emit("block", bodies=([],))

            def fail(number: Value) -> None:
                fault.value = number
                program.emit("leave", detail=whole)

            program.fail = fail
            with program.inside(whole.bodies[0]), suppress(Jumped):
                if earlier is not None:
                    with when(earlier.get() != 0):
                        fail(earlier.get())
                write()
            finally_(fault.value)
        program.top = top
        return function

    @cached_property
    def length(self) -> int:
        """The count of its operations."""
        every = *self.functions, *called_by(*self.functions)
        return sum(1 for function in every for _ in walk(function.body))

    @cached_property
    def fingerprint(self) -> str:
        return f"{digest(*self.functions)} {list(self.sizes.values())}"

    def _optimise(self) -> set[object]:
        """Run the passes, and return what the functions after the first read."""
        first, *others = self.functions
        read = passes.remove_dead_code(others, self.results())
        passes.remove_dead_code([first], [*self.results(), *read])
        for function in called_by(*self.functions):
            passes.split(function, self._lessons.scratch)
        for function in self.functions:
            passes.localise(function)
        return read


@contextmanager
def attempted() -> Iterator[None]:
    """Note an obstacle in the compiler's own use of what the user's code gave, and go on."""
    program = current()
    unknowns, go_back = program.unknowns, program.open(program.body)
    try:
        yield
    except ERRORS as error:
        go_back()
        if program.unknowns == unknowns:
            note_obstacle(error)


def _cells_read(views: list[View], read: set[object]) -> np.ndarray[tuple[int], np.dtype[np.int32]]:
    cells = [
        cell
        for view in views
        for cell in range(view.offset, view.offset + view.size * words_in(view.dtype))
        if view.bases <= read or (Space.MEMORY, cell) in read
    ]
    return np.array(sorted(cells), np.int32)
