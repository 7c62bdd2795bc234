"""Have robots take on another body within a block of code.

A task holds its robot out of sight, in its functions, and other tasks may share it. So the body is
a matter of context: a robot asks for it in each call, and its model is as before between calls.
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
class Outfit:
    """What a robot needs to take on a body."""

    edit: Edit
    ground: Ground
    variation: Variation | None = None  # that puts the body into the state, for compiled code
    _lifts: dict[int, float] = field(default_factory=dict)

    def placed(self, model: Model, qpos: Array) -> Array:
        """Return a pose of the original's at the height that suits a model that is `dressed`."""
        return self.ground.placed(model, np.broadcast_to(qpos, model.nq), self._lifts)


Wardrobe = Callable[[Any], Outfit | None]  # is given the robot
_WARDROBE: ContextVar[Wardrobe | None] = ContextVar("wardrobe", default=None)


@contextmanager
def wearing(wardrobe: Wardrobe) -> Iterator[None]:
    token = _WARDROBE.set(wardrobe)
    try:
        yield
    finally:
        _WARDROBE.reset(token)


def outfit_of(robot: Any) -> Outfit | None:
    wardrobe = _WARDROBE.get()
    return wardrobe(robot) if wardrobe else None


def dressed(robot: Any) -> AbstractContextManager[None]:
    """Have a robot's model hold the numbers of any body that it is wearing."""
    outfit = outfit_of(robot)
    return outfit.edit.applied(robot.model) if outfit else nullcontext()


def robots_used_by(function: Callable[[], object]) -> list[Any]:
    """Call a function, and return the robots that it starts or steps."""
    robots: list[Any] = []
    with wearing(robots.append):
        function()
    return list(dict.fromkeys(robots))
