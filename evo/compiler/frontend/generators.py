"""Stand-ins for NumPy's and Python's random generators, which the compiler also inlines.

They have the real generators' arguments, result types and distributions. Their draws are
counter-based, and are the same in Python and in compiled code.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ..builder import current
from . import distributions as draw
from .arrays import View, number_in
from .context import Unsupported, Value
from .random import compiled_as
from .scalars import cast, kind_of
from .sequences import as_array

_SUM_TOLERANCE = 3.5e-4  # NumPy's tolerance on the sum of float32 probabilities, which must be 1


def _compiled_are_numbers(items: Value) -> bool:
    try:
        with current().inside([]):  # a trial, whose code is thrown away
            return as_array(items).dtype.kind in "biuf"
    except (Unsupported, ValueError):
        return False


@compiled_as(_compiled_are_numbers)
def _are_numbers(items: Any) -> bool:
    """Return whether a sequence makes an array of numbers."""
    try:
        return np.asarray(items).dtype.kind in "biuf"
    except ValueError:
        return False


@compiled_as(lambda items: type(items) is View)
def _is_array(items: Any) -> bool:
    return type(items) is np.ndarray


@compiled_as(lambda x: cast(own := number_in(x), kind_of(own)))
def _item(number: Any) -> Any:
    return np.asarray(number).item()


def _drawn(words: Any, one: Any, size: Any, dtype: Any, *parameters: Any) -> Any:
    """Draw one Python number, or an array over which the parameters are broadcast."""
    shapes = [np.shape(each) for each in parameters]
    if size is None and sum([len(shape) for shape in shapes]) == 0:
        return one(words, *[_plain(each, dtype) for each in parameters])
    made = np.zeros(np.broadcast_shapes(*shapes) if size is None else size, dtype)
    rows = [
        each if np.ndim(each) == 0 else np.full(made.shape, each).ravel() for each in parameters
    ]
    for index in range(made.size):
        own = [_plain(row if np.ndim(row) == 0 else row[index], dtype) for row in rows]
        made.ravel()[index] = one(words, *own)
    return made


def _plain(number: Any, dtype: Any) -> Any:
    """Return a parameter as a Python number, so that no narrow dtype rounds or wraps it."""
    return float(number) if np.dtype(dtype).kind == "f" else _item(number)


def _floats(words: Any, one: Any, size: Any, *parameters: Any) -> Any:
    return _drawn(words, one, size, float, *parameters)


def _integers(words: Any, low: Any, high: Any, size: Any, dtype: Any, endpoint: Any) -> Any:
    if high is None:
        low, high = 0, low
    drawn = _drawn(words, draw.between, size, dtype, low, high, endpoint)
    if np.isscalar(drawn):
        return dtype(drawn) if callable(dtype) else np.dtype(dtype).type(drawn)
    return drawn


def _rows(size: Any, length: Any, dtype: Any) -> Any:
    """Return a zeroed array for `size` draws, each a vector of `length` numbers."""
    shape = () if size is None else (size,) if np.isscalar(size) else tuple(size)
    return np.zeros((*shape, length), dtype)


def _places(words: Any, count: Any, size: Any, replace: Any, p: Any) -> Any:
    """Draw the index, or the array of indices, of a choice."""
    if p is not None:
        p = np.array(p, float)
        if len(p) != count or not abs(np.sum(p) - 1) <= _SUM_TOLERANCE:
            raise ValueError("a random choice needs a probability for each item, with a sum of 1")
    if size is None:
        return draw.below(words, count) if p is None else draw.weighted(words, p)
    if not replace and np.ndim(size) == 0:
        if size > count:
            raise ValueError("a sample without replacement is larger than its population")
        size = min(size, count)  # bounds a size that is known only at run time
    places = np.zeros(size, int)
    if p is None and not replace:
        places.ravel()[:] = draw.distinct(words, count, places.size)
        return places
    for index in range(places.size):
        place = draw.below(words, count) if p is None else draw.weighted(words, p)
        places.ravel()[index] = place
        if p is not None and not replace:
            p[place] = 0
    return places


def _choice(words: Any, a: Any, size: Any, replace: Any, p: Any) -> Any:
    if np.isscalar(a):
        return _places(words, int(a), size, replace, p)  # type: ignore[arg-type]
    places = _places(words, len(a), size, replace, p)
    if _are_numbers(a):
        return np.take(a, places, 0)
    return a[places] if size is None else [a[place] for place in places]


class _Numpy(NamedTuple):
    """The methods that NumPy's Generator and RandomState share."""

    words: Any  # an array, or the compiler's view of one

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
        return _floats(self.words, draw.uniform, size, low, high)

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        return _floats(self.words, draw.normal, size, loc, scale)

    def lognormal(self, mean: Any = 0.0, sigma: Any = 1.0, size: Any = None) -> Any:
        return _floats(self.words, draw.lognormal, size, mean, sigma)

    def exponential(self, scale: Any = 1.0, size: Any = None) -> Any:
        return _floats(self.words, draw.exponential, size, scale)

    def laplace(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        return _floats(self.words, draw.laplace, size, loc, scale)

    def logistic(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        return _floats(self.words, draw.logistic, size, loc, scale)

    def gumbel(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        return _floats(self.words, draw.gumbel, size, loc, scale)

    def weibull(self, a: Any, size: Any = None) -> Any:
        return _floats(self.words, draw.weibull, size, a)

    def rayleigh(self, scale: Any = 1.0, size: Any = None) -> Any:
        return _floats(self.words, draw.rayleigh, size, scale)

    def pareto(self, a: Any, size: Any = None) -> Any:
        return _floats(self.words, draw.pareto, size, a)

    def power(self, a: Any, size: Any = None) -> Any:
        return _floats(self.words, draw.power, size, a)

    def standard_cauchy(self, size: Any = None) -> Any:
        return _floats(self.words, draw.cauchy, size)

    def standard_t(self, df: Any, size: Any = None) -> Any:
        return _floats(self.words, draw.student, size, df)

    def triangular(self, left: Any, mode: Any, right: Any, size: Any = None) -> Any:
        return _floats(self.words, draw.triangular, size, left, mode, right)

    def gamma(self, shape: Any, scale: Any = 1.0, size: Any = None) -> Any:
        return _floats(self.words, draw.gamma, size, shape, scale)

    def beta(self, a: Any, b: Any, size: Any = None) -> Any:
        return _floats(self.words, draw.beta, size, a, b)

    def chisquare(self, df: Any, size: Any = None) -> Any:
        return _floats(self.words, draw.chisquare, size, df)

    def poisson(self, lam: Any = 1.0, size: Any = None) -> Any:
        return _drawn(self.words, draw.poisson, size, int, lam)

    def binomial(self, n: Any, p: Any, size: Any = None) -> Any:
        return _drawn(self.words, draw.binomial, size, int, n, p)

    def negative_binomial(self, n: Any, p: Any, size: Any = None) -> Any:
        return _drawn(self.words, draw.negative_binomial, size, int, n, p)

    def geometric(self, p: Any, size: Any = None) -> Any:
        return _drawn(self.words, draw.geometric, size, int, p)

    def hypergeometric(self, ngood: Any, nbad: Any, nsample: Any, size: Any = None) -> Any:
        return _drawn(self.words, draw.hypergeometric, size, int, ngood, nbad, nsample)

    def dirichlet(self, alpha: Any, size: Any = None) -> Any:
        alpha = np.asarray(alpha, float)
        made = _rows(size, len(alpha), float)
        for start in range(0, made.size, len(alpha)):
            logs = _floats(self.words, draw.log_gamma, None, alpha)
            shares = np.exp(logs - np.max(logs))
            made.ravel()[start : start + len(alpha)] = shares / np.sum(shares)
        return made

    def multinomial(self, n: Any, pvals: Any, size: Any = None) -> Any:
        chances = np.array(pvals, float)
        if not (np.min(chances) >= 0 and np.sum(chances[:-1]) <= 1 + _SUM_TOLERANCE):
            raise ValueError("a multinomial draw needs probabilities with a sum of at most 1")
        # NumPy gives the last outcome any remaining probability. A remainder that is only rounding
        # error is ignored here, so that an outcome with probability 0 is never drawn.
        if abs(np.sum(chances) - 1) > 1e-6:
            chances[-1] = max(1 - np.sum(chances[:-1]), 0.0)
        rests, made = np.cumsum(chances[::-1])[::-1], _rows(size, len(chances), int)
        for start in range(0, made.size, len(chances)):
            left = int(n)
            for index in range(len(chances)):
                chance = chances[index] / rests[index] if chances[index] > 0 else 0.0
                made.ravel()[start + index] = count = draw.binomial(self.words, left, chance)
                left -= count
        return made

    def multivariate_normal(self, mean: Any, cov: Any, size: Any = None) -> Any:
        """Draw with a Cholesky factor, whose column is zero for a direction with no variance."""
        mean, rest = np.asarray(mean, float), np.array(cov, float)
        factor, least = np.zeros(rest.shape), 1e-6 * np.diagonal(rest)
        for index in range(len(mean)):
            if rest[index, index] > least[index]:
                factor[:, index] = rest[:, index] / math.sqrt(rest[index, index])
                rest -= np.outer(factor[:, index], factor[:, index])
        made = _rows(size, len(mean), float)
        for start in range(0, made.size, len(mean)):
            noise = _floats(self.words, draw.standard_normal, len(mean))
            made.ravel()[start : start + len(mean)] = mean + factor @ noise
        return made

    def shuffle(self, x: Any) -> None:
        if _is_array(x) and x.ndim > 1:  # rows are views, so swapping two in place would lose one
            x[:] = x[self.permutation(len(x))]
        else:
            draw.shuffle(self.words, x)

    def permutation(self, x: Any) -> Any:
        order = np.arange(x if np.isscalar(x) else len(x))  # type: ignore[arg-type]
        draw.shuffle(self.words, order)
        if np.isscalar(x):
            return order
        return np.take(x, order, 0) if _are_numbers(x) else [x[place] for place in order]


class NumpyGenerator(_Numpy):
    """A stand-in for `np.random.Generator`."""

    __slots__ = ()

    def random(self, size: Any = None, dtype: Any = float) -> Any:
        return _drawn(self.words, draw.unit, size, dtype)

    def standard_normal(self, size: Any = None, dtype: Any = float) -> Any:
        return _drawn(self.words, draw.standard_normal, size, dtype)

    def standard_exponential(self, size: Any = None, dtype: Any = float) -> Any:
        return _drawn(self.words, draw.exponential, size, dtype)

    def standard_gamma(self, shape: Any, size: Any = None, dtype: Any = float) -> Any:
        return _drawn(self.words, draw.gamma, size, dtype, shape)

    def integers(
        self,
        low: Any,
        high: Any = None,
        size: Any = None,
        dtype: Any = np.int64,
        endpoint: Any = False,
    ) -> Any:
        return _integers(self.words, low, high, size, dtype, endpoint)

    def choice(
        self,
        a: Any,
        size: Any = None,
        replace: Any = True,
        p: Any = None,
        axis: int = 0,
        shuffle: Any = True,
    ) -> Any:
        """Choose along an axis. A sample is in a random order, whatever `shuffle` is."""
        if axis == 0:
            return _choice(self.words, a, size, replace, p)
        return np.take(a, _places(self.words, np.shape(a)[axis], size, replace, p), axis)


class NumpyLegacy(_Numpy):
    """A stand-in for `np.random.RandomState`, and for the functions of `np.random`."""

    __slots__ = ()

    def random(self, size: Any = None) -> Any:
        return _floats(self.words, draw.unit, size)

    random_sample = ranf = sample = random

    def rand(self, *shape: Any) -> Any:
        return self.random(shape if len(shape) else None)

    def standard_normal(self, size: Any = None) -> Any:
        return _floats(self.words, draw.standard_normal, size)

    def randn(self, *shape: Any) -> Any:
        return self.standard_normal(shape if len(shape) else None)

    def standard_exponential(self, size: Any = None) -> Any:
        return self.exponential(1.0, size)

    def standard_gamma(self, shape: Any, size: Any = None) -> Any:
        return self.gamma(shape, 1.0, size)

    def randint(self, low: Any, high: Any = None, size: Any = None, dtype: Any = int) -> Any:
        return _integers(self.words, low, high, size, dtype, False)

    def choice(self, a: Any, size: Any = None, replace: Any = True, p: Any = None) -> Any:
        return _choice(self.words, a, size, replace, p)


class PythonRandom(NamedTuple):
    """A stand-in for `random.Random`, and for the functions of `random`."""

    words: Any  # an array, or the compiler's view of one

    def random(self) -> Any:
        return draw.unit(self.words)

    def uniform(self, a: Any, b: Any) -> Any:
        return draw.uniform(self.words, a, b)

    def getrandbits(self, k: Any) -> Any:
        if k < 0:
            raise ValueError("a number of random bits is negative")
        return draw.random_bits(self.words, int(k))

    def randint(self, a: Any, b: Any) -> Any:
        return draw.between(self.words, a, b, True)

    def randrange(self, start: Any, stop: Any = None, step: Any = 1) -> Any:
        if stop is None:
            start, stop = 0, start
        count = -((int(start) - int(stop)) // int(step))
        return int(start) + int(step) * draw.below(self.words, count)

    def choice(self, seq: Any) -> Any:
        if len(seq) == 0:
            raise IndexError("a random choice is made from an empty sequence")
        return seq[draw.below(self.words, len(seq))]

    def choices(
        self, population: Any, weights: Any = None, *, cum_weights: Any = None, k: Any = 1
    ) -> Any:
        if cum_weights is not None:
            weights = np.array(cum_weights, float)
            weights[1:] = weights[1:] - weights[:-1]
        if weights is None:
            return [population[draw.below(self.words, len(population))] for _ in range(k)]
        if len(weights) != len(population):
            raise ValueError("a random choice needs a weight for each item")
        chances = np.asarray(weights, float)
        return [population[draw.weighted(self.words, chances)] for _ in range(k)]

    def sample(self, population: Any, k: Any) -> Any:
        return [population[place] for place in draw.distinct(self.words, len(population), k)]

    def shuffle(self, x: Any) -> None:
        draw.shuffle(self.words, x)

    def gauss(self, mu: Any = 0.0, sigma: Any = 1.0) -> Any:
        return mu + sigma * draw.standard_normal(self.words)

    def normalvariate(self, mu: Any = 0.0, sigma: Any = 1.0) -> Any:
        return self.gauss(mu, sigma)

    def lognormvariate(self, mu: Any, sigma: Any) -> Any:
        return math.exp(self.gauss(mu, sigma))

    def expovariate(self, lambd: Any = 1.0) -> Any:
        return draw.exponential(self.words) / lambd

    def triangular(self, low: Any = 0.0, high: Any = 1.0, mode: Any = None) -> Any:
        if mode is not None and low == high:
            return low
        share, peak = self.random(), 0.5 if mode is None else (mode - low) / (high - low)
        if share > peak:
            return high + (low - high) * math.sqrt((1 - share) * (1 - peak))
        return low + (high - low) * math.sqrt(share * peak)

    def gammavariate(self, alpha: Any, beta: Any) -> Any:
        if alpha <= 0 or beta <= 0:
            raise ValueError("a gamma draw needs a positive shape and scale")
        return draw.gamma(self.words, float(alpha), beta)

    def betavariate(self, alpha: Any, beta: Any) -> Any:
        return draw.beta(self.words, float(alpha), float(beta))

    def paretovariate(self, alpha: Any) -> Any:
        return math.exp(draw.exponential(self.words) / alpha)

    def weibullvariate(self, alpha: Any, beta: Any) -> Any:
        return alpha * draw.weibull(self.words, float(beta))

    def binomialvariate(self, n: Any = 1, p: Any = 0.5) -> Any:
        return draw.binomial(self.words, n, p)
