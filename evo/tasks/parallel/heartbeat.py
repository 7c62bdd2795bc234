"""A small file in which a worker shows what it is doing, even when it hangs or dies.

It starts with three numbers, mapped into the worker's memory so that a step costs no system call.
After them Python's fault handler writes a traceback, if the worker crashes or stalls.
"""

import faulthandler
import mmap
import re
import struct
import time
from pathlib import Path
from typing import NamedTuple

_NUMBERS = struct.Struct("qqq")  # episodes finished, the current seed or -1, and calls so far


class WorkerStatus(NamedTuple):
    finished: int
    seed: int | None
    calls: int
    dump: str


class HeartbeatFile:
    """A worker's heartbeat, which ends the process if one call outlasts `stall_timeout`."""

    def __init__(self, path: Path, stall_timeout: float) -> None:
        self._file = path.open("r+b", buffering=0)
        self._file.write(_NUMBERS.pack(0, -1, 0))
        self._numbers = memoryview(mmap.mmap(self._file.fileno(), _NUMBERS.size)).cast("q")
        self._timeout, self._slack = stall_timeout, min(1, stall_timeout / 4)
        self._renew_at = 0.0
        faulthandler.enable(self._file)

    def calling(self, seed: int) -> None:
        self._numbers[1] = seed
        self._numbers[2] += 1
        # faulthandler's timer is a C thread, so it needs no GIL. Restarting it at every step would
        # be too slow, so it is restarted at most once in `_slack` seconds.
        if (now := time.monotonic()) > self._renew_at:
            self._renew_at = now + self._slack
            faulthandler.dump_traceback_later(
                self._timeout + self._slack, exit=True, file=self._file
            )

    def finished(self) -> None:
        self._numbers[0] += 1

    def resting(self) -> None:
        faulthandler.cancel_dump_traceback_later()
        self._renew_at = 0.0


def episode_of(seed: int | None) -> str:
    return "as it started" if seed is None else f"in the episode with seed {seed}"


def stalled(stall_timeout: float, seed: int | None) -> str:
    """Return the first line of a stall's report."""
    return (
        f"the task stalled for {stall_timeout:g} s {episode_of(seed)}; if it is only slow, raise "
        "stall_timeout"
    )


def read_heartbeat(path: Path) -> WorkerStatus:
    try:
        content = path.read_bytes()
        finished, seed, calls = _NUMBERS.unpack_from(content)
    except (FileNotFoundError, struct.error):  # not written yet, or deleted by a /tmp cleaner
        return WorkerStatus(0, None, 0, "")
    dump = content[_NUMBERS.size :].decode(errors="replace")
    # Of all the threads, only the main one, which is dumped last, runs the user's code.
    parts = re.split(r"\n+(?=(?:Current t|T)hread 0x|Extension modules)", dump)
    stacks = [part for part in parts if "hread 0x" in part]
    dump = "\n".join(parts[:1] + stacks[-1:])
    return WorkerStatus(finished, None if seed < 0 else seed, calls, dump)
