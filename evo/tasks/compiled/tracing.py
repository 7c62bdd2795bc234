"""Trace an environment whose state holds a robot's."""

import traceback
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...arrays import Array
from ...errors import UsageError
from ...kernels.traced.arrays import symbolic
from ...kernels.traced.dynamics import TracedDynamics
from ...kernels.traced.program import current
from ...kernels.traced.symbols import Number, Untraceable
from ...kernels.translate import quoted_line
from ...physics.edits import ModelWatch
from ...physics.robot import Lacking, Robot
from ..failures import BrokenContract, users_code
from ..parallel.module_state import is_own_file
from .env import CompiledEnv

_PACKAGE = str(Path(__file__).parents[2] / "_")[:-1]


class TracedEnv:
    """Raises Lacking if a robot's model has what the dynamics have not."""

    def __init__(
        self,
        env: CompiledEnv,
        example: Any,
        actions: dict[str, Any],
        memory: int,
        places: Sequence[int] | None,
    ) -> None:
        """Descriptors are at `places` of the observation or, with None, the environment's own."""
        self._env, self._example, self._places, self._memory = env, example, places, memory
        self.robots: set[Robot] = set()
        with users_code("the environment (reset with seed 0)"):
            seen, described = self._shown(example)
            if len(seen) != (inputs := env.observation_space.shape[0]):
                raise BrokenContract(f"it observes {len(seen)} numbers, but its space has {inputs}")
        sizes: Any = {"numbers": len(_flat(example)), "inputs": inputs, "described": len(described)}
        try:
            self.dynamics = TracedDynamics(self._step, **sizes, **actions, memory=memory)
        except (Lacking, UsageError):
            raise
        except Exception as error:
            raise _cannot_compile(error) from error
        self.watch = ModelWatch(*self.robots)
        with users_code("the environment's start"):
            edit = self.watch.look_after_starts(env.start)
        if edit:
            raise Lacking(edit)

    def row_of(self, state: Any) -> Array:
        """What a lane holds of a state."""
        self.watch.look()
        seen, described = self._shown(state)
        kept = _flat(state)[self.dynamics.kept]
        return np.concatenate([kept, seen, np.zeros(self._memory), described], dtype=np.float32)

    def _step(self, numbers: list[Number], action: Number) -> list[Number]:
        state = _shaped_like(self._example, iter(numbers))
        action = symbolic(np.array(action, object)) if isinstance(action, list) else action
        match self._env.step(state, action):
            case (after, reward, terminated) if len(_flat(after)) == len(numbers):
                self.robots |= {robot for robot, *_ in current().notes.get(Robot, ())}
                return [*_flat(after), *np.concatenate(self._shown(after)), reward, terminated]
        raise Untraceable(
            "step must return (state, reward, terminated), with a state like the one from start"
        )

    def _shown(self, state: Any) -> tuple[Array, Array]:
        """The observation, and the descriptors."""
        env = self._env
        if not env.observe:
            raise UsageError("a robot's state is no observation; give the CompiledEnv an observe")
        seen = _flat(env.observe(state))
        if self._places is None and env.describe:
            return seen, _flat(env.describe(state))
        return seen, seen[list(self._places or ())]


def _flat(value: Any) -> Array:
    """The numbers in nested tuples, lists and arrays."""
    if isinstance(value, tuple | list):
        return np.concatenate([np.empty(0), *map(_flat, value)])
    return np.asarray(value).ravel()


def _shaped_like(example: Any, numbers: Iterator[Number]) -> Any:
    if isinstance(example, tuple | list):
        make = getattr(example, "_make", type(example))
        return make([_shaped_like(part, numbers) for part in example])
    if not isinstance(example, np.ndarray):
        return next(numbers)
    return symbolic(np.fromiter(numbers, object, example.size).reshape(example.shape))


def _cannot_compile(error: Exception) -> UsageError:
    """It names the innermost line of the user's own."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [f for f in frames if is_own_file(f.filename) and not f.filename.startswith(_PACKAGE)]
    place = quoted_line(own[-1].filename, own[-1].lineno or 0) if own else "the environment"
    cause = error.__cause__ if isinstance(error.__cause__, Untraceable) else error
    reason = cause if isinstance(cause, Untraceable) else f"it raised {error!r}"
    return UsageError(f"cannot compile {place}: {reason}")
