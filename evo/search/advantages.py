"""How much better than usual each step of some episodes turned out."""

import numpy as np

from ..kernels.scalar import Array

_TRACE_DECAY = 0.9  # lambda of generalised advantage estimation
_STRAIGHT_FEATURES, _CURVED_FEATURES = 32, 64
_RIDGE = 1e-4


def advantages(
    inputs: Array, rewards: Array, lived: Array, discount: float, random: np.random.Generator
) -> Array:
    """Standardised, for each step that lived[episode, step] marks. The arrays are on the host.

    What is usual comes from a linear fit to random features of the input and the time. It is solved
    afresh for each batch, so there is no critic to train or to store.
    """
    rewards = rewards / (np.abs(rewards).max() + np.float32(1e-30))
    returns = _discounted(rewards, discount)[lived]
    steps, horizon = np.nonzero(lived)[1].astype(np.float32), lived.shape[1]
    clock = [steps / horizon, (steps / horizon) ** 2, discount ** (horizon - steps), steps**0]
    features = np.column_stack([*_features(inputs[lived], random), *clock])

    gram = (features.T @ features).astype(np.float64)
    gram += _RIDGE * len(features) * np.eye(len(gram))
    fit = np.linalg.solve(gram, features.T @ (returns - returns.mean())).astype(np.float32)
    values = np.zeros((len(lived), horizon + 1), np.float32)
    values[:, :-1][lived] = features @ fit + returns.mean()

    surprises = rewards + discount * values[:, 1:] - values[:, :-1]
    found = _discounted(surprises, discount * _TRACE_DECAY)[lived]
    return (found - found.mean()) / (found.std() + np.float32(1e-12))


def _features(inputs: Array, random: np.random.Generator) -> tuple[Array, ...]:
    count = inputs.shape[1]
    inputs = np.clip((inputs - inputs.mean(axis=0)) / (inputs.std(axis=0) + 1e-6), -5, 5)
    directions = random.standard_normal((count, _CURVED_FEATURES), np.float32) / count**0.5
    mixed = inputs @ directions
    straight = inputs if count <= _STRAIGHT_FEATURES else mixed[:, :_STRAIGHT_FEATURES]
    curved = np.tanh(1.5 * mixed + random.standard_normal(_CURVED_FEATURES, np.float32))
    return straight, np.abs(straight), curved


def _discounted(amounts: Array, discount: float) -> Array:
    """For each [episode, step], the sum of what follows. Each pass doubles how far that sees."""
    sums, reach = amounts.copy(), 1
    while reach < sums.shape[1]:
        sums[:, :-reach] += discount**reach * sums[:, reach:]
        reach *= 2
    return sums
