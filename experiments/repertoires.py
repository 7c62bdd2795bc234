"""Measure repertoires of gaits: how they replay, their QD-score beside pyribs', and memory.

Replays are in plain Gymnasium, with their own count of contacts, and on seeds that no run uses.
"""

import argparse
import subprocess
import sys
import tempfile
import time
import tomllib
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import psutil
from common import EVOLVE, launched, peer_command, print_machine, read_csv
from peers.gaits import SIDE, linear, play

import evo

FIRST_SEED = 2**31  # a run's own lie below it
WORKERS, GOOD = 2, 2000
# Short episodes with no noise, and large mutations, fill all 1,024 cells within a minute.
FILLING = (
    *("--descriptors=position", "--set=bounds=[[-0.3,0.3],[-0.3,0.3]]", "--max-steps=20"),
    *("--env-arg=reset_noise_scale=0", "--episodes=1", "--population=256", "--generations=60"),
    *("--set=min_step=0.1", "--set=max_step=1"),
    *("--set=tune_every=8", "--set=tune_rounds=1", "--set=tune_steps=29959"),  # the longest batch
)
Replay = Callable[[int, int], Any]  # from an elite's number and a count of episodes, to `means`


def means(env: gymnasium.Env, policy: Any, elite: int, episodes: int) -> list[float]:
    """Return the mean score and descriptors of some episodes, which are this elite's alone."""
    played = []
    for episode in range(episodes):
        getattr(policy, "reset", lambda: None)()
        score, shares, _ = play(env, policy, FIRST_SEED + elite * episodes + episode)
        played.append([score, *shares])
    return np.mean(played, axis=0).tolist()


@cache
def env_of(run: Path) -> gymnasium.Env:
    settings = tomllib.loads((run / "config.toml").read_text())
    limit, keywords = settings.get("max_steps"), settings.get("env_kwargs", {})
    return gymnasium.make(settings["task"], limit if isinstance(limit, int) else None, **keywords)


def of_run(run: Path, survivor: int, episodes: int) -> list[float]:
    return means(env_of(run), evo.load(run, survivor=survivor), survivor, episodes)


def of_peer(weights: Any, elite: int, episodes: int) -> list[float]:
    return means(gymnasium.make("Walker2d-v5"), linear(weights[elite]), elite, episodes)


def replayed(one: Replay, elites: Sequence[int], episodes: int) -> tuple[Any, Any]:
    """Return scores[elite] and descriptors[elite, foot]."""
    with get_context("spawn").Pool(WORKERS) as pool:
        rows = np.array(pool.starmap(one, [(int(elite), episodes) for elite in elites], 1))
    return rows[:, 0], rows[:, 1:]


def archive_of(run: Path) -> Any:
    return read_csv(run / "archive.csv")


def print_qd_score(scores: Any, descriptors: Any) -> None:
    """Put each elite in the cell that its replay reached, and sum the cells' best scores."""
    best = np.full([SIDE] * descriptors.shape[1], -np.inf)
    np.maximum.at(best, tuple(np.minimum(descriptors * SIDE, SIDE - 1).astype(int).T), scores)
    print(
        f"replayed: {len(scores)} elites in {np.isfinite(best).sum()} cells, QD-score "
        f"{best.clip(0).sum():,.0f}, {(best > GOOD).sum()} cells above {GOOD:,}, "
        f"best {best.max():,.0f}"
    )


def search(args: argparse.Namespace) -> None:
    """Evolve an archive over each foot's contact time. Further flags go to the run."""
    report, _ = launched(args.task, "--descriptors=feet", f"--out={args.run}", *args.further)
    names = "score", "elites", "qd_score", "best_score", "env_steps", "seconds"
    print(", ".join(f"{name} {report[name]:,.0f}" for name in names))


