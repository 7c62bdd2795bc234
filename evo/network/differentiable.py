"""A population's forward pass as the tape sees it."""

import numpy as np

from .. import tape
from ..arrays import Array
from ..kernels.activations import ACTIVATIONS
from ..kernels.device import Device
from ..tape.tracing import Step


@tape.operation
def forward(genes: Array, rows: Array, hidden: int, device: Device) -> Step:
    """One kernel each way, in float32. An absent link gets no gradient."""
    genes = np.ascontiguousarray(genes, like=genes)
    rules = {"genes": lambda g: device.backward(genes, hidden, rows, g)}
    return device.forward(genes, hidden, rows), rules


def forward_by_nodes(genes: Array, rows: Array, hidden: int, kinds: Array | None = None) -> Array:
    """The same in any precision, and slowly, as gradcheck needs it. Without kinds, all is tanh."""
    inputs = rows.shape[-1]
    totals, values = genes[:, :1] + rows @ genes[:, 1 : 1 + inputs], []
    for node in range(hidden):
        total = totals[..., :1]
        values.append(np.tanh(total) if kinds is None else _activated(total, kinds[:, node]))
        totals = totals[..., 1:] + values[-1] * genes[:, None, 1 + inputs + node, node + 1 :]
    return totals if totals.shape[-1] else np.concatenate(values, axis=-1)


def _activated(totals: Array, kinds: Array) -> Array:
    values = totals
    for kind, activation in enumerate(ACTIVATIONS.values()):
        values = np.where(kinds[:, None, None] == kind, activation.arrays(totals), values)
    return values
