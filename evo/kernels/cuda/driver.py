"""Ask the NVIDIA driver what there is, without importing a CUDA library.

It needs only the standard library: run as a script, it prints the extra to install, if any.
"""

import ctypes
from typing import NamedTuple

_CAPABILITY_ATTRIBUTES = 75, 76  # CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR and _MINOR


class Driver(NamedTuple):
    version: tuple[int, int]  # the newest CUDA that it runs
    capability: tuple[int, int] | None  # of the first card; None if no card answers

    @property
    def newest_cuda(self) -> int:
        """The major version to install libraries for. CUDA 13 dropped cards older than Turing."""
        return min(self.version[0], 12 if self.capability and self.capability < (7, 5) else 13)


def find_driver() -> Driver | None:
    try:
        library = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None
    version, card, major, minor = (ctypes.c_int() for _ in range(4))
    library.cuDriverGetVersion(ctypes.byref(version))
    # Each call gives 0 for success.
    failed = library.cuInit(0) or library.cuDeviceGet(ctypes.byref(card), 0)
    for part, attribute in zip((major, minor), _CAPABILITY_ATTRIBUTES, strict=True):
        failed = failed or library.cuDeviceGetAttribute(ctypes.byref(part), attribute, card)
    capability = None if failed else (major.value, minor.value)
    return Driver((version.value // 1000, version.value % 1000 // 10), capability)


if __name__ == "__main__" and (found := find_driver()) and found.newest_cuda >= 12:
    print(f"cuda{found.newest_cuda}")
