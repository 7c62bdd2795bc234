"""Train learners for a generation: collect steps and update, again and again.

A training is a job that holds all that it needs, so a cluster's worker can run it.
"""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..errors import EvoError
from ..kernels.device import Device, Outcome
from ..kernels.draws import stream
from ..kernels.transitions import Transitions
from ..network.interface import Interface
from ..network.layout import Layout
from ..network.population import Population
from ..storage import Arrays, under, within
from ..tasks.compiled.goals import Goal
from ..tasks.task import Evaluator, OutOfTime, played
from .episodes import transitions_of
from .hyperparameters import Hyperparameters
from .learners import Learners
from .ppo import Update

_MOST_RECORDED_VALUES = 2**27
# If a smaller share of the inputs is ever nonzero in a batch, the update skips the other inputs.
_FEW_INPUTS = 1 / 2


@dataclass
class Played:
    """The steps that a training took, and the seed and return of each whole episode."""

    steps: int = 0
    seeds: list[int] = field(default_factory=list)
    returns: list[float] = field(default_factory=list)


class Trained(NamedTuple):
    """The learners after a training."""

    state: Arrays
    played: Played


@dataclass(frozen=True)
class Training:
    """A job that runs PPO on some learners, until it has done its `iterations` or its `steps`."""

    state: Arrays
    layout: Layout
    interface: Interface
    hyperparameters: Hyperparameters
    seeds: range  # from which episodes are drawn
    max_steps: int  # of an episode
    key: int  # the key of the random number streams
    first: int  # the index of this job's first learner among all the learners
    iterations: int | None
    steps: float  # environment steps per learner, after which the training ends
    deadline: float  # by time.time
    aims: Goal | None = None  # one for each seed, if the learners observe a target behaviour

    def __call__(self, evaluator: Evaluator, device: Device) -> Trained | None:
        """Train, and return the new state, or None if the deadline comes first."""
        state = {name: device.xp.asarray(array).copy() for name, array in self.state.items()}
        learners = Learners(state, self.layout, self.interface, device, self.hyperparameters)
        evaluator = evaluator.aiming(self.aims, self.interface) if self.aims else evaluator
        try:
            with learners.narrowed() as narrow:
                played = _Trainer(self, narrow, evaluator).run()
        except OutOfTime:
            return None
        return Trained(state, played)


