"""Solve double pole balancing by `cma`, with or without velocities, through ask and tell.

The physics is that of evo/DoublePole-v0, in float64. Without velocities, a solution must also
balance for 100,000 steps, and then for 1,000 from 200 of 625 other starts. Each generation's winner
takes those two tests if it lasted, and each test counts as one more evaluation.
"""

import itertools
import math

import numba
import numpy as np
from numba.extending import register_jitable
from trials import Trial, parser_for, report

import evo
from evo_envs import double_pole, double_pole_no_velocity

COMMON = {"strategy": "cma", "hidden": 0, "biases": False}
WITH_VELOCITIES = COMMON | {"memory": 0, "population": 12, "initial_step": 1, "restart_after": 20}
WITHOUT = COMMON | {"memory": 3, "population": 12, "restart_after": 25, "restart_gain": 0.01}
BUDGET, LONG, SHORT, ENOUGH = 100_000, 100_000, 1000, 200
RANGES = np.array([4.8, 2, 0.17, 2, 0.17, 2])  # the inputs are divided by these
START = double_pole.start(None)
_LIMITS = 2.16, 1.35, math.radians(3.6), math.radians(8.6)
OTHER_STARTS = [
    (*(share * limit for share, limit in zip(shares, _LIMITS, strict=True)), 0.0, 0.0)
    for shares in itertools.product([-0.9, -0.5, 0, 0.5, 0.9], repeat=4)
]

for helper in ("pole", "rates", "moved", "integrated", "step"):
    register_jitable(getattr(double_pole, helper))


@numba.njit
def play(weights: np.ndarray, seen: np.ndarray, state: tuple, steps: int) -> tuple[int, float]:
    """Return the steps that a network with no hidden nodes lasts, and its damping fitness."""
    inputs, outputs = np.zeros(len(weights)), np.zeros(weights.shape[1])
    motion, lasted, fallen = np.zeros(double_pole_no_velocity.WINDOW), 0, False
    while lasted < steps and not fallen:
        for place, part in enumerate(seen):
            inputs[place] = state[part] / RANGES[part]
        for output in range(len(outputs)):
            total = 0.0
            for source in range(len(inputs)):
                total += inputs[source] * weights[source, output]
            outputs[output] = math.tanh(total)
        for cell in range(1, len(outputs)):
            inputs[len(seen) + cell - 1] = outputs[cell]
        state, _, fallen = double_pole.step(state, (outputs[0],))
        motion[lasted % len(motion)] = abs(state[0]) + abs(state[1]) + abs(state[2]) + abs(state[3])
        lasted += 1
    damping = 0.75 / motion.sum() if lasted >= len(motion) else 0
    return lasted - fallen, 0.1 * lasted / SHORT + 0.9 * damping


def generalises(weights: np.ndarray, seen: np.ndarray) -> bool:
    counts = {True: 0, False: 0}
    for start in OTHER_STARTS:
        counts[play(weights, seen, start, SHORT)[0] == SHORT] += 1
        if counts[True] == ENOUGH or counts[False] > len(OTHER_STARTS) - ENOUGH:
            break
    return counts[True] == ENOUGH


def trial(memory: int, **settings) -> Trial:
    seen = np.array([0, 2, 4] if memory else range(6))
    search = evo.Search(len(seen) + memory, 1 + memory, **settings)
    evaluations, curve, solved = 0, [], False
    while not solved and evaluations < BUDGET:
        networks = search.ask().weights
        steps, damping = np.transpose(
            [play(w, seen, START, SHORT if memory else LONG) for w in networks]
        )
        search.tell(damping if memory else steps)
        evaluations += len(networks)
        solved, winner = steps.max() == LONG, damping[:-1].argmax()  # the last is no new sample
        if memory and steps[winner] == SHORT:
            evaluations += 1
            if play(networks[winner], seen, START, LONG)[0] == LONG:
                evaluations += 1
                solved = generalises(networks[winner], seen)
        curve.append((evaluations, search.best_fitness))
    return Trial(solved, curve)


if __name__ == "__main__":
    parser = parser_for(__doc__, runs=50)
    parser.add_argument("--no-velocity", action="store_true")
    args = parser.parse_args()
    name = "double-pole" + "-no-velocity" * args.no_velocity
    report(name, trial, WITHOUT if args.no_velocity else WITH_VELOCITIES, args)
