"""Measure a Pendulum generation's time and peak memory as the population grows."""

import argparse
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from common import EVOLVE, evolve_briefly, print_machine, read_csv

import evo


def genes_of(nodes: dict) -> int:
    return evo.Search(3, 1, **nodes, population=2).ask().genes[0].size


def measure(strategy: str, population: int, nodes: dict) -> tuple[float, float]:
    """Return a generation's microseconds for each genome, and the peak memory in MiB."""
    generations = 2 + max(2, 340 * 10**6 // (population * genes_of(nodes)))
    flags = {"strategy": strategy, "population": population, "generations": generations} | nodes
    with tempfile.TemporaryDirectory() as out:
        command = [*EVOLVE, "run", "Pendulum-v1", "--device=cpu", "--stop-at=inf", "--out", out]
        command += [f"--{name}={value}" for name, value in flags.items()]
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        if status:
            raise SystemExit("the run failed")
        seconds = read_csv(Path(out, "history.csv"))["seconds"]
    return np.diff(seconds[1:]).mean() / population * 1e6, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("populations", nargs="*", type=int, default=[10**4, 10**5, 10**6])
    parser.add_argument("--strategy", default="ga")
    parser.add_argument("--layers", help="in place of 16 hidden nodes, such as 256,256")
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    print_machine()
    nodes = {"layers": args.layers} if args.layers else {}
    evolve_briefly("Pendulum-v1", strategy=args.strategy, **nodes, generations=2)  # compiles
    # They take turns, so that a change in the machine's pace touches all alike.
    rounds = [
        [measure(args.strategy, n, nodes) for n in args.populations] for _ in range(args.rounds)
    ]
    for population, (paces, peaks) in zip(
        args.populations, np.transpose(rounds, (1, 2, 0)), strict=True
    ):
        print(
            f"{population:9,}: {np.median(paces):.2f} microseconds a genome, of {paces.round(1)}; "
            f"genes {population * genes_of(nodes) / 2**18:,.0f} MiB, peak {peaks.max():,.0f} MiB"
        )


if __name__ == "__main__":
    main()
