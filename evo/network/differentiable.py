"""A population's forward pass as the tape sees it."""

import numpy as np

from .. import tape
from ..kernels.device import Device
from ..kernels.scalar import Array
from ..tape.tracing import Step


@tape.operation
def forward(genes: Array, rows: Array, hidden: int, device: Device) -> Step:
    """One kernel each way, in float32. An absent link gets no gradient."""
    genes = np.ascontiguousarray(genes, like=genes)
    rules = {"genes": lambda g: device.backward(genes, hidden, rows, g)}
    return device.forward(genes, hidden, rows), rules


def forward_by_nodes(genes: Array, rows: Array, hidden: int) -> Array:
    """The same in any precision, and slowly, as gradcheck needs it."""
    inputs = rows.shape[-1]
    totals, values = genes[:, :1] + rows @ genes[:, 1 : 1 + inputs], []
    for node in range(hidden):
        values.append(np.tanh(totals[..., :1]))
        totals = totals[..., 1:] + values[-1] * genes[:, None, 1 + inputs + node, node + 1 :]
    return totals if totals.shape[-1] else np.concatenate(values, axis=-1)
