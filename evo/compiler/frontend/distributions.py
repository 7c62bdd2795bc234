"""One draw from each distribution, in Python that the compiler also inlines.

Each function takes `words`, the state of a `Random`. The algorithms are exact, and are arranged to
lose little in float32. Compiled code and Python therefore draw the same values up to rounding,
unless rounding flips a comparison, such as a rejection test.
"""

import math
from typing import Any

import numpy as np

from .random import Random, bits, fraction, gaussian

# The error of Stirling's formula for log(k!), at the k for which its series is not yet accurate.
_STIRLING_ERRORS = np.array(
    [0.0]
    + [
        math.lgamma(k + 1) - k * math.log(k / math.e) - math.log(math.tau * k) / 2
        for k in range(1, 16)
    ]
)
_LEAST_FOR_REJECTION = 10  # the least mean for which Hörmann's rejection methods are valid


def _next(words: Any, used: int) -> Any:
    """Reserve `used` draws, and return the generator's key and the first draw's counter.

    The counter is offset, since counter 0 gives 0 for every key that `key_of` makes.
    """
    key, count = Random(words)._next(used)
    return key, count + 2**30


def _word(words: Any, count: int) -> Any:
    """Draw up to 31 bits."""
    return bits(*_next(words, 1)) >> 32 - count & 2**count - 1


def random_bits(words: Any, count: Any) -> Any:
    drawn = 0
    for done in range(0, count, 30):
        more = min(30, count - done)
        drawn = drawn << more | _word(words, 30) >> 30 - more
    return drawn


def below(words: Any, limit: Any) -> Any:
    """Draw an integer from 0 to `limit` - 1."""
    if limit <= 0:
        raise ValueError("a random draw has nothing to choose from")
    if limit <= 2**32:
        # Scale 58 random bits to the limit. Each probability is right to within 2**-58, and there
        # is no rejection loop for the other SIMD lanes to wait on.
        limit = max(min(limit, 2**32), 1)  # tells the compiler that the products fit
        return _word(words, 29) * limit + (_word(words, 29) * limit >> 29) >> 29
    count = 32
    while limit - 1 >> count:
        count += 1
    while True:
        if (drawn := random_bits(words, count)) < limit:
            return drawn


def between(words: Any, low: Any, high: Any, endpoint: Any = False) -> Any:
    return int(low) + below(words, int(high) - int(low) + int(endpoint))


def weighted(words: Any, weights: Any) -> Any:
    """Draw an index into an array of weights. Probabilities have a resolution of 2**-56."""
    if not (np.min(weights) >= 0 and 0 < (total := float(np.sum(weights))) < math.inf):
        raise ValueError("the weights of a random choice must be finite, 0 or more, and not all 0")
    shares = 0
    for weight in weights:
        shares += int(weight / total * 2.0**56)
    # Scale a 60-bit draw to the sum of the integer weights, so that their rounding moves each
    # boundary only slightly.
    high, low = _word(words, 30), _word(words, 30)
    upper, lower = shares >> 30 & 2**30 - 1, shares & 2**30 - 1
    left, place = high * upper + (high * lower + low * upper >> 30), 0
    for weight in weights:
        left -= int(weight / total * 2.0**56)
        place += int(left >= 0)
    return min(place, len(weights) - 1)


def distinct(words: Any, limit: Any, count: Any) -> Any:
    """Draw an array of different integers below a limit, in a random order.

    This runs the first `count` steps of a Fisher-Yates shuffle. Each result is found by tracing
    back through the earlier swaps, so no array of `limit` items is needed.
    """
    if not 0 <= count <= limit:
        raise ValueError("a sample without replacement is larger than its population, or negative")
    swaps, places = np.zeros(min(count, limit), int), np.zeros(min(count, limit), int)
    for index in range(len(places)):
        swaps[index] = place = index + below(words, limit - index)
        for earlier in range(index - 1, -1, -1):
            place = earlier if swaps[earlier] == place else place
        places[index] = place
    return places


def shuffle(words: Any, items: Any) -> None:
    for place in range(len(items) - 1):
        other = place + below(words, len(items) - place)
        items[place], items[other] = items[other], items[place]


def unit(words: Any) -> Any:
    """Draw from [0, 1), in the steps of 2**-24 that float32 holds exactly."""
    return fraction(*_next(words, 1))


def _centred(words: Any) -> Any:
    """Draw from (-0.5, 0.5), and never 0."""
    return unit(words) - 0.5 + 2.0**-25


