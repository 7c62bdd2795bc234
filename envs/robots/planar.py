"""Swimmer, HalfCheetah, Hopper and Walker2d: bodies in a plane, paid for their speed along x."""

from collections.abc import Callable
from typing import Any

import numpy as np

from evo import CompiledEnv

from . import names
from .common import Array, Range, State, Step, gymnasium_task, load, noisy_start, within


def _runner(
    entry_point: str,
    *,
    xml_file: str,
    ctrl_cost_weight: float,
    reset_noise_scale: float,
    frame_skip: int = 4,
    forward_reward_weight: float = 1.0,
    exclude_current_positions_from_observation: bool = True,
    healthy_reward: float = 0.0,
    terminate_when_unhealthy: bool = False,
    is_healthy: Callable[[State], Any] = lambda state: True,
    unseen_positions: int = 1,
    fastest_seen: float | None = None,
    normal_speeds: bool = False,
) -> CompiledEnv:
    robot = load(xml_file, frame_skip)
    first_seen = unseen_positions * exclude_current_positions_from_observation

    def observe(state: State) -> Array:
        speeds = np.clip(state.qvel, -fastest_seen, fastest_seen) if fastest_seen else state.qvel
        return np.concatenate([state.qpos[first_seen:], speeds])

    def step(state: State, action: Array) -> Step:
        after = robot.step(state, action)
        speed, healthy = (after.qpos[0] - state.qpos[0]) / robot.dt, is_healthy(after)
        reward = forward_reward_weight * speed + healthy_reward * healthy
        return (
            after,
            reward - ctrl_cost_weight * (action @ action),
            terminate_when_unhealthy and not healthy,
        )

    start = noisy_start(robot, reset_noise_scale, normal_speeds)
    seen = names.for_state(robot.model, first_seen)
    return gymnasium_task(entry_point, robot, start, observe, step, seen)


def swimmer(**keywords: Any) -> CompiledEnv:
    usual: dict[str, Any] = {
        "xml_file": "swimmer.xml",
        "ctrl_cost_weight": 1e-4,
        "reset_noise_scale": 0.1,
    }
    return _runner("swimmer_v5:SwimmerEnv", unseen_positions=2, **usual | keywords)


def half_cheetah(**keywords: Any) -> CompiledEnv:
    usual: dict[str, Any] = {"xml_file": "half_cheetah.xml", "frame_skip": 5}
    usual |= {"ctrl_cost_weight": 0.1, "reset_noise_scale": 0.1}
    return _runner("half_cheetah_v5:HalfCheetahEnv", normal_speeds=True, **usual | keywords)


_UPRIGHT: dict[str, Any] = {
    "ctrl_cost_weight": 1e-3,
    "reset_noise_scale": 5e-3,
    "healthy_reward": 1.0,
    "terminate_when_unhealthy": True,
    "fastest_seen": 10,
}


def hopper(
    xml_file: str = "hopper.xml",
    healthy_state_range: Range = (-100, 100),
    healthy_z_range: Range = (0.7, np.inf),
    healthy_angle_range: Range = (-0.2, 0.2),
    **keywords: Any,
) -> CompiledEnv:
    def is_healthy(state: State) -> Any:
        is_calm = within(np.concatenate([state.qpos[2:], state.qvel]), healthy_state_range)
        return is_calm & _stands(state, healthy_z_range, healthy_angle_range)

    own: dict[str, Any] = {"xml_file": xml_file, "is_healthy": is_healthy}
    return _runner("hopper_v5:HopperEnv", **_UPRIGHT | own | keywords)


def walker2d(
    xml_file: str = "walker2d_v5.xml",
    healthy_z_range: Range = (0.8, 2.0),
    healthy_angle_range: Range = (-1.0, 1.0),
    **keywords: Any,
) -> CompiledEnv:
    def is_healthy(state: State) -> Any:
        return _stands(state, healthy_z_range, healthy_angle_range)

    own: dict[str, Any] = {"xml_file": xml_file, "is_healthy": is_healthy}
    return _runner("walker2d_v5:Walker2dEnv", **_UPRIGHT | own | keywords)


def _stands(state: State, heights: Range, angles: Range) -> Any:
    return within(state.qpos[1], heights) & within(state.qpos[2], angles)
