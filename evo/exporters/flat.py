"""Observations and action masks as flat rows, which is how ONNX and C take them."""

import math
from collections.abc import Iterator
from itertools import accumulate, count
from typing import Any, NamedTuple

import numpy as np

from ..errors import UsageError
from ..network.circuit import entries
from ..network.interface import MASK_KEY
from ..network.masks import flattened
from ..network.policy import Policy
from ..network.spaces import Group, OpenCodes, Picture, Space, arrays_in, filled, raw_shape

_EXACT_IN_FLOAT32 = 2**24


class Observed(NamedTuple):
    """One number of an observation, after any pooling."""

    choices: int  # 0 for a plain number
    low: float
    # An extra input after the one-hot inputs holds any value outside the choices.
    keeps_others: bool

    @property
    def width(self) -> int:
        """The number of inputs that the entry takes."""
        return (self.choices or 1) + self.keeps_others


class Flag(NamedTuple):
    """The index in the raw observation of one flag of the flat action mask."""

    place: int  # or -1 if the observation has no such flag, and the choice is always allowed
    forbidding: int  # the value there that rules the choice out


def observed_entries(policy: Policy) -> list[Observed]:
    observed = []
    for part in arrays_in(policy.interface.observations):
        for choices, low, high, _ in entries(part):
            if choices and max(-low, high) > _EXACT_IN_FLOAT32:
                raise UsageError(
                    f"the observation has choices from {low:,} to {high:,}, which float32 cannot "
                    "tell apart; export it as python, or wrap the environment to number them from 0"
                )
            observed.append(Observed(choices, low, isinstance(part, OpenCodes)))
    return observed


def entry_offsets(policy: Policy) -> list[float]:
    """Return the offset to subtract from each observed entry.

    If any offset is not zero, an export takes its observations as float64.
    """
    widths = [entry.width for entry in observed_entries(policy)]
    if (offsets := policy.interface.offsets) is None:
        return [0.0] * len(widths)
    return [float(offsets[first]) for first in accumulate(widths[:-1], initial=0)]


def observed_flags(policy: Policy) -> list[Flag]:
    """Return where the raw row holds each flag of the action mask, or nothing if it has no mask."""
    interface, places = policy.interface, count()
    if not interface.observed_mask:
        return []

    def numbered(part: Any) -> Any:
        return np.fromiter(places, np.int64, math.prod(shape := raw_shape(part))).reshape(shape)

    return list(_flags(interface.actions, filled(interface.observations, numbered)[MASK_KEY]))


def _flags(actions: Space, places: Any) -> Iterator[Flag]:
    """Yield the flags of an action space, given the indices of its mask's values in the raw row."""
    if isinstance(actions, Group):
        for part, own in actions.masks(places):
            yield from _flags(part, own)
        return
    row = [-1] * actions.flags if places is None else flattened(places).tolist()
    for place in row:
        # Gymnasium masks a MultiBinary bit with one value: 1 forbids "off", and 0 forbids "on".
        yield from (Flag(place, value) for value in ((0,) if len(row) == actions.flags else (1, 0)))


def bit_heads(actions: Space) -> list[bool]:
    """Return, for each head, whether it is a bit of a MultiBinary, which has two flags."""
    return [bool(part.flags) and not head[0] for part in arrays_in(actions) for head in part.heads]


def pooled_parts(policy: Policy) -> list[Picture | int]:
    """Return the parts of the raw row: a Picture for an image, and a size for any other part."""
    parts = arrays_in(policy.interface.observations)
    return [part if isinstance(part, Picture) else len(part.heads) for part in parts if part.heads]


def raw_count(part: Picture | int) -> int:
    return part if isinstance(part, int) else math.prod(part.raw)