def _require_scale(scale: Any) -> None:
    if scale < 0:
        raise ValueError("a random draw has a negative scale or shape")


def _require_chance(p: Any) -> None:
    if not 0 <= p <= 1:
        raise ValueError("a random draw has a probability that is not from 0 to 1")


def uniform(words: Any, low: Any, high: Any) -> Any:
    return low + (high - low) * unit(words)


def standard_normal(words: Any) -> Any:
    return gaussian(*_next(words, 2))


def normal(words: Any, loc: Any, scale: Any) -> Any:
    _require_scale(scale)
    return loc + scale * standard_normal(words)


def lognormal(words: Any, mean: Any, sigma: Any) -> Any:
    return math.exp(normal(words, mean, sigma))


def exponential(words: Any, scale: Any = 1.0) -> Any:
    """Draw an exponential variate, with 31 bits of resolution in both tails.

    The values near 0 need that too, since other distributions take their rare events from them.
    """
    _require_scale(scale)
    word = _word(words, 31)
    if word < 2**23:
        share = (word + 0.5) * 2.0**-31
        return scale * share * (1 + share * (1 / 2 + share / 3))
    return scale * -math.log((2**31 - word - 0.5) * 2.0**-31)


def laplace(words: Any, loc: Any, scale: Any) -> Any:
    return loc + (2 * _word(words, 1) - 1) * exponential(words, scale)


def logistic(words: Any, loc: Any, scale: Any) -> Any:
    _require_scale(scale)
    return loc + scale * math.log(exponential(words) / exponential(words))


def gumbel(words: Any, loc: Any, scale: Any) -> Any:
    _require_scale(scale)
    return loc - scale * math.log(exponential(words))


def weibull(words: Any, a: Any) -> Any:
    _require_scale(a)
    return 0.0 if a == 0 else math.exp(math.log(exponential(words)) / a)


def rayleigh(words: Any, scale: Any) -> Any:
    _require_scale(scale)
    return scale * math.sqrt(exponential(words, 2.0))


def pareto(words: Any, a: Any) -> Any:
    return math.expm1(exponential(words, 1 / a))


def power(words: Any, a: Any) -> Any:
    return math.exp(-exponential(words, 1 / a))


def cauchy(words: Any) -> Any:
    return math.tan(math.pi * _centred(words))


def triangular(words: Any, left: Any, mode: Any, right: Any) -> Any:
    if not (left <= mode <= right and left < right):
        raise ValueError("a triangular draw needs left <= mode <= right, and left < right")
    share, width = unit(words), right - left
    if share * width <= mode - left:
        return left + math.sqrt(share * width * (mode - left))
    return right - math.sqrt((1 - share) * width * (right - mode))


def _gamma_from_one(words: Any, shape: Any) -> Any:
    """Draw by Marsaglia and Tsang's method, for a shape of 1 or more."""
    base = shape - 1 / 3
    while True:
        x, wait = standard_normal(words), exponential(words)
        step = x / math.sqrt(9 * base)
        # The acceptance test, without the terms that cancel, which float32 would get wrong for a
        # large shape.
        if step > -1 and -wait < 3 * base * (
            math.log1p(step) - step * (1 - step * (1 / 2 - step / 3))
        ):
            return base * (1 + step) ** 3


def log_gamma(words: Any, shape: Any) -> Any:
    """Draw the logarithm of a gamma variate, which for a small shape would itself underflow."""
    if not shape > 0:
        raise ValueError("a random draw has a shape that is not positive")
    drawn = math.log(_gamma_from_one(words, shape + 1 if shape < 1 else shape))
    return drawn - exponential(words) / shape if shape < 1 else drawn


def gamma(words: Any, shape: Any, scale: Any = 1.0) -> Any:
    _require_scale(min(shape, scale))
    if shape == 0:
        return 0.0
    drawn = scale * _gamma_from_one(words, shape + 1 if shape < 1 else shape)
    return drawn * math.exp(-exponential(words) / shape) if shape < 1 else drawn


def beta(words: Any, a: Any, b: Any) -> Any:
    odds = log_gamma(words, a) - log_gamma(words, b)
    lesser = math.exp(-abs(odds))
    return (1.0 if odds > 0 else lesser) / (1 + lesser)


def chisquare(words: Any, df: Any) -> Any:
    return 2 * math.exp(log_gamma(words, df / 2))


