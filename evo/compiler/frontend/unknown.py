"""Poison values, for what cannot be compiled. They are obstacles only if a result needs them.

Code that only prints, logs or fills a write-only attribute therefore needs no compiling.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from ..builder import current
from .context import NeedsPython, Obstacle, Site, Stopped, TooLarge, Unsupported, Value
from .scalars import Scalar, ScalarType


class PureUnsupported(Unsupported):
    """Some code cannot be compiled, but it has no side effect, so only its result matters."""

    def __init__(self, error: Exception, is_shared: bool) -> None:
        self.error, self.is_shared = error, is_shared


@dataclass(frozen=True)
class Conflict:
    """A value whose type differs between paths. Reading it is an error."""

    reason: str = ""
    loop: Site | None = None  # a loop that binds the variable; a read makes it loop-carried there


@dataclass(frozen=True)
class Unknown(Conflict):
    """A poison value. Its `causes` are obstacles, or attributes that are assumed write-only."""

    causes: frozenset[Any] = frozenset()
    is_shared: bool = False  # it may alias what compiled code can see, so it must not be mutated

    @classmethod
    def among(cls, unknowns: Iterable["Unknown"], is_shared: bool = False) -> "Unknown":
        every = list(unknowns)
        causes = frozenset().union(*(each.causes for each in every))
        return cls(causes=causes, is_shared=is_shared or any(each.is_shared for each in every))

    @classmethod
    def due_to(cls, error: Exception, is_shared: bool = True) -> "Unknown":
        return cls(causes=frozenset([obstacle_of(error)]), is_shared=is_shared)

    @property
    def is_write_only(self) -> bool:
        return any(not isinstance(cause, Obstacle) for cause in self.causes)

    def number(self, type_: ScalarType) -> Value:
        """Return a placeholder number, which is an obstacle unless it is removed as dead code."""
        return Scalar(current().emit("unknown", type_.machine_kind, (), self), type_)

    def need(self, is_sure: bool = False) -> None:
        """Report this value's obstacles, and mark its write-only attributes as live.

        `is_sure` means that no later pass can lift the obstacle, so a build that `fails_fast`
        stops.
        """
        program = current()
        for cause in self.causes:
            if not isinstance(cause, Obstacle):
                cause.mark_live()
        program.obstacles += sorted(each for each in self.causes if isinstance(each, Obstacle))
        if is_sure and program.fails_fast:
            del program.obstacles[:-1]
            raise Stopped


UNSET = Conflict("it has not been given a value; give it one before the loop or the if")
UNKNOWN = Unknown()  # the result of code whose obstacle has already been reported


def obstacle_of(error: Exception) -> Obstacle:
    is_ours = isinstance(error, Unsupported | TooLarge)
    remedy = str(error) if is_ours else f"it raises {error!r}; fix that"
    return Obstacle(current().place, remedy, isinstance(error, NeedsPython))


def poison(slot: Any, unknown: Unknown) -> None:
    """Make an attribute, or a container's items, Unknown wherever they are read."""
    program = current()
    if slot not in program.facts.poisoned:
        program.facts.poisoned[slot] = unknown
        program.has_stale_read |= slot in program.slots_read


def poisoned(slot: Any) -> Unknown | None:
    """Record a read of a slot, and return its Unknown if it is poisoned."""
    program = current()
    program.slots_read.add(slot)
    if found := program.facts.poisoned.get(slot):
        # An obstacle found in a snapshot has no source line, so give it the line of this read.
        causes = (x._replace(place=program.place) if _lacks_a_place(x) else x for x in found.causes)
        program.unknowns.append(found := replace(found, causes=frozenset(causes)))
    return found  # type: ignore[no-any-return]


def _lacks_a_place(cause: Any) -> bool:
    return isinstance(cause, Obstacle) and not cause.place.file
