"""The run directory: where each file is, and the history that grows in it."""

import csv
import itertools
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..errors import EvoError, UsageError
from ..storage import write_atomically, writing
from .records import Record


class RunDirectory:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config = path / "config.toml"
        self.history = path / "history.csv"
        self.champion = path / "champion.safetensors"
        self.checkpoint = path / "checkpoint.safetensors"
        self.plot = path / "fitness.png"

    @classmethod
    def named_after(cls, task: str) -> "RunDirectory":
        """Make the first free one of runs/TASK, runs/TASK-2 and so on."""
        name = re.sub(r"[^\w-]+", "-", task.rpartition(":")[2]).strip("-").lower()[:80] or "run"
        for suffix in itertools.chain([""], (f"-{number}" for number in itertools.count(2))):
            path = Path("runs", name + suffix)
            with writing(path):
                path.parent.mkdir(exist_ok=True)
                try:
                    path.mkdir()
                    break
                except FileExistsError:
                    continue
        return cls(path)

    def require_unused(self) -> None:
        with writing(self.path):
            if self.path.exists() and (not self.path.is_dir() or any(self.path.iterdir())):
                raise UsageError(f"{self.path} is already in use; choose another output folder")

    def write_history(self, records: Iterable[Record]) -> None:
        write_atomically(self.history, "".join(map(_line, [Record._fields, *records])).encode())

    def append_history(self, record: Record) -> None:
        with writing(self.history), self.history.open("ab") as file:
            file.write(_line(record).encode())

    def read_history(self) -> list[Record]:
        if not self.history.is_file():
            raise UsageError(f"there is no history at {self.history}; give the folder of a run")
        kinds = Record.__annotations__
        try:
            # A run that is still going may be halfway through its last line.
            lines = self.history.read_text("utf-8-sig").split("\n")[:-1]
            rows = csv.DictReader(lines)
            return [Record(*(kind(row[name]) for name, kind in kinds.items())) for row in rows]
        except (OSError, ValueError, TypeError, KeyError, csv.Error) as error:
            raise EvoError(f"{self.history} is not as evo wrote it; use an intact copy") from error


def _line(cells: Iterable[Any]) -> str:
    return ",".join(map(str, cells)) + "\n"
