"""Helpers that the experiments share: launching runs, and timing them."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

import evo

ROOT = Path(__file__).parents[1]
EVOLVE = [sys.executable, "-m", "evo"]


def print_machine() -> None:
    print(subprocess.check_output([*EVOLVE, "info"], text=True), flush=True)


def peer_command(python: str, peer: str, *args: Any) -> list[str]:
    return [python, str(Path(__file__).with_name("peers") / f"{peer}_search.py"), *map(str, args)]


def launched(task: str, *flags: str, **options: Any) -> tuple[dict[str, Any], float]:
    """Call `evolve run`, and return its report and its seconds from launch to exit."""
    began, command = time.perf_counter(), [*EVOLVE, "run", task, "--json", *flags]
    done = subprocess.run(command, check=True, capture_output=True, text=True, **options)
    print(*(line for line in done.stderr.splitlines(keepends=True) if "warning:" in line), end="")
    return json.loads(done.stdout.splitlines()[-1]), time.perf_counter() - began


def evolve_briefly(task: Any, **settings: Any) -> evo.Result:
    """Call `evo.evolve`, and throw its run directory away."""
    with tempfile.TemporaryDirectory() as out:
        return evo.evolve(task, out=out, progress=False, **settings)


def steps_per_second(task: Any, seconds: float, **settings: Any) -> float:
    """Time whole generations, with their breeding, re-scoring, validation and records.

    The first two, in which kernels are loaded or compiled, are left out.
    """
    timed: list[Any] = []

    def enough(record: Any) -> bool:
        timed.extend([record] * (record.generation >= 2))
        return len(timed) > 1 and record.seconds - timed[0].seconds > seconds

    evolve_briefly(task, stop_at=float("inf"), test_episodes=1, callback=enough, **settings)
    return pace_between(timed[0], timed[-1])


def pace_between(first: Any, last: Any) -> float:
    """Return the steps per second from one generation's record to a later one's."""
    return (last.env_steps - first.env_steps) / (last.seconds - first.seconds)


def whole_run_pace(task: Any, **settings: Any) -> float:
    """Return a run's steps per second, without the first generation, which includes start-up."""
    first, *_, last = evolve_briefly(task, stop_at=np.inf, test_episodes=1, **settings).history
    return pace_between(first, last)


def bare_pace(env: Any, seconds: float) -> float:
    """Return an environment's steps per second in a Python loop, with actions drawn beforehand."""
    actions = [env.action_space.sample() for _ in range(1000)]
    env.reset(seed=0)
    steps, began = 0, time.perf_counter()
    while time.perf_counter() - began < seconds:
        steps += 1
        if any(env.step(actions[steps % 1000])[2:4]) or not steps % 1000:
            env.reset()
    return steps / (time.perf_counter() - began)


def compile_robot(task: str, *flags: str, **options: Any) -> float:
    """Run a robot just long enough to use all its kernels, and return the seconds that it took."""
    brief = "--set=opening=1", "--generations=5", "--stop-at=inf", "--set=test_episodes=1"
    with tempfile.TemporaryDirectory() as out:
        return launched(task, *brief, *flags, f"--out={out}", **options)[1]


def read_csv(path: Path) -> Any:
    """Return a run's history.csv or archive.csv as a structured array."""
    return np.genfromtxt(path, delimiter=",", names=True, ndmin=1)
