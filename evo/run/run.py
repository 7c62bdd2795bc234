"""A run: generations until a stopping rule holds, with all that matters kept in a directory."""

import math
import shlex
import time
from contextlib import suppress

from ..errors import EvoError
from ..network.policy import Policy
from ..storage import require_held, write_atomically
from ..tables.words import counted
from ..tasks.classes.evaluator import NeedsPython
from ..tasks.task import OutOfTime, Task
from ..tasks.traits import Cost, Kind
from .checking import CompiledCheck, measured_speeds
from .config.description import plan_rows
from .config.plan import Plan
from .config.settings import Settings
from .config.toml_file import as_config
from .loop.evolution import Evolution
from .loop.interruption import repeat_interrupt
from .loop.judge import AnyTask, OutOfSteps
from .loop.stopping import seconds_left
from .records import Callback, Observer, Record, Result
from .refine.archive import archive_figures, measured_archive
from .refine.front import front_of_survivors, validated_front
from .store.champion_file import described, save_champion
from .store.checkpoint import save_checkpoint
from .store.directory import RunDirectory
from .timing import Timetable

_CHECKPOINT_SECONDS = 5
_CHECKPOINT_SHARE = 0.01  # the largest share of a run's time to spend on checkpoints
_UNTRAINED = (
    "warning: no generation fitted in the time limit, so the champion is untrained; resume with a "
    "higher time_limit"
)
_IN_PYTHON = {  # by the evaluator's name
    "envpool": "stepped by EnvPool",
    "vector": "a vector environment that runs in Python",
    "batched": "a function that scores all the networks at once",
}
_CUT_SHORT = (
    "warning: the run ended before its learners had been pruned to the links allowed, so the "
    "champion may be poor; resume it with a larger budget"
)


