"""The settings that make the task a table, and say how it is learnt."""

from dataclasses import dataclass
from typing import Any

from ...checks import instance, number, one_of, or_auto, setting, whole
from ...errors import UsageError
from ...tables.files.options import ReadingOptions


def _columns(name: str, value: Any) -> list[str]:
    if hasattr(value, "shape") and value.shape:
        raise UsageError(
            f"{name} must name columns; for arrays X and y, use evo.Classifier or evo.Regressor"
        )
    values = value if isinstance(value, list | tuple) else [value]
    return [_column(name, item) for item in values]


def _column(name: str, value: Any) -> str:
    return str(instance((str, int), "a column's name or number")(name, value))


def _kind(_: str, value: Any) -> Any:
    return one_of("classification", "regression", "multi-label")("task", value)


@dataclass(frozen=True)
class TableSettings(ReadingOptions):
    """The settings of a table's targets, split and training."""

    target: list[str] = setting([], _columns)
    ignore: list[str] = setting([], _columns)
    kind: str | None = setting(None, or_auto(_kind))
    labels_separated_by: str | None = setting(None, or_auto(instance(str, "a text, such as ;")))

    validation_share: float = setting(0.15, number(0, 0.5))
    test_share: float = setting(0.2, number(0, 0.5, above=True))
    split: str = setting("auto", one_of("auto", "latest", "random"))
    test_latest: str | None = setting(None, or_auto(_column))
    split_seed: int = setting(None, or_auto(whole(0)))
    weight_decay: float = setting(3.0, number(0, 1e6))
    link_cost: float = setting(0.4, number(0, 1e6))
    training_steps: int = setting(None, or_auto(whole(1, 2**24)))
    batch_rows: int = setting(None, or_auto(whole(1, 2**16)))
    sampled_classes: int = setting(256, whole(0))

    def __post_init__(self) -> None:
        if self.validation_share + self.test_share > 0.8:
            raise UsageError(
                "validation_share and test_share leave too few rows to train on; lower one"
            )
        if self.labels_separated_by and self.kind not in (None, "multi-label"):
            raise UsageError(
                f"--labels-separated-by makes the task multi-label, not {self.kind}; leave one out"
            )
