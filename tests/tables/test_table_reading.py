"""Every way of saving a table gives the same table, or a message that says what to do."""

import gzip
import re
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from evo.checks import build
from evo.errors import UsageError
from evo.tables.column import Column
from evo.tables.files import records
from evo.tables.files.options import Purpose, ReadingOptions
from evo.tables.files.reading import read_table
from evo.tables.fingerprint import fingerprint

CLEAN = """\
city,height,income,born,label
Zürich,1.5,1200,2020-01-13,cat
São Paulo,2.25,35000.5,2020-02-14,dog
Zürich,,980,2021-03-15,cat
Oslo,-3.5,4100,2021-03-01,dog
"""
FITTING, PREDICTING = Purpose(), Purpose(predicting=True)
HEADER, BODY = CLEAN.split("\n", 1)
SEMICOLONS = CLEAN.replace(",", ";")
ROWS = [line.split(",") for line in CLEAN.splitlines()]


@pytest.fixture
def notes():
    return []


@pytest.fixture
def read(tmp_path, notes):
    def read(content, expected=(), purpose=FITTING, **options):
        if isinstance(content, str | bytes):
            path = tmp_path / "x.csv"
            path.write_bytes(content.encode() if isinstance(content, str) else content)
            content = path
        return read_table(
            content, build(ReadingOptions, options, "option"), notes.append, expected, purpose
        )

    return read


def joined(separator, cell="{}"):
    return "".join(separator.join(map(cell.format, row)) + "\n" for row in ROWS)


def test_a_clean_file_is_read_without_notes(read, notes):
    table = read(CLEAN)
    assert (len(table), table.names, notes) == (4, ROWS[0], [])
    np.testing.assert_array_equal(table.numbers("height"), [1.5, 2.25, np.nan, -3.5])
    assert table.take([3, 1]).take([1]).place(0) == "line 3 of x.csv"


