"""The tape's nodes, and backpropagation along them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from ..arrays import Array


class Node(NamedTuple):
    """One step of a computation on the tape. Values are told apart by identity, never by equality.

    Args:
        name, inputs, output: The operation, its inputs by name, and its value.
        rule: From the output's gradient to a function for each input's name, which gives that
            input's gradient. Only those that are needed get called.
    """

    name: str
    inputs: Mapping[str, Any]
    output: Any
    rule: Callable[[Array], Mapping[str, Callable[[], Array]]]


def backpropagate(
    tape: Sequence[Node], result: Any, seed: Array, sources: Sequence[Any]
) -> list[Array | None]:
    """Walk a tape backwards.

    Args:
        tape, result, seed: The nodes in order, one's output, and that output's gradient.
        sources: The values whose gradients are wanted.
    Returns: The gradient of each source, or None where no path joins it to the result.
    """
    wanted = set(map(id, sources))
    downstream = set(wanted)
    for node in tape:
        if not downstream.isdisjoint(map(id, node.inputs.values())):
            downstream.add(id(node.output))

    gradients = {id(result): seed}
    for node in reversed(tape):
        output = id(node.output)
        if output not in gradients or output not in downstream:
            continue
        lazy = node.rule(gradients[output] if output in wanted else gradients.pop(output))
        for name, value in node.inputs.items():
            if (key := id(value)) in downstream:
                gradient = lazy[name]()
                gradients[key] = gradients[key] + gradient if key in gradients else gradient
    return [gradients.get(id(source)) for source in sources]
