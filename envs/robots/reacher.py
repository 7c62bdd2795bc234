"""Reacher: an arm of two links, whose fingertip is to reach a target."""

import numpy as np

from evo import CompiledEnv

from . import names
from .common import Array, State, Step, gymnasium_task, load

REACH = 0.2


def reacher(
    xml_file: str = "reacher.xml",
    frame_skip: int = 2,
    reward_dist_weight: float = 1,
    reward_control_weight: float = 1,
) -> CompiledEnv:
    robot = load(xml_file, frame_skip)
    model = robot.model
    fingertip, target = model.body("fingertip").id, model.body("target").id

    def start(random: np.random.Generator) -> State:
        qpos = model.qpos0 + random.uniform(-0.1, 0.1, model.nq)
        qpos[-2:] = REACH
        while np.linalg.norm(qpos[-2:]) >= REACH:
            qpos[-2:] = random.uniform(-REACH, REACH, 2)
        qvel = random.uniform(-0.005, 0.005, model.nv)
        qvel[-2:] = 0
        return robot.start(qpos, qvel)

    def miss(state: State) -> Array:
        return state.xpos[fingertip] - state.xpos[target]

    def observe(state: State) -> Array:
        angles, goal = state.qpos[:2], state.qpos[2:]
        return np.concatenate(
            [np.cos(angles), np.sin(angles), goal, state.qvel[:2], miss(state)[:2]]
        )

    def step(state: State, action: Array) -> Step:
        after = robot.step(state, action)
        distance = np.linalg.norm(miss(after))
        return (
            after,
            -reward_dist_weight * distance - reward_control_weight * (action @ action),
            False,
        )

    positions = names.for_joints(model, names.POSITIONS)
    seen = names.for_function("cos", positions[:2]) + names.for_function("sin", positions[:2])
    seen += positions[2:] + names.for_joints(model, names.VELOCITIES)[:2]
    seen += ["fingertip from target x (m)", "fingertip from target y (m)"]
    return gymnasium_task("reacher_v5:ReacherEnv", robot, start, observe, step, seen)
