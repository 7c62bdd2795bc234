"""Play an environment with random actions, so that a survey can see how it behaves."""

import copy
import pickle
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from ...arrays import Array
from ...kernels.signals import LARGEST
from ...network.interface import MASK_KEY
from ...network.masks import obeying
from ..games.pettingzoo import game_layers, shown_by
from ..games.seat import steps_per_round
from ..parallel.jobs import Heartbeat
from .episodes import checked_reward, reward_terms_in
from .old_api import layers_of
from .spaces import interface_of
from .spec import Env

TRACED_STEPS = 16
NO_SEED = -1


class Step(NamedTuple):
    observation: Any  # None after the last step, where many environments give a placeholder
    reward: float
    is_truncated: bool = False


class Trial:
    """Plays an environment with random actions, and keeps statistics of what it sees."""

    def __init__(self, env: Env, picture_size: int | None, heartbeat: Heartbeat) -> None:
        self.env, self._heartbeat = env, heartbeat
        self._interface = interface_of(env, picture_size=picture_size)
        self.observations: list[Any] = []  # the first few non-final observations
        self.step_seconds: list[float] = []
        self.longest = 0  # steps in the longest episode that has ended
        self.masks = self.full_masks = 0  # counts of all masks, and of those that fix the action
        self.reward_terms: dict[str, float] = {}  # the latest value of each term

    def close(self) -> None:
        self._heartbeat.calling(NO_SEED)
        self.env.close()

    def layers(self) -> list[Any]:
        """Return the wrappers from the outside in, and last the environment itself."""
        of_game = game_layers(self.env)[::-1]
        return of_game or layers_of(getattr(self.env, "surveyed_vector", self.env))

    def episode(self, seed: int, is_bold: bool = False, after_resets: int = 0) -> Iterator[Step]:
        """Yield the reset and then each step.

        Continuous actions are standard normal draws, clipped to their bounds. With `is_bold`, they
        are scaled to span the bounds.
        """
        for _ in range(after_resets + 1):
            self._heartbeat.calling(seed)
            observation, info = self.env.reset(seed=seed)
        random, step = np.random.default_rng([seed, is_bold]), Step(observation, 0)
        first = len(self.step_seconds)
        while step.observation is not None:
            if len(self.observations) <= TRACED_STEPS:
                self.observations.append(copy.deepcopy(step.observation))
            yield step
            self._heartbeat.calling(seed)
            action, began = self._action(random, info, is_bold), time.perf_counter()
            observation, reward, terminated, truncated, info = self.env.step(action)
            self.step_seconds.append(time.perf_counter() - began)
            self.reward_terms |= reward_terms_in(info)
            seen = None if terminated or truncated else observation
            step = Step(seen, checked_reward(reward), bool(truncated))
        self.longest = max(self.longest, len(self.step_seconds) - first)
        yield step

    def trace(self, seed: int = 0, after_resets: int = 0, steps: int = TRACED_STEPS) -> Array:
        """Return the beginning of an episode as [step, entry]."""
        episode, count = self.episode(seed, False, after_resets), steps * steps_per_round(self.env)
        return np.array(list(map(self.row, islice(episode, count + 1))))

    def repeats(self, steps: int = TRACED_STEPS) -> Iterator[Array]:
        """Yield traces of one seed, again and again, until the environment runs out of data."""
        yield self.trace(steps=steps)
        with suppress(Exception):
            while True:
                yield self.trace(steps=steps)

    def row(self, step: Step) -> Array:
        """Return a step's observation, followed by its reward."""
        row: Any = np.zeros(self._interface.inputs + 1)
        if step.observation is not None:
            self._interface.observations.encode(step.observation, row[:-1])
        row[-1] = step.reward
        return np.asarray(row)

    def _action(self, random: np.random.Generator, info: Any, is_bold: bool) -> Any:
        row: list[Any] = []
        space, first = self._interface.actions, 0
        draws, mask = random.standard_normal(space.width), (info or {}).get(MASK_KEY)
        if mask is not None:
            forbidden = space.forbidden(mask)
            self.masks, draws = self.masks + 1, obeying(draws, forbidden)
            self.full_masks += bool(forbidden.all())
        for choices, low, high in space.heads:
            if choices:
                row.append(draws[first : first + choices].argmax())
            elif is_bold and high - low < LARGEST:
                row.append(low + (high - low) * min(max((1 + draws[first]) / 2, 0), 1))
            else:
                row.append(min(max(draws[first], low), high))
            first += max(choices, 1)
        return space.decode(np.array(row, np.float32))


def is_same(one: Array, other: Array) -> bool:
    return np.array_equal(one, other, equal_nan=True)


def recorded_steps(layer: Any) -> list[bytes]:
    """Patch a layer's `step` to log each observation and reward, and return the log."""
    steps, step = [], layer.step

    def recording(action: Any) -> Any:
        stepped = step(action)
        if (shown := shown_by(layer, stepped)) is not None:
            steps.append(pickle.dumps(shown))
        return stepped

    layer.step = recording
    return steps
