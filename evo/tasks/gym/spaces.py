"""Gymnasium's spaces as a network's."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from ...errors import UsageError
from ...network.interface import Interface
from ...network.layout import MAX_INPUTS
from ...network.spaces import Choices, Codes, Group, Numbers, Picture, Space, Unused

PICTURE_SIZE = 16
_MOST_CODES = 16
_SMALLEST_PICTURE = 16  # pixels on its shorter side


def interface_of(
    env: Any,
    memory: int = 0,
    picture_size: int | None = None,
    sample: Sequence[Any] = (),
    earlier: Space | None = None,
) -> Interface:
    """Of anything with an observation_space and an action_space.

    A `sample` of observations tells codes from brightness. Where an `earlier` network took the same
    observations in another way, that way is kept.
    """
    size = PICTURE_SIZE if picture_size is None else picture_size
    seen = _observed(getattr(env, "observation_space", None), size, sample)
    seen = _checked(_as_before(seen, earlier), "observation")
    return Interface(seen, actions_of(env), None, memory)


def actions_of(env: Any) -> Space:
    return _checked(_converted(getattr(env, "action_space", None), "action"), "action")


def remarks_on(space: Space, name: str = "the observation") -> Iterator[str]:
    """For each part that is not simply taken as it is."""
    if isinstance(space, Group):
        for key, part in zip(space.keys or range(len(space.parts)), space.parts, strict=True):
            yield from remarks_on(part, f"{name}[{key!r}]")
    elif isinstance(space, Unused):
        yield f"{name} holds no fixed count of numbers, so it is left out"
    elif isinstance(space, Picture):
        yield f"{name} is pooled from {space.raw} to {space.shape}; picture_size sets that"
    elif isinstance(space, Codes):
        yield f"{name} is taken as categories; with picture_size=0 it is taken as quantities"


def _checked(space: Space, role: str) -> Space:
    if not 0 < space.width <= MAX_INPUTS:
        raise UsageError(
            f"the {role} space takes {space.width:,} nodes, and a network has 1 to {MAX_INPUTS:,} "
            "of each kind; wrap the environment to use fewer"
        )
    return space


def _observed(space: object, size: int, sample: Sequence[Any], is_part: bool = False) -> Space:
    if parts := _parts_of(space):
        own = [_observed(parts[key], size, [each[key] for each in sample], True) for key in parts]
        if is_part or any(part.width for part in own):  # otherwise `_converted` names the cause
            return Group(own, list(parts) if isinstance(space, spaces.Dict) else None)
    if isinstance(space, spaces.Box) and space.low.ndim > 1 and size:
        return _codes(space, sample) or _picture(space, size) or _converted(space, "observation")
    arrays = spaces.Box | spaces.MultiBinary | spaces.Discrete | spaces.MultiDiscrete
    is_unusable = is_part and not isinstance(space, arrays | spaces.Dict)
    return Unused() if is_unusable else _converted(space, "observation")


def _codes(box: spaces.Box, sample: Sequence[Any]) -> Codes | None:
    """The bounds of bytes are often only a formality, so then what has been seen decides."""
    if box.dtype is None or box.dtype.kind not in "iu":
        return None
    count = int(box.high.max()) - int(box.low.min()) + 1
    if box.dtype == np.uint8 and len(sample) and 0 < np.max(sample) < _MOST_CODES:
        count = min(count, _MOST_CODES)
    if not (2 < count <= _MOST_CODES and box.low.size * count <= MAX_INPUTS):
        return None
    return Codes(np.full(box.shape, count), np.full(box.shape, int(box.low.min())))


def _picture(box: spaces.Box, size: int) -> Picture | None:
    """Its height and width are the neighbouring axes whose shorter is the longest."""
    shorter = np.minimum(box.shape[:-1], box.shape[1:])
    axis, brightest = int(shorter.argmax()), float(box.high.max())
    is_brightness = not box.low.any() and brightest in (1, 255)
    is_large = box.low.size > MAX_INPUTS or (box.dtype == np.uint8 and brightest == 255)
    if not (is_brightness and is_large and shorter[axis] >= _SMALLEST_PICTURE):
        return None
    return Picture(box.shape, axis, [min(size, side) for side in box.shape[axis:][:2]], brightest)


def _as_before(space: Space, earlier: Space | None) -> Space:
    if isinstance(space, Group) and isinstance(earlier, Group):
        is_alike = len(space.parts) == len(earlier.parts)
        parts = list(map(_as_before, space.parts, earlier.parts)) if is_alike else space.parts
        return Group(parts, space.keys)
    if earlier is None or not {type(space), type(earlier)} & {Picture, Codes}:
        return space
    shapes = {getattr(each, "raw", getattr(each, "shape", None)) for each in (space, earlier)}
    return earlier if len(shapes) == 1 else space


def _parts_of(space: object) -> dict[Any, Any]:
    if isinstance(space, spaces.Dict) and all(type(key) in (str, int) for key in space.spaces):
        return dict(space.spaces)
    return dict(enumerate(space.spaces)) if isinstance(space, spaces.Tuple) else {}


def _converted(space: object, role: str) -> Space:
    if parts := _parts_of(space):
        keys = list(parts) if isinstance(space, spaces.Dict) else None
        return Group([_converted(part, role) for part in parts.values()], keys)
    match space:
        case spaces.Box() if space.low.size <= MAX_INPUTS:
            return Numbers(space.low, space.high)
        case spaces.Box():
            raise UsageError(
                f"the {role} space, a Box of shape {space.shape}, is too large: a network has at "
                f"most {MAX_INPUTS:,} {role} values, and only a picture, from 0 to 1 or to 255, is "
                "pooled; wrap the environment to give fewer"
            )
        case spaces.MultiBinary():
            return Numbers(np.zeros(space.shape, np.int8), np.ones(space.shape, np.int8))
        case spaces.Discrete():
            return Choices(np.array(space.n), np.array(space.start))
        case spaces.MultiDiscrete():
            return Choices(space.nvec, space.start)
    raise UsageError(
        f"the {role} space {type(space).__name__} is not supported; wrap the environment to use "
        "Box, Discrete, MultiDiscrete, MultiBinary, Tuple, or Dict with names for keys"
    )
