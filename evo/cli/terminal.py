"""Guard the command's streams: a failed write is an error on stdout, and ignored on stderr."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import NoReturn, TextIO

from ..errors import EvoError
from ..streams import guarded, open_missing_streams


@contextmanager
def guarded_streams() -> Iterator[None]:
    open_missing_streams()
    out, err = sys.stdout, sys.stderr
    for stream in (out, err):
        # Leave a UTF-8 stream with surrogateescape alone: it prints any path as its original bytes,
        # which scripts need. Other streams escape the characters that they cannot encode.
        is_whole = stream.errors == "surrogateescape" and stream.encoding == "utf-8"
        if isinstance(stream, io.TextIOWrapper) and not is_whole:
            stream.reconfigure(errors="backslashreplace")
    try:
        with redirect_stdout(guarded(out, _result_lost)), redirect_stderr(guarded(err)):
            yield
    finally:
        _flush_or_discard(out)
        _flush_or_discard(err)


def print_in_utf8() -> None:
    """Switch standard output to UTF-8, for data that escape sequences would corrupt."""
    if reconfigure := getattr(sys.stdout, "reconfigure", None):
        reconfigure(encoding="utf-8")


def _result_lost(error: Exception) -> NoReturn:
    if isinstance(error, BrokenPipeError):  # the reader closed the pipe, as `head` does
        sys.exit(1)
    reason = getattr(error, "strerror", error)
    raise EvoError(f"cannot write standard output: {reason}; send it somewhere else") from error


def _flush_or_discard(stream: TextIO) -> None:
    """Flush a stream, or discard its text. Python would otherwise fail on it again at exit."""
    try:
        stream.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
