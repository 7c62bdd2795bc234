"""Runs and pickles that commit fe88e72 of release 0.1.0 stored: they load, answer and resume."""

import json
import pickle
import shutil
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest

import evo

SAMPLES = Path(__file__).parents[1] / "stored" / "release-0.1.0"
EXPECTED = json.loads((SAMPLES / "expected.json").read_text())
TABLE = pd.read_csv(SAMPLES / "table.csv")

pytestmark = pytest.mark.filterwarnings("ignore:Trying to unpickle estimator")


def unpickled(name):
    return pickle.loads((SAMPLES / f"{name}.pickle").read_bytes())


@pytest.mark.parametrize("name", EXPECTED["runs"])
def test_a_run_resumes_with_the_scores_that_the_release_would_have_found(name):
    task, history = {"task": TABLE} if name == "table" else {}, EXPECTED["runs"][name]
    run = shutil.copytree(SAMPLES / name, "run")
    assert evo.evaluate(run, **task).score == pytest.approx(evo.load(run).info["score"], rel=1e-3)
    done = len((Path(run) / "history.csv").read_text().splitlines()) - 1
    result = evo.resume(run, generations=len(history), progress=False, **task)
    found = np.array([record[:-1] for record in result.history])
    np.testing.assert_allclose(found[:done], history[:done], rtol=1e-3)
    # A champion now loses its dead links, so the later links and totals may differ.
    np.testing.assert_allclose(found[:, :6], np.array(history)[:, :6], rtol=1e-3)


def test_pickled_estimators_answer_the_same():
    classifier, regressor = unpickled("classifier"), joblib.load(SAMPLES / "regressor.joblib")
    rows = TABLE.drop(columns=["kind", "price"])
    assert classifier.predict(rows).tolist() == EXPECTED["classes"]
    np.testing.assert_allclose(classifier.predict_proba(rows), EXPECTED["probabilities"], atol=1e-5)
    np.testing.assert_allclose(regressor.predict(rows), EXPECTED["prices"], rtol=1e-4)
    assert classifier.history_[-1].generation == 2
    assert regressor.fit(rows, TABLE["price"]).score(rows, TABLE["price"]) > 0.5


def test_a_pickled_policy_and_result_answer_the_same():
    for policy in (joblib.load(SAMPLES / "policy.joblib"), unpickled("result").policy):
        actions = [policy(observation) for observation in EXPECTED["observations"]]
        np.testing.assert_allclose(actions, EXPECTED["actions"], atol=1e-5)
        assert policy.draw().axes


def test_a_search_pickled_between_ask_and_tell_goes_on():
    for name, search in unpickled("searches").items():
        search.tell(np.arange(4), descriptors=np.arange(4))
        biases, expected = search.ask().biases, EXPECTED["biases"][name]
        if name == "cma":  # where variances tie, the axes of its samples depend on the CPU
            biases, expected = biases[-1], expected[-1]
            for part, values in EXPECTED["cma"].items():
                np.testing.assert_allclose(search._state[part], values, atol=1e-6)
        if name == "map-elites":  # an elite's second trial now changes which others breed
            assert search._state["trials"].sum() > len(search.survivors.fitness)
            biases, expected = biases[-1], expected[-1]
        np.testing.assert_allclose(biases, expected, atol=1e-4)


def test_a_pickled_compiled_environment_still_steps():
    observation, _ = unpickled("environment").make().reset(seed=0)
    assert observation.shape == (3,)


def test_a_model_reads_its_columns_as_it_was_trained_to():
    """Its table has what is now read otherwise: a second header, amounts, codes and years."""
    run, task = shutil.copytree(SAMPLES / "survey", "run"), SAMPLES / "survey.csv"
    expected = json.loads((SAMPLES / "survey" / "expected.json").read_text())
    found = evo.load(run).predict(task, header_rows=1)
    np.testing.assert_allclose(found, expected["predictions"], atol=1e-4)
    assert evo.evaluate(run, task=task).score == pytest.approx(expected["score"], rel=1e-3)
    history = evo.resume(run, task=task, generations=3, progress=False).history
    np.testing.assert_allclose([r[:-1] for r in history], expected["history"], rtol=1e-3)
