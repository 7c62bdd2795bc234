"""Tell the user when kernels are compiled, and share that work with a second process."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any

import numpy as np

from ..kernels import caching
from ..kernels.cpu.device import Cpu
from ..kernels.host import available_cores
from ..network.layout import Layout
from ..network.population import Population
from ..search.ask_tell import Search


@contextmanager
def watching_the_compiler(on_compile: Callable[[], None]) -> Iterator[None]:
    """Call `on_compile` before each kernel is compiled, and fill an empty cache on another core."""
    helpers: list[subprocess.Popen[bytes]] = []

    def on_miss(kind: str) -> None:
        if kind != "program":  # a task's compilation is announced with the task
            on_compile()
        if kind == "kernel" and not (helpers or caching.holds_any(kind)) and available_cores() > 1:
            silent: Any = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
            with suppress(OSError):
                helpers.append(subprocess.Popen([sys.executable, "-P", "-m", __name__], **silent))

    caching.on_miss.append(on_miss)
    try:
        yield
    finally:
        caching.on_miss.remove(on_miss)
        for helper in helpers:
            helper.kill()  # a half-written kernel fails its checksum, and does no harm
            helper.wait()


def _fill_the_cache() -> None:
    """Compile the task-independent kernels by calling them, in the order that runs need them."""
    layout = Layout(1, 1, 1)
    network = Population._of(np.ones(layout.shape, np.float32), layout, Cpu(1))
    network[0]([0.0])
    search = Search(1, 1, population=4, device=Cpu(1))
    for _ in range(2):
        search.ask()
        search.tell(np.arange(4))
    import_module("matplotlib.font_manager")  # the first import builds Matplotlib's font cache
    Search(1, 1, population=4, strategy="es", device=Cpu(1)).ask()
    network(np.ones((1, 1), np.float32))


if __name__ == "__main__":
    _fill_the_cache()
