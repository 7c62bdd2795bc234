"""The statistics that scripts take from neat-python. Each accepts any iterable of numbers."""

import math
import statistics
from collections.abc import Callable, Iterable


def mean(values: Iterable[float]) -> float:
    numbers = list(map(float, values))
    return sum(numbers) / len(numbers)


def median(values: Iterable[float]) -> float:
    """Return the middle value, or the higher of the middle two."""
    return statistics.median_high(values)


def median2(values: Iterable[float]) -> float:
    """Return the middle value, or the mean of the middle two."""
    return statistics.median(values)


def variance(values: Iterable[float]) -> float:
    """Return the population variance, which divides by the number of values."""
    numbers = list(map(float, values))
    centre = mean(numbers)
    return mean((number - centre) * (number - centre) for number in numbers)


def stdev(values: Iterable[float]) -> float:
    return math.sqrt(variance(values))


def softmax(values: Iterable[float]) -> list[float]:
    numbers = list(values)
    largest = max(numbers)
    powers = [math.exp(number - largest) for number in numbers]
    total = sum(powers)
    return [power / total for power in powers]


stat_functions: dict[str, Callable[[Iterable[float]], float]] = {
    function.__name__: function for function in (min, max, mean, median, median2)
}
