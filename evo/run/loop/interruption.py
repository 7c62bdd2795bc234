"""Ctrl-C, and the SIGTERM that a cluster's scheduler sends, are the same request: stop and save."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_DEFAULTS = {signal.SIGINT: signal.default_int_handler, signal.SIGTERM: signal.SIG_DFL}
_heard = threading.Event()


@contextmanager
def interruptible() -> Iterator[None]:
    """Both signals raise KeyboardInterrupt, unless the program has handlers of its own."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    taken = [n for n in _DEFAULTS if in_main_thread and signal.getsignal(n) == _DEFAULTS[n]]
    previous = {number: signal.signal(number, _interrupt) for number in taken}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
            _heard.clear()


def repeat_interrupt() -> None:
    """Python drops an exception raised in a destructor or a C callback, and a compiler has many."""
    if _heard.is_set():
        raise KeyboardInterrupt


def _interrupt(*_: object) -> None:
    _heard.set()
    raise KeyboardInterrupt
