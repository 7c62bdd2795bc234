"""The share of a CPU generation in which no thread is inside the rollout kernel.

It puts a clock round every call of a Numba function named `rollouts`.
"""

import argparse
import time

import numpy as np
from common import evolve_briefly, print_machine
from numba.core.registry import CPUDispatcher


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", nargs="?", default="Pendulum-v1")
    parser.add_argument("--generations", type=int, default=500)
    args = parser.parse_args()
    print_machine()
    spans, ends, untimed = [], [], CPUDispatcher.__call__

    def timed(kernel, *arguments):
        began = time.perf_counter()
        result = untimed(kernel, *arguments)
        if kernel.__name__ == "rollouts":
            spans.append((began, time.perf_counter()))
        return result

    CPUDispatcher.__call__ = timed
    evolve_briefly(
        args.task,
        strategy="ga",
        device="cpu",
        generations=1 + args.generations,
        stop_at=float("inf"),
        test_episodes=1,
        callback=lambda _: ends.append(time.perf_counter()),
    )
    assert spans, "no kernel of that name ran"
    inside, covered = 0.0, ends[0]
    for began, ended in sorted(spans):
        inside += max(0, min(ended, ends[-1]) - max(began, covered))
        covered = max(covered, ended)
    whole = ends[-1] - ends[0]
    each, outside = np.array([whole, whole - inside]) / args.generations * 1e3
    print(f"a generation takes {each:.2f} ms, and {outside:.2f} outside: {outside / each:.1%}")


if __name__ == "__main__":
    main()
