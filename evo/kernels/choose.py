"""Turn the name of a device into one that works, or say exactly why a GPU does not."""

from functools import cache
from importlib.metadata import PackageNotFoundError, version

import numpy as np

from ..checks import one_of
from ..errors import EvoError, install_command
from .cpu.device import Cpu
from .cuda.driver import find_driver
from .device import Device
from .draws import stream
from .operators import select

DEVICES = ("auto", "cpu", "cuda")
CUPY_BUILDS = {"cupy-cuda12x": 12, "cupy-cuda13x": 13, "cupy": None}  # conda's names no version


def choose_device(name: str, threads: int | None = None) -> Device:
    one_of(*DEVICES)("device", name)
    if name == "cpu" or (name == "auto" and find_driver() is None):
        return Cpu(threads)
    try:
        return open_gpu()
    except EvoError as error:
        if name == "cuda":
            raise
        cpu = Cpu(threads)
        cpu.remark = f"an NVIDIA driver was found but not used, because {error}"
        return cpu


def installed(*distributions: str) -> dict[str, str]:
    """The version of each that is installed, without importing it."""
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
        cause = " ".join(f"{type(error).__name__}: {error}".split())[:300]
        raise EvoError(
            f"the GPU failed a first kernel ({cause}); reinstall with {install_command(extra)}, "
            "or use --device cpu"
        ) from error
    return gpu


def _check_installation() -> str:
    """The extra that suits this machine, once the driver and libraries are known to fit."""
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
    extra = f"cuda{cuda}"  # never a second CuPy
    if not installed("numba-cuda"):
        raise EvoError(f"numba-cuda is not installed; run {install_command(extra)}")
    return extra
