"""Who takes the other seat. An episode's seed decides it all, in a kernel as in Python."""

from dataclasses import dataclass

import numpy as np

from ..architecture import Architecture
from ..draws import below, uniform
from ..scalar import Array, Integer, Real, float32, int32, scalar, uint64

_MOST_RANDOM = 0.3  # of an opponent's moves


@dataclass(frozen=True, eq=False)
class Opponents:
    """Networks to train against. Now and then they move at random, so that games differ."""

    architecture: Architecture
    genes: Array  # float32 [member, gene], on the host, with any output scaling folded in
    scaling: Array  # float32 [centres, gains]
    last_share: float = 0.0  # of the games go to the last member, and the rest to any


def seating(seed: int, players: int = 2) -> tuple[int, int]:
    """The seat, and the key of the opponent's draws. Seeds of one purpose lie four apart."""
    return (seed // 4 + seed % 4) % players, seed % 16_777_213


@scalar
def member_for(key: Integer, members: Integer, last_share: Real) -> Integer:
    is_last = uniform(uint64(key), int32(0), int32(0)) < last_share
    return int32(members - 1) if is_last else below(uint64(key), int32(0), int32(1), members)


@scalar
def moves_at_random(key: Integer, turn: Integer) -> bool:
    """Most opponents seldom do."""
    own = uniform(uint64(key), int32(0), int32(2))
    return uniform(uint64(key), int32(1 + turn), int32(0)) < float32(_MOST_RANDOM) * own * own  # type: ignore[no-any-return]


@scalar
def random_output(key: Integer, turn: Integer, output: Integer) -> Real:
    drawn = uniform(uint64(key), int32(1 + turn), np.int32(1 + output))
    return float32(3) * (drawn - float32(0.5))
