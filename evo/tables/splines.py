"""Linear splines of a time: inputs with which a weighted sum can take any shape over a cycle."""

from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
YEAR = 365.2425  # days
ROUNDING = 1e-9  # days; a local midnight must not fall into the day before
_MONDAY = 4  # days since 1970


@dataclass(frozen=True)
class Spline:
    """A linear B-spline basis: each input is 1 at its knot and falls to 0 at the next."""

    name: str
    first: float
    spacing: float
    knots: int
    cyclic: bool = True  # the first knot follows the last; otherwise those two hold for ever
    stepped: bool = False  # a knot holds until the next, which makes the inputs one-hot

    def encode(self, values: Floats, block: NDArray[np.float32]) -> None:
        """Fill block[row, knot], which is zero, and stays so for a missing value."""
        rows = np.flatnonzero(~np.isnan(values))
        places = (values[rows] - self.first) / self.spacing
        if self.stepped:
            places = np.floor(places + ROUNDING)
        places = places % self.knots if self.cyclic else np.clip(places, 0, self.knots - 1)
        below = places.astype(np.intp)
        block[rows, below % self.knots] = 1 - (places - below)
        block[rows, (below + 1) % self.knots] = places - below

    def in_units(self, per_day: float, epoch: float) -> "Spline":
        """Convert a spline of days since 1970 to a count that stood at `epoch` then."""
        return replace(self, first=self.first * per_day + epoch, spacing=self.spacing * per_day)


HOURS = Spline("hour", 0, 1, 24)


def trend_spline(times: Floats, distinct: int) -> Spline:
    """Return a spline over the span of some times, which stays level beyond its ends."""
    knots = max(2, int(min(2 * len(times) ** 0.5, distinct / 4, 64)))
    return Spline("trend", float(times.min()), float(np.ptp(times)) / (knots - 1), knots, False)


def calendar_splines(days: Floats) -> list[Spline]:
    """Return splines for the trend and for the cycles that vary among some days since 1970."""
    days = days[~np.isnan(days)]
    dates = np.unique(np.floor(days + ROUNDING))
    span, splines = float(np.ptp(days)), []
    if (trend := trend_spline(days, len(dates))).knots > 2:
        splines.append(trend)
    if span > 60 and len(np.unique(dates % YEAR // 30)) > 2:
        splines.append(Spline("season", 0, YEAR / 12, 12))
    if len(np.unique(dates % 7)) > 1 and np.diff(dates).min() < 28:  # months start on any weekday
        splines.append(Spline("weekday", _MONDAY, 1, 7, stepped=True))
    if len(np.unique(np.rint(days * 24) % 24)) > 1:
        splines.append(Spline("hour", 0, 1 / 24, 24))
    return splines
