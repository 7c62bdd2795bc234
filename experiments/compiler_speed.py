"""The speed of compiled code, and the time that compiling takes.

`steps` and `cold` set this checkout beside --commit. The two take turns, so a change in the
machine's pace touches both alike.
"""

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
from common import installed, print_machine, steps_per_second
from gymnasium.spaces import Box
from robots import TIME_LIMITS

import evo
from evo_envs import pendulum

SMALL = ["Pendulum-v1", "CartPole-v1", "Acrobot-v1", "MountainCar-v0", "MountainCarContinuous-v0"]
OURS = ["DoublePole", "DoublePoleNoVelocity", "CartPoleSwingUp", "Maze"]
GAMES = ["Snake", "ConnectFour", "SlimeVolley"]
ROBOTS = [f"{name}-v5" for name in TIME_LIMITS]
TASKS = [*SMALL, *(f"evo/{name}-v0" for name in OURS + GAMES), *ROBOTS]
SEARCH = {"strategy": "ga", "device": "cpu", "population": 1024, "hidden": 16, "episodes": 4}
BRIEF = {"episodes": 2, "validation_episodes": 4, "finalist_episodes": 0}  # as in robots.py
ARM = """<body pos="{} 0 1"><joint/><geom/><body pos="0 0 -.3"><joint/><geom/></body></body>"""
ARMS = """<mujoco><default><joint axis="0 1 0" range="-80 80"/>
<geom type="capsule" size=".03" fromto="0 0 0 0 0 -.3" contype="0"/></default>
<worldbody><body><joint name="driven"/><geom/></body>{}</worldbody>
<actuator><motor joint="driven"/></actuator></mujoco>"""


def printed_by(code: str, variables: dict[str, str]) -> float:
    here = Path(__file__).parent
    return float(subprocess.check_output([sys.executable, "-c", code], cwd=here, env=variables))


def compare(name: str, measures: Sequence[Callable[[], float]], unit: str, rounds: int) -> None:
    first, second = np.transpose([[measure() for measure in measures] for _ in range(rounds)])
    ratios = first / second
    print(
        f"{name}: {np.median(first):.3g} against {np.median(second):.3g} {unit}; "
        f"ratio {np.median(ratios):.2f}, the median of {ratios.round(2)}",
        flush=True,
    )


def steps(args: argparse.Namespace, versions: list[dict[str, str]]) -> None:
    """Time whole generations of one search."""
    for task in args.tasks:
        search = SEARCH | (BRIEF if task in ROBOTS else {})
        call = f"steps_per_second({task!r}, {args.seconds}, **{search})"
        code = f"from common import steps_per_second; print({call})"
        measures = [lambda each=each, code=code: printed_by(code, each) for each in versions]
        compare(task, measures, "steps/s", args.rounds)


def first_run(task: str, variables: dict[str, str], cache: str) -> float:
    search = SEARCH | {"population": 32, "generations": 1, "max_steps": 5, "test_episodes": 1}
    call = f"evolve_briefly({task!r}, **{search})"
    code = f"from common import *; t = time.perf_counter(); {call}; print(time.perf_counter() - t)"
    return printed_by(code, variables | {"NUMBA_CACHE_DIR": cache})


def cold(args: argparse.Namespace, versions: list[dict[str, str]]) -> None:
    """Time a task's first, very short run. The cache is empty, or as the task --after left it."""
    with tempfile.TemporaryDirectory() as left:
        for variables in versions if args.after else ():
            first_run(args.after, variables, left)

        def seconds(task: str, variables: dict[str, str]) -> float:
            with tempfile.TemporaryDirectory() as cache:
                shutil.copytree(left, cache, dirs_exist_ok=True)
                return first_run(task, variables, cache)

        for task in (task for task in args.tasks if task != args.after):
            measures = [lambda each=each, task=task: seconds(task, each) for each in versions]
            compare(task, measures, "s", args.rounds)


def noisy_step(state, action, random):
    return pendulum.step(state, (action[0] + 0.1 * random.normal(),))


def noise(args: argparse.Namespace, versions: list[dict[str, str]]) -> None:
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


def growth(args: argparse.Namespace, versions: list[dict[str, str]]) -> None:
    """Time the compiling of a robot with separate arms, and of one with a quarter as many."""

    def seconds(arms: int) -> float:
        # The first check compiles the kernels that all tasks share.
        code = f"from compiler_speed import seconds_to_check as s; s(1); print(s({arms}))"
        with tempfile.TemporaryDirectory() as cache:
            return printed_by(code, os.environ | {"NUMBA_CACHE_DIR": cache})

    compare("28 arms, and 7", [lambda: seconds(28), lambda: seconds(7)], "s", args.rounds)


def main() -> None:
    measures = {measure.__name__: measure for measure in (steps, cold, noise, growth)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("tasks", nargs="*", default=TASKS)
    parser.add_argument("--commit", default="b063265")
    parser.add_argument("--after", help="for cold: a task that has run before")
    parser.add_argument("--seconds", type=float, default=2, help="for each measurement of speed")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    print_machine()
    with tempfile.TemporaryDirectory() as scratch:
        commits = {"new": None, "old": args.commit}
        versions = [installed(commit, Path(scratch, name)) for name, commit in commits.items()]
        measures[args.measure](args, versions)


if __name__ == "__main__":
    main()
