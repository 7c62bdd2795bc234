"""Which network is best under noisy fitness, from the scores of those that were told again."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array


class Evidence(NamedTuple):
    """About the different genomes of one generation, in order of their fingerprints."""

    fingerprints: Array = np.zeros(0)
    counts: Array = np.zeros(0)  # of their scores, in this generation and those just before
    means: Array = np.zeros(0)
    noise: Array = np.zeros(1)  # the variance of one genome's scores, once any have differed
    luck: Array = np.zeros(1)  # the most that they ever have, since a windfall may be rare

    def after(self, fingerprints: Array, fitness: Array) -> "Evidence":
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
        return Evidence(
            found, counts, means, noise, np.maximum(self.luck, abs(changes).max(initial=0))
        )

    @property
    def leader(self) -> int:
        """Each mean is shrunk towards the generation's, the more so the fewer scores it has."""
        spread = max(self.means.var() - self.noise[0], self.noise[0] / 10)
        trust = spread / (spread + self.noise[0] / self.counts)
        return int(np.argmax(trust * (self.means - self.means.mean())))