def student(words: Any, df: Any) -> Any:
    return standard_normal(words) * math.sqrt(df / chisquare(words, df))


def geometric(words: Any, p: Any) -> Any:
    if not 0 < p <= 1:
        raise ValueError("a geometric draw needs a probability above 0, and at most 1")
    return 1 if p == 1 else 1 + int(exponential(words) / -math.log1p(-p))


def _log_poisson_chance(count: Any, mean: Any, excess: Any) -> Any:
    """Return the log of a count's probability, in Loader's form, where no large terms cancel.

    `excess` is `count - mean`, which the caller can compute with less rounding error.
    """
    if count == 0:
        return -mean
    inverse = 1 / count
    series = inverse * (1 / 12 - inverse**2 * (1 / 360 - inverse**2 / 1260))
    error = float(_STIRLING_ERRORS[count]) if count < 16 else series
    ratio = math.log1p(excess / mean) if 2 * count > mean else math.log(count / mean)
    return excess - count * ratio - math.log(math.tau * count) / 2 - error


def poisson(words: Any, lam: Any) -> Any:
    """Draw a Poisson count by summing waiting times or, for a large mean, by Hörmann's PTRS."""
    if not lam >= 0:
        raise ValueError("a Poisson draw has a mean that is negative or NaN")
    if lam < _LEAST_FOR_REJECTION:
        count, time = 0, 0.0
        while (time := time + exponential(words)) < lam:
            count += 1
        return count
    whole, b = int(lam), 0.931 + 2.53 * math.sqrt(lam)
    part, a = lam - whole, 0.02483 * b - 0.059
    while True:
        u, v = _centred(words), 1 - unit(words)
        edge = 0.5 - abs(u)
        offset = math.floor((2 * a / edge + b) * u + part + 0.43)
        if edge >= 0.07 and v <= 0.9277 - 3.6224 / (b - 2):
            return whole + offset
        if whole + offset >= 0 and (edge >= 0.013 or v <= edge):
            height = v * (1.1239 + 1.1328 / (b - 3.4)) / (a / edge**2 + b)
            if math.log(height) <= _log_poisson_chance(whole + offset, lam, offset - part):
                return whole + offset


def binomial(words: Any, n: Any, p: Any) -> Any:
    _require_chance(p)
    if (n := int(n)) < 0:
        raise ValueError("a binomial draw has a negative number of trials")
    rarer = min(float(p), 1 - float(p))
    if n * rarer < _LEAST_FOR_REJECTION:
        # Devroye's second waiting-time method
        count, left = 0, -math.log1p(-rarer)
        while count < n and (left := left - exponential(words) / (n - count)) > 0:
            count += 1
    else:
        count = _binomial_by_rejection(words, n, rarer)
    return n - count if p > 0.5 else count


def _binomial_by_rejection(words: Any, n: Any, p: Any) -> Any:
    """Draw by Hörmann's BTRS, for `p` up to a half."""
    mean, deviation = n * p, math.sqrt(n * p * (1 - p))
    whole, b = int(mean), 1.15 + 2.53 * deviation
    part, a = mean - whole, 0.0248 * b - 0.0873 + 0.01 * p

    def log_chance(offset: Any) -> Any:
        """Return the log probability, up to a constant, as a sum of two Poisson terms."""
        successes = _log_poisson_chance(whole + offset, mean, offset - part)
        return successes + _log_poisson_chance(n - whole - offset, n - mean, part - offset)

    while True:
        u, v = _centred(words), 1 - unit(words)
        edge = 0.5 - abs(u)
        offset = math.floor((2 * a / edge + b) * u + part + 0.5)
        if 0 <= whole + offset <= n:
            if edge >= 0.07 and v <= 0.92 - 4.2 / b:
                return whole + offset
            height = v * (2.83 + 5.1 / b) * deviation / (a / edge**2 + b)
            if math.log(height) <= log_chance(offset) - log_chance(int(part + p)):
                return whole + offset


def negative_binomial(words: Any, n: Any, p: Any) -> Any:
    _require_chance(p)
    return poisson(words, gamma(words, n, (1 - p) / p))


def hypergeometric(words: Any, good: Any, bad: Any, taken: Any) -> Any:
    good, bad, taken = int(good), int(bad), int(taken)
    if min(good, bad, taken) < 0 or taken > good + bad:
        raise ValueError("a hypergeometric draw has a negative count, or too large a sample")
    count = 0
    for index in range(taken):
        count += int(below(words, good + bad - index) < good - count)
    return count
