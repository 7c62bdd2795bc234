"""Fit columns of dates and codes, beside boosted trees that are given a date's parts.

FOLDER holds the files named below, as their authors saved them; docs/results.md credits them.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from common import print_machine
from sklearn.ensemble import HistGradientBoostingRegressor
from table_scores import folded, print_row

import evo


def hourly_demand() -> tuple[pd.Series, pd.Series]:
    """Generate two years of demand, with weekday rush hours, a weekend hump and a season."""
    times = pd.Series(pd.date_range("2021", periods=2 * 8760, freq="h"))
    hour, random = times.dt.hour, np.random.default_rng(0)

    def peak(at: float, width: float) -> pd.Series:
        return np.exp(-(((hour - at) / width) ** 2))

    daily = (peak(8, 1) + 1.2 * peak(17.5, 1.5)).where(times.dt.day_of_week < 5, 0.5 * peak(14, 4))
    season = 1 - 0.5 * np.cos(2 * np.pi * times.dt.day_of_year / 365)
    return times, 400 * (daily + 0.08) * season * random.lognormal(0, 0.15, len(times))


def problems(folder: Path) -> Iterator[tuple[str, pd.Series, pd.DataFrame, pd.Series]]:
    """Yield each problem's name, its column as written, the trees' inputs and the target."""

    def parts(dates: pd.Series) -> pd.DataFrame:
        day = (dates - dates.min()).dt.days
        return pd.DataFrame(
            {"day": day, "weekday": dates.dt.day_of_week, "year": dates.dt.day_of_year}
        )

    table = pd.read_csv(folder / "MTA_Ridership_by_DATA_NY_GOV.csv")
    yield "subway riders", table.Date, parts(pd.to_datetime(table.Date)), table.iloc[:, 1]
    table = pd.read_csv(folder / "laucnty16.csv", dtype={"State FIPS Code": str})
    state = table["State FIPS Code"]
    yield "unemployment", state, state.astype("category").to_frame(), table.iloc[:, -1]
    table = pd.read_csv(folder / "bikes.csv", sep=";", encoding="latin-1")
    yield "cyclists", table.Date, parts(pd.to_datetime(table.Date, dayfirst=True)), table["Berri 1"]
    times, demand = hourly_demand()
    given = pd.DataFrame(
        {part: getattr(times.dt, part) for part in ("hour", "day_of_week", "month")}
    )
    yield "hourly demand", times.astype(str), given, demand


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    print_machine()
    print("| Table | evo | Trees | Links | Inputs | Slowest fit, s |")
    for name, column, given, y in problems(args.folder):
        model = evo.Regressor(seed=args.seed, split="random")  # as the folds are
        ours = folded(model, (name, column.to_frame(), y, False))
        theirs = folded(HistGradientBoostingRegressor(random_state=0), (name, given, y, False))
        scores, models = (ours["test_score"].mean(), theirs["test_score"].mean()), ours["estimator"]
        sizes = np.mean([(each.links_, each.model_.layout.inputs) for each in models], axis=0)
        print_row(name, (*scores, *sizes, ours["fit_time"].max()))


if __name__ == "__main__":
    main()
