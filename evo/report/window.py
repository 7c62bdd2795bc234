"""An episode in a window, in real time."""

import math
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from ..errors import UsageError, needing_extra
from .steering import Steering
from .text import printable

_FASTEST_RATE = 60  # frames a second
_SMALLEST_SIDE = 400  # the least length of the window's longer side, in pixels
_KEY_REPEAT = 300, 150  # milliseconds before a held key first repeats, and between repeats
_NO_DISPLAY = "there is no display to open a window on; write a GIF instead, with --out FILE.gif"


def require_display() -> None:
    """Refuse to go on without a display, where SDL would draw a window that nobody sees."""
    if _is_headless():
        raise UsageError(_NO_DISPLAY)


@contextmanager
def no_display_needed() -> Iterator[None]:
    """Keep an environment's SDL from searching for a display, and printing errors as it fails."""
    if headless := _is_headless():
        os.environ["SDL_VIDEODRIVER"] = "dummy"
    try:
        yield
    finally:
        if headless:
            del os.environ["SDL_VIDEODRIVER"]


def watch(
    steps: Iterable[int],
    frame: Callable[[], Any],
    steps_per_second: float,
    title: str,
    steering: Steering | None = None,
) -> None:
    """Show an episode until it ends, the window is closed or Escape is pressed."""
    with needing_extra("play", "a window"):
        import pygame
    try:
        pygame.display.init()
        if pygame.display.get_driver() == "offscreen" and not os.environ.get("SDL_VIDEODRIVER"):
            raise UsageError(_NO_DISPLAY)
        pygame.key.set_repeat(*_KEY_REPEAT)
        stride, clock = math.ceil(steps_per_second / _FASTEST_RATE), pygame.time.Clock()
        screen, caption = None, None
        for _ in (step for step in steps if step % stride == 0):
            image = pygame.surfarray.make_surface(frame().swapaxes(0, 1))
            image = pygame.transform.scale_by(
                image, math.ceil(_SMALLEST_SIDE / max(image.get_size()))
            )
            screen = screen or pygame.display.set_mode(image.get_size())
            if caption != (caption := f"{title}: {steering}" if steering else title):
                pygame.display.set_caption(printable(caption))
            screen.blit(image, (0, 0))
            pygame.display.flip()
            for event in pygame.event.get():
                if event.type == pygame.QUIT or getattr(event, "key", None) == pygame.K_ESCAPE:
                    return
                if steering and event.type == pygame.KEYDOWN:
                    steering.press(pygame.key.name(event.key), bool(event.mod & pygame.KMOD_SHIFT))
            clock.tick(steps_per_second / stride)
    except pygame.error as error:
        raise UsageError(_NO_DISPLAY) from error
    finally:
        pygame.display.quit()


def _is_headless() -> bool:
    signs = "DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER"
    return sys.platform == "linux" and not any(map(os.environ.get, signs))
