"""Treat Ctrl-C, SIGTERM and a closing terminal's SIGHUP as one request: stop and save."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ...errors import EvoError

_HANGUP = getattr(signal, "SIGHUP", None)  # Windows has none
_DEFAULTS = {
    signal.SIGINT: signal.default_int_handler,
    **{number: signal.SIG_DFL for number in (signal.SIGTERM, _HANGUP) if number},
}
_heard = threading.Event()


@contextmanager
def interruptible() -> Iterator[None]:
    """Have each signal raise KeyboardInterrupt, unless the program handles or ignores it itself."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    taken = [n for n in _DEFAULTS if in_main_thread and signal.getsignal(n) == _DEFAULTS[n]]
    previous = {number: signal.signal(number, _interrupt) for number in taken}
    report = sys.unraisablehook

    def report_unless_repeated(dropped: Any) -> None:
        if not (dropped.exc_type is KeyboardInterrupt and _heard.is_set()):
            report(dropped)

    if taken:
        sys.unraisablehook = report_unless_repeated
    try:
        repeat_interrupt()
        yield
    except Exception as error:
        if not isinstance(error, EvoError):  # an interrupted import may raise anything instead
            repeat_interrupt()
        raise
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
        if taken:
            sys.unraisablehook = report
            _heard.clear()


def repeat_interrupt() -> None:
    """Raise KeyboardInterrupt again if a signal has come.

    Python drops an exception raised in a destructor or a C callback, of which LLVM has many.
    """
    if _heard.is_set():
        raise KeyboardInterrupt


def _interrupt(number: int, _: object) -> None:
    if number == _HANGUP and _heard.is_set():
        return  # the shell and the kernel each send one, and the second must not cut the save short
    _heard.set()
    raise KeyboardInterrupt
