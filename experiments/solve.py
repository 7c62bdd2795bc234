"""Run tasks with no flags over several seeds, score each champion afresh, and plot the curves.

The scores come from a plain Gymnasium loop that shares no code with the search. The exit status
is 1 if any is below its task's goal. Other flags, such as --time-limit=900, go to evolve run.
"""

import argparse
import sys
import time
from pathlib import Path

import gymnasium
import numpy as np
from common import evolve_briefly, launched, print_machine

import evo
import evo_envs  # noqa: F401

GOALS = {
    "CartPole-v1": 475,
    "Acrobot-v1": -100,
    "MountainCar-v0": -110,
    "MountainCarContinuous-v0": 90,
    "Pendulum-v1": -150,  # Gymnasium sets none; value iteration scores -140.7 on these episodes
}
FURTHER_GOALS = {"evo/CartPoleSwingUp-v0": 920}


def fresh_score(task: str, policy: evo.Policy, episodes: int) -> float:
    env, returns = gymnasium.make(task), np.zeros(episodes)
    for episode in range(episodes):
        observation, info = env.reset(seed=2**31 + episode)  # a run's own seeds are all lower
        policy.reset()
        over = False
        while not over:
            action = policy(observation, info.get("action_mask"))
            observation, reward, terminated, truncated, info = env.step(action)
            returns[episode] += reward
            over = terminated or truncated
    return float(returns.mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("tasks", nargs="*", default=list(GOALS))
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--episodes", type=int, default=1000, help="for the fresh score")
    parser.add_argument("--goal", type=float, help="in place of the task's own")
    parser.add_argument("--median", action="store_true", help="only the median must reach it")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--out", type=Path, default=Path(time.strftime("runs/solve-%Y%m%d-%H%M%S")))
    args, further_flags = parser.parse_known_args()

    print_machine()
    missed = 0
    for task in args.tasks:
        if task in GOALS:  # compiles the kernels
            evolve_briefly(task, generations=2, population=4, device=args.device)
        goal = (GOALS | FURTHER_GOALS).get(task, gymnasium.spec(task).reward_threshold)
        goal = goal if args.goal is None else args.goal
        seeds, name = range(args.first_seed, args.first_seed + args.seeds), task.replace("/", "-")
        runs = [args.out / name / f"seed-{seed}" for seed in seeds]
        scores = []
        for seed, run in zip(seeds, runs, strict=True):
            flags = [f"--seed={seed}", f"--device={args.device}", f"--out={run}", *further_flags]
            seconds = launched(task, *flags)[1]
            score = fresh_score(task, evo.load(run), args.episodes)
            scores.append(score)
            print(f"{task}  seed {seed}  {score:8.3f} (goal {goal})  {seconds:.1f} s", flush=True)
        missed += (np.median if args.median else min)(scores) < goal
        print(evo.plot(*runs, out=args.out / f"{name}.png"))
    sys.exit(1 if missed else 0)


if __name__ == "__main__":
    main()
