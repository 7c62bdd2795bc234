"""Tables in time order: which rows are held out, and what is forecast."""

import numpy as np
import pandas as pd
import pytest
from helpers import outcome_of
from sklearn.metrics import r2_score

import evo
from evo.run.config.request import checked_request
from evo.tasks.table.preparing import open_table

BRIEF = {"generations": 2, "population": 4, "hidden": 6, "device": "cpu", "workers": 1}
ROWS = np.arange(400)
DAYS = pd.date_range("2020-01-01", periods=400)
NOISE = np.random.default_rng(0).normal(size=2000)
SHUFFLED = np.random.default_rng(0).permutation(400)


def fit(table, **settings):
    return evo.fit(table, "y", progress=False, **BRIEF | settings)


def numbered(columns, **frame):
    """Return a table whose target is the row's number, by which the parts can be told."""
    table = pd.DataFrame(columns, **frame)
    return table.assign(x=NOISE[: len(table)], y=np.arange(len(table)))


def opened(table, earlier=None, **settings):
    request = checked_request({"task": table, "target": "y"} | settings)
    return open_table(table, request, lambda note: None, earlier and earlier.info())


def parts_of(task):
    (target,) = task.encoding.targets
    parts = task.training, task.validation, task.test
    return [np.rint(target.decode(p.answers[0].values[:, None])).astype(int) for p in parts]


def assert_latest_are_held_out(task, times):
    training, validation, test = (np.asarray(times)[rows] for rows in parts_of(task))
    assert training.max() < validation.min() <= validation.max() < test.min()
    assert len(training) + len(validation) + len(test) == len(times)


