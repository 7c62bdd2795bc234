"""Choose the behaviours that an archive's learners aim at, and how strictly they must.

A strict learner fills the grid, and a lenient one finds high scores. Each tends to settle on one
family of gaits. So two more aim at opposite corners of the grid, which favour different feet.
"""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ...storage import Arrays
from ...tasks.compiled.goals import Goal

_NEAR_SHARE, _NEAR = 0.1, 0.1  # of the targets lie near a good elite, by this share of the grid
_LENIENCE = 2  # the factor by which the lenient learner may stray further
_CORNER_LENIENCE = 2.4  # the same for a corner's, over the root of the count of descriptors


class _Rules(NamedTuple):
    """The constants with which targets are drawn and rewarded."""

    beyond: float  # the share of the grid's span by which they may lie outside it
    span: float  # by which errors are divided, in spans of the grid
    bonus: float  # for a strict learner's step on target, in mean rewards of a good elite's steps


_BOUNDED = _Rules(beyond=0.1, span=1, bonus=0.3)
# The grid must grow, and the task's own reward may pull away from the target, as from one behind.
_UNBOUNDED = _Rules(beyond=0.3, span=2, bonus=3)


def aims_for(
    learners: int,
    starts: int,
    archive: Arrays,
    bounds: list[list[float]] | None,
    max_steps: int,
    random: np.random.Generator,
) -> list[Goal]:
    """Return each learner's aims, for so many starts. Neighbours of one kind share theirs.

    The descriptors cannot leave any `bounds`.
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
    """Draw places all over a unit grid and a little beyond it, and some near its good elites."""
    shape = count, elites.shape[1]
    anywhere = random.uniform(-beyond, 1 + beyond, shape)
    ranks = (len(elites) * random.random(count) ** 2).astype(int)
    near = elites[ranks] + random.normal(0, _NEAR, shape)
    return np.where(random.random((count, 1)) < _NEAR_SHARE, near, anywhere)
