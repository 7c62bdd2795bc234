"""The rules that end a phase or a run. They depend only on the history and the champion."""

import math
from typing import NamedTuple

import numpy as np

from ..config.plan import Plateau, Stopping
from ..records import Record, Score

_MARGIN = 2  # standard errors
_FAR_LARGER = 1000


class Progress(NamedTuple):
    """The scores that tell whether a search has stalled."""

    history: list[Record]
    first: int  # the index of the first record since the task last changed
    since: int  # the index of the first record that counts towards a plateau
    validation: Score  # the champion's


def has_plateaued(plateau: Plateau, progress: Progress) -> bool:
    """Return whether the champion has gained too little lately, or the phase has run its length."""
    history, first, since, validation = progress
    if len(history) - since >= (plateau.most_generations or math.inf):
        return True
    if history and history[-1].env_steps >= (plateau.most_steps or math.inf):
        return True
    generations = max(plateau.generations, int(plateau.span * (len(history) - since)))
    if len(history) - since <= generations or history[-1].env_steps < plateau.fewest_steps:
        return False
    latest = history[-1].validation
    gain = latest - history[-1 - generations].validation
    if gain <= plateau.standard_errors * validation.standard_error:
        return True
    if gain > plateau.progress_share * (latest - history[first].validation):
        return False  # a shortcut that avoids scanning the history
    return gain <= plateau.progress_share * _ordinary_gain(history[first:])


def _ordinary_gain(history: list[Record]) -> float:
    """Return the total gain in validation score, without the jump from escaping a large penalty.

    Such a jump may have any size, and would dwarf later gains. So the largest single gain is left
    out, as are scores whose magnitude is over `_FAR_LARGER` times the latest score's.
    """
    scores = np.array([record.validation for record in history])
    gains = np.diff(scores[np.abs(scores) <= _FAR_LARGER * abs(scores[-1])])
    return float(gains.sum() - gains.max(initial=0))


def clears(target: float, validation: Score, test_episodes: int) -> bool:
    """Return whether a validation is so far above the target that the test should reach it too."""
    noise = math.sqrt(1 / validation.episodes + 1 / test_episodes)
    return validation.score - _MARGIN * validation.deviation * noise >= target


def spent_budget(stopping: Stopping, progress: Progress) -> str | None:
    """Return the name of the setting that has run out, if any."""
    history, validation = progress.history, progress.validation
    at_target = stopping.target is not None and validation.score >= stopping.target
    plateau = stopping.plateau_at_target if at_target else stopping.plateau
    if plateau and has_plateaued(plateau, progress):
        return "patience"
    if stopping.generations is not None and history[-1].generation >= stopping.generations:
        return "generations"
    latest, before = history[-1].env_steps, history[-2].env_steps if len(history) > 1 else 0
    if stopping.steps is not None and latest + (latest - before) > stopping.steps:
        return "steps"  # another generation like the last would not fit
    return None


def seconds_left(stopping: Stopping, history: list[Record]) -> float | None:
    """Estimate the most seconds that the run has left, if a budget bounds them."""
    latest, estimates = history[-1], []
    if stopping.seconds is not None:
        estimates.append(max(0, stopping.seconds - latest.seconds))
    if stopping.steps is not None and latest.env_steps:
        estimates.append(max(0, stopping.steps / latest.env_steps - 1) * latest.seconds)
    if stopping.generations is not None and len(history) > 1:
        recent = history[-10:]
        pace = (latest.seconds - recent[0].seconds) / (len(recent) - 1)
        estimates.append(pace * (stopping.generations - latest.generation))
    return min(estimates, default=None)
