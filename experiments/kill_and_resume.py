"""SIGKILL a run at random moments, resume it each time, and compare it with an unbroken run.

Checkpoints are written after every generation, so that many kills land inside a write.
"""

import argparse
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import EVOLVE, print_machine

import evo

BRED = {"strategy": "ga", "finalist_episodes": 8}
TASKS = {
    "Pendulum-v1": BRED | {"population": 128, "generations": 100, "validation_episodes": 64},
    "FrozenLake-v1": BRED
    | {"population": 32, "generations": 8, "episodes": 4, "validation_episodes": 32},
    "Acrobot-v1": {"strategy": "ppo", "links": 40, "generations": 18},
    "LunarLander-v3": {"population": 2, "generations": 30},
}
COMMON = {"stop_at": "inf", "checkpoint_seconds": 0.001, "test_episodes": 5}


def outcome(run: Path) -> tuple[bytes, list[str]]:
    rows = (run / "history.csv").read_text().splitlines()
    return (run / "champion.safetensors").read_bytes(), [row.rsplit(",", 1)[0] for row in rows]


def launch(task: str, run: Path) -> subprocess.Popen:
    """Start a run, and return once it has its first checkpoint."""
    flags = [f"--set={name}={value}" for name, value in (COMMON | TASKS[task]).items()]
    command = [*EVOLVE, "run", task, "--device=cpu", "--workers=1", f"--out={run}", *flags]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while not (run / "checkpoint.safetensors").exists():
        if process.poll() is not None:
            raise SystemExit(f"{task} failed to start")
        time.sleep(0.002)
    return process


def count_differences(task: str, kills: int, folder: Path) -> int:
    for _ in range(2):  # the first one compiles
        shutil.rmtree(folder / "whole", ignore_errors=True)
        process, began = launch(task, folder / "whole"), time.perf_counter()
        process.wait()
    seconds, expected = time.perf_counter() - began, outcome(folder / "whole")

    moments, reached, different = random.Random(0), [], 0
    while len(reached) < kills:
        run = folder / "killed"
        process = launch(task, run)
        time.sleep(moments.uniform(0, seconds))
        process.kill()
        if process.wait() < 0:  # or else it had finished
            reached.append(max(0, (run / "history.csv").read_text().count("\n") - 1))
            evo.resume(run, workers=1 + len(reached) % 2, progress=False)
            different += outcome(run) != expected
        shutil.rmtree(run)
    print(f"{task}: {kills - different} of {kills} identical; generations done: {sorted(reached)}")
    return different


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    args = parser.parse_args()
    print_machine()
    with tempfile.TemporaryDirectory() as folder:
        different = sum(count_differences(task, args.kills, Path(folder)) for task in args.tasks)
    sys.exit(1 if different else 0)


if __name__ == "__main__":
    main()
