"""The kernel that runs a scalar function, as the CPU does, for each entry of an array."""

from collections.abc import Callable
from typing import Any

from ..caching import full_name
from ..scalar import define
from .libraries import cuda, jit


def fill_kernel(function: Callable[..., Any], argument_count: int) -> Any:
    """Make the kernel of `fill`, with a thread for each entry. A kernel cannot take *args."""
    arguments = ", ".join(f"argument_{number}" for number in range(argument_count))
    source = f"""def fill(out, {arguments}):
        entry = cuda.grid(1)
        if entry < out.size:
            row, column = entry // out.shape[1], entry % out.shape[1]
            out[row, column] = function(row, column, {arguments})"""
    fill = define(source, cuda=cuda, function=function)
    fill.__code__ = fill.__code__.replace(co_filename=__file__)  # the cache needs a real file
    return jit(fill, full_name(function))
