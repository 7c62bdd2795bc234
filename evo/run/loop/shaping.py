"""An opening: `cma` on the direct links alone, before the run's own strategy takes over."""

import copy
from dataclasses import dataclass, replace

import numpy as np

from ...arrays import Array
from ...search.search import Search
from ..records import Record, Score
from .stopping import has_stalled

# Of the wage and of the fine. The rest still rewards lasting longer.
_WITHHELD, _WAIVED = 0.99, 0.9
_HEAVY = 10  # a fine is this many times a typical step's reward, or more
_WORTHWHILE = 0.02  # of the progress so far


@dataclass(frozen=True)
class Opening:
    successor: Search  # as yet unasked
    wage: float = 0.0  # what a step pays before a network has done anything: the first, if positive
    fine: float = 0.0  # what an early end costs it, if that is heavy
    ended_at: int = 0  # the generations it took, once it is over

    def search(self) -> Search:
        later = self.successor
        return Search(
            **later.layout.sizes,
            population=min(max(8, later.size // 4), 64),
            strategy="cma",
            activations=later.activations,
            biases=later.layout.biased,
            seed=later.seed,
            device=later.device,
            direct=True,
            initial_weight_scale=0,
            initial_step=0.1,
        )

    def having_seen(self, rewards: Array, steps: Array) -> "Opening":
        """From the first rewards[..., step] of random networks' episodes of so many steps."""
        clock = np.arange(1, 1 + rewards.shape[-1])
        paid, last = rewards[clock <= steps[..., None]], rewards[clock == steps[..., None]]
        fine = -float(np.median(last)) if len(last) else 0
        is_heavy = fine > _HEAVY * np.median(np.abs(paid))
        return replace(
            self, wage=max(0.0, float(np.median(rewards[..., 0]))), fine=float(fine * is_heavy)
        )

    def unearned(self, steps: Array, max_steps: int) -> Array:
        """Of each genome's fitness. Paid for staying up, or fined for falling, it stands still."""
        wages, fines = _WITHHELD * self.wage * steps, _WAIVED * self.fine * (steps < max_steps)
        return (wages - fines).mean(axis=1)

    def has_stalled(self, history: list[Record], patience: int, validation: Score) -> bool:
        return has_stalled(history, 0, patience, validation.standard_error, _WORTHWHILE)

    def handed_over(self, generation: int) -> tuple["Opening", Search]:
        search = copy.copy(self.successor)
        search.generation = generation
        return replace(self, ended_at=generation), search
