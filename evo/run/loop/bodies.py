"""An evolution strategy for a robot's body, which runs beside any search for its network.

The run has one body at a time. In each generation, pairs of bodies are drawn on either side of it,
the best network plays them, and the body takes a small step towards those that did better. Learners
train on the drawn bodies, so their networks already suit the body when it gets there.
"""

from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from ...arrays import Array
from ...checks import one_of
from ...errors import UsageError
from ...kernels.draws import stream
from ...network.body import Body
from ..config.settings import Settings

if TYPE_CHECKING:
    from ...tasks.bodies.builder import BodyBuilder

_PAIRS = 16
# The standard deviation of a sampled body's genes. With more, learners adopt an overcautious gait.
_SPREAD = 0.04
_STEP = 0.05  # the step size in gene space, when the scores follow a clear gradient
_USUAL_BOUNDS = 0.5, 2.0
_DIGITS = 4


class BodySearch:
    """The search for a body, whose genes scale its limbs.

    A gene is the logarithm of a factor on the length or the thickness of mirrored limbs.

    Raises: UsageError if the settings name an unknown part, or leave nothing to evolve.
    """

    def __init__(self, workshop: "BodyBuilder", settings: Settings) -> None:
        self._workshop, self._seed, limbs = workshop, settings.seed, workshop.limbs
        known = one_of(*limbs.names[1:])
        kept = [limbs.names.index(known("part", name)) for name in settings.body_fixed or ()]
        bounds = [own or _USUAL_BOUNDS for own in (settings.body_length, settings.body_thickness)]
        is_free = (limbs.can_change & ~np.isin(limbs.groups, limbs.groups[kept]))[:, None]
        is_free = is_free & (np.ptp(bounds, axis=1) > 0)
        is_free[:, 0] &= limbs.axes.any(axis=1)
        if not is_free.any():
            raise UsageError(
                "body_fixed, body_length and body_thickness leave nothing to evolve; free a part, "
                "or leave out --body"
            )
        # Mirrored limbs share a gene. Among the free entries of scales[part, 2], `_firsts` is the
        # first entry of each gene, and `_genes` is the gene of each entry.
        labels = (2 * limbs.groups[:, None] + [0, 1])[is_free]
        kinds, self._firsts, self._genes = np.unique(labels, return_index=True, return_inverse=True)
        self._is_free, self._bounds = is_free, np.log(bounds)[kinds % 2].T
        self.nearby = lru_cache(maxsize=1)(self._nearby)

    def stepped(self, body: Body, generation: int, scores: Array) -> Body:
        """Return the next body, given what each of the `nearby` ones has scored."""
        drawn = self.nearby(body, generation)
        has_failed = ~np.isfinite(scores) | [each is body for each in drawn]
        weights = _centred_ranks(np.where(has_failed, -np.inf, scores))
        step = _STEP * weights @ self._draws(generation) / len(drawn)
        return self._moved(body, step)

    def _nearby(self, body: Body, generation: int) -> tuple[Body, ...]:
        """Sample a generation's bodies. Any that fails `is_sound` is replaced by `body`."""
        return tuple(self._moved(body, _SPREAD * draw) for draw in self._draws(generation))

    def _draws(self, generation: int) -> Array:
        random = np.random.default_rng(stream(self._seed, "bodies", generation))
        half = random.standard_normal((_PAIRS, len(self._firsts)))
        return np.concatenate([half, -half])

    def _moved(self, body: Body, step: Array) -> Body:
        """Add a step to a body's genes. Return `body` itself if the result fails `is_sound`."""
        scales = np.array(body.scales)
        genes = np.clip(np.log(scales[self._is_free][self._firsts]) + step, *self._bounds)
        scales[self._is_free] = np.exp(genes).round(_DIGITS)[self._genes]
        moved = self._workshop.body(scales)
        return moved if self._workshop.is_sound(moved) else body


def _centred_ranks(scores: Array) -> Array:
    """Return ranks with a mean of 0 and a deviation of about 1. Equal scores get equal ranks."""
    wins = (scores[:, None] > scores).sum(axis=1) - (scores[:, None] < scores).sum(axis=1)
    ranks: Array = np.sqrt(3) * wins / len(scores)
    return ranks
