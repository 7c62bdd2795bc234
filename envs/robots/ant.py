"""Ant: a body on four legs, paid for its speed along x and for staying the right way up."""

import numpy as np

from evo import CompiledEnv

from . import names
from .common import Array, Range, State, Step, gymnasium_task, load, noisy_start, within


def ant(
    xml_file: str = "ant.xml",
    frame_skip: int = 5,
    forward_reward_weight: float = 1,
    ctrl_cost_weight: float = 0.5,
    contact_cost_weight: float = 5e-4,
    healthy_reward: float = 1.0,
    main_body: int | str = 1,
    terminate_when_unhealthy: bool = True,
    healthy_z_range: Range = (0.2, 1.0),
    contact_force_range: Range = (-1.0, 1.0),
    reset_noise_scale: float = 0.1,
    exclude_current_positions_from_observation: bool = True,
    include_cfrc_ext_in_observation: bool = True,
) -> CompiledEnv:
    robot = load(xml_file, frame_skip)
    body = robot.model.body(main_body).id

    def contact_forces(state: State) -> Array:
        return np.clip(state.cfrc_ext, *contact_force_range)

    def observe(state: State) -> Array:
        parts = [state.qpos[2 * exclude_current_positions_from_observation :], state.qvel]
        parts += [contact_forces(state)[1:].ravel()] * include_cfrc_ext_in_observation
        return np.concatenate(parts)

    def step(state: State, action: Array) -> Step:
        after = robot.step(state, action)
        speed = (after.xpos[body, 0] - state.xpos[body, 0]) / robot.dt
        healthy = within(after.qpos[2], healthy_z_range)
        reward = forward_reward_weight * speed + healthy_reward * healthy
        cost = ctrl_cost_weight * (action @ action)
        cost += contact_cost_weight * np.square(contact_forces(after)).sum()
        return after, reward - cost, terminate_when_unhealthy and not healthy

    seen = names.for_state(robot.model, 2 * exclude_current_positions_from_observation)
    seen += names.for_bodies(robot.model, names.CONTACT_FORCES) * include_cfrc_ext_in_observation
    start = noisy_start(robot, reset_noise_scale, normal_speeds=True)
    return gymnasium_task("ant_v5:AntEnv", robot, start, observe, step, seen)
