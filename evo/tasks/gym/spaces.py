"""Convert Gymnasium's spaces to a network's, and choose how pictures and grids are encoded."""

from collections.abc import Iterator, Sequence
from functools import reduce
from operator import getitem
from typing import Any

import numpy as np
from gymnasium import spaces

from ...errors import UsageError
from ...network.interface import MASK_KEY, Interface
from ...network.layout import MAX_INPUTS
from ...network.spaces import (
    Choices,
    Codes,
    Group,
    Keys,
    Numbers,
    OpenCodes,
    Picture,
    Space,
    Unused,
    arrays_in,
    keyed_arrays,
    raw_shape,
    subscripts,
)
from .grids import SMALLEST_PICTURE, as_codes, pooled_to_fit

_ARRAYS = spaces.Box | spaces.MultiBinary | spaces.Discrete | spaces.MultiDiscrete


def interface_of(
    env: Any,
    memory: int = 0,
    picture_size: int | None = None,
    sample: Sequence[Any] = (),
    earlier: Space | None = None,
) -> Interface:
    """Return the interface for anything with an observation_space and an action_space.

    A `sample` of observations helps to decide whether a grid holds categories or quantities. If
    `earlier`, the observation space of an earlier network, encodes a picture or grid differently,
    its encoding is kept.
    """
    space = getattr(env, "observation_space", None)
    seen = _observed(space, _encodings(space, MAX_INPUTS - memory, picture_size, sample))
    seen = _checked(_as_before(seen, earlier), "observation")
    interface = Interface(seen, actions_of(env), None, memory)
    if earlier is None:
        try:
            interface.check_observed_mask()
        except ValueError as error:
            raise UsageError(
                f"the observation's {MASK_KEY} does not fit the action space: {error}. If it is "
                "only an input, give it another key"
            ) from None
    return interface


def actions_of(env: Any) -> Space:
    return _checked(_converted(getattr(env, "action_space", None), "action"), "action")


def observes_mask(env: Any) -> bool:
    """Return whether an environment's observations hold a mask that its actions can obey."""
    parts = _parts_of(getattr(env, "observation_space", None))
    if MASK_KEY not in parts:
        return False
    mask = _observed(parts[MASK_KEY], {}, (MASK_KEY,))
    return Interface(Group([mask], [MASK_KEY]), actions_of(env)).observed_mask


def remarks_on(space: Space) -> Iterator[str]:
    """Describe each part of the observation that is not simply taken as it is."""
    is_pooled = any(isinstance(part, Picture) for part in arrays_in(space))
    for keys, part in keyed_arrays(space):
        name = f"the observation{subscripts(keys)}"
        if isinstance(part, Unused):
            yield f"{name} holds no fixed count of numbers, so it is left out"
        elif isinstance(part, Picture):
            yield f"{name} is pooled from {part.raw} to {part.shape}; picture_size sets that"
        elif isinstance(part, OpenCodes):
            # picture_size=0 also turns pooling off, so do not suggest it if another part is pooled.
            other_way = "" if is_pooled else "; with picture_size=0 it is taken as quantities"
            yield f"{name} is taken as categories{other_way}"


def _checked(space: Space, role: str) -> Space:
    if not 0 < space.width <= MAX_INPUTS:
        raise UsageError(
            f"the {role} space takes {space.width:,} nodes, and a network has 1 to {MAX_INPUTS:,} "
            "of each kind; wrap the environment to use fewer"
        )
    return space


def _encodings(
    space: object, room: int, picture_size: int | None, sample: Sequence[Any]
) -> dict[Keys, Space]:
    """Choose the grids that are pooled, and those taken as categories, to fit `room` inputs."""
    arrays = dict(_arrays_of(space))
    grids = {
        keys: box
        for keys, box in arrays.items()
        if isinstance(box, spaces.Box) and len(box.shape) > 1 and keys[:1] != (MASK_KEY,)
    }
    room -= sum(spaces.flatdim(array) for keys, array in arrays.items() if keys not in grids)
    chosen: dict[Keys, Space] = {**pooled_to_fit(grids, room, picture_size)}
    room -= sum(chosen[keys].width if keys in chosen else grids[keys].low.size for keys in grids)
    for keys, box in grids.items():
        if keys in chosen or picture_size == 0:
            continue
        codes = as_codes(box, [reduce(getitem, keys, each) for each in sample])
        if codes and codes.width - box.low.size <= room:
            chosen[keys], room = codes, room - (codes.width - box.low.size)
    return chosen


def _arrays_of(space: object, keys: Keys = ()) -> Iterator[tuple[Keys, Any]]:
    if isinstance(space, _ARRAYS):
        yield keys, space
    for key, part in _parts_of(space).items():
        yield from _arrays_of(part, (*keys, key))


def _observed(space: object, encodings: dict[Keys, Space], keys: Keys = ()) -> Space:
    if parts := _parts_of(space):
        own = [_observed(part, encodings, (*keys, key)) for key, part in parts.items()]
        if keys or any(part.width for part in own):  # if not, `_converted` raises below
            return Group(own, list(parts) if isinstance(space, spaces.Dict) else None)
    if keys and not isinstance(space, _ARRAYS | spaces.Dict):
        return Unused()
    return encodings.get(keys) or _converted(space, "observation")


def _as_before(space: Space, earlier: Space | None) -> Space:
    if isinstance(space, Group) and isinstance(earlier, Group):
        is_alike = len(space.parts) == len(earlier.parts)
        parts = list(map(_as_before, space.parts, earlier.parts)) if is_alike else space.parts
        return Group(parts, space.keys)
    if earlier is None or isinstance(space, Group) or isinstance(earlier, Group):
        return space
    was_chosen = {type(space), type(earlier)} & {Picture, Codes, OpenCodes}
    return earlier if was_chosen and raw_shape(space) == raw_shape(earlier) else space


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
                f"pooled, if its sides are {SMALLEST_PICTURE} or more; wrap the environment to "
                "give fewer"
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
