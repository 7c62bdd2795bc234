"""Supervised gradient descent, of every network in a population at once."""

from collections.abc import Callable
from itertools import chain
from typing import Any, cast

import numpy as np

from .. import tape
from ..arrays import Array
from ..kernels.host import one_blas_thread
from ..kernels.operators import LINK
from ..network.population import Population

Loss = Callable[[Array], Array]  # from some genes to [population]

_WARM_UP_SHARE = 0.1


def descend(
    population: Population,
    next_loss: Callable[[], tuple[Any, Loss]],
    steps: int,
    rate: float,
    decay: float = 0,
) -> None:
    """Train the population in place, with Adam.

    `next_loss` returns an index into the genes, and a loss function of the genes at that index.
    The learning rate warms up and then falls to zero, so that the weights have settled when
    scored. `decay` is an L2 penalty: it adds decay / 2 * weight**2 to the loss.
    """
    adam = tape.Adam(betas=(0.9, 0.99))
    losses = (next_loss() for _ in range(steps))
    first = next(losses)
    genes = population.genes
    decays = population.device.xp.asarray(np.float32(decay) * (population.layout.roles == LINK))
    if first[0] is not ... and genes.ndim == 3:  # a contiguous column is quicker to pick out
        genes = np.ascontiguousarray(genes.transpose(2, 0, 1), like=genes).transpose(1, 2, 0)
    with one_blas_thread():
        for step, (at, loss) in enumerate(chain([first], losses)):
            needed, progress = genes[at], (step + 0.5) / steps
            gradient = tape.grad(_summed)(needed, loss)
            gradient += decays[at] * needed
            adam.rate = rate * min(progress / _WARM_UP_SHARE, (1 - progress) / (1 - _WARM_UP_SHARE))
            adam.step(genes, gradient, at)
    population.genes[...] = genes


def _summed(genes: Array, loss: Loss) -> Array:
    """Sum the genomes' losses. They share no genes, so each gets the gradient of its own loss."""
    return cast(Array, loss(genes).sum())
