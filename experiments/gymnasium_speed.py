"""Whole generations on environments that are not compiled, beside stepping them with no policy."""

import argparse
import multiprocessing
import time
from collections.abc import Callable
from functools import partial

import gymnasium
import numpy as np
from common import print_machine, steps_per_second

WORKERS = 2
ENVPOOL_SLOTS = 256


def stepping_rate(step: Callable[[object], object], actions: list, seconds: float) -> float:
    """Calls per second. The actions are drawn beforehand, so only stepping is timed."""
    calls, began = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - began) < seconds:
        for action in actions:
            step(action)
        calls += len(actions)
    return calls / elapsed


def bare(task: str, seconds: float) -> float:
    env = gymnasium.make(task)
    env.reset(seed=0)

    def step(action: object) -> None:
        if any(env.step(action)[2:4]):
            env.reset()

    return stepping_rate(step, [env.action_space.sample() for _ in range(1000)], seconds)


def bare_on_each_core(task: str, seconds: float) -> float:
    """What the machine allows: a core is often slower while its neighbour is busy."""
    with multiprocessing.Pool(WORKERS) as pool:
        return sum(pool.starmap(bare, [(task, seconds)] * WORKERS))


def async_vector(task: str, seconds: float) -> float:
    envs = gymnasium.make_vec(task, WORKERS, vectorization_mode="async")
    envs.reset(seed=0)
    rate = stepping_rate(envs.step, [envs.action_space.sample() for _ in range(500)], seconds)
    envs.close()
    return WORKERS * rate


def bare_envpool(task: str, seconds: float) -> float:
    import envpool

    pool = envpool.make(task, env_type="gymnasium", num_envs=ENVPOOL_SLOTS, num_threads=WORKERS)
    pool.reset()
    space = pool.action_space
    actions = [np.array([space.sample() for _ in range(ENVPOOL_SLOTS)]) for _ in range(50)]
    elapsed_steps = []
    calls = stepping_rate(
        lambda a: elapsed_steps.append(pool.step(a)[4]["elapsed_step"]), actions, seconds
    )
    return calls * np.count_nonzero(elapsed_steps, axis=1).mean()  # a reset is not a step


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=["LunarLander-v3", "Hopper-v5"])
    parser.add_argument("--seconds", type=float, default=6, help="for each measurement")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--evaluators", nargs="+", default=["gymnasium", "envpool"])
    args = parser.parse_args()
    baselines = {"gymnasium": [bare, bare_on_each_core, async_vector], "envpool": [bare_envpool]}

    print_machine()
    for task in args.tasks:
        for evaluator in args.evaluators:
            settings = {"evaluator": evaluator, "workers": WORKERS, "device": "cpu"}
            # Rounds take turns, so that a change in the machine's pace touches all alike.
            measures = [partial(steps_per_second, **settings), *baselines[evaluator]]
            rates = np.array(
                [[measure(task, args.seconds) for measure in measures] for _ in range(args.rounds)]
            )
            print(f"{task}, {evaluator} evaluator: {np.median(rates[:, 0]):,.0f} steps/s")
            for baseline, theirs in zip(baselines[evaluator], rates.T[1:], strict=True):
                ratios = rates[:, 0] / theirs
                name = f"{baseline.__name__} ({np.median(theirs):,.0f})"
                print(f"  {np.median(ratios):.2f} times {name}, by round {ratios.round(2)}")


if __name__ == "__main__":
    main()
