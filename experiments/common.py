"""What the experiments share."""

import subprocess
import sys
import tempfile
from typing import Any

import numpy as np

import evo

EVOLVE = [sys.executable, "-m", "evo"]


def print_machine() -> None:
    print(subprocess.check_output([*EVOLVE, "info"], text=True), flush=True)


def evolve_briefly(task: Any, **settings: Any) -> evo.Result:
    """A run whose directory is thrown away."""
    with tempfile.TemporaryDirectory() as out:
        return evo.evolve(task, out=out, progress=False, **settings)


def steps_per_second(task: Any, seconds: float, **settings: Any) -> float:
    """The median over whole generations, with breeding, re-scoring, validation and records.

    The first generation, which includes start-up, is left out.
    """
    budget = {"stop_at": float("inf"), "test_episodes": 1}
    start_up = evolve_briefly(task, generations=2, **budget, **settings).history[-1].seconds
    history = evolve_briefly(task, time_limit=start_up + seconds, **budget, **settings).history
    steps, times = np.diff([(record.env_steps, record.seconds) for record in history], axis=0).T
    return float(np.median(steps / times))
