"""Choose the trend and seasonal features for a forecast, by backtests on the earlier rows.

A trend or a season fits the past of any series, even a random walk, and may then lead the forecast
far astray. So each is kept only if it helps a ridge regression in rolling-origin backtests.
"""

from collections.abc import Sequence
from dataclasses import replace
from enum import Enum
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...kernels.host import one_blas_thread
from ...tables.encoding import Encoding
from ...tables.features import Features
from ...tables.inputs import Date, Number
from ...tables.splines import Floats, trend_spline
from ...tables.table import Table
from ...tables.targets import Answers, Quantity, Target
from ...tables.words import drop_note
from .splitting import Parts
from .time_order import times_of

_MOST_ROWS = 4000  # the backtests use about this many training rows at most
_SILENCED = 1e12  # a spread is multiplied by this to turn its input into zeros
_WHOLE_YEAR = 0.9  # years from the first row to the last; twelve months span 11/12
_ORIGINS = 0.4, 0.55, 0.7, 0.85  # the shares of the rows that the backtests learn from
_HORIZON = 0.3  # the share of the rows that each backtest forecasts


class Trend(Enum):
    """The ways to forecast a trend, each with the remark that the user sees."""

    NONE = "no trend held up in backtests, so none is forecast"
    LEVEL = "the latest level held up in backtests, so it is carried forward"
    LINE = "a steady trend held up in backtests, so it is continued"


Errors: TypeAlias = dict[Trend, Floats]  # one backtest's errors, each as [forecast row, output]


def for_forecasting(
    encoding: Encoding, table: Table, answers: list[Answers], parts: Parts, time: Sequence[str]
) -> tuple[Encoding, list[str]]:
    """Return the encoding less the trends and seasons that fail, and a remark on the choice."""
    stride = len(parts[0]) // _MOST_ROWS + 1
    rows = np.concatenate(parts[:2])[::stride]
    times = times_of(table.take(rows), time)
    order = np.argsort(times, kind="stable")[: np.isfinite(times).sum()]
    rows, times = rows[order], times[order]
    past, training, features = table.take(rows), table.take(parts[0]), encoding.features
    numbers = [each for each in features.inputs if isinstance(each, Number)]
    clocks = [each for each in numbers if each.name == time[0] or _keeps_pace(each, past)]
    if not clocks:
        return encoding, []

    def restricted(trend: Trend, seasonal: bool) -> Features:
        changed = {each.name: _restricted(each, training, trend, seasonal) for each in clocks}
        inputs = [changed.get(each.name, each) for each in features.inputs]
        readings = {n: features.readings[n]._replace(input=each) for n, each in changed.items()}
        return replace(features, inputs=inputs, readings=features.readings | readings)

    pairs = zip(encoding.targets, answers, strict=True)
    outputs = np.hstack([_outputs(target, own.take(rows)) for target, own in pairs])
    plain = _backtests(restricted(Trend.NONE, False).encode(past, drop_note), times, outputs)
    years = _years(clocks, past)
    if years is None:
        trend, seasonal = _steady_trend(plain), False
    elif not (years[np.isin(rows, parts[0])] >= _WHOLE_YEAR).any():
        # Within one year, a level cannot be told from a season that is about to turn.
        trend, seasonal = _steady_trend(plain, may_hold_level=False), False
    else:
        inputs = restricted(Trend.NONE, True).encode(past, drop_note)
        informed = _backtests(inputs, times, outputs, fewest=int(np.argmax(years >= _WHOLE_YEAR)))
        seasonal = _helps(informed, plain[len(plain) - len(informed) :])
        trend = _steady_trend(informed if seasonal else plain)
    return replace(encoding, features=restricted(trend, seasonal)), [trend.value]


def _keeps_pace(column: Number, past: Table) -> bool:
    """Return whether a column is a date that advances with the rows, such as a delivery date."""
    if not (isinstance(column, Date) or any(not spline.cyclic for spline in column.splines)):
        return False
    values = column.values(past, column.name)
    earlier, later = np.array_split(values[~np.isnan(values)], 2)
    return bool(len(later) and np.median(later) > np.quantile(earlier, 0.9))


def _years(clocks: Sequence[Number], past: Table) -> Floats | None:
    """Return each row's years since the first, if the time is a date with a season."""
    for column in clocks:
        for season in (spline for spline in column.splines if spline.name == "season"):
            values = column.values(past, column.name)
            return (values - float(np.nanmin(values))) / (season.spacing * season.knots)
    return None


def _restricted(column: Number, training: Table, trend: Trend, seasonal: bool) -> Number:
    """Return a time column with only the features that the chosen trend and season need.

    The raw time is kept only for `Trend.LINE`, and the trend spline only for `Trend.LEVEL`.
    """
    splines = [s for s in column.splines if s.cyclic and (seasonal or s.name != "season")]
    if trend is Trend.LINE:
        return replace(column, splines=splines)
    if trend is Trend.LEVEL:
        own = [spline for spline in column.splines if not spline.cyclic]
        if not own:
            values = column.values(training, column.name)
            own = [trend_spline(values[~np.isnan(values)], len(np.unique(values)))]
        splines = own + splines
    scale = replace(column.scale, spread=column.scale.spread * _SILENCED)
    return replace(column, splines=splines, scale=scale)


def _outputs(target: Target, answers: Answers) -> NDArray[np.float32]:
    """Return [row, output]: a standardised quantity, or the first label as one-hot."""
    values = answers.values[answers.starts, None]
    if not isinstance(target, Quantity):
        values = values == np.unique(values)
    return np.asarray(values, np.float32)


def _backtests(
    inputs: NDArray[Any], times: Floats, outputs: NDArray[Any], fewest: int = 0
) -> list[Errors]:
    """Backtest from each origin with more than `fewest` rows before it. Rows are in time order."""
    origins = np.unique(np.searchsorted(times, np.quantile(times, _ORIGINS, method="higher")))
    with one_blas_thread():
        return [
            _errors(inputs.astype(np.float64), times, outputs, int(origin))
            for origin in origins
            if origin > fewest and times[0] < times[origin - 1]
        ]


def _helps(with_inputs: Sequence[Errors], without: Sequence[Errors]) -> bool:
    """Return whether some inputs lower the error of every backtest, under its best trend.

    The fewer the backtests are, the more each must gain.
    """

    def least(errors: Errors) -> float:
        return min(_bias(each, stretches=8) for each in errors.values()) + 1e-12

    ratios = np.array([least(a) / least(b) for a, b in zip(with_inputs, without, strict=True)])
    return bool((ratios < 1).all() and ratios.prod() < 0.2)


def _steady_trend(tests: Sequence[Errors], may_hold_level: bool = True) -> Trend:
    """Return the trend that clearly helps. A line is unbounded, so it must win every backtest."""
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
    """Split the errors into consecutive stretches, and return the mean of their squared means.

    This measures a forecast's bias, and averages out the noise of single rows.
    """
    parts = np.array_split(errors, min(stretches, len(errors)))
    return float(np.mean([part.mean(axis=0) ** 2 for part in parts]))
