"""The peak memory of whole runs with a large population."""

import argparse
import os
import subprocess
import tempfile

from common import EVOLVE, print_machine


def peak_mebibytes(*flags: str) -> float:
    with tempfile.TemporaryDirectory() as out:
        command = [*EVOLVE, "run", "Pendulum-v1", "--device", "cpu", "--out", out, *flags]
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit("the run failed")
    return usage.ru_maxrss / 1024  # Linux counts in KiB


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--population", type=int, default=100_000)
    population = parser.parse_args().population
    print_machine()
    print(
        f"the genes of {population:,} 3-16-1 networks: {population * 20 * 17 * 4 / 2**20:.0f} MiB"
    )
    for strategy in ("ga", "plain"):
        flags = "--strategy", strategy, "--population", str(population), "--generations", "4"
        print(f"{strategy}: peak {peak_mebibytes(*flags):.0f} MiB", flush=True)


if __name__ == "__main__":
    main()
