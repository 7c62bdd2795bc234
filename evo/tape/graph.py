"""The tape, and the one walk back along it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from ..arrays import Array


class Node(NamedTuple):
    """One step of a computation. Values are told apart by identity, never by equality.

    `rule` turns the output's gradient into, for each input's name, a function that gives that
    input's gradient. Only those that are needed get called.
    """

    name: str
    inputs: Mapping[str, Any]
    output: Any
    rule: Callable[[Array], Mapping[str, Callable[[], Array]]]


def backpropagate(
    tape: Sequence[Node], result: Any, seed: Array, sources: Sequence[Any]
) -> list[Array | None]:
    """The gradient of each source, given the result's. It is None where no path joins the two."""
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
