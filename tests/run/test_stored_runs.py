"""Runs and pickles that two earlier commits stored: they open whole, answer the same, and resume.

Each folder's expected.json holds what that commit itself answered, and how it went on.
"""

import dataclasses
import json
import pickle
import shutil
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy

import evo
from evo import neat
from evo.run.store.checkpoint import Checkpoint

STORED = Path(__file__).parents[1] / "stored"
FOLDERS = {commit: STORED / f"commit-{commit}" for commit in ("fe88e72", "b063265")}
EXPECTED = {c: json.loads((folder / "expected.json").read_text()) for c, folder in FOLDERS.items()}
RUNS = pytest.mark.parametrize(
    ("commit", "name"), [(commit, name) for commit in FOLDERS for name in EXPECTED[commit]["runs"]]
)
COMMITS = pytest.mark.parametrize("commit", FOLDERS)

pytestmark = [
    pytest.mark.filterwarnings("ignore:Trying to unpickle estimator"),
    pytest.mark.usefixtures("no_workers"),
]


def table_of(commit):
    return pd.read_csv(FOLDERS[commit] / "dated.csv")


def task_again(commit, name):
    """A data frame is not stored with its run."""
    return {"task": table_of(commit)} if name == "dated" else {}


def unpickled(commit, name):
    return pickle.loads((FOLDERS[commit] / f"{name}.pickle").read_bytes())


def assert_answers_the_same(policy, commit, name):
    expected = EXPECTED[commit]["runs"][name]
    if name == "dated":
        answers = policy.predict(table_of(commit))
    else:
        answers = [policy(observation) for observation in expected["observations"]]
    np.testing.assert_allclose(answers, expected["answers"], rtol=1e-4, atol=1e-5)


@RUNS
def test_a_stored_champion_answers_and_scores_the_same(commit, name):
    run, score = FOLDERS[commit] / name, EXPECTED[commit]["runs"][name]["score"]
    assert_answers_the_same(evo.load(run), commit, name)
    assert evo.load(run, survivor=0).layout == evo.load(run).layout
    for champion in (run, shutil.copy(run / "champion.safetensors", "alone")):
        found = evo.evaluate(champion, **task_again(commit, name))
        assert found.score == pytest.approx(score, rel=1e-3)


@RUNS
def test_a_stored_run_resumes_with_its_history_champion_and_survivors(commit, name):
    run, again = shutil.copytree(FOLDERS[commit] / name, "run"), task_again(commit, name)
    stored = Checkpoint.load(Path("run/checkpoint.safetensors"))
    parents = safetensors.numpy.load_file("run/checkpoint.safetensors")["search/state/parents"]
    history, done = EXPECTED[commit]["runs"][name]["history"], len(stored.history)
    np.testing.assert_allclose([record[:-1] for record in stored.history], history[:done])

    evo.resume(run, generations=done, progress=False, **again)  # which only rewrites the files
    assert_answers_the_same(evo.load(run), commit, name)
    rewritten = Checkpoint.load(Path("run/checkpoint.safetensors")).arrays["state/parents"]
    np.testing.assert_array_equal(rewritten[: len(parents)], parents)
    result = evo.resume(run, generations=done + 2, progress=False, **again)
    assert result.history[:done] == stored.history and result.generations == done + 2


@RUNS
def test_a_stored_config_starts_a_new_run(commit, name):
    config, again = FOLDERS[commit] / name / "config.toml", task_again(commit, name)
    result = evo.evolve(config=config, generations=1, progress=False, **again)
    assert result.policy.layout.hidden_nodes == evo.load(config.parent).layout.hidden_nodes


