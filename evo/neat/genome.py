"""A genome as scripts read it. It is an evo policy too."""

from functools import cached_property
from typing import Any, NamedTuple

from ..network.policy import Policy
from .lacking import lacking
from .wiring import Wiring, as_policy, input_keys

_OPERATORS = "configure_", "mutate", "add_connection", "distance"


class NodeGene(NamedTuple):
    key: int
    bias: float
    activation: str
    response: float = 1.0
    aggregation: str = "sum"


class ConnectionGene(NamedTuple):
    key: tuple[int, int]
    weight: float
    enabled: bool = True


class DefaultGenome(Policy):
    """Its `nodes` and `connections` are for reading. All of them reach an output or the memory."""

    def __init__(self, key: int, wiring: Wiring | None = None) -> None:
        if wiring is None:
            raise lacking("genomes that are made or changed by hand")
        self.key, self.wiring = key, wiring
        self.fitness: Any = None

    def __getattr__(self, name: str) -> Any:
        """Few genomes are ever used as policies, so each becomes one when it first is."""
        if name in ("genome", "interface", "layout", "info", "_memory"):
            super().__init__(*as_policy(self.wiring))
            return getattr(self, name)
        if name.startswith(_OPERATORS):
            raise lacking(f"genomes that are made or changed by hand ({name})")
        raise AttributeError(f"a genome has no attribute {name!r}")

    @cached_property
    def nodes(self) -> dict[int, NodeGene]:
        pairs = zip(self.wiring.node_keys, self.wiring.nodes, strict=True)
        return dict(sorted((key, NodeGene(key, bias, name)) for key, (name, bias, _) in pairs))

    @cached_property
    def connections(self) -> dict[tuple[int, int], ConnectionGene]:
        """One from a node of the memory carries its value of the step before."""
        wiring, keys = self.wiring, self.wiring.node_keys
        sources = [*input_keys(wiring.inputs), *keys[len(keys) - wiring.memory :], *keys]
        genes = (
            ConnectionGene((sources[source], key), weight)
            for key, (_, _, links) in zip(keys, wiring.nodes, strict=True)
            for source, weight in links
        )
        return {gene.key: gene for gene in genes}

    def size(self) -> tuple[int, int]:
        return len(self.nodes), len(self.connections)

    def get_pruned_copy(self, genome_config: Any) -> "DefaultGenome":
        pruned = DefaultGenome(self.key, self.wiring)
        pruned.fitness = self.fitness
        return pruned

    def __str__(self) -> str:
        lines = [f"Genome {self.key}, of fitness {self.fitness}"]
        for node in self.nodes.values():
            own = (gene for gene in self.connections.values() if gene.key[1] == node.key)
            terms = "".join(f" {gene.weight:+.4g} [{gene.key[0]}]" for gene in own)
            lines.append(f"  [{node.key}] = {node.activation}({node.bias:.4g}{terms})")
        return "\n".join(lines)