@pytest.mark.parametrize(
    "order",
    [ROWS, ROWS[::-1], ROWS // 10, ROWS % 20, ROWS % 4, np.argsort(ROWS + 5 * NOISE[:400])],
    ids=["oldest first", "newest first", "panel by date", "by place", "of 4 dates", "rough log"],
)
def test_the_latest_rows_are_validated_and_tested_on(order):
    assert_latest_are_held_out(
        opened(numbered({"when": DAYS[order].strftime("%d/%m/%Y %H:%M")}), day_first=True), order
    )


@pytest.mark.parametrize(
    "columns",
    [
        {"year": DAYS.year, "month": DAYS.month, "day": DAYS.day},
        {"Year": 1600 + ROWS},
        {"t": ROWS / 10},
        {"Date": 44_000 + ROWS},
        {"created_at": 1_700_000_000 + 60 * ROWS},
        {"period": DAYS.strftime("%Y-%m")},
    ],
    ids=lambda columns: " ".join(columns),
)
def test_numbers_and_months_can_give_the_time(columns):
    assert_latest_are_held_out(opened(numbered(columns)), ROWS)


def test_an_index_of_dates_or_an_ignored_date_gives_the_time():
    assert_latest_are_held_out(opened(numbered({}, index=DAYS)), ROWS)
    assert_latest_are_held_out(opened(numbered({"date": DAYS}), ignore="date"), ROWS)


def test_a_named_column_gives_the_time_of_shuffled_rows():
    task = opened(numbered({"date": DAYS[SHUFFLED]}), test_latest="date")
    assert_latest_are_held_out(task, SHUFFLED)


@pytest.mark.parametrize(
    "columns",
    [
        {"joined": DAYS[SHUFFLED]},
        {"date_of_birth": DAYS},
        {"years": ROWS // 10},
        {"time": np.sort(np.exp(NOISE[:400]))},
        {"hour": ROWS % 24},
        {"": ROWS},
    ],
    ids=lambda columns: " ".join(columns),
)
def test_attributes_durations_and_cycles_are_no_time_order(columns):
    table = numbered(columns)
    assert (
        parts_of(opened(table))[2].tolist() == parts_of(opened(table, split="random"))[2].tolist()
    )
    with pytest.raises(evo.UsageError, match="--test-latest"):
        opened(table, split="latest")


def test_a_random_split_of_ordered_rows_warns_that_it_is_no_forecast():
    task = opened(numbered({"date": DAYS}), split="random")
    assert parts_of(task)[2].min() < 40
    assert "not that of a forecast" in task.remarks[0]


def test_a_class_that_first_appears_among_the_validation_rows_is_trained_on():
    labels = np.where((ROWS > 280) & (ROWS % 4 == 0), 2, ROWS % 2)
    task = opened(numbered({"date": DAYS}).assign(y=labels))
    assert set(task.training.answers[0].values) == {0, 1, 2}


def test_a_random_walk_is_not_reported_as_predictable():
    table = pd.DataFrame({"date": DAYS, "y": NOISE[:400].cumsum()})
    result = fit(table)
    assert result.score < 0.2 < 0.8 < fit(table, split="random").score
    assert result.score == pytest.approx(r2_score(table.y[320:], result.policy(table[320:])), 1e-4)
    assert result.details["ordered_by"] == ["date"]


def test_a_season_that_turns_is_not_forecast_far_worse_than_the_mean():
    riders = 5 * np.exp(-(((ROWS[:310] - 200) / 80) ** 2)) + NOISE[:310] / 2
    result = fit(pd.DataFrame({"date": DAYS[:310], "y": riders}))
    assert result.score > result.details["baselines"]["trivial"] - 0.3


def test_a_steady_trend_and_a_season_are_continued():
    months = pd.date_range("2010", periods=120, freq="MS")
    sales = np.arange(120) / 2 + 20 * np.sin(months.month / 12 * 2 * np.pi) + NOISE[:120]
    assert fit(pd.DataFrame({"month": months.strftime("%b-%y"), "y": sales})).score > 0.9


def test_a_new_level_is_carried_forward():
    table = pd.DataFrame({"date": pd.date_range("2020", periods=900), "x": NOISE[900:1800]})
    assert fit(table.assign(y=5 * (table.index > 400) + table.x + NOISE[:900] / 10)).score > 0.8


def test_an_estimator_validates_on_the_latest_rows_unless_told_otherwise():
    rows, walk = pd.DataFrame({"date": DAYS}), NOISE[:400].cumsum()
    latest, random = (evo.Regressor(split=s, **BRIEF).fit(rows, walk) for s in ("auto", "random"))
    assert latest.history_[-1].validation < 0.5 < 0.8 < random.history_[-1].validation


def test_a_forecast_resumes_and_is_pruned_on_its_own_rows():
    numbered({"date": DAYS}).to_csv("t.csv", index=False)
    whole, part = (fit("t.csv", generations=n, training_steps=10) for n in (2, 1))
    evo.resume(part.out, generations=2, progress=False)
    assert outcome_of(whole.out) == outcome_of(part.out)
    assert evo.evaluate(whole.out).score == whole.score
    lean = evo.prune(whole.out, links=1, generations=1, progress=False)
    assert lean.details["baselines"]["trivial"] == whole.details["baselines"]["trivial"]


def test_a_stored_random_split_is_kept_for_rows_in_time_order():
    table = numbered({"date": DAYS})
    earlier = opened(table, split="random")
    assert parts_of(opened(table, earlier))[2].tolist() == parts_of(earlier)[2].tolist()


@pytest.mark.parametrize(
    "change", [{"split": "latest"}, {"test_latest": "date"}, {"split_seed": 1}]
)
def test_from_refuses_to_split_the_same_table_anew(change):
    table = numbered({"date": DAYS})
    earlier = fit(table, split="random", generations=1, training_steps=3)
    with pytest.raises(evo.UsageError, match="trained on rows that would then be tested"):
        fit(table, from_run=earlier.out, **change)


@pytest.mark.parametrize(
    ("columns", "before", "after", "settings"),
    [
        ({"date": DAYS}, slice(300), slice(400), {}),
        ({"date": DAYS}, slice(250, 400), slice(400), {}),
        ({"date": DAYS}, slice(370), slice(400), {"split": "random"}),
        ({"z": ROWS % 7}, slice(300), slice(400), {}),
    ],
    ids=["later rows", "earlier rows", "after a random split", "appended rows with no time"],
)
def test_from_does_not_test_a_grown_table_on_rows_that_were_trained_on(
    columns, before, after, settings
):
    table = numbered(columns)
    earlier = opened(table[before], **settings)
    task = opened(table[after], earlier)
    test = set(parts_of(task)[2])
    assert len(test) >= 30 and test.isdisjoint(parts_of(earlier)[0])
    assert not task.split.may_overlap
    assert set(parts_of(opened(table[after], task))[2]) == test
