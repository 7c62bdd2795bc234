"""The legend of an exported policy: what each number means, and how often to call it."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..network.policy import Policy
from ..network.spaces import (
    Choices,
    Group,
    Space,
    choice_names_in,
    keyed_arrays,
    names_in,
    raw_shape,
    raw_size,
    subscripts,
)
from .origin import Origin, body_file_of

# The most numbers in a Dict space for each to be named; a larger Dict gets only the index range of
# each part.
_MOST_KEYED = 256
# A unit may hold parentheses of its own, as in "viscosity (kg/(m s))".
_NAME_AND_UNIT = re.compile(r"(.+) \(((?:[^()]|\([^()]*\))+)\)", re.DOTALL)


class NamedEntry(NamedTuple):
    """One number of a flat observation or action, as the task has named it."""

    place: int
    name: str  # empty if only its choices have names
    unit: str  # empty unless the name ends in a unit in parentheses
    choices: dict[int, str]  # the name of each value, if they have any


def flat_names(space: Space) -> list[str]:
    """Return a name for each number of a flat value: its own, or else its key in a Dict."""
    if names := names_in(space):
        return names
    if not (isinstance(space, Group) and space.keys) or raw_size(space) > _MOST_KEYED:
        return []
    return [
        _dotted(keys) + str(list(index)) * (raw_size(part) > 1)
        for keys, part in keyed_arrays(space)
        for index in np.ndindex(raw_shape(part))
    ]


def named_entries(space: Space) -> list[NamedEntry]:
    """Return the entries of a space that have a name, or that have named choices."""
    names, choices, entries = dict(enumerate(flat_names(space))), choice_names_in(space), []
    for place in sorted({*names, *choices}):
        match = _NAME_AND_UNIT.fullmatch(text := names.get(place, ""))
        name, unit = match.groups() if match else (text, "")
        entries.append(NamedEntry(place, name, unit, choices.get(place, {})))
    return entries


def legend_of(champion: Policy, origin: Origin) -> list[str]:
    """Return the legend's lines. They are printable, but hold users' text that needs escaping."""
    interface = champion.interface
    spaces = {"observation": interface.observations, "action": interface.actions}
    lines = [line for array, space in spaces.items() for line in _spans(array, space)]
    rows = []
    for array, space in spaces.items():
        for place, name, unit, choices in named_entries(space):
            index = f"{array}[{place}]"
            rows += [(index, _printable(name), _printable(unit))] if name else []
            rows += [(f"{index} = {value}", _printable(own), "") for value, own in choices.items()]
    if rows:
        lines += ["", *_aligned([("Index", "Name", "Unit"), *rows])]
    if period := interface.control_period:
        lines += ["", f"Call the policy every {period:g} s ({1 / period:g} Hz), as in training."]
    if champion.body:
        lines += ["", f"It drives an evolved body: {_printable(body_file_of(origin.name))}"]
    return lines


def _spans(array: str, space: Space) -> Iterator[str]:
    """Say where each part of a space lies in a flat array."""
    first = 0
    for keys, part in keyed_arrays(space):
        count, shape = raw_size(part), raw_shape(part)
        span = (f"{first}" + f" to {first + count - 1}" * (count != 1)) if count else "nowhere"
        kind = "choice" if isinstance(part, Choices) else "number"
        what = f"{kind}s of shape {shape}" if shape else f"a {kind}"
        yield f"{array}[{span}]: {what}" + f", the part {subscripts(keys)}" * bool(keys)
        first += count


def _dotted(keys: Sequence[str | int]) -> str:
    """Join the keys that lead to a part, as in "arm.joints[0]"."""
    return "".join(f".{key}" if isinstance(key, str) else f"[{key}]" for key in keys).removeprefix(
        "."
    )


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _printable(text: str) -> str:
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)
