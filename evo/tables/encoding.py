"""The encoding of a table's columns as a network's inputs and outputs, which a model stores."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .features import Features
from .files.options import Purpose
from .spans import spans
from .targets import Target, target_from_json


@dataclass(frozen=True)
class Encoding:
    """The encoding of a model's inputs and targets, and what it needs to read later tables."""

    features: Features
    targets: list[Target]
    missing: Sequence[str] | None  # further texts that mean no value
    legacy: bool = False  # learnt by the rules of release 0.1.0
    # A few rows to predict say too little of their code page, so the training file's is kept.
    code_pages: Sequence[str] = ()

    @property
    def outputs(self) -> int:
        return sum(target.width for target in self.targets)

    @property
    def placed_targets(self) -> list[tuple[Target, slice]]:
        """Each target, with the network's outputs that it takes."""
        return list(zip(self.targets, spans(t.width for t in self.targets), strict=True))

    def purpose(self, predicting: bool = False) -> Purpose:
        """Return how to read a table so that it matches the one that was learnt from."""
        return Purpose(predicting, self.legacy, self.code_pages)

    def to_json(self) -> dict[str, Any]:
        return {
            "features": self.features.to_json(),
            "targets": [t.to_json() for t in self.targets],
            "missing": self.missing,
            "code_pages": list(self.code_pages),
            "legacy": self.legacy,
        }

    @classmethod
    def from_json(cls, described: dict[str, Any]) -> "Encoding":
        targets = list(map(target_from_json, described["targets"]))
        features = Features.from_json(described["features"])
        reading = described["missing"], described["legacy"], described["code_pages"]
        return cls(features, targets, *reading)
