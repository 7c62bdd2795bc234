"""The run directory: where each file is, and the history that grows in it."""

import csv
import io
import itertools
import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ...errors import EvoError, UsageError
from ...network.policy import CHAMPION_FILE, Policy
from ...storage import (
    holding,
    open_held,
    partial_of,
    require_held,
    take_lock,
    write_atomically,
    writing,
)
from ..config.paths import AnchoredPath
from ..records import Record, Score, term_columns

# The prefix of a reward term's column. It keeps a term's name from clashing with another column, or
# being read as a spreadsheet formula.
_TERM = "reward/"


class _File:
    """An attribute that gives the path of one file in a run directory."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, directory: "RunDirectory", _: type) -> Path:
        return directory.path / self._name


class RunDirectory(AnchoredPath):
    """The paths of a run's files, its lock, and the reading and writing of its CSV files."""

    config = _File("config.toml")
    history = _File("history.csv")
    champion = _File(CHAMPION_FILE)
    checkpoint = _File("checkpoint.safetensors")
    body = _File("body.xml")
    plot = _File("fitness.png")
    archive = _File("archive.csv")
    front, front_folder = _File("front.csv"), _File("front")
    _terms: Sequence[str] = ()  # the reward terms that have a column in history.csv

    @property
    def files(self) -> list[Path]:
        names = (name for name, file in vars(RunDirectory).items() if isinstance(file, _File))
        return [getattr(self, name) for name in names]

    @classmethod
    def named_after(cls, task: str, runs: Path) -> "RunDirectory":
        """Make a directory with the first free name among runs/TASK, runs/TASK-2 and so on."""
        stem = re.sub(r"\.[a-zA-Z]+$", "", task.rpartition(":")[2])  # a table's file name
        name = re.sub(r"[^\w-]+", "-", stem).strip("-").lower()[:80] or "run"
        for suffix in itertools.chain([""], (f"-{number}" for number in itertools.count(2))):
            path = runs / (name + suffix)
            with writing(path):
                path.parent.mkdir(exist_ok=True)
                try:
                    path.mkdir()
                    break
                except FileExistsError:
                    continue
        return cls(path)

    def require_unused(self) -> None:
        """Refuse a folder that holds anything but the leftovers of a run killed at start-up."""

        def is_leftover(path: Path) -> bool:
            is_empty_history = path == self.history and not path.stat().st_size
            return is_empty_history or path == partial_of(self.checkpoint)

        with writing(self.path):
            is_empty = self.path.is_dir() and all(map(is_leftover, self.path.iterdir()))
            if self.path.exists() and not is_empty:
                resume = ", or continue it with evolve resume" * self.checkpoint.exists()
                raise UsageError(
                    f"{self.path} is already in use; choose another output folder{resume}"
                )

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Lock the run against other writers, by a lock on its history that a crash releases."""
        with writing(self.path):
            self.path.mkdir(parents=True, exist_ok=True)
        with holding(self.history, os.O_RDWR | os.O_CREAT | os.O_APPEND) as descriptor:
            try:
                is_ours = take_lock(descriptor, wait=False)
            except OSError as error:
                raise EvoError(
                    f"cannot lock {self.history}: {error.strerror}; use a file system with locks"
                ) from error
            if not is_ours:
                raise UsageError(
                    f"{self.path} is already in use by a running process; wait for it, or stop it"
                )
            yield

    def discard(self) -> None:
        """Remove the files of a run that evolved nothing, and its folder if then empty."""
        require_held(self.path)
        with suppress(OSError):
            for path in (self.checkpoint, self.config, self.champion, self.body, self.history):
                path.unlink(missing_ok=True)
            self.path.rmdir()

    def write_history(self, history: list[Record]) -> None:
        """Rewrite history.csv in place, which keeps the lock. The checkpoint has a safe copy."""
        self._terms = list(term_columns(history))
        header = [*Record._fields, *(_quoted(_TERM + name) for name in self._terms)]
        text = "".join(map(_line, [header, *map(self._cells, history)]))
        with writing(self.history), open_held(self.history, "ab") as file:
            file.truncate(0)
            file.write(text.encode(errors="backslashreplace"))

    def append_history(self, history: list[Record]) -> None:
        """Add the last record, and a column for any reward term that is new."""
        if history[-1].reward_terms.keys() - self._terms:
            return self.write_history(history)
        with writing(path := self.history), open_held(path, "ab") as file:
            file.write(_line(self._cells(history[-1])).encode())

    def _cells(self, record: Record) -> list[Any]:
        return [*record, *(record.reward_terms.get(name, "") for name in self._terms)]

    def remove_archive(self) -> None:
        require_held(self.path)
        with writing(self.archive):
            self.archive.unlink(missing_ok=True)

    def write_archive(self, table: Mapping[str, Any]) -> None:
        """Write a measured archive. A row's number is the `survivor` by which it is loaded."""
        columns = {"survivor": range(len(table["parent"])), **table}
        del columns["parent"]
        _write_table(self.archive, [columns, *zip(*columns.values(), strict=True)])

    def write_front(self, members: Sequence[tuple[Policy, Score, Score | None]]) -> None:
        """Replace front.csv, and save a champion file for each (policy, validation, test)."""
        paths = [self.front_folder / f"{policy.links}-links.safetensors" for policy, *_ in members]
        require_held(self.path)
        with writing(self.front_folder):
            self.front_folder.mkdir(exist_ok=True)
            for stale in set(self.front_folder.glob("*-links.safetensors")) - set(paths):
                stale.unlink()
        rows: list[Any] = [("links", "validation", "score", "standard_error", "file")]
        for path, (policy, validation, test) in zip(paths, members, strict=True):
            policy.save(path)
            scores = validation.score, *((test.score, test.standard_error) if test else ("", ""))
            rows.append((policy.links, *scores, path.relative_to(self.path)))
        _write_table(self.front, rows)

    def read_history(self) -> list[Record]:
        if not self.history.is_file():
            raise UsageError(f"there is no history at {self.history}; give the folder of a run")
        try:
            with open_held(self.history, "rb") as file:
                file.seek(0)
                # A run that is still going may be halfway through its last line.
                text = file.read().rpartition(b"\n")[0].decode("utf-8-sig")
            return list(map(_record_of, csv.DictReader(io.StringIO(text, newline=""))))
        except OSError as error:
            raise EvoError(
                f"cannot read {self.history}: {error.strerror}; check its permissions or, on SMB, "
                "wait for the run to end"
            ) from error
        except (ValueError, TypeError, KeyError, csv.Error) as error:
            raise EvoError(f"{self.history} is not as evo wrote it; use an intact copy") from error


def _record_of(row: dict[str, str]) -> Record:
    columns = (name for name in row if str(name).startswith(_TERM))
    terms = {name.removeprefix(_TERM): float(row[name] or math.nan) for name in columns}
    return Record.of((row[name] for name in Record._fields), terms)


def _quoted(text: str) -> str:
    return text if re.fullmatch(r"[\w/() ]*", text) else '"{}"'.format(text.replace('"', '""'))


def _write_table(path: Path, rows: Iterable[Iterable[Any]]) -> None:
    write_atomically(path, "".join(map(_line, rows)).encode())


def _line(cells: Iterable[Any]) -> str:
    return ",".join(map(str, cells)) + "\n"
