"""What a network's inputs and outputs are called."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...network.model import Model
from ...network.policy import Policy
from ...network.spaces import Choices, Group, Numbers, OpenCodes, Picture, Space


class Port(NamedTuple):
    """One value going in or out: a number, which is one node, or a choice, with a node for each."""

    name: str
    choices: Sequence[Any] = ()

    @property
    def node_names(self) -> list[str]:
        return [f"{self.name} = {choice}" for choice in self.choices] or [self.name]


def input_names(policy: Policy) -> list[str]:
    if isinstance(policy, Model):
        return policy._encoding.features.input_names
    ports = _ports(policy.interface.observations, "input" if _is_bare(policy) else "observation")
    return [name for port in (*ports, *_memory(policy)) for name in port.node_names]


def output_ports(policy: Policy) -> list[Port]:
    if isinstance(policy, Model):
        return [Port(t.name, getattr(t, "labels", ())) for t in policy._encoding.targets]
    ports = _ports(policy.interface.actions, "output" if _is_bare(policy) else "action")
    return [*ports, *_memory(policy)]


def _ports(space: Space, name: str, is_whole: bool = True) -> Iterator[Port]:
    if isinstance(space, Group):
        for key, part in zip(space.keys or range(len(space.parts)), space.parts, strict=True):
            keyed = str(key) if is_whole else f"{name}.{key}"
            yield from _ports(part, keyed if isinstance(key, str) else f"{name}[{key}]", False)
        return
    given = iter(() if isinstance(space, Picture) else space.names)  # of pixels, not of cells
    for place in np.ndindex(space.shape):
        placed = next(given, f"{name}{list(place)}" if len(space.heads) > 1 else name)
        if isinstance(space, Choices):
            first = int(space.starts[place])
            yield Port(placed, range(first, first + int(space.counts[place])))
            if isinstance(space, OpenCodes):
                yield Port(f"{placed}, if other")
        else:
            yield Port(placed)


def _memory(policy: Policy) -> list[Port]:
    return [Port(f"memory[{cell}]") for cell in range(policy.interface.memory)]


def _is_bare(policy: Policy) -> bool:
    """Plain numbers in and out, as a fitness function has them."""
    spaces = policy.interface.observations, policy.interface.actions
    return all(isinstance(s, Numbers) and np.isinf([s.low, s.high]).all() for s in spaces)
