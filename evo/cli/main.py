"""The entry point: it turns whatever happened into one message and an exit status."""

import atexit
import gc
import signal
import sys
from typing import NoReturn

from ..errors import EvoError, UsageError
from ..report.text import printable
from ..run.loop.interruption import interruptible, repeat_interrupt
from .terminal import guarded_streams

FAILED, WRONG_USAGE, INTERRUPTED = 1, 2, 130


def main() -> NoReturn:
    # A script's background job starts with SIGINT ignored, and `kill -INT` should still stop it.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # Imports create half a million long-lived objects. Collect garbage rarely, and not at exit,
    # because scanning them slows both start-up and exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    with guarded_streams():
        try:
            with interruptible():
                status = _command()
        except EvoError as error:
            print("error:", "\n".join(map(printable, str(error).split("\n"))), file=sys.stderr)
            status = WRONG_USAGE if isinstance(error, UsageError) else FAILED
        except KeyboardInterrupt:
            status = INTERRUPTED
    sys.exit(status)


def _command() -> int | None:
    """Run the command. The slow imports happen here, after the Ctrl-C handler is installed."""
    import typer

    from .commands import app

    repeat_interrupt()
    try:
        status: int | None = app(
            sys.argv[1:] or ["--help"], prog_name="evolve", standalone_mode=False
        )
    except typer.TyperException as error:
        raise UsageError(f"{error.format_message().rstrip('.')}; see evolve --help") from error
    sys.stdout.flush()
    return status
