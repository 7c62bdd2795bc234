"""A network as Python statements, from a raw observation to the action.

The scaling of inputs and outputs is folded into the weights. Users' names reach the code only as
identifiers, as literals and in comments.
"""

import keyword
import math
import re
import unicodedata
from collections.abc import Iterator, Sequence

import numpy as np

from ...network.circuit import ACTIVATIONS, LARGEST
from ...network.model import Model
from ...network.policy import Policy
from ...network.spaces import Group, Space, arrays_in
from ..text import printable
from .live_graph import LiveGraph
from .ports import Port, entry_codes, input_ports, input_scaling, output_ports, placed, root_names

_DIGITS, _WIDTH = 6, 100
# The largest input mean, in standard deviations, that is folded into the biases. A larger mean is
# subtracted from the input first, because folding it would cause catastrophic cancellation.
_FARTHEST_FOLDED = 30
_UNIT = re.compile(r"(?<=\S) \(.*\)\Z")
_SEPARATORS = re.compile(r"[ _.,\[\]]")
_BARE_SUM = re.compile(r"\S+ = [-+.e\d]+ \* (?!tanh\()")
_FROM_MATH = "copysign", "exp", "inf", "log1p", "sin", "tanh"
_FUNCTIONS = {  # helpers that formulas may call; each may call those listed after it
    **{
        name: f"(x): return {activation.python.replace('math.', '')}"
        for name, activation in ACTIVATIONS.items()
        if name not in ("tanh", "abs")
    },
    "clip": "(x, low, high): return min(max(x, low), high)",
    "argmax": "(scores): return max(scores, key=scores.get)",
    "signed_log": "(x, unit): return copysign(log1p(abs(x) / unit), x)",
}
_BUILTINS = "abs", "float", "max", "min", "range", "round", "__debug__"

# One flag of an action mask: its index in the raw observation (-1 if it is not there), and the
# value that forbids the action.
Flag = tuple[int, int]


def formulas(policy: Policy, graph: LiveGraph, mask: Sequence[Flag] = ()) -> list[str]:
    """Return lines of Python that compute the action.

    `mask` locates the action mask, if that is part of the observation.
    """
    writer = _Writer(policy, graph, mask)
    sections = [writer.inputs(), writer.hidden(), writer.outputs()]
    sections = [list(_remarks(policy)), writer.preamble(), *sections]
    return "\n\n".join("\n".join(lines) for lines in sections if lines).split("\n")


def _remarks(policy: Policy) -> Iterator[str]:
    """Yield comments on the inputs to provide, and on what evo does that the formulas omit."""
    if isinstance(policy, Model):
        from ...tables.inputs import LIMIT  # it needs the tables extra

        yield "# `row` maps each column to its value, or to None if that is missing."
        if any(column.kind in ("date", "time") for column in policy._encoding.features.inputs):
            yield "# A date is in days since 1970, and a time of day is in hours."
        if any(port.is_spline for port in input_ports(policy)):
            yield "# A spline, such as row['date, season'], is a list of the weights of its knots."
        yield f"# evo also clips each number at {LIMIT:,.0f} standard deviations from its mean."
        return
    seen, chosen = root_names(policy)
    yield f"# From the raw `{seen}` to the `{chosen}`, with all scaling folded in."
    yield f"# evo clips scaled inputs and sums at {LARGEST:.0e}, and gives a NaN input its mean."
    if policy.interface.actions.flags and not policy.interface.observed_mask:
        yield "# If the environment gives an action mask, leave out the choices that it forbids."
    if units := policy.interface.memory:
        yield f"# Start each episode with memory = [0.0] * {units}."


