"""Measure the speed of compiled tasks, and the time that compiling takes."""

import argparse
import dataclasses
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from common import print_machine, steps_per_second
from gymnasium.spaces import Box
from robots import NAMES

import evo
from evo_envs import pendulum

SMALL = ["Pendulum-v1", "CartPole-v1", "Acrobot-v1", "MountainCar-v0", "MountainCarContinuous-v0"]
OURS = ["DoublePole", "DoublePoleNoVelocity", "CartPoleSwingUp", "Maze"]
GAMES = ["Snake", "ConnectFour", "SlimeVolley"]
ROBOTS = [f"{name}-v5" for name in NAMES]
TASKS = [*SMALL, *(f"evo/{name}-v0" for name in OURS + GAMES), *ROBOTS]
SEARCH = {"strategy": "ga", "device": "cpu", "population": 1024, "hidden": 16, "episodes": 4}
BRIEF = {"episodes": 2, "validation_episodes": 4, "finalist_episodes": 0}  # as in robots.py
ARM = """<body pos="{} 0 1"><joint/><geom/><body pos="0 0 -.3"><joint/><geom/></body></body>"""
ARMS = """<mujoco><default><joint axis="0 1 0" range="-80 80"/>
<geom type="capsule" size=".03" fromto="0 0 0 0 0 -.3" contype="0"/></default>
<worldbody><body><joint name="driven"/><geom/></body>{}</worldbody>
<actuator><motor joint="driven"/></actuator></mujoco>"""


def printed_by(code: str, cache: str) -> float:
    here, variables = Path(__file__).parent, os.environ | {"NUMBA_CACHE_DIR": cache}
    return float(subprocess.check_output([sys.executable, "-c", code], cwd=here, env=variables))


def compare(name: str, measures: Sequence[Callable[[], float]], unit: str, rounds: int) -> None:
    first, second = np.transpose([[measure() for measure in measures] for _ in range(rounds)])
    ratios = first / second
    print(
        f"{name}: {np.median(first):.3g} against {np.median(second):.3g} {unit}; "
        f"ratio {np.median(ratios):.2f}, the median of {ratios.round(2)}",
        flush=True,
    )


def steps(args: argparse.Namespace) -> None:
    """Time whole generations of `ga`."""
    for task in args.tasks:
        search = SEARCH | (BRIEF if task in ROBOTS else {})
        paces = [steps_per_second(task, args.seconds, **search) for _ in range(args.rounds)]
        print(f"{task}: {np.median(paces):,.0f} steps/s", flush=True)


def first_run(task: str, cache: str) -> float:
    search = SEARCH | {"population": 32, "generations": 1, "max_steps": 5, "test_episodes": 1}
    call = f"evolve_briefly({task!r}, **{search})"
    code = f"from common import *; t = time.perf_counter(); {call}; print(time.perf_counter() - t)"
    return printed_by(code, cache)


def cold(args: argparse.Namespace) -> None:
    """Time a task's first, very short run. The cache is empty, or as the task --after left it."""
    with tempfile.TemporaryDirectory() as left:
        if args.after:
            first_run(args.after, left)
        for task in (task for task in args.tasks if task != args.after):
            with tempfile.TemporaryDirectory() as cache:
                shutil.copytree(left, cache, dirs_exist_ok=True)
                print(f"{task}: {first_run(task, cache):.1f} s", flush=True)


def noisy_step(state, action, random):
    return pendulum.step(state, (action[0] + 0.1 * random.normal(),))


def noise(args: argparse.Namespace) -> None:
    """Time Pendulum with a normal draw added to its torque, and without."""
    quiet = dataclasses.replace(pendulum.PENDULUM, twin_of=None)
    measures = [
        lambda env=env: steps_per_second(env, args.seconds, **SEARCH)
        for env in (dataclasses.replace(quiet, step=noisy_step), quiet)
    ]
    compare("Pendulum with noise, and without", measures, "steps/s", args.rounds)


def seconds_to_check(arms: int) -> float:
    robot = evo.Robot(ARMS.format("".join(map(ARM.format, range(1, arms + 1)))))

    def step(state, action):
        after = robot.step(state, action)
        return after, after.qpos.sum(), False

    env = evo.CompiledEnv(
        start=lambda random: robot.start(),
        observe=lambda state: state.qvel[:2],
        step=step,
        observation_space=Box(-np.inf, np.inf, (2,)),
        action_space=Box(-1, 1, (1,)),
        max_steps=2,
    )
    began = time.perf_counter()
    verdict = evo.check(env)
    assert verdict.compiled, verdict.obstacles
    return time.perf_counter() - began


def growth(args: argparse.Namespace) -> None:
    """Time the compiling of a robot with separate arms, and of one with a quarter as many."""

    def seconds(arms: int) -> float:
        # The first check compiles the kernels that all tasks share.
        code = f"from compiler_speed import seconds_to_check as s; s(1); print(s({arms}))"
        with tempfile.TemporaryDirectory() as cache:
            return printed_by(code, cache)

    compare("28 arms, and 7", [lambda: seconds(28), lambda: seconds(7)], "s", args.rounds)


def main() -> None:
    measures = {measure.__name__: measure for measure in (steps, cold, noise, growth)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("tasks", nargs="*", default=TASKS)
    parser.add_argument("--after", help="for cold: a task that has run before")
    parser.add_argument("--seconds", type=float, default=2, help="for each measurement of speed")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    print_machine()
    measures[args.measure](args)


if __name__ == "__main__":
    main()
