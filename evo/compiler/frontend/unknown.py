"""Values that cannot be compiled. They are no obstacle unless a result depends on them.

So what a program only prints, logs or keeps as a history needs no compiling.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from ..builder import current
from .context import NeedsPython, Obstacle, Site, Stopped, TooLarge, Unsupported, Value
from .scalars import Scalar, Type


class Harmless(Unsupported):
    """Some code cannot be compiled, but has no effect, so only its result matters."""

    def __init__(self, error: Exception, is_shared: bool) -> None:
        self.error, self.is_shared = error, is_shared


@dataclass(frozen=True)
class Conflict:
    """A value whose form differs between paths. Reading it is an error."""

    reason: str = ""
    loop: Site | None = None  # that would have to keep it, for it to have a value here


@dataclass(frozen=True)
class Unknown(Conflict):
    """Its `causes` are obstacles, or attributes that are so far taken for histories."""

    causes: frozenset[Any] = frozenset()
    is_shared: bool = False  # it may be something that compiled code can see, so it must not change

    @classmethod
    def among(cls, unknowns: Iterable["Unknown"], is_shared: bool = False) -> "Unknown":
        every = list(unknowns)
        causes = frozenset().union(*(each.causes for each in every))
        return cls(causes=causes, is_shared=is_shared or any(each.is_shared for each in every))

    @classmethod
    def due_to(cls, error: Exception, is_shared: bool = True) -> "Unknown":
        return cls(causes=frozenset([obstacle_of(error)]), is_shared=is_shared)

    @property
    def is_history(self) -> bool:
        return any(not isinstance(cause, Obstacle) for cause in self.causes)

    def number(self, type_: Type) -> Value:
        """Return a number that depends on it. It is needed if that is not dead."""
        return Scalar(current().emit("unknown", type_.machine_kind, (), self), type_)

    def need(self, is_sure: bool = False) -> None:
        """Count its obstacles, or have its histories kept. It `is_sure` if no pass can differ."""
        program = current()
        for cause in self.causes:
            if not isinstance(cause, Obstacle):
                cause.remember()
        program.obstacles += sorted(each for each in self.causes if isinstance(each, Obstacle))
        if is_sure and program.is_hasty:
            del program.obstacles[:-1]
            raise Stopped


UNSET = Conflict("it has not been given a value; give it one before the loop or the if")
UNKNOWN = Unknown()  # what follows from an obstacle that has been counted already


def obstacle_of(error: Exception) -> Obstacle:
    is_ours = isinstance(error, Unsupported | TooLarge)
    remedy = str(error) if is_ours else f"it raises {error!r}; mend that"
    return Obstacle(current().place, remedy, isinstance(error, NeedsPython))


def spoil(slot: Any, unknown: Unknown) -> None:
    """Have an attribute, or the items of a container, be unknown wherever they are read."""
    program = current()
    if slot not in program.lessons.spoilt:
        program.lessons.spoilt[slot] = unknown
        program.is_spoilt |= slot in program.slots_read


def spoilt(slot: Any) -> Unknown | None:
    program = current()
    program.slots_read.add(slot)
    if found := program.lessons.spoilt.get(slot):
        # What was found in a snapshot has no line until the program reads it.
        causes = (x._replace(place=program.place) if _lacks_a_place(x) else x for x in found.causes)
        program.met.append(found := replace(found, causes=frozenset(causes)))
    return found  # type: ignore[no-any-return]


def _lacks_a_place(cause: Any) -> bool:
    return isinstance(cause, Obstacle) and not cause.place.file
