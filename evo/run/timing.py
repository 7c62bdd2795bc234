"""Share a time limit between the search, the test and the baselines."""

import math
import time
from dataclasses import dataclass

from ..tasks.parallel.jobs import FEWEST_TESTED
from ..tasks.task import Task
from .config.plan import Plan
from .loop.judge import AnyTask
from .records import Record

_FEWEST_BASELINE_EPISODES = 2  # one at random and one with a constant action
# The report (the test and the baselines) may overrun the time limit by this many seconds, or by
# this share of the limit if that is more.
_SLACK_SECONDS, _SLACK_SHARE = 2, 0.05
_REPORT_SECONDS = 5  # the report overruns only as far as it needs to get this many seconds
_TEST_SHARE = 0.85  # the test's share of the time that is left beyond the baselines' minimum


@dataclass(frozen=True)
class Timetable:
    """A run's deadlines, as `time.perf_counter` values, given how long its episodes take."""

    plan: Plan
    task: AnyTask
    began: float

    def search_deadline(self, history: list[Record]) -> float:
        """Return when the search must end.

        The first generation has a deadline only if the report would fit in the time limit by
        itself, but not together with that generation.
        """
        kept = max(
            self.plan.stopping.test_seconds + self._shortest_baselines(), self._shortest_report()
        )
        if not history and not self._shortest_report() <= self._limit < self._shortest_run():
            return math.inf
        return self.began + self._limit - kept

    def has_room(self, history: list[Record]) -> bool:
        """Return whether there is time for another generation.

        If a generation cannot be interrupted, as in a kernel, it must be expected to end in time.
        """
        can_be_cut = isinstance(self.task, Task) and self.task.evaluator.episode_seconds
        # The first generation's time includes start-up, so it is no estimate for the next.
        last = history[-1].seconds - history[-2].seconds if len(history) > 1 else 0
        overrun = 0 if can_be_cut else max(last - self._slack / 2, 0)
        # Use the recorded time and not the clock, so that a resumed run decides the same way.
        return self.began + history[-1].seconds + overrun < self.search_deadline(history)

    def report_deadlines(self) -> tuple[float, float]:
        """Return the test's deadline and the baselines', once the search has ended."""
        now = time.perf_counter()
        limit = max(self.began + self._limit, now)
        end = min(max(limit, now + _REPORT_SECONDS), limit + self._slack)
        spare = end - now - self._shortest_baselines()
        return now + _TEST_SHARE * spare, end

    def warning(self) -> str | None:
        """Say how long a run needs, if that is more than it has."""
        if self._shortest_run() <= self._limit + self._slack:
            return None
        return (
            f"warning: an episode takes up to about {self._seconds_for(1):.2g} s, so one "
            f"generation and the report need about {self._shortest_run():,.0f} s, which is more "
            "than the time limit; raise time_limit, or shorten the episodes"
        )

    @property
    def _limit(self) -> float:
        return self.plan.stopping.seconds or math.inf

    @property
    def _slack(self) -> float:
        return max(_SLACK_SECONDS, _SLACK_SHARE * (self.plan.stopping.seconds or 0))

    def _shortest_baselines(self) -> float:
        return _FEWEST_BASELINE_EPISODES * self._seconds_for(1)

    def _shortest_report(self) -> float:
        return self._seconds_for(FEWEST_TESTED) + self._shortest_baselines()

    def _shortest_run(self) -> float:
        is_alike = isinstance(self.task, Task) and self.task.evaluator is self.task.test_evaluator
        return self._seconds_for(self.plan.first_episodes * is_alike) + self._shortest_report()

    def _seconds_for(self, episodes: int) -> float:
        if not isinstance(self.task, Task):
            return 0
        evaluator = self.task.test_evaluator
        return math.ceil(episodes / evaluator.side_by_side) * evaluator.episode_seconds
