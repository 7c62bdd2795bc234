"""The networks that play the opponent in a two-player game."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..compiler.abi import SCALING
from .architecture import Architecture
from .scalar import Array

if TYPE_CHECKING:
    from ..compiler.environment import Dynamics

_LONGEST = 2**24  # the most turns that float32 can count exactly


@dataclass(frozen=True, eq=False)
class Opponents:
    """Networks to train against. They play with some noise, so that games differ."""

    architecture: Architecture
    genes: Array  # float32 [member, gene], on the host, with any output scaling folded in
    scaling: Array  # float32 [centres, gains]
    # The fraction of games that are played against the last member. Each other game is against a
    # member drawn uniformly.
    last_share: float = 0.0


def shared_by(
    dynamics: Dynamics, scaling: Array, max_steps: int, opponents: Opponents | None
) -> Array:
    """Return the `Space.SHARED` memory: one row for the network, and one for its opponent."""
    shared = np.zeros((2, SCALING + 2 * dynamics.inputs), np.float32)
    shared[:, 0], shared[0, SCALING:] = min(max_steps, _LONGEST), scaling.ravel()
    if opponents:
        shared[:, 1:SCALING] = len(opponents.genes), opponents.last_share
        shared[1, SCALING:] = opponents.scaling.ravel()
    return shared
