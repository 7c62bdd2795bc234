"""Learners start from the champion and are cut ever further, to find the smallest that will do.

They train on after each cut. The front keeps what they score at each size, so nothing is lost when
they are at last too small for the task.
"""

from typing import Any

import numpy as np

from ....arrays import Array
from ....network.population import Population
from ....storage import Arrays
from ...config.plan import Phase
from ..judge import Judge
from .learning import Learning
from .method import Generation

_SHARE_KEPT = 0.75  # of the links, at each cut
_RECOVERY = 4  # generations, after which a cut is followed by the next even if it has failed
_FAILED_CUTS = 5  # in a row, which end the phase


class Shrinking(Learning):
    def taken_over(self, state: Arrays, earlier: Phase, judge: Judge[Any]) -> Arrays:
        assert judge.champion
        return self.strategy.inherit(judge.network_of(judge.champion.policy))

    def is_unfinished(self, state: Arrays) -> bool:
        return bool(state["unmatched"][0] < _FAILED_CUTS * _RECOVERY)

    def _budgets(
        self, generation: Generation, state: Arrays, learners: Arrays, steps: int
    ) -> Array:
        links = self.device.to_host(Population(self.layout, learners["actor"], self.device).links)
        fewest = self.plan.fewest_links
        is_matched = max(generation.judge.champion.policy.links, fewest + 1) <= links.max()
        state["unmatched"] = np.array([0]) if is_matched else state["unmatched"] + 1
        is_due = state["unmatched"][0] % _RECOVERY == 0
        budgets: Array = np.maximum(links * (_SHARE_KEPT if is_due else 1), fewest)
        return budgets