SAME = {
    "semicolons": SEMICOLONS,
    "tabs": joined("\t"),
    "bars": joined("|"),
    "quotes": joined(", ", '"{}"'),
    "stray spaces": joined(",", " {} "),
    "aligned": joined("  ", "{:9}").replace("Zürich" + " " * 15, "Zürich     NA  ", 1),
    "spaces and quotes": joined(" ", '"{}"'),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "thousands commas": CLEAN.replace("35000.5", '"35,000.5"').replace("1200", '"1,200"'),
    "thousands points": SEMICOLONS.replace(".", ",").replace("1200", "1.200"),
    "thousands spaces": SEMICOLONS.replace("35000.5", "35\xa0000,5"),
    "currency and percent": CLEAN.replace("980", "$980")
    .replace("2.25", "225%")
    .replace("-3.5", "\u22123.5"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "title": "Pets of 2024\n\n" + CLEAN,
    "padded title": "Pets,,,,\nRows,4,,,\n,,,,\n" + CLEAN,
    "group names": "where,size,,,\n" + CLEAN,
    "units": f"{HEADER}\n,cm,EUR,,\n{BODY}",
    "dashes": f"{HEADER}\n,-,-,,\n{BODY}",
    "survey": f"{HEADER}\nResponse,,,,Response\n{BODY}",
    "sep line": "sep=;\n" + SEMICOLONS,
    "totals": CLEAN + "Total,0.25,41280.5,,\n",
    "empty rows": CLEAN.replace("dog\n", "dog\n  \n,,,,\n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "names in capitals": f"{HEADER.upper()}\n{BODY}",
    "a word in capitals": CLEAN.replace("cat", "CAT", 1),
    "day first": CLEAN.replace("2020-01-13", "13.01.2020")
    .replace("2020-02-14", "14.02.2020")
    .replace("2021-03-15", "15.03.2021")
    .replace("2021-03-01", "01.03.2021"),
    "gzip": gzip.compress(CLEAN.encode()),
    **{sign: CLEAN.replace(",,", f",{sign},") for sign in ("NA", "?", "-", "#DIV/0!", "inf")},
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-32", "cp1252")},
}


@pytest.mark.parametrize("way", SAME)
@pytest.mark.parametrize("expected", [(), ["LABEL"]])
def test_every_way_of_saving_gives_the_same_fingerprint(read, way, expected):
    assert fingerprint(read(SAME[way], expected)) == fingerprint(read(CLEAN))


@pytest.mark.parametrize("change", [("980", "981"), ("Oslo", "Bern"), ("03-01", "03-02")])
def test_a_changed_cell_changes_the_fingerprint(read, change):
    assert fingerprint(read(CLEAN.replace(*change))) != fingerprint(read(CLEAN))


def test_frames_parquet_and_workbooks_give_the_same_table_as_csv(read, tmp_path):
    clean = fingerprint(read(CLEAN))
    frame = pd.read_csv(tmp_path / "x.csv", parse_dates=["born"])
    frame.set_index("city").to_parquet(tmp_path / "x.parquet")
    with pd.ExcelWriter(tmp_path / "x.xlsx") as book:
        pd.DataFrame({"Read me": ["See the next sheet"]}).to_excel(book, sheet_name="About")
        frame.to_excel(book, sheet_name="Pets", index=False, startrow=2, startcol=1)
    for source in (frame, frame.astype(object), tmp_path / "x.parquet", tmp_path / "x.xlsx"):
        assert fingerprint(read(source)) == clean
    assert read(tmp_path / "x.xlsx", sheet=2).place(0) == "row 4 of sheet 'Pets' of x.xlsx"
    with pytest.raises(UsageError, match="no sheet 'Pest'; did you mean 'Pets'"):
        read(tmp_path / "x.xlsx", sheet="Pest")
    openpyxl.Workbook().save(tmp_path / "empty.xlsx")
    with pytest.raises(UsageError, match="is empty"):
        read(tmp_path / "empty.xlsx")


def test_the_decimal_mark_is_found_in_a_very_wide_table(read):
    names = [f"x{position}" for position in range(300)]
    table = read(";".join(names) + "\n" + ";".join(["0,5"] * 299 + ["1.200"]))
    assert (table.names, table.numbers("x299").tolist()) == (names, [1200])


def test_an_array_keeps_its_empty_rows(read):
    table = read(np.array([[1, 2], [np.nan, np.nan]]))
    assert (len(table), table.names) == (2, ["column 1", "column 2"])


@pytest.mark.parametrize(
    ("word", "encoding"),
    [(word, "cp1252") for word in ("é", "ü", "ñ", "5 €", "£12.50", "µm")]
    + [(word, "utf-8") for word in ("Мила", "✅", "é")],
)
def test_the_encoding_of_a_short_file_is_detected(read, word, encoding):
    assert read(f"name,v\n{word},1\n".encode(encoding)).column("name").text(0) == word


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1250", "Łódź Gdańsk Białystok"),
        ("cp1251", "Москва Казань Самара"),
        ("cp1252", "España Málaga Cádiz Logroño Coruña León Almería Jaén"),
        ("cp1252", "München Köln Düsseldorf Gießen"),
        ("cp1253", "Αθήνα Πάτρα Λάρισα"),
        ("cp1254", "İzmir Muğla Eskişehir"),
        ("cp1256", "دبي جدة القاهرة"),
        ("cp932", "東京 大阪 さいたま"),
        ("gbk", "北京 上海 广州"),
        ("cp949", "서울 부산 대구"),
        ("cp950", "臺北 高雄 新竹"),
    ],
)
def test_windows_code_pages_are_detected(read, encoding, words):
    towns = words.split() * 20
    content = "town,x\n" + "".join(f"{town},{row}\n" for row, town in enumerate(towns))
    column = read(content.encode(encoding)).column("town")
    assert [column.text(row) for row in range(len(towns))] == towns


