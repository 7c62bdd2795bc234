"""From a table and its settings to encoded rows in three parts."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from ...errors import UsageError
from ...kernels.draws import stream
from ...network.interface import Interface
from ...network.spaces import Choices, Group, Numbers, Space
from ...tables import targets as kinds
from ...tables.encoding import Encoding
from ...tables.features import Features
from ...tables.reading import read_table
from ...tables.table import Table
from ...tables.words import Note
from .answers import Amounts, Answers, Labels
from .examples import Examples
from .settings import TableSettings
from .splitting import split_rows

FEWEST_ROWS = 10


@dataclass(frozen=True)
class TableTask:
    evaluator_name: ClassVar[str] = "table"
    threshold: ClassVar[None] = None

    name: str
    encoding: Encoding
    training: Examples
    validation: Examples
    test: Examples
    fingerprint: str = ""

    @property
    def interface(self) -> Interface:
        actions: list[Space] = [
            Choices(np.array(answers.width), np.array(0))
            if isinstance(answers, Labels)
            else Numbers.unbounded(1)
            for answers in self.training.answers
        ]
        return Interface(Numbers.unbounded(self.encoding.features.width), Group(actions, None))

    @property
    def row_counts(self) -> dict[str, int]:
        apart = self.validation is not self.training
        return {
            "training": len(self.training),
            "validation": len(self.validation) * apart,
            "test": len(self.test),
        }

    @property
    def summary(self) -> str:
        targets = (
            f"{target.kind} of {target.name!r}" + f" ({target.width:,} labels)" * (target.width > 1)
            for target in self.encoding.targets
        )
        return f"{', '.join(targets)}, from {sum(self.row_counts.values()):,} rows"

    def info(self) -> dict[str, Any]:
        """What a champion or a checkpoint must remember."""
        return {"encoding": self.encoding.to_json(), "fingerprint": self.fingerprint}

    def close(self) -> None:
        pass


def open_table(source: Any, settings: TableSettings, note: Note, earlier: Any = None) -> TableTask:
    """An `earlier` model's encoding, as JSON, is kept, since its weights expect it."""
    table, names, fingerprint = _read(source, settings, note)
    ignored = {table.find(name, "--ignore") for name in settings.ignore}
    if len(table) < FEWEST_ROWS:
        raise UsageError(
            f"{table.origin} has {len(table)} rows with a target, too few to train on some and "
            f"test on others; give at least {FEWEST_ROWS}"
        )
    separator = settings.labels_separated_by
    given = settings.kind or (kinds.Labels.kind if separator else None)
    kind_of = {name: given or kinds.infer_kind(table, name) for name in names}

    def learnt(name: str, rows: Any) -> kinds.Target:
        return kinds.learn_target(table, rows, name, kind_of[name], separator)

    first = _answers(learnt(names[0], np.arange(len(table))), table)
    parts = _split(first, settings, settings.test_share)
    if not len(parts[2]):
        raise UsageError(
            f"each class in column {names[0]!r} of {table.origin} has one row, so none can be "
            "tested; give more rows, or check --target and --task"
        )
    if earlier:
        encoding = Encoding.from_json(earlier)
    else:
        columns = [name for name in table.names if name not in {*names, *ignored}]
        features = Features.learn(table.take(parts[0]), columns, settings, targets=names)
        encoding = Encoding(features, [learnt(name, parts[0]) for name in names], settings.missing)
    if [(target.name, target.kind) for target in encoding.targets] != list(kind_of.items()):
        raise UsageError("the model to start from has other targets; give the same, or start anew")

    answers = [_answers(target, table) for target in encoding.targets]
    name = Path(table.origin).name if isinstance(source, Path) else "table"
    return TableTask(name, encoding, *_examples(table, encoding, answers, parts), fingerprint)


def rows_to_score(
    source: Any, settings: TableSettings, info: dict[str, Any], note: Note
) -> Examples:
    """For a model that recorded `info`: the test rows of its own table, or all those of another."""
    encoding = Encoding.from_json(info["encoding"])
    table, names, fingerprint = _read(source, settings, note)
    if names != [target.name for target in encoding.targets]:
        raise UsageError(f"{table.origin} spells the targets otherwise than the model; rename them")
    answers = [_answers(target, table) for target in encoding.targets]
    if fingerprint == info["fingerprint"]:
        return _examples(
            table, encoding, answers, _split(answers[0], settings, settings.test_share)
        )[2]
    note("this is not the table that the model was fitted to, so every row is scored")
    return Examples(encoding.features.encode(table, note), answers)


def table_of_answers(
    rows: Any, targets: list[kinds.Target], answers: list[Answers], settings: TableSettings
) -> TableTask:
    """For a caller that holds the answers apart from the rows, and keeps its own test rows."""
    table = read_table(rows, settings, _unheard)
    parts = _split(answers[0], settings, test_share=0)
    features = Features.learn(table.take(parts[0]), table.names, settings, keep_all=True)
    encoding = Encoding(features, targets, settings.missing)
    return TableTask("table", encoding, *_examples(table, encoding, answers, parts))


def _read(source: Any, settings: TableSettings, note: Note) -> tuple[Table, list[str], str]:
    """The rows that have every target, the targets' names, and the whole table's fingerprint."""
    table = read_table(source, settings, note, [*settings.target, *settings.ignore])
    names = list(dict.fromkeys(table.find(name, "--target") for name in settings.target))
    return table.take(kinds.rows_with_targets(table, names, note)), names, table.fingerprint()


def _examples(
    table: Table, encoding: Encoding, answers: list[Answers], parts: Any
) -> tuple[Examples, Examples, Examples]:
    everything = Examples(encoding.features.encode(table, _unheard), answers)
    training, validation, test = map(everything.take, parts)
    return training, validation if len(validation) else training, test


def _unheard(note: str) -> None:
    """That held-out rows have a category which the training rows lack is no news."""


def _answers(target: kinds.Target, table: Table) -> Answers:
    if isinstance(target, kinds.Quantity):
        return Amounts(target.encode(table))
    if isinstance(target, kinds.Labels):
        return Labels(target.width, *target.encode(table))
    return Labels(target.width, target.encode(table), np.ones(len(table), np.int32))


def _split(answers: Answers, settings: TableSettings, test_share: float) -> Any:
    random = np.random.default_rng(stream(settings.split_seed, "split"))
    validation_share = settings.validation_share
    if isinstance(answers, Amounts):
        return split_rows(answers.values, False, validation_share, test_share, random)
    first_labels = answers.flat[np.cumsum(answers.counts) - answers.counts]
    return split_rows(first_labels, True, validation_share, test_share, random)
