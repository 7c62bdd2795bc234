"""Observations as one row of floats, which is how ONNX and C take them."""

from itertools import accumulate

from ..errors import UsageError
from ..network.circuit import Entry, entries
from ..network.policy import Policy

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
