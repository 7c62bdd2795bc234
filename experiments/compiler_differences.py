"""Compile seeded random programs to machine code, and compare each with its Python on 32 inputs.

Half are compiled for one lane, and half for a vector. Every fourth is compiled for float64.
"""

import argparse
import os
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

BATCH = 500  # programs for one set of workers, since a process never frees its machine code


def outcome(seed: int) -> tuple[str, str]:
    from compiled_programs import WIDEST, difference_from_python

    found = difference_from_python(seed, [WIDEST if seed // 4 % 2 else 1]) or ""
    return "refused" if "cannot compile" in found else "different" if found else "the same", found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=int, default=5000)
    parser.add_argument("--first", type=int, default=0, help="seed")
    parser.add_argument("--workers", type=int, default=2)
    args = parser.parse_args()
    seeds, counts = range(args.first, args.first + args.programs), Counter[str]()
    with tempfile.TemporaryDirectory() as cache:
        os.environ["NUMBA_CACHE_DIR"] = cache
        for first in range(0, len(seeds), BATCH):
            batch = seeds[first : first + BATCH]
            with ProcessPoolExecutor(args.workers) as pool:
                for seed, (kind, detail) in zip(batch, pool.map(outcome, batch), strict=True):
                    counts[kind] += 1
                    if detail:
                        print(f"{seed} is {kind}: {detail}", flush=True)
            print(dict(counts), flush=True)
    sys.exit(counts["different"] > 0)


if __name__ == "__main__":
    main()
