"""InvertedPendulum and InvertedDoublePendulum: one pole or two, to be balanced on a cart."""

import numpy as np

from evo import CompiledEnv

from . import names
from .common import Array, State, Step, gymnasium_task, load, noisy_start


def inverted_pendulum(
    xml_file: str = "inverted_pendulum.xml", frame_skip: int = 2, reset_noise_scale: float = 0.01
) -> CompiledEnv:
    robot = load(xml_file, frame_skip)

    def observe(state: State) -> Array:
        return np.concatenate([state.qpos, state.qvel])

    def step(state: State, action: Array) -> Step:
        after = robot.step(state, action)
        has_fallen = abs(after.qpos[1]) > 0.2
        return after, 1.0 - has_fallen, has_fallen

    start, seen = noisy_start(robot, reset_noise_scale), names.for_state(robot.model)
    return gymnasium_task(
        "inverted_pendulum_v5:InvertedPendulumEnv", robot, start, observe, step, seen
    )


def inverted_double_pendulum(
    xml_file: str = "inverted_double_pendulum.xml",
    frame_skip: int = 5,
    healthy_reward: float = 10.0,
    reset_noise_scale: float = 0.1,
) -> CompiledEnv:
    robot = load(xml_file, frame_skip)

    def observe(state: State) -> Array:
        angles, felt = state.qpos[1:], np.concatenate([state.qvel, state.qfrc_constraint[:1]])
        return np.concatenate(
            [state.qpos[:1], np.sin(angles), np.cos(angles), np.clip(felt, -10, 10)]
        )

    def step(state: State, action: Array) -> Step:
        after = robot.step(state, action)
        (x, _, height), (lower, upper) = after.site_xpos[0], after.qvel[1:3]
        cost = 0.01 * x**2 + (height - 2) ** 2 + 1e-3 * lower**2 + 5e-3 * upper**2
        return after, healthy_reward * (height > 1) - cost, height <= 1

    start = noisy_start(robot, reset_noise_scale, normal_speeds=True)
    name = "inverted_double_pendulum_v5:InvertedDoublePendulumEnv"
    cart, *angles = names.for_joints(robot.model, names.POSITIONS)
    seen = [cart, *names.for_function("sin", angles), *names.for_function("cos", angles)]
    seen += names.for_joints(robot.model, names.VELOCITIES)
    seen.append(f"{names.joint_names(robot.model)[0]} constraint force (N)")
    return gymnasium_task(name, robot, start, observe, step, seen)
