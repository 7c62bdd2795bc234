"""A run writes only in the directory that it locked."""

import errno
import fcntl
import os
import shutil
import threading
from pathlib import Path

import pytest
from helpers import SMALL, small_run

import evo
from evo.report.progress import Progress
from evo.run.run import Run


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


class Usurper:
    """A callback whose first call gives the run's folder to a new run."""

    def __init__(self, remove=shutil.rmtree, fill=lambda: small_run(out="out", seed=1)):
        self.remove, self.fill, self.left = remove, fill, None

    def __call__(self, *_):
        if self.left is None:
            self.left = {}
            self.remove("out")
            thread = threading.Thread(target=self.fill)
            thread.start()
            thread.join()
            self.left = contents("out")

    def check(self, first):
        with pytest.raises(evo.EvoError, match=r"out\S* was deleted, moved or replaced"):
            first()
        assert self.left and contents("out") == self.left


REMOVALS = {
    "deleted": shutil.rmtree,
    "moved": lambda out: Path(out).rename("elsewhere"),
    "emptied": lambda out: [path.unlink() for path in Path(out).iterdir()],
}


@pytest.mark.parametrize("removal", REMOVALS)
def test_a_run_whose_folder_was_taken_stops_and_leaves_the_new_run_alone(removal, capsys):
    usurp = Usurper(REMOVALS[removal])
    usurp.check(lambda: small_run(out="out", callback=usurp))
    assert "evolve resume" not in capsys.readouterr().err


def test_a_run_whose_folder_is_taken_during_a_save_does_not_finish_the_save(monkeypatch):
    usurp = Usurper()
    usurp.check(
        lambda: small_run(
            out="out",
            checkpoint_seconds=1e-9,
            callback=lambda _: monkeypatch.setattr(os, "fsync", usurp),
        )
    )


def test_a_failed_start_does_not_clear_a_folder_that_another_run_has_taken(monkeypatch):
    usurp = Usurper()

    def fail(*_):
        monkeypatch.setattr(Progress, "announce", lambda *_: None)
        usurp()
        raise evo.EvoError("the task is broken")

    monkeypatch.setattr(Progress, "announce", fail)
    usurp.check(lambda: small_run(out="out"))


def test_a_run_whose_folder_was_taken_does_not_overwrite_the_new_runs_front(monkeypatch):
    usurp = Usurper(fill=lambda: small_run(out="out", seed=1, strategy="pareto"))
    conclude = Run._conclude
    monkeypatch.setattr(Run, "_conclude", lambda *given: usurp() or conclude(*given))
    usurp.check(lambda: small_run(out="out", strategy="pareto"))


def test_a_sweep_whose_folder_was_taken_between_runs_stops(monkeypatch):
    def sweep(**settings):
        evo.sweep("Pendulum-v1", out="out", progress=False, **SMALL | settings)

    usurp = Usurper(fill=lambda: sweep(seeds=1, population=9))
    monkeypatch.setattr("evo.api.sweeping.plot", lambda *runs, out: None)
    monkeypatch.setattr(Progress, "announce", lambda _, said: "2 of 2" in said and usurp())
    usurp.check(lambda: sweep(seeds=2))


@pytest.mark.pictures
def test_a_run_works_where_a_locked_file_cannot_be_opened_again(monkeypatch):
    plain = Path.open

    def mandatory(path, *args, **options):
        if path.is_file():
            with plain(path, "rb") as probe:
                try:
                    fcntl.flock(probe, fcntl.LOCK_SH | fcntl.LOCK_NB)
                except BlockingIOError:
                    raise OSError(errno.EACCES, os.strerror(errno.EACCES)) from None
        return plain(path, *args, **options)

    monkeypatch.setattr(Path, "open", mandatory)
    out = small_run(generations=2).out
    assert (out / "fitness.png").exists()
    evo.resume(out, generations=3, progress=False)
    assert (out / "history.csv").read_text().count("\n") == 4


def test_the_lock_is_the_one_that_earlier_releases_take():
    def try_to_lock(_):
        with Path("out/history.csv").open("ab") as file, pytest.raises(BlockingIOError):
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)

    small_run(out="out", callback=try_to_lock)