class _Trainer:
    """The loop of one `Training`, which changes the learners' state in place."""

    def __init__(self, job: Training, learners: Learners, evaluator: Evaluator) -> None:
        self._job, self._learners, self._evaluator = job, learners, evaluator
        self._device, self._state, self._played = learners.device, learners.state, Played()
        # The learners of one batch take their steps together, and so have the same counts.
        self._steps, self._updates = self._device.to_host(self._state["counts"])[0].tolist()
        self._head_starts = self._device.to_host(self._state["head_start"])
        self._factors = self._device.to_host(self._state["factors"])

    def run(self) -> Played:
        job, until, done = self._job, self._steps + self._job.steps, 0
        total = np.zeros_like(self._state["actor"])
        while not done or (done < (job.iterations or math.inf) and self._steps < until):
            if time.time() > job.deadline:
                raise OutOfTime
            self._iterate(stream(job.key, "iteration", done))
            total, done = total + self._learners.networks().genes, done + 1
        self._state["counts"][:, 0], self._state["counts"][:, 1] = self._steps, self._updates
        self._state["average"] = total / np.float32(done)
        return self._played

    def _iterate(self, key: np.uint64) -> None:
        """Run one iteration of PPO: collect a batch, standardise its inputs, and update on it."""
        learners, state, hyperparameters = self._learners, self._state, self._job.hyperparameters
        networks = learners.networks(not self._steps)
        wanted = hyperparameters.iteration_steps(self._steps)
        collect = self._step_environments if hyperparameters.environments else self._play_episodes
        batch, steps = collect(networks, wanted, key)

        inputs, outputs = (each.reshape(*each.shape[:2], -1) for each in batch[:2])
        if not self._steps:
            learners.calibrate(inputs, outputs)
        moments, (centres, gains) = learners.moments_of(inputs), learners.scaling()
        inputs -= centres[..., None]
        inputs *= gains[..., None]
        scheduled = hyperparameters.at(self._steps + self._head_starts, self._factors)
        with self._without_unseen_inputs(batch) as (narrow, batch):
            random = np.random.default_rng(key)
            update = Update(narrow, batch, hyperparameters, scheduled, self._updates, random)
            self._updates = update.run()
        self._steps += steps
        state["input_moments"] += steps / self._steps * (moments - state["input_moments"])

    @contextmanager
    def _without_unseen_inputs(self, batch: Transitions) -> Iterator[tuple[Learners, Transitions]]:
        """Leave out one-hot inputs that have never been on, since their links get no gradient."""
        learners, is_seen = self._learners, np.ones(1, bool)
        if learners.layout.layers and not self._job.hyperparameters.environments:
            is_seen = self._device.to_host((batch.inputs != 0).any(axis=(0, 2, 3)))
            is_seen[len(is_seen) - learners.memory :] = True
        if not 0 < is_seen.mean() < _FEW_INPUTS:
            yield learners, batch
            return
        places = self._device.xp.asarray(np.flatnonzero(is_seen))
        with learners.narrowed(is_seen) as narrow:
            yield narrow, batch._replace(inputs=np.take(batch.inputs, places, axis=1))

    def _step_environments(
        self, networks: Population, steps: int, key: np.uint64
    ) -> tuple[Transitions, int]:
        """Step compiled environments on from where they were. Return the batch and its steps."""
        job, state, environments = self._job, self._state, self._job.hyperparameters.environments
        assert environments
        times = -(-steps // environments)
        noise = self._noise((times + 1) * environments, key)
        noise = noise.reshape(*noise.shape[:2], times + 1, environments)
        given = job.seeds, noise, within("open", state), stream(int(key), "starts"), job.first
        batch, still_open = self._evaluator.collect(networks, job.interface, *given)
        state |= under("open", still_open)
        if batch.inputs.shape[1] < (observed := self._learners.critic_layout.inputs):
            raise EvoError(
                "the task now gives its critics fewer privileged numbers than they learnt from; "
                "restore those, or start a new run --from this one"
            )
        batch = batch._replace(inputs=self._device.xp.ascontiguousarray(batch.inputs[:, :observed]))
        self._played.steps += len(networks) * times * environments
        return batch, times * environments

    def _play_episodes(
        self, network: Population, steps: int, key: np.uint64
    ) -> tuple[Transitions, int]:
        """Play whole episodes with one learner, and return the batch and its steps."""
        job, layout, state, device = self._job, network.layout, self._state, self._device
        known = device.to_host(state["lengths"])[0] if "lengths" in state else [job.max_steps] * 2
        recorded = 1 + int(min(job.max_steps, 2 * known[1] + 16))
        most = _MOST_RECORDED_VALUES // (recorded * (layout.inputs + layout.outputs))
        count = max(2, min(max(job.hyperparameters.fewest_episodes, round(steps / known[0])), most))
        places = np.random.default_rng([int(key), job.first]).choice(len(job.seeds), count)
        seeds = [job.seeds[place] for place in places.tolist()]
        noise = device.to_host(self._noise(count * recorded, key))[0].T
        noise = np.ascontiguousarray(noise).reshape(count, recorded, -1)

        outcome = played(self._evaluator.play, network, job.interface, seeds, noise)
        outcome = Outcome(*(device.to_host(array)[0] for array in outcome))
        lengths = np.maximum(outcome.steps, 1)
        state["lengths"] = device.xp.asarray(np.array([[lengths.mean(), lengths.max()]]))
        self._played.steps += int(outcome.steps.sum())
        self._played.seeds += seeds
        self._played.returns += outcome.returns.tolist()
        return transitions_of(outcome, noise, network), int(lengths.sum())

    def _noise(self, samples: int, key: np.uint64) -> Array:
        given = self._job.layout.outputs, samples, key, self._job.first
        return self._learners.distribution.noise(self._state["log_std"], *given)