def test_accents_in_the_header_alone_are_not_drowned_by_the_rows(read):
    content = "Date;Côte (données non disponibles)\n" + "01/01/2012;35\n" * 500
    assert read(content.encode("cp1252")).names[1] == "Côte (données non disponibles)"


@pytest.mark.parametrize(
    ("tickers", "names"),
    [
        (["ACME"], ["Date", "Close", "Volume"]),
        (["A", "B"], ["Date", "Close A", "Close B", "Volume A", "Volume B"]),
    ],
)
def test_the_three_row_header_of_pandas_gives_one_name_to_each_column(read, notes, tickers, names):
    levels = pd.MultiIndex.from_product([["Close", "Volume"], tickers], names=["Price", "Ticker"])
    days = pd.date_range("2024-01-01", periods=5, name="Date")
    table = read(pd.DataFrame(1.5, days, levels).to_csv(), [names[-1]])
    assert (table.names, len(table), notes) == (names, 5, [])
    assert table.column("Date").text(0) == "2024-01-01"


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16"])
def test_accents_in_the_last_of_many_batches_are_decoded(read, monkeypatch, encoding):
    monkeypatch.setattr(records, "_BATCH_CELLS", 1)
    monkeypatch.setattr(records, "_IN_MEMORY", 100)
    towns = " et ".join(["Genève", "Orléans", "Besançon"] * 3)
    content = "n,word\n" + "".join(f"{n},a\n" for n in range(700)) + f"700,{towns}\n"
    table = read(content.encode(encoding))
    assert table.numbers("n").tolist() == list(range(701))
    assert (table.column("word").text(700), table.place(700)) == (towns, "line 702 of x.csv")


@pytest.mark.parametrize(
    ("content", "given", "names", "rows"),
    [
        (BODY, {}, None, 4),
        ("1,5;2,5\n3,5;4,5\n", {}, None, 2),
        ('1.0   8\t"a b"\n2.0   ?\t"c d e"\n3.   4\t"f"\n', {}, None, 3),
        ("about 1,2,3\n4,5,6\n7,8,9\n", {}, None, 3),
        ("x,s\nx,y\nb,s\n", {}, None, 3),
        ("cap,skin\nx,y\nb,s\n", {}, ["cap", "skin"], 2),
        (",a\n0,5\n1,6\n", {}, ["column 1", "a"], 2),
        ("0,1,2,3\n5,6,7,8\n", {}, ["0", "1", "2", "3"], 1),
        ("kind,2019\na,1\nb,2\n", {"expected": ["kind"]}, ["kind", "2019"], 2),
        ("7,8\n1,2\n", {"header": True}, ["7", "8"], 1),
        ("a,b\n1,2\n", {"header": False}, None, 2),
        ("a,b\nc,d\n1,2\n", {"skip_rows": 1}, ["c", "d"], 1),
        ("a:b\n1:2\n", {"separator": ":"}, ["a", "b"], 1),
        ("home town\nNew York\n", {"expected": ["home town"]}, ["home town"], 1),
        ('a,b\n1,"two\nlines"\n2,5" nail\n', {}, ["a", "b"], 2),
    ],
)
def test_the_header_is_detected_or_follows_the_options(read, content, given, names, rows):
    table = read(content, **given)
    assert (table.names if table.has_header else None, len(table)) == (names, rows)


@pytest.mark.parametrize(
    ("way", "said"),
    [
        ("title", "starts on line 3"),
        ("units", "line 2 of x.csv is left out"),
        ("totals", "line 6 of x.csv is left out"),
        ("empty rows", "2 empty rows, the first on line 4"),
        ("inf", "'inf' on line 4"),
        ("cp1252", "--encoding"),
    ],
)
def test_a_left_out_row_or_a_guess_gets_one_note(read, notes, way, said):
    read(SAME[way])
    assert len(notes) == 1
    assert said in notes[0]


