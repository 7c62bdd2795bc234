"""A first look at an environment: its lengths, its wrappers, and what a reset leaves behind.

A survey is taken in a worker, where a hang or a crash is caught.
"""

import itertools
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...arrays import Array
from ..parallel.jobs import Heartbeat
from ..settings import TaskSettings
from ..task import LONGEST_EPISODE
from .episodes import GymnasiumScorer
from .spec import Env, time_limit
from .trial import NO_SEED, TRACED_STEPS, Step, Trial, is_same, recorded_steps

PATIENCE = 10  # seconds, after which an open-ended part of the survey gives up
_REPEATS = 8
_USUAL_CYCLE, _LONGEST_CYCLE, _USED_OF_ENDLESS = 2**11, 2**16, 256
_COMPARED_SEEDS, _COMPARED_STEPS = 4, 200  # either is enough to tell that a length is fixed
_IDLE_EPISODES, _IDLE_STEPS = 4, 10_000  # both are needed to tell that actions do nothing
_SLOW_SECONDS = 0.004  # a step
_WIDELY = 0.2  # of the range of an entry

NewTrial = Callable[[], closing[Trial]]


@dataclass
class Survey:
    """The findings from trial episodes of an environment."""

    observations: Sequence[Any] = ()  # some that an action followed, as they came
    has_mask: bool = False
    reward_terms: tuple[str, ...] = ()  # the names of the terms
    step_seconds: float = 0
    is_on_gpu: bool = False  # its observations are arrays on a GPU
    time_limit: int | None = None  # as its wrappers declare it
    length: int | None = None  # of the longest episode, if it ends itself whatever is played
    usual_length: int | None = None  # of the longest trial episode, where there is no time limit
    ignores_actions: bool = False
    masks_hold_all: bool = False  # in a long trial, no mask left an output free
    learning_wrapper: str | None = None  # the name of one that learns from what it has seen
    cycle: int = 1  # it moves on at each reset, through so many places
    is_endless: bool = False  # it has more places than `cycle`
    runs_out: bool = False  # a reset fails after the last place

    @property
    def is_slow(self) -> bool:
        """True if further trials would take long."""
        return self.step_seconds > _SLOW_SECONDS


def patience_of(settings: TaskSettings) -> float:
    """Return the seconds after which an open-ended part of a survey gives up."""
    return min(PATIENCE, (settings.time_limit or math.inf) / 4)


def survey_in_worker(patience: float, scorer: GymnasiumScorer, heartbeat: Heartbeat) -> Survey:
    spec = scorer.spec
    return survey(spec.make, spec.max_steps, spec.picture_size, patience, heartbeat)


def survey(
    make: Callable[[], Env],
    max_steps: int | None,
    picture_size: int | None,
    patience: float,
    heartbeat: Heartbeat,
) -> Survey:
    """Try new environments from `make`, and return what they show.

    An exception only ends a part of the survey: the run meets it again, and reports it with its
    seed.
    """
    found = Survey()
    traces: list[Array] = []

    def new() -> closing[Trial]:
        heartbeat.calling(NO_SEED)
        return closing(Trial(make(), picture_size, heartbeat))

    with suppress(Exception, SystemExit), new() as trial:
        found.observations, found.time_limit = trial.observations, time_limit(trial.env)
        normalisers = (w for w in trial.layers() if getattr(w, "update_running_mean", False))
        found.learning_wrapper = next((type(each).__name__ for each in normalisers), None)
        traces = list(itertools.islice(trial.repeats(), _REPEATS))
        found.has_mask, found.step_seconds = trial.masks > 0, float(np.median(trial.step_seconds))
        found.reward_terms = tuple(trial.reward_terms)
        limit = max_steps or found.time_limit
        if not limit:
            found.length = _fixed_length(trial, time.perf_counter() + patience)
            found.usual_length = trial.longest or None
        found.ignores_actions = _ignores_actions(trial, limit or found.length, patience / 4)
        found.masks_hold_all = trial.full_masks == trial.masks >= _IDLE_STEPS
    if not found.learning_wrapper:
        with suppress(Exception, SystemExit):
            _explain_changes(found, traces, new, patience)
    return found


