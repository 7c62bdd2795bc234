"""A run that must compile: it says so, and a second process compiles what it will need next."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any

import numpy as np
from numba.core import event

from ..kernels.cpu.device import Cpu
from ..kernels.host import available_cores
from ..kernels.operators import initialise
from ..network.layout import Layout
from ..network.population import Population
from ..search.ask_tell import Search


@contextmanager
def watching_the_compiler(on_compile: Callable[[], None]) -> Iterator[None]:
    listener = _Listener(on_compile)
    try:
        with event.install_listener("numba:compile", listener):
            yield
    finally:
        if listener.helper:
            listener.helper.kill()  # a half-written kernel fails its checksum, and does no harm
            listener.helper.wait()


class _Listener(event.Listener):  # type: ignore[misc]
    def __init__(self, on_compile: Callable[[], None]) -> None:
        self.on_compile = on_compile
        self.helper: subprocess.Popen[bytes] | None = None

    def on_start(self, compilation: Any) -> None:
        function = compilation.data["dispatcher"].py_func
        if function.__module__.startswith("evo.kernels"):
            self.on_compile()
        # Every run begins with this one, so if it is not in the cache, nothing is.
        if function is initialise and not self.helper and available_cores() > 1:
            silent: Any = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
            with suppress(OSError):
                self.helper = subprocess.Popen([sys.executable, "-P", "-m", __name__], **silent)

    def on_end(self, compilation: Any) -> None:
        pass


def _fill_the_cache() -> None:
    """Use the kernels that are the same for every task, in the order in which runs need them."""
    layout = Layout(1, 1, 1)
    network = Population._of(np.ones(layout.shape, np.float32), layout, Cpu(1))
    network[0]([0.0])
    search = Search(1, 1, population=4, device=Cpu(1))
    for _ in range(2):
        search.ask()
        search.tell(np.arange(4))
    import_module("matplotlib.font_manager")  # which lists the fonts, once
    Search(1, 1, population=4, strategy="es", device=Cpu(1)).ask()
    network(np.ones((1, 1), np.float32))


if __name__ == "__main__":
    _fill_the_cache()
