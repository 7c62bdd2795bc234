"""Measure a robot's behaviour in Python, from the outside of its Gymnasium environment."""

import sys
from typing import Any

from ...arrays import Array
from ..compiled.behaviours import Behaviour, behaviour_of, behaviour_of_model, no_robot
from ..games.compiled import CompiledGame
from .spec import Env


def behaviour_in(env: Env, kind: str) -> Behaviour:
    """Return one of the `BEHAVIOURS` of an environment's robot. Raises UsageError."""
    if game := _compiled_game(env):
        return behaviour_of(game.definition, kind)
    mujoco = sys.modules.get("mujoco")  # whoever has a model has imported it
    model, data = (getattr(env.unwrapped, name, None) for name in ("model", "data"))
    if not (mujoco and isinstance(model, mujoco.MjModel) and isinstance(data, mujoco.MjData)):
        raise no_robot(kind)
    return behaviour_of_model(model, kind)


class Tally:
    """The descriptors of one episode so far."""

    def __init__(self, env: Env, behaviour: Behaviour) -> None:
        self._behaviour, self._steps = behaviour, 0
        self._holder = _compiled_game(env) or _MujocoEnv(env.unwrapped)
        self._sums: Any = 0.0

    def add_step(self) -> None:
        """Look at the robot after a step. A wrapper that repeats an action still makes one step."""
        self._steps += 1
        if self._behaviour.is_mean:
            self._sums += self._behaviour.read(self._holder.state)

    def descriptors(self) -> Array:
        behaviour = self._behaviour
        return self._sums / self._steps if behaviour.is_mean else behaviour.read(self._holder.state)


class _MujocoEnv:
    """Shows an environment's `data` under the names of a robot's state."""

    def __init__(self, env: Any) -> None:
        from ...physics.readings import on_ground_in  # it needs the mujoco extra

        self._env, self._on_ground_in = env, on_ground_in

    @property
    def state(self) -> Any:
        return self

    @property
    def qpos(self) -> Any:
        return self._env.data.qpos

    @property
    def on_ground(self) -> Any:
        return self._on_ground_in(self._env.model, self._env.data)


def _compiled_game(env: Env) -> CompiledGame | None:
    game = getattr(env.unwrapped, "game", None)
    return game if isinstance(game, CompiledGame) else None
