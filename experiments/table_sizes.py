"""Fit large generated tables: one with thousands of classes, and one with a million rows."""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from common import EVOLVE, print_machine

import evo


def many_classes(classes: int = 5000, rows: int = 60_000, columns: int = 16) -> None:
    """Compare the sampled softmax with the full one, on overlapping Gaussian clusters."""
    random = np.random.default_rng(0)
    centres, labels = random.normal(size=(classes, columns)), random.integers(classes, size=rows)
    table = pd.DataFrame(centres[labels] + random.normal(0, 0.6, (rows, columns))).add_prefix("x")
    table["label"] = [f"class {label}" for label in labels]

    def fit(**settings: object) -> evo.Result:
        with tempfile.TemporaryDirectory() as out:
            return evo.fit(table, "label", out=out, population=2, progress=False, **settings)

    seconds = {}
    for name, settings in {"sampled": {}, "full": {"sampled_classes": 0}}.items():
        # Two lengths of training differ by the steps alone.
        few, more = (20, 420) if name == "sampled" else (2, 42)
        short, long = (
            np.diff(
                [r.seconds for r in fit(generations=2, training_steps=steps, **settings).history]
            )[0]
            for steps in (few, more)
        )
        seconds[name] = (long - short) / (more - few)
        result = fit(generations=6, **settings)
        scores = result.details["targets"]["label"] | result.details["baselines"]
        print(
            f"{name}: {seconds[name] * 1e3:.1f} ms a step; {scores}; {result.seconds:.0f} s",
            flush=True,
        )
    print(f"a sampled step is {seconds['full'] / seconds['sampled']:.1f} times as fast")


def many_rows() -> None:
    for rows in (100_000, 1_000_000):
        with tempfile.TemporaryDirectory() as folder:
            path, random = Path(folder, "table.csv"), np.random.default_rng(0)
            x = random.normal(size=(29, rows)).round(5)
            y = np.sin(x[0]) + x[1] * x[2] + x[3:8].sum(axis=0) / 3 + random.normal(0, 0.3, rows)
            pyarrow.csv.write_csv(pa.table({f"x{n}": c for n, c in enumerate(x)} | {"y": y}), path)
            del x, y
            command = [
                *EVOLVE,
                "fit",
                path,
                "--target",
                "y",
                "--out",
                Path(folder, "run"),
                "--json",
            ]
            began = time.perf_counter()
            process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
            figures = json.load(process.stdout)
            peak = os.wait4(process.pid, 0)[2].ru_maxrss / 2**10
            print(
                f"{rows:,} rows: {time.perf_counter() - began:.0f} s, {peak:,.0f} MiB, R2 "
                f"{figures['score']:.3f} (linear {figures['baselines']['linear']:.3f}), "
                f"{figures['links']} links, {figures['generations']} generations",
                flush=True,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("which", choices=["classes", "rows"])
    which = parser.parse_args().which
    print_machine()
    {"classes": many_classes, "rows": many_rows}[which]()
