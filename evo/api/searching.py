"""A search whose loop belongs to the caller."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..arrays import Array
from ..checks import whole
from ..errors import UsageError
from ..kernels.device import Device
from ..migrations.pickles import upgraded, versioned
from ..network.interface import MAX_MEMORY, Interface, checked_entries
from ..network.policy import Policy
from ..network.population import Population
from ..network.recurrent import handed_over
from ..search.ask_tell import Survivors
from ..search.noisy import NoisySearch
from ..search.strategies.catalogue import strategy_kind
from ..search.strategy import Strategy
from ..storage import Arrays, Header

if TYPE_CHECKING:
    from ..run.store.earlier_run import EarlierRun
    from .inspecting import Location


class Search(NoisySearch):
    """An ask-and-tell search: `ask` for a population, score it, and `tell` the fitness.

    `best` is the fittest network told so far, with its `best_fitness`. If one network is given
    two different scores, the fitness is treated as noisy, and `best_fitness` is an estimate.

    Args:
        inputs, outputs: Their counts, or their names.
        hidden: The most hidden nodes that a network may use; by default 16.
        layers: In place of `hidden`, the widths of fully connected layers, such as [64, 64].
        memory: The number of extra outputs that are fed back as the next call's last inputs.
        from_run: A run directory or a champion file, whose networks and sizes to start from.
        population: Networks in a generation; by default, as suits the device.
        strategy: A name, or a subclass of `Strategy`. "auto" is "ga".
        activations, biases: A hidden node's possible activations, and whether nodes have biases.
        seed: Decides every random draw.
        device: "cpu", "cuda" or "auto". Arrays are passed and returned on this device.
        **options: The strategy's rates and scales; see docs/strategies.md.
    Raises: UsageError for a value out of range, or a population that cannot fit in memory.
    """

    def __init__(
        self,
        inputs: int | Sequence[str],
        outputs: int | Sequence[str],
        *,
        hidden: int | None = None,
        layers: Sequence[int] | str | None = None,
        memory: int | None = None,
        from_run: Location | None = None,
        population: int | None = None,
        strategy: str | type[Strategy] = "auto",
        activations: str | Sequence[str] | None = None,
        biases: bool = True,
        seed: int = 0,
        device: str | Device = "cpu",
        **options: Any,
    ) -> None:
        earlier = None
        if from_run is not None:
            from ..run.store.earlier_run import EarlierRun  # slow, since it imports every task

            earlier = EarlierRun.load(Path(from_run))
        network: dict[str, Any] = {"hidden": hidden, "layers": layers, "activations": activations}
        if earlier:
            inherited = earlier.network(strategy_kind(strategy))
            memory = inherited.get("memory") if memory is None else memory
            network["activations"] = activations or inherited["activations"]
            if hidden is None and layers is None:
                network |= earlier.champion.layout.hidden_nodes
        entries = checked_entries("inputs", inputs), checked_entries("outputs", outputs)
        memory = whole(0, MAX_MEMORY)("memory", memory or 0)
        self._interface = Interface.of_vectors(*entries, memory)
        super().__init__(
            self._interface.inputs,
            self._interface.outputs,
            population=population,
            strategy=strategy,
            biases=biases,
            seed=seed,
            device=device,
            **network,
            **options,
        )
        if earlier:
            self._start_from(self._unscaled(earlier))

    def ask(self) -> Population:
        """Return the next generation. Raises UsageError if `tell` is still due for the last one."""
        return handed_over(super().ask(), self._interface)

    @property
    def survivors(self) -> Survivors | None:
        """The networks kept at the last `tell`, best first. For `map-elites`, the archive."""
        kept = super().survivors
        return kept and kept._replace(networks=handed_over(kept.networks, self._interface))

    def __getstate__(self) -> dict[str, Any]:
        return versioned("search", vars(self))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(upgraded("search", state))

    def _unscaled(self, earlier: EarlierRun) -> Array:
        """Return an earlier run's genes, with its input and output scaling folded into them."""
        old, new = earlier.champion.interface, self._interface
        if (old.inputs, old.outputs, old.memory) != (new.inputs, new.outputs, new.memory):
            raise UsageError(
                f"the run to start from has {old.observations.width} inputs, {old.actions.width} "
                f"outputs and a memory of {old.memory}; give the same"
            )
        genes = old.folded(self.layout, earlier.genes_for(self.layout, self.size))
        self.layout.fold_scaling(genes, *old.scaling_with_offsets())
        return genes

    def _network(self, genome: Array) -> Policy:
        return Policy(genome.copy(), self._interface, layers=self.layout.layers)

    def _stored(self) -> tuple[Header, Arrays]:
        (header, arrays), own = super()._stored(), self._interface
        spaces: dict[str, Any] = {"inputs": own.observations, "outputs": own.actions}
        header["arguments"] |= {name: space.names or space.width for name, space in spaces.items()}
        header["arguments"] |= {"memory": own.memory} if own.memory else {}
        return header, arrays
