"""A table as the task of a run."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, ClassVar

import numpy as np

from ...network.interface import Interface
from ...network.spaces import Choices, Group, Numbers, Space
from ...tables.encoding import Encoding
from ...tables.targets import Labels
from ..traits import Cost, Kind, Traits
from .examples import Examples
from .holdout import Split


@dataclass(frozen=True)
class TableTask:
    """A table's encoded training, validation and test rows."""

    evaluator_name: ClassVar[str] = "table"

    name: str
    encoding: Encoding
    training: Examples
    validation: Examples
    test: Examples
    split: Split
    fingerprint: str = ""
    remarks: Sequence[str] = ()  # for the user, before training

    @property
    def traits(self) -> Traits:
        actions: list[Space] = [
            Choices(np.array(target.width), np.array(0))
            if isinstance(target, Labels)
            else Numbers.unbounded(1)
            for target in self.encoding.targets
        ]
        interface = Interface(Numbers.unbounded(self.encoding.features.width), Group(actions, None))
        rows = len(self.training), len(self.test)
        return Traits(Kind.TABLE, Cost.ON_DEVICE, interface, rows=rows)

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
        """Return the encoding, fingerprint and split, for a champion or a checkpoint to store."""
        return {
            "encoding": self.encoding.to_json(),
            "fingerprint": self.fingerprint,
            "split": asdict(self.split),
        }

    def close(self) -> None:
        pass