def replay(args: argparse.Namespace) -> None:
    """Compare some random elites, and the best, with what archive.csv says of them."""
    archive = archive_of(args.run)
    sample = np.random.default_rng(0).permutation(archive)[: args.elites]
    best = archive[archive["fitness"].argmax()]
    survivors = [*sample["survivor"], best["survivor"]]
    scores, descriptors = replayed(partial(of_run, args.run), survivors, args.episodes)
    lows, stored, highs = (
        np.column_stack([sample[f"{name}_{foot}"] for foot in range(descriptors.shape[1])])
        for name in ("low", "descriptor", "high")
    )
    stays = ((lows <= descriptors[:-1]) & (descriptors[:-1] <= highs)).all(axis=1)
    errors = (sample["fitness"] - scores[:-1]) / abs(scores[:-1])
    print(
        f"{len(sample)} of {len(archive)} elites, {args.episodes} episodes each: "
        f"{stays.mean():.0%} stay in their cell, and a descriptor moves by "
        f"{abs(descriptors[:-1] - stored).mean():.3f}\n"
        f"stored scores are off by {abs(errors).mean():.1%} (signed, {errors.mean():+.1%})\n"
        f"as stored, {(archive['fitness'] > GOOD).sum()} cells are above {GOOD:,}; of the sample, "
        f"{(sample['fitness'] > GOOD).sum()} as stored and {(scores[:-1] > GOOD).sum()} replayed\n"
        f"the best is stored as {best['fitness']:,.0f}, and replays as {scores[-1]:,.0f}"
    )


def qd(args: argparse.Namespace) -> None:
    """Replay every elite of a run."""
    survivors = archive_of(args.run)["survivor"]
    print_qd_score(*replayed(partial(of_run, args.run), survivors, args.episodes))


def pyribs(args: argparse.Namespace) -> None:
    """Search with CMA-MAE, and replay every elite. Further flags go to pyribs_search.py."""
    with tempfile.TemporaryDirectory() as folder:
        elites = Path(folder, "elites.npz")
        subprocess.run(peer_command(args.peers, "pyribs", elites, *args.further), check=True)
        weights = np.load(elites)["weights"]
    print_qd_score(*replayed(partial(of_peer, weights), range(len(weights)), args.episodes))


def memory(args: argparse.Namespace) -> None:
    """Watch all the processes of an Ant run with 1,024 cells. Further flags go to the run."""
    flags = *(FILLING if args.filled else ["--descriptors=feet"]), f"--time-limit={args.seconds}"
    with tempfile.TemporaryDirectory() as out:
        command = [*EVOLVE, "run", "Ant-v5", *flags, "--device=cpu", f"--out={out}", *args.further]
        run, peak = psutil.Popen(command, stdout=subprocess.DEVNULL), 0
        while run.poll() is None:
            with suppress(psutil.NoSuchProcess):
                family = [run, *run.children(recursive=True)]
                peak = max(peak, sum(process.memory_info().rss for process in family))
            time.sleep(0.05)
        if run.returncode:
            sys.exit("the run failed")
        print(f"peak {peak / 2**20:,.0f} MiB, with {len(archive_of(Path(out)))} elites")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    measures, own = parser.add_subparsers(required=True), {}
    for measure in (search, replay, qd, pyribs, memory):
        own[measure] = measures.add_parser(measure.__name__, help=measure.__doc__)
        own[measure].set_defaults(measure=measure)
    own[search].add_argument("task")
    for measure in (search, replay, qd):
        own[measure].add_argument("run", type=Path)
    for measure, episodes in (replay, 20), (qd, 10), (pyribs, 10):
        own[measure].add_argument("--episodes", type=int, default=episodes, help="for each elite")
    own[replay].add_argument("--elites", type=int, default=50)
    own[pyribs].add_argument("--peers", required=True, help="a Python with peers/requirements.txt")
    own[memory].add_argument("--seconds", type=float, default=900)
    own[memory].add_argument("--filled", action="store_true", help="fill every cell, with any gait")
    args, further = parser.parse_known_args()
    if further and args.measure in (replay, qd):
        parser.error(f"unrecognized arguments: {' '.join(further)}")
    args.further = further
    print_machine()
    args.measure(args)


if __name__ == "__main__":
    main()
