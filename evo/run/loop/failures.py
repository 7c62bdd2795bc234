"""Episodes that end in NaN or infinity. A rare one fails its network; common ones end the run."""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ...errors import EvoError
from ...kernels.device import Outcome
from ...tasks.task import Seeds, Task

_COMMON_SHARE, _FEWEST_SEEDS = 0.05, 3


class Failures(NamedTuple):
    """Running totals of failures. A seed may fail every network at once, so seeds are counted."""

    episodes: int = 0  # the number of failed episodes, in any part of the run
    seeds: int = 0  # the number of seeds on which generations were scored
    failed_seeds: float = 0  # the sum, over those seeds, of the share of networks that failed

    def after_scoring(self, failed: int, networks: int, seeds: int) -> "Failures":
        return Failures(self.episodes, self.seeds + seeds, self.failed_seeds + failed / networks)

    @property
    def are_common(self) -> bool:
        return self.failed_seeds >= max(_FEWEST_SEEDS, _COMMON_SHARE * self.seeds)


def first_failed_seed(failed: Array, seeds: Seeds) -> int:
    return seeds[int(failed.any(axis=0).argmax())]


def too_many_failures(task: Task, failed: Array, seeds: Seeds) -> EvoError:
    return EvoError(
        f"the environment fails too often, as when reset with seed "
        f"{first_failed_seed(failed, seeds)}: {task.evaluator.last_failure or task.failure_causes}"
    )


def with_finite_recordings(outcome: Outcome) -> Outcome:
    """Replace NaN and infinity by 0, so that learners can use the steps before a failure."""
    inputs, rewards = (np.where(np.isfinite(a), a, 0) for a in (outcome.inputs, outcome.rewards))
    return outcome._replace(inputs=inputs, rewards=rewards, steps=np.maximum(outcome.steps, 1))


def without_hopeless_episodes(outcome: Outcome, failed: Array) -> Outcome:
    """Drop the episodes that every network failed, since they tell no two networks apart."""
    kept = ~failed.all(axis=0)
    return Outcome(*(array[:, kept] for array in outcome))
