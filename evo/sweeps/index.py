"""A sweep's index: for each run, the settings that were asked for and its results."""

import json
import os
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..checks import is_auto
from ..errors import EvoError, UsageError
from ..run.config.paths import AnchoredPath, with_absolute_paths
from ..run.config.portable import portable
from ..run.config.resuming import CHANGEABLE, is_moved
from ..run.records import Result
from ..run.store.directory import RunDirectory
from ..storage import OPENS_FOLDERS, holding, require_held, take_lock, write_atomically, writing
from .grid import Point

_FIGURES = (
    *("score", "standard_error", "solved", "stopped_by"),
    *("generations", "evaluations", "env_steps", "seconds"),
)
_INDEX = ".sweep"
_BUDGETS = "generations", "steps", "time_limit", "stop_at", "patience"


@dataclass(frozen=True, eq=False)
class Entry:
    """One run of a sweep, and its file in the index."""

    point: Point
    given: dict[str, Any]
    asked: dict[str, Any]  # the `given` settings in the form that the index stores
    sweep: AnchoredPath

    @property
    def path(self) -> Path:
        """The run's directory."""
        return self.sweep.path / self.point.folder(self.given["seed"])

    @property
    def file(self) -> Path:
        return self.sweep.path / _INDEX / f"{self.path.name}.json"

    def seeded(self, seed: int) -> "Entry":
        entry = replace(self, given=self.given | {"seed": seed}, asked=self.asked | {"seed": seed})
        with writing(self.sweep.path):
            entry._require_unchanged()
        return entry

    def row(self) -> dict[str, Any]:
        place = {"settings": self.point.shown, "seed": self.given["seed"]}
        return place | dict(self._stored()["figures"]) | {"out": self.path}

    def record(self, result: Result | None) -> None:
        figures = result and {name: getattr(result, name) for name in _FIGURES} | {
            "links": result.policy.links
        }
        stored = {"settings": self.asked, "figures": figures}
        write_atomically(self.file, json.dumps(stored).encode())

    def is_finished(self) -> bool:
        """Return whether the run ended under these budgets, and has not been resumed since."""
        stored, asked, directory = self._stored(), self.asked, RunDirectory(self.path)
        return bool(
            stored["figures"]
            and all(stored["settings"].get(name) == asked.get(name) for name in _BUDGETS)
            and directory.history.exists()
            and len(directory.read_history()) == stored["figures"]["generations"]
        )

    def changes(self) -> dict[str, Any]:
        """Return the settings to resume with. A budget that is no longer asked for is lifted."""
        wanted = {n: v for n, v in self.given.items() if n in self.asked or n in CHANGEABLE}
        return dict.fromkeys(_BUDGETS, "auto") | wanted

    def _require_unchanged(self) -> None:
        if not RunDirectory(self.path).checkpoint.exists():
            return
        before, now = self._stored()["settings"], self.asked
        for name in sorted({*before, *now}.difference(CHANGEABLE)):
            old, new = before.get(name, "auto"), now.get(name, "auto")
            if old != new and not is_moved(name, old, new):
                raise UsageError(
                    f"{self.path} was begun with {name} = {old!r}, not {new!r}; give that again, "
                    "or choose another output folder"
                )

    def _stored(self) -> dict[str, Any]:
        try:
            stored = json.loads(self.file.read_bytes())
            return {"settings": dict(stored["settings"]), "figures": stored["figures"]}
        except FileNotFoundError:
            return {"settings": self.asked, "figures": None}
        except (OSError, ValueError, TypeError, KeyError) as error:
            raise EvoError(f"{self.file} is not as evo wrote it; delete it") from error


class SweepIndex(AnchoredPath):
    """A sweep's folder. Several processes may work in it, each on the runs that it has locked."""

    @property
    def _index(self) -> Path:
        return self.path / _INDEX

    def entry(self, point: Point, given: dict[str, Any]) -> Entry:
        plain = {n: portable(n, value) for n, value in given.items() if not is_auto(value)}
        asked = {name: value for name, value in plain.items() if value != "auto"}
        return Entry(point, with_absolute_paths(given), asked, self)

    def opened(self) -> AbstractContextManager[int]:
        with writing(self.path):
            names = {path.name for path in self.path.iterdir()} if self.path.is_dir() else set()
            if self.path.is_file() or (names and self._index.name not in names):
                raise UsageError(
                    f"{self.path} is in use, and not by a sweep; choose another output folder"
                )
            self._index.mkdir(parents=True, exist_ok=True)
        return holding(self._index, os.O_RDONLY) if OPENS_FOLDERS else nullcontext(0)

    def claimed(
        self, entries: Sequence[Entry], note: Callable[[str], None]
    ) -> Generator[Entry, None, None]:
        """Lock and yield each unfinished run. Those that another process holds come last."""
        taken = []
        for entry in entries:
            with _locked(entry.file.with_suffix(".lock"), wait=False) as is_ours:
                if not is_ours:
                    taken.append(entry)
                elif not entry.is_finished():
                    yield entry
        for entry in taken:
            note(f"waiting for the other process that works on {entry.path}")
            with _locked(entry.file.with_suffix(".lock"), wait=True):
                if not entry.is_finished():
                    yield entry

    def reporting(self) -> AbstractContextManager[bool]:
        return _locked(self._index / "report.lock", wait=True)


@contextmanager
def _locked(path: Path, wait: bool) -> Iterator[bool]:
    with writing(path):
        require_held(path)
        file = path.open("ab")
    with file:
        with writing(path):
            is_ours = take_lock(file.fileno(), wait)
        yield is_ours
