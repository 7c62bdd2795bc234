"""The baseline of scikit-learn's boosted trees, with their defaults, on the network's inputs."""

import numpy as np
from threadpoolctl import threadpool_limits

from ...tables.targets import Quantity
from .examples import Examples


def estimated_seconds(training: Examples) -> float:
    """Estimate the trees' time on one core from the table's size alone, so it is reproducible."""
    rows, inputs = map(int, training.inputs.shape)
    trees = sum(target.width if target.width > 2 else 1 for target in training.targets)
    return trees * (0.2 + inputs * (0.005 + rows * 5e-7) + rows * 5e-6)


def boosted_trees_score(training: Examples, test: Examples) -> float:
    """Return the trees' accuracy or R squared, averaged over targets, none of them multi-label."""
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    scores = []
    # OpenMP's threads busy-wait, which can cost minutes on a loaded machine.
    with threadpool_limits(1, "openmp"):
        for target, known, unseen in zip(test.targets, training.answers, test.answers, strict=True):
            is_quantity = isinstance(target, Quantity)
            kind = HistGradientBoostingRegressor if is_quantity else HistGradientBoostingClassifier
            trees = kind(early_stopping=False, random_state=0).fit(training.inputs, known.values)
            found = trees.predict(test.inputs)[:, None]
            outputs = found if is_quantity else found == np.arange(target.width)
            scores.append(target.scores(outputs, unseen, slice(None))[target.metric].mean())
    return float(np.mean(scores))
