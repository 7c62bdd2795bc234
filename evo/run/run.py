"""A run: generations until a stopping rule holds, with their record kept in a directory."""

import math
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from ..network.policy import Policy
from ..search.limits import Footprint
from ..storage import Format, write_atomically, writing
from .config_file import as_toml
from .directory import RunDirectory
from .evolution import Evolution
from .records import Observer, Record, Result
from .scoring import held_out_score
from .settings import Settings
from .setup import open_task, plan_search
from .stopping import Stopping

CHECKPOINT = Format("checkpoint", version=1, max_bytes=2**40)


class Run:
    def __init__(self, evolution: Evolution, directory: RunDirectory, observer: Observer) -> None:
        self.evolution, self.directory, self.observer = evolution, directory, observer
        self.history: list[Record] = []

    @classmethod
    @contextmanager
    def start(
        cls, given: Mapping[str, Any], out: str | os.PathLike[str] | None, observer: Observer
    ) -> Iterator["Run"]:
        """Everything is checked before the directory is made."""
        settings = Settings.checked(given)
        if out is not None:
            RunDirectory(Path(out)).require_unused()
        with closing(open_task(settings)) as task:
            settings, search = plan_search(settings, task)
            directory = RunDirectory(Path(out)) if out else RunDirectory.named_after(task.name)
            with writing(directory.path):
                directory.path.mkdir(parents=True, exist_ok=True)
            write_atomically(directory.config, as_toml(settings.flat()).encode())
            directory.write_history([])
            observer.note(
                f"{task.name}: {search.size:,} networks of {search.layout}, {search.strategy}, "
                f"{task.evaluator.name} evaluator, on {search.device.description}"
            )
            with Footprint(search.device, search.layout, settings.episodes).explained(search.size):
                yield cls(Evolution(settings, task, search), directory, observer)

    def complete(self) -> Result:
        evolution = self.evolution
        settings, task, search = evolution.settings, evolution.task, evolution.search
        stopping = Stopping(settings, task.threshold)
        began = time.perf_counter()
        evolution.warm_up()
        reason = None
        while not reason:
            record = evolution.advance()._replace(seconds=round(time.perf_counter() - began, 6))
            self.history.append(record)
            self.directory.append_history(record)
            self.observer.generation(record)
            assert evolution.champion
            reason = stopping.reason(self.history, evolution.champion.validation)

        champion = evolution.champion
        assert champion
        state = {name: search.device.to_host(array) for name, array in search._state.items()}
        CHECKPOINT.save(self.directory.checkpoint, {"generation": search.generation}, state)
        test = held_out_score(
            task, champion.policy, seed=settings.seed, episodes=settings.test_episodes
        )
        threshold = stopping.target if math.isfinite(stopping.target or 0) else task.threshold
        info = {
            "task": {"task": settings.task},
            "name": task.name,
            "seed": settings.seed,
            "test_episodes": settings.test_episodes,
            "threshold": threshold,
            "score": test.score,
        }
        policy = Policy(champion.policy.genome, champion.policy.interface, info)
        policy.save(self.directory.champion)
        return Result(
            score=test.score,
            standard_error=test.standard_error,
            test_episodes=test.episodes,
            threshold=threshold,
            solved=threshold is not None and test.score >= threshold,
            stopped_by=reason,
            generations=record.generation,
            evaluations=record.evaluations,
            env_steps=record.env_steps,
            seconds=time.perf_counter() - began,
            device=search.device.name,
            evaluator=task.evaluator.name,
            out=self.directory.path,
            policy=policy,
            history=self.history,
        )
