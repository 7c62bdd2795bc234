"""What an export says about its policy: how often to call it, and what each number means."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..network.policy import Policy
from ..network.spaces import Choices, Group, Space, names_in, raw_shape, raw_size
from .origin import Origin, body_file_of

# A unit may hold parentheses of its own, as in "viscosity (kg/(m s))".
_NAME_AND_UNIT = re.compile(r"(.+) \(((?:[^()]|\([^()]*\))+)\)", re.DOTALL)


class NamedEntry(NamedTuple):
    """One number of a flat observation or action, as the task has named it."""

    place: int
    name: str
    unit: str  # empty if the name ends in none


def named_entries(space: Space) -> list[NamedEntry]:
    """Return the entries of a space, or none if it is unnamed."""
    entries = []
    for place, text in enumerate(names_in(space)):
        match = _NAME_AND_UNIT.fullmatch(text)
        entries.append(NamedEntry(place, *(match.groups() if match else (text, ""))))
    return entries


def legend_of(champion: Policy, origin: Origin) -> list[str]:
    """Return the legend's lines. They are printable, but hold users' text that needs escaping."""
    interface = champion.interface
    spaces = {"observation": interface.observations, "action": interface.actions}
    lines = [line for array, space in spaces.items() for line in _spans(array, space)]
    rows = [
        (f"{array}[{place}]", _printable(name), _printable(unit))
        for array, space in spaces.items()
        for place, name, unit in named_entries(space)
    ]
    if rows:
        lines += ["", *_aligned([("Index", "Name", "Unit"), *rows])]
    if period := interface.control_period:
        lines += ["", f"Call the policy every {period:g} s ({1 / period:g} Hz), as in training."]
    if champion.body:
        lines += ["", f"It drives an evolved body: {_printable(body_file_of(origin.name))}"]
    return lines


def _spans(array: str, space: Space, first: int = 0, path: str = "") -> Iterator[str]:
    """Say where each part of a space lies in a flat array."""
    if isinstance(space, Group):
        for key, part in zip(space.keys or range(len(space.parts)), space.parts, strict=True):
            yield from _spans(array, part, first, f"{path}[{key!r}]")
            first += raw_size(part)
        return
    count, shape = raw_size(space), raw_shape(space)
    span = (f"{first}" + f" to {first + count - 1}" * (count != 1)) if count else "nowhere"
    kind = "choice" if isinstance(space, Choices) else "number"
    what = f"{kind}s of shape {shape}" if shape else f"a {kind}"
    yield f"{array}[{span}]: {what}" + f", the part {path}" * bool(path)


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _printable(text: str) -> str:
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)
