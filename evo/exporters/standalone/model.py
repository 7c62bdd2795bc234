"""A table's model, which predicts from one raw row."""

import math
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from itertools import islice
from numbers import Integral, Real
from typing import Any

from ...tables.cells import (
    MISSING_AMONG_NUMBERS,
    PADDING,
    format_number,
    has_ambiguous_comma,
    is_withheld,
    match_categories,
    named,
    numbered,
    parse_number,
    split_amount,
    tidy,
)
from ...tables.dates import parse_dates, parse_time
from .network import Network, clip


@dataclass
class Model:
    columns: list[dict[str, Any]]
    orders: list[list[str]]  # the columns that a row without names may hold
    by_position: bool  # the training table had no header
    targets: list[dict[str, Any]]
    limit: float  # of a scaled number
    year: float  # in days
    rounding: float  # that a stepped spline allows for
    missing_texts: list[str]
    missing_numbers: list[float]
    network: Network

    def predict(self, row: Any) -> Any:
        """Predict a label or a number, or a list of them for several targets.

        The row is a dict from column names to values, or a list in the training table's order.
        """
        found = [
            target["labels"][outputs.index(max(outputs))]
            if target["labels"]
            else outputs[0] * target["spread"] + target["centre"]
            for target, outputs in self._outputs(row)
        ]
        return found if len(found) > 1 else found[0]

    def predict_proba(self, row: Any) -> Any:
        """Return a dict from labels to probabilities, or a list of them for several targets."""
        found = [
            dict(zip(target["labels"], _softmax(outputs), strict=False))
            for target, outputs in self._outputs(row)
        ]
        return found if len(found) > 1 else found[0]

    def _outputs(self, row: Any) -> Iterator[tuple[dict[str, Any], list[float]]]:
        cells, inputs = self._named(row), []
        for column in self.columns:
            if (name := named(column["name"], list(cells))) is None:
                raise ValueError(
                    f"the row has no column {column['name']!r}; add it, even if it is None"
                )
            text = self._text(cells[name], column.get("categories", []))
            try:
                inputs += self._encoded(column, text)
            except ValueError as error:
                raise ValueError(f"{text!r} in column {column['name']!r} {error}") from None
        outputs = iter(self.network(inputs or [0.0]))
        return ((t, list(islice(outputs, len(t["labels"]) or 1))) for t in self.targets)

    def _named(self, row: Any) -> dict[str, Any]:
        if hasattr(row, "items"):
            if not self.by_position and list(row.keys()) != list(range(len(row))):
                return {tidy(name) or numbered(i): v for i, (name, v) in enumerate(row.items())}
            row = [value for _, value in row.items()]
        for order in self.orders:
            if len(order) == len(row):
                return dict(zip(order, row, strict=True))
        raise ValueError(f"the row has {len(row)} values; give those of {self.orders[-1]}")

    def _text(self, value: object, categories: list[str]) -> str:
        """Return a value as the text of a table cell, which is empty if the value is missing."""
        if isinstance(value, timedelta):
            value = value.total_seconds()
        if isinstance(value, Real) and not isinstance(value, Integral):
            value = format_number(float(value))
        text = "" if value is None else str(value).strip(PADDING)
        if isinstance(value, str) and text in categories:  # even NA
            return text
        if text in self.missing_texts or parse_number(text) in self.missing_numbers:
            return ""
        return unicodedata.normalize("NFC", text)

    def _encoded(self, column: dict[str, Any], text: str) -> list[float]:
        inputs: list[float]
        knots: list[float] = []
        is_missing = text.lower() in MISSING_AMONG_NUMBERS or math.isinf(parse_number(text))
        if column["kind"] == "category":
            (chosen,) = match_categories([text], column["categories"])
            inputs = [position == chosen for position in range(len(column["categories"]))]
            is_missing &= chosen < 0
        else:
            is_missing |= column["kind"] == "number" and is_withheld(text)
            value = column["fill"] if is_missing else _value(column, text)
            inputs = [self._scaled(value, **column["scale"])]
            if offsets := column["utc_offsets"]:
                value += offsets[int(value / self.year % 1 * len(offsets)) % len(offsets)]
            for spline in column["splines"]:
                knots += [0.0] * spline["knots"] if is_missing else self._knots(value, spline)
        return inputs + [is_missing] * column["marks_missing"] + knots

    def _knots(self, x: float, spline: dict[str, Any]) -> list[float]:
        """Return a linear spline's inputs. Each is 1 at its own knot, and 0 at the next."""
        place, count = (x - spline["first"]) / spline["spacing"], spline["knots"]
        if spline["stepped"]:
            place = math.floor(place + self.rounding)
        place = place % count if spline["cyclic"] else clip(place, 0, count - 1)
        distances = (abs(place - knot) for knot in range(count))
        return [max(0, 1 - min(each, count - each)) for each in distances]

    def _scaled(self, x: float, centre: float, spread: float, log_unit: float | None) -> float:
        if log_unit:
            x = math.copysign(math.log1p(min(abs(x) / log_unit, 1e300)), x)
        return clip((x - centre) / spread, -self.limit, self.limit)


def _value(column: dict[str, Any], text: str) -> float:
    if column["kind"] == "date":
        dates = parse_dates([text], column["day_first"], column["last_year"], expected=True)
        if dates.ambiguous:
            raise ValueError("may have the day or the month first; write it like 2024-01-31")
        if dates.days[0] is None:
            raise ValueError("is no date; write it like 2024-01-31")
        return dates.days[0]
    if column["kind"] == "time":
        if (hours := parse_time(text)) is None:
            raise ValueError("is no time of day; write it like 17:30")
        return hours
    text, factor = split_amount(text) if column["amounts"] else (text, 1)
    if has_ambiguous_comma(text):
        raise ValueError("has a comma that may mark decimals or thousands; give a number")
    if math.isnan(number := parse_number(text)):
        raise ValueError("is no number; correct it, or give None if it means no value")
    return number * factor


def _softmax(outputs: list[float]) -> list[float]:
    top = max(outputs)
    odds = [math.exp(output - top) for output in outputs]
    total = sum(odds)
    return [each / total for each in odds]
