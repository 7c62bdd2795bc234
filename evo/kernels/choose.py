"""Turn the name of a device into one that works."""

from ..checks import one_of
from .cpu.device import Cpu
from .device import Device

DEVICES = ("auto", "cpu")


def choose_device(name: str, threads: int | None = None) -> Device:
    one_of(*DEVICES)("device", name)
    return Cpu(threads)
