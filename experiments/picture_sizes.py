"""Time the commands that make pictures, from launch, on very large inputs."""

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from common import EVOLVE, print_machine

GENERATIONS, NODES = 100_000, 500


def run(task: str, out: Path, **settings: object) -> Any:
    """Make a run in another process, since a child's peak memory counts what its parent held."""
    flags = [f"--set={name}={value}" for name, value in settings.items()]
    return json.loads(
        subprocess.check_output([*EVOLVE, "run", task, "--out", out, "--json", *flags])
    )


def long_history(folder: Path) -> Path:
    """Make a short run, and replace its history by noisy, rising numbers."""
    run("Pendulum-v1", folder, population=32, generations=1)
    random, generations = np.random.default_rng(0), np.arange(1, GENERATIONS + 1)
    median = -300 - 900 * np.exp(-5 * generations / GENERATIONS) + random.normal(0, 30, GENERATIONS)
    columns = {
        "generation": generations,
        "best": median + 120,
        "upper_quartile": median + 50,
        "median": median,
        "lower_quartile": median - 80,
        "validation": np.maximum.accumulate(median),
        "links": random.integers(80, 120, GENERATIONS),
        "evaluations": 32 * generations,
        "env_steps": 6400 * generations,
        "seconds": generations / 100,
    }
    rows = [columns, *zip(*(column.tolist() for column in columns.values()), strict=True)]
    (folder / "history.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    return folder


def large_network(folder: Path) -> Path:
    few = {"population": 2, "generations": 1, "validation_episodes": 1, "test_episodes": 1}
    hidden = NODES - 4  # Pendulum has three inputs and an output
    run("Pendulum-v1", folder, strategy="plain", hidden=hidden, **few)
    return folder


def long_episode(folder: Path) -> Path:
    assert run("evo/DoublePole-v0", folder)["solved"]
    return folder


def measure(what: str, command: str, source: Path, out: Path) -> None:
    began = time.perf_counter()
    process = subprocess.Popen([*EVOLVE, command, source, "--out", out], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - began
    assert status == 0
    print(
        f"{what}, as {out.suffix}: {seconds:.1f} s, {usage.ru_utime + usage.ru_stime:.1f} s of "
        f"CPU, peak {usage.ru_maxrss / 1024:.0f} MiB, file {out.stat().st_size / 1000:.0f} kB",
        flush=True,
    )


def main() -> None:
    print_machine()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        history, network = long_history(folder / "history"), large_network(folder / "network")
        for kind in ("png", "pdf"):
            measure(f"{GENERATIONS:,} generations", "plot", history, folder / f"fitness.{kind}")
            measure(f"{NODES} nodes", "show", network, folder / f"network.{kind}")
        measure("100,000 steps", "play", long_episode(folder / "poles"), folder / "replay.gif")


if __name__ == "__main__":
    main()
