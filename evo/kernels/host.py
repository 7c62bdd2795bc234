"""The cores and the memory that this process may use."""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from functools import cache
from pathlib import Path
from typing import Any, cast

from threadpoolctl import ThreadpoolController

MEMBERSHIP, CONTROL_GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def available_cores() -> int:
    """Count the cores that the process may run on, or fewer under a container's CPU quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    quotas = [
        *_group_limits("cpu", "cpu.max"),
        *_group_limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us"),
    ]
    return min([cores or 1, *(math.ceil(quota / period) for quota, period in quotas)])


def one_blas_thread() -> AbstractContextManager[Any]:
    """Limit BLAS to one thread, since its idle threads spin on cores that the kernels need."""
    return cast(AbstractContextManager[Any], _libraries().limit(limits=1, user_api="blas"))


@cache
def _libraries() -> Any:
    return ThreadpoolController()


def host_memory() -> int:
    """Return the bytes of memory available, within any `ulimit -v` or control group's limit."""
    limits = [sys.maxsize]
    with suppress(ImportError, AttributeError):  # if psutil cannot tell, assume no limit
        import psutil

        limits.append(psutil.virtual_memory().total)
        limits.append(psutil.Process().rlimit(psutil.RLIMIT_AS)[0])  # on Linux and FreeBSD
    limits += [limit for (limit,) in _group_limits("memory", "memory.max")]
    limits += [limit for (limit,) in _group_limits("memory", "memory.limit_in_bytes")]
    return min(limit for limit in limits if limit > 0)


def _group_limits(controller: str, *files: str) -> Iterator[list[int]]:
    """Yield the numbers in `files`, for each control group of this process that sets a limit."""
    for line in MEMBERSHIP.read_text().splitlines() if MEMBERSHIP.exists() else ():
        _, controllers, name = line.split(":", 2)
        # Version 2 of control groups names no controller; version 1 has a tree for each.
        if controllers and controller not in controllers.split(","):
            continue
        tree, group = CONTROL_GROUPS / (controllers and controller), Path(name.lstrip("/"))
        for folder in (group, *group.parents):
            with suppress(OSError):
                words = " ".join((tree / folder / file).read_text() for file in files).split()
                if words and all(map(str.isdigit, words)):  # no limit is "max" or -1
                    yield list(map(int, words))
