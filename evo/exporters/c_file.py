"""One C99 file: constant tables, and the loops in `c_templates` that walk them."""

import re
from collections.abc import Iterable
from dataclasses import astuple
from string import Template
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import UsageError
from ..network.circuit import ACTIVATIONS, LARGEST, Entry, entries, live_nodes
from ..network.policy import Policy
from . import c_templates
from .flat import (
    bit_heads,
    entry_offsets,
    observed_entries,
    observed_flags,
    pooled_parts,
    raw_count,
)
from .legend import legend_of
from .origin import Origin

if TYPE_CHECKING:
    from .columns import Columns

_LONGEST_STRING = 4095  # characters in the longest string literal that C99 guarantees
_WIDTH = 100
_UNITS = {"date": ", as days since 1970", "time": ", as hours since midnight"}
# The bytes that need no escaping. Any other may end a string or a comment, or start a comment or a
# trigraph.
_HARMLESS = frozenset(range(0x20, 0x7F)) - frozenset(b"\"'\\?*")
_BREAKS_A_COMMENT = re.compile(r"(?<=\*)/|(?<=/)\*|(?<=\?)\?")


def of_policy(champion: Policy, origin: Origin) -> bytes:
    interface = champion.interface
    observed, heads = observed_entries(champion), list(entries(interface.actions))
    action_type, parts = _action_type(heads), pooled_parts(champion)
    flags = observed_flags(champion)
    number = _float if interface.offsets is None else _double
    bound = {"float": _float, "double": _double}.get(action_type, str)
    return _file(
        c_templates.POLICY,
        champion,
        origin,
        list(map(_commented, legend_of(champion, origin))),
        control_period=_float(interface.control_period or 0),
        observation_count=sum(map(raw_count, parts)),
        entry_count=len(observed),
        part_count=len(parts),
        parts=_rows(
            (part, 1, 1, 1, 1, 1, 1)
            if isinstance(part, int)
            else (*part.sizes, *part.cells, part.brightest)
            for part in parts
        ),
        flag_count=len(flags),
        flags=_rows(flags, fields=2),
        action_count=len(heads),
        choice_count=interface.actions.flags,
        action_type=action_type,
        memory=interface.memory,
        observation_type="float" if interface.offsets is None else "double",
        observed=_rows(
            (entry.choices, int(entry.keeps_others), number(entry.low if entry.choices else offset))
            for entry, offset in zip(observed, entry_offsets(champion), strict=True)
        ),
        scaling=_rows(map(_float, pair) for pair in interface.scaling.T),
        heads=_rows(
            (head.choices, int(head.is_whole), int(is_bit), bound(head.low), bound(head.high))
            for head, is_bit in zip(heads, bit_heads(interface.actions), strict=True)
        ),
    )


def of_model(champion: Policy, columns: "Columns", origin: Origin) -> bytes:
    targets = [target for target, _ in columns.targets]
    labels = [getattr(target, "labels", []) for target in targets]
    legend = [
        f"numbers[{i}]: {_quoted(each.name)}{_UNITS.get(each.kind, '')}"
        for i, (_, each) in enumerate(columns.numbers)
    ]
    legend += [f"texts[{i}]: {_quoted(each.name)}" for i, (_, each) in enumerate(columns.texts)]
    legend += [f"predictions[{i}]: {_quoted(t.name)}, {t.kind}" for i, t in enumerate(targets)]
    numbers = [
        (i, int(n.marks_missing), len(n.utc_offsets), n.fill, *(x or 0 for x in astuple(n.scale)))
        for i, n in columns.numbers
    ]
    splines = [
        (number, i, s.knots, int(s.cyclic), int(s.stepped), s.first, s.spacing)
        for number, i, s in columns.splines
    ]
    texts = [(i, int(t.marks_missing), len(t.categories)) for i, t in columns.texts]
    return _file(
        c_templates.MODEL,
        champion,
        origin,
        legend,
        number_count=len(columns.numbers),
        text_count=len(columns.texts),
        target_count=len(targets),
        label_count=sum(map(len, labels)),
        limit=columns.limit,
        missing_number_count=len(columns.missing_numbers),
        missing_text_count=len(columns.missing_texts),
        missing_numbers=_array(map(_double, columns.missing_numbers)),
        missing_texts=_array(map(_string, columns.missing_texts)),
        numbers=_rows(numbers, fields=7),
        year=columns.year,
        rounding=columns.rounding,
        spline_count=len(columns.splines),
        splines=_rows(splines, fields=7),
        utc_offsets=_array(_double(x) for _, n in columns.numbers for x in n.utc_offsets),
        texts=_rows(texts, fields=3),
        categories=_array(_string(text) for _, t in columns.texts for text in t.categories),
        targets=_rows(
            (len(own), 0, 0) if own else (0, target.centre, target.spread)
            for target, own in zip(targets, labels, strict=True)
        ),
        labels=_array(_string(label) for own in labels for label in own),
    )


