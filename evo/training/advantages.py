"""How much better than usual each step of some episodes turned out."""

import numpy as np

from ..arrays import Array

_STRAIGHT_FEATURES, _CURVED_FEATURES = 32, 128
_RIDGE = 1e-4
_LEAST_SPREAD = 0.25  # inputs come scaled; one that is still in the first batch may move later
_REMEMBERED_EPISODES = 60


class Critic:
    """What is usual for one network: a linear fit to random features of the input and the time.

    A fit to a few long episodes would learn each one's luck, and leave no advantage to see. So the
    sums behind it are kept from batch to batch, and fade. The arrays are on the host.
    """

    def __init__(self, horizon: int, random: np.random.Generator) -> None:
        self.horizon, self._random = horizon, random
        # Gamma and lambda of generalised advantage estimation. Longer episodes look further ahead.
        self.discount = float(np.clip(1 - 2 / horizon, 0.99, 0.998))
        self.trace_decay = float(np.clip(1 - 20 / horizon, 0.9, 0.97))
        self._projection: tuple[Array, ...] = ()
        self._gram: Array = 0
        self._moments: Array = 0

    def advantages(self, inputs: Array, rewards: Array, lived: Array) -> Array:
        """Standardised, for each step that lived[episode, step] marks."""
        rewards, discount = rewards.astype(np.float64), self.discount
        features = self._features(inputs[lived], np.nonzero(lived)[1].astype(np.float32))
        kept = np.exp(-len(lived) / _REMEMBERED_EPISODES)
        self._gram = kept * self._gram + (features.T @ features).astype(np.float64)
        self._moments = kept * self._moments + _discounted(rewards, discount)[lived] @ features
        ridge = np.append(np.full(len(self._gram) - 1, _RIDGE * self._gram[-1, -1]), 0)
        values = np.zeros((len(lived), lived.shape[1] + 1))
        values[:, :-1][lived] = features @ np.linalg.solve(
            self._gram + np.diag(ridge), self._moments
        )

        surprises = rewards + discount * values[:, 1:] - values[:, :-1]
        found = _discounted(surprises, discount * self.trace_decay)[lived]
        return ((found - found.mean()) / (found.std() + 1e-30)).astype(np.float32)

    def _features(self, inputs: Array, steps: Array) -> Array:
        """[step, feature]. The last is always 1."""
        count, random = inputs.shape[1], self._random
        self._projection = self._projection or (
            inputs.mean(axis=0),
            np.maximum(inputs.std(axis=0), _LEAST_SPREAD),
            random.standard_normal((count, _CURVED_FEATURES), np.float32) / count**0.5,
            random.standard_normal(_CURVED_FEATURES, np.float32),
        )
        centres, spreads, directions, offsets = self._projection
        inputs = np.clip((inputs - centres) / spreads, -8, 8)
        mixed = inputs @ directions
        straight = inputs if count <= _STRAIGHT_FEATURES else mixed[:, :_STRAIGHT_FEATURES]
        late = steps / self.horizon
        clock = late, late**2, self.discount ** (self.horizon - steps), steps**0
        return np.column_stack([straight, np.abs(straight), np.tanh(1.5 * mixed + offsets), *clock])


def _discounted(amounts: Array, discount: float) -> Array:
    """For each [episode, step], the sum of what follows. Each pass doubles how far that sees."""
    sums, reach = amounts.copy(), 1
    while reach < sums.shape[1]:
        sums[:, :-reach] += discount**reach * sums[:, reach:]
        reach *= 2
    return sums
