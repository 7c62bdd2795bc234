"""How much of this machine the process may use."""

import os
import resource
from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path
from typing import Any, cast

from threadpoolctl import ThreadpoolController

MEMBERSHIP, CONTROL_GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def one_blas_thread() -> AbstractContextManager[Any]:
    """For small matrices. Its other threads spin after each call, on cores that have work."""
    return cast(AbstractContextManager[Any], _libraries().limit(limits=1, user_api="blas"))


@cache
def _libraries() -> Any:
    return ThreadpoolController()


def host_memory() -> int:
    """In bytes: the machine's, or less under `ulimit -v`, a container or a cluster's scheduler."""
    limits = [
        os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"),
        resource.getrlimit(resource.RLIMIT_AS)[0],
    ]
    for line in MEMBERSHIP.read_text().splitlines() if MEMBERSHIP.exists() else ():
        _, controllers, name = line.split(":", 2)
        group = Path(name.lstrip("/"))
        # Version 2 of control groups names no controller; version 1 has a tree for each.
        file = {"": "{}/memory.max", "memory": "memory/{}/memory.limit_in_bytes"}.get(controllers)
        for folder in (group, *group.parents) if file else ():
            path = CONTROL_GROUPS / str(file).format(folder)
            if path.exists() and (limit := path.read_text().strip()).isdigit():
                limits.append(int(limit))
    return min(limit for limit in limits if limit > 0)
