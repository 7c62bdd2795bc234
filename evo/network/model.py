"""A champion that was fitted to a table."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ..arrays import Array
from ..checks import build
from ..errors import UsageError, needing_extra
from ..kernels.cpu.device import Cpu
from ..tables.options import ReadingOptions
from ..tables.spans import side_by_side
from .policy import CHAMPION, Policy
from .population import Population

if TYPE_CHECKING:
    from ..tables.encoding import Encoding

_OUTPUTS_AT_ONCE = 2**20


class Model(Policy):
    """Raw rows in, predictions out. Rows are a file, a data frame or a 2-D array."""

    def predict(self, table: Any, **options: Any) -> Array:
        """[row], or [row, target] for several. `options` say how a file is read."""
        parts: list[tuple[Any, slice]] = side_by_side(self._encoding.targets)
        found = [
            [
                target.decode(outputs[:, part])
                if target.kind == "regression"
                else target.typed_labels()[outputs[:, part].argmax(axis=1)]
                for target, part in parts
            ]
            for outputs in self._outputs(table, options)
        ]
        columns = [np.concatenate(batches) for batches in zip(*found, strict=True)]
        return columns[0] if len(columns) == 1 else np.stack(columns, axis=1)

    def predict_proba(self, table: Any, **options: Any) -> Array:
        """[row, label], in the order of `labels`."""
        target, part = self._labelled()
        batches = self._outputs(table, options)
        return np.concatenate([target.probabilities(outputs[:, part]) for outputs in batches])

    @property
    def labels(self) -> list[Any]:
        return list(self._labelled()[0].typed_labels().tolist())

    def __call__(self, observation: Any, action_mask: Any = None) -> Any:
        return self.predict(observation)

    def __repr__(self) -> str:
        return f"<Model {self.layout} with {self.links} links>"

    @cached_property
    def _encoding(self) -> "Encoding":
        with needing_extra("tables", "a table's model"):
            from ..tables.encoding import Encoding
        with CHAMPION.interpreting("the model"):
            encoding = Encoding.from_json(self.info["encoding"])
            sizes = encoding.features.width, encoding.outputs
            if sizes != (self.layout.inputs, self.layout.outputs):
                raise ValueError("its columns do not fit its network")
        return encoding

    def _outputs(
        self, source: Any, options: dict[str, Any], note: Callable[[str], None] = lambda _: None
    ) -> Iterator[Array]:
        """Batches of [row, output]. The table is read, and so checked, before the first."""
        features = self._encoding.features
        from ..tables.reading import read_table

        reading = build(
            ReadingOptions, {"missing": self._encoding.missing} | options, "reading option"
        )
        rows = features.encode(read_table(source, reading, note, features.columns), note)
        network = Population._of(self.genome, self.layout, Cpu())
        size = _OUTPUTS_AT_ONCE // max(self.layout.outputs, 32)
        return (network(rows[first : first + size])[0] for first in range(0, len(rows), size))

    def _labelled(self) -> tuple[Any, slice]:
        parts = side_by_side(self._encoding.targets)
        labelled = [pair for pair in parts if pair[0].kind != "regression"]
        if len(labelled) != 1:
            raise UsageError(
                f"this model has {len(labelled)} targets with labels, not one; use predict, or "
                "evo.predict for a file with every probability"
            )
        return labelled[0]


def specialised(champion: Policy) -> Policy:
    if "encoding" not in champion.info:
        return champion
    return Model(champion.genome, champion.interface, champion.info)
