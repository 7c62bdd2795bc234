"""Measure how memory grows over a long run with workers, on Linux."""

import os
import re
import subprocess
import tempfile
import time
from pathlib import Path

import gymnasium
from common import EVOLVE, print_machine


def resident_mebibytes(pid: int) -> float:
    """Return the resident memory of a process and its children."""
    own = int(re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return own + sum(resident_mebibytes(int(child)) for child in children)


def print_drift(task: str, *flags: str) -> None:
    with tempfile.TemporaryDirectory() as out:
        command = [*EVOLVE, "run", task, "--device=cpu", "--stop-at=inf", "--out", out, *flags]
        child, history = (
            subprocess.Popen(command, stderr=subprocess.DEVNULL),
            Path(out, "history.csv"),
        )
        for generation in (50, 200, 350, 500):
            while not history.exists() or history.read_text().count("\n") <= generation:
                if child.poll() is not None:
                    raise SystemExit("the run failed")
                time.sleep(0.1)
            print(
                f"{task}, generation {generation}: {resident_mebibytes(child.pid):.1f} MiB",
                flush=True,
            )
        child.terminate()
        child.wait()


def print_bare_drift(task: str, resets: int) -> None:
    env = gymnasium.make(task)
    env.reset(seed=0)
    before = resident_mebibytes(os.getpid())
    for seed in range(resets):
        env.reset(seed=seed)
    grown = resident_mebibytes(os.getpid()) - before
    print(f"{task} by itself grows {grown:.1f} MiB over {resets:,} resets")


def main() -> None:
    print_machine()
    brief = "--population=16", "--episodes=1", "--max-steps=20", "--set=finalist_episodes=2"
    for task in ("LunarLander-v3", "BipedalWalker-v3"):  # one is reused, the other rebuilt
        print_drift(
            task,
            *brief,
            "--strategy=ga",
            "--set=tune_every=8",
            "--set=validation_episodes=4",
            "--set=tune_rounds=2",
            "--set=tune_steps=80",
        )
    print_bare_drift("LunarLander-v3", resets=10_000)  # about as many as the run above plays


if __name__ == "__main__":
    main()
