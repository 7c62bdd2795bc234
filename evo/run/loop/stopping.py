"""When a run ends."""

import math
from collections.abc import Callable

from ..config.settings import Settings
from ..records import Record, Score

_STANDARD_ERRORS = 2


def has_stalled(
    history: list[Record], since: int, patience: int, noise: float, share: float
) -> bool:
    """A gain counts if it stands out from the noise, and is a share of the progress so far."""
    if len(history) - since <= patience:
        return False
    latest = history[-1].validation
    gain, progress = latest - history[-1 - patience].validation, latest - history[0].validation
    return gain <= max(noise, progress * share)


class Stopping:
    """Reads the history as it grows, and holds nothing that the history does not."""

    def __init__(self, settings: Settings, threshold: float | None, patience: int) -> None:
        self.settings = settings
        usual = None if settings.strategy_class.leaves_front else threshold
        self.target = usual if settings.stop_at is None else settings.stop_at
        finite = (bar for bar in (self.target, threshold) if bar is not None and math.isfinite(bar))
        self.threshold = next(map(float, finite), None)  # what "solved" means
        # Whoever sets a budget, or asks never to stop early, expects the run to go on.
        open_ended = not (settings.generations or settings.time_limit or self.target == math.inf)
        self.patience = settings.patience or (patience if open_ended else None)

    def reason(
        self, history: list[Record], validation: Score, standing: Callable[[], Score], since: int
    ) -> str | None:
        """Patience is counted from the generation `since`."""
        latest, settings = history[-1], self.settings
        if (
            self.target is not None
            and self.target < math.inf
            and self._lower_bound(standing()) >= self.target
        ):
            return "threshold"
        patience = self.patience
        if patience and not settings.patience and self._reached(validation):
            patience = max(patience // 4, 2)  # the margin may lie beyond the best possible score
        if patience and has_stalled(
            history, since, patience, validation.standard_error / 4, 1 / 1000
        ):
            return "patience"
        if settings.generations and latest.generation >= settings.generations:
            return "generations"
        if settings.time_limit and latest.seconds >= settings.time_limit:
            return "time_limit"
        return None

    def seconds_left(self, history: list[Record]) -> float | None:
        """At most, going by the recent pace. Only a budget makes it knowable."""
        latest, settings, estimates = history[-1], self.settings, []
        if settings.time_limit:
            estimates.append(max(0, settings.time_limit - latest.seconds))
        if settings.generations and len(history) > 1:
            recent = history[-10:]
            pace = (latest.seconds - recent[0].seconds) / (len(recent) - 1)
            estimates.append(pace * (settings.generations - latest.generation))
        return min(estimates, default=None)

    def _reached(self, validation: Score) -> bool:
        return self.target is not None and validation.score >= self.target

    def _lower_bound(self, validation: Score) -> float:
        """A score that the held-out episodes, with their own noise, should not fall below."""
        noise = math.sqrt(1 / validation.episodes + 1 / self.settings.test_episodes)
        return validation.score - _STANDARD_ERRORS * validation.deviation * noise