def _file(
    template: Template, champion: Policy, origin: Origin, legend: list[str], **fields: Any
) -> bytes:
    prefix = "_".join(re.findall("[a-z0-9]+", origin.name.lower()))
    prefix = prefix if prefix[:1].isalpha() else f"evo_{prefix}".rstrip("_")
    names = {"p": prefix, "P": prefix.upper()}
    return template.substitute(
        names | fields,
        task=", ".join(map(_quoted, [origin.task, *filter(None, [origin.survivor])])),
        legend="\n".join(f" * {line}".rstrip() for line in legend),
        network=_network(champion, names),
    ).encode()


def _network(champion: Policy, names: dict[str, str]) -> str:
    nodes, layout = live_nodes(champion), champion.layout
    # Emit only the activations in use, so that a small device links no more of the maths library
    # than it needs.
    kinds = {node.activation: f"{names['P']}_{node.activation.upper()}" for node in nodes}
    cases = (f"    case {kinds[kind]}: return {ACTIVATIONS[kind].c};" for kind in kinds)
    return c_templates.NETWORK.substitute(
        names,
        inputs=layout.inputs,
        hidden=len(nodes) - layout.outputs,
        outputs=layout.outputs,
        largest=_float(LARGEST),
        activations=", ".join(kinds.values()),
        cases=Template("\n".join(cases)).substitute(names),
        nodes=_rows((kinds[n.activation], len(n.sources), _float(n.bias)) for n in nodes),
        sources=_array(str(source) for node in nodes for source in node.sources.tolist()),
        weights=_array(_float(weight) for node in nodes for weight in node.weights),
    )


def _action_type(heads: list[Entry]) -> str:
    """Choose the smallest C type that holds every bound exactly, so that actions stay in bounds."""
    bounds = [bound for head in heads for bound in (head.low, head.high)]
    if all(head.is_whole for head in heads):
        return "int32_t" if all(-(2**31) <= bound < 2**31 for bound in bounds) else "int64_t"
    return "float" if all(float(np.float32(bound)) == bound for bound in bounds) else "double"


def _array(items: Iterable[str]) -> str:
    """Write an array's initialiser. C has no empty array, so an empty one gets a dummy element."""
    lines = ["   "]
    for item in list(items) or ["0"]:
        if len(lines[-1]) + len(item) + 2 > _WIDTH and lines[-1].strip():
            lines.append("   ")
        lines[-1] += f" {item},"
    return "\n".join(["{", *lines, "}"])


def _rows(rows: Iterable[Iterable[Any]], fields: int = 1) -> str:
    """Write the initialiser of an array of structures.

    An empty array gets one dummy row, with a zero for each of its `fields` so that C++ does not
    warn.
    """
    return _array("{" + ", ".join(map(str, row)) + "}" for row in list(rows) or [[0] * fields])


def _float(x: float) -> str:
    return f"{np.float32(x)!s}f"


def _double(x: float) -> str:
    return repr(float(x))


def _commented(line: str) -> str:
    """Break up `*/`, `/*` and `??` with a backslash, so that a line is safe in a C comment."""
    return _BREAKS_A_COMMENT.sub(r"\\\g<0>", line)


def _quoted(text: str) -> str:
    """Write a string literal that is also safe within a comment."""
    return '"' + "".join(_characters(text)) + '"'


def _string(text: str) -> str:
    if "\0" in text:
        raise UsageError(f"C's strings cannot hold the NUL in {text!r}; export as python or onnx")
    characters = _characters(text)
    if len(characters) <= _LONGEST_STRING:
        return _quoted(text)
    return "(const char[])" + _array([*(f"'{each}'" for each in characters), "0"])


def _characters(text: str) -> list[str]:
    encoded = text.encode(errors="backslashreplace")
    return [chr(byte) if byte in _HARMLESS else f"\\{byte:03o}" for byte in encoded]
