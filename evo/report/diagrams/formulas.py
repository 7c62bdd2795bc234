"""A network as formulas, from raw inputs to decoded outputs."""

import math
from collections.abc import Iterator

from ...network.circuit import LARGEST
from ...network.model import Model
from ...network.policy import Policy
from ...network.spaces import Head
from .live_graph import LiveGraph
from .ports import output_ports

_DIGITS = 4


def formulas(policy: Policy, graph: LiveGraph) -> list[str]:
    """Scaled inputs are x, hidden nodes h, and outputs y until they are decoded."""
    sources = [f"x{place}" for place in graph.inputs] + [f"h{n}" for n in range(graph.hidden)]
    sums = [
        _sum([*zip(weights, sources, strict=True), (bias, "")])
        for weights, bias in zip(graph.weights.T.tolist(), graph.biases.tolist(), strict=True)
    ]
    hidden = zip(graph.activations, sums, strict=False)
    outputs = zip(graph.outputs, sums[graph.hidden :], strict=True)
    return [
        *(f"x{place} = {_input(policy, place, name)}" for place, name in graph.inputs.items()),
        *(f"h{node} = {kind}({total})" for node, (kind, total) in enumerate(hidden)),
        *(f"y{place} = {total}" for place, total in outputs),
        *_decodings(policy, graph),
    ]


def _sum(terms: list[tuple[float, str]]) -> str:
    written = [f"{k:.{_DIGITS}g}{' * ' * bool(symbol)}{symbol}" for k, symbol in terms if k]
    return " + ".join(written).replace("+ -", "- ") or "0"


def _input(policy: Policy, place: int, name: str) -> str:
    if isinstance(policy, Model):
        return _column(policy, name)
    centre, gain = policy.interface.scaling_with_offsets()[:, place].tolist()
    return _standardised(f"({name})" if " = " in name else name, centre, 1 / gain)


def _column(model: Model, name: str) -> str:
    for column in model._encoding.features.inputs:
        if column.name == name and (scale := getattr(column, "scale", None)):
            value = f"days({name})" if column.kind == "date" else name
            if scale.log_unit:
                value = f"sign({value}) * log1p(abs({value}) / {scale.log_unit:.{_DIGITS}g})"
            return _standardised(value, scale.centre, scale.spread)
    return f"({name})"  # yes or no


def _standardised(value: str, centre: float, spread: float) -> str:
    if centre:
        value = f"({value} {'-' if centre > 0 else '+'} {_offset(abs(centre), spread)})"
    return value if spread == 1 else f"{value} / {spread:.{_DIGITS}g}"


def _offset(centre: float, spread: float) -> str:
    """A centre far from zero needs more digits, to be as exact as what varies around it."""
    return f"{centre:.{_DIGITS + math.ceil(math.log10(max(abs(centre / spread), 1)))}g}"


def _decodings(policy: Policy, graph: LiveGraph) -> Iterator[str]:
    first = 0
    for number, port in enumerate(output_ports(policy)):
        ys = ", ".join(f"y{first + node}" for node in range(len(port.node_names)))
        if port.choices:
            listed = "" if port.choices == range(len(port.choices)) else list(port.choices)
            decoded = f"{listed}[argmax({ys})]" if listed else f"argmax({ys})"
        elif isinstance(policy, Model):
            scale = vars(policy._encoding.targets[number])
            centre, spread = scale["centre"], scale["spread"]
            decoded = f"{_offset(centre, spread)} + {spread:.{_DIGITS}g} * {ys}"
        else:
            decoded = _squashed(ys, policy.interface.heads[number])
        if first in graph.outputs:
            yield f"{port.name} = {decoded}"
        first += len(port.node_names)


def _squashed(y: str, head: Head) -> str:
    _, low, high = head
    has_low, has_high = low > -LARGEST, high < LARGEST  # the decoder takes a wider bound for none
    if has_low and has_high:
        middle, reach = (low + high) / 2, (high - low) / 2
        return f"{middle:g} + " * bool(middle) + f"{reach:g} * " * (reach != 1) + f"tanh({y})"
    if has_low or has_high:
        return f"{low:g} + abs({y})" if has_low else f"{high:g} - abs({y})"
    return y
