"""Progress: one live line in a terminal or a notebook, and a line now and then in a log."""

import io
import os
import sys
import time
from datetime import timedelta
from importlib import import_module
from typing import Any

from ..run.records import Record
from ..streams import guarded
from ..tables.words import counted
from .text import printable

_SECONDS_BETWEEN_LOG_LINES = 5  # at first; a long run logs up to 60 times less often
_SECONDS_BETWEEN_CELL_UPDATES = 0.25
_SLOW_SECONDS = 0.5  # an evaluation that takes longer shows its own progress


class Progress:
    """Shows a run's progress on standard error. Notes are shown even in a quiet run."""

    def __init__(self, shown: bool) -> None:
        self.is_shown = shown
        # A run is worth more than its progress, so a write that fails is ignored.
        self._stream = guarded(sys.stderr or io.StringIO())
        shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
        self._in_notebook = shown and hasattr(shell, "kernel")
        is_dumb = os.environ.get("TERM", "").lower() in ("dumb", "unknown")
        self._animated = shown and self._stream.isatty() and not is_dumb
        self._cell: Any = None  # in a notebook, the display handle of the progress line
        self._live: Any = None  # in a terminal, Rich's live display, once the run needs one
        self._began = self._shown_at = time.monotonic()
        self._summary, self._has_compiled = "starting", False
        # The time and the step count at the first report, to measure the speed during start-up.
        self._first_calls: tuple[float, int] | None = None
        self._batch = 0, 0  # episodes done, of how many
        self._batch_began = time.monotonic()

    def __enter__(self) -> "Progress":
        if self._animated:
            print(self._summary, end="\r", file=self._stream, flush=True)
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._live:
            self._live.stop()
        elif self._animated:
            print(" " * len("starting"), end="\r", file=self._stream, flush=True)
        elif self._cell:
            self._update_cell(self._summary)
        self._live, self._animated = None, False

    def announce(self, message: str) -> None:
        if self.is_shown:
            self.note(message)

    def note(self, message: str) -> None:
        if self._live:
            self._live.console.out(printable(message))
        else:
            print(printable(message), file=self._stream, flush=True)

    def compiling(self) -> None:
        """Say that kernels are being compiled. This is called for each function in them."""
        if not self._has_compiled:
            self._has_compiled, self._shown_at = True, -float("inf")
        self._show(f"{self._summary}  (compiling kernels, which later runs will reuse)")

    def generation(
        self, record: Record, seconds_left: float | None, is_rated: bool = False
    ) -> None:
        work, unit = (
            (record.env_steps, "steps") if record.env_steps else (record.evaluations, "networks")
        )
        self._summary = (
            f"generation {record.generation}  best {record.best:.5g}  median {record.median:.5g}  "
            f"champion {'rated ' * is_rated}{record.validation:.5g} "
            f"({counted(record.links, 'link')})  "
            f"{_rounded(work / record.seconds)} {unit}/s  {_clock(record.seconds)}"
        )
        if seconds_left is not None:
            self._summary += f", {_clock(seconds_left)} left"
        if record.generation == 1:
            self._shown_at = -float("inf")
        self._show(self._summary)

    def working(self, done: int, total: int, calls: int = 0) -> None:
        now = time.monotonic()
        if calls and self._summary.startswith("starting"):
            since, before = self._first_calls = self._first_calls or (now, calls)
            if calls > before:
                self._summary = f"starting  {_rounded((calls - before) / (now - since))} steps/s"
        if done < self._batch[0] or total != self._batch[1]:
            self._batch_began = now
        self._batch = done, total
        if not (total or self._animated):  # no total yet: the task is still being probed
            self._show(self._summary)
        elif total and (elapsed := now - self._batch_began) > _SLOW_SECONDS:
            left = f", {_clock(elapsed * (total - done) / done)} left" if done else ""
            gap = "\n  " if self._animated else "  |  "
            self._show(f"{self._summary}{gap}episode {done:,} of {total:,}{left}")

    def _show(self, line: str) -> None:
        if self._animated:
            self._animate(line)
        elif self.is_shown and time.monotonic() - self._shown_at > self._pause():
            self._shown_at = time.monotonic()
            (self._update_cell if self._in_notebook else self.note)(line)

    def _animate(self, line: str) -> None:
        if not (self._has_compiled or time.monotonic() - self._began > _SLOW_SECONDS):
            return  # so that a quick run never pays for importing Rich
        from rich.console import Console
        from rich.live import Live
        from rich.spinner import Spinner
        from rich.text import Text

        if not self._live:
            plain: Any = {"highlight": False, "force_jupyter": False}
            console = Console(file=self._stream, force_terminal=True, **plain)
            self._spinner = Spinner("dots")
            self._live = Live(self._spinner, console=console, transient=True, redirect_stdout=False)
            self._live.start()
        self._spinner.update(text=Text(line))

    def _pause(self) -> float:
        if self._in_notebook:
            return _SECONDS_BETWEEN_CELL_UPDATES
        minutes = (time.monotonic() - self._began) / 60
        return _SECONDS_BETWEEN_LOG_LINES * min(max(minutes, 1), 60)

    def _update_cell(self, line: str) -> None:
        if self._cell:
            self._cell.update({"text/plain": line}, raw=True)
        else:
            display = import_module("IPython.display").display
            self._cell = display({"text/plain": line}, raw=True, display_id=True)


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(min(seconds, 1e9)))).removeprefix("0:")


def _rounded(count: float) -> str:
    for size, suffix in [(1e9, "G"), (1e6, "M"), (1e3, "k")]:
        if count >= size:
            return f"{count / size:.1f}{suffix}"
    return f"{count:.0f}"
