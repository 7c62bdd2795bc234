"""Measure environments that run in Python: scores within a budget of steps, and time limits.

Some need the packages in third_party.txt. Other flags, such as --workers=1, go to evolve run.
"""

import argparse
import json
import re
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import gymnasium
from common import EVOLVE, launched, print_machine

TASKS = {  # each with its budget of steps
    "Pendulum": (100_000, "Pendulum-v1", "--evaluator=gymnasium"),
    "LunarLander": (600_000, "LunarLander-v3"),
    "BipedalWalker": (4_000_000, "BipedalWalker-v3"),
    "Taxi": (400_000, "Taxi"),
    "Blackjack": (500_000, "Blackjack-v1"),
    "DoorKey": (250_000, "minigrid:MiniGrid-DoorKey-5x5-v0"),
    "RepeatPrevious": (500_000, "popgym:popgym-RepeatPreviousEasy-v0", "--memory=16"),
}
SLOW_TASKS = {
    "highway": "highway_env:highway-fast-v0",
    "Breakout": "ale_py:ALE/Breakout-v5",
    "Sleepy": f"{__file__}:sleepy_pendulum",
}
PROGRESS = re.compile("starting|generation [0-9]")


def sleepy_pendulum() -> gymnasium.Env:
    """Return a Pendulum whose every step takes 50 ms."""
    env = gymnasium.make("Pendulum-v1")
    return gymnasium.wrappers.TransformReward(env, lambda reward: time.sleep(0.05) or reward)


def scores(name: str, args: argparse.Namespace, flags: list[str]) -> None:
    steps, *task = TASKS[name]
    for seed in args.seeds:
        own = f"--steps={steps}", f"--seed={seed}", f"--out={args.out / name / str(seed)}"
        report, seconds = launched(*task, *own, *flags)
        print(f"{name} {seed}: {summary(report)}, {seconds:.0f} s", flush=True)


def limit(name: str, args: argparse.Namespace, flags: list[str]) -> None:
    with tempfile.TemporaryDirectory() as out:
        command = [*EVOLVE, "run", SLOW_TASKS[name], "--time-limit=60", "--json", f"--out={out}"]
        began, pipes = time.perf_counter(), {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen([*command, *flags], text=True, **pipes) as run:
            shown = [time.perf_counter() - began for line in run.stderr if PROGRESS.match(line)]
            report = json.load(run.stdout)
    seconds = time.perf_counter() - began
    print(f"{name}: progress at {shown[0]:.1f} s, exit at {seconds:.1f} s, {summary(report)}")


def summary(report: dict[str, Any]) -> str:
    score = "{score:.4g} +/- {standard_error:.2g} over {test_episodes}".format(**report)
    return f"{score}, after {report['env_steps']:,} steps"


def main() -> None:
    measures = {"scores": (scores, TASKS), "limit": (limit, SLOW_TASKS)}
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--out", type=Path, default=Path("runs/few-steps"))
    args, flags = parser.parse_known_args()
    print_machine()
    measure, names = measures[args.measure]
    for name in args.names or names:
        measure(name, args, flags)


if __name__ == "__main__":
    main()