def test_a_doubtful_comma_needs_the_decimal_mark(read):
    content = "a\tb\n1,234\t1\n5,678\t2\n"
    with pytest.raises(UsageError, match=r"'1,234' on line 2 .*--decimal"):
        read(content).numbers("a")
    assert read(content, decimal=",").numbers("a")[0] == 1.234
    assert read(content, decimal=".").numbers("a")[0] == 1234
    assert read(content.replace("\t2", "\t2.5")).numbers("a")[0] == 1234
    assert read(content.replace("\t", ";")).numbers("a")[0] == 1.234


def test_the_missing_option_adds_markers_of_missing_values(read):
    table = read("a,b\n-999.0,1\nlost,2\n3,4\n5,6\n", missing=[-999, "lost"])
    np.testing.assert_array_equal(table.numbers("a"), [np.nan, np.nan, 3, 5])


def test_a_column_is_found_by_name_spelling_or_number(read):
    table = read("Size,size ,3,Net  Price\n1,2,3,4\n", header=True)
    found = [table.find(given, "--target") for given in ("size", " net price", "3", 1)]
    assert found == ["size", "Net Price", "3", "Size"]
    with pytest.raises(UsageError, match="'net prize' for --target; did you mean 'Net Price'"):
        table.find("net prize", "--target")
    with pytest.raises(UsageError, match="from 1 to 4"):
        table.find(5, "--target")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (HEADER, "no rows"),
        ("a,b,a\n1,2,3\n", "columns 1 and 3 of line 1 .* both named 'a'"),
        (CLEAN + "Bern,1,2,2020-01-01,cat,extra\n", "line 6 .* 6 cells .* 5 columns"),
        (CLEAN + "Bern,1\n", "line 6 .* 2 cells"),
        ("a,b\n1,2,5\n3,4,5\n6,7,5\n", "line 2 .* 3 cells"),
        (CLEAN.replace("dog", '"dog', 1), "line 3 .* quote"),
        (bytes(range(256)) * 9, "not text"),
        (b"PK\x03\x04 broken", "no xlsx"),
        (b"PAR1\x15 broken", "damaged Parquet"),
        (b"\xd0\xcf\x11\xe0", "old or locked workbook"),
        (gzip.compress(CLEAN.encode())[:-20], "cannot read"),
        (np.zeros(3), r"shape \(3,\)"),
        (pd.DataFrame({"a": []}), "0 rows"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_an_unreadable_table_is_refused_with_its_cause(read, content, message):
    with pytest.raises(UsageError, match=message):
        read(content)


def test_a_misspelt_path_or_a_folder_is_refused(read, tmp_path):
    read(CLEAN)
    with pytest.raises(UsageError, match=r"did you mean .*x\.csv"):
        read(tmp_path / "x.cvs")
    with pytest.raises(UsageError, match="is a folder"):
        read(tmp_path)


@pytest.mark.parametrize("option", [{"separator": ";;"}, {"decimal": ";"}, {"encoding": "hex"}])
def test_an_invalid_reading_option_is_refused_by_name(read, option):
    with pytest.raises(UsageError, match=next(iter(option))):
        read(CLEAN, **option)


def test_the_fingerprint_is_the_one_that_runs_have_stored(read):
    columns = {
        "Size": ["1,234.5", "-", "40%"],
        "kind": ["Red", "red.", None],
        "iso": ["2024-01-31T10", "2024-02-01", "2024-02-02 03:04+02:00"],
        "either": ["01/02/2024", "03/04/2024", None],
        "dotted": ["31.01.24", "01.02.24", "02.02.24"],
        "evening": ["31 Jan 2024 10:00 PM", "1 Feb 2024 11:00 PM", None],
    }
    stored = "01faecc1545e8e5616467ae1ed56f7e1a7de03a71162d6457c82268b3d5d0e24"  # by version 0.1.0
    assert fingerprint(read(pd.DataFrame(columns))) == stored


@pytest.mark.parametrize("way", sorted(SAME.keys() - {"empty rows"}))
def test_however_it_is_saved_each_row_is_predicted(read, way):
    assert len(read(SAME[way], ["height"], PREDICTING)) == 4


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        ("a,b\n**,**\n1,2\n3,4\n", 3),
        ("**,**\n1,2\n3,4\n", 3),
        ("n,a,b\nAda,n.d.,n.d.\nBo,1,2\nCy,3,4\n", 3),
        ("day,a,b\n2024-01-01,low,none\n2024-01-02,1,2\n2024-01-03,3,4\n", 3),
        ("a,b\nMaybe,Maybe\n" + "Yes,No\n" * 9, 10),
        ("a,b\n,\n1,2\n\n,\n3,4\n,\n", 4),
        ("a\n1\n\n3\n", 3),
        ("n,a\nShell,5\nBP,7\nTotal,6\n", 3),
    ],
)
def test_no_row_to_predict_is_dropped_on_a_guess(read, content, rows):
    assert len(read(content, ["a"], PREDICTING)) == rows


