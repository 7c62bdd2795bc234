"""Run one search for each of many seeds, and report how many evaluations a solution took."""

import argparse
import ast
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure


class Trial(NamedTuple):
    solved: bool
    curve: list[tuple[int, float]]  # evaluations so far, and the best fitness so far


def parser_for(description: str, runs: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description.splitlines()[0])
    parser.add_argument("--runs", type=int, default=runs)
    parser.add_argument("--first-seed", type=int, default=1000, help="settings were tuned below it")
    parser.add_argument("--set", nargs="*", default=[], metavar="KEY=VALUE")
    parser.add_argument("--out", type=Path, default=Path("runs"))
    return parser


def report(
    name: str, trial: Callable[..., Trial], settings: dict, args: argparse.Namespace
) -> None:
    """Print and plot the trials' evaluations. A failed run counts with all that it spent."""
    changes = (assignment.split("=") for assignment in args.set)
    settings = settings | {key: ast.literal_eval(value) for key, value in changes}
    trials = [trial(seed=args.first_seed + run, **settings) for run in range(args.runs)]
    spent = np.array([each.curve[-1][0] for each in trials])
    lower, median, upper = np.percentile(spent, [25, 50, 75])
    print(
        f"{name}: {sum(each.solved for each in trials)} of {len(trials)} solved; evaluations mean "
        f"{spent.mean():,.0f} +/- {spent.std() / len(spent) ** 0.5:,.0f}, median {median:,.0f}, "
        f"quartiles {lower:,.0f} to {upper:,.0f}, most {spent.max():,}; {settings}",
        flush=True,
    )
    args.out.mkdir(parents=True, exist_ok=True)
    _curves(name, trials, spent).savefig(args.out / f"{name}.png", dpi=130)


def _curves(name: str, trials: list[Trial], spent: np.ndarray) -> Figure:
    figure = Figure(figsize=(9, 3.5), layout="constrained")
    progress, solved = figure.subplots(1, 2, sharex=True)
    grid = np.linspace(0, spent.max(), 400)
    curves = [np.interp(grid, *np.transpose(each.curve)) for each in trials]
    lower, median, upper = np.percentile(curves, [25, 50, 75], axis=0)
    progress.plot(grid, median)
    progress.fill_between(grid, lower, upper, alpha=0.2, lw=0)
    progress.set(title=name, xlabel="evaluations", ylabel="best fitness: median and quartiles")
    ends = np.where([each.solved for each in trials], spent, np.inf)
    solved.plot(grid, (ends <= grid[:, None]).mean(axis=1))
    solved.set(xlabel="evaluations", ylabel="share of runs solved", ylim=(0, 1.02))
    return figure
