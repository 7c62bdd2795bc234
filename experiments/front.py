"""Find the fewest links that solve CartPole-v1 by `pareto`, and score them in Gymnasium."""

import argparse
import csv
import tempfile
from pathlib import Path

from solve import fresh_score

import evo

TASK, GOAL = "CartPole-v1", 475

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(1000, 1005))
    for seed in parser.parse_args().seeds:
        with tempfile.TemporaryDirectory() as out:
            result = evo.evolve(TASK, strategy="pareto", seed=seed, out=out, progress=False)
            front = csv.DictReader(Path(out, "front.csv").read_text().splitlines())
            smallest = next(row for row in front if float(row["validation"]) >= GOAL)
            score = fresh_score(TASK, evo.load(Path(out, smallest["file"])), 100)
        print(f"seed {seed}: {smallest['links']} links score {score:.1f}; {result.seconds:.1f} s")
