"""What the experiments share."""

import compileall
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import evo

ROOT = Path(__file__).parents[1]
EVOLVE = [sys.executable, "-m", "evo"]


def print_machine() -> None:
    print(subprocess.check_output([*EVOLVE, "info"], text=True), flush=True)


def peer_command(python: str, peer: str, *args: Any) -> list[str]:
    return [python, str(Path(__file__).with_name("peers") / f"{peer}_search.py"), *map(str, args)]


def installed(commit: str | None, folder: Path) -> dict[str, str]:
    """Return the environment variables under which Python imports that commit, or this checkout."""
    folder.mkdir()
    source = ROOT
    if commit:
        source = folder / "source"
        source.mkdir()
        archive = subprocess.check_output(["git", "archive", commit, "evo", "envs"], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", source], input=archive, check=True)
    for package, home in [("evo", "evo"), ("evo_envs", "envs")]:
        (folder / package).symlink_to(source / home)
        compileall.compile_dir(folder / package, quiet=1)
    return os.environ | {"PYTHONPATH": str(folder)}


def launched(task: str, *flags: str, **options: Any) -> tuple[dict[str, Any], float]:
    """What a run reports, and its seconds from launch to exit."""
    began, command = time.perf_counter(), [*EVOLVE, "run", task, "--json", *flags]
    done = subprocess.run(command, check=True, capture_output=True, text=True, **options)
    print(*(line for line in done.stderr.splitlines(keepends=True) if "warning:" in line), end="")
    return json.loads(done.stdout.splitlines()[-1]), time.perf_counter() - began


def evolve_briefly(task: Any, **settings: Any) -> evo.Result:
    """A run whose directory is thrown away."""
    with tempfile.TemporaryDirectory() as out:
        return evo.evolve(task, out=out, progress=False, **settings)


def steps_per_second(task: Any, seconds: float, **settings: Any) -> float:
    """Over whole generations, with breeding, re-scoring, validation and records.

    The first two, in which kernels are loaded or compiled, are left out.
    """
    timed: list[Any] = []

    def enough(record: Any) -> bool:
        timed.extend([record] * (record.generation >= 2))
        return len(timed) > 1 and record.seconds - timed[0].seconds > seconds

    evolve_briefly(task, stop_at=float("inf"), test_episodes=1, callback=enough, **settings)
    return pace_between(timed[0], timed[-1])


def pace_between(first: Any, last: Any) -> float:
    """Steps per second, from one generation's record to a later one's."""
    return (last.env_steps - first.env_steps) / (last.seconds - first.seconds)


def is_exact(
    task: str, flags: list[str], kills: tuple[int, int], files: tuple[str, ...], folder: Path
) -> bool:
    """Print whether 3 workers, or kills after these generations, change the files or history."""
    flags = [*flags, "--set=checkpoint_seconds=0.01"]
    one, three, killed = (folder / f"{task}-{name}" for name in ("one", "three", "killed"))
    launched(task, *flags, "--workers=1", f"--out={one}")
    launched(task, *flags, "--workers=3", f"--out={three}")
    _killed_after(kills[0], killed, "run", task, *flags, f"--out={killed}")
    _killed_after(kills[1], killed, "resume", str(killed))
    evo.resume(killed, progress=False)

    def outcome(run: Path) -> list[object]:
        rows = [row.rsplit(",", 1)[0] for row in (run / "history.csv").read_text().splitlines()]
        return [*((run / name).read_bytes() for name in files), *rows]

    for run, text in (three, "1 against 3 workers"), (killed, "two kills and resumes"):
        verdict = "identical" if outcome(run) == outcome(one) else "DIFFERENT"
        print(f"{task}, {text}: {verdict}", flush=True)
    return outcome(three) == outcome(one) == outcome(killed)


def _killed_after(generations: int, run: Path, *arguments: str) -> None:
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process, history = subprocess.Popen([*EVOLVE, *arguments], **quiet), run / "history.csv"
    while not (history.exists() and history.read_text().count("\n") > generations):
        if process.poll() is not None:
            raise SystemExit(f"{run} ended before it could be killed")
        time.sleep(0.005)
    process.kill()
    process.wait()