class Run:
    """An evolution with its directory: it logs each generation, saves, and reports the result."""

    def __init__(
        self,
        evolution: Evolution,
        history: list[Record],
        directory: RunDirectory,
        observer: Observer,
        seconds_so_far: float,
    ) -> None:
        self.evolution, self.history = evolution, history
        self.directory, self.observer = directory, observer
        self._check = CompiledCheck(observer)
        evolution.judge.note = observer.note
        # What is saved is always the state between two generations, whenever the stop comes.
        self._last_whole = evolution.snapshot()
        self._began = time.perf_counter() - seconds_so_far
        self._save_at, self._saved = 0.0, self._scored_champion()

    @property
    def plan(self) -> Plan:
        return self.evolution.plan

    @property
    def settings(self) -> Settings:
        return self.evolution.settings

    @property
    def task(self) -> AnyTask:
        task: AnyTask = self.evolution.task
        return task

    @property
    def _timetable(self) -> Timetable:
        return Timetable(self.plan, self.task, self._began)

    def complete(self, callback: Callback | None) -> Result:
        self._announce()
        try:
            with self.evolution.method.search._explaining_memory():
                reason = self._evolve(callback, self._forget_stale_scores())
            self.save()
            return self._conclude(reason)
        except BaseException as error:
            if self.history or not isinstance(error, EvoError):
                self._save_what_there_is()
            if isinstance(error, KeyboardInterrupt):
                self._measure_archive_briefly()
            raise
        finally:
            self._check.close()

    def _announce(self) -> None:
        task, device = self.task, self.evolution.device
        what = task.summary if not isinstance(task, Task) else _how_it_runs(task)
        self._say("task", f"{task.name}: {what}, on {device.description}")
        for label, line in plan_rows(self.plan, len(self.evolution.phase_starts)):
            self._say(label, line)
        if task.traits.has_rivals:
            is_random = self.settings.opponent in (None, "random")
            rival = "a random player" if is_random else "the opponent that you gave"
            self._say(
                "games", f"training is against earlier champions, and the test against {rival}"
            )
        for remark in () if isinstance(task, Task) else task.remarks:
            self.observer.announce(remark)
        if device.remark:
            self.observer.note(device.remark)

    def _say(self, label: str, line: str) -> None:
        self.observer.announce(f"{label:8} {line}")

    def _announce_speed(self) -> None:
        if self.observer.is_shown and (speeds := measured_speeds(self.evolution)):
            compiled, python = (float(f"{speed:.2g}") for speed in speeds)
            ratio = float(f"{speeds[0] / speeds[1]:.2g}")
            self._say(
                "speed",
                f"about {ratio:,g} times as fast as in Python: {compiled:,.0f} steps against "
                f"{python:,.0f} per CPU-second",
            )

    def write_records(self) -> None:
        write_atomically(self.directory.config, as_config(self.settings.flat()))
        self.directory.write_history(self.history)

    def save_checkpoint(self) -> None:
        history = self.history[: self._last_whole.judge.generation]
        # Remove any old archive.csv. Its rows index the checkpoint's survivors, which have changed
        # since it was written.
        if not self._last_whole.archive:
            self.directory.remove_archive()
        save_checkpoint(self.directory.checkpoint, self._last_whole, history)

    def save(self) -> None:
        began = time.perf_counter()
        self.save_checkpoint()
        champion = self._last_whole.judge.champion
        if champion and _identity(champion.policy) != self._saved:
            policy = described(champion.policy, self._last_whole)
            save_champion(policy, self._last_whole, self.directory)
            self._saved = _identity(champion.policy)
        cost = time.perf_counter() - began
        pause = self.settings.checkpoint_seconds or max(
            _CHECKPOINT_SECONDS, cost / _CHECKPOINT_SHARE
        )
        self._save_at = time.perf_counter() + pause

    def _forget_stale_scores(self) -> str | None:
        """Forget a resumed run's scores if its task was edited after they were earned.

        Returns: Why the champion can now be played only in Python, if that is so.
        """
        try:
            has_changed = self.history and self.evolution.notice_changed_task()
        except NeedsPython as error:
            return str(error)
        if has_changed:
            self._last_whole, self._saved = self.evolution.snapshot(), None
            self.save()
        return None

    def _evolve(self, callback: Callback | None, obstacle: str | None) -> str:
        """Run generations, and return why they stopped.

        An `obstacle` is a reason why the task cannot stay compiled. It moves the run to Python.
        """
        stopping = self.plan.stopping
        if reason := self._reason_to_stop():
            self.observer.note(
                f"the run had already ended, by {reason}; to go on, raise that limit, as evolve "
                "resume --help describes"
            )
        elif not self.history and (warning := self._timetable.warning()):
            self.observer.note(warning)
        is_first = True
        while not reason:
            earlier, begun = self.evolution, len(self.evolution.phase_starts)
            if obstacle:
                self.evolution = self._check.moved_to_python(self._last_whole.snapshot(), obstacle)
            else:
                self.evolution = self._check.next_evolution(earlier)
            if has_moved := self.evolution is not earlier:
                self._announce()
            elif is_first:
                self._announce_speed()
            is_first = False
            # The step limit never interrupts the first generation, so that there is a champion.
            steps = stopping.steps if self.history and stopping.steps else math.inf
            self._set_limits(self._timetable.search_deadline(self.history), steps)
            try:
                record, obstacle = self.evolution.advance(self.history), None
            except NeedsPython as error:  # nothing of this generation is kept
                obstacle = str(error)
                continue
            except (OutOfTime, OutOfSteps) as cut:
                return "time_limit" if isinstance(cut, OutOfTime) else "steps"
            record = record._replace(seconds=round(time.perf_counter() - self._began, 6))
            self.history.append(record := Record.of(record, self.evolution.judge.reward_terms()))
            # Delete config.toml until the new checkpoint is saved. If the run died with the two
            # describing different plans, a resume would treat the differences as the user's edits.
            if has_moved:
                self.directory.config.unlink(missing_ok=True)
            self._last_whole = self.evolution.snapshot()
            self.directory.append_history(self.history)
            if has_moved:
                self.save()
                self.write_records()
            if not has_moved and len(self.evolution.phase_starts) > begun:
                self.observer.announce(f"phase {begun + 1} began in generation {record.generation}")
            left = seconds_left(self.plan.stopping, self.history)
            self.observer.generation(record, left, self.task.traits.has_rivals)
            repeat_interrupt()
            asked = "callback" if callback and callback(record) else None
            reason = self._reason_to_stop() or asked
            if not reason and time.perf_counter() > self._save_at:
                self.save()
        return reason

    def _reason_to_stop(self) -> str | None:
        is_late = self.history and not self._timetable.has_room(self.history)
        reason = self._check.reason_to_stop(self.evolution, self.history)
        return reason or ("time_limit" if is_late else None)

    def _set_limits(self, deadline: float, steps: float) -> None:
        self.evolution.judge.deadline, self.evolution.judge.step_limit = deadline, steps
        if isinstance(self.task, Task):
            tested = self.task.tested
            for evaluator in (self.task.evaluator, self.task.test_evaluator, tested.test_evaluator):
                evaluator.stop_in(deadline - time.perf_counter())

    def _scored_champion(self) -> object:
        """Identify the saved champion if it has a held-out score, which a resume must not erase."""
        with suppress(EvoError):
            saved = Policy.load(self.directory.champion)
            return None if saved.info.get("score") is None else _identity(saved)
        return None

    def _save_what_there_is(self) -> None:
        require_held(self.directory.path)  # raises if the folder is gone, with nothing to resume
        try:
            self.save()
            saved = f"stopped after {self._last_whole.judge.generation:,} generations, all saved"
        except EvoError:
            saved = "stopped, and only the last checkpoint is saved"
        command = f"evolve resume {shlex.quote(str(self.directory.path))}"
        self.observer.note(f"{saved}; continue with: {command}")

    def _measure_archive_briefly(self) -> None:
        """Leave an interrupted run with an archive.csv, where that takes only seconds."""
        is_quick = self.task.traits.cost is Cost.ON_DEVICE and not self.settings.scheduler
        if is_quick and not self._last_whole.archive:
            with suppress(EvoError):
                self._measure_archive(is_brief=True)

    def _measure_archive(self, is_brief: bool = False) -> None:
        self.evolution = self._last_whole.snapshot()
        self._set_limits(math.inf, math.inf)
        if table := measured_archive(self.evolution, self.observer, is_brief):
            self.directory.remove_archive()
            self._last_whole.archive = table
            self.save_checkpoint()
            self.directory.write_archive(table)

    def _is_over_budget(self, evolution: Evolution) -> bool:
        """Return whether every learner still has more links than the champion may have."""
        if not (self.plan.links and "parents" in evolution.state and evolution.phase.learning):
            return False
        return int(evolution.method.strategy.parents(evolution.state).links.min()) > self.plan.links

    def _conclude(self, reason: str) -> Result:
        latest = self.history[-1] if self.history else Record(*[0] * len(Record._fields))
        self._measure_archive()
        self.evolution = evolution = self._last_whole.snapshot()
        self._set_limits(math.inf, math.inf)
        self._check.report(evolution)
        judge, chosen, threshold = evolution.judge, evolution.reported_policy(), self.plan.threshold
        leaves_front = self.settings.strategy_class.leaves_front
        if not judge.champion:
            self.observer.note(_UNTRAINED)
        elif self._is_over_budget(evolution):
            self.observer.note(_CUT_SHORT)
        if judge.champion and leaves_front:
            front = front_of_survivors(evolution)
            self.directory.write_front(front)
            chosen = front[-1].policy  # the smallest network with the best validation score
        test_deadline, last_deadline = self._timetable.report_deadlines()
        self._set_limits(test_deadline, math.inf)
        test = judge.test(judge.network_of(chosen))
        details = test.remarks() | judge.details(judge.network_of(chosen))
        details |= archive_figures(evolution)
        # Save the champion before playing the baselines too, in case they hang.
        save_champion(described(chosen, evolution, test), evolution, self.directory)
        if meaning := details.get("score_is"):
            self.observer.announce(f"the champion scores {test.score:.5g}: {meaning}")
        if failed := judge.failures.episodes:
            self.observer.note(f"warning: {counted(failed, 'episode')} gave NaN or infinity in all")
        details |= judge.baselines(last_deadline)
        policy = described(chosen, evolution, test)
        shipped = ["cut_at", "score_is", *["baselines"] * isinstance(self.task, Task)]
        policy.info |= {name: details[name] for name in shipped if name in details}
        policy.save(self.directory.champion)
        if policy.body:
            details["body"] = policy.body.parts
        if judge.front and not leaves_front and self.task.traits.kind is Kind.ENVIRONMENT:
            self.directory.write_front(validated_front(evolution, chosen, test))
        return Result(
            score=test.score,
            standard_error=test.standard_error,
            test_episodes=test.episodes,
            threshold=threshold,
            solved=threshold is not None and test.score >= threshold,
            stopped_by=reason,
            generations=latest.generation,
            evaluations=latest.evaluations,
            env_steps=latest.env_steps,
            seconds=time.perf_counter() - self._began,
            device=evolution.device.name,
            evaluator=self.task.evaluator_name,
            out=self.directory.path,
            policy=policy,
            history=self.history,
            details=details,
        )


def _how_it_runs(task: Task) -> str:
    if task.comparison:
        what = "your class" if task.traits.is_compiled_class else "the environment"
        what = "the robot's physics" if task.traits.step_operations else what
        return f"{what} is compiled to machine code"
    kind = "an environment" if task.traits.kind is Kind.ENVIRONMENT else "a fitness function"
    return _IN_PYTHON.get(task.evaluator.name, f"{kind} that runs in Python")


def _identity(champion: Policy) -> object:
    """Return a value that changes whenever the champion's genome or body does."""
    return champion.genome.tobytes(), champion.body
