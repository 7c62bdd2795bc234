"""Time a first minute beside neat-python: launch to the printed result, with warm caches.

On a Gymnasium task, 100 fresh episodes confirm each solution. evo has its defaults, and neat-python
the quickest settings that we found, with a process on each core and with one alone. The XOR script
is the same file under both libraries, and is timed until it exits.
"""

import argparse
import compileall
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from common import EVOLVE, peer_command, print_machine

import evo

GOALS = {"CartPole-v1": 475, "Acrobot-v1": -100, "MountainCar-v0": -110, "Pendulum-v1": -200}
XOR_GOAL = 3.9
PROCESSES = {}, {"NEAT_PROCESSES": "1"}


class Seconds(NamedTuple):
    printed: float = math.inf
    exited: float = math.inf


def timed(command: list, goal: float, limit: float, **variables: str) -> Seconds:
    """Time a program that prints a JSON score. A miss of the goal or the limit is infinite."""
    words = ["timeout", str(limit), *map(str, command)]  # which also ends a peer's workers
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    began, printed = time.perf_counter(), math.inf
    with subprocess.Popen(words, env=os.environ | variables, **pipes) as process:
        for line in process.stdout:
            if line.startswith("{") and json.loads(line)["score"] >= goal:
                printed = time.perf_counter() - began
    assert process.returncode in (0, 124), f"{words} failed"
    return Seconds(printed, time.perf_counter() - began) if printed < math.inf else Seconds()


def ours(task: str, seed: int, limit: float, **variables: str) -> Seconds:
    with tempfile.TemporaryDirectory() as out:
        flags = ["--seed", seed, "--stop-at", GOALS[task], "--device=cpu", "--out", out, "--json"]
        return timed([*EVOLVE, "run", task, *flags], GOALS[task], limit, **variables)


def report(names: list[str], rounds: list[list[float]]) -> None:
    for name, seconds in zip(names, np.transpose(rounds), strict=True):
        print(f"  {name:22} {np.median(seconds):5.2f} s, the median of {np.sort(seconds).round(2)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=["CartPole-v1"], help=", ".join(GOALS))
    parser.add_argument("--peers", required=True, help="a Python with peers/requirements.txt")
    parser.add_argument("--seeds", type=int, default=15)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--limit", type=float, default=12, help="seconds for each run")
    args = parser.parse_args()
    seeds = range(args.first_seed, args.first_seed + args.seeds)
    print_machine()
    compileall.compile_dir(Path(evo.__file__).parent, quiet=1)  # as installing a wheel does

    # The programs take turns, so that a change in the machine's pace touches all alike.
    for task in args.tasks:
        with tempfile.TemporaryDirectory() as empty:
            caches = {"NUMBA_CACHE_DIR": empty, "MPLCONFIGDIR": empty}
            print(f"{task}\n  evo's first run ever {ours(task, 0, 60, **caches).printed:5.2f} s")
            rounds = []
            for seed in seeds:
                theirs = peer_command(args.peers, "neat", "solve", task, GOALS[task], seed)
                own = ours(task, seed, args.limit, **caches)
                peers = [timed(theirs, GOALS[task], args.limit, **how).exited for how in PROCESSES]
                rounds.append([*own, *peers])
        report(["evo prints", "evo exits", "neat-python", "neat-python, 1 process"], rounds)

    def xor(python: str, library: str, seed: int) -> float:
        script = Path(__file__).with_name("peers") / "xor_script.py"
        return timed([python, script, library, seed], XOR_GOAL, args.limit).exited

    print("XOR")
    xor(sys.executable, "evo", 0)  # fills the cache
    both = [(sys.executable, "evo"), (args.peers, "neat-python")]
    report(["evo.neat", "neat-python"], [[xor(*each, seed) for each in both] for seed in seeds])


if __name__ == "__main__":
    main()
