"""Describe a compiled environment to the kernels, which are themselves the same for every task."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ...compiler.ir import Space
from ..architecture import Architecture, tiling
from ..opponents import Opponents, shared_by
from ..scalar import Array
from .lanes import LANES
from .program import machine_code

if TYPE_CHECKING:
    from ...compiler.environment import Dynamics

_NOBODY = Opponents(Architecture(1, 0, 1), np.zeros((0, 2), np.float32), np.zeros(0))


class Environment(NamedTuple):
    """The machine code and the data of a task, as a kernel's argument."""

    functions: tuple[int, ...]  # the addresses of the compiled functions
    width: int  # the number of lanes in the functions' vectors
    size: int  # the words of memory for each lane
    scratch: int  # the size of the scratch memory, in rows of LANES floats
    reported: int  # the size of the report, in rows of LANES floats
    kept: Array  # the offset of each word of a state from the start of its lane's memory
    tables: Array
    shared: Array
    rivals: tuple[Any, ...]  # the opponents' genes, tiles, count of packed rows and of hidden nodes


def environment_of(
    dynamics: Dynamics, scaling: Array, max_steps: int, opponents: Opponents | None
) -> tuple[Environment, bool | None]:
    """Return the kernel's argument, and whether the opponents have mixed activations.

    The second value is None for a one-player task.
    """
    code, sizes, own = machine_code(dynamics), dynamics.sizes, (opponents or _NOBODY).architecture
    environment = Environment(
        *(code.addresses, code.width, sizes[Space.MEMORY]),
        *(sizes[Space.SCRATCH] * code.width // LANES + 1, dynamics.reported),
        *(dynamics.kept * np.int32(code.width), dynamics.tables),
        shared_by(dynamics, scaling, max_steps, opponents),
        ((opponents or _NOBODY).genes, *tiling(own, LANES), own.hidden),
    )
    return environment, own.mixed if dynamics.rules.players > 1 else None
