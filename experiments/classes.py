"""Users' classes, compiled as they are written: their speed, agreement, launch and scores.

A task is a name in public_environments.py, or anything that `evolve run` takes.
"""

import argparse
import contextlib
import io
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np
import public_environments
from common import installed, launched, print_machine, steps_per_second

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

PUBLIC = list(public_environments.SOURCES)
CLASSIC = ["CartPole-v1", "Acrobot-v1", "MountainCar-v0", "MountainCarContinuous-v0", "Pendulum-v1"]
GA = {"strategy": "ga", "device": "cpu"}


def named(task):
    is_public = task in PUBLIC + public_environments.PACKAGED
    return f"{public_environments.__file__}:{task}" if is_public else task


def bare_pace(task, seconds):
    """Return the steps a second of the class alone, in a Python loop with actions drawn before."""
    from compiled_classes import spec_of

    with contextlib.redirect_stdout(io.StringIO()):
        env = spec_of(named(task)).make()
    actions = [env.action_space.sample() for _ in range(1000)]
    env.reset(seed=0)
    steps, began = 0, time.perf_counter()
    while time.perf_counter() - began < seconds:
        steps += 1
        if any(env.step(actions[steps % 1000])[2:4]) or not steps % 1000:
            env.reset()
    return steps / (time.perf_counter() - began)


def speed(args):
    """Whole generations of ga, beside the bare class."""
    ratios = []
    for task in args.tasks or PUBLIC:
        search = GA | {"evaluator": "compiled"}
        bare, pace = bare_pace(task, 1), steps_per_second(named(task), args.seconds, **search)
        ratios.append(pace / bare)
        print(
            f"{task}: {pace:,.0f} against {bare:,.0f} steps/s, {pace / bare:,.0f} times", flush=True
        )
    print(f"median {np.median(ratios):,.0f} times")


def classic(args):
    """Gymnasium's own classes, beside the hand-written twins."""
    for task in args.tasks or CLASSIC:
        spec = gymnasium.spec(task)
        own = {"task": spec.entry_point, "max_steps": spec.max_episode_steps}
        measure = partial(steps_per_second, seconds=args.seconds, **GA)
        ratios = [measure(**own) / measure(task) for _ in range(args.rounds)]
        flags = "--strategy=ga", "--generations=1", f"--max-steps={spec.max_episode_steps}"
        with tempfile.TemporaryDirectory() as scratch:
            launches = [launched(name, *flags, cwd=scratch)[1] for name in (own["task"], task)]
        print(
            f"{task}: {np.median(ratios):.2f} of the twin's speed, of {np.round(ratios, 2)}; "
            "a run of one generation takes {:.1f} s against {:.1f}".format(*launches),
            flush=True,
        )


def agreement(args):
    """10,000 steps of random play, in Python and in the kernel."""
    from compiled_classes import difference, opened

    for task in args.tasks or PUBLIC + public_environments.PACKAGED:
        with opened(named(task)) as own:
            found, evaluator = difference(own.evaluator, 10_000), own.evaluator
            kind = "float64" if evaluator.compiled.revision.is_precise else "float32"
            print(f"{task}: {found or 'no step differs'}, in {kind}", flush=True)


def launch(args):
    """The seconds to the end of a first generation, beside those with compiling turned off."""
    with tempfile.TemporaryDirectory() as scratch:
        for task in args.tasks:

            def seconds(*flags, task=task):
                cold = {"NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=scratch)} if args.cold else {}
                given = "--generations=1", "--set=test_episodes=2", "--seed=0", *flags
                return launched(named(task), *given, cwd=scratch, env=os.environ | cold)[1]

            pairs = [(seconds(), seconds("--evaluator=gymnasium")) for _ in range(args.rounds)]
            print(
                f"{task}:", "{:.1f} s against {:.1f}".format(*np.median(pairs, axis=0)), flush=True
            )


def scores(args):
    """What a default run reaches in a given time or steps, beside an earlier commit's."""
    budget = f"--steps={args.steps}" if args.steps else f"--time-limit={args.seconds}"
    with tempfile.TemporaryDirectory() as scratch:
        versions = {"now": installed(None, Path(scratch, "now"))}
        if args.commit:
            versions[args.commit] = installed(args.commit, Path(scratch, "then"))
        for variables in versions.values():
            paths = variables["PYTHONPATH"], os.environ.get("PYTHONPATH", "")
            variables["PYTHONPATH"] = os.pathsep.join(paths)
            # This fills the cache of kernels.
            launched(named(args.tasks[0]), "--steps=5000", cwd=scratch, env=variables)
        for task in args.tasks:
            for version, variables in versions.items():
                try:
                    report, _ = launched(
                        named(task), budget, "--seed=0", cwd=scratch, env=variables
                    )
                except subprocess.CalledProcessError as error:
                    print(f"{task}, {version}: {error.stderr.splitlines()[-1]}", flush=True)
                    continue
                print(
                    f"{task}, {version}: {report['score']:.5g} +/- {report['standard_error']:.2g}, "
                    f"{report['env_steps']:,} steps, {report['evaluator']}, {report.get('links')} "
                    f"links, baselines {report.get('baselines')}",
                    flush=True,
                )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    measures = {each.__name__: each for each in (speed, classic, agreement, launch, scores)}
    parser.add_argument("measure", choices=measures)
    parser.add_argument("tasks", nargs="*")
    parser.add_argument("--seconds", type=float, default=3)
    parser.add_argument("--steps", type=int, help="for scores, in place of --seconds")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--commit", help="to set scores beside")
    parser.add_argument("--cold", action="store_true", help="launch with nothing in the cache")
    args = parser.parse_args()
    print_machine()
    measures[args.measure](args)


if __name__ == "__main__":
    main()
