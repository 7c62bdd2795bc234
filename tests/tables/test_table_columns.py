"""Columns as inputs and targets, and predictions as CSV."""

import csv
import json

import numpy as np
import pandas as pd
import pytest

from evo.errors import UsageError
from evo.tables import features, inputs
from evo.tables.dates import parse_dates
from evo.tables.features import Features
from evo.tables.files.options import ReadingOptions
from evo.tables.files.reading import read_table
from evo.tables.files.writing import prediction_csv
from evo.tables.targets import (
    Labels,
    Quantity,
    infer_kind,
    learn_target,
    rows_with_targets,
    target_from_json,
)
from evo.tables.words import as_text

ROWS = np.arange(100)
NOISE = np.random.default_rng(0).normal(size=100)
AUTO = ReadingOptions()


def ignore(note):
    pass


def table_of(**columns):
    return read_table(pd.DataFrame(columns), AUTO, ignore)


@pytest.fixture
def saved(tmp_path):
    def saved(text, expected=()):
        (tmp_path / "x.csv").write_text(text, "utf-8")
        return read_table(tmp_path / "x.csv", AUTO, ignore, expected)

    return saved


def through_json(described):
    return json.loads(json.dumps(described.to_json(), allow_nan=False))


def learn(table, names=None, options=AUTO, **more):
    learnt = Features.learn(table, names or table.names, options, **more)
    assert Features.from_json(through_json(learnt)) == learnt
    return learnt


def target_of(table, kind=None, separator=None):
    kind = kind or infer_kind(table, "y")
    target = learn_target(table, np.arange(len(table)), "y", kind, separator)
    assert target_from_json(through_json(target)) == target
    return target


@pytest.mark.parametrize("values", [1e9 + NOISE, 1e-12 * NOISE, 1e200 * NOISE])
def test_numbers_of_any_size_are_standardised(values):
    table = table_of(x=values)
    encoded = learn(table).encode(table, ignore)
    assert encoded.dtype == np.float32
    np.testing.assert_allclose(encoded[:, 0], (NOISE - NOISE.mean()) / NOISE.std(), atol=1e-4)


def test_only_training_rows_are_learnt_from():
    table = table_of(x=[0, 2, 1e300, np.nan], c=["a", "b", "new", None])
    notes = []
    encoded = learn(table.take([0, 1])).encode(table, notes.append)
    assert encoded.tolist() == [[-1, 1, 0], [1, 0, 1], [1e6, 0, 0], [0, 0, 0]]
    assert len(notes) == 1
    assert "'new' on row 3" in notes[0]


def test_missing_values_get_an_indicator_and_skewed_ones_a_logarithm():
    table = table_of(x=np.where(ROWS < 10, np.nan, np.exp(3 * NOISE)))
    learnt = learn(table)
    encoded = learnt.encode(table, ignore)
    assert learnt.input_names == ["x", "x is missing"]
    assert encoded[:, 1].tolist() == (ROWS < 10).tolist()
    assert np.corrcoef(encoded[10:, 0], NOISE[10:])[0, 1] > 0.95


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("PassengerId", ROWS * 977, "identifier"),
        ("patient", ROWS + 1, "identifier"),
        ("code", [f"A{row}" for row in ROWS], "identifier"),
        ("remark", [f"this is remark number {row}" for row in ROWS], "free text"),
        ("same", [7] * 100, "constant"),
        ("blank", [None] * 100, "empty"),
        ("year", ROWS + 1900, None),
        ("hour", ROWS, None),
        ("price", ROWS * 977, None),
        ("acid", ROWS * 3, None),
        ("store_id", ROWS % 5, None),
        ("ticked", ["x", None] * 50, None),
        ("children", ["0", "1", "2", "3+"] * 25, None),
    ],
)
def test_identifiers_free_text_and_constant_columns_are_left_out(name, values, reason):
    table = table_of(**{name: values, "x": NOISE}).take(np.argsort(NOISE)[:60])
    assert learn(table).left_out.get(name) == reason


@pytest.mark.parametrize(
    "form", ["1.2.{}", "10.11.{}", "{}.1.10", "2024-01-{}-07", "Jan 20{}", "2 Jan 20{} 10:00 EST"]
)
def test_versions_and_codes_stay_categories(form):
    (learnt,) = learn(table_of(x=[form.format(10 + row % 9) for row in ROWS])).inputs
    assert learnt.kind == "category"


