"""Encode an observed Box of two or more axes, as a pooled picture or as one-hot categories."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from gymnasium.spaces import Box

from ...errors import UsageError
from ...network.spaces import OpenCodes, Picture

PICTURE_SIZE = 16
SMALLEST_PICTURE = 16  # pixels on its shorter side
_MOST_CODES = 16

Key = TypeVar("Key", bound=Hashable)


def as_codes(box: Box, sample: Sequence[Any]) -> OpenCodes | None:
    """Return a one-hot encoding, if the grid holds only a few different whole numbers.

    A uint8 Box often declares 0 to 255 whatever it holds, so there the `sample` of observations
    sets the range. The sample may miss some values, so the encoding also has an input for any value
    outside that range.
    """
    if box.dtype is None or box.dtype.kind not in "iu":
        return None
    first, last = int(box.low.min()), int(box.high.max())
    least, most = (np.min(sample), np.max(sample)) if len(sample) else (first, last)
    if box.dtype == np.uint8 and 0 < most < _MOST_CODES:
        last = min(last, _MOST_CODES - 1)
    count = last - first + 1
    if not (2 < count <= _MOST_CODES and first <= least and most <= last):
        return None
    return OpenCodes(np.full(box.shape, count), np.full(box.shape, first))


def pooled_to_fit(grids: Mapping[Key, Box], room: int, size: int | None) -> dict[Key, Picture]:
    """Pool the largest pictures among the grids, until all of them fit in `room` inputs.

    A `size` that the user gave also pools every picture of bytes, and 0 pools nothing.
    Raises: UsageError if that size does not fit, though another would.
    """
    wanted, every_photo = PICTURE_SIZE if size is None else size, bool(size)
    pooled, fits = _pooled(grids, room, wanted, every_photo)
    for smaller in () if fits else range(wanted - 1 if wanted else PICTURE_SIZE, 0, -1):
        other, fits = _pooled(grids, room, smaller, every_photo)
        if fits and size is None:
            return other
        if fits:
            remedy = f"set it to {smaller} or less" if size else "leave it out, to pool pictures"
            raise UsageError(
                f"with picture_size={size}, the observation takes more inputs than a network has; "
                f"{remedy}"
            )
    return pooled  # if no size fits, the caller refuses the space


def _pooled(
    grids: Mapping[Key, Box], room: int, size: int, every_photo: bool
) -> tuple[dict[Key, Picture], bool]:
    """Return the pictures to pool at one size, and whether the grids then fit."""
    pooled, excess = {}, sum(box.low.size for box in grids.values()) - room
    for key, box in sorted(grids.items(), key=lambda item: -item[1].low.size):
        is_photo = box.dtype == np.uint8 and box.high.max() == 255
        if size and (excess > 0 or (every_photo and is_photo)) and (picture := _picture(box, size)):
            pooled[key], excess = picture, excess - (box.low.size - picture.width)
    return pooled, excess <= 0


def _picture(box: Box, size: int) -> Picture | None:
    """Return a Box as a pooled picture, or None if it is not one.

    The height and width are taken to be the pair of adjacent axes whose smaller size is largest.
    """
    shorter = np.minimum(box.shape[:-1], box.shape[1:])
    axis, brightest = int(shorter.argmax()), float(box.high.max())
    if box.low.any() or brightest not in (1, 255) or shorter[axis] < SMALLEST_PICTURE:
        return None
    return Picture(box.shape, axis, [min(size, side) for side in box.shape[axis:][:2]], brightest)
