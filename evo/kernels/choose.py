"""Turn the name of a device into one that works, or say exactly why a GPU does not."""

from collections.abc import Callable, Mapping
from functools import cache
from importlib.metadata import PackageNotFoundError, version

import numpy as np

from ..arrays import Array
from ..checks import one_of
from ..errors import EvoError, install_command
from .cpu.device import Cpu
from .cuda.driver import Driver, find_driver
from .device import Device
from .draws import stream
from .operators import select

DEVICES = ("auto", "cpu", "cuda")
# The CUDA version of each CuPy distribution. Conda's package, "cupy", does not name one.
CUPY_BUILDS = {"cupy-cuda12x": 12, "cupy-cuda13x": 13, "cupy": None}
_THREADS_PER_MULTIPROCESSOR = 64  # one block; with fewer, part of the card is always idle
# Ctrl-C cannot interrupt NVRTC, which takes 4 seconds to compile Ant's 27,000 operations and 30
# seconds for Humanoid's 111,000.
_MOST_STEP_OPERATIONS = 150_000
_TOLERANCE = 2e-3  # a few steps of stiff contact magnify float32's rounding

Trial = Callable[[Device], Mapping[str, Array]]  # does a little work, and names each result


def choose_device(
    name: str,
    threads: int | None = None,
    obstacle: Callable[[Driver], str | None] = lambda driver: None,
    trial: Trial = lambda device: {},
) -> Device:
    """Open the named device. "auto" is the GPU if it works, and otherwise the CPU, with a remark.

    Two optional callbacks can make "auto" refuse a working GPU. `obstacle` returns a reason not to
    use it, or None, and is called before any CUDA library is imported. `trial` is then run on both
    devices, and must give the same results.
    """
    one_of(*DEVICES)("device", name)
    if name == "cuda":
        return open_gpu()
    cpu = Cpu(threads)
    if name == "cpu" or (driver := find_driver()) is None:
        return cpu
    if not (reason := obstacle(driver)):
        try:
            _require_agreement(trial, gpu := open_gpu(), cpu)
            return gpu
        except EvoError as error:
            reason = str(error)
    cpu.remark = f"an NVIDIA driver was found but not used, because {reason}"
    return cpu


def workload_obstacle(driver: Driver, jobs: int, step_operations: int | None) -> str | None:
    """Return why `jobs` parallel episodes or rows do not suit the GPU, or None if they do.

    `step_operations` is the number of operations in a compiled environment's program.
    """
    if jobs < (fewest := _THREADS_PER_MULTIPROCESSOR * driver.multiprocessors):
        return f"the run has work for {jobs:,} threads, and it takes {fewest:,} to fill the GPU"
    if step_operations and step_operations > _MOST_STEP_OPERATIONS:
        return f"a step of {step_operations:,} operations can take a minute to compile for a GPU"
    return None


def _require_agreement(trial: Trial, gpu: Device, cpu: Device) -> None:
    try:
        expected = trial(cpu)
        found = {name: gpu.to_host(array) for name, array in trial(gpu).items()}
    except Exception as error:  # the libraries raise whatever their loaders and compilers do
        raise EvoError(f"a trial of this run's kernels failed ({_one_line(error)})") from error
    if wrong := [name for name in expected if not _is_close(found[name], expected[name])]:
        raise EvoError(f"the GPU disagreed with the CPU in a trial, on: {', '.join(wrong)}")


def _is_close(found: Array, expected: Array) -> bool:
    """Compare two arrays, with an absolute tolerance that scales with the largest entry."""
    largest = float(np.abs(expected[np.isfinite(expected)]).max(initial=0))
    return np.allclose(found, expected, _TOLERANCE, _TOLERANCE * largest + 1e-6, equal_nan=True)


def _one_line(error: Exception) -> str:
    return " ".join(f"{type(error).__name__}: {error}".split())[:300]


def installed(*distributions: str) -> dict[str, str]:
    """Return the version of each distribution that is installed, without importing it."""
    versions = {}
    for name in distributions:
        try:
            versions[name] = version(name)
        except PackageNotFoundError:
            continue
    return versions


@cache
def open_gpu() -> Device:
    extra = _check_installation()
    try:
        from .cuda.device import Cuda

        gpu = Cuda()
        probe = gpu.xp.empty((1, 1), np.int32)
        args = np.int32(2**30), np.float32(0), stream(0, "probe")
        gpu.fill(probe, select, *args)
        ones = gpu.xp.ones((2, 2), np.float32)
        # A sum makes CuPy compile a kernel too, and a matrix product makes it load cuBLAS.
        if int(probe.sum()) != select(0, 0, *args) or float((ones @ ones).sum()) != 8:
            raise ArithmeticError("it computed a wrong result")
    except Exception as error:  # the libraries raise whatever their loaders and compilers do
        raise EvoError(
            f"the GPU failed a first kernel ({_one_line(error)}); reinstall with "
            f"{install_command(extra)}, or use --device cpu"
        ) from error
    return gpu


def _check_installation() -> str:
    """Check that the driver and the libraries fit, and return the name of the extra in use."""
    driver = find_driver()
    if driver is None:
        raise EvoError(
            "there is no NVIDIA driver here; use --device cpu, or install the driver and then run "
            f"{install_command('cuda12')} (cuda13 for a driver from version 580 on)"
        )
    if driver.capability is None:
        raise EvoError("the NVIDIA driver sees no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES")
    if driver.newest_cuda < 12:
        raise EvoError(f"the NVIDIA driver is for CUDA {driver.version[0]}; upgrade to CUDA 12's")
    extra = f"cuda{driver.newest_cuda}"
    install, builds = install_command(extra), list(installed(*CUPY_BUILDS))
    if not builds:
        raise EvoError(f"CuPy is not installed; run {install}")
    cuda = CUPY_BUILDS[builds[0]] or driver.newest_cuda
    if len(builds) > 1 or cuda > driver.newest_cuda:
        raise EvoError(
            f"{' beside '.join(builds)} is the wrong CuPy for this driver and card, which run CUDA "
            f"{driver.newest_cuda}; run pip uninstall {' '.join(builds)}, then {install}"
        )
    # Recommend the extra that matches the installed CuPy, so as not to install a second one.
    extra = f"cuda{cuda}"
    if not installed("numba-cuda"):
        raise EvoError(f"numba-cuda is not installed; run {install_command(extra)}")
    return extra
