"""Play one episode of a policy in an environment that renders."""

import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.error import DependencyNotInstalled
from gymnasium.wrappers import TimeLimit
from numpy.typing import NDArray

from ...arrays import Array
from ...errors import EvoError, UsageError, install_command
from ...network.policy import Policy
from ..compiled.env import CompiledEnv
from ..failures import users_code
from ..games.opponent import no_rivals, seat_opposite
from ..games.seat import seat_with_rivals, steps_per_round
from ..naming import note_imports
from ..settings import TaskSettings
from ..task import LONGEST_EPISODE, Listener, require_same_spaces
from .commands import checked_command, command_space_of
from .conventions import is_gymnasium_robot
from .episodes import checked_reward
from .old_api import OldApiAdapter, layers_of
from .spaces import interface_of
from .spec import DEFAULT_MAX_STEPS, Env, EnvironmentSpec, time_limit
from .survey import PATIENCE
from .vector import vector_env_of

_HOW_TO_RENDER = (
    'have its render() return a uint8 [height, width, 3] array in the mode "rgb_array", or give a '
    "CompiledEnv a render function"
)
_NO_OPENGL = (
    "MuJoCo found no OpenGL to render with; without a display, install EGL or OSMesa, and set "
    "MUJOCO_GL=egl or MUJOCO_GL=osmesa"
)


class Episode:
    """One episode of a policy. Iterating plays it, and yields the step count from 0."""

    def __init__(
        self, env: Env, policy: Policy, seed: int, max_steps: int, command: Array | None = None
    ) -> None:
        self._env, self._policy, self._seed, self._max_steps = env, policy, seed, max_steps
        self.steps, self.score = 0, 0.0
        self.steps_per_second = float(env.metadata.get("render_fps") or 30)
        self.has_own_window = env.render_mode == "human"
        self.command, self.command_space = command, command_space_of(env)

    def hand_over(self, is_endless: bool) -> Array:
        """Prepare for live steering, and return the first command: the given one, or else zero."""
        assert self.command_space
        if self.command is None:
            self.command = np.clip(0, self.command_space.low, self.command_space.high).astype(float)
        if is_endless:
            self._max_steps = sys.maxsize
            for layer in layers_of(self._env):
                if isinstance(layer, TimeLimit):
                    layer._max_episode_steps = sys.maxsize
        return self.command

    def steer(self, command: Array) -> None:
        with self._calling("steering"):
            self._env.unwrapped.command = command  # type: ignore[attr-defined]

    def __iter__(self) -> Iterator[int]:
        self._policy.reset()
        held: Any = {} if self.command is None else {"options": {"command": self.command.copy()}}
        with self._calling("resetting"):
            observation, info = self._env.reset(seed=self._seed, **held)
        yield 0
        over = False
        while not over:
            with self._calling("stepping"):
                action = self._policy(observation, (info or {}).get("action_mask"))
                observation, reward, terminated, truncated, info = self._env.step(action)
                self.steps, self.score = self.steps + 1, self.score + checked_reward(reward)
            over = terminated or truncated or self.steps >= self._max_steps
            yield self.steps

    def frame(self) -> NDArray[np.uint8]:
        """Render the environment as [height, width, 3]."""
        with self._calling("rendering"):
            try:
                rendered = self._env.render()
            except NotImplementedError:
                rendered = None
            frame = np.asarray(rendered)
        if not (frame.dtype == np.uint8 and frame.size and frame.shape[2:] in ((3,), (4,))):
            gave = f"{frame.dtype} {list(frame.shape)}" if frame.ndim else "no picture"
            raise UsageError(f"the environment renders {gave}; {_HOW_TO_RENDER}")
        return frame[..., :3]

    @contextmanager
    def _calling(self, doing: str) -> Iterator[None]:
        with users_code(f"{doing} the environment (reset with seed {self._seed})"):
            try:
                yield
            except Exception as error:
                lacking = isinstance(error, DependencyNotInstalled | ModuleNotFoundError)
                if lacking and "pygame" in str(error):
                    remedy = f"run {install_command('play')}"
                    raise UsageError(f"rendering needs the play extra; {remedy}") from None
                if type(error).__module__ == "mujoco" and "OpenGL" in str(error):
                    raise UsageError(_NO_OPENGL) from None
                raise


