"""Measure how well the joystick task tracks its commands, and how fast its physics is.

`errors` launches a run with only the model and the limit, and tries its champion by
joystick_trial.py. `hints` leaves out each of the task's hints in turn. `speed` compares physics
steps a second with and without randomisation, and with mjbatch if --peers has it.
"""

import argparse
import json
import subprocess
import tempfile
from dataclasses import replace
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
from common import launched, print_machine, steps_per_second
from joystick_trial import tried

import evo
from evo_envs.robots.joystick import joystick

TASK = "evo/Joystick-v0"
EDITED = (
    *("opt.timestep", "opt.cone", "opt.impratio", "geom_condim"),
    *("geom_contype", "geom_conaffinity", "body_contype", "body_conaffinity"),
    *("actuator_gainprm", "actuator_biasprm"),
)


def errors(args: argparse.Namespace) -> None:
    for seed in args.seeds:
        out = args.out / f"{args.xml_file.stem}-{args.seconds}-{args.links or 'any'}-{seed}"
        flags = [f"--env-arg=xml_file={args.xml_file}", f"--time-limit={args.seconds}"]
        flags += [f"--links={args.links}"] * bool(args.links)
        report, seconds = launched(TASK, *flags, f"--seed={seed}", f"--out={out}")
        print(
            f"{out.name}: {tried(out, args.xml_file)}; {report['links']:,} links, "
            f"{report['env_steps']:,} steps, {seconds:.0f} s, {report['evaluator']}",
            flush=True,
        )
        if args.full:
            print(f"  with all its contacts: {tried(out, args.xml_file, is_full=True)}", flush=True)


def hints(args: argparse.Namespace) -> None:
    """Train for equal steps with all of the task's hints, and without each."""
    whole = joystick(xml_file=str(args.xml_file))
    for left_out in None, "mirror", "observe_privileged", "horizon":
        env = replace(whole, **{left_out: None}) if left_out else whole
        if left_out == "observe_privileged":
            env = replace(env, mirror=partial(mirror_without_privileged, whole))
        with tempfile.TemporaryDirectory() as out:
            budget = {"steps": args.steps, "seed": args.seeds[0], "test_episodes": 2}
            evo.evolve(env, out=out, progress=False, **budget)
            print(f"without {left_out or 'nothing'}: {tried(Path(out), args.xml_file)}", flush=True)


def mirror_without_privileged(whole: evo.CompiledEnv, seen: Any, action: Any) -> Any:
    privileged = whole.observe_privileged(whole.start(np.random.default_rng(0)))
    mirrored, action = whole.mirror(np.append(seen, privileged), action)
    return mirrored[: len(seen)], action


def speed(args: argparse.Namespace) -> None:
    """Time whole generations of `ga`, with the network, the rewards and the starts."""
    search = {"strategy": "ga", "population": 512, "episodes": 4, "finalist_episodes": 0}
    search |= {"validation_episodes": 4, "device": "cpu"}
    robot, paces = joystick(xml_file=str(args.xml_file)).robot, {}
    for name, randomise in ("randomised", True), ("nominal", False):
        keywords = {"xml_file": str(args.xml_file), "randomise": randomise}
        paces[name] = robot.frame_skip * steps_per_second(TASK, 8, env_kwargs=keywords, **search)
    if args.peers:
        # The peer has another MuJoCo, so it is told of the task's edits to the model.
        edits = {name: np.asarray(attrgetter(name)(robot.model)).tolist() for name in EDITED}
        peer = Path(__file__).with_name("peers") / "mjbatch_steps.py"
        command = [args.peers, peer, args.xml_file, str(robot.frame_skip), json.dumps(edits)]
        paces["mjbatch"] = float(subprocess.check_output(command))
    for name, pace in paces.items():
        ratio = paces["randomised"] / pace
        print(f"{name}: {pace:,.0f} physics steps/s; randomised is {ratio:.2f} times that")


def main() -> None:
    measures = {measure.__name__: measure for measure in (errors, hints, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("xml_file", type=Path)
    parser.add_argument("--seconds", type=int, default=240)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--steps", type=int, default=5_000_000, help="for hints")
    parser.add_argument("--links", type=int)
    parser.add_argument("--full", action="store_true", help="also try it with all its contacts")
    parser.add_argument("--out", type=Path, default=Path("runs/joystick"))
    parser.add_argument("--peers", help="a Python that has mjbatch, for speed")
    args = parser.parse_args()
    print_machine()
    measures[args.measure](args)


if __name__ == "__main__":
    main()
