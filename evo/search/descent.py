"""Train every genome at once, on losses that somebody else supplies."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import tape
from ..kernels.scalar import Array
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
    """Take Adam's steps in place. `next_loss` gives an index of the genes, and a loss of those.

    The rate rises, since Adam's first steps are blind, and then falls to nothing, so that the
    networks are judged at rest. `decay` adds half of it times each weight squared to the loss.
    """
    adam = tape.Adam(betas=(0.9, 0.99))
    for progress in ((np.arange(steps) + 0.5) / steps).tolist():
        at, loss = next_loss()
        genes = population.genes[at]
        gradient = tape.grad(_summed)(genes, loss)
        gradient[:, 1:] += decay * genes[:, 1:]
        adam.rate = rate * min(progress / _WARM_UP_SHARE, (1 - progress) / (1 - _WARM_UP_SHARE))
        adam.step(population.genes, gradient, at)


def _summed(genes: Array, loss: Loss) -> Array:
    """Genomes share nothing, so the gradient of the sum is each one's own."""
    return loss(genes).sum()
