"""A few smooth shapes on white, for the environments' pictures."""

import numpy as np
from numpy.typing import NDArray

Point = tuple[float, float]
Frame = NDArray[np.uint8]  # [height, width, 3]

INK, GREY, BLUE, RED, GREEN = "#333333", "#AAAAAA", "#0072B2", "#D55E00", "#009E73"
_FINER = 3  # shapes are drawn this much larger and then shrunk, which smooths their edges


class Canvas:
    """A picture of the world between two corners. Every length is in the world's units."""

    def __init__(self, top_left: Point, bottom_right: Point, pixels_wide: int) -> None:
        from PIL import Image, ImageDraw  # only now, as a search draws nothing

        self._origin, span = np.array(top_left), np.subtract(bottom_right, top_left)
        self._scale = _FINER * pixels_wide / abs(span[0])
        self._direction = np.sign(span)
        pixels_high = round(pixels_wide * abs(span[1] / span[0]))
        self._image = Image.new("RGB", (_FINER * pixels_wide, _FINER * pixels_high), "white")
        self._pen = ImageDraw.Draw(self._image)

    def disc(self, centre: Point, radius: float, colour: str) -> None:
        (x, y), reach = self._pixel(centre), radius * self._scale
        self._pen.ellipse((x - reach, y - reach, x + reach, y + reach), colour)

    def line(self, start: Point, end: Point, width: float, colour: str) -> None:
        """Draw a line with round ends."""
        self._pen.line([self._pixel(start), self._pixel(end)], colour, round(width * self._scale))
        for tip in (start, end):
            self.disc(tip, width / 2, colour)

    def box(self, centre: Point, width: float, height: float, colour: str) -> None:
        (x, y), across, down = self._pixel(centre), width * self._scale, height * self._scale
        corners = x - across / 2, y - down / 2, x + across / 2, y + down / 2
        self._pen.rounded_rectangle(corners, min(across, down) / 5, colour)

    def frame(self) -> Frame:
        return np.array(self._image.reduce(_FINER))

    def _pixel(self, point: Point) -> Point:
        x, y = (point - self._origin) * self._direction * self._scale
        return float(x), float(y)