def test_stored_learners_open_as_the_networks_that_they_played_as():
    path = FOLDERS["b063265"] / "ppo" / "checkpoint.safetensors"
    old, upgraded = safetensors.numpy.load_file(path), Checkpoint.load(path)
    (mean, square), rows = old["learners/0/inputs"], np.random.default_rng(0).normal(size=(9, 3))
    standardised = (rows - mean) / np.sqrt(np.maximum(square - mean**2, 0.01))
    network = evo.Search(3, 1, layers=[64, 64], population=2).ask().take([0])
    found = network(rows, upgraded.arrays["state/parents"][1:])
    np.testing.assert_allclose(found, network(standardised, old["learners/0/actor"]), atol=1e-4)
    assert upgraded.settings["population"] == 1


@pytest.mark.parametrize(
    ("name", "array"),
    [
        ("polishing", "polishing/state/average"),
        ("self-play", "opponents/genes"),
        ("self-play-ga", "opponents/genes"),
        ("ppo", "learners/0/actor/steps"),
    ],
)
def test_a_sample_was_stopped_in_the_midst_of_its_phase(name, array):
    assert array in safetensors.numpy.load_file(
        FOLDERS["b063265"] / name / "checkpoint.safetensors"
    )


@COMMITS
def test_a_resume_takes_the_private_values_out_of_an_old_champion(commit):
    run = shutil.copytree(FOLDERS[commit] / "arguments", "run")
    assert tomllib.loads(evo.load(run).info["task"])["env_kwargs"]["title"] == "made-up-title"
    result = evo.resume(run, progress=False)
    assert b"made-up-title" not in Path("run/champion.safetensors").read_bytes()
    assert evo.evaluate(run).score == result.score


@COMMITS
def test_each_member_of_a_stored_front_scores_the_same(commit):
    members = list((FOLDERS[commit] / "front" / "front").iterdir())
    scores = [evo.load(member).info["score"] for member in members]
    assert members and [evo.evaluate(each).score for each in members] == pytest.approx(scores, 1e-3)


@COMMITS
def test_a_stored_sweep_goes_on(commit):
    sweep = shutil.copytree(FOLDERS[commit] / "sweep", "sweep")
    asked = json.loads(Path("sweep/.sweep/seed=0.json").read_text())["settings"]
    before = Path("sweep/seed=0/history.csv").read_text()
    evo.sweep(out=sweep, seeds=1, progress=False, **asked | {"generations": 3})
    after = Path("sweep/seed=0/history.csv").read_text()
    assert after.startswith(before) and after.count("\n") == 4


@COMMITS
def test_pickled_results_open_whole_and_their_policies_can_be_saved(commit):
    for name, result in unpickled(commit, "results").items():
        assert all(hasattr(result, field.name) for field in dataclasses.fields(result))
        assert result.score == EXPECTED[commit]["runs"][name]["score"]
        assert result.plot().axes
        result.policy.save("saved")
        for policy in (result.policy, evo.load("saved"), pickle.loads(pickle.dumps(result.policy))):
            assert_answers_the_same(policy, commit, name)
        found = evo.evaluate("saved", **task_again(commit, name))
        assert found.score == pytest.approx(result.score, rel=1e-3)


@COMMITS
def test_a_pickled_estimator_answers_the_same_and_fits_again(commit):
    regressor, table = unpickled(commit, "regressor"), table_of(commit)
    rows = table.drop(columns="sales")
    np.testing.assert_allclose(regressor.predict(rows), EXPECTED[commit]["regressor"], rtol=1e-4)
    assert regressor.fit(rows, table["sales"]).history_[-1].generation == 2


@COMMITS
def test_a_pickled_search_goes_on_and_can_be_saved(commit):
    search = unpickled(commit, "search")
    search.save("saved")
    for each in (search, evo.Search.load("saved")):
        np.testing.assert_allclose(each.ask().biases, EXPECTED[commit]["next_biases"], atol=1e-4)
        each.tell(np.arange(4))


def test_a_pickled_winner_of_evo_neat_answers_the_same():
    network = neat.nn.FeedForwardNetwork.create(*unpickled("b063265", "winner"))
    assert network.activate([0, 1]) == pytest.approx(EXPECTED["b063265"]["winner"])
