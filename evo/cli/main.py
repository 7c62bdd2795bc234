"""The entry point: it turns whatever happened into one message and an exit status."""

import atexit
import gc
import signal
import sys
from typing import NoReturn

import typer

from ..errors import EvoError, UsageError
from ..report.text import printable
from .commands import app

FAILED, WRONG_USAGE, INTERRUPTED = 1, 2, 130


def main() -> NoReturn:
    # A script's background job starts with SIGINT ignored, and `kill -INT` should still stop it.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # Imports make half a million objects that last, and looking through them slows start and exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        status = app(sys.argv[1:] or ["--help"], prog_name="evolve", standalone_mode=False)
    except typer.TyperException as error:
        _exit(f"{error.format_message().rstrip('.')}; see evolve --help", WRONG_USAGE)
    except EvoError as error:
        _exit(str(error), WRONG_USAGE if isinstance(error, UsageError) else FAILED)
    except KeyboardInterrupt:
        status = INTERRUPTED
    sys.exit(status)


def _exit(message: str, status: int) -> NoReturn:
    print("error:", "\n".join(map(printable, message.split("\n"))), file=sys.stderr)
    sys.exit(status)