def test_a_second_header_row_is_detected_or_given_by_a_flag(read, notes):
    content = "a,b,c\nAnswer,Answer,Answer\n" + "Yes,No,No\nNo,No,Yes\n" * 5
    assert (len(read(content)), "--header-rows 1" in notes[0]) == (10, True)
    assert [len(read(content, header_rows=rows)) for rows in (1, 3)] == [11, 9]


def test_rows_that_stop_early_lack_their_last_cells(read, notes):
    table = read("at,a,b,c\n" + "1 May,1\n2 May,2,3\n" * 5 + "3 May,4,5,6\n")
    np.testing.assert_array_equal(table.numbers("c"), [np.nan] * 10 + [6])
    assert "10 rows are left off" in notes[0] and "line 2" in notes[0]
    with pytest.raises(UsageError, match=r"line 3 .* 2 cells"):
        read("a b c\n1 2 3\n4 6\n7 8 9\n")


def workbook(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save("x.xlsx")
    return Path("x.xlsx")


@pytest.mark.parametrize("decimal", [None, ","])
def test_a_typed_number_keeps_its_value(read, decimal):
    rows = [[1.234, "1,5"], ["2,5", "2,5"], [5.678, "3,5"]]
    for source in (workbook([*"ab"], *rows), pd.DataFrame(rows, columns=["a", "b"])):
        assert read(source, decimal=decimal).numbers("a").tolist() == [1.234, 2.5, 5.678]


def test_a_workbook_that_cannot_be_read_says_why(read):
    with pytest.raises(UsageError, match=r"cell B3 .* formula with no stored value"):
        read(workbook([*"ab"], [1, 2], [3, "=A3*2"]))
    with (
        zipfile.ZipFile(workbook([*"ab"], [1, 2])) as usual,
        zipfile.ZipFile("s.xlsx", "w") as strict,
    ):
        for name in usual.namelist():
            content = re.sub(
                rb"schemas.openxmlformats.org/(spreadsheetml|officeDocument)/2006",
                rb"purl.oclc.org/ooxml/\1",
                usual.read(name),
            )
            strict.writestr(name, content)
    with pytest.raises(UsageError, match="Strict Open XML"):
        read(Path("s.xlsx"))


def test_too_many_columns_are_refused_before_any_is_parsed(read, monkeypatch):
    monkeypatch.delattr(Column, "parse")
    rows = [[f"x{position}" for position in range(9000)], *[["1"] * 9000] * 3]
    frame = pd.DataFrame(rows[1:], columns=rows[0], dtype=object)
    for source in ("\n".join(map(",".join, rows)), frame):
        with pytest.raises(UsageError, match="needs 8,999 inputs"):
            read(source, purpose=Purpose(unused_columns=1))
