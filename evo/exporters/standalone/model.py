"""From a raw row to predictions."""

import math
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from .cells import Cells
from .network import Network, clip


@dataclass
class Model:
    columns: list[dict[str, Any]]
    orders: list[list[str]]  # the columns that a row without names may hold
    by_position: bool  # the training table had no header
    targets: list[dict[str, Any]]
    limit: float  # of a scaled number
    cells: Cells
    network: Network

    def predict(self, row: Any) -> Any:
        """A label or a number, or a list of them for several targets.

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
        """A dict from labels to probabilities, or a list of them for several targets."""
        found = [
            dict(zip(target["labels"], _softmax(outputs), strict=False))
            for target, outputs in self._outputs(row)
        ]
        return found if len(found) > 1 else found[0]

    def _outputs(self, row: Any) -> Iterator[tuple[dict[str, Any], list[float]]]:
        named, inputs = self._named(row), []
        for column in self.columns:
            text = self.cells.text(_cell(named, column["name"]))
            try:
                inputs += self._encoded(column, text)
            except ValueError as error:
                raise ValueError(f"{text!r} in column {column['name']!r} {error}") from None
        outputs = iter(self.network(inputs or [0.0]))
        return ((t, list(islice(outputs, len(t["labels"]) or 1))) for t in self.targets)

    def _named(self, row: Any) -> dict[str, Any]:
        if hasattr(row, "items"):
            if not self.by_position and list(row.keys()) != list(range(len(row))):
                numbered = enumerate(row.items(), 1)
                return {_tidy(name) or f"column {n}": value for n, (name, value) in numbered}
            row = [value for _, value in row.items()]
        for order in self.orders:
            if len(order) == len(row):
                return dict(zip(order, row, strict=True))
        raise ValueError(f"the row has {len(row)} values; give those of {self.orders[-1]}")

    def _encoded(self, column: dict[str, Any], text: str) -> list[float]:
        inputs: list[float]
        is_missing = not self.cells.is_filled(text)
        if column["kind"] == "category":
            chosen = self.cells.position(text, column["categories"], column["meanings"])
            inputs = [position == chosen for position in range(len(column["categories"]))]
            is_missing &= chosen is None
        elif is_missing:
            inputs = [self._scaled(column["fill"], **column["scale"])]
        elif column["kind"] == "date":
            inputs = [self._scaled(self.cells.date(text, column["day_first"]), **column["scale"])]
        else:
            inputs = [self._scaled(self.cells.number(text), **column["scale"])]
        return [*inputs, is_missing] if column["marks_missing"] else inputs

    def _scaled(self, x: float, centre: float, spread: float, log_unit: float | None) -> float:
        if log_unit:
            x = math.copysign(math.log1p(min(abs(x) / log_unit, 1e300)), x)
        return clip((x - centre) / spread, -self.limit, self.limit)


def _tidy(name: object) -> str:
    return " ".join(unicodedata.normalize("NFC", str(name)).split())


def _cell(row: dict[str, Any], name: str) -> Any:
    alike = [name] if name in row else [key for key in row if key.casefold() == name.casefold()]
    if len(alike) != 1:
        raise ValueError(f"the row has no column {name!r}; add it, even if it is None")
    return row[alike[0]]


def _softmax(outputs: list[float]) -> list[float]:
    top = max(outputs)
    odds = [math.exp(output - top) for output in outputs]
    total = sum(odds)
    return [each / total for each in odds]
