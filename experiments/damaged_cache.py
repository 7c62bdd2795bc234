"""Truncate or scramble one cached kernel before each run, and compare the champions.

Each run is a fresh fork, which has loaded no kernel and which damaged machine code may end.
"""

import argparse
import multiprocessing
import os
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

import matplotlib.figure  # noqa: F401  (once, for all the forks)
import numba
from common import print_machine

import evo

TINY = {"population": 16, "hidden": 1, "generations": 3, "stop_at": float("inf")}
EPISODES = {"validation_episodes": 4, "finalist_episodes": 4, "test_episodes": 1}


def truncate(content: bytes, draws: random.Random) -> bytes:
    return content[: draws.randrange(len(content))]


def scramble(content: bytes, draws: random.Random) -> bytes:
    """Change from 1 to 1,024 bytes, as often a few as many."""
    changed = bytearray(content)
    for at in draws.sample(range(len(content)), min(len(content), 2 ** draws.randrange(11))):
        changed[at] ^= draws.randrange(1, 256)
    return bytes(changed)


def champion() -> bytes | None:
    """None if the run does not finish."""
    with tempfile.TemporaryDirectory() as out:
        settings = {"out": out, "seed": 0, "device": "cpu", "progress": False, **TINY, **EPISODES}
        run = multiprocessing.get_context("fork").Process(
            target=evo.evolve, args=["CartPole-v1"], kwargs=settings
        )
        run.start()
        run.join()
        return None if run.exitcode else Path(out, "champion.safetensors").read_bytes()


def count_outcomes(runs: int, cache: Path) -> Counter[str]:
    usual = champion()
    files = sorted(cache.glob("*/*"))
    if not (usual and files):
        raise SystemExit("the first run failed, or cached nothing")
    print(f"{len(files)} cached files", flush=True)
    draws, outcomes = random.Random(0), Counter()
    for number in range(runs):
        path, damage = draws.choice(files), draws.choice([truncate, scramble])
        sound = path.read_bytes()
        path.write_bytes(damaged := damage(sound, draws))
        found = champion()
        outcome = "usual" if found == usual else "different" if found else "failed"
        outcomes.update([outcome, damage.__name__])
        outcomes["replaced"] += path.read_bytes() != damaged  # so the run did need this file
        print(number + 1, damage.__name__, path.name.split("-")[0], outcome, flush=True)
        path.write_bytes(sound)
    return outcomes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    runs = parser.parse_args().runs
    with tempfile.TemporaryDirectory() as cache:
        print_machine()
        os.environ["NUMBA_CACHE_DIR"] = cache
        numba.config.reload_config()
        numba.njit(lambda: 0)()  # starts the compiler once, for all the forks
        outcomes = count_outcomes(runs, Path(cache))
    print(f"{outcomes['usual']} of {runs} finished with the usual champion: {dict(outcomes)}")
    sys.exit(0 if outcomes["usual"] == runs else 1)


if __name__ == "__main__":
    main()
