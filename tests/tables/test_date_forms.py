"""Dates in the forms that spreadsheets, statistical offices and exchanges write."""

import numpy as np
import pandas as pd
import pytest

from evo.errors import UsageError
from evo.tables.features import Features
from evo.tables.files.options import ReadingOptions
from evo.tables.files.reading import read_table

MONTHS = pd.date_range("2010-01-01", periods=60, freq="MS")
QUARTERS = pd.date_range("2001-01-01", periods=40, freq="QS")
WEEKS = pd.date_range("2019-01-07", periods=120, freq="7D")
HOURS = pd.date_range("2024-01-01", periods=24 * 70, freq="h")
SECONDS = HOURS.as_unit("s").asi8


def table_of(cells, name="x"):
    return read_table(pd.DataFrame({name: cells}), ReadingOptions(), pytest.fail)


def learn(table):
    return Features.learn(table, table.names, ReadingOptions())


def days_read(cells, name="x"):
    table = table_of(cells, name)
    return learn(table).inputs[0].values(table, name)


def days(times):
    return (times - pd.Timestamp(0, tz=times.tz)) / pd.Timedelta(days=1)


@pytest.mark.parametrize(
    "form", ["%b-%y", "%y-%b", "%B %y", "%m/%Y", "%YM%m", "%Y年%m月", "%d/%m/%Y", "%m/%d/%Y"]
)
def test_months_are_read_as_their_first_days(form):
    np.testing.assert_array_equal(days_read([m.strftime(form) for m in MONTHS]), days(MONTHS))


def test_quarters_weeks_and_early_years_are_read():
    for form in ("{0}Q{1}", "{0}-Q{1}", "Q{1} {0}"):
        cells = [form.format(day.year, day.quarter) for day in QUARTERS]
        np.testing.assert_array_equal(days_read(cells), days(QUARTERS))
    np.testing.assert_array_equal(days_read(WEEKS.strftime("%G-W%V")), days(WEEKS))
    np.testing.assert_array_equal(
        days_read(MONTHS.year * 100 + MONTHS.month, "month"), days(MONTHS)
    )
    early = np.arange("1749-01", "1753-01", dtype="datetime64[M]")
    np.testing.assert_array_equal(days_read(early.astype(str)), early.astype("M8[D]").astype(int))


@pytest.mark.parametrize("zone", ["America/New_York", "America/Los_Angeles", "Europe/Berlin"])
def test_abbreviated_zones_give_the_true_instant_in_summer_and_winter(zone):
    times = MONTHS.tz_localize(zone)
    np.testing.assert_allclose(days_read(times.strftime("%Y-%m-%d %H:%M %Z")), days(times), 1e-12)


def test_an_ambiguous_zone_leaves_the_time_as_it_is_written():
    np.testing.assert_array_equal(days_read(MONTHS.strftime("%Y-%m-%d %H:%M IST")), days(MONTHS))


@pytest.mark.parametrize(
    "stamps", [SECONDS * 10**power for power in (0, 3, 6, 9)] + [SECONDS / 86_400 + 25_569]
)
def test_unix_times_and_serial_days_give_the_inputs_of_written_dates(stamps):
    written, counted = table_of(HOURS), table_of(stamps, "timestamp")
    expected = learn(written).encode(written, pytest.fail)
    np.testing.assert_allclose(learn(counted).encode(counted, pytest.fail), expected, atol=1e-4)


def test_two_units_of_unix_time_are_refused_in_training_and_in_prediction():
    mixed = np.where(HOURS.month > 1, SECONDS * 10**6, SECONDS * 1000)
    with pytest.raises(UsageError, match=r"in milliseconds but .* row 745 .* microseconds"):
        learn(table_of(mixed, "open_time"))
    features = learn(table_of(SECONDS, "open_time"))
    with pytest.raises(UsageError, match="one unit"):
        features.encode(table_of(SECONDS * 1000, "open_time"), pytest.fail)


def test_later_rows_settle_whether_the_day_comes_first():
    table = table_of(HOURS[: 24 * 15].strftime("%d/%m/%Y %H:%M"))
    assert learn(table.take(np.arange(24 * 9))).inputs[0].day_first


@pytest.mark.parametrize(
    ("name", "cells", "remedy"),
    [
        ("x", MONTHS[:12].strftime("%d/%m/%Y"), "--day-first or --month-first"),
        ("x", HOURS[::24].strftime("%b-%d"), "a day or a year"),
        ("x", pd.date_range("2023", periods=365).strftime("%d-%b"), "a day or a year"),
        ("x", [f"{day}. März 2020" for day in range(1, 31)], "--ignore"),
        ("Date", [f"week {week} of 2020" for week in range(1, 31)], "--ignore"),
    ],
)
def test_dates_that_cannot_be_read_stop_the_fit_and_are_not_left_out(name, cells, remedy):
    frame = pd.DataFrame({name: cells, "other": np.sqrt(np.arange(len(cells)))})
    with pytest.raises(UsageError, match=remedy):
        learn(read_table(frame, ReadingOptions(), pytest.fail))
