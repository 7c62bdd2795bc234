"""Fine-tune and prune middling Pendulum champions with no flags, and score each afresh."""

import argparse
import itertools
import tempfile
from collections.abc import Iterator
from pathlib import Path

from common import print_machine
from solve import fresh_score

import evo

TASK = "Pendulum-v1"
SHORT_SEARCHES = {"strategy": "ga", "generations": 12}, {"strategy": "plain", "generations": 80}


def middling(folder: Path, first_seed: int) -> Iterator[evo.Result]:
    for seed in itertools.count(first_seed):
        settings = SHORT_SEARCHES[seed % 2] | {"seed": seed, "population": 256}
        result = evo.evolve(TASK, out=folder / f"{seed}", progress=False, **settings)
        if -600 < result.score < -200:
            yield result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--champions", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=100)
    parser.add_argument("--episodes", type=int, default=300, help="for the fresh score")
    args = parser.parse_args()
    print_machine()

    with tempfile.TemporaryDirectory() as folder:
        for before in itertools.islice(middling(Path(folder), args.first_seed), args.champions):
            after = evo.finetune(before.out, out=f"{before.out}-tuned", progress=False)
            afresh = fresh_score(TASK, after.policy, args.episodes)
            print(
                f"{before.score:.0f} became {after.score:.0f} +/- {after.standard_error:.0f} in "
                f"{after.seconds:.0f} s; afresh {afresh:.0f}",
                flush=True,
            )
        lean = evo.prune(after.out, out=f"{after.out}-pruned", progress=False)
        print(
            f"the last, pruned from {after.policy.links} links to {lean.policy.links}: "
            f"{lean.score:.0f}; afresh {fresh_score(TASK, lean.policy, args.episodes):.0f}"
        )


if __name__ == "__main__":
    main()