def test_dotted_dates_that_seldom_repeat_are_dates():
    (learnt,) = learn(table_of(x=pd.date_range("2024", periods=99).strftime("%d.%m.%y"))).inputs
    assert (learnt.kind, learnt.day_first) == ("date", True)


def test_keep_all_keeps_identifiers_and_accepts_a_constant_table():
    assert learn(table_of(id=ROWS, x=NOISE), keep_all=True).width == 2
    constant = table_of(x=[1, 1])
    assert learn(constant, keep_all=True).encode(constant, ignore).tolist() == [[0], [0]]
    with pytest.raises(UsageError, match="no column to learn from"):
        learn(constant)


def test_rare_categories_are_dropped_to_fit_the_limit_on_inputs(monkeypatch):
    monkeypatch.setattr(features, "MAX_INPUTS", 4)
    monkeypatch.setattr(inputs, "MAX_INPUTS", 4)
    table = table_of(c=list("aaaabbbcde") * 10, d=list("xy") * 50)
    assert learn(table).input_names == ["c = a", "c = b", "d = x", "d = y"]
    with pytest.raises(UsageError, match="needs 5 inputs"):
        learn(table_of(**dict.fromkeys("abcde", NOISE)))


def test_a_text_among_numbers_is_refused_with_its_row():
    table = table_of(x=[*NOISE[:50], "12 kg", *NOISE[51:]])
    for rows in (ROWS[::-1], ROWS[:50]):
        with pytest.raises(UsageError, match="'12 kg' on row 51"):
            learn(table.take(rows)).encode(table, ignore)
    assert learn(table, options=ReadingOptions(categorical=("X",))).width == 100


TRAINING = "y,code,size,ok,day\n" + "".join(
    f"{row},{['A', '007', '1.5', 'A'][row % 4]},{row / 4},{row % 2 == 0},{row % 28 + 1}/02/2024\n"
    for row in range(40)
)


@pytest.mark.parametrize(
    "text",
    [
        "code,size,ok,day\n007,0.25,False,02/02/2024\n",
        " DAY;extra;OK;Size;code\n2024-02-02;z;FALSE;0,25;7\n",
        "code,size,ok,day\n7.0,25%,0,2 Feb 2024\n",
        "1,007,0.25,False,2/2/2024\n",
        "007,0.25,False,2/2/2024\n",
        "007,0.25,False,2/2/24 0:00\n",
    ],
)
def test_a_row_to_predict_is_encoded_as_in_training(saved, text):
    table = saved(TRAINING)
    learnt = learn(table, table.names[1:])
    encoded = learnt.encode(saved(text, learnt.columns), pytest.fail)
    assert encoded.tolist() == learnt.encode(table.take([1]), ignore).tolist()


def test_prediction_accepts_empty_cells_and_refuses_absent_columns(saved):
    learnt = learn(saved(TRAINING), ["code", "size", "ok", "day"])
    empty = learnt.encode(saved("code,size,ok,day,y\n,,,,1\n", learnt.columns), pytest.fail)
    assert np.abs(empty).max() < 0.5
    with pytest.raises(UsageError, match=r"no column 'size'.*'sise'"):
        learnt.encode(saved("code,sise,ok,day\nA,1,True,\n"), ignore)
    with pytest.raises(UsageError, match=r"2 columns.*4 or 5"):
        learnt.encode(saved("1,2\n"), ignore)


def test_the_order_of_day_and_month_is_learnt():
    learnt = learn(table_of(day=["01/02/2024", "13/02/2024"]))
    assert learnt.encode(table_of(day=["07/02/2024"]), ignore)[0, 0] == 0
    with pytest.raises(UsageError, match="should hold dates but has 'soon'"):
        learnt.encode(table_of(day=["soon"]), ignore)
    with pytest.raises(UsageError, match="day or month may come first"):
        learn(table_of(day=["01/02/2024", "03/02/2024"]))


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["10", "3", "3.0", "3", "-1"], ["-1", "3", "10"]),
        (["007", "010"], ["007", "010"]),
        (["true", "FALSE", "TRUE", "true"], ["FALSE", "true"]),
        (["+", "-", "None"], ["+", "-", "None"]),
        (["aa", "AA", "Aa"], ["AA", "Aa", "aa"]),
        ([2**60, 2**60 + 1], [str(2**60), str(2**60 + 1)]),
        ([3.0, 4.0], ["3", "4"]),
    ],
)
def test_class_labels_keep_their_spelling(cells, labels):
    table = table_of(y=cells * 10)
    target = target_of(table)
    assert target.labels == labels
    decoded = target.decode(np.eye(target.width)[target.encode(table).values])
    assert str(decoded[0]) == str(cells[0]).removesuffix(".0")


