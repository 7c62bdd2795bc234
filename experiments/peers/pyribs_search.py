"""pyribs' CMA-MAE on Walker2d by feet, for so many CPU seconds. It writes its elites to a file.

The archive and the emitters are as in pyribs' CMA-MAE tutorial, but there are 5 emitters, as in its
authors' experiments on robots. The policy is linear, as in its Lunar Lander tutorial. Observations
are standardised by random play, and the first step size is one that suits them.
"""

import argparse
import os
import time
from functools import cache
from multiprocessing import Pool
from typing import Any

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # its idle threads spin, which would use up the budget

import gymnasium
import numpy as np
from gaits import SIDE, linear, play
from ribs.archives import GridArchive
from ribs.emitters import EvolutionStrategyEmitter
from ribs.schedulers import Scheduler

TASK, WORKERS = "Walker2d-v5", 2


@cache
def own_env() -> gymnasium.Env:
    return gymnasium.make(TASK)


def evaluated(weights: Any, seed: int) -> tuple[float, Any, int, float]:
    """Return what `play` does, and the CPU seconds that it took."""
    began = time.process_time()
    return *play(own_env(), linear(weights), seed), time.process_time() - began


def standardiser(random: np.random.Generator) -> Any:
    """Return the matrix that turns weights on standardised observations into raw ones."""
    env, seen = own_env(), []

    def at_random(observation: Any) -> Any:
        seen.append(observation)
        return random.uniform(-1, 1, env.action_space.shape)

    for seed in range(100):
        play(env, at_random, seed)
    matrix = np.diag([*1 / np.std(seen, axis=0), 1])
    matrix[-1, :-1] = -np.mean(seen, axis=0) / np.std(seen, axis=0)
    return matrix


def scheduler_for(size: int, args: argparse.Namespace) -> Scheduler:
    grid = {"solution_dim": size, "dims": (SIDE, SIDE), "ranges": [(0, 1), (0, 1)]}
    archive = GridArchive(**grid, learning_rate=args.rate, threshold_min=0.0, seed=args.seed)
    rules = {"ranker": "imp", "selection_rule": "mu", "restart_rule": "basic", "batch_size": 36}
    emitters = [
        EvolutionStrategyEmitter(archive, x0=np.zeros(size), sigma0=args.sigma, seed=seed, **rules)
        for seed in np.random.SeedSequence(args.seed).spawn(args.emitters)
    ]
    return Scheduler(archive, emitters, GridArchive(**grid))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", help="an .npz file")
    parser.add_argument("--cpu-seconds", type=float, default=1200, help="over all its processes")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--sigma", type=float, default=0.1, help="the first step size")
    parser.add_argument("--rate", type=float, default=0.01, help="the archive's learning rate")
    parser.add_argument("--emitters", type=int, default=5)
    args = parser.parse_args()

    random = np.random.default_rng(args.seed)
    warm_up = scheduler_for(8, args)  # Numba's compiling is not charged, as evo's is cached
    for _ in range(3):
        count = len(warm_up.ask())
        warm_up.tell(random.random(count), random.random((count, 2)))
    began = time.process_time()
    raw = standardiser(random)
    shape = len(raw), own_env().action_space.shape[0]
    scheduler, in_workers, steps, episodes = scheduler_for(shape[0] * shape[1], args), 0.0, 0, 0
    with Pool(WORKERS) as pool:
        while (used := time.process_time() - began + in_workers) < args.cpu_seconds:
            weights = raw @ scheduler.ask().reshape(-1, *shape)
            jobs = zip(weights, random.integers(2**31, size=len(weights)).tolist(), strict=True)
            scores, shares, lengths, seconds = zip(*pool.starmap(evaluated, jobs, 6), strict=True)
            scheduler.tell(np.array(scores), np.array(shares))
            in_workers, steps = in_workers + sum(seconds), steps + sum(lengths)
            episodes += len(scores)
    elites = scheduler.result_archive.data()
    np.savez(args.out, weights=raw @ elites["solution"].reshape(-1, *shape))
    scores = elites["objective"]
    print(
        f"{used:,.0f} CPU seconds, {episodes:,} episodes, {steps:,} steps; as stored: "
        f"{len(scores)} cells, QD-score {scores.clip(0).sum():,.0f}, best {scores.max():,.0f}"
    )


if __name__ == "__main__":
    main()
