"""End a worker, and whatever its task started."""

import os
import signal
from contextlib import suppress

KILL = getattr(signal, "SIGKILL", signal.SIGTERM)


def kill_with_children(pid: int) -> None:
    """Kill a worker's process group, or without such groups, its tree of processes."""
    with suppress(ProcessLookupError, PermissionError):
        if hasattr(os, "killpg"):
            return os.killpg(pid, KILL)
        for each in [*_descendants(pid), pid]:
            with suppress(OSError):
                os.kill(each, KILL)


def _descendants(pid: int) -> list[int]:
    with suppress(ImportError, AttributeError):
        import psutil

        with suppress(psutil.Error):
            return [child.pid for child in psutil.Process(pid).children(recursive=True)]
    return []
