"""The code that Gymnasium's MuJoCo tasks share."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium.envs.mujoco.mujoco_env import expand_model_path
from gymnasium.spaces import Box

from evo import CompiledEnv, Robot

from .names import actuator_names

State = Any  # as Robot.start and Robot.step give it
Array = Any
Step = tuple[State, Any, Any]
Range = tuple[float, float]


def load(xml_file: str, frame_skip: int) -> Robot:
    return Robot(expand_model_path(xml_file), frame_skip)


def noisy_start(
    robot: Robot, scale: float, normal_speeds: bool = False
) -> Callable[[np.random.Generator], State]:
    def start(random: np.random.Generator) -> State:
        model = robot.model
        qpos = model.qpos0 + random.uniform(-scale, scale, model.nq)
        if normal_speeds:
            return robot.start(qpos, scale * random.standard_normal(model.nv))
        return robot.start(qpos, random.uniform(-scale, scale, model.nv))

    return start


def within(values: Any, bounds: Range) -> Any:
    return np.all((bounds[0] < values) & (values < bounds[1]))


def gymnasium_task(
    entry_point: str,
    robot: Robot,
    start: Callable[[np.random.Generator], State],
    observe: Callable[[State], Array],
    step: Callable[[State, Array], Step],
    observation_names: list[str],
) -> CompiledEnv:
    """Build the compiled version of the task whose module and class are the `entry_point`.

    A run takes the time limit and the reward threshold from the task's registered id.
    """
    return CompiledEnv(
        start=start,
        observe=observe,
        step=step,
        observation_space=Box(-np.inf, np.inf, observe(robot.start()).shape, np.float64),
        action_space=Box(*robot.model.actuator_ctrlrange.T.astype(np.float32)),
        observation_names=observation_names,
        action_names=actuator_names(robot.model),
        max_steps=1000,
        twin_of=f"gymnasium.envs.mujoco.{entry_point}",
    )
