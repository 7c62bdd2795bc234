"""A cart on its track, carrying poles."""

import math

from .canvas import BLUE, GREY, INK, RED, Canvas, Frame

_WIDTH, _HEIGHT = 0.4, 0.18


def cart_picture(
    position: float, reach: float, poles: list[tuple[float, float]], top: float, bottom: float
) -> Frame:
    """Draw a cart that may go `reach` either way. A pole is (length, clockwise angle)."""
    end = reach + _WIDTH / 2
    canvas = Canvas((-end - 0.2, top), (end + 0.2, bottom), pixels_wide=600)
    track = -_HEIGHT / 2  # the poles are hinged on the roof, at a height of zero
    canvas.line((-end, track), (end, track), 0.02, GREY)
    for stop in (-end, end):
        canvas.line((stop, -_HEIGHT), (stop, 0), 0.03, GREY)
    canvas.box((position, track), _WIDTH, _HEIGHT, INK)
    for number, ((length, angle), colour) in enumerate(zip(poles, (RED, BLUE), strict=False)):
        x = position + 0.2 * (number - (len(poles) - 1) / 2)  # apart, so that a short one shows
        canvas.line((x, 0), (x + length * math.sin(angle), length * math.cos(angle)), 0.055, colour)
        canvas.disc((x, 0), 0.016, "white")
    return canvas.frame()
