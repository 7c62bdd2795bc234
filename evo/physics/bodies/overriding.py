"""Give robots a resized body within a `with` block.

A task hides its robot in its functions, and other tasks may share that robot. So the body is held
in a context variable: a robot looks it up in each call, and its model is unchanged between calls.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...arrays import Array
from ..options import Model
from ..variation import Edit, Variation
from .ground import Ground


@dataclass(frozen=True)
class ResizedBody:
    """A resized body: the edit to the model, and what keeps it on the ground."""

    edit: Edit
    ground: Ground
    variation: Variation | None = None  # puts the body into the state, for compiled code
    _lifts: dict[int, float] = field(default_factory=dict)

    def placed(self, model: Model, qpos: Array) -> Array:
        """Return a pose of the original robot at the height that suits the resized `model`."""
        return self.ground.placed(model, np.broadcast_to(qpos, model.nq), self._lifts)


BodyLookup = Callable[[Any], ResizedBody | None]  # gives a robot's resized body, or None
_BODY_LOOKUP: ContextVar[BodyLookup | None] = ContextVar("body_lookup", default=None)


@contextmanager
def using_bodies(lookup: BodyLookup) -> Iterator[None]:
    """Give each robot the body that `lookup` returns for it, within a `with` block."""
    token = _BODY_LOOKUP.set(lookup)
    try:
        yield
    finally:
        _BODY_LOOKUP.reset(token)


def body_of(robot: Any) -> ResizedBody | None:
    lookup = _BODY_LOOKUP.get()
    return lookup(robot) if lookup else None


def body_applied(robot: Any) -> AbstractContextManager[None]:
    """Apply the robot's resized body, if it has one, to its model within a `with` block."""
    resized = body_of(robot)
    return resized.edit.applied(robot.model) if resized else nullcontext()


def robots_used_by(function: Callable[[], object]) -> list[Any]:
    """Call a function, and return the robots that it starts or steps."""
    robots: list[Any] = []
    with using_bodies(robots.append):
        function()
    return list(dict.fromkeys(robots))
