"""Measure a robot's behaviour descriptors in its Gymnasium environment."""

import sys
from types import SimpleNamespace
from typing import Any

from ...arrays import Array
from ..compiled.behaviours import Behaviour, behaviour_of, behaviour_of_model, no_robot
from ..games.compiled import CompiledGame
from .spec import Env


def behaviour_in(env: Env, kind: str) -> Behaviour:
    """Return one of the `BEHAVIOURS` of an environment's robot. Raises UsageError."""
    if game := _compiled_game(env):
        return behaviour_of(game.definition, kind)
    mujoco = sys.modules.get("mujoco")  # an environment that has a model has imported it
    model, data = (getattr(env.unwrapped, name, None) for name in ("model", "data"))
    if not (mujoco and isinstance(model, mujoco.MjModel) and isinstance(data, mujoco.MjData)):
        raise no_robot(kind)
    return behaviour_of_model(model, kind)


class Tally:
    """The descriptors of one episode so far."""

    def __init__(self, env: Env, behaviour: Behaviour) -> None:
        self._env, self._behaviour, self._steps = env.unwrapped, behaviour, 0
        self._game = _compiled_game(env)
        self._sums: Any = 0.0

    def add_step(self) -> None:
        """Read the robot after a step. A wrapper that repeats an action still makes one step."""
        self._steps += 1
        if self._behaviour.is_mean:
            self._sums += self._read()

    def descriptors(self) -> Array:
        return self._sums / self._steps if self._behaviour.is_mean else self._read()

    def _read(self) -> Array:
        if self._game:
            return self._behaviour.read(self._game.state)
        from ...physics.readings import on_ground_in  # it needs the mujoco extra

        env: Any = self._env
        on_ground = on_ground_in(env.model, env.data)
        return self._behaviour.read(SimpleNamespace(qpos=env.data.qpos, on_ground=on_ground))


def _compiled_game(env: Env) -> CompiledGame | None:
    game = getattr(env.unwrapped, "game", None)
    return game if isinstance(game, CompiledGame) else None
