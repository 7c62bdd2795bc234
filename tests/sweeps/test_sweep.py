import csv
import fcntl
import json
import threading
from pathlib import Path

import numpy as np
import pytest
from helpers import CLASSIC_CONTROL, SMALL, outcome_of, small_flags, small_run

import evo
from evo.api import sweeping
from evo.report.progress import Progress

pytestmark = pytest.mark.usefixtures("search_only")


@pytest.fixture
def sweep(monkeypatch):
    monkeypatch.setattr(sweeping, "plot", lambda *runs, out: None)

    def run(task="CartPole-v1", **settings):
        return sweeping.sweep(task, **SMALL | {"out": "s", "progress": False} | settings)

    return run


def table():
    with Path("s/results.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def test_a_sweep_gives_the_same_runs_as_single_calls_with_a_table_and_a_plot(evolve):
    flags = [flag for flag in small_flags() if "hidden" not in flag]
    command = "sweep", "CartPole-v1", "--out=s", "--seeds=2", "--seed=5", "--grid", "hidden=0,2"
    figures = json.loads(evolve(*command, *flags, "--json").out)
    alone = small_run("CartPole-v1", hidden=2, seed=6)
    assert outcome_of("s/hidden=2,seed=6") == outcome_of(alone.out)

    rows = {(row["hidden"], row["seed"]): float(row["score"]) for row in table()}
    assert list(rows) == [("0", "5"), ("2", "5"), ("0", "6"), ("2", "6")]
    assert [run["score"] for run in figures["runs"]] == list(rows.values())
    scores, point = [rows["2", "5"], alone.score], figures["summary"][1]
    assert (point["settings"], point["score"]) == ({"hidden": 2}, np.mean(scores))
    assert point["deviation"] == np.std(scores, ddof=1)
    assert Path(figures["plot"]).read_bytes().startswith(b"\x89PNG")

    again = evolve(*command, *flags)
    assert again.err == ""
    assert again.out.splitlines()[2].split()[:2] == ["2", f"{np.mean(scores):.5g}"]


def test_a_second_call_finishes_an_interrupted_sweep_and_may_ask_for_more(sweep, monkeypatch):
    generations = []

    def interrupt(_, record, *__):
        generations.append(record.generation)
        if len(generations) == 6:
            raise KeyboardInterrupt

    monkeypatch.setattr(Progress, "generation", interrupt)
    with pytest.raises(KeyboardInterrupt):
        sweep(seeds=2)
    sweep(seeds=2)
    assert generations == [1, 2, 3, 4] * 2
    longer = sweep(seeds=3, generations=5)
    assert generations[8:] == [5, 5, 1, 2, 3, 4, 5]
    alone = small_run("CartPole-v1", seed=1, generations=5)
    assert outcome_of(longer.runs[1]["out"]) == outcome_of(alone.out)

    for population, said in [(25, "25"), (None, "'auto'")]:
        with pytest.raises(evo.UsageError, match=f"begun with population = 24, not {said}"):
            sweep(population=population)


def test_a_run_that_another_process_holds_comes_last(sweep, monkeypatch):
    Path("s/.sweep").mkdir(parents=True)
    with Path("s/.sweep/seed=0.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        begun = []

        def release(_, message):
            begun.extend(path.name for path in Path("s").glob("seed=*"))
            threading.Timer(0.1, lock.close).start()

        monkeypatch.setattr(Progress, "note", release)
        assert len(sweep(seeds=2).runs) == 2
    assert begun == ["seed=1"]


def test_a_grid_value_becomes_neither_a_formula_nor_a_path(sweep):
    labels = ["=1+1", "../a,b\r", "x" * 300, -2]
    result = sweep(
        lambda label: CLASSIC_CONTROL["CartPole-v1"], seeds=1, grid={"env_kwargs.label": labels}
    )
    assert [row["env_kwargs.label"] for row in table()] == ["'=1+1", *labels[1:3], "-2"]
    assert [run["settings"]["env_kwargs.label"] for run in result.runs] == labels
    assert {run["out"].resolve().parent for run in result.runs} == {Path("s").resolve()}


def test_the_grid_is_split_at_commas_outside_brackets_and_quotes(evolve, monkeypatch):
    def stop(grid, **_):
        raise evo.EvoError(repr(grid))

    monkeypatch.setattr("evo.api.sweep", stop)
    done = evolve("sweep", "--out=s", "--grid", 'max-steps=auto, [0,1],"a,[b",1e3')
    assert done.err == f"error: { {'max_steps': ['auto', [0, 1], 'a,[b', 1000.0]} }\n"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--grid hidden=2,-1", "hidden cannot be -1"),
        ("--grid hiden=2", "did you mean 'hidden'?"),
        ("--grid hidden", "write KEY=A,B"),
        ("--grid hidden=2,2", "give each once"),
        ("--grid hidden=2 --grid hidden=3", "has hidden twice"),
        ("--grid seed=1,2", "seed cannot be in the grid"),
        ("--seeds 0", "seeds cannot be 0"),
        ("--seeds 9999 --grid hidden=1,2", "cannot have 19,998 runs"),
        ("--out .", "in use, and not by a sweep"),
    ],
)
def test_a_bad_sweep_is_refused_before_any_run(evolve, flags, message):
    Path("notes").touch()
    done = evolve("sweep", "CartPole-v1", "--out=s", *flags.split())
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
    assert message in done.err
    assert [path.name for path in Path().iterdir()] == ["notes"]
