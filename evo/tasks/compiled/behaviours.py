"""The descriptors that evo measures on any robot: its feet's contacts, and its final position."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ...arrays import Array
from ...errors import UsageError
from ..failures import users_code
from ..games.compiled import holds_robot, takes_random
from ..seeding import generators_restored
from ..task import BY_OBSERVATION
from .dynamics import first_state
from .env import CompiledEnv

Path = tuple[Any, ...]  # the keys that lead from an environment's state to its robot's


@dataclass(frozen=True)
class Behaviour:
    """Behaviour descriptors that accumulate over an episode. The methods can be compiled.

    If `is_mean` is set, a descriptor is the mean of `measure`. Otherwise it is the sum of
    `measure`, added to what `read` gives for the first state.
    """

    names: tuple[str, ...]
    bounds: list[list[float]] | None
    is_mean: bool
    reading: Callable[[Any], Array]  # maps a robot's state to its foot contacts or position
    path: Path = ()

    def read(self, state: Any) -> Array:
        """Return which feet are on the ground in an environment's state, or where the robot is."""
        for key in self.path:
            state = state[key]
        return self.reading(state)

    def measure(self, state: Any, after: Any) -> Array:
        """Return what one step adds: a flag for each foot, or the robot's displacement."""
        return self.read(after) if self.is_mean else self.read(after) - self.read(state)


class _TalliedState(NamedTuple):
    """An environment's own state, and the sums of its behaviour so far."""

    own: Any
    sums: Array
    steps: float


def behaviour_of(env: CompiledEnv, kind: str) -> Behaviour:
    """Return one of the `BEHAVIOURS` of an environment's robot. Raises UsageError."""
    with generators_restored():
        first = first_state(env)
        if not (holds_robot(first) and (robot := env.robot or _robot_stepped_by(env))):
            raise no_robot(kind)
    if env.players > 1:
        raise UsageError(f"the descriptors {kind!r} are for one player; give the game a describe")
    if (path := next(_paths_to(robot.model.nq, first), None)) is None:
        raise no_robot(kind)
    return replace(behaviour_of_model(robot.model, kind), path=path)


def behaviour_of_model(model: Any, kind: str) -> Behaviour:
    """Return one of the `BEHAVIOURS` of a `mujoco.MjModel`. Raises UsageError."""
    from ...physics.feet import separate_feet  # they need the mujoco extra
    from ...physics.travel import coordinates_of

    if not (coordinates := coordinates_of(model)):
        lack = "no feet" if kind == "feet" else "no position to measure"
        raise UsageError(f"the robot's base is fixed, so it has {lack}; {BY_OBSERVATION}")
    if kind == "position":
        names = tuple(f"final {coordinate.axis} (m)" for coordinate in coordinates)
        return Behaviour(names, None, False, _position([own[1:] for own in coordinates]))
    try:
        feet = separate_feet(model)
    except UsageError as error:
        cause = str(error).partition(";")[0]
        raise UsageError(f'{cause}; set descriptors to "position"') from None
    names = tuple(f"{foot.name} on the ground (share of steps)" for foot in feet)
    return Behaviour(names, [[0, 1] for _ in feet], True, _contacts([own.geoms for own in feet]))


def no_robot(kind: str) -> UsageError:
    return UsageError(
        f"the descriptors {kind!r} need a MuJoCo robot, and the task has none; {BY_OBSERVATION}"
    )


def with_descriptors(env: CompiledEnv, behaviour: Behaviour) -> CompiledEnv:
    """Return an environment whose `describe` measures the behaviour."""

    def start(random: np.random.Generator, **options: Any) -> _TalliedState:
        own = env.start(random, **options)
        return _TalliedState(own, behaviour.read(own) * (not behaviour.is_mean), 0.0)

    def after_step(state: _TalliedState, result: Any) -> tuple[_TalliedState, Any, Any]:
        after, reward, is_over = result
        sums = state.sums + behaviour.measure(state.own, after)
        return _TalliedState(after, sums, state.steps + 1), reward, is_over

    def describe(state: _TalliedState) -> Array:
        return state.sums / max(state.steps, 1.0) if behaviour.is_mean else state.sums

    return replace(
        env,
        start=start,
        step=wrapped_step(env, after_step),
        describe=describe,
        observe=of_own_state(env.observe or _itself),
        observe_privileged=of_own_state(env.observe_privileged),
        mask=of_own_state(env.mask),
        render=of_own_state(env.render),
        command_space=None,
    )


def wrapped_step(env: CompiledEnv, after_step: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    """Return a step function that steps `state.own`, and then calls `after_step(state, result)`."""

    def step(state: Any, action: Any) -> Any:
        return after_step(state, env.step(state.own, action))

    def random_step(state: Any, action: Any, random: Any) -> Any:
        return after_step(state, env.step(state.own, action, random))

    return random_step if takes_random(env) else step


def of_own_state(function: Callable[[Any], Any] | None) -> Callable[[Any], Any] | None:
    """Return a function that applies an environment's own function to `state.own`."""
    if function is None:
        return None

    def wrapped(state: Any) -> Any:
        return function(state.own)

    return wrapped


def _itself(state: Any) -> Any:
    return state


def _contacts(feet: list[tuple[int, ...]]) -> Callable[[Any], Array]:
    def reading(body: Any) -> Array:
        # Index each flag singly, so that the compiler can drop the flags of the other geoms.
        return np.array([max([body.on_ground[geom] for geom in foot]) for foot in feet])

    return reading


def _position(coordinates: list[Any]) -> Callable[[Any], Array]:
    def reading(body: Any) -> Array:
        return np.array(
            [
                offset + sum([body.qpos[place] * weight for place, weight in weights])
                for offset, weights in coordinates
            ]
        )

    return reading


def _robot_stepped_by(env: CompiledEnv) -> Any:
    """Return the first robot that moves in a step of the environment, if any does."""
    from ...physics.robot import robots_stepped_by  # it needs the mujoco extra

    trial = env.make()
    trial.action_space.seed(0)
    with users_code("the environment (reset with seed 0)"):
        trial.reset(seed=0)
        return next(iter(robots_stepped_by(lambda: trial.step(trial.action_space.sample()))), None)


def _paths_to(positions: int, state: Any) -> Iterator[Path]:
    """Yield the path to each robot state whose `qpos` has `positions` entries."""
    if hasattr(state, "qacc_warmstart"):
        if len(state.qpos) == positions:
            yield ()
    elif isinstance(state, tuple | list | dict):
        for key in state if isinstance(state, dict) else range(len(state)):
            yield from ((key, *rest) for rest in _paths_to(positions, state[key]))
