"""Files go where they were asked for, though the user's code calls `os.chdir`."""

import os
import tomllib
from pathlib import Path

import pytest
from helpers import SMALL, outcome_of, small_run

import evo

WANDERER = """
import os, gymnasium, numpy as np
os.chdir({!r})

class Env(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        return np.float32([0.5]), {{}}

    def step(self, action):
        return np.float32([0.5]), float(action[0]), True, False, {{}}

    def render(self):
        return np.zeros((4, 4, 3), np.uint8)

class Same(gymnasium.Wrapper):
    pass
"""
TASK = {"task": "own.py:Env", "wrappers": ["own.py:Same"], "workers": 1, "generations": 1}


@pytest.fixture
def home(tmp_path):
    """Make a folder with own.py, whose import moves to `away`, where nothing may be written."""
    (tmp_path / "away").mkdir()
    (tmp_path / "own.py").write_text(WANDERER.format(str(tmp_path / "away")))
    yield tmp_path
    assert not list((tmp_path / "away").iterdir())


@pytest.mark.pictures
def test_a_run_stays_in_its_folder_when_a_callback_changes_directory(home):
    result = small_run(out="out", callback=lambda _: os.chdir(home / "away"))
    assert result.out == home / "out"
    assert evo.load(result.out).info["score"] == result.score
    assert (home / "out/fitness.png").exists()


def test_a_run_survives_the_deletion_of_the_working_directory(home):
    def vanish(_):
        (home / "brief").mkdir()
        os.chdir(home / "brief")
        (home / "brief").rmdir()

    assert small_run(out="out", callback=vanish).out == home / "out"


def test_the_result_names_the_folder_as_it_was_given(home):
    assert small_run(out="out").out == Path("out")
    assert small_run(out=home / "other").out == home / "other"
    assert small_run().out == Path("runs/pendulum-v1")


def test_each_command_keeps_its_paths_when_importing_the_task_changes_directory(home, no_workers):
    assert small_run(**TASK).out == home / "runs/env"
    os.chdir(home)
    assert evo.resume("runs/env", generations=2, progress=False).out == home / "runs/env"
    os.chdir(home)
    assert evo.play("runs/env", out="film.gif").out == home / "film.gif"
    assert (home / "film.gif").exists()
    os.chdir(home)
    onward = small_run(**TASK, from_run="runs/env", out="onward").out
    stored = tomllib.loads((onward / "config.toml").read_text())
    assert (stored["task"], stored["from_run"]) == (f"{home}/own.py:Env", f"{home}/runs/env")


def test_a_worker_starts_where_the_call_was_made(home):
    (home / "own.py").write_text(WANDERER.format("away"))
    result = small_run("own.py:Env", workers=1, generations=1)
    os.chdir(home)
    assert evo.evaluate(result.out, workers=1).score == result.score


@pytest.mark.usefixtures("search_only")
def test_a_sweep_stays_in_its_folder(home, no_workers, monkeypatch):
    monkeypatch.setattr("evo.api.sweeping.plot", lambda *runs, out: out.touch())
    done = evo.sweep(out="s", seeds=2, progress=False, **SMALL | TASK)
    assert [run["out"] for run in done.runs] == [home / "s/seed=0", home / "s/seed=1"]
    assert (done.table, done.plot) == (home / "s/results.csv", home / "s/comparison.png")
    assert outcome_of(home / "s/seed=1") and done.table.exists()


def test_a_table_is_found_again_after_a_change_of_directory(home):
    Path("rows.csv").write_text("x,y\n" + "".join(f"{n % 7},{n % 7 * 1.5}\n" for n in range(40)))
    brief = {"population": 4, "hidden": 1, "training_steps": 2, "generations": 1, "device": "cpu"}
    result = evo.fit("rows.csv", "y", callback=lambda _: os.chdir(home / "away"), **brief)
    assert evo.evaluate(result.out).score == result.score
