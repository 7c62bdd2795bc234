"""Time whole generations on environments in Python, beside stepping them with no policy.

The baselines take a turn after every generation, so a change in the machine's pace touches all
alike. Breeding, re-scoring, validation and records all count against evo.
"""

import argparse
import math
import multiprocessing
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cache

import gymnasium
import numpy as np
from common import evolve_briefly, print_machine

WORKERS = 2
ENVPOOL_SLOTS = 256
TURN = 0.15  # of the generation before it: how long each baseline runs

Rate = Callable[[float], float]  # steps per second, measured over so many seconds


def stepping_rate(step: Callable[[object], float], actions: list, seconds: float) -> float:
    """Return the steps per second. The actions are drawn beforehand, so only stepping counts."""
    steps, began = 0.0, time.perf_counter()
    while (elapsed := time.perf_counter() - began) < seconds:
        steps += sum(map(step, actions))
    return steps / elapsed


@cache
def bare_env(task: str) -> tuple[Callable[[object], float], list]:
    env = gymnasium.make(task)
    env.reset(seed=0)

    def step(action: object) -> float:
        if any(env.step(action)[2:4]):
            env.reset()
        return 1

    return step, [env.action_space.sample() for _ in range(500)]


def bare_rate(task: str, seconds: float) -> float:
    return stepping_rate(*bare_env(task), seconds)


@contextmanager
def one_bare_environment(task: str) -> Iterator[Rate]:
    yield lambda seconds: bare_rate(task, seconds)


@contextmanager
def a_bare_one_on_each_core(task: str) -> Iterator[Rate]:
    """Measure the machine's ceiling. A core is often slower while its neighbour is busy."""
    with multiprocessing.Pool(WORKERS) as pool:
        yield lambda seconds: sum(pool.starmap(bare_rate, [(task, seconds)] * WORKERS))


@contextmanager
def async_vector_env(task: str) -> Iterator[Rate]:
    with closing(gymnasium.make_vec(task, WORKERS, vectorization_mode="async")) as envs:
        envs.reset(seed=0)
        actions = [envs.action_space.sample() for _ in range(200)]
        yield lambda seconds: stepping_rate(lambda a: len(envs.step(a)[1]), actions, seconds)


@contextmanager
def bare_envpool(task: str) -> Iterator[Rate]:
    import envpool

    pool = envpool.make(task, env_type="gymnasium", num_envs=ENVPOOL_SLOTS, num_threads=WORKERS)
    pool.reset()
    actions = [
        np.array([pool.action_space.sample() for _ in range(ENVPOOL_SLOTS)]) for _ in range(20)
    ]

    def step(action: object) -> float:
        return np.count_nonzero(pool.step(action)[4]["elapsed_step"])  # a reset is not a step

    yield lambda seconds: stepping_rate(step, actions, seconds)


BASELINES = {
    "gymnasium": [one_bare_environment, a_bare_one_on_each_core, async_vector_env],
    "envpool": [bare_envpool],
}


def compare(task: str, evaluator: str, strategy: str, seconds: float) -> None:
    turns, steps, began = [], None, 0.0  # a turn is (seconds, our rate, each baseline's)

    def take_turns(record: object) -> bool:
        nonlocal steps, began
        if steps is not None:  # the first generation includes start-up
            took = time.perf_counter() - began
            theirs = [rate(TURN * took) for rate in rates]
            turns.append((took, (record.env_steps - steps) / took, *theirs))
        steps, began = record.env_steps, time.perf_counter()
        return sum(turn[0] for turn in turns) > seconds

    with ExitStack() as stack:
        rates = [stack.enter_context(baseline(task)) for baseline in BASELINES[evaluator]]
        settings = {"evaluator": evaluator, "workers": WORKERS, "device": "cpu", "test_episodes": 1}
        evolve_briefly(task, strategy=strategy, stop_at=math.inf, callback=take_turns, **settings)
    took, ours, *theirs = np.transpose(turns)
    print(f"{task}, {evaluator}: {ours @ took / took.sum():,.0f} steps/s, {len(took)} generations")
    for baseline, rate in zip(BASELINES[evaluator], theirs, strict=True):
        print(
            f"  {ours @ took / (rate @ took):.2f} times {baseline.__name__} "
            f"({np.average(rate, weights=took):,.0f}); by generation {(ours / rate).round(2)}",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tasks", nargs="*", default=["LunarLander-v3"])
    parser.add_argument("--seconds", type=float, default=45, help="of evo's, for each comparison")
    parser.add_argument("--evaluators", nargs="+", default=list(BASELINES))
    parser.add_argument("--strategy", default="ga", help="auto is the default search")
    args = parser.parse_args()
    print_machine()
    for task in args.tasks:
        for evaluator in args.evaluators:
            compare(task, evaluator, args.strategy, args.seconds)


if __name__ == "__main__":
    main()
