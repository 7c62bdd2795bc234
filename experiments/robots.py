"""Measure the compiled robots' speed beside Gymnasium, and the delay of a first run."""

import argparse
import os
import tempfile

from common import compile_robot, print_machine, steps_per_second

NAMES = (
    *("InvertedPendulum", "InvertedDoublePendulum", "Reacher", "Swimmer", "Hopper", "Walker2d"),
    *("HalfCheetah", "Ant", "Humanoid", "HumanoidStandup"),
)


def speed(name: str, args: argparse.Namespace) -> None:
    """Time whole generations of one search on each evaluator. Gymnasium's population is smaller."""
    search = {"strategy": "ga", "validation_episodes": 4, "finalist_episodes": 0, "episodes": 2}
    compiled = steps_per_second(
        f"{name}-v5", 3, population=args.population, device=args.device, **search
    )
    real = steps_per_second(
        f"{name}-v5", 3, population=16, evaluator="gymnasium", device="cpu", **search
    )
    print(f"{name}: {compiled:,.0f} steps/s against {real:,.0f}, {compiled / real:.0f} times")


def training(name: str, args: argparse.Namespace) -> None:
    """Time whole generations of learners, as many as suit the device."""
    pace = steps_per_second(f"{name}-v5", 10, strategy="ppo", device=args.device)
    print(f"{name}: learners take {pace:,.0f} steps/s")


def cold(name: str, args: argparse.Namespace) -> None:
    """Time a very short run with an empty cache, and then again."""
    flags = "--strategy=ppo", "--max-steps=10", "--population=2"
    with tempfile.TemporaryDirectory() as cache:
        variables = os.environ | {"NUMBA_CACHE_DIR": cache}
        first, again = (compile_robot(f"{name}-v5", *flags, env=variables) for _ in range(2))
    print(f"{name}: {first:.1f} s cold, {again:.1f} s warm, {first - again:.1f} s more")


def main() -> None:
    measures = {measure.__name__: measure for measure in (speed, training, cold)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--device", default="cpu", help="for speed and training")
    parser.add_argument("--population", type=int, default=1024, help="for speed")
    args = parser.parse_args()
    print_machine()
    for name in args.names or NAMES:
        measures[args.measure](name, args)


if __name__ == "__main__":
    main()