class _Writer:
    """Writes the sections of the formulas in order, since each names what the next one uses."""

    def __init__(self, policy: Policy, graph: LiveGraph, mask: Sequence[Flag]) -> None:
        self._policy, self._graph, self._is_model = policy, graph, isinstance(policy, Model)
        self._roots = ("row", "row") if self._is_model else root_names(policy)
        self._taken = {*self._roots, "memory", *_FROM_MATH, *_FUNCTIONS, *_BUILTINS}
        self._taken |= {f"h{node}" for node in range(graph.hidden)}
        self._code: list[str] = []  # every statement so far, without its comment
        # Each source node holds (expression - centre) * gain.
        self._sources: list[tuple[str, float, float]] = []
        entries = list(entry_codes(policy.interface.observations, self._roots[0])) if mask else []
        self._forbidden = iter([p >= 0 and f"{entries[p]} == {value}" for p, value in mask])

    def inputs(self) -> list[str]:
        lines, scaling = [], input_scaling(self._policy)
        for port, nodes in placed(input_ports(self._policy)):
            if not (live := [node for node in nodes if node in self._graph.inputs]):
                continue
            value = port.code
            if port.labels:
                named = zip(port.choices, port.labels, strict=True)
                lines.append(
                    printable(f"# {port.name}: " + ", ".join(f"{c} is {n}" for c, n in named))
                )
            if not f"{port.code}[".startswith(f"{port.name}["):  # the name says more than the code
                lines.append(self._assigned(value := self._identifier(port.name), port.code, port))
            for node in live:
                term, (centre, gain) = value, scaling[:, node].tolist()
                if port.choices:
                    choice = port.choices[node - nodes.start]
                    term = f"{value}[{choice}]" if port.is_spline else f"({value} == {choice!r})"
                if abs(centre * gain) > _FARTHEST_FOLDED:
                    term, centre = f"({_joined([term, _number(-centre, 1 / gain)])})", 0
                self._sources.append((term, centre, gain))
        return lines

    def hidden(self) -> list[str]:
        self._sources += [(f"h{node}", 0, 1) for node in range(self._graph.hidden)]
        return [
            self._assigned(f"h{node}", f"{kind * (kind != 'identity')}({self._sum(node)})")
            for node, kind in enumerate(self._graph.activations)
        ]

    def outputs(self) -> list[str]:
        policy, graph = self._policy, self._graph
        targets = {node: graph.hidden + order for order, node in enumerate(graph.outputs)}
        ports = list(placed(output_ports(policy)))
        if isinstance(policy, Model):
            lines = []
            for (port, nodes), target in zip(ports, policy._encoding.targets, strict=True):
                scale = vars(target).get("centre", 0), vars(target).get("spread", 1)
                value = self._decoded(port, [self._sum(targets[node], *scale) for node in nodes])
                lines.append(self._assigned(self._identifier(port.name), value, port))
            return lines

        space, root, lines, names = policy.interface.actions, self._roots[1], [], []
        flagged = (bool(part.flags) for part in arrays_in(space) for _ in part.heads)
        for port, nodes in ports[: len(space.heads)]:
            value = self._decoded(port, [self._sum(targets[n]) for n in nodes], next(flagged))
            if port.name != root:
                lines.append(self._assigned(name := self._identifier(port.name), value, port))
                value = name
            names.append(value)
        lines.append(self._assigned(root, _structured(space, iter(names))))
        units = [
            f"tanh({self._sum(targets[nodes.start])})" if nodes.start in targets else "0.0"
            for _, nodes in ports[len(space.heads) :]
        ]
        return lines + [self._assigned("memory", _listed("[]", units))] * bool(units)

    def preamble(self) -> list[str]:
        """Return the imports and the definitions that the other sections need."""
        code, definitions = "\n".join(self._code), []
        for name, rest in _FUNCTIONS.items():
            if re.search(rf"\b{name}\(", code):
                definitions.append(f"def {name}{rest}")
                code += rest
        imported = ", ".join(name for name in _FROM_MATH if re.search(rf"\b{name}\b", code))
        return [f"from math import {imported}"] * bool(imported) + definitions

    def _sum(self, target: int, shift: float = 0, scale: float = 1) -> str:
        """Return a node's weighted sum. Its bias makes up for the rounding of its weights."""
        weights, terms = self._graph.weights[:, target], []
        bias = shift + scale * float(self._graph.biases[target])
        for source in np.flatnonzero(weights):
            value, centre, gain = self._sources[source]
            weight = _number(scale * gain * float(weights[source]))
            terms.append(f"{weight} * {value}")
            bias -= float(weight) * centre
        return _joined(terms + [_number(bias, scale)] * bool(bias or not terms))

    def _decoded(self, port: Port, sums: list[str], is_bit: bool = False) -> str:
        """Return an expression for one output value, from the sums of its nodes."""
        if port.choices:
            for number, total in enumerate(sums):
                if forbidden := next(self._forbidden, None):
                    sums[number] = f"-inf if {forbidden} else {total}"
            scores = [f"{c!r}: {total}" for c, total in zip(port.choices, sums, strict=True)]
            for number, label in enumerate(port.labels):
                scores[number] = f"# {printable(label)}\n    {scores[number]}"
            return f"argmax({_listed('{}', scores)})"
        value = _squashed(sums[0], *port.bounds)
        value = f"round({value})" if port.is_whole else value
        # A masked binary action has two flags: whether it may be 0, and whether it may be 1.
        for held in (1, 0) if is_bit else ():
            if forbidden := next(self._forbidden, None):
                value = f"{held} if {forbidden} else {value}"
        return value

    def _identifier(self, name: str) -> str:
        """Return an unused identifier that resembles a name, less any unit at its end."""
        text = unicodedata.normalize("NFKC", _UNIT.sub("", name))
        kept = "".join(c if f"_{c}".isidentifier() and c.isprintable() else " " for c in text)
        stem = unicodedata.normalize("NFKC", "_".join(kept.split()))
        identifier = stem = stem if stem.isidentifier() else f"x_{stem}"
        copies = 1
        while identifier in self._taken or keyword.iskeyword(identifier):
            identifier = f"{stem}_{(copies := copies + 1)}"
        self._taken.add(identifier)
        return identifier

    def _assigned(self, name: str, value: str, port: Port | None = None) -> str:
        """Return a statement, with the port's name in a comment if the identifier differs."""
        self._code.append(value)
        lines = "\n".join(map(_wrapped, f"{name} = {value}".split("\n")))
        lines = lines.replace("\0", " ")
        is_same = port and _SEPARATORS.sub("", port.name) == name.replace("_", "")
        return lines if is_same or not port else f"{lines}  # {printable(port.name)}"


