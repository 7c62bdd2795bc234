"""Ask the NVIDIA driver what there is, without importing a CUDA library.

It needs only the standard library: run as a script, it prints the extra to install, if any.
"""

import ctypes
from typing import NamedTuple

GENOMES_PER_MULTIPROCESSOR = 512  # at four episodes each, this fills a multiprocessor's threads
# CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR and _MINOR, and _MULTIPROCESSOR_COUNT
_ATTRIBUTES = 75, 76, 16


class Driver(NamedTuple):
    version: tuple[int, int]  # the newest CUDA that it runs
    capability: tuple[int, int] | None  # of the first card; None if no card answers
    multiprocessors: int = 1  # of that card

    @property
    def newest_cuda(self) -> int:
        """The major version to install libraries for. CUDA 13 dropped cards older than Turing."""
        return min(self.version[0], 12 if self.capability and self.capability < (7, 5) else 13)


def find_driver() -> Driver | None:
    try:
        library = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None
    version, card, major, minor, multiprocessors = (ctypes.c_int() for _ in range(5))
    library.cuDriverGetVersion(ctypes.byref(version))
    # Each call gives 0 for success.
    failed = library.cuInit(0) or library.cuDeviceGet(ctypes.byref(card), 0)
    for part, attribute in zip((major, minor, multiprocessors), _ATTRIBUTES, strict=True):
        failed = failed or library.cuDeviceGetAttribute(ctypes.byref(part), attribute, card)
    cuda = version.value // 1000, version.value % 1000 // 10
    if failed:
        return Driver(cuda, None)
    return Driver(cuda, (major.value, minor.value), multiprocessors.value)


if __name__ == "__main__" and (found := find_driver()) and found.newest_cuda >= 12:
    print(f"cuda{found.newest_cuda}")
