"""A champion that was fitted to a table."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ..arrays import Array
from ..checks import build
from ..errors import UsageError, needing_extra
from ..kernels.cpu.device import Cpu
from ..tables.files.options import ReadingOptions
from .policy import CHAMPION, Policy
from .population import Population

if TYPE_CHECKING:
    from ..tables.encoding import Encoding
    from ..tables.targets import Labels

_OUTPUTS_AT_ONCE = 2**20


class Model(Policy):
    """A network fitted to a table, with the encoding of that table's columns.

    `evo.fit(...).policy` is one, and so is what `evo.load` returns for such a run. Its
    `genome`, `interface`, `info` and `layers` are as for `Policy`, and it has no `body`.
    """

    def predict(self, table: Any, **options: Any) -> Array:
        """Predict the targets of each row.

        Args:
            table: A file, a data frame or a 2-D array, with the columns that the model uses.
            **options: How to read it, such as `separator`, `decimal` or `sheet`.
        Returns: Labels or numbers, as [row], or as [row, target] for several targets.
        Raises: UsageError if the table cannot be read, lacks a column, or has an unreadable cell.
        """
        found = [
            [target.decode(outputs[:, part]) for target, part in self._encoding.placed_targets]
            for outputs in self._outputs(table, options)
        ]
        columns = [np.concatenate(batches) for batches in zip(*found, strict=True)]
        return columns[0] if len(columns) == 1 else np.stack(columns, axis=1)

    def predict_proba(self, table: Any, **options: Any) -> Array:
        """Predict each label's probability for each row.

        Args:
            table, **options: As for `predict`.
        Returns: Probabilities as [row, label], in the order of `labels`.
        Raises: UsageError as `predict` does, or unless exactly one target has labels.
        """
        target, part = self._labelled()
        batches = self._outputs(table, options)
        return np.concatenate([target.probabilities(outputs[:, part]) for outputs in batches])

    @property
    def labels(self) -> list[Any]:
        """The labels, in the order of the columns of `predict_proba`.

        Raises: UsageError unless exactly one target has labels.
        """
        return list(self._labelled()[0].typed_labels().tolist())

    def __call__(self, observation: Any, action_mask: Any = None, *, player: Any = None) -> Any:
        """Predict the targets of each row of a table, as `predict` does."""
        return self.predict(observation)

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in super().__getstate__().items() if k != "_encoding"}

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
        """Read and check the whole table, and return its outputs in batches of [row, output]."""
        features = self._encoding.features
        from ..tables.files.reading import read_table

        reading = build(
            ReadingOptions, {"missing": self._encoding.missing} | options, "reading option"
        )
        purpose = self._encoding.purpose(predicting=True)
        rows = features.encode(read_table(source, reading, note, features.columns, purpose), note)
        network = Population._of(self.genome, self.layout, Cpu())
        size = _OUTPUTS_AT_ONCE // max(self.layout.outputs, 32)
        return (network(rows[first : first + size])[0] for first in range(0, len(rows), size))

    def _labelled(self) -> tuple["Labels", slice]:
        placed = self._encoding.placed_targets
        from ..tables.targets import Labels

        labelled = [(target, part) for target, part in placed if isinstance(target, Labels)]
        if len(labelled) != 1:
            raise UsageError(
                f"this model has {len(labelled)} targets with labels, not one; use predict, or "
                "evo.predict for a file with every probability"
            )
        return labelled[0]


def specialised(champion: Policy) -> Policy:
    """Return the champion as a `Model` if it was fitted to a table, and otherwise as it is."""
    if "encoding" not in champion.info:
        return champion
    return Model(champion.genome, champion.interface, champion.info, layers=champion.layout.layers)
