"""The compiled evaluator of a robot whose sizes are part of each episode's state."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

import numpy as np

from ...arrays import Array
from ...network.body import Body
from ...network.interface import Interface
from ...network.population import Population
from ...physics.bodies.overriding import ResizedBody, robots_used_by, using_bodies
from ...physics.bodies.resizing import Resizer
from ...physics.variation import Edit, Variation
from ..compiled.comparison import Comparison
from ..compiled.dynamics import first_state
from ..compiled.env import CompiledEnv
from ..compiled.evaluator import CompiledEvaluator, CompiledScorer
from ..gym.spec import EnvironmentSpec
from ..parallel.jobs import Rules
from ..task import Seeds, body_of_episode

_TRIAL_BODIES = 4  # random bodies, used to find which entries of the model a resize changes
_TRAINING_STARTS = 256  # start states for training; few, as they are redrawn when bodies change


class BodyEvaluator(CompiledEvaluator):
    """Plays every body with one program. Each start state holds the sizes of its body."""

    def __init__(self, env: CompiledEnv, *others: Any) -> None:
        (robot,) = robots_used_by(partial(first_state, env))
        self._resizer, self._bodies = Resizer(robot.model), tuple[Body, ...]()
        can_change = self._resizer.limbs.can_change
        factors = np.random.default_rng(0).uniform(0.8, 1.25, (_TRIAL_BODIES, len(can_change), 2))
        trials = [self._edit_for(np.where(can_change[:, None], each, 1)) for each in factors]
        self._variation = Variation(robot.model, robot.vary, trials)
        self._resized = lru_cache(maxsize=256)(self._resize)
        with self.using_bodies(None):
            super().__init__(env, *others)
        start, starts = lru_cache(maxsize=2**10)(self._start_with), lru_cache(16)(self._starts_with)
        self._start = lambda seed: start(body_of_episode(self._bodies, seed), seed)  # type: ignore[assignment]
        self._starts = lambda seeds: starts(self._bodies, seeds)  # type: ignore[assignment]

    def embody(self, bodies: Sequence[Body]) -> None:
        self._bodies = tuple(bodies)

    def using_bodies(self, body: Body | None) -> AbstractContextManager[None]:
        """Return a context in which the task's Python simulates this body."""
        resized = self._resized(body)
        return using_bodies(lambda _: resized)

    def collect(
        self, population: Population, interface: Interface, seeds: Seeds, *others: Any
    ) -> Any:
        return super().collect(population, interface, seeds[:_TRAINING_STARTS], *others)

    def expect(self, *batches: Seeds) -> None:
        """Prepare nothing, since the bodies of later episodes are not known yet."""

    def _edit_for(self, scales: Array) -> Edit:
        return self._resizer.edit_to(self._resizer.resized(scales))

    def _resize(self, body: Body | None) -> ResizedBody:
        edit = self._edit_for(np.array(body.scales)) if body else Edit({})
        return ResizedBody(edit, self._resizer.ground, self._variation)

    def _start_with(self, body: Body | None, seed: int) -> Array:
        with self.using_bodies(body):
            return self._draw_start(seed)

    def _starts_with(self, bodies: tuple[Body, ...], seeds: tuple[int, ...]) -> Array:
        """Draw the starts body by body, since `vary` needs a new copy of the model for each."""
        for seed in sorted(seeds, key=lambda seed: hash(body_of_episode(bodies, seed))):
            self._start(seed)
        return self._draw_starts(seeds)


@dataclass(frozen=True)
class BodyScorer(CompiledScorer):
    """Plays a robot with resized bodies in a cluster's worker."""

    _evaluator_class = BodyEvaluator

    def _follow(self, rules: Rules) -> None:
        self._evaluator.embody(rules.bodies)


def disagreement_with(
    body: Body, spec: EnvironmentSpec, comparison: Comparison, *arguments: Any, **keywords: Any
) -> str | None:
    """Run `Comparison.disagreement` on a robot that has this body."""
    evaluator = comparison.evaluator
    assert isinstance(evaluator, BodyEvaluator)
    evaluator.embody([body])
    of_body = Comparison(evaluator, comparison.make_original and replace(spec, body=body).make)
    with evaluator.using_bodies(body):
        return of_body.disagreement(*arguments, **keywords)
