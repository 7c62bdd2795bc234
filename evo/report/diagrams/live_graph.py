"""The nodes and links of a network that can change what it does."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...network.policy import Policy
from ...network.wiring import without_dead_links
from ...tables.words import counted
from .ports import input_names, output_ports


@dataclass(frozen=True)
class LiveGraph:
    """A network without the parts that cannot change an action.

    Nodes are numbered in the order inputs, hidden, outputs. The names of inputs and outputs are
    keyed by their indices in the whole network.
    """

    inputs: dict[int, str]
    activations: list[str]
    outputs: dict[int, str]
    weights: NDArray[np.float32]  # [inputs + hidden, hidden + outputs]
    biases: NDArray[np.float32]  # [hidden + outputs]
    unused: list[str]  # the names of the inputs that cannot change an action

    @classmethod
    def of(cls, policy: Policy) -> "LiveGraph":
        plain = policy._plain()
        lean = Policy(without_dead_links(plain.genome, plain.layout), policy.interface)
        inputs, hidden = policy.layout.inputs, policy.layout.hidden
        sources, targets = _live_nodes(lean)
        ins, activations = list(enumerate(input_names(policy))), policy.activations
        outs = [name for port in output_ports(policy) for name in port.node_names]
        return cls(
            {place: name for place, name in ins if sources[place]},
            [activations[node] for node in np.flatnonzero(sources[inputs:])],
            {place: name for place, name in enumerate(outs) if targets[hidden + place]},
            lean.weights[np.ix_(sources, targets)],
            lean.biases[targets],
            [name for place, name in ins if not sources[place]],
        )

    @property
    def hidden(self) -> int:
        return len(self.activations)

    @property
    def nodes(self) -> int:
        return len(self.inputs) + self.hidden + len(self.outputs)

    @property
    def link_count(self) -> int:
        return int(np.count_nonzero(self.weights))

    @property
    def links(self) -> list[tuple[int, int, float]]:
        """Each link as (source node, target node, weight), in the order of the sources."""
        return [
            (source, len(self.inputs) + target, float(self.weights[source, target]))
            for source, target in np.argwhere(self.weights).tolist()
        ]

    @property
    def depths(self) -> list[int]:
        """Each node's layer: right after its last source or, for an output, after everything."""
        depths = [0] * len(self.inputs)
        for weights in self.weights.T[: self.hidden]:
            depths.append(1 + max((depths[n] for n in np.flatnonzero(weights)), default=0))
        return depths + [1 + max(depths, default=0)] * len(self.outputs)

    @property
    def size(self) -> str:
        nodes = {"input": len(self.inputs), "hidden node": self.hidden, "output": len(self.outputs)}
        parts = nodes | {"link": self.link_count}
        return ", ".join(counted(count, noun) for noun, count in parts.items())


def _live_nodes(policy: Policy) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Find the sources and targets that reach an action, directly or through the memory."""
    linked, layout, memory = policy.weights != 0, policy.layout, policy.interface.memory
    targets = np.zeros(layout.hidden + layout.outputs, np.bool_)
    first_unit = len(targets) - memory
    targets[layout.hidden : first_unit] = True
    sources, reached = np.zeros(len(linked), np.bool_), targets.copy()
    while reached.any():
        sources |= linked[:, reached].any(axis=1)
        reached[: layout.hidden] = sources[layout.inputs :]
        reached[first_unit:] = sources[layout.inputs - memory : layout.inputs]
        reached &= ~targets
        targets |= reached
    return sources, targets
