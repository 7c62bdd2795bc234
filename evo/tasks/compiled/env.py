"""The public way to define an environment that runs inside the rollout kernel."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete

from ...checks import number, whole
from ...errors import UsageError

_FLOATS = np.float32, np.float64


@dataclass(frozen=True, kw_only=True, eq=False)
class CompiledEnv:
    """An environment compiled into the rollout kernel: plain functions of a tuple of floats.

    `step`, `observe`, `describe` and what they call are compiled, in float32, for every device.
    With an `evo.Robot`, the state is or holds the robot's, and they work on arrays, with NumPy.

    Args:
        start: From a NumPy generator to a first state. It runs as Python.
        step: From (state, action) to (state, reward, terminated). The action is an int for a
            Discrete space, and a tuple of floats for a Box.
        observe: From a state to a tuple of floats. Without it the state is the observation.
        describe: From the last state to a tuple of behaviour descriptors, for "map-elites".
        render, render_fps: From a state to uint8 [height, width, 3], in Python; a replay's pace.
        observation_space, action_space: A flat Box of floats; for actions also Discrete.
        max_steps, reward_threshold: The longest episode, and the score that counts as solved.
        twin_of: The entry point of the Gymnasium environment that this one reproduces.
    Raises: UsageError for another kind of space, or a number out of range.
    """

    start: Callable[[np.random.Generator], Any]
    step: Callable[[Any, Any], tuple[Any, float, bool]]
    observe: Callable[[Any], Any] | None = None
    describe: Callable[[Any], Any] | None = None
    render: Callable[[Any], Any] | None = None
    render_fps: float = 50
    observation_space: Box
    action_space: Box | Discrete
    max_steps: int
    reward_threshold: float | None = None
    twin_of: str | None = None

    def __post_init__(self) -> None:
        def is_vector(space: Any) -> bool:
            return isinstance(space, Box) and len(space.shape) == 1 and space.dtype in _FLOATS

        if not is_vector(self.observation_space):
            raise UsageError("a CompiledEnv's observation_space must be a flat Box of floats")
        if not (isinstance(self.action_space, Discrete) or is_vector(self.action_space)):
            raise UsageError(
                "a CompiledEnv's action_space must be Discrete or a flat Box of floats"
            )
        whole(1, 10**9)("max_steps", self.max_steps)
        number(0, 1e6, above=True)("render_fps", self.render_fps)

    def make(
        self, max_steps: int | None = None, render_mode: str | None = None
    ) -> gymnasium.Env[Any, Any]:
        """Make an ordinary Gymnasium environment, which runs the same functions as Python.

        Args:
            max_steps, render_mode: Another time limit, and "rgb_array" to render.
        Returns: The environment.
        """
        return gymnasium.wrappers.TimeLimit(
            _Interpreted(self, render_mode), max_steps or self.max_steps
        )

    def register(self, name: str) -> None:
        """Register it under the Gymnasium id `name`. A run of that id is compiled."""
        gymnasium.register(
            name,
            Maker(self),
            reward_threshold=self.reward_threshold,
            max_episode_steps=self.max_steps,
        )


def holds_robot(state: Any) -> bool:
    parts = state if isinstance(state, tuple | list) else ()
    return any(hasattr(part, "qacc_warmstart") for part in (state, *parts))


def _as_state(given: Any) -> Any:
    return given if holds_robot(given) else tuple(map(float, given))


@dataclass(frozen=True)
class Maker:
    """The entry point of a registered CompiledEnv."""

    definition: CompiledEnv

    def __call__(self, **kwargs: Any) -> gymnasium.Env[Any, Any]:
        return _Interpreted(self.definition, **kwargs)

    @property
    def metadata(self) -> dict[str, Any]:
        modes = ["rgb_array"] * bool(self.definition.render)
        return {"render_modes": modes, "render_fps": self.definition.render_fps}

    def __deepcopy__(self, memo: Any) -> "Maker":
        return self


class _Interpreted(gymnasium.Env[Any, Any]):
    def __init__(self, definition: CompiledEnv, render_mode: str | None = None) -> None:
        self._definition, self.render_mode = definition, render_mode
        self.metadata = Maker(definition).metadata
        self.observation_space = copy.deepcopy(definition.observation_space)
        self.action_space = copy.deepcopy(definition.action_space)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.state = _as_state(self._definition.start(self.np_random))
        return self._observation(), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        discrete = isinstance(self.action_space, Discrete)
        action = int(action) if discrete else tuple(map(float, action))
        if holds_robot(self.state) and not discrete:
            action = np.array(action)
        state, reward, terminated = self._definition.step(self.state, action)
        self.state = _as_state(state)
        describe = self._definition.describe
        info = {"descriptors": describe(self.state)} if describe else {}
        return self._observation(), float(reward), bool(terminated), False, info

    def render(self) -> Any:
        render = self._definition.render
        return render(self.state) if render and self.render_mode else None

    def _observation(self) -> Any:
        observe = self._definition.observe
        return np.array(
            observe(self.state) if observe else self.state, self.observation_space.dtype
        )
