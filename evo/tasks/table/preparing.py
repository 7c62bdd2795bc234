"""Read a table, split it for training, validation and test, and encode its rows."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import UsageError
from ...tables.cells import folded, named
from ...tables.encoding import Encoding
from ...tables.features import Features, given_kinds
from ...tables.files.options import Purpose
from ...tables.files.reading import read_table
from ...tables.fingerprint import fingerprint as fingerprint_of
from ...tables.inputs import Category
from ...tables.meaning import with_amounts
from ...tables.report import reading_lines
from ...tables.table import Table
from ...tables.targets import Answers, Quantity, Target, infer_kind, learn_target, rows_with_targets
from ...tables.words import Note, drop_note
from .examples import Examples
from .forecasting import for_forecasting
from .holdout import Split, avoiding_seen_rows, choose_split
from .settings import TableSettings
from .splitting import Parts, Rows
from .task import TableTask

FEWEST_ROWS = 10


def open_table(
    source: Any, settings: TableSettings, note: Note, earlier: Mapping[str, Any] | None = None
) -> TableTask:
    """Read, split and encode a table.

    `earlier` is the `info` of a run to continue from. Its encoding is kept, since its weights
    depend on that, and the rows that it learnt from stay out of the test.
    """
    encoding = Encoding.from_json(earlier["encoding"]) if earlier else None
    whole, table, names = _read(source, settings, note, encoding)
    fingerprint = fingerprint_of(whole)
    ignored = {table.find(name, "--ignore") for name in settings.ignore}
    if len(table) < FEWEST_ROWS:
        raise UsageError(
            f"{table.origin} has {len(table)} rows with a target, too few to train on some and "
            f"test on others; give at least {FEWEST_ROWS}"
        )
    separator = settings.labels_separated_by
    kind = settings.kind or ("multi-label" if separator else None)

    def learnt(name: str, rows: Rows) -> Target:
        return learn_target(table, rows, name, kind or infer_kind(table, name), separator)

    first = encoding.targets[0] if encoding else learnt(names[0], np.arange(len(table)))
    if earlier and earlier["fingerprint"] == fingerprint:
        split = Split(**earlier["split"])
    else:
        split = choose_split(table, names, settings, settings.test_share)
        split = avoiding_seen_rows(split, whole, table, earlier, settings) if earlier else split
    parts = _split_table(table, first, split, settings)
    if encoding:
        _require_same_columns(encoding, table, ignored, settings)
    else:
        columns = [name for name in table.names if name not in {*names, *ignored}]
        training = table.take(parts[0])
        features = Features.learn(training, columns, settings, targets=names, time=split.time)
        targets = [learnt(name, parts[0]) for name in names]
        encoding = Encoding(features, targets, settings.missing, code_pages=table.code_pages)
    answers = [target.encode(table) for target in encoding.targets]
    remarks = list(split.remarks(table, names))
    if split.time and not earlier:
        encoding, trend = for_forecasting(encoding, table, answers, parts, split.time)
        remarks += trend
    remarks += ["the columns are read as"] * (not earlier)
    remarks += reading_lines(encoding.features.readings)
    name = Path(table.origin).name if isinstance(source, Path) else "table"
    examples = _examples(table, encoding, answers, parts)
    return TableTask(name, encoding, *examples, split, fingerprint, remarks)


def rows_to_score(
    source: Any, settings: TableSettings, info: dict[str, Any], note: Note
) -> Examples:
    """Return the test rows if this is the table that the model was fitted to, or else all rows."""
    encoding = Encoding.from_json(info["encoding"])
    whole, table, _ = _read(source, settings, note, encoding)
    answers = [target.encode(table) for target in encoding.targets]
    if fingerprint_of(whole) == info["fingerprint"]:
        parts = _split_table(table, encoding.targets[0], Split(**info["split"]), settings)
        return _examples(table, encoding, answers, parts)[2]
    note("this is not the table that the model was fitted to, so every row is scored")
    return Examples(encoding.features.encode(table, note), encoding.targets, answers)


def table_of_answers(
    rows: Any, targets: list[Target], answers: list[Answers], settings: TableSettings
) -> TableTask:
    """Return a task with no test rows, for the scikit-learn estimators' separate X and y."""
    whole = read_table(rows, settings, drop_note, (), Purpose(unused_columns=0))
    table = _with_amounts(whole, settings)
    split = choose_split(table, (), settings, test_share=0)
    parts = split.parts(table, targets[0], answers[0], settings, test_share=0)
    training = table.take(parts[0])
    features = Features.learn(training, table.names, settings, keep_all=True, time=split.time)
    encoding = Encoding(features, targets, settings.missing)
    if split.time:
        encoding = for_forecasting(encoding, table, answers, parts, split.time)[0]
    return TableTask("table", encoding, *_examples(table, encoding, answers, parts), split)


def _read(
    source: Any, settings: TableSettings, note: Note, encoding: Encoding | None
) -> tuple[Table, Table, list[str]]:
    """Return the table as it is written, its rows that have every target, and the targets."""
    unused = [*settings.target, *settings.ignore]
    purpose = encoding.purpose() if encoding else Purpose(unused_columns=len(unused))
    whole = read_table(source, settings, note, unused, purpose)
    names = list(dict.fromkeys(whole.find(name, "--target") for name in settings.target))
    if encoding:
        known = [target.name for target in encoding.targets]
        if list(map(folded, names)) != list(map(folded, known)):
            raise UsageError(f"the model predicts {', '.join(map(repr, known))}; give that target")
        respelt, names = dict(zip(names, known, strict=True)), known
        whole = replace(whole, columns={respelt.get(n, n): c for n, c in whole.columns.items()})
    table = whole if purpose.legacy else _with_amounts(whole, settings)
    return whole, table.take(rows_with_targets(table, names, note)), names


def _with_amounts(table: Table, settings: TableSettings) -> Table:
    given = given_kinds(table, settings)
    return with_amounts(table, [name for name in given if given[name] == "categorical"])


def _require_same_columns(
    encoding: Encoding, table: Table, ignored: set[str], settings: TableSettings
) -> None:
    as_categories = {table.find(name, "--categorical") for name in settings.categorical or ()}
    as_numbers = {table.find(name, "--numeric") for name in settings.numeric or ()}
    changed = []
    for column in encoding.features.inputs:
        read_otherwise = as_numbers if isinstance(column, Category) else as_categories
        if named(column.name, [*ignored, *read_otherwise]):
            changed.append(column.name)
    changed += [each.name for each in encoding.targets if settings.kind not in (None, each.kind)]
    if changed:
        raise UsageError(
            f"the model to start from already uses {changed[0]!r} in another way; leave out "
            "--ignore, --categorical, --numeric or --task for it, or start without --from"
        )


def _examples(
    table: Table, encoding: Encoding, answers: list[Answers], parts: Parts
) -> tuple[Examples, Examples, Examples]:
    inputs = encoding.features.encode(table, drop_note)
    training, validation, test = map(Examples(inputs, encoding.targets, answers).take, parts)
    return training, validation if len(validation) else training, test


def _split_table(table: Table, first: Target, split: Split, settings: TableSettings) -> Parts:
    # A quantity is stratified by its raw values, since scaling could change which of them tie.
    is_quantity = isinstance(first, Quantity)
    keys = Answers.one_each(table.numbers(first.name)) if is_quantity else first.encode(table)
    parts = split.parts(table, first, keys, settings, settings.test_share)
    if not len(parts[2]):
        raise UsageError(
            f"each class in column {first.name!r} of {table.origin} has one row, so none can be "
            "tested; give more rows, or check --target and --task"
        )
    return parts
