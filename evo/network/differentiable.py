"""A population's forward pass, in a form that the tape can differentiate."""

import numpy as np

from .. import tape
from ..arrays import Array
from ..kernels.activations import ACTIVATIONS
from ..kernels.device import Device
from ..tape.tracing import Step, Traced
from .layout import Layout


def forward(genes: Array, rows: Array, layout: Layout, device: Device) -> Array:
    """Run the networks on the rows in a float32 kernel. An absent link gets no gradient."""
    if isinstance(genes, Traced):
        return _traced_forward(genes, rows, layout, device)
    return device.forward(layout, np.ascontiguousarray(genes, like=genes), rows)


@tape.operation
def _traced_forward(genes: Array, rows: Array, layout: Layout, device: Device) -> Step:
    results, back = device.forward_and_back(layout, np.ascontiguousarray(genes, like=genes), rows)
    return results, {"genes": back}


def forward_by_nodes(genes: Array, rows: Array, layout: Layout, kinds: Array | None) -> Array:
    """Run the networks node by node, in any precision, for gradcheck.

    `kinds` numbers each node's activation. If it is None, they are all tanh.
    """
    values: list[Array] = []  # of each target so far
    for block in layout.blocks:
        own = block.of(genes)
        given = np.concatenate(values[-block.sources :], axis=-1) if values else rows
        earlier = given.shape[-1]
        totals = own[:, :1] + given @ own[:, 1 : 1 + earlier]
        for place in range(block.targets):
            value, target = totals[..., place : place + 1], len(values)
            if target < layout.hidden:
                value = np.tanh(value) if kinds is None else _activated(value, kinds[:, target])
            if earlier + place < block.sources:
                totals = totals + value * own[:, None, 1 + earlier + place]
            values.append(value)
    return np.concatenate(values[-layout.results :], axis=-1)


def _activated(totals: Array, kinds: Array) -> Array:
    values = totals
    for kind, activation in enumerate(ACTIVATIONS.values()):
        values = np.where(kinds[:, None, None] == kind, activation.arrays(totals), values)
    return values
