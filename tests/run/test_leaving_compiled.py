"""A run of a compiled class that meets what only Python can do, at once or on a resume."""

from pathlib import Path

import pytest
from helpers import small_run

import evo

pytestmark = pytest.mark.usefixtures("no_workers")

MINE = """
import os, stateful_envs

class Mine(stateful_envs.Aim):
    def step(self, action):
        {line}
        return super().step(action)
"""
JAM = "if self.left == 2: raise RuntimeError('the gears jammed')"
TRACEBACK = r'(?s)reset with seed \d+.*mine.py", line 6, in step.*RuntimeError: the gears jammed'


def written(line):
    Path("mine.py").write_text(MINE.format(line=line))
    return "mine.py:Mine"


def test_a_step_that_raises_is_reported_with_its_seed_and_traceback():
    with pytest.raises(evo.EvoError, match=TRACEBACK):
        small_run(written(JAM), out="run")
    assert not Path("run").exists()


def test_a_resume_of_a_class_that_now_raises_gives_the_traceback_and_keeps_the_run():
    assert small_run(written("pass"), out="run").evaluator == "compiled"
    written(JAM)
    with pytest.raises(evo.EvoError, match=TRACEBACK):
        evo.resume("run", generations=5, progress=False)
    written("pass")
    resumed = evo.resume("run", generations=5, progress=False)
    assert (resumed.evaluator, resumed.generations) == ("compiled", 5)


def test_a_resume_of_a_class_that_no_longer_compiles_is_refused_with_a_remedy():
    assert small_run(written("pass"), strategy="ppo", out="run").evaluator == "compiled"
    task = written("assert os.getpid()")
    with pytest.raises(evo.UsageError, match=r"Mine no longer is: .*line 6.*--from"):
        evo.resume("run", generations=5, progress=False)
    assert small_run(task, from_run="run", generations=1).evaluator == "gymnasium"
