"""A step's counter-based `random`. Python and compiled code run this same source.

A stored champion's score is reproduced from its seeds, so the values drawn must never change.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .. import maths
from ..builder import apply
from ..ir import FLOAT32, INT32
from .context import Value
from .scalars import ANY_INT32, Scalar, floats, int_between, lowered

WORDS = 3  # a generator's state: two words of key, and its count of draws
Key = tuple[int, int]


def compiled_as(intrinsic: Callable[..., Value]) -> Callable[[Any], Any]:
    """Make a decorator that has the compiler call `intrinsic` instead of inlining a function."""

    def marked(function: Any) -> Any:
        function.intrinsic = intrinsic
        return function

    return marked


def _compiled_mixed(word: Value) -> Scalar:
    return Scalar(maths.mixed(lowered(word, INT32)), int_between(*ANY_INT32))


def _compiled_radius(share: Value) -> Value:
    logarithm = maths.log_of_normal(lowered(share, FLOAT32))
    return floats(apply("sqrt", apply("mul", logarithm, -2.0)))


@compiled_as(_compiled_mixed)
def _mixed(word: int) -> int:
    """Hash the low 32 bits of a number into a signed word."""
    word &= 0xFFFFFFFF
    for shift, factor in maths.MIXING:
        word = (word ^ word >> shift) * factor & 0xFFFFFFFF
    return (word ^ word >> 16 ^ 2**31) - 2**31


def key_of(seed: int, stream: int) -> Key:
    """Return the key of a stream of draws, which are the same as those of `kernels.draws`."""
    start = _mixed(seed ^ stream)
    return start, _mixed(start)


def bits(key: Key, count: int) -> Any:
    return _mixed(_mixed(key[0] + count) ^ key[1])


def fraction(key: Key, count: int) -> Any:
    return (bits(key, count) >> 8 & 0xFFFFFF) * 2.0**-24


def whole(key: Key, count: int, limit: int) -> Any:
    """Draw from 0 to `limit` - 1. The low bit is scaled separately, to fit in 62 bits."""
    word = bits(key, count)
    return (word >> 1 & 0x7FFFFFFF) * limit + ((word & 1) * limit >> 1) >> 31


def gaussian(key: Key, count: int) -> Any:
    """Draw a standard normal by Box-Muller, from the counters `count` and `count + 1`."""
    return _radius(1 - fraction(key, count)) * math.cos(math.tau * fraction(key, count + 1))


@compiled_as(_compiled_radius)
def _radius(share: float) -> float:
    return math.sqrt(-2 * math.log(share))


class Random(NamedTuple):
    """A counter-based generator, with the names and arguments of NumPy's Generator."""

    words: Any  # an array, or the compiler's view of one

    def random(self, size: Any = None) -> Any:
        if size is None:
            return fraction(*self._next(1))
        drawn = np.zeros(size)
        for index in range(drawn.size):
            drawn.ravel()[index] = fraction(*self._next(1))
        return drawn

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
        if size is None and np.ndim(high - low) > 0:
            size = np.shape(high - low)
        return low + (high - low) * self.random(size)

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        if size is None and np.ndim(loc + scale) > 0:
            size = np.shape(loc + scale)
        return loc + scale * self.standard_normal(size)

    def standard_normal(self, size: Any = None) -> Any:
        if size is None:
            return gaussian(*self._next(2))
        drawn = np.zeros(size)
        for index in range(drawn.size):
            drawn.ravel()[index] = gaussian(*self._next(2))
        return drawn

    def integers(self, low: Any, high: Any = None, size: Any = None, endpoint: bool = False) -> Any:
        if high is None:
            low, high = 0, low
        if size is None:
            return int(low) + self._below(int(high) - int(low) + endpoint)
        drawn = np.zeros(size, int)
        for index in range(drawn.size):
            drawn.ravel()[index] = int(low) + self._below(int(high) - int(low) + endpoint)
        return drawn

    def choice(self, a: Any, size: Any = None, replace: bool = True, p: Any = None) -> Any:
        items: Any = range(a) if np.isscalar(a) else a  # type: ignore[call-overload]
        if size is None:
            return items[self._place(len(items), p)]
        chances = np.ones(len(items)) if p is None else np.array(p, float)
        places = np.zeros(size, int)
        for index in range(places.size):
            places.ravel()[index] = place = self._place(len(items), chances)
            chances[place] *= replace
        return np.array(items)[places]

    def shuffle(self, x: Any) -> None:
        order, before = self._order(len(x)), np.array(x)
        for place in range(len(x)):
            x[place] = before[order[place]]

    def permutation(self, x: Any) -> Any:
        return self._order(x) if np.isscalar(x) else np.array(x)[self._order(len(x))]

    def _order(self, count: Any) -> Any:
        order = np.arange(count)
        for place in range(count - 1):
            other = place + self._below(count - place)
            order[place], order[other] = order[other], order[place]
        return order

    def _place(self, count: Any, chances: Any) -> Any:
        if chances is None:
            return self._below(count)
        # Use integers, so that Python and compiled code round alike.
        shares = np.cumsum((np.array(chances, np.float32) * 2**14).astype(int))
        return int(np.argmax(shares > self._below(int(shares[count - 1]))))

    def _below(self, limit: Any) -> Any:
        if not 0 < limit < 2**31:
            raise ValueError("a random draw has nothing to choose from")
        return whole(*self._next(1), int(limit) & (2**31 - 1))

    def _next(self, used: int) -> tuple[Key, int]:
        count = int(self.words[2]) & (2**30 - 1)
        self.words[2] = count + used
        return (int(self.words[0]), int(self.words[1])), count


def seeded(generator: np.random.Generator) -> Random:
    """Seed a Random from NumPy's generator. Its count starts at 1, since draw 0 is always 0."""
    return Random(np.array([*key_of(*generator.integers(2**24, size=2).tolist()), 1]))
