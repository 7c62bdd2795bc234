"""Graph functions over a genome's connections, which scripts use to draw it."""

from collections.abc import Collection, Iterable

Connection = tuple[int, int]  # its source and its target


def creates_cycle(connections: Iterable[Connection], test: Connection) -> bool:
    """Return whether adding the connection `test` would close a loop."""
    source, target = test
    return target in _upstream([source], list(connections))


def required_for_output(
    inputs: Collection[int], outputs: Collection[int], connections: Iterable[Connection]
) -> set[int]:
    """Return the outputs and the hidden nodes that they depend on."""
    return _upstream(outputs, list(connections)) - set(inputs)


def feed_forward_layers(
    inputs: Collection[int], outputs: Collection[int], connections: Iterable[Connection]
) -> tuple[list[set[int]], set[int]]:
    """Return the required nodes in topologically sorted layers, and also as one set.

    Nodes with no sources come first, in a layer of their own.
    """
    links = list(connections)
    required = required_for_output(inputs, outputs, links)
    constants = required - {target for _, target in links}
    layers, known = [constants] if constants else [], {*inputs, *constants}
    while layer := required - known - {target for source, target in links if source not in known}:
        layers.append(layer)
        known |= layer
    return layers, required


def _upstream(nodes: Iterable[int], links: list[Connection]) -> set[int]:
    """Return these nodes and all that lead to them."""
    found = set(nodes)
    while further := {source for source, target in links if target in found} - found:
        found |= further
    return found
