"""Robots: scores from launch with a time limit, speed beside Gymnasium, and a first run's delay.

`scores` and `own` keep their runs under --out. `own` has the models in models/, through xml_file.
"""

import argparse
import os
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from common import launched, print_machine, steps_per_second

TIME_LIMITS = {
    "InvertedPendulum": 20,
    "InvertedDoublePendulum": 20,
    "Reacher": 25,
    "Swimmer": 15,
    "Hopper": 49,
    "Walker2d": 90,
    "HalfCheetah": 140,
    "Ant": 330,
    "Humanoid": 280,
    "HumanoidStandup": 60,
}
OWN = {
    "dog": ["Ant-v5", "--env-arg=frame_skip=4", "--env-arg=ctrl_cost_weight=0.05"],
    "rover": ["Ant-v5", "--env-arg=healthy_z_range=[0.3, 1]", "--env-arg=ctrl_cost_weight=0.05"],
    "worm": ["HalfCheetah-v5"],
}


def briefly(task: str, **options: Any) -> float:
    """Just long enough to use every kernel of the warm start and of the learners."""
    flags = "--strategy=ppo", "--set=opening=1", "--generations=5", "--max-steps=10"
    with tempfile.TemporaryDirectory() as out:
        few = "--set=test_episodes=1", "--population=2"
        return launched(task, *flags, *few, f"--out={out}", **options)[1]


def scores(name: str, args: argparse.Namespace) -> None:
    briefly(f"{name}-v5")  # compiles the kernels
    for seed in range(args.seeds):
        flags = f"--seed={seed}", f"--out={args.out / name / str(seed)}"
        report, seconds = launched(f"{name}-v5", f"--time-limit={TIME_LIMITS[name]}", *flags)
        pace = report["env_steps"] / report["seconds"]
        print(f"{name} {seed}: {report['score']:.5g} in {seconds:.0f} s, {pace:,.0f} steps/s")


def speed(name: str, args: argparse.Namespace) -> None:
    """Whole generations of one search on each evaluator. Gymnasium's population is smaller."""
    search = {"strategy": "ga", "validation_episodes": 4, "finalist_episodes": 0, "episodes": 2}
    compiled = steps_per_second(
        f"{name}-v5", 3, population=args.population, device=args.device, **search
    )
    real = steps_per_second(
        f"{name}-v5", 3, population=16, evaluator="gymnasium", device="cpu", **search
    )
    print(f"{name}: {compiled:,.0f} steps/s against {real:,.0f}, {compiled / real:.0f} times")


def training(name: str, args: argparse.Namespace) -> None:
    """Whole generations of learners, as many as suit the device."""
    pace = steps_per_second(f"{name}-v5", 10, strategy="ppo", device=args.device)
    print(f"{name}: learners take {pace:,.0f} steps/s")


def cold(name: str, args: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as cache:
        first, again = (
            briefly(f"{name}-v5", env=os.environ | {"NUMBA_CACHE_DIR": cache}) for _ in range(2)
        )
    print(f"{name}: {first:.1f} s cold, {again:.1f} s warm, {first - again:.1f} s more")


def own(name: str, args: argparse.Namespace) -> None:
    model, out = Path(__file__).with_name("models") / f"{name}.xml", args.out / name
    report, _ = launched(
        *OWN[name], f"--env-arg=xml_file={model}", "--time-limit=45", f"--out={out}"
    )
    first = np.genfromtxt(out / "history.csv", delimiter=",", names=True)["validation"][0]
    print(f"{name}: {report['evaluator']}, from {first:.0f} to {report['score']:.0f}")


def main() -> None:
    measures = {measure.__name__: measure for measure in (scores, speed, training, cold, own)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--out", type=Path, default=Path("runs/robots"))
    parser.add_argument("--device", default="cpu", help="for speed and training")
    parser.add_argument("--population", type=int, default=1024, help="for speed")
    args = parser.parse_args()
    print_machine()
    for name in args.names or (OWN if args.measure == "own" else TIME_LIMITS):
        measures[args.measure](name, args)


if __name__ == "__main__":
    main()