@contextmanager
def rendered_episode(
    settings: TaskSettings,
    policy: Policy,
    seed: int,
    may_open_window: bool,
    listener: Listener,
    command: Any = None,
) -> Iterator[Episode]:
    """Yield an episode of the policy, in a new environment that is set to render."""
    note_imports([settings.task, *settings.wrappers, settings.opponent], listener.note)
    spec = replace(EnvironmentSpec.of(settings.for_the_test()), body=policy.body)
    if vector := vector_env_of(spec):
        vector.close()
        raise UsageError("a VectorEnv is not replayed; give one of its kind with --set task=...")
    with closing(spec.make()) as plain:
        seen, modes = policy.interface.observations, plain.metadata.get("render_modes") or []
        interface = interface_of(plain, policy.interface.memory, earlier=seen)
        is_followed = _has_users_robot(spec, plain)
        spec = spec if is_followed else _with_tracking_camera(spec, plain)
        require_same_spaces("the task", interface, policy.interface)
        _seat_opponent(plain, spec, settings)
        if command is not None:
            command = checked_command(command, command_space_of(plain), listener.note)
        limit = settings.max_steps or time_limit(plain)
        if not (limit or _ends_by_itself(Episode(plain, policy, seed, LONGEST_EPISODE))):
            limit = DEFAULT_MAX_STEPS
            listener.note(f"the episode does not end, so it is cut at {limit:,} steps (max_steps)")
        max_steps = limit * steps_per_round(plain) if limit else LONGEST_EPISODE
    if "rgb_array" in modes or not modes:  # an environment may render yet declare no modes
        env = _in_mode(spec, "rgb_array")
        env = _Followed(env) if is_followed else env
    elif "human" in modes and may_open_window:
        env = _in_mode(spec, "human")
    else:
        raise UsageError(f"the environment renders only as {', '.join(modes)}; {_HOW_TO_RENDER}")
    with closing(env):
        _seat_opponent(env, spec, settings)
        yield Episode(env, policy, seed, max_steps, command)


def _seat_opponent(env: Env, spec: EnvironmentSpec, settings: TaskSettings) -> None:
    if seat := seat_with_rivals(env):
        seat_opposite(seat, spec.opponent.value)
    elif settings.opponent:
        raise no_rivals()


def _ends_by_itself(episode: Episode) -> bool:
    """Return whether an episode ends within the time and steps that a survey would allow."""
    deadline = time.perf_counter() + PATIENCE
    return all(steps < LONGEST_EPISODE and time.perf_counter() < deadline for steps in episode)


def _with_tracking_camera(spec: EnvironmentSpec, env: Env) -> EnvironmentSpec:
    """Choose the model's tracking camera, since a robot walks out of the default one's view."""
    model: Any = getattr(env.unwrapped, "model", None)
    cameras = [model.camera(n).name for n in range(getattr(model, "ncam", 0))]
    is_registered = isinstance(spec.source.value, EnvSpec)
    if "track" not in cameras or _has_chosen_camera(spec) or not is_registered:
        return spec
    return replace(spec, kwargs={**spec.kwargs, "camera_name": "track"})


def _has_chosen_camera(spec: EnvironmentSpec) -> bool:
    return any("camera" in keyword for keyword in spec.kwargs)


def _has_users_robot(spec: EnvironmentSpec, env: Env) -> bool:
    """Return whether a Gymnasium MuJoCo task has a custom model, and no camera was chosen."""
    is_other = "xml_file" in spec.kwargs or spec.body is not None
    return is_gymnasium_robot(env) and is_other and not _has_chosen_camera(spec)


def _in_mode(spec: EnvironmentSpec, mode: str) -> Env:
    """Make the environment with a render mode: by keyword if it takes one, or else afterwards."""
    env = None
    if not isinstance(spec.source.value, CompiledEnv):
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", ".*not in the possible render_modes")
                env = replace(spec, kwargs={**spec.kwargs, "render_mode": mode}).make()
        except EvoError as error:
            if not isinstance(error.__context__, TypeError):
                raise
    env = spec.make() if env is None else env
    env.unwrapped.render_mode = mode
    adapters = (layer for layer in layers_of(env) if isinstance(layer, OldApiAdapter))
    if mode == "human" and any(adapter.renders_on_request for adapter in adapters):
        return _RenderEachStep(env)
    return env


class _Followed(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Draws one of Gymnasium's robots as `Robot.render` would."""

    _camera: Any = None

    def render(self) -> Any:
        from ...physics.drawing import Camera  # it needs the mujoco extra

        robot: Any = self.unwrapped
        self._camera = self._camera or Camera(robot.model, robot.height, robot.width)
        return self._camera.picture(robot.data)


class _RenderEachStep(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Keeps the window of an old environment up to date, as a new one does by itself."""

    def step(self, action: Any) -> Any:
        stepped = self.env.step(action)
        self.env.render()
        return stepped
