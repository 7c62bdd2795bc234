"""Genomes and their genes, as neat-python's scripts read them."""

from contextlib import suppress
from functools import cached_property
from importlib import import_module
from typing import Any, NamedTuple, NoReturn, TypeVar

import numpy as np

from ..arrays import Array
from ..errors import UsageError
from ..network.policy import Policy
from .unsupported import BY_HAND, OWN_CLASSES, refuses, refusing_getattr, unsupported
from .wiring import Wiring, as_policy

Key = TypeVar("Key")
Gene = TypeVar("Gene")
_GENE_METHODS = (
    "copy crossover distance mutate init_attributes parse_config get_config_params "
    "validate_attributes"
)

__getattr__ = refusing_getattr(
    __name__, {"DefaultGenomeConfig": OWN_CLASSES, "get_pruned_genes": BY_HAND}
)


def _refuse_change(self: object, *arguments: Any, **keywords: Any) -> NoReturn:
    raise unsupported(f"{BY_HAND} (nodes and connections can only be read)")


@refuses(BY_HAND, _GENE_METHODS)
@refuses("continuous-time networks", "time_constant")
class NodeGene(NamedTuple):
    key: int
    bias: float
    activation: str
    response: float = 1.0
    aggregation: str = "sum"

    def __setattr__(self, name: str, value: Any) -> None:
        _refuse_change(self)


@refuses(BY_HAND, _GENE_METHODS)
@refuses("innovation numbers", "innovation")
class ConnectionGene(NamedTuple):
    key: tuple[int, int]
    weight: float
    enabled: bool = True

    def __setattr__(self, name: str, value: Any) -> None:
        _refuse_change(self)


class Genes(dict[Key, Gene]):
    """A genome's genes by key. A change would not reach its network, and so is refused."""

    __setitem__ = __delitem__ = __ior__ = _refuse_change
    pop = popitem = clear = update = setdefault = _refuse_change

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (dict(self),)


@refuses(
    BY_HAND,
    "parse_config write_config configure_new configure_crossover distance create_node "
    "create_connection add_connection mutate mutate_add_node mutate_add_connection "
    "mutate_delete_node mutate_delete_connection compute_full_connections connect_fs_neat_hidden "
    "connect_fs_neat_nohidden connect_full_direct connect_full_nodirect connect_partial_direct "
    "connect_partial_nodirect",
)
class DefaultGenome(Policy):
    """A read-only genome, which is also an evo policy. Every gene reaches an output or memory."""

    def __init__(self, key: int, wiring: Wiring | None = None) -> None:
        if wiring is None:
            raise unsupported(BY_HAND)
        self.key, self.wiring = key, wiring
        self.fitness: Any = None

    def __setattr__(self, name: str, value: Any) -> None:
        if name in ("nodes", "connections"):
            _refuse_change(self)
        super().__setattr__(name, value)

    def __getattr__(self, name: str) -> Any:
        """Build the policy on first use, since few genomes are ever used as one."""
        if name in ("genome", "interface", "layout", "info", "_memory"):
            super().__init__(*as_policy(self.wiring))
            return getattr(self, name)
        raise AttributeError(f"a genome has no attribute {name!r}")

    @cached_property
    def nodes(self) -> dict[int, NodeGene]:
        pairs = zip(self.wiring.node_keys, self.wiring.nodes, strict=True)
        return Genes(sorted((key, NodeGene(key, bias, name)) for key, (name, bias, _) in pairs))

    @cached_property
    def connections(self) -> dict[tuple[int, int], ConnectionGene]:
        """The connections by key. A memory node's carry its value from the previous step."""
        wiring, keys, sources = self.wiring, self.wiring.node_keys, self.wiring.source_keys
        genes = (
            ConnectionGene((sources[source], key), weight)
            for key, (_, _, links) in zip(keys, wiring.nodes, strict=True)
            for source, weight in links
        )
        return Genes((gene.key, gene) for gene in genes)

    def draw(self) -> Any:
        """Return the network as a Matplotlib figure."""
        import_module("evo.api.pictures")  # attaches the drawing code to Policy
        return super().draw()

    def size(self) -> tuple[int, int]:
        return len(self.nodes), len(self.connections)

    def get_pruned_copy(self, genome_config: Any) -> "DefaultGenome":
        pruned = DefaultGenome(self.key, self.wiring)
        pruned.fitness = self.fitness
        return pruned

    def __str__(self) -> str:
        lines = [f"Genome {self.key}, with fitness {self.fitness}"]
        for node in self.nodes.values():
            own = (gene for gene in self.connections.values() if gene.key[1] == node.key)
            terms = "".join(f" {gene.weight:+.4g} [{gene.key[0]}]" for gene in own)
            lines.append(f"  [{node.key}] = {node.activation}({node.bias:.4g}{terms})")
        return "\n".join(lines)


Genomes = dict[int, DefaultGenome]  # by key


def checked_genome(given: Any) -> DefaultGenome:
    if not isinstance(given, DefaultGenome):
        kind = f"{type(given).__module__}.{type(given).__name__}"
        raise UsageError(f"a {kind} is not a genome of evo.neat; use one that it evolved")
    return given


def fitter(earlier: DefaultGenome | None, later: DefaultGenome) -> DefaultGenome:
    """Return the fitter of two genomes, or the earlier one in a tie."""
    if earlier is not None and earlier.fitness is not None and earlier.fitness >= later.fitness:
        return earlier
    return later


def fitness_of(genomes: Genomes) -> Array:
    """Return each genome's fitness. Raises UsageError if one is not a number."""
    return np.array([_number(key, genome.fitness) for key, genome in genomes.items()])


def _number(key: int, fitness: object) -> float:
    with suppress(TypeError, ValueError):
        return float(np.ravel(fitness).item() if hasattr(fitness, "shape") else fitness)  # type: ignore[arg-type, call-overload]
    raise UsageError(f"genome {key} has the fitness {fitness!r:.60}; give every genome a number")
