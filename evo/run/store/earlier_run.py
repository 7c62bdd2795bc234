"""Start a search from what an earlier one left: its champion, and any survivors."""

import operator
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ...arrays import Array
from ...errors import UsageError
from ...kernels.activations import ACTIVATION_NAMES
from ...network.circuit import live_nodes
from ...network.interface import Interface
from ...network.layout import Layout
from ...network.policy import Policy
from ...search.strategy import Strategy
from ..config.settings import Settings
from .champion_file import champion_path, recorded_task
from .checkpoint import stored_survivors
from .directory import RunDirectory

_SPLIT = "split", "split_seed", "validation_share", "test_share", "test_latest"


@dataclass(frozen=True)
class EarlierRun:
    """The networks of a run that a new one starts `--from`."""

    champion: Policy
    genes: Array  # the champion first, then the survivors, best first
    split: dict[str, Any] = field(default_factory=dict)  # the settings that split a table's rows

    @classmethod
    def load(cls, path: Path) -> "EarlierRun":
        """Read a run directory, or a champion file alone."""
        run = RunDirectory(path)
        champion = Policy.load(champion_path(path))
        genes = [champion.genome[None]]
        if path.is_dir() and run.checkpoint.exists():
            genes.append(stored_survivors(run.checkpoint, champion.layout))
        recorded = recorded_task(champion, path)
        split = {n: value for n, value in recorded.items() if n in _SPLIT and value != "auto"}
        return cls(champion, np.concatenate(genes), split)

    def inherited(self, settings: Settings) -> dict[str, Any]:
        """Return the settings that carry over, unless they are given anew."""
        kept = self.network(settings.strategy_class)
        kept |= {"body": "keep"} if self.champion.body else {}
        # A table keeps its split, so that rows that were trained on never become test rows.
        return kept | self.split if settings.target else kept

    def network(self, kind: type[Strategy]) -> dict[str, Any]:
        """Return the champion's activations, biases and memory, as settings for this strategy."""
        champion = self.champion
        network = champion.info.get("network", {})
        used = ACTIVATION_NAMES if champion.layout.mixed else ["tanh"]
        activations = network.get("activations", used)
        if activations == ["tanh"]:
            activations = kind.activations
        kept = {"activations": list(activations), "biases": network.get("biases", True)}
        return kept | ({"memory": champion.interface.memory} if champion.interface.memory else {})

    def require_same_split(self, settings: Settings, task_info: dict[str, Any]) -> None:
        """Refuse to split the same table anew, which would test on rows that were trained on."""
        changed = self._changed_split(settings)
        if changed and self.champion.info["fingerprint"] == task_info["fingerprint"]:
            raise UsageError(
                f"{changed[0]} cannot change, as the run to start from has trained on rows that "
                "would then be tested; leave it out, or start without --from"
            )

    def _changed_split(self, settings: Settings) -> list[str]:
        split = {"split": "auto", "test_latest": None} | self.split
        return [name for name, value in split.items() if getattr(settings, name) != value]

    def warnings(self, settings: Settings, task_info: dict[str, Any]) -> Iterator[str]:
        """Yield a warning for each inherited property that conflicts with the new settings."""
        changed = self._changed_split(settings)
        if settings.target and (changed or task_info["split"]["may_overlap"]):
            yield (
                "the table or its split is not the earlier run's, which may have trained on what "
                "are now test rows; the score may be optimistic"
            )
        hidden = live_nodes(self.champion)[: -self.champion.layout.outputs]
        kept = {node.activation for node in hidden} - set(settings.activations or ACTIVATION_NAMES)
        if kept and settings.activations != ["tanh"]:  # `genes_for` raises an error for tanh alone
            yield (
                f"the earlier run's nodes keep {' and '.join(sorted(kept))}, which activations "
                "leaves out, until a mutation redraws them; start without --from to have none"
            )

    def interface_for(self, task: Interface) -> Interface:
        """Return the new task's spaces, with the scaling that the old weights expect."""
        old = self.champion.interface
        choices = [[head[0] for head in each.heads] for each in (old, task)]
        if (old.inputs, old.memory) != (task.inputs, task.memory) or choices[0] != choices[1]:
            raise UsageError(
                f"the run to start from has other spaces ({old.inputs} inputs and {old.outputs} "
                f"outputs) than this task ({task.inputs} and {task.outputs}); choose a related one"
            )
        return task.with_arrays(old.arrays())

    def genes_for(self, layout: Layout, most: int) -> Array:
        """Return the best `most` genomes in a new layout. Any added nodes start without links."""
        old = self.champion.layout
        is_as_deep = len(layout.layers) == len(old.layers)
        if layout.layers and not (is_as_deep and all(map(operator.ge, layout.layers, old.layers))):
            raise UsageError(
                f"layers cannot be {list(layout.layers)}, as the run to start from is {old}; leave "
                "them out, or give as many layers as it has, and none narrower"
            )
        if layout.hidden < old.hidden:
            raise UsageError(
                f"hidden cannot be {layout.hidden}, as the run to start from has {old.hidden}; "
                "give at least that"
            )
        if old.mixed and not layout.mixed:
            raise UsageError(
                "the run to start from has other activations than tanh; leave activations out"
            )
        if not layout.biased and any(block.of(self.genes)[:, 0].any() for block in old.blocks):
            raise UsageError("the run to start from has biases; leave biases out")
        return layout.resized(self.genes[:most], old)
