"""Bayesian optimisation over an archive, to find an elite that suits a changed environment.

It follows Cully et al. 2015, "Robots that can adapt like animals".
A Gaussian process predicts each elite's score in a changed environment. Its mean is the archive's
score, and its kernel is the sum of the ways in which a change can move the scores:

- all by the same amount, or each in proportion to its height. One bad trial thus lowers all the
  best elites together, where a Matern kernel alone would try them one after another;
- in a proportion that grows along a descriptor, as when gaits suffer by their use of one foot;
- alike for elites that behave alike, by a Matern 5/2 kernel over the descriptors;
- for each elite on its own, since neighbours in an archive can be unrelated networks.

A dozen trials cannot fix the hyperparameters, so a grid of them is averaged by likelihood.
"""

from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

# A "height" is a normalised score: 1 for the archive's best, and 0 for its 10th percentile.
_SHIFT, _SLOPE = 0.5, 0.7  # the deviations of the kernel's constant and proportional terms
_TILT = 0.7  # the deviation of the proportional term's change along a whole descriptor
_OWN_SHARE = 0.3  # of the local variance, which an elite does not share with its neighbours
_OPTIMISM = 2  # deviations above the mean, for the upper confidence bound


class _Hyperparameters(NamedTuple):
    length: float  # of the Matern kernel, where each descriptor runs from 0 to 1
    amplitude: float  # the deviation of the local terms
    noise: float  # the deviation of an episode's return, as a share of the local deviation
    floor: float  # the share of `amplitude` that a poor elite gets, since it has little to lose


_GRID = [
    _Hyperparameters(*values)
    for values in product((0.3, 0.7), (0.1, 0.2, 0.4), (0.05, 0.3, 0.8), (0.25, 1))
]


class Adaptation:
    """A search for the best elite: ask which one to try, and tell the return of its episode.

    Args:
        prior: [elite], the scores before the change.
        places: [elite, descriptor], each from 0 to 1.
    """

    def __init__(self, prior: Floats, places: Floats) -> None:
        self._zero = float(np.quantile(prior, 0.1))
        self._unit = float(prior.max() - self._zero or np.ptp(prior) or abs(self._zero) or 1)
        # A few huge penalties would otherwise have huge variances, and be tried first.
        self._heights = np.maximum((prior - self._zero) / self._unit, -1)
        self._places = places
        self._rows: list[int] = []
        self._returns: list[float] = []

    def ask(self) -> int:
        """Return the elite with the highest upper confidence bound. It may have been tried."""
        if not self._rows:
            return int(self._heights.argmax())
        mean, deviation = self._posterior()
        return int(np.argmax(mean + _OPTIMISM * deviation))

    def tell(self, row: int, episode_return: float) -> None:
        """Record a trial. One that failed returns NaN, and counts as the worst so far."""
        self._rows.append(row)
        self._returns.append(episode_return)

    def best(self) -> int | None:
        """Return the tried elite with the best expected score, or None if every trial failed.

        That need not be the one with the best episode, which may have been lucky.
        """
        played = np.array(self._rows, int)[np.isfinite(self._returns)]
        return int(played[self._posterior()[0][played].argmax()]) if len(played) else None

    def _posterior(self) -> tuple[Floats, Floats]:
        """Return the mean and the deviation of each elite's height, but for a common offset."""
        rows, heights = self._rows, self._heights
        seen = (np.array(self._returns) - self._zero) / self._unit
        seen[~np.isfinite(seen)] = seen[np.isfinite(seen)].min(initial=0)
        residuals = seen - heights[rows]
        # A change may move the rewards far beyond the archive's range, or spread them wider.
        residuals -= residuals.mean() - residuals.mean().clip(-1, 1)
        stretch = max(1, np.ptp(seen))
        distances = np.stack([np.linalg.norm(self._places - self._places[r], axis=1) for r in rows])
        is_same = np.equal.outer(rows, np.arange(len(heights)))
        alike = {
            length: (1 - _OWN_SHARE) * _matern(distances / length) + _OWN_SHARE * is_same
            for length in {each.length for each in _GRID}
        }
        tilts = _TILT * heights.clip(0)[:, None] * (self._places - 0.5)
        trends = np.column_stack([np.full(len(heights), stretch * _SHIFT), _SLOPE * heights, tilts])
        overall, overall_variance = trends[rows] @ trends.T, (trends**2).sum(axis=1)

        log_likelihoods, means, variances = [], [], []
        for length, amplitude, noise, floor in _GRID:
            local = stretch * amplitude * (floor + (1 - floor) * heights.clip(0))
            covariance = overall + np.outer(local[rows], local) * alike[length]  # [trial, elite]
            errors = (noise * local[rows]) ** 2
            root = np.linalg.cholesky(covariance[:, rows] + np.diag(errors))
            whitening = np.linalg.inv(root)
            whitened, gains = whitening @ residuals, whitening @ covariance
            log_likelihoods.append(-whitened @ whitened / 2 - np.log(root.diagonal()).sum())
            means.append(heights + whitened @ gains)
            variances.append(overall_variance + local**2 - (gains**2).sum(axis=0))
        weights = np.exp(np.array(log_likelihoods) - max(log_likelihoods))
        mean = np.average(means, 0, weights)
        variance = np.average(np.array(variances) + (np.array(means) - mean) ** 2, 0, weights)
        return mean, np.sqrt(variance.clip(0))


def _matern(distances: Floats) -> Floats:
    scaled = 5**0.5 * distances
    return (1 + scaled + scaled**2 / 3) * np.exp(-scaled)
