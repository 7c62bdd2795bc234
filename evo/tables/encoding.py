"""All that a model knows of a table's columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .features import Features
from .targets import Target, target_from_json


@dataclass(frozen=True)
class Encoding:
    features: Features
    targets: list[Target]
    missing: Sequence[str] | None  # further texts that mean no value

    @property
    def outputs(self) -> int:
        return sum(target.width for target in self.targets)

    def to_json(self) -> dict[str, Any]:
        return {
            "features": self.features.to_json(),
            "targets": [t.to_json() for t in self.targets],
            "missing": self.missing,
        }

    @classmethod
    def from_json(cls, described: dict[str, Any]) -> "Encoding":
        targets = list(map(target_from_json, described["targets"]))
        return cls(Features.from_json(described["features"]), targets, described["missing"])
