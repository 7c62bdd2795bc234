"""The grid of an archive: its bounds, and the cell in which each genome lies."""

import math
from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from .trials import Results

_OUTLIER_WIDTHS = 3  # how far beyond the usual range an outlier lies, in widths of that range
_REPLAYED_TRIALS = 4  # the mean descriptors of this many replays should stay in an elite's cell


@dataclass(frozen=True)
class Grid:
    edges: Array  # [descriptor, cells along it + 1]. The outer cells also take what lies beyond

    @classmethod
    def within(cls, bounds: Array, cells: int) -> "Grid":
        """Return the finest grid of at most so many cells, with at least two along each axis."""
        side = max(2, math.floor(cells ** (1 / len(bounds)) + 1e-9))
        return cls(np.linspace(bounds[:, 0], bounds[:, 1], side + 1, axis=1))

    @property
    def shape(self) -> list[int]:
        return [self.edges.shape[1] - 1] * len(self.edges)

    def places(self, descriptors: Array) -> Array:
        """Return the coordinates[genome, axis] of the genomes' cells."""
        low, side = self.edges[:, 0], self.shape[0]
        shares = (descriptors - low) / np.maximum(self.edges[:, -1] - low, 1e-30)
        return np.asarray(np.clip(shares * side, 0, side - 1), np.int64)

    def cells(self, descriptors: Array) -> Array:
        """Return the number of each genome's cell."""
        return np.asarray(np.ravel_multi_index(tuple(self.places(descriptors).T), self.shape))

    def ends(self, descriptors: Array) -> tuple[Array, Array]:
        """Return the lower and the upper edges[genome, axis] of the genomes' cells."""
        places, axes = self.places(descriptors), np.arange(len(self.edges))
        return self.edges[axes, places], self.edges[axes, places + 1]

    def chance_to_stay(self, known: Results) -> Array:
        """Estimate each genome's chance of coming to its own cell when it is played again."""
        trials, repeated = known.trials[:, None], known.trials > 1
        if not repeated.any():
            return np.ones(len(trials))
        # A few trials estimate a variance poorly, so the median variance is added as a prior.
        usual = np.median(known.variances[repeated], axis=0)
        variances = (known.variances + usual / trials) * (1 / trials + 1 / _REPLAYED_TRIALS)
        (low, high), own = self.ends(known.descriptors), known.descriptors
        below = np.where(low > self.edges[:, 0], own - low, np.inf)
        above = np.where(high < self.edges[:, -1], high - own, np.inf)
        errors = np.abs([below, above]) / np.sqrt(variances + 1e-300)
        within = np.tanh(0.85 * errors).mean(axis=0)  # approximates the normal CDF
        return np.asarray(np.where(variances > 0, within, 1).prod(axis=1))


def widened(edges: Array, descriptors: Array) -> tuple[Array, Array]:
    """Return bounds[descriptor, 2] that span the edges and non-outliers, and a mask of outliers."""
    tenth = min(math.ceil(len(descriptors) / 10), (len(descriptors) - 1) // 2)
    middle = np.sort(descriptors, axis=0)[tenth : len(descriptors) - tenth]
    low, high = _span(edges, middle).T
    # Along an axis where all values have been equal so far, nothing counts as an outlier.
    reach = np.where(high > low, _OUTLIER_WIDTHS * (high - low), np.inf)
    is_far = (descriptors < low - reach) | (descriptors > high + reach)
    return _span(edges, np.where(is_far, low, descriptors)), is_far.any(axis=1)


def _span(edges: Array, descriptors: Array) -> Array:
    seen = np.hstack([edges, descriptors.T])
    return np.column_stack([seen.min(axis=1), seen.max(axis=1)])
