"""A first look at an environment. It is taken in a worker, where a hang or a crash is caught."""

import copy
import itertools
import pickle
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np

from ...arrays import Array
from ..parallel.jobs import Heartbeat
from .episodes import GymnasiumScorer, checked_reward
from .spaces import interface_of
from .spec import EnvironmentSpec

_STEPS, _REPEATS = 16, 8
_LONGEST_CYCLE, _USED_OF_ENDLESS = 2048, 256
_NO_SEED = -1
_SLOW_SECONDS = 0.004  # a step
_WIDELY = 0.2  # of the range of an entry


@dataclass
class Survey:
    observations: Sequence[Any] = ()  # some, as they came
    learning_wrapper: str | None = None  # the name of one that learns from what it has seen
    cycle: int = 1  # it moves on at each reset, through so many places
    is_endless: bool = False  # it has more places than `cycle`
    is_slow: bool = False  # so that further trials would take long


def survey(scorer: GymnasiumScorer, heartbeat: Heartbeat) -> Survey:
    """An exception only ends the survey: the run meets it again, and reports it with its seed."""
    found = Survey()

    def new() -> closing[_Trial]:
        return closing(_Trial(scorer.spec, heartbeat))

    with suppress(Exception, SystemExit):
        with new() as trial:
            found.learning_wrapper = trial.normaliser()
            traces = list(itertools.islice(trial.repeats(), _REPEATS))
        found.observations = trial.observations
        found.is_slow = bool(np.median(trial.step_seconds) > _SLOW_SECONDS)
        changed = [n for n, trace in enumerate(traces) if not _same(trace, traces[0])]
        if found.learning_wrapper or not changed:
            return found
        with new() as trial:
            if not _same(trial.trace(), traces[0]):
                return found  # it is not reproducible, so nothing can be told
        with new() as one, new() as other:
            found.learning_wrapper = _wrapper_that_learns(one, other)
        if not found.learning_wrapper and _differ_widely(traces):
            with new() as trial:
                moves_on = _same(trial.trace(after_resets=changed[0]), traces[changed[0]])
            if moves_on:
                with new() as trial:
                    found.cycle, found.is_endless = _cycle(trial)
    return found


class _Trial:
    """A new environment, played with random actions that pay no heed to what it shows."""

    def __init__(self, spec: EnvironmentSpec, heartbeat: Heartbeat) -> None:
        self._heartbeat = heartbeat
        heartbeat.calling(_NO_SEED)
        self.env = spec.make()
        self._interface = interface_of(self.env, picture_size=spec.picture_size)
        self.observations: list[Any] = []  # the first few
        self.step_seconds: list[float] = []

    def close(self) -> None:
        self._heartbeat.calling(_NO_SEED)
        self.env.close()

    def wrappers(self) -> Iterator[Any]:
        env = self.env
        while isinstance(env, gymnasium.Wrapper):
            yield env
            env = env.env

    def normaliser(self) -> str | None:
        """Gymnasium's own say whether they learn."""
        found = (each for each in self.wrappers() if getattr(each, "update_running_mean", False))
        return next((type(each).__name__ for each in found), None)

    def trace(self, seed: int = 0, after_resets: int = 0) -> Array:
        """[step, entry] of an episode's beginning: each observation, and then the reward."""
        for _ in range(after_resets + 1):
            self._heartbeat.calling(seed)
            observation, info = self.env.reset(seed=seed)
        random, rows = np.random.default_rng(seed), [self._row(observation, 0)]
        for _ in range(_STEPS):
            self._heartbeat.calling(seed)
            action, began = self._action(random, info), time.perf_counter()
            observation, reward, *ends, info = self.env.step(action)
            self.step_seconds.append(time.perf_counter() - began)
            rows.append(self._row(observation, reward))
            if any(ends):
                break
        return np.array(rows)

    def repeats(self) -> Iterator[Array]:
        """Traces of one seed, again and again, until the environment runs out of data."""
        yield self.trace()
        with suppress(Exception):
            while True:
                yield self.trace()

    def _row(self, observation: Any, reward: Any) -> Array:
        row: Any = np.full(self._interface.inputs + 1, checked_reward(reward))
        self._interface.observations.encode(observation, row[:-1])
        if len(self.observations) <= _STEPS:
            self.observations.append(copy.deepcopy(observation))
        return np.asarray(row)

    def _action(self, random: np.random.Generator, info: Any) -> Any:
        space, row, first = self._interface.actions, [], 0
        draws = random.standard_normal(space.width)
        allowed = np.where(space.forbidden((info or {}).get("action_mask")), -np.inf, draws)
        for choices, low, high in space.heads:
            scores = allowed[first : first + choices]
            row.append(scores.argmax() if choices else np.clip(draws[first], low, high))
            first += max(choices, 1)
        return space.decode(np.array(row, np.float32))


def _wrapper_that_learns(one: _Trial, other: _Trial) -> str | None:
    """After other pasts, the innermost wrapper whose last step differs, though its input is alike.

    Only the last step counts, since a wrapper that merely delays things differs at first.
    """
    steps = []
    for seed, trial in enumerate((one, other), 1):
        trial.trace(seed)
        layers = [*trial.wrappers(), trial.env.unwrapped][::-1]
        steps.append([_recorded_steps(layer) for layer in layers])
        trial.trace()
    inner, *wrapped = zip(layers, *steps, strict=True)
    if inner[1] != inner[2]:
        return None
    return next((type(layer).__name__ for layer, a, b in wrapped if a[-1:] != b[-1:]), None)


def _recorded_steps(layer: Any) -> list[bytes]:
    """A list that grows by the observation and the reward of each step that this layer takes."""
    steps, step = [], layer.step

    def recording(action: Any) -> Any:
        stepped = step(action)
        steps.append(pickle.dumps(stepped[:2]))
        return stepped

    layer.step = recording
    return steps


def _cycle(trial: _Trial) -> tuple[int, bool]:
    """How many places it goes through, and whether there are still more."""
    seen: list[int] = []
    for trace in itertools.islice(trial.repeats(), _LONGEST_CYCLE + _REPEATS):
        seen.append(hash(trace.tobytes()))
        if len(seen) > _REPEATS and seen[-_REPEATS:] == seen[:_REPEATS]:
            return len(seen) - _REPEATS, False
    is_endless = len(seen) > _LONGEST_CYCLE
    return _USED_OF_ENDLESS if is_endless else len(seen), is_endless


def _differ_widely(traces: list[Array]) -> bool:
    """As other days of data do. What a physics engine fails to clear changes an episode little."""
    if len({len(trace) for trace in traces}) > 1:
        return True
    between, overall = np.ptp(traces, axis=0).mean(axis=0), np.ptp(traces, axis=(0, 1))
    return bool((between > _WIDELY * overall).any())


def _same(one: Array, other: Array) -> bool:
    return np.array_equal(one, other, equal_nan=True)