def _number(value: float, unit: float = math.inf) -> str:
    """Format a float, with an extra digit for each power of ten by which it exceeds `unit`.

    It is never written as an integer, which would overflow when multiplied by a uint8.
    """
    digits = _DIGITS + int(math.log10(max(abs(value / unit), 1)))
    return repr(float(f"{value:.{digits}g}"))


def _joined(terms: list[str]) -> str:
    """Join terms into a sum. A NUL marks each space at which the line may be broken."""
    return terms[0] + "".join(f"\0- {t[1:]}" if t[0] == "-" else f"\0+ {t}" for t in terms[1:])


def _wrapped(line: str) -> str:
    """Break a long line between terms. A sum that no bracket encloses gets parentheses."""
    if len(line) <= _WIDTH or "\0" not in line:
        return line
    is_item = line.startswith(" ")
    if not is_item and _BARE_SUM.match(line):
        line = line.replace(" = ", " = (", 1) + ")"
    first, *terms = line.split("\0")
    lines = [first]
    for term in terms:
        if len(lines[-1]) + len(term) < _WIDTH:
            lines[-1] += f" {term}"
        else:
            lines.append("    " * (1 + is_item) + term)
    return "\n".join(lines)


def _listed(brackets: str, items: list[str]) -> str:
    return "\n".join([brackets[0], *(f"    {item}," for item in items), brackets[1]])


def _squashed(total: str, low: float, high: float) -> str:
    """Return an expression that brings a sum within its bounds, as `kernels.signals` does."""
    has_low, has_high = low > -LARGEST, high < LARGEST
    if not (has_low or has_high):
        return total
    # The decoder holds the bounds as float32, whose shortest spelling is what the user wrote.
    low, high = (float(str(np.float32(np.clip(x, -LARGEST, LARGEST)))) for x in (low, high))
    if not (has_low and has_high):
        return f"{low} + abs({total})" if has_low else f"{high} - abs({total})"
    middle, reach = (low + high) / 2, (high - low) / 2
    return f"{middle:.12g} + " * bool(middle) + f"{reach:.12g} * " * (reach != 1) + f"tanh({total})"


def _structured(space: Space, values: Iterator[str], depth: int = 0) -> str:
    """Return an expression that puts the values into the tuples, dicts and lists of a space."""
    if isinstance(space, Group):
        parts = [_structured(part, values) for part in space.parts]
        if space.keys is None:
            return f"({', '.join(parts)}{',' * (len(parts) == 1)})"
        return "{" + ", ".join(f"{k!r}: {p}" for k, p in zip(space.keys, parts, strict=True)) + "}"
    if depth == len(space.shape):
        return next(values)
    items = (_structured(space, values, depth + 1) for _ in range(space.shape[depth]))
    return f"[{', '.join(items)}]"
