"""Observations as one row of float32, which is how ONNX and C take them."""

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
