"""A table's rows, encoded and split for training, validation and test."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import UsageError
from ...kernels.draws import stream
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
from ...tables.words import Note
from .examples import Examples
from .settings import TableSettings
from .splitting import Rows, split_rows
from .task import TableTask
from .time_order import latest_rows, split_remarks

FEWEST_ROWS = 10
Split = tuple[Rows, Rows, Rows]


def open_table(source: Any, settings: TableSettings, note: Note, earlier: Any = None) -> TableTask:
    """Read and encode a table. An `earlier` model's encoding, as JSON, is kept for its weights."""
    encoding = Encoding.from_json(earlier) if earlier else None
    table, names, fingerprint = _read(source, settings, note, encoding)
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
    parts = _split_table(table, first, settings)
    if encoding:
        _require_same_columns(encoding, table, ignored, settings)
    else:
        columns = [name for name in table.names if name not in {*names, *ignored}]
        features = Features.learn(table.take(parts[0]), columns, settings, targets=names)
        encoding = Encoding(features, [learnt(name, parts[0]) for name in names], settings.missing)
    answers = [target.encode(table) for target in encoding.targets]
    name = Path(table.origin).name if isinstance(source, Path) else "table"
    examples = _examples(table, encoding, answers, parts)
    remarks = [] if earlier else ["the columns are read as"]
    remarks += reading_lines(encoding.features.readings)
    if not settings.test_latest:
        remarks += split_remarks(table, encoding.features)
    return TableTask(name, encoding, *examples, fingerprint, remarks)


def rows_to_score(
    source: Any, settings: TableSettings, info: dict[str, Any], note: Note
) -> Examples:
    """The test rows of the table that a model with `info` was fitted to, or all rows of another."""
    encoding = Encoding.from_json(info["encoding"])
    table, _, fingerprint = _read(source, settings, note, encoding)
    answers = [target.encode(table) for target in encoding.targets]
    if fingerprint == info["fingerprint"]:
        parts = _split_table(table, encoding.targets[0], settings)
        return _examples(table, encoding, answers, parts)[2]
    note("this is not the table that the model was fitted to, so every row is scored")
    return Examples(encoding.features.encode(table, note), encoding.targets, answers)


def table_of_answers(
    rows: Any, targets: list[Target], answers: list[Answers], settings: TableSettings
) -> TableTask:
    """A task with no test rows, from inputs and answers that are given apart."""
    table = _with_amounts(
        read_table(rows, settings, lambda note: None, (), Purpose(unused_columns=0)), settings
    )
    parts = _split(targets[0], answers[0], settings, test_share=0)
    features = Features.learn(table.take(parts[0]), table.names, settings, keep_all=True)
    encoding = Encoding(features, targets, settings.missing)
    return TableTask("table", encoding, *_examples(table, encoding, answers, parts))


def _read(
    source: Any, settings: TableSettings, note: Note, encoding: Encoding | None
) -> tuple[Table, list[str], str]:
    """The rows that have every target, the targets' names, and the whole table's fingerprint."""
    unused = [*settings.target, *settings.ignore]
    purpose = Purpose(legacy=encoding.legacy) if encoding else Purpose(unused_columns=len(unused))
    table = read_table(source, settings, note, unused, purpose)
    names = list(dict.fromkeys(table.find(name, "--target") for name in settings.target))
    if encoding:
        known = [target.name for target in encoding.targets]
        if list(map(folded, names)) != list(map(folded, known)):
            raise UsageError(f"the model predicts {', '.join(map(repr, known))}; give that target")
        respelt, names = dict(zip(names, known, strict=True)), known
        table = replace(table, columns={respelt.get(n, n): c for n, c in table.columns.items()})
    fingerprint = fingerprint_of(table)
    if not purpose.legacy:
        table = _with_amounts(table, settings)
    return table.take(rows_with_targets(table, names, note)), names, fingerprint


def _with_amounts(table: Table, settings: TableSettings) -> Table:
    given = given_kinds(table, settings)
    return with_amounts(table, [name for name in given if given[name] == "categorical"])


def _require_same_columns(
    encoding: Encoding, table: Table, ignored: set[str], settings: TableSettings
) -> None:
    as_categories = {table.find(name, "--categorical") for name in settings.categorical or ()}
    as_numbers = {table.find(name, "--numeric") for name in settings.numeric or ()}
    changed = [
        column.name
        for column in encoding.features.inputs
        if named(
            column.name,
            [*ignored, *(as_numbers if isinstance(column, Category) else as_categories)],
        )
    ]
    changed += [
        target.name for target in encoding.targets if settings.kind not in (None, target.kind)
    ]
    if changed:
        raise UsageError(
            f"the model to start from already uses {changed[0]!r} in another way; leave out "
            "--ignore, --categorical, --numeric or --task for it, or start without --from"
        )


def _examples(
    table: Table, encoding: Encoding, answers: list[Answers], parts: Split
) -> tuple[Examples, Examples, Examples]:
    # A note that held-out rows have a category which the training rows lack would be no news.
    inputs = encoding.features.encode(table, lambda note: None)
    training, validation, test = map(Examples(inputs, encoding.targets, answers).take, parts)
    return training, validation if len(validation) else training, test


def _split_table(table: Table, first: Target, settings: TableSettings) -> Split:
    # A quantity's own values, since their ties would otherwise depend on its scaling.
    is_quantity = isinstance(first, Quantity)
    keys = Answers.one_each(table.numbers(first.name)) if is_quantity else first.encode(table)
    if settings.test_latest:
        test = latest_rows(table, settings.test_latest, settings.test_share)
        earlier = np.setdiff1d(np.arange(len(table)), test)
        training, validation, _ = _split(first, keys.take(earlier), settings, test_share=0)
        return earlier[training], earlier[validation], test
    parts = _split(first, keys, settings, settings.test_share)
    if not len(parts[2]):
        raise UsageError(
            f"each class in column {first.name!r} of {table.origin} has one row, so none can be "
            "tested; give more rows, or check --target and --task"
        )
    return parts


def _split(target: Target, answers: Answers, settings: TableSettings, test_share: float) -> Split:
    random = np.random.default_rng(stream(settings.split_seed, "split"))
    keys, are_classes = answers.values[answers.starts], not isinstance(target, Quantity)
    return split_rows(keys, are_classes, settings.validation_share, test_share, random)
