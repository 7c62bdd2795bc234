"""Choose the behaviours that an archive's learners aim at, and how strictly they must.

A strict learner fills the grid, and a lenient one finds high scores. Each tends to settle on one
family of gaits. So two more aim at opposite corners of the grid, which favour different feet.
"""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ...storage import Arrays
from ...tasks.compiled.goals import Goal

# The share of targets drawn near a good elite, and their deviation as a share of the grid's span.
_NEAR_SHARE, _NEAR = 0.1, 0.1
_LENIENCE = 2  # the factor by which the lenient learner may stray further
# The same factor for a learner that aims at a corner. It is divided by sqrt(descriptors).
_CORNER_LENIENCE = 2.4


class _Rules(NamedTuple):
    """The constants with which targets are drawn and rewarded."""

    beyond: float  # how far targets may lie outside the grid, as a share of its span
    span: float  # the divisor of a descriptor's error, in spans of the grid
    bonus: float  # the strict learner's bonus per step on target, in a good elite's mean rewards


_BOUNDED = _Rules(beyond=0.1, span=1, bonus=0.3)
# Without bounds, targets lie further out so that the grid grows. The bonus is larger, since the
# task's reward may oppose the target, as when it rewards going forward and the target is behind.
_UNBOUNDED = _Rules(beyond=0.3, span=2, bonus=3)


def aims_for(
    learners: int,
    starts: int,
    archive: Arrays,
    bounds: list[list[float]] | None,
    max_steps: int,
    random: np.random.Generator,
) -> list[Goal]:
    """Return each learner's goals, one for each of `starts` episode seeds.

    Adjacent learners of the same kind share one `Goal`. Targets are clipped to any `bounds`.
    """
    rules, fitness = _BOUNDED if bounds else _UNBOUNDED, archive["fitness"]
    low, high = archive["edges"][:, [0, -1]].T
    spans = np.maximum(high - low, 1e-6)
    places = _places(starts, (archive["descriptors"] - low) / spans, rules.beyond, random)
    reward = abs(np.quantile(fitness, [0.5, 0.9])).max() / max_steps

    def aim(own: Array, lenience: float = 1, bonus: float = 0) -> Goal:
        targets = low + spans * own
        return Goal(
            np.clip(targets, *np.transpose(bounds)) if bounds else targets,
            np.tile(lenience * rules.span * spans, (starts, 1)),
            np.full(starts, bonus),
        )

    corner = abs(places - 0.5) * (-1) ** np.arange(len(spans))
    kinds = [aim(places, bonus=rules.bonus * reward), aim(places, _LENIENCE)]
    kinds += [aim(0.5 + side * corner, _CORNER_LENIENCE / len(spans) ** 0.5) for side in (-1, 1)]
    count = min(learners, len(kinds))
    return [kinds[learner * count // learners] for learner in range(learners)]


def _places(count: int, elites: Array, beyond: float, random: np.random.Generator) -> Array:
    """Draw points all over a unit grid and a little beyond it, and some near its good elites."""
    shape = count, elites.shape[1]
    anywhere = random.uniform(-beyond, 1 + beyond, shape)
    ranks = (len(elites) * random.random(count) ** 2).astype(int)
    near = elites[ranks] + random.normal(0, _NEAR, shape)
    return np.where(random.random((count, 1)) < _NEAR_SHARE, near, anywhere)
