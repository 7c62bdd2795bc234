"""The `random` of a game's step. The compiler reads this file too, so all forms agree."""

from typing import Any, NamedTuple

import numpy as np

from .. import draws
from ..scalar import Integer, Real, int32, scalar, uint64

WORDS = 3  # of a generator: two of its key, and its count of draws


@scalar
def fraction(key: Integer, stream: Integer, count: Integer) -> Real:
    return draws.uniform(uint64(key), int32(stream), int32(count))


@scalar
def whole(key: Integer, stream: Integer, count: Integer, limit: Integer) -> Integer:
    return draws.below(uint64(key), int32(stream), int32(count), limit)


@scalar
def gaussian(key: Integer, stream: Integer, count: Integer) -> Real:
    return draws.normal(uint64(key), int32(stream), int32(count))


class Random(NamedTuple):
    """Counted draws, with the names and arguments of NumPy's Generator."""

    words: Any  # an array, or the compiler's view of one

    def random(self, size: Any = None) -> Any:
        if size is None:
            return float(fraction(*self._next(1)))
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
            return float(gaussian(*self._next(2)))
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
        # In whole numbers, so that rounding is the same in every form.
        shares = np.cumsum((np.array(chances, np.float32) * 2**14).astype(int))
        return int(np.argmax(shares > self._below(int(shares[count - 1]))))

    def _below(self, limit: Any) -> int:
        if not 0 < limit < 2**31:
            raise ValueError("a random draw has nothing to choose from")
        return int(whole(*self._next(1), limit))

    def _next(self, used: int) -> tuple[int, int, int]:
        key, stream, count = int(self.words[0]), int(self.words[1]), int(self.words[2])
        if count + used < 2**23:
            self.words[2] = count + used
        else:
            self.words[1], self.words[2] = (stream + 1) % 2**24, 0
        return key, stream, count


def seeded(generator: np.random.Generator) -> Random:
    return Random(np.append(generator.integers(2**24, size=WORDS - 1), 0))
