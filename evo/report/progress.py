"""Progress on standard error: one live line in a terminal, and a line now and then in a log."""

import time

from rich.console import Console
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from ..run.records import Record

_SECONDS_BETWEEN_LOG_LINES = 5


class Progress:
    def __init__(self, shown: bool) -> None:
        self._console = Console(stderr=True, quiet=not shown, highlight=False, soft_wrap=True)
        self._spinner = Spinner("dots", "starting (the first run compiles its kernels)")
        self._live = Live(
            self._spinner, console=self._console, transient=True, redirect_stdout=False
        )
        self._animated = shown and self._console.is_terminal
        self._last_logged = -float("inf")

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def note(self, message: str) -> None:
        self._console.print(Text(message))
        if self._animated:
            self._live.start()

    def generation(self, record: Record) -> None:
        line = Text(
            f"generation {record.generation}  best {record.best:.5g}  median {record.median:.5g}  "
            f"validation {record.validation:.5g}  "
            f"{_rounded(record.env_steps / record.seconds)} steps/s  {record.seconds:.0f} s"
        )
        if self._animated:
            self._spinner.update(text=line)
        elif time.monotonic() - self._last_logged > _SECONDS_BETWEEN_LOG_LINES:
            self._last_logged = time.monotonic()
            self._console.print(line)


def _rounded(count: float) -> str:
    for size, suffix in [(1e9, "G"), (1e6, "M"), (1e3, "k")]:
        if count >= size:
            return f"{count / size:.1f}{suffix}"
    return f"{count:.0f}"
