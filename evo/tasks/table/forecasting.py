"""Choose which inputs of a time a forecast may use, by backtests on the rows before the test.

A trend or a season fits the past of any series, even a random walk, and may then lead the forecast
far astray. So each is kept only if it helps a ridge regression from several points in the past.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ...tables.encoding import Encoding
from ...tables.features import Features
from ...tables.inputs import Date, Number
from ...tables.splines import Floats, trend_spline
from ...tables.table import Table
from ...tables.targets import Answers, Quantity, Target
from .backtests import Trend, backtests, helps, steady_trend
from .splitting import Parts
from .time_order import times_of

_MOST_ROWS = 4000  # of the training rows, that the backtests use
_SILENCED = 1e12  # times a spread, which leaves an input at zero
_WHOLE_YEAR = 0.9  # years from the first row to the last; twelve months span 11/12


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
    plain = backtests(restricted(Trend.NONE, False).encode(past, _ignore), times, outputs)
    years = _years(clocks, past)
    if years is None:
        trend, seasonal = steady_trend(plain), False
    elif not (years[np.isin(rows, parts[0])] >= _WHOLE_YEAR).any():
        # Within one year, a level cannot be told from a season that is about to turn.
        trend, seasonal = steady_trend(plain, may_hold_level=False), False
    else:
        inputs = restricted(Trend.NONE, True).encode(past, _ignore)
        informed = backtests(inputs, times, outputs, fewest=int(np.argmax(years >= _WHOLE_YEAR)))
        seasonal = helps(informed, plain[len(plain) - len(informed) :])
        trend = steady_trend(informed if seasonal else plain)
    return replace(encoding, features=restricted(trend, seasonal)), [trend.value]


def _ignore(note: str) -> None:
    """Drop a note that later rows have a new category, which is no news."""


def _keeps_pace(column: Number, past: Table) -> bool:
    """Return whether a column is a date that moves on with the rows, as one of delivery does."""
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
    """Keep a time's own input only for a line, and its trend spline only for a level."""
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
