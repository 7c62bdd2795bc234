"""Several episodes side by side in one GIF, each under its label."""

import math
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import matplotlib
from PIL import Image, ImageDraw, ImageFont

from .film import Reel, encoded, recorded
from .picture import INK

_MOST_FRAMES = 200
_CLIP_SECONDS, _FEWEST_STEPS = 5, 100  # a clip lasts this long, and at least this many steps
_WIDEST_TILE, _WIDEST_SHEET, _NARROWEST_TILE = 320, 720, 160  # in pixels
_GAP, _LINE, _TEXT_SIZE = 4, 16, 12  # in pixels


def tile_of(
    steps: Iterable[int],
    frame: Callable[[], Any],
    steps_per_second: float,
    tiles: int,
    is_whole: bool,
) -> Reel:
    """Record the episode of one tile. Tiles are played in turn, so only one renderer is open.

    Unless `is_whole` is set, only the start is recorded. A whole episode would have to be sped up,
    which makes all gaits look alike.
    """
    side, steps = min(_WIDEST_TILE, _WIDEST_SHEET // _columns(tiles)), iter(steps)
    count = None if is_whole else 1 + max(round(_CLIP_SECONDS * steps_per_second), _FEWEST_STEPS)
    reel = recorded(islice(steps, count), frame, steps_per_second, _MOST_FRAMES, side)
    deque(steps, maxlen=0)  # play the rest unrecorded, to get the whole episode's score
    return reel


def sheet_of(
    reels: Sequence[Reel], title: str, labels: Sequence[Sequence[str]]
) -> tuple[bytes, float]:
    """Return the GIF and its speed. An episode that ends early stays on its last frame."""
    (width, height), across = reels[0].size, _columns(len(reels))
    width, heading = max(width, _NARROWEST_TILE), _LINE * max(map(len, labels))
    pitch, down = (width + _GAP, heading + height + _GAP), math.ceil(len(reels) / across)
    size = across * pitch[0] + _GAP, _LINE + 2 * _GAP + down * pitch[1]
    sheet = Image.new("RGB", size, "white")
    _write(sheet, title, _GAP, _GAP, size[0] - 2 * _GAP)
    corners = []
    for number, lines in enumerate(labels):
        x, y = _GAP + number % across * pitch[0], _LINE + 2 * _GAP + number // across * pitch[1]
        for line, text in enumerate(lines):
            _write(sheet, text, x, y + line * _LINE, width)
        corners.append((x, y + heading))

    stride, frames = max(reel.stride for reel in reels), []
    for step in range(0, max(reel.steps for reel in reels) + stride, stride):
        for reel, corner in zip(reels, corners, strict=True):
            sheet.paste(reel.picture_at(step), corner)
        frames.append(zlib.compress(sheet.tobytes(), 1))
    return encoded(Reel(frames, size, stride, step, reels[0].steps_per_second))


def _columns(tiles: int) -> int:
    return tiles if tiles <= 3 else math.ceil(math.sqrt(tiles))


def _write(sheet: Image.Image, text: str, x: int, y: int, width: int) -> None:
    """Write one line of text, cut short where it is wider than `width`."""
    file = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")
    font, text = ImageFont.truetype(file, _TEXT_SIZE), text[:width]
    while font.getlength(text) > width:
        text = f"{text[:-2]}…"
    ImageDraw.Draw(sheet).text((x, y), text, INK, font)
