"""Estimate which network is best under noisy fitness, from the genomes that were scored again."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array


class Evidence(NamedTuple):
    """The mean scores of one generation's distinct genomes, in order of their fingerprints."""

    fingerprints: Array = np.zeros(0)
    counts: Array = np.zeros(0)  # scores per genome, over the consecutive generations it was in
    means: Array = np.zeros(0)
    noise: Array = np.zeros(1)  # the variance of one genome's scores, once any have differed
    luck: Array = np.zeros(1)  # the largest change ever seen in one genome's score

    def after(self, fingerprints: Array, fitness: Array) -> "Evidence":
        """Return the evidence after a generation in which these genomes had this fitness."""
        found, owners, counts = np.unique(fingerprints, return_inverse=True, return_counts=True)
        means, counts = np.bincount(owners, fitness) / counts, counts.astype(np.float64)
        _, now, then = np.intersect1d(found, self.fingerprints, True, return_indices=True)
        changes = means[now] - self.means[then]
        changes[np.isclose(means[now], self.means[then], rtol=1e-5, atol=0)] = 0  # rounding
        noise = self.noise
        if changes.any():
            latest = np.mean(changes**2 / (1 / counts[now] + 1 / self.counts[then]))
            noise = (noise + latest) / 2 if noise[0] else noise + latest
        share = self.counts[then] / (counts[now] + self.counts[then])
        means[now] -= share * changes
        counts[now] += self.counts[then]
        luck = np.maximum(self.luck, abs(changes).max(initial=0))
        return Evidence(found, counts, means, noise, luck)

    @property
    def leader(self) -> int:
        """The index of the best mean, once each is shrunk towards the average by its noise."""
        spread = max(self.means.var() - self.noise[0], self.noise[0] / 10)
        trust = spread / (spread + self.noise[0] / self.counts)
        return int(np.argmax(trust * (self.means - self.means.mean())))
