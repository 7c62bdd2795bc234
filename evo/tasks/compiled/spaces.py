"""Encode observations and decode actions in compiled code, as a `Space` does in Python."""

from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from ...compiler.builder import current
from ...compiler.frontend.action import Action
from ...compiler.frontend.arrays import View, assign, copy, flat, positions, reshape, strides_for
from ...compiler.frontend.context import Unsupported, Value
from ...compiler.frontend.elementwise import nearest
from ...compiler.frontend.objects import special
from ...compiler.frontend.scalars import cast, require, select
from ...compiler.frontend.sequences import as_array
from ...compiler.frontend.subscripts import subscript
from ...compiler.frontend.unions import by_case
from ...compiler.frontend.values import StaticDict, Tagged
from ...network.spaces import Choices, Codes, Group, OpenCodes, Picture, Space, Unused, raw_shape


def encode(space: Space, value: Value, row: View, is_converted: bool = True) -> None:
    """Write an observation into a row of inputs, cast to its space's dtype if `is_converted`."""
    if isinstance(value, Tagged):
        return by_case(lambda case: encode(space, case, row, is_converted), value)  # type: ignore[no-any-return]
    if isinstance(space, Unused):
        return None
    if own := special(value, "array"):
        value = current().call(own)
    if isinstance(space, Group):
        for key, part in zip(space.keys or range(len(space.parts)), space.parts, strict=True):
            encode(part, subscript(value, key), replace(row, shape=(part.width,)), is_converted)
            row = replace(row, offset=row.at(part.width).offset)
        return
    shape = raw_shape(space)
    given, problem = as_array(value), f"what is observed must have the shape {shape}"
    if given.ndim != len(shape):
        raise Unsupported(problem)
    for length, wanted in zip(given.shape, shape, strict=True):
        if isinstance(length, int) and length != wanted:
            raise Unsupported(f"{problem}, not {given.shape}")
        require(length == wanted, problem)
    if isinstance(space, Picture):
        return _pool(space, flat(given), row)
    if not isinstance(space, Choices):
        if space.dtype.kind != "f" and given.kind is float and is_converted:
            given = copy(given, int)
        strides = strides_for(space.shape, row.dtype)
        return assign(replace(row, shape=space.shape, strides=strides), given)
    assign(row, 0)
    entries, counts = flat(given), space.counts.ravel().astype(int)
    widths = counts + isinstance(space, OpenCodes)
    tables = as_array(np.array([counts, space.starts.ravel(), widths.cumsum() - widths]).T.tolist())
    for (entry,) in positions((len(counts),)):
        count, start, first = (tables.get(entry, column) for column in range(3))
        choice = cast(entries.get(entry), int) - start
        is_known = (choice >= 0) & (choice < count)
        if isinstance(space, OpenCodes):
            row.put([first + count], select(is_known, 0, choice + start))
        elif not isinstance(space, Codes):
            require(is_known, "what is observed is outside its space")
        row.put([first + select(is_known, choice, 0)], is_known)


def _pool(picture: Picture, pixels: View, row: View) -> None:
    """Average-pool the pixels into a row of inputs, as `Picture.encode` does."""
    (frames, height, width, channels), (rows, columns) = picture.sizes, picture.cells
    divisors = as_array(picture.divisors[..., 0].tolist())
    assign(row, 0)
    for frame, y, x, channel in positions((frames, height, width, channels)):
        down, across = y * rows // height, x * columns // width
        cell = ((frame * rows + down) * columns + across) * channels + channel
        pixel = pixels.get(((frame * height + y) * width + x) * channels + channel)
        row.put([cell], row.get(cell) + cast(pixel, float) / divisors.get(down, across))


def decode(space: Any, is_robots: bool, numbers: list[Value]) -> Value:
    if isinstance(space, Choices):
        starts = space.starts.ravel().tolist()
        chosen = tuple(
            cast(number, int) + start for number, start in zip(numbers, starts, strict=True)
        )
        return Action(chosen) if space.shape else chosen[0]
    is_whole = space.dtype.kind != "f"
    action = Action(cast(nearest(x), int) if is_whole else cast(x, float) for x in numbers)
    return as_array(action) if is_robots and not space.flags else action


def decode_as_arrays(space: Any, numbers: list[Value]) -> Value:
    """Return an action as `Space.decode` gives it to a Gymnasium environment."""
    if isinstance(space, Group):
        waiting = iter(numbers)
        parts = [decode_as_arrays(x, list(islice(waiting, len(x.heads)))) for x in space.parts]
        return (
            tuple(parts) if space.keys is None else StaticDict(zip(space.keys, parts, strict=True))
        )
    action = decode(space, False, numbers)
    if isinstance(space, Choices) and not space.shape:
        return action
    dtype = space.starts.dtype if isinstance(space, Choices) else space.dtype
    return reshape(copy(as_array(tuple(action), dtype)), space.shape).get()
