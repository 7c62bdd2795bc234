"""Decide which rows a run holds out: the latest if they are in time order, or else random ones."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...errors import UsageError
from ...kernels.draws import stream
from ...tables.features import Features
from ...tables.fingerprint import fingerprint
from ...tables.inputs import Number
from ...tables.splines import Floats
from ...tables.table import Table
from ...tables.targets import Answers, Quantity, Target
from .settings import TableSettings
from .splitting import Parts, Rows, split_by_time, split_rows, start_of_latest
from .time_order import INDEX, time_columns, times_of

_FEWEST_NEW_ROWS = 10  # with fewer, the new rows are too few to be the test set


@dataclass(frozen=True)
class Split:
    """The record of a table's split. A run stores it, so that its test rows never change."""

    time: list[str]  # the columns that order the rows; none for a random split
    tested_from: float | None  # the time of the earliest test row
    sizes: list[int]  # the table's row count at each run that found it had grown, the current last
    may_overlap: bool  # an earlier run may have learnt from some test rows

    def parts(
        self,
        table: Table,
        target: Target,
        keys: Answers,
        settings: TableSettings,
        test_share: float,
    ) -> Parts:
        """Return the training, validation and test rows. `keys` are the first target's values."""
        if settings.split == ("random" if self.time else "latest"):
            raise UsageError(
                f"split cannot be {settings.split}, as the model has trained on rows that would "
                "then be tested; leave it out, or fit a new model"
            )
        values, are_classes = keys.values[keys.starts], not isinstance(target, Quantity)

        def random() -> np.random.Generator:
            return np.random.default_rng(stream(settings.split_seed, "split"))

        def at_random(rows: Rows, test_share: float) -> Parts:
            share = settings.validation_share
            parts = split_rows(values[rows], are_classes, share, test_share, random())
            return rows[parts[0]], rows[parts[1]], rows[parts[2]]

        if self.time:
            times, classes = times_of(table, self.time), values if are_classes else None
            first = start_of_latest(times, test_share)
            first = first if self.tested_from is None else max(first, self.tested_from)
            return split_by_time(times, classes, settings.validation_share, first, random())
        if settings.test_latest:
            times = _given_times(table, settings.test_latest, test_share)[1]
            is_test = times >= start_of_latest(times, test_share)
            return *at_random(np.flatnonzero(~is_test), 0)[:2], np.flatnonzero(is_test)
        # Split each appended batch of rows separately, so that older rows stay in the same set.
        rows = np.arange(len(table))
        ends = np.searchsorted(rows if table.rows is None else table.rows, self.sizes[:-1])
        batches = [at_random(batch, test_share) for batch in np.split(rows, ends)]
        training, validation, test = map(np.concatenate, zip(*batches, strict=True))
        return training, validation, test

    def remarks(self, table: Table, targets: Collection[str]) -> Iterator[str]:
        """Say which rows are held out, if they are in time order."""
        if self.time:
            yield (
                f"the latest rows by {_named(self.time)} are held out, so the score is that of a "
                "forecast; to fill in between known times instead, give --split random"
            )
        elif found := next(time_columns(table, targets), None):
            yield (
                f"the rows are in order of {_named(found[0])}, and random held-out rows have "
                "neighbours in training, so their score is not that of a forecast"
            )


def _named(time: list[str]) -> str:
    return ", ".join(name if name == INDEX else repr(name) for name in time)


def choose_split(
    table: Table, targets: Collection[str], settings: TableSettings, test_share: float
) -> Split:
    """Split by the column that the user names, else by one that the rows follow, else at random."""

    def by(time: list[str], times: Floats) -> Split:
        tested_from = start_of_latest(times, test_share) if test_share else None
        return Split(time, tested_from, [len(table.lines)], may_overlap=False)

    if settings.split != "random":
        if settings.test_latest:
            return by(*_given_times(table, settings.test_latest, test_share))
        for time, times in time_columns(table, targets):
            if _leaves_enough(times, test_share + settings.validation_share):
                return by(time, times)
    if settings.split == "latest":
        raise UsageError(
            f"no column of {table.origin} shows its rows to be in time order; sort them by time, "
            "or name the column in --test-latest"
        )
    return Split([], None, [len(table.lines)], may_overlap=False)


def avoiding_seen_rows(
    split: Split, whole: Table, table: Table, earlier: Mapping[str, Any], settings: TableSettings
) -> Split:
    """Keep out of the test the rows that a run on an earlier version of the table learnt from.

    `earlier` is that run's `info`. If those rows cannot be identified, the result has `may_overlap`
    set.
    """
    before = Split(**earlier["split"])
    if split.time and split.tested_from is not None:
        times = times_of(table, split.time)
        if before.time == split.time and before.tested_from is not None:
            is_new = times >= before.tested_from
        # The earlier split was random, and made once, so its model's trend spline ends at the last
        # date that it trained on.
        elif not before.time and len(before.sizes) <= 1:
            is_new = _after_training(table, split.time[0], earlier)
        else:
            is_new = np.zeros(len(table), np.bool_)
        if is_new[times >= split.tested_from].all() or is_new.sum() >= _FEWEST_NEW_ROWS:
            first = max(split.tested_from, float(np.nanmin(times[is_new])))
            return replace(split, tested_from=first, may_overlap=before.may_overlap)
    elif before.sizes and not (before.time or settings.test_latest):
        first_rows = whole.take(np.arange(min(before.sizes[-1], len(whole))))
        if fingerprint(first_rows) == earlier["fingerprint"]:
            return replace(before, sizes=before.sizes + split.sizes)
    return replace(split, may_overlap=True)


def _after_training(table: Table, name: str, earlier: Mapping[str, Any]) -> NDArray[np.bool_]:
    """Mark the rows past the end of a model's trend, which is the last date that it trained on."""
    for column in Features.from_json(earlier["encoding"]["features"]).inputs:
        if column.name == name and isinstance(column, Number):
            for trend in (spline for spline in column.splines if not spline.cyclic):
                end = trend.first + trend.spacing * (trend.knots - 1 + 1e-6)
                return column.values(table, name) > end
    return np.zeros(len(table), np.bool_)


def _given_times(table: Table, given: str, test_share: float) -> tuple[list[str], Floats]:
    time = [table.find(given, "--test-latest")]
    if not _leaves_enough(times := times_of(table, time), test_share):
        raise UsageError(
            f"too few rows of {table.origin} are earlier in {time[0]!r} than its latest; "
            "give --test-latest a column of finer times"
        )
    return time, times


def _leaves_enough(times: Floats, held_out_share: float) -> bool:
    return bool((times < start_of_latest(times, held_out_share)).sum() >= len(times) / 5)
