"""Check whether published models compile as they are, and compare their steps with MuJoCo's.

Give it MJCF files, such as Menagerie's, or a folder of them. Each robot starts in its standing pose
with random speeds, and plays random controls. A step's error is the largest in `qpos`, `qvel` and
`act`, over their largest entry or 1.
"""

import argparse
import sys
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from common import print_machine
from gymnasium.spaces import Box

import evo

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "physics"))
from step_errors import errors_in_random_play


def flailing(robot: evo.Robot) -> evo.CompiledEnv:
    model, pose = robot.model, robot.standing_pose
    low, high = np.where(model.actuator_ctrllimited[:, None], model.actuator_ctrlrange, [-1, 1]).T

    def observe(state: Any) -> Any:
        return np.concatenate([state.qpos, state.qvel, state.act])

    def step(state: Any, action: Any) -> tuple[Any, float, bool]:
        return robot.step(state, (low + high + action * (high - low)) / 2), 0.0, False

    return evo.CompiledEnv(
        start=lambda random: robot.start(pose, random.normal(0, 1, model.nv)),
        observe=observe,
        step=step,
        observation_space=Box(-np.inf, np.inf, observe(robot.start()).shape),
        action_space=Box(-1, 1, (model.nu,)),
        max_steps=200,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--steps", type=int, default=2000)
    parser.add_argument("--frame-skip", type=int, default=2)
    parser.add_argument("--feet-only", action="store_true")
    args = parser.parse_args()
    print_machine()
    listed = (sorted(path.glob("*.xml")) if path.is_dir() else [path] for path in args.models)
    for file in chain.from_iterable(listed):
        verdict = evo.check(file, env_kwargs={"feet_only": args.feet_only})
        if not verdict.compiled:
            print(
                f"{file.name}: does not compile", *(x.remedy for x in verdict.obstacles), sep="\n  "
            )
            continue
        robot = evo.Robot(file, args.frame_skip, feet_only=args.feet_only)
        errors = errors_in_random_play(flailing(robot), args.steps)
        print(
            f"{file.name}: compiles; median step error {np.median(errors):.1e}, "
            f"and {np.mean(errors > 1e-3):.1%} of steps over 1e-3",
            flush=True,
        )


if __name__ == "__main__":
    main()
