"""Who takes the other seat. An episode's seed decides it all, in a kernel as in Python."""

from dataclasses import dataclass

from ..architecture import Architecture
from ..cpu.compiling import kernel
from ..draws import below, uniform
from ..maths import log
from ..scalar import Array, Integer, Real, float32, int32, scalar, uint64

_NOISY_TURNS = 48  # enough to make games differ; in a long one, more would only be a handicap
_LONGEST_OPENING = 16  # turns, in which it moves at random. A third of the games have none


@dataclass(frozen=True, eq=False)
class Opponents:
    """Networks to train against. They play with some noise, so that games differ."""

    architecture: Architecture
    genes: Array  # float32 [member, gene], on the host, with any output scaling folded in
    scaling: Array  # float32 [centres, gains]
    last_share: float = 0.0  # of the games go to the last member, and the rest to any


def seating(seed: int, players: int = 2) -> tuple[int, int]:
    """The seat, and the key of the opponent's draws. Seeds of one purpose lie four apart."""
    return (seed // 4 + seed % 4) % players, seed % 16_777_213


@scalar
def member_for(key: Integer, turn: Integer, members: Integer, last_share: Real) -> Integer:
    """The same throughout a game, but -1 for a random move."""
    key, first = uint64(key), int32(0)
    share = float32(1.5) * uniform(key, first, int32(2)) - float32(0.5)
    if not members or float32(turn) < share * float32(_LONGEST_OPENING):
        return int32(-1)
    is_last = uniform(key, first, first) < last_share
    return int32(members - 1) if is_last else below(key, first, int32(1), members)


@scalar
def output_noise(key: Integer, turn: Integer, output: Integer, member: Integer) -> Real:
    """Logistic. Alone it gives a uniform choice, or a uniform number within bounds."""
    if member >= 0 and turn >= _NOISY_TURNS:
        return float32(0)
    drawn = uniform(uint64(key), int32(1 + turn), int32(1 + output))
    odds = (drawn + float32(2.0**-25)) / (float32(1) - drawn)
    own = uniform(uint64(key), int32(0), int32(3))
    return float32(0.5) * log(odds) * (float32(1) if member < 0 else own)


@kernel
def draw_move(key: int, turn: int, members: int, last_share: Real, noise: Array) -> Integer:
    """For Python: gives the member, and fills noise[output]."""
    member = member_for(key, turn, members, last_share)
    for output in range(len(noise)):
        noise[output] = output_noise(key, turn, output, member)
    return member
