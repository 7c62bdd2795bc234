"""The cell parser, and the cast that stands in for it on plain numbers."""

import ast
import inspect
import itertools
import sys
from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa
import pytest

from evo.tables import cells, dates
from evo.tables.column import parse_numbers


@pytest.mark.parametrize("parser", [cells, dates])
def test_the_parser_needs_only_the_standard_library_of_python_3_10(parser):
    tree = ast.parse(inspect.getsource(parser), feature_version=(3, 10))
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            module = getattr(node, "module", node.names[0].name)
            assert module.split(".")[0] in sys.stdlib_module_names


@pytest.mark.parametrize("mark", ".,")
def test_the_cast_agrees_with_the_parser(mark):
    random = np.random.default_rng(0)
    texts = [str(x) for x in random.normal(size=300) * 10.0 ** random.integers(-300, 300, 300)]
    texts += [text.replace(".", ",") for text in texts]
    texts += ["".join(each) for n in range(5) for each in itertools.product("10.,e-+", repeat=n)]
    texts += ["inf", "-Infinity", "NAN", "1e999", "0x10", "1_0", "1,234", "1.234", str(2**63 + 1)]
    found = [parse_numbers(pa.chunked_array([[text]]), mark)[0] for text in texts]
    np.testing.assert_array_equal(found, [cells.parse_number(text, mark) for text in texts])


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("2024-01-31T10", "2024-01-31 10:00"),
        ("2024/1/31 10:05:07.25", "2024-01-31 10:05:07.250"),
        ("2024-01-31T100507-0530", "2024-01-31 15:35:07"),
        ("31.01.24", "2024-01-31"),
        ("1/31/69 12:30 am", "1969-01-31 00:30"),
        ("31 Jan 2024 10:00 PM", "2024-01-31 22:00"),
        ("January 31st, 2024 at 10h05", "2024-01-31 10:05"),
        ("Wed, 31 Jan 2024 10:05:07 +0100 (CET)", "2024-01-31 09:05:07"),
        ("Wed Jan 31 10:05:07 UTC 2024", "2024-01-31 10:05:07"),
        ("Wed Jan 31 2024 10:05:07 GMT+0100", "2024-01-31 09:05:07"),
        ("Jan 2024", "2024-01-01"),
        ("31-Jan-24", "2024-01-31"),
        ("Jan 31, 24", "2024-01-31"),
        ("January 2, 2024 3:04 PM", "2024-01-02 15:04"),
    ],
)
def test_each_form_of_date_is_parsed(text, meant):
    days = (datetime.fromisoformat(meant) - datetime(1970, 1, 1)) / timedelta(days=1)
    assert dates.parse_dates([text]).days == [days]


@pytest.mark.parametrize(
    "text",
    ["1.2.10", "1.2.300", "2024", "2024-01", "2024-02-30", "2024-01-31 25:00", "Market 1 2024"],
)
def test_versions_years_and_impossible_dates_are_not_parsed_as_dates(text):
    assert dates.parse_dates([text]).days == [None]


def test_shortened_dates_are_read_beside_full_ones():
    assert dates.parse_dates(["1970-01-02", "1970", "1970-02", "19700103"]).days == [1, 0, 31, 2]
