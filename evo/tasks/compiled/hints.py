"""Read a CompiledEnv's hints for its learners: its horizon, privileged inputs and symmetry."""

import numpy as np

from ...errors import UsageError
from ...network.interface import Interface
from ..failures import users_code
from ..traits import Hints
from .env import CompiledEnv


def hints_of(env: CompiledEnv, interface: Interface, privileged: int) -> Hints:
    if not env.mirror:
        return Hints(env.horizon, privileged)
    # Mirroring the numbers 1, 2, 3 and so on shows which number goes where, and with which sign.
    counts = interface.observations.width + privileged, interface.actions.width
    numbered = [np.arange(1.0, 1 + count) for count in counts]
    with users_code("the environment's mirror"):
        once = [np.array(own, float) for own in env.mirror(*map(np.copy, numbered))]
        is_sound = len(once) == 2 and all(map(_is_reflection, once, numbered))
    if not is_sound or (abs(once[0][: counts[0] - privileged]) > counts[0] - privileged).any():
        raise UsageError(
            f"mirror must return the {counts[0]} observed numbers and the {counts[1]} of the "
            "action, only swapped in pairs or negated; swap privileged numbers only with each other"
        )
    observation, action = (tuple(own.astype(int).tolist()) for own in once)
    return Hints(env.horizon, privileged, (observation, action))


def _is_reflection(image: np.ndarray, numbered: np.ndarray) -> bool:
    """Return whether `image` is a signed permutation that is its own inverse."""
    if not np.array_equal(np.sort(abs(image)), numbered):
        return False
    return np.array_equal(np.sign(image) * image[abs(image).astype(int) - 1], numbered)
