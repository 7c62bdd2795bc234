"""Counter-based random numbers: a draw is a hash of (seed, purpose, generation, genome, index).

No generator state exists, so results do not depend on threads, chunking or a resume.
"""

import hashlib
import math

import numpy as np

from .maths import cos, log
from .scalar import Integer, Real, float32, int32, scalar, uint32, uint64


def stream(seed: int, purpose: str, generation: int = 0) -> np.uint64:
    """The key that names one family of draws."""
    digest = hashlib.blake2b(f"{seed}/{purpose}/{generation}".encode(), digest_size=8).digest()
    return np.uint64(int.from_bytes(digest, "little"))


@scalar
def bits(key: Integer, genome: Integer, index: Integer) -> Integer:
    """Draw 32 random bits. The arithmetic is 32 bits wide, so that it vectorises well."""
    start = _mix(key ^ uint64(genome))
    salt = _mix((key >> uint64(32)) ^ uint64(start))
    return _mix(np.bitwise_xor(_mix(uint64(start) + uint64(index)), salt))


@scalar
def uniform(key: Integer, genome: Integer, index: Integer) -> Real:
    """Draw a number uniformly from [0, 1)."""
    return float32(int32(np.right_shift(bits(key, genome, index), uint32(8)))) * float32(2.0**-24)


@scalar
def below(key: Integer, genome: Integer, index: Integer, count: Integer) -> Integer:
    """Draw an integer uniformly from 0 to count - 1."""
    return int32((uint64(bits(key, genome, index)) * uint64(count)) >> uint64(32))


@scalar
def normal(key: Integer, genome: Integer, index: Integer) -> Real:
    """Draw a standard normal by the Box-Muller method, from draws `index` and `index + 1`."""
    radius = float32(math.sqrt(float32(-2) * log(float32(1) - uniform(key, genome, index))))
    return radius * cos(float32(2 * np.pi) * uniform(key, genome, index + 1))


@scalar
def _mix(word: Integer) -> Integer:
    """A bijection of 32-bit words with good avalanche (Wellons's lowbias32 constants)."""
    word = _fold(word, 16)
    word = _fold(uint64(word) * uint64(0x7FEB352D), 15)
    return _fold(uint64(word) * uint64(0x846CA68B), 16)


@scalar
def _fold(word: Integer, shift: int) -> Integer:
    """Return word ^ (word >> shift) on the low 32 bits. Numba's operators would widen it to 64."""
    return np.bitwise_xor(uint32(word), np.right_shift(uint32(word), uint32(shift)))
