"""The base of the episodic judge: it plays episodes, and counts their steps and failures."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from ...arrays import Array
from ...kernels.device import Device, Outcome
from ...network.body import Body
from ...network.interface import Interface
from ...network.population import Population
from ...search.operators import Operators
from ...tasks.task import Evaluator, Seeds, Task, played
from ...tasks.traits import Kind
from ..config.plan import Phase, Plan
from .bodies import BodySearch
from .failures import (
    first_failed_seed,
    too_many_failures,
    with_finite_recordings,
    without_hopeless_episodes,
)
from .judge import Judge, OutOfSteps
from .opponents import opponents_of
from .scoring import episode_seeds, is_validation
from .warm_up import WarmUp

_RETRIES = 3  # with other episodes, if every network fails them all
# In a phase without learners, the training episodes between two updates of a robot's body. New
# bodies are slow to build.
_EPISODES_PER_BODY_STEP = 192
_LONGEST_WARM_UP = 1000  # steps of an episode


class Arena(Judge[Task]):
    """A judge that can play episodes. For a fitness function, one call is one episode."""

    def __init__(self, plan: Plan, task: Task, device: Device) -> None:
        super().__init__(plan, task, device)
        self._body_search = None
        if task.workshop:
            self.body = task.workshop.unchanged()
            if plan.settings.body is True:
                self._body_search = BodySearch(task.workshop, plan.settings)

    def play(
        self,
        population: Population,
        seeds: Seeds,
        noise: Array | None = None,
        by: Evaluator | None = None,
        interface: Interface | None = None,
        bodies: Sequence[Body] = (),
    ) -> Outcome:
        """Have every network play one episode for each seed, by default with the run's body."""
        evaluator, is_training = by or self.task.evaluator, not is_validation(seeds[0])
        latest = self.champion.policy.genome if self.champion and is_training else None
        self.prepare(evaluator, latest)
        if self.body:
            evaluator.embody(bodies or [self.body])
        outcome = played(evaluator.play, population, interface or self.interface, seeds, noise)
        failed = ~np.isfinite(outcome.returns)
        totals = np.stack([each.sum(dtype=np.int64) for each in (outcome.steps, failed)])
        steps, failures = self.device.to_host(totals).tolist()  # a GPU is waited for once
        self.count(len(population), steps, self.device.to_host(failed) if failures else None, seeds)
        has_failed = failures and self.task.traits.kind is Kind.ENVIRONMENT
        return with_finite_recordings(outcome) if has_failed else outcome

    def play_for_fitness(self, population: Population, seeds: range) -> Outcome:
        """Play training episodes. If every one of them fails, others are played in their place."""
        if self.task.traits.kind is not Kind.ENVIRONMENT:
            return self.play(population, seeds)
        for retries_left in reversed(range(_RETRIES + 1)):
            before, outcome = self.failures.episodes, self.play(population, seeds)
            count = self.failures.episodes - before
            self.failures = self.failures.after_scoring(count, len(population), len(seeds))
            if not count:
                return outcome
            failed = ~np.isfinite(outcome.returns)
            # Frequent failures are tolerated for a robot, since selection soon removes the
            # networks that make its simulation diverge.
            is_fatal = self.failures.are_common and not self.task.traits.step_operations
            if is_fatal or (failed.all() and not retries_left):
                break
            if not failed.all():
                return without_hopeless_episodes(outcome, failed)
            seeds = episode_seeds(seeds[0], "training", len(seeds))
        raise too_many_failures(self.task, failed, seeds)

    def begin_phase(self, phase: Phase) -> None:
        """Choose the body with which a phase starts.

        New learners get the original body, since a warm start's body suits only its own gait.
        """
        if self._body_search and self.task.workshop and self.champion and not phase.continues:
            original = self.task.workshop.unchanged()
            self.body = original if phase.learning else self.champion.policy.body

    def spread_over_bodies(self) -> None:
        """Have the training that follows play the generation's bodies, if there are any."""
        if self.body:
            search = self._body_search
            bodies = search.nearby(self.body, self.generation) if search else [self.body]
            self.task.evaluator.embody(bodies)

    def improve_body(self, survivors: Callable[[], Population], phase: Phase) -> None:
        if not (self.body and (search := self._body_search)):
            return
        episodes = phase.population * (phase.episodes or self.settings.episodes or 1)
        period = 1 if phase.learning else math.ceil(_EPISODES_PER_BODY_STEP / episodes)
        if (self.generation + 1) % period:
            return
        bodies = search.nearby(self.body, self.generation)
        seeds = episode_seeds(self.settings.seed, "training", 2 * len(bodies), self.generation)
        # An episode's body is chosen by its seed. Start at a seed that gets the first body, so that
        # episode i uses body i.
        seeds = seeds[-(seeds[0] // 4) % len(bodies) :][: len(bodies)]
        outcome = self.play(survivors().take(slice(1)), seeds, bodies=bodies)
        returns, steps = (self.device.to_host(each)[0] for each in outcome[:2])
        # With learners, score a body by its reward per step. They soon learn not to fall, and
        # counting falls would favour a stable body over a fast one.
        scores = returns / np.maximum(steps, 1) if phase.learning else returns
        self.body = search.stepped(self.body, self.generation, scores)

    def prepare(self, evaluator: Evaluator, latest: Array | None) -> None:
        """Give an evaluator the limit on an episode's steps and, in a game, its opponents.

        The opponents are the archive of earlier champions, and any `latest` genome.
        """
        if self.max_steps:
            evaluator.cut_at(self.max_steps)
        if self.task.traits.has_rivals:
            evaluator.face(opponents_of(self, latest))

    def count(self, networks: int, steps: int, failed: Array | None, seeds: Seeds) -> None:
        """Add to the totals. The mask failed[network, episode] is on the host, if any failed."""
        self.evaluations, self.env_steps = self.evaluations + networks, self.env_steps + steps
        if self.env_steps > self.step_limit:
            raise OutOfSteps
        if self.task.traits.kind is not Kind.ENVIRONMENT or failed is None or not failed.any():
            return
        if not self.failures.episodes:
            self.note(
                f"warning: the episode with seed {first_failed_seed(failed, seeds)} gave NaN or "
                "infinity; a network that plays such an episode is dropped"
            )
        self.failures = self.failures._replace(episodes=self.failures.episodes + int(failed.sum()))

    def _warm_up(self) -> None:
        """Have random networks play, to fix the scaling of inputs and actions."""
        seed, limit = self.settings.seed, self.max_steps or _LONGEST_WARM_UP
        genomes, episodes = (2, 1) if self.plan.starts_small else (16, 2)
        networks = Operators(self.plan.layout, self.device, seed).initialise(genomes)

        def play(
            some: Population, interface: Interface, seeds: range, noise: Array | None
        ) -> Outcome:
            return self.play(some, seeds, noise, interface=interface)

        # Only a comparison of action sizes needs the returns of whole episodes.
        with self._cutting_at(None if self.plan.action_sizes else min(limit, _LONGEST_WARM_UP)):
            warm_up = WarmUp(networks, episodes, play, seed)
            found = warm_up.measure(self.interface, self.plan.action_sizes)
        self.interface, self.warmed_up = found.interface, True
        if any(phase.shaping for phase in self.plan.phases):
            self.survival_rewards = found.survival_rewards
        if found.action_size:
            self.note(
                f"small actions did better than ones that span their bounds, so the search starts "
                f"from actions of size about {found.action_size:g}"
            )

    @contextmanager
    def _cutting_at(self, steps: int | None) -> Iterator[None]:
        usual, self.max_steps = self.max_steps, steps or self.max_steps
        try:
            yield
        finally:
            self.max_steps = usual
