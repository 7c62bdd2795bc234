"""Compare evolution alone, gradients alone and their hybrid, at equal environment steps.

The sizes are those of an environment that is not compiled, where steps are what a run costs.
"""

import argparse
import math
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from common import print_machine
from matplotlib.figure import Figure

import evo

TASKS = "Pendulum-v1", "Acrobot-v1", "MountainCar-v0"
BREEDING = {
    "strategy": "ga",
    "population": 128,
    "episodes": 1,
    "finalists": 16,
    "finalist_episodes": 4,
}
METHODS = {
    "evolution": BREEDING,
    "gradients": {"strategy": "gradient"},
    "hybrid": BREEDING | {"tune_every": 8},
}
COLOURS = "#0072B2", "#E69F00", "#009E73"


def curve(task: str, method: str, seed: int, steps: np.ndarray) -> np.ndarray:
    """Return the champion's validation score after each number of environment steps."""
    settings = {"validation_episodes": 100, "test_episodes": 1, "stop_at": math.inf, "workers": 1}
    with tempfile.TemporaryDirectory() as out:
        result = evo.evolve(
            task, out=out, seed=seed, generations=2, progress=False, **settings, **METHODS[method]
        )
        while result.env_steps < steps[-1]:
            share = min(4, steps[-1] / result.env_steps)
            result = evo.resume(
                out, generations=math.ceil(result.generations * share), progress=False
            )
    played, scores = np.array([(r.env_steps, r.validation) for r in result.history]).T
    return np.append(np.nan, scores)[np.searchsorted(played, steps, side="right")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--steps", type=float, default=1.5e6)
    parser.add_argument("--out", type=Path, default=Path("hybrid.png"))
    args = parser.parse_args()
    print_machine()

    steps = np.linspace(0, args.steps, 101)
    figure = Figure(figsize=(11, 3.6), layout="constrained")
    with ProcessPoolExecutor() as pool:
        for task, axes in zip(TASKS, figure.subplots(1, len(TASKS)), strict=True):
            for method, colour in zip(METHODS, COLOURS, strict=True):
                runs = [pool.submit(curve, task, method, seed, steps) for seed in range(args.seeds)]
                low, median, high = np.percentile(
                    [run.result() for run in runs], [25, 50, 75], axis=0
                )
                axes.plot(steps / 1e6, median, color=colour, lw=2, label=method)
                axes.fill_between(steps / 1e6, low, high, color=colour, alpha=0.2, lw=0)
                print(
                    f"{task} {method}: {median[-1]:.0f} ({low[-1]:.0f} to {high[-1]:.0f})",
                    flush=True,
                )
            axes.set(title=task, xlabel="million environment steps", xlim=(0, steps[-1] / 1e6))
            axes.spines[["top", "right"]].set_visible(False)
            axes.grid(alpha=0.25)
    figure.axes[0].set_ylabel("validation score: median and quartiles")
    figure.axes[0].legend(frameon=False)
    figure.savefig(args.out, dpi=100)


if __name__ == "__main__":
    main()
