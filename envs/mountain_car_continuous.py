"""MountainCarContinuous-v0: rock a weak car out of a valley, on as little fuel as possible."""

from gymnasium.spaces import Box

from evo import CompiledEnv

from .mountain_car import MOUNTAIN_CAR, State, drive, start

GOAL = 0.45
ENGINE = 0.0015


def step(state: State, action: tuple[float]) -> tuple[State, float, bool]:
    position, speed = drive(state, min(max(action[0], -1), 1) * ENGINE)
    arrived = position >= GOAL and speed >= 0
    fuel = 0.1 * action[0] ** 2  # charged for what was asked, not for what the engine gave
    return (position, speed), (100.0 if arrived else 0.0) - fuel, arrived


MOUNTAIN_CAR_CONTINUOUS = CompiledEnv(
    start=start,
    step=step,
    observation_space=MOUNTAIN_CAR.observation_space,
    action_space=Box(-1, 1, (1,)),
    observation_names=MOUNTAIN_CAR.observation_names,
    action_names=["force"],
    max_steps=999,
    reward_threshold=90,
    twin_of="gymnasium.envs.classic_control.continuous_mountain_car:Continuous_MountainCarEnv",
)
