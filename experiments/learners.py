"""The default search of learners: tiny champions, speed, and what each part of it buys.

`links` gives a budget of links and of time. `beside COMMIT` runs no flags here and on an earlier
commit, in turn. `ablation` sets the default beside one dense learner, at equal steps, and `phases`
sets it beside itself without one of its phases. `pace` compares a whole run in Python with a bare
environment, and `cluster` checks learners on Dask.
"""

import argparse
import resource
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import psutil
from common import evolve_briefly, installed, launched, print_machine
from solve import fresh_score

import evo

BUDGETS = {
    "Hopper-v5": ["--links=80", "--time-limit=60"],
    "Walker2d-v5": ["--links=300", "--time-limit=60"],
    "HalfCheetah-v5": ["--links=300", "--time-limit=120"],
    "Ant-v5": ["--links=1000", "--time-limit=300"],
    "LunarLander-v3": ["--links=30", "--steps=1000000"],
    "Pendulum-v1": ["--links=20", "--time-limit=13"],
}
ROBOTS = "Hopper-v5", "Walker2d-v5", "HalfCheetah-v5"
EQUAL_STEPS = dict.fromkeys(ROBOTS, 40_000_000) | {"LunarLander-v3": 600_000}
DENSE = "--strategy=ppo", "--population=1", "--links=1000000"
WITHOUT = {  # a task, its flags, and those that take a phase away or put an older search in place
    "polishing": ("Pendulum-v1", ["--set=test_episodes=1000"], ["--set=polish_after=0"]),
    "takeover": (
        "MountainCar-v0",
        ["--evaluator=gymnasium", "--steps=3000000"],
        ["--set=evolve_after=0"],
    ),
    "warm-start": ("Swimmer-v5", ["--steps=25000000"], ["--set=opening=0"]),
    "EnvPool": (
        "LunarLander-v3",
        ["--evaluator=envpool", "--time-limit=30"],
        ["--strategy=ga", "--set=tune_every=8"],
    ),
}


def run(task: str, *flags: str, **options: Any) -> dict[str, Any]:
    """Return a run's report, with its seconds from launch and its last steps per second."""
    with tempfile.TemporaryDirectory() as out:
        report, seconds = launched(
            task, "--device=cpu", f"--out={out}/run", *flags, cwd=out, **options
        )
        history = np.genfromtxt(f"{out}/run/history.csv", delimiter=",", names=True, ndmin=1)
        if task == "Pendulum-v1":  # its own test has a standard error of 8
            report["score"] = fresh_score(task, evo.load(f"{out}/run"), 1000)
    later = history[history["seconds"] >= history["seconds"][-1] / 2]
    pace = np.ptp(later["env_steps"]) / max(np.ptp(later["seconds"]), 1e-9)
    return report | {"seconds": seconds, "pace": pace, "history": history}


def show(label: str, reports: list[dict[str, Any]], *names: str) -> None:
    """Print each figure's median, and then its value for each seed."""
    columns = ((name, [report[name] for report in reports]) for name in names)
    parts = (
        f"{n} {np.median(own):.5g} ({', '.join(f'{v:.5g}' for v in own)})" for n, own in columns
    )
    print(f"{label}: {'; '.join(parts)}", flush=True)


def compile_for(task: str, **options: Any) -> None:
    if task.endswith("-v5"):
        brief = "--set=opening=1", "--generations=5", "--set=test_episodes=1"
        run(task, *brief, "--stop-at=inf", **options)
    else:
        run(task, "--generations=110" if task == "Pendulum-v1" else "--steps=5000", **options)


def links(args: argparse.Namespace) -> None:
    for task in args.names or BUDGETS:
        compile_for(task)
        reports = [run(task, *BUDGETS[task], f"--seed={seed}") for seed in args.seeds]
        show(f"{task} {' '.join(BUDGETS[task])}", reports, "score", "links", "seconds", "env_steps")


def beside(args: argparse.Namespace) -> None:
    commit, *tasks = args.names
    with tempfile.TemporaryDirectory() as scratch:
        versions = {
            name: installed(name or None, Path(scratch, f"v{name}")) for name in ("", commit)
        }
        for task in tasks or ROBOTS:
            for variables in versions.values():
                compile_for(task, env=variables)
            rounds = [
                [run(task, f"--seed={seed}", env=each) for each in versions.values()]
                for seed in args.seeds
            ]
            for name, reports in zip(versions, zip(*rounds, strict=True), strict=True):
                show(f"{task}, {name or 'now'}", list(reports), "score", "links", "seconds")
            goal = np.median([old["score"] for _, old in rounds])
            reached = [on_reaching(goal, new) for new, _ in rounds]
            show(f"{task}, on first validating at {goal:.5g}", reached, "links", "seconds")
            if task == "HalfCheetah-v5":  # its runs end too soon to show the pace of training
                compare_training(task, args.seeds, list(versions.values()))


