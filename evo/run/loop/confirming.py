"""Decide whether fine-tuning has really improved a champion that the user already had."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from ...network.policy import Policy
from ..records import Score

if TYPE_CHECKING:
    from .evolution import Champion

_STANDARD_ERRORS = 2


def confirmed(
    challenger: "Champion", incumbent: "Champion", lead: Callable[[Policy, Policy], Score]
) -> "Champion":
    """Return the challenger, which has validated better, only if its lead is more than noise.

    Fine-tuning a good network often gives one that is slightly worse, and one of those soon
    validates better by luck. A rejected network is still trained further, so small gains add up.
    """
    is_same = np.array_equal(challenger.policy.genome, incumbent.policy.genome)
    if is_same or challenger.validation.episodes > incumbent.validation.episodes:  # fewer failed
        return challenger
    gain = lead(challenger.policy, incumbent.policy)
    return challenger if gain.score > _STANDARD_ERRORS * gain.standard_error else incumbent
