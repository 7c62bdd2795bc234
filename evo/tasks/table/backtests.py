"""Rolling-origin backtests of a ridge regression, which compare ways to forecast a trend."""

from collections.abc import Sequence
from enum import Enum
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...kernels.host import one_blas_thread
from ...tables.splines import Floats

_ORIGINS = 0.4, 0.55, 0.7, 0.85  # the shares of the rows that the backtests learn from
_HORIZON = 0.3  # the share that each then forecasts


class Trend(Enum):
    """What a forecast makes of the passing of time, in the words that the user is told."""

    NONE = "no trend held up in backtests, so none is forecast"
    LEVEL = "the latest level held up in backtests, so it is carried forward"
    LINE = "a steady trend held up in backtests, so it is continued"


Errors: TypeAlias = dict[Trend, Floats]  # of one backtest, as [row ahead, output]


def backtests(
    inputs: NDArray[Any], times: Floats, outputs: NDArray[Any], fewest: int = 0
) -> list[Errors]:
    """Forecast from each origin that follows over `fewest` rows. The rows are sorted by time."""
    origins = np.unique(np.searchsorted(times, np.quantile(times, _ORIGINS, method="higher")))
    with one_blas_thread():
        return [
            _errors(inputs.astype(np.float64), times, outputs, int(origin))
            for origin in origins
            if origin > fewest and times[0] < times[origin - 1]
        ]


def helps(with_inputs: Sequence[Errors], without: Sequence[Errors]) -> bool:
    """Return whether some inputs lower the error of every backtest, under its best trend.

    The fewer the backtests are, the more each must gain.
    """

    def least(errors: Errors) -> float:
        return min(_bias(each, stretches=8) for each in errors.values()) + 1e-12

    ratios = np.array([least(a) / least(b) for a, b in zip(with_inputs, without, strict=True)])
    return bool((ratios < 1).all() and ratios.prod() < 0.2)


def steady_trend(tests: Sequence[Errors], may_hold_level: bool = True) -> Trend:
    """Return the trend that clearly helps. A line can stray without bound, so it must always."""
    if not tests:
        return Trend.NONE
    none, level, line = (np.array([_bias(each[trend], 2) for each in tests]) for trend in Trend)
    if (line < none / 2).all() and line.sum() < level.sum() / 2 and line[-1] < level[-1]:
        return Trend.LINE
    if may_hold_level and (level < none / 2)[-2:].all():
        return Trend.LEVEL
    return Trend.NONE


def _errors(inputs: Floats, times: Floats, outputs: NDArray[Any], origin: int) -> Errors:
    from sklearn.linear_model import Ridge  # slow to import, and most tables have no time

    def residuals(inputs: Floats) -> Floats:
        model = Ridge().fit(inputs[:origin], outputs[:origin])
        return np.asarray(outputs - model.predict(inputs).reshape(outputs.shape))

    flat = residuals(inputs)
    sloped = residuals(np.column_stack([inputs, (times - times[0]) / times[:origin].std()]))
    level = flat[int(0.9 * origin) : origin].mean(axis=0)
    ahead = slice(origin, origin + max(1, int(_HORIZON * len(times))))
    return {Trend.NONE: flat[ahead], Trend.LEVEL: flat[ahead] - level, Trend.LINE: sloped[ahead]}


def _bias(errors: Floats, stretches: int) -> float:
    """Return the mean squared bias of a horizon's stretches, which the rows' noise hardly moves."""
    parts = np.array_split(errors, min(stretches, len(errors)))
    return float(np.mean([part.mean(axis=0) ** 2 for part in parts]))
