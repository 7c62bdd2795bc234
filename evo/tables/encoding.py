"""The encoding of a table's columns as a network's inputs and outputs, which a model stores."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .features import Features
from .spans import spans
from .targets import Target, target_from_json


@dataclass(frozen=True)
class Encoding:
    features: Features
    targets: list[Target]
    missing: Sequence[str] | None  # further texts that mean no value
    legacy: bool = False  # learnt by the rules of release 0.1.0

    @property
    def outputs(self) -> int:
        return sum(target.width for target in self.targets)

    @property
    def placed_targets(self) -> list[tuple[Target, slice]]:
        """Each target, with the network's outputs that it takes."""
        return list(zip(self.targets, spans(t.width for t in self.targets), strict=True))

    def to_json(self) -> dict[str, Any]:
        return {
            "features": self.features.to_json(),
            "targets": [t.to_json() for t in self.targets],
            "missing": self.missing,
            "legacy": self.legacy,
        }

    @classmethod
    def from_json(cls, described: dict[str, Any]) -> "Encoding":
        targets = list(map(target_from_json, described["targets"]))
        features = Features.from_json(described["features"])
        return cls(features, targets, described["missing"], described.get("legacy", True))
