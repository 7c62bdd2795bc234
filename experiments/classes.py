"""Measure users' classes, compiled as they are written: speed, agreement, launch and scores.

A task is a name in public_environments.py, or anything that `evolve run` takes.
"""

import argparse
import contextlib
import io
import os
import sys
import tempfile
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np
import public_environments
from common import bare_pace, launched, print_machine, steps_per_second

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

PUBLIC = list(public_environments.SOURCES)
CLASSIC = ["CartPole-v1", "Acrobot-v1", "MountainCar-v0", "MountainCarContinuous-v0", "Pendulum-v1"]
GA = {"strategy": "ga", "device": "cpu"}


def named(task):
    is_public = task in PUBLIC + public_environments.PACKAGED
    return f"{public_environments.__file__}:{task}" if is_public else task


def speed(args):
    """Compare whole generations of `ga` with the class alone in a Python loop."""
    from compiled_classes import spec_of

    ratios = []
    for task in args.tasks or PUBLIC:
        with contextlib.redirect_stdout(io.StringIO()):
            env = spec_of(named(task)).make()
        bare = bare_pace(env, 1)
        pace = steps_per_second(named(task), args.seconds, evaluator="compiled", **GA)
        ratios.append(pace / bare)
        print(
            f"{task}: {pace:,.0f} against {bare:,.0f} steps/s, {ratios[-1]:,.0f} times", flush=True
        )
    print(f"median {np.median(ratios):,.0f} times, from {min(ratios):,.1f} to {max(ratios):,.0f}")


def classic(args):
    """Compare Gymnasium's own classes, compiled, with the hand-written versions in envs/."""
    for task in args.tasks or CLASSIC:
        spec = gymnasium.spec(task)
        own = {"task": spec.entry_point, "max_steps": spec.max_episode_steps}
        measure = partial(steps_per_second, seconds=args.seconds, **GA)
        ratios = [measure(**own) / measure(task) for _ in range(args.rounds)]
        flags = "--strategy=ga", "--generations=1", f"--max-steps={spec.max_episode_steps}"
        with tempfile.TemporaryDirectory() as scratch:
            launches = [launched(name, *flags, cwd=scratch)[1] for name in (own["task"], task)]
        print(
            f"{task}: {np.median(ratios):.2f} of the built-in speed, of {np.round(ratios, 2)}; "
            "a run of one generation takes {:.1f} s against {:.1f}".format(*launches),
            flush=True,
        )


def agreement(args):
    """Compare 10,000 steps of random play in Python and in compiled code."""
    from compiled_classes import difference, opened

    for task in args.tasks or PUBLIC + public_environments.PACKAGED:
        with opened(named(task)) as own:
            found, evaluator = difference(own.evaluator, 10_000), own.evaluator
            kind = "float64" if evaluator.compiled.revision.is_precise else "float32"
            print(f"{task}: {found or 'no step differs'}, in {kind}", flush=True)


def launch(args):
    """Time a run of one generation, with compiling turned on and off."""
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
    """Give the default search a budget of time on each task."""
    with tempfile.TemporaryDirectory() as scratch:
        launched(named(args.tasks[0]), "--steps=5000", cwd=scratch)  # compiles the shared kernels
        for task in args.tasks:
            report, _ = launched(
                named(task), f"--time-limit={args.seconds}", "--seed=0", cwd=scratch
            )
            print(
                f"{task}: {report['score']:.5g} +/- {report['standard_error']:.2g}, "
                f"{report['env_steps']:,} steps, {report['evaluator']}, {report['links']} links, "
                f"baselines {report.get('baselines')}",
                flush=True,
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    measures = {each.__name__: each for each in (speed, classic, agreement, launch, scores)}
    parser.add_argument("measure", choices=measures)
    parser.add_argument("tasks", nargs="*")
    parser.add_argument("--seconds", type=float, default=3)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--folder", type=Path, help="of the public environments' repositories")
    parser.add_argument("--cold", action="store_true", help="launch with nothing in the cache")
    args = parser.parse_args()
    if args.folder:
        os.environ["PUBLIC_ENVIRONMENTS"] = str(args.folder.absolute())
    print_machine()
    measures[args.measure](args)


if __name__ == "__main__":
    main()
