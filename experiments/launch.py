"""Seconds from launch to exit, for a solution that 100 episodes of Gymnasium confirm.

evo runs with its defaults and the goal, and each peer with settings picked for the task. Caches are
warm, except in the first figures, where Numba's and Matplotlib's start empty.
"""

import argparse
import compileall
import json
import math
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from common import EVOLVE, peer_command, print_machine

import evo

GOALS = {"CartPole-v1": 475, "Acrobot-v1": -100, "MountainCar-v0": -110, "Pendulum-v1": -200}


def seconds_to_solve(command: list, goal: float, limit: float, **variables: str) -> float:
    """Infinite for a run that misses the goal or the limit."""
    began = time.perf_counter()
    words = ["timeout", str(limit), *map(str, command)]  # which also ends a peer's workers
    done = subprocess.run(words, capture_output=True, text=True, env=os.environ | variables)
    if done.returncode == 124:
        return math.inf
    assert done.returncode == 0, done.stderr
    return time.perf_counter() - began if json.loads(done.stdout)["score"] >= goal else math.inf


def ours(task: str, seed: int, limit: float, **variables: str) -> tuple[float, float]:
    """Until it exits, and until it has saved the confirmed champion, with a plot still to draw."""
    with tempfile.TemporaryDirectory() as out:
        flags = ["--seed", seed, "--stop-at", GOALS[task], "--device=cpu", "--out", out, "--json"]
        seconds = seconds_to_solve([*EVOLVE, "run", task, *flags], GOALS[task], limit, **variables)
        since_saving = time.time() - Path(out, "champion.safetensors").stat().st_mtime
        return seconds, seconds - since_saving


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=list(GOALS))
    parser.add_argument("--peers", help="a Python that has peers/requirements.txt installed")
    parser.add_argument("--seeds", type=int, default=9)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--limit", type=float, default=20, help="seconds for each run")
    args = parser.parse_args()
    print_machine()

    compileall.compile_dir(Path(evo.__file__).parent, quiet=1)  # as installing a wheel does
    helps = []
    for _ in range(9):
        began = time.perf_counter()
        subprocess.run([*EVOLVE, "--help"], check=True, capture_output=True)
        helps.append(time.perf_counter() - began)
    print(f"evolve --help: {np.median(helps):.2f} s")
    for task in args.tasks:
        with tempfile.TemporaryDirectory() as empty:
            caches = {"NUMBA_CACHE_DIR": empty, "MPLCONFIGDIR": empty}
            first, again = (ours(task, 0, 60, **caches)[0] for _ in range(2))
            print(f"{task}\n  first run {first:.1f} s, {first / again:.2f} times the next")

            def theirs(who: str, seed: int, task: str = task, cache: str = empty) -> float:
                command = peer_command(args.peers, who, "solve", task, GOALS[task], seed, cache)
                return seconds_to_solve(command, GOALS[task], args.limit)

            peers = ["neat", "evosax"] if args.peers else []
            if peers:
                theirs("evosax", 0)  # fills its cache
            # They take turns, so that a change in the machine's pace touches all alike.
            rounds = [
                [*ours(task, seed, args.limit, **caches), *(theirs(who, seed) for who in peers)]
                for seed in range(args.first_seed, args.first_seed + args.seeds)
            ]
        for who, seconds in zip(["evo", "evo, saved", *peers], np.transpose(rounds), strict=True):
            print(f"  {who:10} {np.median(seconds):5.1f} s, the median of {seconds.round(1)}")


if __name__ == "__main__":
    main()
