"""The one loop. Every generation of every search is: vary, improve, score, select, validate."""

import copy
from dataclasses import replace
from typing import Any, Self

from ...arrays import Array
from ...network.policy import Policy
from ...network.population import Population
from ...storage import Arrays
from ..config.plan import Phase
from ..records import Record
from .judge import Judge
from .methods.method import Generation, Method
from .stopping import Progress, clears, has_plateaued, spent_budget


class Evolution:
    """A run's state between two generations.

    The `judge` holds the champion and the counters. The `state` holds all that the current phase's
    method knows, such as its parents or its learners.
    """

    def __init__(self, judge: Judge[Any], methods: list[Method]) -> None:
        self.judge, self._methods = judge, methods
        self.plan, self.settings = judge.plan, judge.settings
        self.task, self.device = judge.task, judge.device
        self.phase_starts: tuple[int, ...] = (0,)  # the generations done before each phase began
        self.state: Arrays = {}  # replaced and never changed, so that snapshots can share it
        self.inherited: Policy | None = None  # an earlier run's champion, until it is validated
        self.archive: Arrays = {}  # for MAP-Elites: archive.csv's columns, measured at the end

    @property
    def method(self) -> Method:
        return self._methods[len(self.phase_starts) - 1]

    @property
    def phase(self) -> Phase:
        return self.method.phase

    def snapshot(self) -> Self:
        """Return a copy that later generations leave as it is. No array is copied."""
        snapshot = copy.copy(self)
        snapshot.judge = copy.copy(self.judge)
        return snapshot

    def inherit(self, genes: Array) -> None:
        """Start from an earlier run's genomes, which are on the host, best first."""
        ancestors = Population(self.method.layout, self.device.xp.asarray(genes), self.device)
        self.state = self.method.strategy.inherit(ancestors)
        self.inherited = self.judge.policy_of(ancestors)

    def advance(self, history: list[Record]) -> Record:
        """Run one generation, and return its row of the history, but for the `seconds`."""
        judge, changed_at = self.judge, self.judge.changed_at
        judge.begin_generation(history)
        if self._is_phase_over(history):
            self._begin_next_phase(history)
        if self.inherited:
            judge.validate(judge.network_of(self.inherited))
            self.inherited = None

        method, generation = self.method, Generation(judge, history, self.state)
        method.vary(generation)  # make the population
        method.improve(generation)  # train some or all of it by gradient
        method.score(generation)  # measure its fitness on training episodes
        method.select(generation)  # keep the parents, and nominate candidates for champion
        for candidate in generation.candidates:
            judge.validate(candidate)  # on validation episodes, which choose the champion
        judge.improve_body(lambda: method.strategy.parents(generation.state), self.phase)

        self.state, self.archive = generation.state, {}
        judge.generation += 1
        # If the episode limit rose or the task proved noisy, the stored fitness is out of date.
        if judge.changed_at != changed_at:
            self.state = method.without_scores(self.state)
        validation = judge.end_generation()
        assert judge.champion
        best, upper, median, lower = generation.quartiles
        totals = judge.champion.policy.links, judge.evaluations, judge.env_steps
        return Record(judge.generation, best, upper, median, lower, validation, *totals, seconds=0)

    def notice_changed_task(self) -> bool:
        """Check on a resume whether the task was edited, and if so forget the old scores."""
        if has_changed := self.judge.notice_changed_task():
            self.state, self.archive = self.method.without_scores(self.state), {}
        return has_changed

    def reason_to_stop(self, history: list[Record]) -> str | None:
        """Return the name of the stopping rule that holds, if any."""
        if not (self.judge.champion and history):
            return None
        target, tests = self.plan.stopping.target, self.settings.test_episodes or 100
        if target is not None and clears(target, self.judge.champion_score(), tests):
            return "threshold"
        if self.phase.until or self.method.is_unfinished(self.state):  # a plateau is not the end
            return self.exhausted_budget(history)
        return spent_budget(self.plan.stopping, self._progress(history))

    def exhausted_budget(self, history: list[Record]) -> str | None:
        """Return the budget of generations, steps or time that has run out, whatever the scores."""
        budgets = replace(self.plan.stopping, plateau=None, plateau_at_target=None)
        return spent_budget(budgets, self._progress(history))

    def reported_policy(self) -> Policy:
        """Return the champion or, if no generation was finished, the search's first network."""
        if self.judge.champion:
            return self.judge.champion.policy
        return self.judge.policy_of(self.method.strategy.ask(self.state, 0).take(slice(1)))

    def _is_phase_over(self, history: list[Record]) -> bool:
        """Return whether this phase has reached its plateau. The last phase has none."""
        if not (self.phase.until and self.judge.champion) or self.method.is_unfinished(self.state):
            return False
        return has_plateaued(self.phase.until, self._progress(history))

    def _begin_next_phase(self, history: list[Record]) -> None:
        earlier = self.phase
        self.phase_starts += (len(history),)
        self.state = self.method.state_after(earlier, self.state, self.judge)
        self.judge.begin_phase(self.phase)

    def _progress(self, history: list[Record]) -> Progress:
        """Return the progress in this phase, plus the previous phase if this one continues it."""
        return self.judge.progress(history, self.phase_starts[-2 if self.phase.continues else -1])
