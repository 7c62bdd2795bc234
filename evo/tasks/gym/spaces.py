"""Gymnasium's spaces as a network's."""

from typing import Any

import numpy as np
from gymnasium import spaces

from ...errors import UsageError
from ...network.interface import Interface
from ...network.layout import MAX_INPUTS
from ...network.spaces import Choices, Group, Numbers, Space


def interface_of(env: Any, memory: int = 0) -> Interface:
    """Of anything with an observation_space and an action_space."""
    return Interface(_checked(env, "observation"), _checked(env, "action"), None, memory)


def _checked(env: Any, role: str) -> Space:
    space = _converted(getattr(env, f"{role}_space", None), role)
    if not 0 < space.width <= MAX_INPUTS:
        raise UsageError(
            f"the {role} space takes {space.width:,} nodes, and a network has 1 to {MAX_INPUTS:,} "
            "of each kind; wrap the environment to use fewer"
        )
    return space


def _converted(space: object, role: str) -> Space:
    match space:
        case spaces.Box() if space.low.size <= MAX_INPUTS:
            return Numbers(space.low, space.high)
        case spaces.Box():
            kind = "an image" if space.low.ndim > 1 else "too large"
            raise UsageError(
                f"the {role} space, a Box of shape {space.shape}, is {kind}: a network has at most "
                f"{MAX_INPUTS:,} {role} values; wrap the environment to give a few features instead"
            )
        case spaces.MultiBinary():
            return Numbers(np.zeros(space.shape, np.int8), np.ones(space.shape, np.int8))
        case spaces.Discrete():
            return Choices(np.array(space.n), np.array(space.start))
        case spaces.MultiDiscrete():
            return Choices(space.nvec, space.start)
        case spaces.Tuple():
            return Group([_converted(part, role) for part in space.spaces], None)
        case spaces.Dict() if all(type(key) in (str, int) for key in space.spaces):
            parts = [_converted(part, role) for part in space.spaces.values()]
            return Group(parts, list(space.spaces))
    raise UsageError(
        f"the {role} space {type(space).__name__} is not supported; wrap the environment to use "
        "Box, Discrete, MultiDiscrete, MultiBinary, Tuple, or Dict with names for keys"
    )
