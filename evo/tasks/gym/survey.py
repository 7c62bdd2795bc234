"""Probe an environment for its episode lengths, its wrappers, and state that survives a reset.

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
_REPEATS = 8  # how many episodes of one seed are compared, to see whether they differ
# Counts of resets. The search for a cycle tries at least the first count, and up to the second if
# there is time. If it finds none, training uses the third count of starting points.
_USUAL_CYCLE, _LONGEST_CYCLE, _USED_OF_ENDLESS = 2**11, 2**16, 256
# An episode length counts as fixed once this many seeds, or this many steps, have shown it.
_COMPARED_SEEDS, _COMPARED_STEPS = 4, 200
# Actions count as having no effect only after both this many episodes and this many steps.
_IDLE_EPISODES, _IDLE_STEPS = 4, 10_000
_SLOW_SECONDS = 0.004  # an environment whose step takes longer counts as slow
_WIDELY = 0.2  # traces differ widely if an entry varies between them by this share of its range

NewTrial = Callable[[], closing[Trial]]


@dataclass
class Survey:
    """The findings from trial episodes of an environment."""

    observations: Sequence[Any] = ()  # a sample of raw, non-final observations
    has_mask: bool = False
    reward_terms: tuple[str, ...] = ()  # the names of the reward terms in its info
    step_seconds: float = 0
    is_on_gpu: bool = False  # its observations are arrays on a GPU
    time_limit: int | None = None  # as its wrappers declare it
    length: int | None = None  # steps in the longest episode, if the actions cannot change that
    usual_length: int | None = None  # steps in the longest trial episode, if there is no time limit
    ignores_actions: bool = False
    masks_hold_all: bool = False  # in a long trial, every action mask fixed the whole action
    learning_wrapper: str | None = None  # the name of a wrapper that adapts, such as a normaliser
    cycle: int = 1  # how many starting points successive resets go through, such as days of data
    is_endless: bool = False  # no cycle was found, so `cycle` covers only the first starting points
    runs_out: bool = False  # a reset fails after the last starting point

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

    An exception only ends that part of the survey. The run will hit it again, and report it with
    the episode's seed.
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
    """Return whether many episodes stay exactly the same when the actions are changed.

    The first episodes compared are short, since most environments differ within a step.
    """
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
    """Find why one seed gave different traces: an adaptive wrapper, or resets that advance."""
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
    """Name the innermost wrapper whose output for the same input depends on earlier episodes.

    Only the last step is compared, since a wrapper that merely delays observations or rewards also
    differs in the first steps.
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
    """Return whether traces differ greatly, as they do for different days of a data set.

    State that a simulator fails to reset causes only small differences.
    """
    if len({len(trace) for trace in traces}) > 1:
        return True
    between, overall = np.ptp(traces, axis=0).mean(axis=0), np.ptp(traces, axis=(0, 1))
    return bool((between > _WIDELY * overall).any())
