"""What a column is taken to mean: times and their cycles, codes, and amounts."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

from evo.errors import UsageError
from evo.tables.features import Features
from evo.tables.files.options import ReadingOptions
from evo.tables.files.reading import read_table
from evo.tables.meaning import with_amounts
from evo.tables.report import reading_lines
from evo.tables.splines import Spline

ROWS = np.arange(120)
NOISE = np.random.default_rng(0).normal(size=120)
HOURLY = pd.date_range("2023-01-01", "2023-12-31 23:00", freq="h")


def read(frame, **options):
    """Through a CSV file, which has no types."""
    frame.to_csv("x.csv", index=False)
    return read_table(
        "x.csv", ReadingOptions(header=True, **options), lambda note: None, list(frame)
    )


def learn(frame, **options):
    table = with_amounts(read(frame, **options), ())
    return Features.learn(table, table.names, ReadingOptions(**options))


def only(cells, name="x", **options):
    (column,) = learn(pd.DataFrame({name: cells}), **options).inputs
    return column


def values(column, cells, **options):
    return column.values(read(pd.DataFrame({"x": cells}), **options), "x")


def days(*texts):
    return [(pd.Timestamp(text) - pd.Timestamp(0)) / pd.Timedelta(days=1) for text in texts]


@pytest.mark.parametrize("cyclic", [True, False])
def test_a_spline_interpolates_between_its_knots(cyclic):
    random, block = np.random.default_rng(0), np.zeros((200, 5), np.float32)
    x, heights = random.uniform(-30, 30, 200), random.normal(size=5)
    Spline("s", 1, 2, 5, cyclic).encode(x, block)
    expected = np.interp(x, 1 + 2 * np.arange(5), heights, period=10 if cyclic else None)
    np.testing.assert_allclose(block @ heights, expected, atol=1e-5)


@pytest.mark.parametrize(
    ("times", "splines"),
    [
        (HOURLY, "trend season weekday hour"),
        (HOURLY[:48], "weekday hour"),
        (HOURLY[::24], "trend season weekday"),
        (HOURLY[:: 24 * 7], "trend season"),
        (pd.date_range("2000", periods=99, freq="MS").strftime("%Y-%m"), "trend season"),
        (pd.date_range("1950", periods=60, freq="YS"), "trend"),
    ],
)
def test_a_date_gives_the_cycles_that_vary(times, splines):
    assert [spline.name for spline in only(times).splines] == splines.split()


@pytest.mark.parametrize("zone", [None, "Asia/Kolkata", "America/New_York", "Australia/Sydney"])
def test_hours_and_weekdays_are_those_on_the_local_clock(zone):
    times = HOURLY[::5].tz_localize("UTC").tz_convert(zone)  # still every hour of the week
    frame = pd.DataFrame({"x": times.round("h") if zone is None else times})
    features = learn(frame)
    encoded = features.encode(read(frame), pytest.fail)
    parts = {spline.name: encoded[:, part] for spline, part in features.inputs[0].placed_splines}
    assert np.mean(parts["weekday"].argmax(axis=1) == times.day_of_week) > 0.999
    # The clocks change within a few days of when the encoding has them change.
    assert np.mean(parts["hour"][np.arange(len(times)), times.hour] > 0.49) > 0.98


@pytest.mark.parametrize("form", ["%H:%M", "%H.%M.%S", "%I:%M %p"])
def test_times_of_day_are_read_as_hours(form):
    column = only(pd.date_range("2024", periods=96, freq="15min").strftime(form))
    assert (column.kind, len(column.input_names)) == ("time", 25)
    assert values(column, ["00:15", "5:30 pm", "12 AM"]).tolist() == [0.25, 17.5, 0]
    with pytest.raises(UsageError, match="should hold times of day but has '25:00'"):
        values(column, ["25:00"])


@pytest.mark.parametrize(
    ("name", "cells", "kind", "splines"),
    [
        ("hr", ROWS % 24, "number", ["hour"]),
        ("hours", ROWS % 24, "number", []),
        ("month", [f"{row % 12 + 1:02}" for row in ROWS], "number", ["month"]),
        ("timestamp", 1_700_000_000 + 3600 * ROWS, "number", ["weekday", "hour"]),
        ("date", HOURLY[:480:24].strftime("%Y%m%d"), "date", ["trend", "weekday"]),
        ("price", HOURLY[:480:24].strftime("%Y%m%d"), "number", []),
    ],
)
def test_numbers_named_as_times_get_their_splines(name, cells, kind, splines):
    column = only(cells, name)
    assert (column.kind, [spline.name for spline in column.splines]) == (kind, splines)


@pytest.mark.parametrize(
    ("first", "last"), [(1962, 2006), (1905, 1940), (1935, 2020), (2015, date.today().year + 2)]
)
@pytest.mark.parametrize("form", ["%m/%d/%y", "%d-%b-%y"])
def test_two_digit_years_stay_together_and_out_of_the_future(first, last, form):
    meant = pd.date_range(str(first), str(last), freq="100D")
    assert values(only(meant.strftime(form)), meant.strftime(form)).tolist() == days(*meant)


def test_a_column_may_spell_its_dates_in_several_ways():
    cells = [f"01/{day:02}/1965" for day in range(1, 29)] + ["1975-02-23T02:58:41.000Z"]
    found = values(only(cells), [cells[1], cells[-1], "January 2, 2024 3:04 PM"])
    assert found == pytest.approx(days("1965-01-02", "1975-02-23 02:58:41", "2024-01-02 15:04"))


def test_a_flag_settles_the_order_of_day_and_month():
    cells = [f"01/{month:02}/2024" for month in range(1, 13)]
    with pytest.raises(UsageError, match="--day-first or --month-first"):
        only(cells)
    assert values(only(cells, day_first=True), cells[1:2]).tolist() == days("2024-02-01")
    assert values(only(HOURLY[:9]), cells[1:2], day_first=False).tolist() == days("2024-01-02")


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("state", [f"{row % 30:02}" for row in ROWS], "category"),
        ("ZipCode", 98000 + ROWS % 30, "category"),
        ("store_id", ROWS % 5, "category"),
        ("lines of code", ROWS % 30, "number"),
        ("departure time", [f"{row % 30 * 50:04}" for row in ROWS], "number"),
        ("postcode", 10000 + 7 * ROWS, None),
        ("", np.argsort(NOISE) * 17, None),
        ("Unnamed: 0.1", np.argsort(NOISE), None),
        ("", 1900 + ROWS, "number"),
    ],
)
def test_codes_are_categories_and_an_index_is_left_out(name, cells, kind):
    frame = pd.DataFrame({name: cells, "x": NOISE})
    column = next(iter(learn(frame).readings.values())).input
    assert (column and column.kind) == kind
    assert learn(frame, numeric=["1"]).inputs[0].kind == "number"


def test_a_frames_digits_are_codes_if_it_types_them_as_text():
    frame = pd.DataFrame({"area": (ROWS % 30 + 100).astype(str), "x": NOISE})
    for given, kind in [(frame, "category"), (frame.astype(str), "number")]:
        table = read_table(given, ReadingOptions(), pytest.fail)
        assert Features.learn(table, table.names, ReadingOptions()).inputs[0].kind == kind


@pytest.mark.parametrize(
    ("cells", "meant"),
    [
        (["$56.7M", "$825K", "-", "$1.2bn", "$90"], [56.7e6, 825e3, np.nan, 1.2e9, 90]),
        (["1,5 M€", "20 k€", "3 €"], [1.5e6, 2e4, 3]),
        (["(1,200.5)", "7", "($2M)"], [-1200.5, 7, -2e6]),
        (["1.5 million", "**", "12K"], [1.5e6, np.nan, 12e3]),
        (["1", "**", "2", "*"], [1, np.nan, 2, np.nan]),
    ],
)
def test_amounts_with_suffixes_or_brackets_are_read_as_numbers(cells, meant):
    np.testing.assert_allclose(values(only(cells * 9), cells), meant)


@pytest.mark.parametrize(
    "cells", [["4K", "8K"], ["*", "**", "***"], ["12A", "12B"], ["1.5m", "2m"]]
)
def test_texts_that_only_resemble_amounts_stay_categories(cells):
    assert only(cells * 20).categories == cells


def test_a_stray_suffix_or_a_doubtful_comma_is_named():
    with pytest.raises(UsageError, match="has '12B'"):
        only([*NOISE, "12B"])
    with pytest.raises(UsageError, match="--decimal"):
        only(["$1,234K", "$5K"] * 9)


def test_the_report_gives_each_columns_type_reason_and_overriding_flag():
    columns = {
        "id": ROWS,
        "a": NOISE,
        "b": -NOISE,
        "zip": ROWS % 7,
        "mass": [f"{n} kg" for n in ROWS],
    }
    frame = pd.DataFrame(columns | {"day": HOURLY[::24][:120].strftime("%d/%m/%Y")})
    assert list(reading_lines(learn(frame).readings)) == [
        "  numbers: 'a', 'b'; if not, give --categorical COLUMN",
        "  dates: 'day' (around 2023-03-01, day first, trend, season, weekday); "
        "if not, give --categorical COLUMN",
        "  categories (codes, by the name): 'zip' (7); if not, give --numeric COLUMN",
        "  left out (identifier): 'id'; if not, give --numeric COLUMN",
        "  left out (numbers with the unit 'kg'; move that into the column's name): 'mass'; "
        "if not, give --categorical COLUMN",
    ]