def on_reaching(score: float, report: dict[str, Any]) -> dict[str, float]:
    """Return the champion's links at that point, and the seconds with those of launch and test."""
    history = report["history"]
    if not len(rows := history[history["validation"] >= score]):
        return {"links": np.inf, "seconds": np.inf}
    later = history["seconds"][-1] - rows["seconds"][0]
    return {"links": rows["links"][0], "seconds": report["seconds"] - later}


def compare_training(task: str, seeds: list[int], versions: list[dict[str, str]]) -> None:
    flags = "--strategy=ppo", "--time-limit=20", "--set=test_episodes=2"
    paces = [
        [run(task, *flags, f"--seed={s}", env=each)["pace"] for each in versions] for s in seeds
    ]
    new, old = np.transpose(paces).round()
    print(f"{task} trains at {new} against {old} steps/s: {np.median(new / old):.2f} times")


def in_pairs(task: str, seeds: list[int], variants: dict[str, list[str]], cores: int) -> None:
    """Run each variant on each seed, so many at a time. Workers never change a result."""
    with ThreadPoolExecutor(cores) as pool:
        own = ["--workers=1"] * (cores > 1)
        started = {
            label: [pool.submit(run, task, *flags, *own, f"--seed={seed}") for seed in seeds]
            for label, flags in variants.items()
        }
        for label, runs in started.items():
            show(f"{task}, {label}", [each.result() for each in runs], "score", "links")


def ablation(args: argparse.Namespace) -> None:
    for task in args.names or EQUAL_STEPS:
        steps = f"--steps={EQUAL_STEPS[task]}"
        in_pairs(
            task, args.seeds, {"the default": [steps], "one dense learner": [steps, *DENSE]}, 2
        )


def phases(args: argparse.Namespace) -> None:
    for name in args.names or WITHOUT:
        task, flags, without = WITHOUT[name]
        is_timed = any("time-limit" in flag for flag in flags)
        variants = {"the default": flags, " ".join(without): [*flags, *without]}
        in_pairs(task, args.seeds, variants, 1 if is_timed else 2)


def pace(args: argparse.Namespace) -> None:
    """The bare environment takes random actions. A run counts from its launch to its exit."""
    task, reports = "LunarLander-v3", []
    compile_for(task)
    for seed in args.seeds:
        report, env = run(task, "--steps=600000", f"--seed={seed}"), gymnasium.make(task)
        env.reset(seed=seed)
        actions, began = (
            np.random.default_rng(seed).integers(4, size=50_000).tolist(),
            time.perf_counter(),
        )
        for action in actions:
            if any(env.step(action)[2:4]):
                env.reset()
        bare = len(actions) / (time.perf_counter() - began)
        whole = report["env_steps"] / report["seconds"]
        reports.append(report | {"whole run": whole / bare, "second half": report["pace"] / bare})
    show(f"{task} in 600,000 steps", reports, "score", "links", "whole run", "second half")


def cluster(args: argparse.Namespace) -> None:
    from cluster_common import Cluster

    def seconds_of(process: psutil.Process) -> float:
        times = [each.cpu_times() for each in (process, *process.children(recursive=True))]
        return sum(sum(own[:4]) for own in times)

    for task, generations in {"Hopper-v5": 16, "LunarLander-v3": 30}.items():
        settings = {"population": 8, "generations": generations, "opening": 0, "test_episodes": 2}
        settings |= {"stop_at": np.inf, "device": "cpu"}
        here = [evolve_briefly(task, workers=count, **settings) for count in (1, 3)]
        with Cluster(workers=2) as dask:
            processes = [psutil.Process(each.pid) for each in (dask.scheduler, *dask.workers)]
            before, own = sum(map(seconds_of, processes)), cpu_seconds()
            there = evolve_briefly(task, scheduler=dask.address, workers=1, **settings)
            driver, others = cpu_seconds() - own, sum(map(seconds_of, processes)) - before
        outcomes = {
            (r.policy.genome.tobytes(), *(row[:-1] for row in r.history)) for r in (*here, there)
        }
        same = "identical" if len(outcomes) == 1 else "DIFFERENT"
        print(f"{task}: {same}; the driver took {driver / (driver + others):.1%} of the CPU time")


def cpu_seconds() -> float:
    """Return those of this process, and of its children that have ended."""
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def main() -> None:
    measures = {each.__name__: each for each in (links, beside, ablation, phases, pace, cluster)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    args = parser.parse_args()
    print_machine()
    measures[args.measure](args)


if __name__ == "__main__":
    main()
