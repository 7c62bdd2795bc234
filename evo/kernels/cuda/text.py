"""The pieces from which a kernel's CUDA C is put together."""

from functools import cache
from pathlib import Path

WARP = 32


@cache
def included(name: str) -> str:
    return Path(__file__).with_name(f"{name}.cu").read_text()


def constants(**numbers: int) -> str:
    return "".join(f"constexpr int {name} = {int(value)};\n" for name, value in numbers.items())


def namespace(name: str, text: str) -> str:
    return f"namespace {name} {{\n{text}\n}}\n"
