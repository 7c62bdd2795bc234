"""Two networks that are scored side by side for some generations, to see which is better."""

import math
from typing import NamedTuple

import numpy as np

from ..arrays import Array

# The standard errors by which a challenger must lead, after each generation of a race.
_STANDARD_ERRORS = None, None, 2.5, 2.5, 2, 2, 2, 2, 2, 1
_REMEMBERED, _LATELY = 30, 10  # generations


class Race(NamedTuple):
    """A champion and its challenger.

    The score that made a network a challenger was partly luck, so only later ones count. They are
    compared in pairs, which cancels whatever a generation's scores have in common.
    """

    genomes: Array = np.zeros(0)  # the champion's and the challenger's, once the race has begun
    # [generation, 3] since the challenger entered: champion's score, challenger's score, median
    scores: Array = np.zeros((0, 3))
    record: Array = np.zeros((0, 2))  # [generation, 2]: the champion's recent scores, and medians

    @property
    def is_overtaken(self) -> bool:
        """Whether the population has moved on, and lately scores better than the champion."""
        own, median = self.record[-_LATELY:].sum(axis=0)
        return bool(own < median)

    def after(self, scores: Array, newcomer: Array, clear_lead: float) -> "Race":
        """Return the race after one more row of `scores`. At least one racer's must be finite.

        If the race is decided, `newcomer` challenges the winner. A `clear_lead` decides it at once.
        """
        champion, challenger = self.genomes
        rows = np.vstack([self.scores, scores])
        record = np.vstack([self.record, scores[::2]])[-_REMEMBERED:]
        if not np.isfinite(scores[1]):
            return Race(np.stack([champion, newcomer]), record=record)
        leads = rows[:, 1] - rows[:, 0]
        if not np.isfinite(scores[0]) or _is_decisive(leads, clear_lead):
            return Race(np.stack([challenger, newcomer]), record=rows[:, 1:])
        if leads.mean() < 0 or len(leads) == len(_STANDARD_ERRORS):
            return Race(np.stack([champion, newcomer]), record=record)
        return Race(self.genomes, rows, record)


def _is_decisive(leads: Array, clear_lead: float) -> bool:
    """Return whether a challenger's leads, one for each generation, are too large to be luck."""
    total, needed = leads.sum() / math.sqrt(len(leads)), _STANDARD_ERRORS[len(leads) - 1]
    return bool(total > clear_lead or (needed and total > needed * leads.std(ddof=1)))
