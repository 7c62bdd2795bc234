"""Which episodes are played for what. Training, validation and test episodes never overlap."""

import math
from collections.abc import Callable
from typing import Literal

import numpy as np

from ...kernels.device import Device, Outcome
from ...kernels.draws import stream
from ...network.policy import Policy
from ...network.population import Population
from ...tasks.task import Task, played
from ...tasks.traits import Kind
from ..records import MatchScore, Score
from .failures import first_failed_seed, too_many_failures

Purpose = Literal["warm-up", "training", "validation", "test"]
_PURPOSES: tuple[Purpose, ...] = ("warm-up", "training", "validation", "test")
_AGREEMENT = 0.03


def episode_seeds(seed: int, purpose: Purpose, count: int, generation: int = 0) -> range:
    """Seeds below 2**31, whose remainder modulo four tells their purpose."""
    first = 4 * (int(stream(seed, purpose, generation)) % 2**28) + _PURPOSES.index(purpose)
    return range(first, first + 4 * count, 4)


def held_out_score(
    task: Task,
    policy: Policy,
    seed: int,
    episodes: int,
    device: Device,
    note: Callable[[str], None],
) -> tuple[Score, int]:
    """Also the episodes that were played. Those that fail are left out, with a note."""
    alone = Population._of(policy.genome, policy.layout, device)
    seeds = episode_seeds(seed, "test", episodes)
    outcome = played(task.test_evaluator.test, alone, policy.interface, seeds)
    returns = device.to_host(outcome.returns)
    if returns.size < episodes:
        note(f"the time limit left room for {returns.size:,} of the {episodes:,} test episodes")
    if (failed := ~np.isfinite(returns)).any():
        if failed.mean() > 1 / 2 and task.traits.kind is Kind.ENVIRONMENT:
            raise too_many_failures(task, failed, seeds)
        note(
            f"warning: {failed.sum():,} of the {failed.size:,} test episodes gave NaN or infinity, "
            f"the first with seed {first_failed_seed(failed, seeds)}; the score leaves them out"
        )
    if task.traits.has_rivals:
        return match_score(outcome, device), returns.size
    return Score.of(returns), returns.size


def match_score(outcome: Outcome, device: Device) -> MatchScore:
    """The other's return is a descriptor, and so float32."""
    returns, others = device.to_host(outcome.returns), device.to_host(outcome.descriptors)[..., -1]
    return MatchScore.against(returns.astype(np.float32), others)


def is_validation(seed: int) -> bool:
    return _PURPOSES[seed % 4] == "validation"


def compare_with_compiled(
    real: Score,
    task: Task,
    policy: Policy,
    seed: int,
    episodes: int,
    device: Device,
    note: Callable[[str], None],
) -> None:
    """Evolution is good at finding a simulator's flaws, so the same episodes are played in both."""
    alone = Population._of(policy.genome, policy.layout, device)
    outcome = played(
        task.evaluator.play, alone, policy.interface, episode_seeds(seed, "test", episodes)
    )
    compiled = Score.of(device.to_host(outcome.returns))
    noise = 3 * math.hypot(real.standard_error, compiled.standard_error)
    is_close = abs(compiled.score - real.score) <= max(_AGREEMENT * abs(real.score), noise)
    if episodes > 1 and not is_close:  # contact is chaotic, so one episode shows nothing
        note(
            f"warning: the champion scores {compiled.score:.5g} in the compiled physics but "
            f"{real.score:.5g} in MuJoCo, so it may lean on a flaw; to go on in MuJoCo, use --from "
            "with --evaluator gymnasium"
        )
