"""The Pareto front of validation score against links, from which the champion is chosen."""

import math
from dataclasses import dataclass

import numpy as np

from ...arrays import Array
from ...errors import EvoError
from ...network.policy import Policy
from ..records import Score

ENOUGH_EPISODES = 32  # validation episodes needed to tell that a smaller network is as good
TOLERANCE = 0.01  # the share of the best score by which a smaller champion may fall short
_MOST_MEMBERS = 8


@dataclass(frozen=True, eq=False)
class Champion:
    """A validated network: the champion, or another member of the front."""

    policy: Policy
    validation: Score
    returns: Array | None = None  # of each validation episode; not for tables
    terms: Array | None = None  # [episode, reward term], if they have been measured

    @property
    def merit(self) -> tuple[int, float]:
        """The key by which networks compare: the episodes that did not fail, and then the score."""
        score = self.validation.score
        return (0, -math.inf) if math.isnan(score) else (self.validation.episodes, score)


Front = tuple[Champion, ...]  # from few links to many, each better than the last


def better_of(champion: Champion | None, challenger: Champion) -> Champion:
    """Return the network of higher merit. Raises EvoError if the only one has no score."""
    if champion and not challenger.merit > champion.merit:
        return champion
    if math.isnan(challenger.validation.score):
        raise EvoError(
            "the fittest network's fitness was NaN when scored again; check how it is computed"
        )
    return challenger


def front_among(networks: list[Champion]) -> Front:
    """Return the networks that beat all others of their size or less. A tie keeps the earlier."""
    front: list[Champion] = []
    by_merit = sorted(networks, key=lambda each: each.merit, reverse=True)
    for network in sorted(by_merit, key=lambda each: each.policy.links):
        if not front or network.merit > front[-1].merit:
            front.append(network)
    better_of(None, front[-1])  # which raises if even the best has no score
    return tuple(each for each in front if not math.isnan(each.validation.score))


def spread_out(front: Front, champion: Champion) -> Front:
    """Drop the members that are nearest in size to a larger one, until few are left."""
    members = list(front)
    while len(members) > _MOST_MEMBERS:
        gaps = np.diff(np.log1p([each.policy.links for each in members]))
        gaps[[each is champion for each in members[:-1]]] = np.inf
        del members[int(gaps.argmin())]
    return tuple(members)


def smallest_as_good(front: Front, first_score: float) -> list[Champion]:
    """List the members that are within the tolerance of the best, smallest first.

    The tolerance is a share of the best score, or of the gain since `first_score` if that is
    smaller, because a score may consist mostly of a constant such as an alive bonus.
    """
    best = front[-1].validation
    if best.episodes < ENOUGH_EPISODES:
        return [front[-1]]
    lowest = best.score - TOLERANCE * min(abs(best.score), max(best.score - first_score, 0))
    return [each for each in front if each.merit >= (best.episodes, lowest)]
