"""Runs as columns of numbers, pooled where they differ only by seed."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import EvoError
from ..network.policy import Policy
from ..run.config.toml_file import read_config
from ..run.records import Record, term_columns
from ..run.store.directory import RunDirectory
from ..toml_text import as_toml
from .text import shortened

Column = NDArray[np.float64]
_POINTS = 2000  # the most points on a curve; more than a chart has pixels across
# Runs with different tasks or strategies also differ in many defaults. Between such runs, a label
# names only these settings.
_ALWAYS_NAMED = (
    *("task", "strategy", "env_kwargs", "wrappers"),
    *("memory", "population", "hidden", "layers"),
)


@dataclass(frozen=True)
class Curves:
    """One run's history, as a column for each figure."""

    name: str
    columns: dict[str, Column]
    info: dict[str, Any]  # the `info` of the run's champion
    settings: dict[str, Any]
    reward_terms: dict[str, Column]

    @classmethod
    def of(
        cls, name: str, history: list[Record], info: dict[str, Any], settings: dict[str, Any]
    ) -> "Curves":
        if not history:
            raise EvoError(f"{name} has not finished a generation; plot it once it has")
        table = np.array(history, np.float64).T
        table[np.isinf(table)] = np.nan
        terms = {term: np.array(column) for term, column in term_columns(history).items()}
        return cls(name, dict(zip(Record._fields, table, strict=True)), info, settings, terms)

    @classmethod
    def read(cls, run: RunDirectory) -> "Curves":
        history, settings = run.read_history(), {}
        with suppress(EvoError):  # a history alone can be plotted, though not pooled
            settings = read_config(run.config)
        info = Policy.load(run.champion).info if run.champion.exists() else {}
        return cls.of(str(run.path), history, info, settings)


@dataclass(frozen=True)
class Pool:
    """Runs that differ only by seed."""

    label: str
    runs: list[Curves]

    def quartiles(self, x: str, y: str) -> tuple[Column, Column]:
        """Return xs and ys[quartile, x], starting at the median of the runs' first x values.

        A run keeps its first value before its start, and its last after its end.
        """
        xs = np.unique(np.concatenate([run.columns[x] for run in self.runs]))
        xs = xs[xs >= np.median([run.columns[x][0] for run in self.runs])]
        xs = xs[np.linspace(0, len(xs) - 1, min(len(xs), _POINTS)).round().astype(int)]
        ys = [run.columns[y][np.searchsorted(run.columns[x][1:], xs, "right")] for run in self.runs]
        return xs, np.quantile(ys, [0.25, 0.5, 0.75], axis=0)


def pooled(runs: Sequence[Curves]) -> list[Pool]:
    alike: dict[str, list[Curves]] = {}
    for run in runs:
        alike.setdefault(as_toml(dict(sorted(_unseeded(run).items()))), []).append(run)
    distinguishing = _distinguishing_settings([_unseeded(group[0]) for group in alike.values()])
    pools = []
    for group in alike.values():
        seeds = {str(run.settings["seed"]) for run in group if "seed" in run.settings}
        if len(seeds) < len(group):  # they differ by something that no setting records
            pools += [Pool(shortened(run.name, 60), [run]) for run in group]
        else:
            pools.append(Pool(_label(group, distinguishing), group))
    return pools


def _unseeded(run: Curves) -> dict[str, Any]:
    follows_seed = run.settings.get("split_seed") == run.settings.get("seed")
    ignored = {"seed", "checkpoint_seconds", *["split_seed"] * follows_seed}
    return {name: value for name, value in run.settings.items() if name not in ignored}


def _distinguishing_settings(configs: list[dict[str, Any]]) -> list[str]:
    def differs(name: str, one: dict[str, Any], other: dict[str, Any]) -> bool:
        kin = all(one.get(key) == other.get(key) for key in ("task", "strategy"))
        return one.get(name) != other.get(name) and (kin or name in _ALWAYS_NAMED)

    names = dict.fromkeys([*_ALWAYS_NAMED, *(name for config in configs for name in config)])
    pairs = [(one, other) for one in configs for other in configs if one and other]
    return [name for name in names if any(differs(name, *pair) for pair in pairs)]


def _label(group: list[Curves], distinguishing: list[str]) -> str:
    settings = group[0].settings
    parts = [
        shortened(settings[name], 36)
        if name in ("task", "strategy")
        else f"{name} {shortened(settings[name], 36)}"
        for name in distinguishing
        if name in settings
    ]
    label = ", ".join(parts) or shortened(", ".join(run.name for run in group), 48)
    return label if len(group) == 1 else f"{label} ({len(group)} seeds)"
