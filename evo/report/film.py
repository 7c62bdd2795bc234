"""An episode as a GIF of bounded size, however long it lasts."""

import io
import math
import zlib
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from PIL import Image

_MOST_FRAMES = 400
_SHORTEST_SIDE, _LONGEST_SIDE = 240, 600  # of a frame's longer side, in pixels
_FASTEST_RATE = 30  # frames a second
_SLOWEST_LAPSE = 0.08  # most seconds a frame is shown; a longer episode is sped up instead
_LAST_PAUSE = 1000  # milliseconds that the last frame stays before the GIF loops
_COLOURS, _PALETTE_SAMPLES = 96, 12


class Reel(NamedTuple):
    """An episode's frames: one for every `stride` steps, and the last."""

    frames: list[bytes]  # compressed
    size: tuple[int, int]
    stride: int
    steps: int
    steps_per_second: float

    def picture_at(self, step: int) -> Image.Image:
        frame = self.frames[step // self.stride if step < self.steps else -1]
        return Image.frombytes("RGB", self.size, zlib.decompress(frame))


def gif_of(
    steps: Iterable[int], frame: Callable[[], Any], steps_per_second: float
) -> tuple[bytes, float]:
    """Return an episode's GIF, and its speed as a multiple of real time."""
    return encoded(recorded(steps, frame, steps_per_second, _MOST_FRAMES, _LONGEST_SIDE))


def recorded(
    steps: Iterable[int],
    frame: Callable[[], Any],
    steps_per_second: float,
    most_frames: int,
    longest_side: int,
) -> Reel:
    """Play an episode. Whenever its frames get too many, every other one is dropped."""
    stride = math.ceil(steps_per_second / _FASTEST_RATE)
    size, step = None, 0
    kept: list[bytes] = []

    def keep() -> None:
        nonlocal size
        image = Image.fromarray(frame())
        size = size or _fitting(*image.size, longest_side)
        blend = Image.Resampling.BOX if size < image.size else Image.Resampling.NEAREST
        kept.append(zlib.compress(image.resize(size, blend).tobytes(), 1))

    for step in steps:
        if step % stride == 0:
            keep()
        if len(kept) == most_frames:
            kept, stride = kept[::2], 2 * stride
    if step % stride:
        keep()
    assert size
    return Reel(kept, size, stride, step, steps_per_second)


def encoded(reel: Reel) -> tuple[bytes, float]:
    """Return a reel's GIF, and its speed as a multiple of real time."""
    lapse = reel.stride / reel.steps_per_second
    seconds = max(min(lapse, _SLOWEST_LAPSE), 1 / reel.steps_per_second)
    delay = 10 * round(100 * seconds)  # milliseconds, rounded to a GIF's unit of 10 ms
    return _gif(reel.frames, reel.size, delay), round(lapse / (delay / 1000), 2)


def _fitting(width: int, height: int, longest_side: int) -> tuple[int, int]:
    longer = max(width, height)
    scale = min(math.ceil(_SHORTEST_SIDE / longer), longest_side / longer)
    return max(1, round(width * scale)), max(1, round(height * scale))


def _gif(frames: list[bytes], size: tuple[int, int], delay: int) -> bytes:
    """Encode frames with one palette, so that the background is steady and compresses well."""

    def stacked(some: list[bytes]) -> Image.Image:
        pixels = b"".join(map(zlib.decompress, some))
        return Image.frombytes("RGB", (size[0], size[1] * len(some)), pixels)

    samples = [*frames[:: math.ceil(len(frames) / _PALETTE_SAMPLES)], frames[-1]]
    palette = _palette(stacked(samples))
    images = (stacked([f]).quantize(palette=palette, dither=Image.Dither.NONE) for f in frames)
    delays, content = [delay] * (len(frames) - 1) + [max(delay, _LAST_PAUSE)], io.BytesIO()
    next(images).save(content, "GIF", save_all=True, append_images=images, duration=delays, loop=0)
    return content.getvalue()


def _palette(image: Image.Image) -> Image.Image:
    """Choose a palette without near-identical colours. Pillow confuses them, which tints white."""
    counted: Any = image.quantize(_COLOURS).convert("RGB").getcolors()
    colours: list[tuple[int, ...]] = []
    for _, colour in sorted(counted, reverse=True):
        if all(math.dist(colour, other) > 10 for other in colours):
            colours.append(colour)
    palette = Image.new("P", (1, 1))
    palette.putpalette([level for colour in colours for level in colour])
    return palette
