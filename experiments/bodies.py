"""Compare evolved bodies with the fixed body, in score and in speed."""

import argparse
import json
import tempfile
from pathlib import Path

import gymnasium
import numpy as np
from common import compile_robot, launched, print_machine, steps_per_second

import evo

TASKS = "Hopper-v5", "HalfCheetah-v5", "Swimmer-v5"
SIDES = "fixed", "body"
FINER = 4  # times as many physics steps, to see that a gait does not exploit their length


def replayed(task: str, run: Path, episodes: int, finer: int = 1) -> tuple[float, float]:
    """Return a champion's mean score in plain Gymnasium, and its deepest contact in metres."""
    file = (run / "body.xml").absolute()
    env = gymnasium.make(task, **({"xml_file": str(file)} if file.exists() else {}))
    robot, policy, total, deepest = env.unwrapped, evo.load(run), 0.0, 0.0
    robot.model.opt.timestep /= finer
    robot.frame_skip *= finer
    for seed in range(episodes):
        (observation, _), is_over = env.reset(seed=seed), False
        while not is_over:
            observation, reward, *ends, _ = env.step(policy(observation))
            total, is_over = total + reward, any(ends)
            deepest = max(deepest, -robot.data.contact.dist.min(initial=0))
    return total / episodes, deepest


def scores(args: argparse.Namespace, folder: Path) -> None:
    """Train and replay each side. A run that is already in the folder is only replayed."""
    for task in args.tasks:
        means = {}
        for side in args.sides:
            found, own = [], ["--body"] * (side == "body")
            compile_robot(task, *own)
            for seed in args.seeds:
                run = folder / f"{task}-{side}-{seed}"
                flags = [f"--seed={seed}", f"--time-limit={args.seconds}", f"--out={run}"]
                if not run.exists():
                    launched(task, *flags, *own)
                score, deepest = replayed(task, run, args.episodes)
                finely, _ = replayed(task, run, args.episodes // FINER or 1, FINER)
                found.append(score)
                body = evo.load(run).body
                print(
                    f"{task} {side} seed {seed}: {score:.0f}; {finely:.0f} with finer physics; "
                    f"deepest contact {100 * deepest:.1f} cm",
                    *[json.dumps(body.parts)] if body else [],
                    flush=True,
                )
            means[side] = np.mean(found)
        if len(means) == len(SIDES):
            print(f"{task}: {means['body'] / means['fixed']:.2f} times the fixed body", flush=True)


def speed(args: argparse.Namespace, _: Path) -> None:
    """Time whole generations. In the warm start and PPO, each drawn body has its own episodes."""
    searches = {
        "warm start": {"opening": 10**6},
        "ppo": {"opening": 0},
        "ga": {"strategy": "ga"},
    }
    for task in args.tasks:
        for name, settings in searches.items():
            fixed, body = (
                steps_per_second(task, args.seconds, body=own, **settings) for own in (False, True)
            )
            figures = f"{fixed:,.0f} steps a second fixed, {body:,.0f} with bodies"
            print(f"{task} {name}: {figures}: {body / fixed:.2f}", flush=True)


def main() -> None:
    measures = {each.__name__: each for each in (scores, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("--tasks", nargs="+", default=TASKS)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1])
    parser.add_argument("--sides", nargs="+", choices=SIDES, default=SIDES)
    parser.add_argument("--seconds", type=float, help="for each run: 300 for scores, 10 for speed")
    parser.add_argument("--episodes", type=int, default=20, help="that each champion replays")
    parser.add_argument("--out", type=Path, help="a folder in which to keep the runs")
    args = parser.parse_args()
    args.seconds = args.seconds or (10 if args.measure == "speed" else 300)
    print_machine()
    with tempfile.TemporaryDirectory() as folder:
        measures[args.measure](args, args.out or Path(folder))


if __name__ == "__main__":
    main()