def _fixed_length(trial: Trial, deadline: float) -> int | None:
    """Return the length of the longest trial episode, unless the actions decide when one ends."""

    def is_late() -> bool:
        return time.perf_counter() > deadline

    def played(seed: int, is_bold: bool, most: int) -> tuple[int | None, bool]:
        for steps, step in enumerate(trial.episode(seed, is_bold)):
            if step.observation is None:
                return steps, step.is_truncated
            if steps == most or is_late():
                break
        return None, False

    lengths: list[int] = []
    while len(lengths) < _COMPARED_SEEDS and sum(lengths) < _COMPARED_STEPS:
        steps, is_truncated = played(len(lengths), False, LONGEST_EPISODE)
        if not steps:
            return max(lengths, default=None) if is_late() else None
        is_fixed = is_truncated or played(len(lengths), True, steps)[0] == steps
        if not (is_fixed or is_late()):
            return None
        lengths.append(steps)
    return max(lengths)


def _ignores_actions(trial: Trial, limit: int | None, patience: float) -> bool:
    """Return whether many episodes go the same under other actions. Most differ within a step."""
    deadline, total = time.perf_counter() + patience, 0

    def rows(seed: int, is_bold: bool, steps: int) -> Iterator[bytes]:
        played: Iterator[Step] = itertools.islice(trial.episode(seed, is_bold), steps + 1)
        for step in itertools.takewhile(lambda _: time.perf_counter() < deadline, played):
            yield trial.row(step).tobytes()

    for seed in itertools.count():
        steps = min(limit or _IDLE_STEPS, {0: 2, 1: TRACED_STEPS}.get(seed, LONGEST_EPISODE))
        one, other = (list(map(hash, rows(seed, is_bold, steps))) for is_bold in (False, True))
        if one != other or time.perf_counter() > deadline:
            return False
        total += len(one)
        if seed > _IDLE_EPISODES and total >= _IDLE_STEPS:
            break
    return True


def _explain_changes(found: Survey, traces: list[Array], new: NewTrial, patience: float) -> None:
    """Find why one seed gave several traces: a wrapper that learns, or resets that move on."""
    changed = [number for number, trace in enumerate(traces) if not is_same(trace, traces[0])]
    if not changed:
        return
    with new() as trial:
        if not is_same(trial.trace(), traces[0]):
            return  # it is not reproducible, so nothing can be told
    with new() as one, new() as other:
        found.learning_wrapper = _wrapper_that_learns(one, other)
    if found.learning_wrapper or not _differ_widely(traces):
        return
    with new() as trial:
        if not is_same(trial.trace(after_resets=changed[0]), traces[changed[0]]):
            return
    with new() as trial:
        _count_places(found, trial, _telling_steps(traces), time.perf_counter() + patience)


def _wrapper_that_learns(one: Trial, other: Trial) -> str | None:
    """Name the innermost wrapper that, after other pasts, gives another output for the same input.

    Only the last step counts, since a wrapper that merely delays things differs at first.
    """
    steps = []
    for seed, trial in enumerate((one, other), 1):
        trial.trace(seed)
        layers = trial.layers()[::-1]
        steps.append([recorded_steps(layer) for layer in layers])
        trial.trace()
    inner, *wrapped = zip(layers, *steps, strict=True)
    if inner[1] != inner[2]:
        return None
    return next((type(layer).__name__ for layer, a, b in wrapped if a[-1:] != b[-1:]), None)


def _telling_steps(traces: list[Array]) -> int:
    """Return the fewest steps that tell these traces apart as well as all their steps do."""

    def kinds(steps: int) -> int:
        return len({trace[: steps + 1].tobytes() for trace in traces})

    is_all_different = kinds(TRACED_STEPS) == len(traces)
    enough = (steps for steps in range(TRACED_STEPS) if kinds(steps) == len(traces))
    return next(enough, TRACED_STEPS) if is_all_different else TRACED_STEPS


def _count_places(found: Survey, trial: Trial, steps: int, deadline: float) -> None:
    seen: list[int] = []
    for trace in trial.repeats(steps):
        seen.append(hash(trace.tobytes()))
        if len(seen) > _REPEATS and seen[-_REPEATS:] == seen[:_REPEATS]:
            found.cycle = len(seen) - _REPEATS
            return
        most = _LONGEST_CYCLE if time.perf_counter() < deadline else _USUAL_CYCLE
        if len(seen) >= most + _REPEATS:
            found.cycle, found.is_endless = _USED_OF_ENDLESS, True
            return
    found.cycle, found.runs_out = len(seen), True


def _differ_widely(traces: list[Array]) -> bool:
    """Return whether traces differ as days of data do, and not by a simulator's leftover state."""
    if len({len(trace) for trace in traces}) > 1:
        return True
    between, overall = np.ptp(traces, axis=0).mean(axis=0), np.ptp(traces, axis=(0, 1))
    return bool((between > _WIDELY * overall).any())
