"""Measure the default search of learners: how small its champions get, and what each part buys.

`links` gives each task a budget of links, and `defaults` gives no flags. `ablation` compares the
default with one dense learner at equal steps, and `phases` with itself less one phase. `pace`
compares a whole run in Python with a bare environment. Other flags go to the runs of `links`.
"""

import argparse
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from common import bare_pace, compile_robot, launched, print_machine, read_csv
from solve import fresh_score

import evo

BUDGETS = {
    "Hopper-v5": ["--links=80", "--time-limit=60"],
    "Walker2d-v5": ["--links=300", "--time-limit=60"],
    "HalfCheetah-v5": ["--links=300", "--time-limit=120"],
    "Ant-v5": ["--links=1000", "--time-limit=300"],
    "Humanoid-v5": ["--time-limit=280"],
    "LunarLander-v3": ["--links=30", "--steps=1000000"],
    "Pendulum-v1": ["--links=20", "--time-limit=13"],
}
ROBOTS = "Hopper-v5", "Walker2d-v5", "HalfCheetah-v5"
EQUAL_STEPS = dict.fromkeys(ROBOTS, 40_000_000) | {"LunarLander-v3": 600_000}
DENSE = "--strategy=ppo", "--population=1", "--links=1000000"
WITHOUT = {  # a task, its flags, and the flags that take a phase away
    "polishing": ("Pendulum-v1", ["--set=test_episodes=1000"], ["--set=polish_after=0"]),
    "takeover": (
        "MountainCar-v0",
        ["--evaluator=gymnasium", "--steps=3000000"],
        ["--set=evolve_after=0"],
    ),
    "warm-start": ("Swimmer-v5", ["--steps=25000000"], ["--set=opening=0"]),
}


def run(task: str, *flags: str, out: Path | None = None) -> dict[str, Any]:
    """Return a run's report, with its seconds from launch and its second half's steps a second."""
    with tempfile.TemporaryDirectory() as scratch:
        out = out or Path(scratch)
        report, seconds = launched(task, "--device=cpu", f"--out={out}", *flags)
        history = read_csv(out / "history.csv")
        if task == "Pendulum-v1":  # its own test has a standard error of 8
            report["score"] = fresh_score(task, evo.load(out), 1000)
    later = history[history["seconds"] >= history["seconds"][-1] / 2]
    pace = np.ptp(later["env_steps"]) / max(np.ptp(later["seconds"]), 1e-9)
    return report | {"seconds": seconds, "pace": pace}


def show(label: str, reports: list[dict[str, Any]], *names: str) -> None:
    """Print each figure's median, and then its value for each seed."""
    columns = ((name, [report[name] for report in reports]) for name in names)
    parts = (
        f"{n} {np.median(own):.5g} ({', '.join(f'{v:.5g}' for v in own)})" for n, own in columns
    )
    print(f"{label}: {'; '.join(parts)}", flush=True)


def compile_for(task: str) -> None:
    if task.endswith("-v5"):
        compile_robot(task, "--device=cpu")
    else:
        run(task, "--generations=110" if task == "Pendulum-v1" else "--steps=5000")


def links(args: argparse.Namespace) -> None:
    for task in args.names or BUDGETS:
        compile_for(task)
        flags = [*BUDGETS[task], *args.further]
        reports = [
            run(task, *flags, f"--seed={seed}", out=args.out and args.out / f"{task}-{seed}")
            for seed in args.seeds
        ]
        show(f"{task} {' '.join(flags)}", reports, "score", "links", "seconds", "env_steps")


def defaults(args: argparse.Namespace) -> None:
    for task in args.names or ROBOTS:
        compile_for(task)
        reports = [run(task, f"--seed={seed}") for seed in args.seeds]
        show(task, reports, "score", "links", "seconds")


def in_pairs(task: str, seeds: list[int], variants: dict[str, list[str]]) -> None:
    """Run each variant on each seed, two at a time. Workers never change a result."""
    with ThreadPoolExecutor(2) as pool:
        started = {
            label: [pool.submit(run, task, *flags, "--workers=1", f"--seed={s}") for s in seeds]
            for label, flags in variants.items()
        }
        for label, runs in started.items():
            show(f"{task}, {label}", [each.result() for each in runs], "score", "links")


def ablation(args: argparse.Namespace) -> None:
    for task in args.names or EQUAL_STEPS:
        steps = f"--steps={EQUAL_STEPS[task]}"
        in_pairs(task, args.seeds, {"the default": [steps], "one dense learner": [steps, *DENSE]})


def phases(args: argparse.Namespace) -> None:
    for name in args.names or WITHOUT:
        task, flags, without = WITHOUT[name]
        variants = {"the default": flags, " ".join(without): [*flags, *without]}
        in_pairs(task, args.seeds, variants)


def pace(args: argparse.Namespace) -> None:
    """Compare a run's steps a second, from launch to exit, with a bare environment's."""
    task, reports = "LunarLander-v3", []
    compile_for(task)
    for seed in args.seeds:
        report = run(task, "--steps=600000", f"--seed={seed}")
        bare = bare_pace(gymnasium.make(task), 3)
        whole = report["env_steps"] / report["seconds"]
        reports.append(report | {"whole run": whole / bare, "second half": report["pace"] / bare})
    show(f"{task} in 600,000 steps", reports, "score", "links", "whole run", "second half")


def main() -> None:
    measures = {each.__name__: each for each in (links, defaults, ablation, phases, pace)}
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--out", type=Path, help="a folder in which to keep the runs of links")
    args, further = parser.parse_known_args()
    if further and args.measure != "links":
        parser.error(f"unrecognized arguments: {' '.join(further)}")
    args.further = further
    print_machine()
    measures[args.measure](args)


if __name__ == "__main__":
    main()
