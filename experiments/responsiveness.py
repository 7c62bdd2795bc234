"""Time the refusal of an impossible request, the response to Ctrl-C, and a checkpoint."""

import resource
import signal
import subprocess
import tempfile
import time
from pathlib import Path

from common import EVOLVE, print_machine

import evo

CAP = 2 * 2**30


def refusal(*flags: str) -> None:
    began = time.perf_counter()
    done = subprocess.run(
        [*EVOLVE, "run", "CartPole-v1", *flags],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP)),
    )
    seconds = time.perf_counter() - began
    print(
        f"{' '.join(flags)}: status {done.returncode} in {seconds:.2f} s\n  {done.stderr.strip()}"
    )


def interruption(task: str, *flags: str) -> None:
    with tempfile.TemporaryDirectory() as out:
        command = [*EVOLVE, "run", task, "--stop-at=inf", "--device=cpu", f"--out={out}", *flags]
        process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        time.sleep(6)
        began = time.perf_counter()
        process.send_signal(signal.SIGINT)
        said = process.communicate()[1].splitlines()[-1]  # ends when the workers have gone too
    seconds = time.perf_counter() - began
    print(f"^C {task} {' '.join(flags)}: status {process.returncode} in {seconds:.2f} s\n  {said}")


def checkpoint_cost(strategy: str, population: int) -> None:
    """Time the saving of a search, which is the bulk of a checkpoint."""
    search = evo.Search(3, 1, strategy=strategy, population=population)
    search.tell(search.ask().biases[:, 0])
    with tempfile.TemporaryDirectory(dir=".") as folder:
        began = time.perf_counter()
        search.save(Path(folder, "search"))
        seconds = time.perf_counter() - began
    print(f"saving {strategy} with {population:,} genomes: {seconds * 1000:.0f} ms")


def main() -> None:
    print_machine()
    refusal("--population", "1000000000")
    refusal("--hidden", "1000000")
    refusal("--population", "10000000")
    interruption("Pendulum-v1")
    interruption("MountainCarContinuous-v0", "--hidden=1000", "--population=64")
    interruption("LunarLander-v3")
    for strategy, population in [("ga", 1024), ("ga", 100_000), ("plain", 100_000)]:
        checkpoint_cost(strategy, population)


if __name__ == "__main__":
    main()
