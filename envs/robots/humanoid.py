"""Humanoid, which is paid for running, and HumanoidStandup, which is paid for its height."""

from collections.abc import Callable
from typing import Any

import numpy as np

from evo import CompiledEnv

from . import names
from .common import Array, Range, State, Step, gymnasium_task, load, noisy_start, within


def humanoid(
    xml_file: str = "humanoid.xml",
    frame_skip: int = 5,
    forward_reward_weight: float = 1.25,
    ctrl_cost_weight: float = 0.1,
    contact_cost_weight: float = 5e-7,
    contact_cost_range: Range = (-np.inf, 10.0),
    healthy_reward: float = 5.0,
    terminate_when_unhealthy: bool = True,
    healthy_z_range: Range = (1.0, 2.0),
    reset_noise_scale: float = 1e-2,
    **observed: bool,
) -> CompiledEnv:
    robot = load(xml_file, frame_skip)

    def step(state: State, action: Array) -> Step:
        after = robot.step(state, action)
        speed = (after.subtree_com[0, 0] - state.subtree_com[0, 0]) / robot.dt
        healthy = within(after.qpos[2], healthy_z_range)
        reward = forward_reward_weight * speed + healthy_reward * healthy
        cost = ctrl_cost_weight * (action @ action)
        cost += _impact(after, contact_cost_weight, contact_cost_range)
        return after, reward - cost, terminate_when_unhealthy and not healthy

    start = noisy_start(robot, reset_noise_scale)
    observe, seen = _observer(robot.model, **observed)
    return gymnasium_task("humanoid_v5:HumanoidEnv", robot, start, observe, step, seen)


def humanoid_standup(
    xml_file: str = "humanoidstandup.xml",
    frame_skip: int = 5,
    uph_cost_weight: float = 1,  # which Gymnasium takes, and does not use
    ctrl_cost_weight: float = 0.1,
    impact_cost_weight: float = 5e-7,
    impact_cost_range: Range = (-np.inf, 10.0),
    reset_noise_scale: float = 1e-2,
    **observed: bool,
) -> CompiledEnv:
    robot = load(xml_file, frame_skip)

    def step(state: State, action: Array) -> Step:
        after = robot.step(state, action)
        cost = ctrl_cost_weight * (action @ action)
        cost += _impact(after, impact_cost_weight, impact_cost_range)
        return after, 1 + after.qpos[2] / robot.model.opt.timestep - cost, False

    start, name = noisy_start(robot, reset_noise_scale), "humanoidstandup_v5:HumanoidStandupEnv"
    observe, seen = _observer(robot.model, **observed)
    return gymnasium_task(name, robot, start, observe, step, seen)


def _impact(state: State, weight: float, bounds: Range) -> Any:
    return np.clip(weight * np.square(state.cfrc_ext).sum(), *bounds)


def _observer(
    model: Any,
    exclude_current_positions_from_observation: bool = True,
    include_cinert_in_observation: bool = True,
    include_cvel_in_observation: bool = True,
    include_qfrc_actuator_in_observation: bool = True,
    include_cfrc_ext_in_observation: bool = True,
) -> tuple[Callable[[State], Array], list[str]]:
    """Return the function that observes a state, and the names of the numbers that it gives."""

    def observe(state: State) -> Array:
        parts = [state.qpos[2 * exclude_current_positions_from_observation :], state.qvel]
        parts += [state.cinert[1:]] * include_cinert_in_observation
        parts += [state.cvel[1:]] * include_cvel_in_observation
        parts += [state.qfrc_actuator[6:]] * include_qfrc_actuator_in_observation
        parts += [state.cfrc_ext[1:]] * include_cfrc_ext_in_observation
        return np.concatenate([part.ravel() for part in parts])

    seen = names.for_state(model, 2 * exclude_current_positions_from_observation)
    seen += names.for_bodies(model, names.INERTIAS) * include_cinert_in_observation
    seen += names.for_bodies(model, names.BODY_VELOCITIES) * include_cvel_in_observation
    seen += (
        names.for_joints(model, names.ACTUATOR_FORCES)[6:] * include_qfrc_actuator_in_observation
    )
    seen += names.for_bodies(model, names.CONTACT_FORCES) * include_cfrc_ext_in_observation
    return observe, seen
