"""The rewards that an environment pays for survival alone, which a phase may leave out."""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ..config.plan import RewardShaping

_HEAVY = 10  # a termination penalty is this many times a typical step's reward, or more


class SurvivalRewards(NamedTuple):
    """An environment's alive bonus and termination penalty, as the warm-up measures them."""

    alive_bonus: float = 0.0  # the reward of a first step, if positive
    termination_penalty: float = 0.0

    @classmethod
    def measured(cls, rewards: Array, steps: Array) -> "SurvivalRewards":
        """Estimate the bonus and the penalty from rewards[..., step] and episodes' `steps`."""
        clock = np.arange(1, 1 + rewards.shape[-1])
        paid, last = rewards[clock <= steps[..., None]], rewards[clock == steps[..., None]]
        penalty = -float(np.median(last)) if len(last) else 0
        is_heavy = penalty > _HEAVY * np.median(np.abs(paid))
        return cls(max(0.0, float(np.median(rewards[..., 0]))), float(penalty * is_heavy))

    def left_out(self, shaping: RewardShaping, steps: Array, max_steps: int) -> Array:
        """Return what to subtract from each genome's fitness, given its steps[genome, episode]."""
        bonuses = shaping.bonus_fraction * self.alive_bonus * steps
        penalties = shaping.penalty_fraction * self.termination_penalty * (steps < max_steps)
        means: Array = (bonuses - penalties).mean(axis=1)
        return means
