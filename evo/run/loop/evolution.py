"""The one loop. Every generation of every search is: vary, improve, score, select, validate."""

import copy
from dataclasses import replace
from functools import partial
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
    """A run's state between two generations. Each phase of its plan has a method."""

    def __init__(self, judge: Judge[Any], methods: list[Method]) -> None:
        self.judge, self._methods = judge, methods
        self.plan, self.settings = judge.plan, judge.settings
        self.task, self.device = judge.task, judge.device
        self.phase_starts: tuple[int, ...] = (0,)  # the generations done before each began
        self.state: Arrays = {}  # the method's, which is replaced and never changed
        self.inherited: Policy | None = None  # from an earlier run, until it has been validated
        self.archive: Arrays = {}  # the table of the state's elites, once they have been measured

    @property
    def method(self) -> Method:
        return self._methods[len(self.phase_starts) - 1]

    @property
    def phase(self) -> Phase:
        return self.method.phase

    def snapshot(self) -> Self:
        """Return the state as it is now. No array is copied."""
        snapshot = copy.copy(self)
        snapshot.judge = copy.copy(self.judge)
        return snapshot

    def inherit(self, genes: Array) -> None:
        """Start from an earlier run's genomes, which are on the host, best first."""
        ancestors = Population(self.method.layout, self.device.xp.asarray(genes), self.device)
        self.state = self.method.strategy.inherit(ancestors)
        self.inherited = self.judge.policy_of(ancestors)

    def advance(self, history: list[Record]) -> Record:
        """Run a generation. The record's `seconds` are for the caller to fill in."""
        judge, until, changed_at = self.judge, self.phase.until, self.judge.changed_at
        judge.begin_generation(history)
        may_end = judge.champion and not self.method.is_unfinished(self.state)
        if may_end and until and has_plateaued(until, self._progress(history)):
            earlier, self.phase_starts = self.phase, (*self.phase_starts, len(history))
            self.state = self.method.taken_over(self.state, earlier, judge)
            judge.begin_phase(self.phase)
        if self.inherited:
            judge.challenge(judge.network_of(self.inherited))
            self.inherited = None

        method, generation = self.method, Generation(judge, history, self.state)
        method.vary(generation)
        method.improve(generation)
        method.score(generation)
        method.select(generation)
        for candidate in generation.candidates:
            judge.challenge(candidate)
        judge.improve_body(partial(method.strategy.parents, generation.state), self.phase)

        self.state, self.archive, judge.generation = generation.state, {}, judge.generation + 1
        if judge.changed_at != changed_at:
            self.state = method.without_scores(self.state)
        score = judge.end_generation()
        assert judge.champion
        totals = judge.champion.policy.links, judge.evaluations, judge.env_steps
        best, upper, median, lower = generation.quartiles
        return Record(judge.generation, best, upper, median, lower, score, *totals, 0)

    def notice_changed_task(self) -> bool:
        """On a resume, forget the old scores if the champion now scores otherwise, and say so."""
        if has_changed := self.judge.notice_changed_task():
            self.state, self.archive = self.method.without_scores(self.state), {}
        return has_changed

    def reason_to_stop(self, history: list[Record]) -> str | None:
        if not (self.judge.champion and history):
            return None
        stopping, test_episodes = self.plan.stopping, self.settings.test_episodes or 100
        if stopping.target is not None and clears(
            stopping.target, self.judge.champion_score(), test_episodes
        ):
            return "threshold"
        if self.phase.until or self.method.is_unfinished(self.state):  # a plateau is not the end
            return self.exhausted_budget(history)
        return spent_budget(stopping, self._progress(history))

    def exhausted_budget(self, history: list[Record]) -> str | None:
        """Return the budget of generations, steps or time that has run out, whatever the scores."""
        budgets = replace(self.plan.stopping, plateau=None, plateau_at_target=None)
        return spent_budget(budgets, self._progress(history))

    def reported_policy(self) -> Policy:
        """Return the champion or, if no generation was finished, the search's first network."""
        if self.judge.champion:
            return self.judge.champion.policy
        return self.judge.policy_of(self.method.strategy.ask(self.state, 0).take(slice(1)))

    def _progress(self, history: list[Record]) -> Progress:
        assert self.judge.champion
        first = self.judge.changed_at
        since = max(first, self.phase_starts[-2 if self.phase.continues else -1])
        return Progress(history, first, since, self.judge.champion.validation)
