"""Split a score into the reward terms that its task names."""

from collections.abc import Sequence

import numpy as np

from ...arrays import Array

REMAINDER = "(other)"
_ROUNDING = 1e-3  # of the terms' total size, which allows for float32 sums over long episodes


def mean_terms(names: Sequence[str], terms: Array, returns: Array) -> dict[str, float]:
    """Return the means of terms[episode, term], over the episodes that count for the score.

    What they leave of the score, as when a wrapper changes the reward, is one more term.
    """
    if not (names and (counts := np.isfinite(returns)).any()):
        return {}
    with np.errstate(invalid="ignore"):
        means = terms[counts].mean(axis=0, dtype=np.float64)
    named = {name: x for name, x in zip(names, means.tolist(), strict=True) if np.isfinite(x)}
    left = float(returns[counts].mean(dtype=np.float64)) - sum(named.values())
    if abs(left) > _ROUNDING * sum(map(abs, named.values())):
        named[REMAINDER] = named.get(REMAINDER, 0) + left
    return named