def test_up_to_8192_classes_are_accepted():
    assert target_of(table_of(y=[f"c{n}" for n in range(8192)])).width == 8192
    with pytest.raises(UsageError, match="8,193 classes"):
        target_of(table_of(y=[f"c{n}" for n in range(8193)]))


def test_a_quantity_is_scaled_by_the_training_rows():
    table = table_of(y=[1.5, 3.5, 9.5])
    target = learn_target(table, [0, 1], "y", infer_kind(table, "y"))
    assert target.encode(table).values.tolist() == pytest.approx([-1, 1, 7])
    assert target.decode(np.float32([[7]])).tolist() == pytest.approx([9.5])
    assert infer_kind(table_of(y=ROWS), "y") == "regression"


def test_a_multi_label_target_is_split_at_its_separator(saved):
    table = saved('x,y\n1,"2,10"\n2,"1,234"\n3,2\n4,"10, 2,2,"\n', ["y"])
    target = target_of(table, "multi-label", ",")
    answers = target.encode(table)
    assert target.labels == ["1", "2", "10", "234"]
    assert (answers.values.tolist(), answers.counts.tolist()) == (
        [1, 2, 0, 3, 1, 1, 2],
        [2, 2, 1, 2],
    )


def test_rows_without_a_target_are_counted(saved):
    notes = []
    table = saved("x,y\n1,cat\n2,\n3,?\n4,dog\n5,cat\n6,Cat\n")
    assert rows_with_targets(table, ["y"], notes.append).tolist() == [0, 3, 4, 5]
    assert notes[0] == "left out 2 rows with no 'y', the first on line 3 of x.csv"
    assert "'Cat' on line 7" in notes[1]


@pytest.mark.parametrize(
    ("cells", "kind", "message"),
    [
        (["a", "a"], None, "a single class, 'a'"),
        ([1.5, 1.5], "regression", "the same in every"),
        (["a", "b"], "regression", "'a' on row 1"),
        ([*NOISE, "high"], None, "'high' on row 101"),
    ],
)
def test_a_constant_or_unreadable_target_is_refused(cells, kind, message):
    with pytest.raises(UsageError, match=message):
        target_of(table_of(y=cells), kind)


def written(targets, batches, top=None):
    text = b"".join(prediction_csv(targets, map(np.float32, batches), top)).decode()
    return list(csv.reader(text.splitlines()))


def test_predictions_come_before_probabilities():
    targets = [Labels("kind", ["=a", "b,c"]), Quantity("@size", 1e9, 1.0)]
    assert written(targets, [[[np.log(3), 0, 0.25]], [[0, 1000, -1]]]) == [
        ["kind", "'@size", "P(kind = =a)", "P(kind = b,c)"],
        ["'=a", "1000000000.25", "0.75", "0.25"],
        ["b,c", "999999999.0", "0", "1"],
    ]


def test_top_writes_the_likeliest_labels_in_order():
    assert written([Labels("y", list("abc"))], [[np.log([1, 6, 3])]], top=2) == [
        ["y", "y 1", "P(y 1)", "y 2", "P(y 2)"],
        ["b", "b", "0.6", "c", "0.3"],
    ]
    many = Labels("y", [f"c{n}" for n in range(50)])
    assert written([many], [[np.arange(50)]])[1][1::2] == ["c49", "c48", "c47", "c46", "c45"]


def test_formulas_are_written_as_text():
    assert [as_text(cell) for cell in ("-1", "-2.5e3", "a=b")] == ["-1", "-2.5e3", "a=b"]
    for cell in ("=1", "+A1", "-1+2", "@SUM", "\tx", "\rx"):
        assert as_text(cell) == "'" + cell


def test_an_iso_stamp_is_a_date():
    stamps = ["1970-01-02T06:00:00", "1970-01-03T12:00:00Z", "1970-01-04T02:00:00+02:00"]
    assert parse_dates(stamps, day_first=False).days == [1.25, 2.5, 3]


def test_accents_are_composed_however_they_were_written():
    cells = ["ros\u00e9", "rose\u0301", "red"]
    column = read_table(pd.DataFrame({"wine": cells}), AUTO, print).column("wine")
    assert [column.text(row) for row in range(3)] == ["ros\u00e9", "ros\u00e9", "red"]
