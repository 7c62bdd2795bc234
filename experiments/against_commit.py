"""Steps per second and launch time of this checkout, beside those of an earlier commit.

The two take turns, so a change in the machine's pace touches both alike. Caches are warm.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from common import installed, launched, print_machine

# A task's flags, and whether it is judged by steps per second or by seconds to exit.
CASES = {
    "Pendulum-v1": (["--generations=1000"], True),
    "LunarLander-v3": (["--steps=200000"], True),
    "CartPole-v1": ([], False),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--tasks", nargs="+", choices=CASES, default=list(CASES))
    args = parser.parse_args()
    print_machine()
    with tempfile.TemporaryDirectory() as scratch:
        versions = [
            installed(c, Path(scratch, n)) for n, c in [("new", None), ("old", args.commit)]
        ]

        def measured(task: str, flags: list[str], is_rate: bool, variables: dict) -> float:
            figures, seconds = launched(task, "--device=cpu", *flags, env=variables, cwd=scratch)
            return figures["env_steps"] / figures["seconds"] if is_rate else seconds

        for task in args.tasks:
            flags, is_rate = CASES[task]
            rounds = [
                [measured(task, [*flags, f"--seed={seed}"], is_rate, each) for each in versions]
                for seed in [0, *range(args.seeds * (1 if is_rate else 8))]
            ]
            new, old = np.transpose(rounds[1:])  # the first round fills the caches
            print(
                f"{task}: {np.median(new):,.5g} against {np.median(old):,.5g} "
                f"{'steps/s' if is_rate else 's'}; ratio {np.median(new / old):.3f}, the median of "
                f"{(new / old).round(2)}",
                flush=True,
            )


if __name__ == "__main__":
    main()
