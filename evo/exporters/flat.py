"""Observations as one row of floats, which is how ONNX and C take them."""

import math
from itertools import accumulate

from ..errors import UsageError
from ..network.circuit import Entry, entries
from ..network.policy import Policy
from ..network.spaces import Picture, arrays_in

_EXACT_IN_FLOAT32 = 2**24


def observed_entries(policy: Policy) -> list[Entry]:
    observed = list(entries(policy.interface.observations))
    for choices, low, high, _ in observed:
        if choices and max(-low, high) > _EXACT_IN_FLOAT32:
            raise UsageError(
                f"the observation has choices from {low:,} to {high:,}, which float32 cannot tell "
                "apart; export it as python, or wrap the environment to number them from 0"
            )
    return observed


def entry_offsets(policy: Policy) -> list[float]:
    """What is taken off each number of the row. With any offset, the row is float64."""
    widths = [entry.width for entry in entries(policy.interface.observations)]
    if (offsets := policy.interface.offsets) is None:
        return [0.0] * len(widths)
    return [float(offsets[first]) for first in accumulate(widths[:-1], initial=0)]


def pooled_parts(policy: Policy) -> list[Picture | int]:
    """Those of the row that comes in: pictures, and counts of numbers that stay as they are."""
    parts = arrays_in(policy.interface.observations)
    return [part if isinstance(part, Picture) else len(part.heads) for part in parts if part.heads]


def raw_count(part: Picture | int) -> int:
    return part if isinstance(part, int) else math.prod(part.raw)
