"""Run two generations on every environment that Gymnasium registers, passing on any flags."""

import subprocess
import sys
import tempfile
import time

import gymnasium
from common import EVOLVE, print_machine

WRONG_USAGE = 2


def main() -> None:
    print_machine()
    broken = 0
    for task in gymnasium.registry:
        with tempfile.TemporaryDirectory() as out:
            began = time.perf_counter()
            command = [*EVOLVE, "run", task, "--generations", "2", "--out", out, *sys.argv[1:]]
            done = subprocess.run(command, capture_output=True, text=True)
        verdict = done.stderr.splitlines()[-1] if done.returncode else "ran"
        broken += done.returncode not in (0, WRONG_USAGE)
        print(f"{task:28} {time.perf_counter() - began:5.1f} s  {verdict}", flush=True)
    sys.exit(1 if broken else 0)


if __name__ == "__main__":
    main()
