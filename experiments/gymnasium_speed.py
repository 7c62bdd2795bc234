"""Whole generations on environments that are not compiled, beside stepping them with no policy."""

import argparse
import time
from collections.abc import Callable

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
    return ENVPOOL_SLOTS * stepping_rate(pool.step, actions, seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=["LunarLander-v3", "Hopper-v5"])
    parser.add_argument("--seconds", type=float, default=8, help="for each measurement")
    parser.add_argument("--evaluators", nargs="+", default=["gymnasium", "envpool"])
    args = parser.parse_args()
    baselines = {"gymnasium": [bare, async_vector], "envpool": [bare_envpool]}

    print_machine()
    for task in args.tasks:
        for evaluator in args.evaluators:
            settings = {"evaluator": evaluator, "workers": WORKERS, "device": "cpu"}
            ours = steps_per_second(task, 2 * args.seconds, **settings)
            print(f"{task}, {evaluator} evaluator: {ours:,.0f} steps/s")
            for baseline in baselines[evaluator]:
                rate = baseline(task, args.seconds)
                print(f"  {ours / rate:.2f} times {baseline.__name__} ({rate:,.0f})", flush=True)


if __name__ == "__main__":
    main()
