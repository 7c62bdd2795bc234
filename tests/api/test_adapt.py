"""`evolve adapt`, from an archive to a champion for the changed environment."""

import json
from pathlib import Path

import numpy as np
import pytest
from archive_envs import RESETS, darts_archive
from helpers import small_run

import evo

pytestmark = pytest.mark.usefixtures("no_workers")


def files_of(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_the_adapted_champion_remembers_the_change(evolve):
    run = darts_archive(env_kwargs={"y": -0.6, "label": "private"})
    before = files_of(run)
    done = evolve("adapt", run, "--env-arg", "x=-0.6", "--out", "new", "--episodes", 5, "--json")
    found = json.loads(done.out)
    assert len(found["trials"]) == 12 and found["test_episodes"] == 5
    assert found["score"] > found["champion_score"] + 1.5
    assert files_of(run) == before

    changed = {"x": -0.6, "y": -0.6}
    assert evo.evaluate("new").score == found["score"]
    as_survivor = evo.evaluate(run, survivor=found["survivor"], episodes=5, env_kwargs=changed)
    assert as_survivor.score == found["score"]
    assert evo.evaluate(run, episodes=5, env_kwargs=changed).score == found["champion_score"]
    assert evo.play("new", out="a.gif").score == pytest.approx(found["score"], abs=0.2)
    assert f"survivor {found['survivor']} " in evo.export("new", "python").read_text()
    assert json.loads(evolve("show", "new", "--json").out)["score"] == found["score"]
    assert b"private" not in Path("new/champion.safetensors").read_bytes()
    table = np.genfromtxt("new/trials.csv", delimiter=",", names=True)
    assert table["score"].tolist() == [trial["score"] for trial in found["trials"]]


def test_each_trial_is_one_episode_and_none_is_a_test_episode(evolve):
    run = darts_archive()
    RESETS.clear()
    first = evo.adapt(run, trials=5, episodes=0, env_kwargs={"x": -0.6})
    assert [trial.seed for trial in first.trials] == RESETS and len(set(RESETS)) == 5
    assert first.score is None and first.out == Path("runs/darts-adapted")
    assert evo.play(first.out, out="a.gif").seed % 4 not in {
        trial.seed % 4 for trial in first.trials
    }
    assert evo.adapt(run, trials=5, episodes=0, env_kwargs={"x": -0.6}).trials == first.trials
    assert evo.adapt(run, trials=1, episodes=0, seed=1).trials[0].seed != first.trials[0].seed
    lines = evolve("adapt", run, "--trials", 2).out.splitlines()
    assert lines[0].split() == ["trial", "survivor", "archive", "score", "score", "steps"]
    assert [line[:8] for line in lines[4:]] == ["chosen  ", "held-out", "old cham", "champion"]


def test_the_change_overrides_the_keywords_of_the_test():
    run = darts_archive(test_env_kwargs={"x": 0.5, "steps": 6})
    adapted = evo.adapt(run, trials=2, env_kwargs={"x": -9})
    assert [trial.steps for trial in adapted.trials] == [3, 3]
    assert adapted.score == pytest.approx(6 * -6, abs=7)


def test_a_failed_test_keeps_the_trials_and_the_choice(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    run = darts_archive()
    monkeypatch.setattr("evo.api.adapting.held_out_score", interrupt)
    with pytest.raises(KeyboardInterrupt):
        evo.adapt(run, trials=2, out="new")
    assert evo.load("new").info["score"] is None and Path("new/trials.csv").exists()


def test_a_mistyped_model_file_is_one_line(evolve, needs):
    needs("mujoco")
    changes = "--set", "task=Hopper-v5", "--env-arg", "xml_file=hoper.xml"
    done = evolve("adapt", darts_archive(generations=1), *changes)
    assert done.status == 2
    assert done.err == "error: there is no model file hoper.xml; correct xml_file\n"


def test_a_refusal_is_one_line_and_changes_no_file(evolve):
    run, plain = darts_archive(), small_run(generations=1, max_steps=3).out
    killed = darts_archive(generations=1)
    (killed / "archive.csv").unlink()
    before = files_of(".")
    for arguments, message in [
        ([plain], "has no archive.csv"),
        ([killed], "resume it"),
        ([run / "champion.safetensors"], "no survivors"),
        (["nowhere"], "there is no champion"),
        ([run, "--trials", 0], "trials cannot be 0"),
        ([run, "--episodes", -1], "episodes cannot be -1"),
        ([run, "--out", run], "already in use"),
        ([run, "--out", plain], "already in use"),
        ([run, "--set", "population=3"], "unknown setting 'population'"),
        ([run, "--env-arg", "seen=3", "--out", "new"], "other spaces"),
        ([run, "--env-arg", "colour=3", "--out", "new"], "correct env_kwargs"),
        ([run, "--env-arg", "x=nan", "--trials", 1, "--out", "new"], "NaN or infinite"),
    ]:
        done = evolve("adapt", *arguments)
        lines = [line for line in done.err.splitlines() if not line.startswith(("import", "trial"))]
        assert done.status and not done.out and len(lines) == 1 and message in lines[0]
        assert files_of(".") == before and not Path("new").exists()
