"""What this installation is, for `evolve info`."""

import platform
from importlib.metadata import version
from typing import Any

from llvmlite.binding import get_host_cpu_name

from ..kernels.device import available_cores
from ..search.catalogue import STRATEGIES
from ..tasks.naming import twin_names


def describe() -> dict[str, Any]:
    libraries = ("evo-nets", "numpy", "numba", "gymnasium")
    return {
        "versions": {"python": platform.python_version()} | {n: version(n) for n in libraries},
        "cpu": {"model": get_host_cpu_name(), "cores": available_cores()},
        "strategies": sorted(STRATEGIES),
        "compiled_environments": twin_names(),
    }
