"""The networks that take the other seat in a game of two."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..compiler.abi import SCALING
from .architecture import Architecture
from .scalar import Array

if TYPE_CHECKING:
    from ..compiler.environment import Dynamics

_LONGEST = 2**24  # turns, that float32 can count


@dataclass(frozen=True, eq=False)
class Opponents:
    """Networks to train against. They play with some noise, so that games differ."""

    architecture: Architecture
    genes: Array  # float32 [member, gene], on the host, with any output scaling folded in
    scaling: Array  # float32 [centres, gains]
    last_share: float = 0.0  # of the games go to the last member, and the rest to any


def shared_by(
    dynamics: Dynamics, scaling: Array, max_steps: int, opponents: Opponents | None
) -> Array:
    """Return the shared floats: a row for the network's moves, and one for its opponent's."""
    shared = np.zeros((2, SCALING + 2 * dynamics.inputs), np.float32)
    shared[:, 0], shared[0, SCALING:] = min(max_steps, _LONGEST), scaling.ravel()
    if opponents:
        shared[:, 1:SCALING] = len(opponents.genes), opponents.last_share
        shared[1, SCALING:] = opponents.scaling.ravel()
    return shared
