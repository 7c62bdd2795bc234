"""Find a robot's compiled form, and see that it steps as MuJoCo does before trusting it."""

from collections.abc import Callable
from contextlib import closing
from importlib.metadata import entry_points
from typing import Any

import numpy as np
from gymnasium.envs.registration import EnvSpec

from ...arrays import Array
from ...kernels.cpu.device import Cpu
from ...kernels.device import Episodes
from ...network.interface import Interface
from ...network.layout import Layout
from ..failures import users_code
from ..gym.spec import EnvironmentSpec
from ..task import Descriptors
from .env import CompiledEnv
from .evaluator import CompiledEvaluator

_STEPS, _EPISODE_STEPS, _TWIN_STEPS = 256, 64, 16
_USUAL_ERROR, _LARGE_ERROR, _RARE = 1e-3, 0.1, 0.05
_ONLY_FOR_PICTURES = {
    *("render_mode", "width", "height", "max_geom", "visual_options"),
    *("camera_id", "camera_name", "default_camera_config"),
}


class Mismatch(Exception):
    """Its message says why a robot must be stepped by MuJoCo."""


def twin_factory(source: Any) -> Any:
    """The entry point of a registered robot's twin, if it has one."""
    if not (isinstance(source, EnvSpec) and isinstance(source.entry_point, str)):
        return None
    package, _, module = source.entry_point.partition(":")[0].rpartition(".")
    if package != "gymnasium.envs.mujoco" or source.additional_wrappers:
        return None
    return next(iter(entry_points(group="evo.robots", name=module)), None)


def checked_robot(
    env: CompiledEnv | EnvironmentSpec,
    interface: Interface,
    max_steps: int,
    memory: int,
    descriptors: Descriptors,
    note: Callable[[str], None],
) -> CompiledEvaluator:
    """For an environment with a robot, or the twin of one. Raises Mismatch."""
    from ...physics.robot import Lacking

    env = env if isinstance(env, CompiledEnv) else twin_for(env)
    try:
        evaluator = CompiledEvaluator(env, max_steps, memory, descriptors)
    except Lacking as missing:
        raise Mismatch(f"the compiled physics lacks {missing}") from None
    if left_out := _require_agreement(evaluator, interface.replaced(offsets=None)):
        kinds = " and ".join(left_out)
        note(f"the compiled physics leaves out {kinds}, which random play hardly meets")
    return evaluator


def twin_for(spec: EnvironmentSpec) -> CompiledEnv:
    """Played by MuJoCo, it must do what Gymnasium's task does."""
    source = spec.source.value
    given = {**source.kwargs, **spec.kwargs}
    try:
        twin: CompiledEnv = twin_factory(source).load()(
            **{name: value for name, value in given.items() if name not in _ONLY_FOR_PICTURES}
        )
    except TypeError as error:
        raise Mismatch(f"its twin cannot take these env_kwargs ({error})") from None
    with closing(spec.make()) as real, users_code("the environment (reset with seed 0)"):
        both, results = (real, twin.make()), []
        real.action_space.seed(0)
        results.append([env.reset(seed=0)[0] for env in both])
        for _ in range(_TWIN_STEPS):
            action = real.action_space.sample()
            results.append([np.r_[env.step(action)[:3]] for env in both])
    if not all(a.shape == b.shape and np.allclose(a, b, 1e-4, 1e-4) for a, b in results):
        raise Mismatch("its twin's observations or rewards differ from this Gymnasium's")
    return twin


def _require_agreement(evaluator: CompiledEvaluator, interface: Interface) -> list[str]:
    """Gives the kinds of contact that are left out, since random play hardly meets them."""
    errors, missed = step_errors(evaluator, interface)
    if len(missed) > _RARE * len(errors):
        raise Mismatch(f"the compiled physics lacks {', '.join(sorted(set().union(*missed)))}")
    usual, large = np.median(errors), np.mean(errors > _LARGE_ERROR)
    if not usual < _USUAL_ERROR or large > 2 * _RARE:
        raise Mismatch(
            f"single compiled steps differ from MuJoCo's, by {usual:.0e} in the median and by over "
            f"{_LARGE_ERROR:g} in {large:.0%}"
        )
    assert evaluator.traced
    return sorted({name for each in evaluator.traced.robots for name in each._contacts_left_out()})


def step_errors(
    evaluator: CompiledEvaluator,
    interface: Interface,
    steps: int = _STEPS,
    policy: Callable[[Array], Array] | None = None,
) -> tuple[Array, list[list[str]]]:
    """From each state of play in MuJoCo, random or by a `policy`, how far the compiled step's
    observation and reward are off, relative to the largest of them or to 1. Also the kinds of
    contact that were missed, by step."""
    traced, env = evaluator.traced, evaluator.env.make(None if policy else _EPISODE_STEPS)
    assert traced
    layout = Layout(interface.inputs, 1, interface.outputs, layers=(1,))
    idle, seen = (
        np.zeros((1, *layout.shape), np.float32),
        np.zeros((1, interface.inputs), np.float32),
    )
    noise = np.random.default_rng(0).standard_normal((steps, 2, interface.outputs), np.float32)
    starts, expected, missed, over = [], [], list[list[str]](), True
    with users_code("the environment (under random actions)"):
        for number, outputs in enumerate(noise):
            if over:
                observation, _ = env.reset(seed=number)
            if policy:
                outputs[0] = policy(observation)
            starts.append(traced.row_of(env.get_wrapper_attr("state")))
            row = interface.act(layout, idle, np.zeros(1, np.int64), seen, noise=outputs[:1])[0]
            action = interface.actions.decode(row[: len(interface.actions.heads)])
            observation, reward, terminated, truncated, _ = env.step(action)
            expected.append(np.append(observation * (not terminated), float(reward)))
            over = terminated or truncated
            missed += filter(None, (each._contacts_lacking() for each in traced.robots))
    episodes = Episodes(np.array(starts), interface.scaling[0], interface.scaling[1], noise, 2)
    outcome = Cpu(1).rollouts(traced.dynamics, layout, idle, episodes)
    width = interface.observations.width
    found = np.column_stack([outcome.inputs[0, :, 1, :width], outcome.rewards[0, :, 0]])
    errors = np.abs(found - expected).max(axis=1) / np.abs(expected).max(axis=1, initial=1)
    return np.nan_to_num(errors, nan=np.inf), missed
