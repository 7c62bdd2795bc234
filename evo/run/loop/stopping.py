"""Whether a phase or a run is over. The history holds all that this depends on."""

import math

from ..config.plan import Plateau, Stopping
from ..records import Record, Score

_MARGIN = 2  # standard errors


def has_plateaued(plateau: Plateau, history: list[Record], since: int, validation: Score) -> bool:
    """Only the generations after the first `since` count."""
    if len(history) - since <= plateau.generations:
        return False
    latest = history[-1].validation
    gain = latest - history[-1 - plateau.generations].validation
    noise = plateau.standard_errors * validation.standard_error
    return gain <= max(noise, plateau.progress_share * (latest - history[0].validation))


def clears(target: float, validation: Score, test_episodes: int) -> bool:
    """Whether the test, with its own noise, should not fall below the target."""
    noise = math.sqrt(1 / validation.episodes + 1 / test_episodes)
    return validation.score - _MARGIN * validation.deviation * noise >= target


def spent_budget(
    stopping: Stopping, history: list[Record], since: int, validation: Score
) -> str | None:
    """The name of the setting that has run out, if any."""
    at_target = stopping.target is not None and validation.score >= stopping.target
    plateau = stopping.plateau_at_target if at_target else stopping.plateau
    if plateau and has_plateaued(plateau, history, since, validation):
        return "patience"
    if stopping.generations is not None and history[-1].generation >= stopping.generations:
        return "generations"
    if stopping.seconds is not None and history[-1].seconds >= stopping.seconds:
        return "time_limit"
    return None


def seconds_left(stopping: Stopping, history: list[Record]) -> float | None:
    """At most, going by the recent pace. Only a budget makes it knowable."""
    latest, estimates = history[-1], []
    if stopping.seconds is not None:
        estimates.append(max(0, stopping.seconds - latest.seconds))
    if stopping.generations is not None and len(history) > 1:
        recent = history[-10:]
        pace = (latest.seconds - recent[0].seconds) / (len(recent) - 1)
        estimates.append(pace * (stopping.generations - latest.generation))
    return min(estimates, default=None)
