"""Standard streams that may be closed, full, or read by no one."""

import os
import sys
from collections.abc import Callable, Iterable
from typing import Any, TextIO, cast


def guarded(stream: TextIO, failed: Callable[[Exception], None] = lambda _: None) -> TextIO:
    """Wrap a stream so that a failed write calls `failed`. By default the text is dropped."""
    return cast(TextIO, _Guarded(stream, failed))


def open_missing_streams() -> None:
    """Open the null device on a closed standard stream, so no file reuses its descriptor."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)
    for name, number in [("stdout", 1), ("stderr", 2)]:
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(number, "w", closefd=False))


class _Guarded:
    def __init__(self, stream: TextIO, failed: Callable[[Exception], None]) -> None:
        self._stream, self._failed = stream, failed

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        self._attempt(self._stream.write, text)
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        for line in lines:
            self.write(line)

    def flush(self) -> None:
        self._attempt(self._stream.flush)

    def isatty(self) -> bool:
        return not getattr(self._stream, "closed", False) and self._stream.isatty()

    def _attempt(self, action: Callable[..., object], *arguments: str) -> None:
        try:
            action(*arguments)
        except (OSError, ValueError) as error:  # ValueError means the file object was closed
            self._failed(error)
