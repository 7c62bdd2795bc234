"""The kernels that give each network one observation, for environments that run in Python."""

import numpy as np

from ..architecture import Block
from ..scalar import Array
from .launching import Kernel

act = Kernel("act.act")
_act_together = Kernel("act.act_together")


def act_together(genes: Array, tiles: Array, rows: Array, hidden: int, mixed: bool) -> Array:
    """Return outputs[genome, output] of genes[genome, gene], each on its rows[genome, input]."""
    last = Block._make(tiles[-1].tolist())
    count = last.first_target + last.targets - rows.shape[1] - hidden
    outputs = np.empty((len(rows), count), np.float32)
    _act_together(genes, tiles, rows, hidden, mixed, outputs)
    return outputs
