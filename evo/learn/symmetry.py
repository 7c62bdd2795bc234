"""Mirror symmetry, by tied weights: a step on one side of a body teaches the other side too.

Hidden nodes come in neighbouring pairs, each the other's mirror image, so every link has a mirrored
link. The two weights start equal up to sign, and both are updated with the mean of their gradients.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..network.layout import Layout

# A signed permutation: entry i is the 1-based index of the entry that replaces i in the mirror
# image, and is negative if the value changes sign.
Reflection = Sequence[int]


class Mirror(NamedTuple):
    """The pairs of mirrored genes: the index of each gene's partner, and the sign between them."""

    places: Array
    signs: Array

    def mirrored(self, genes: Array) -> Array:
        """Return the mirror images of genes[network, gene]."""
        images: Array = np.take(genes, self.places, axis=-1) * self.signs
        return images

    def tied(self, genes: Array) -> Array:
        """Return symmetric networks, in which the first gene of each pair sets both."""
        is_first = self.places >= np.arange(len(self.places), like=self.places)
        tied = np.where(is_first, genes, self.mirrored(genes))
        return np.where(self.mirrored(tied) == tied, tied, np.float32(0))

    def sharing(self, is_present: Array) -> Callable[[Array], Array]:
        """Return a function that averages the gradients of each pair whose links are present."""
        half = (np.take(is_present, self.places, axis=-1) / 2).astype(np.float32)
        own, theirs = 1 - half, half * self.signs
        return lambda gradient: own * gradient + theirs * np.take(gradient, self.places, axis=-1)


@lru_cache(maxsize=16)
def layer_mirror(layout: Layout, inputs: Reflection, outputs: Reflection) -> Mirror:
    """Return the mirror of layers of even widths. Any further entries of `inputs` are ignored."""
    hidden = [(np.arange(width) ^ 1) + 1 for width in layout.layers]
    nodes = [np.array(inputs[: layout.inputs]), *hidden, np.array(outputs)]
    places, signs = [], []
    for block, (sources, targets) in zip(layout.blocks, pairwise(nodes), strict=True):
        rows = np.append(0, abs(sources))  # the bias comes first
        places.append(block.start + block.stride * rows[:, None] + abs(targets) - 1)
        signs.append(np.outer(np.append(1, np.sign(sources)), np.sign(targets)))
    return Mirror(np.concatenate(places, axis=None), np.concatenate(signs, None).astype(np.float32))
