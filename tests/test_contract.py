"""What every strategy keeps with every evaluator. A new one of either joins by being listed.

EnvPool is the stated exception to exactness, and has tests of its own. So have `gradient` and
`rewire`, with the gradients that they are made for.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest
import sample_envs
from helpers import BREEDERS, outcome_of, small_run

import evo

XOR = {"inputs": 2, "outputs": 1}
TASKS = {
    "compiled": {"task": "CartPole-v1", "max_steps": 200},
    "gymnasium": {"task": sample_envs.Corridor, "episodes": 6},
    "function": {"task": sample_envs.xor_fitness, **XOR},
    "batched": {"task": sample_envs.batched_xor_fitness, "batched": True, **XOR},
}

pytestmark = pytest.mark.parametrize("strategy", BREEDERS)


@pytest.fixture(autouse=True)
def _no_pictures(monkeypatch):
    monkeypatch.setattr("evo.api.evolving.plot", lambda run: None)


@pytest.mark.parametrize("evaluator", TASKS)
def test_neither_a_resume_nor_the_workers_change_the_result(strategy, evaluator):
    settings = {"strategy": strategy, "population": 33, **TASKS[evaluator]}
    whole = small_run(generations=10, workers=1, **settings)
    assert whole.evaluator == evaluator
    shutil.move(small_run(generations=5, workers=2, **settings).out, "moved")
    resumed = evo.resume("moved", generations=10, workers=3, progress=False)
    assert outcome_of("moved") == outcome_of(whole.out)
    assert [record.generation for record in resumed.history] == list(range(1, 11))

    assert whole.history[-1].median > whole.history[0].median
    if "inputs" in settings:  # a deterministic task
        bests = [record.best for record in resumed.history]
        assert bests == sorted(bests)
        assert resumed.score == bests[-1]


@pytest.mark.parametrize("evaluator", TASKS)
@pytest.mark.parametrize("size", [2, 251])
def test_any_size_is_kept(strategy, evaluator, size):
    once = {"finalist_episodes": 0, "generations": 3, "workers": 1}
    result = small_run(strategy=strategy, population=size, **once, **TASKS[evaluator])
    assert all(
        size <= count <= size + 1 for count in np.diff([r.evaluations for r in result.history])
    )


def spoilt(network):
    """The best genomes, by a bias, are the ones that fail."""
    bias = network.biases[..., -1]
    return np.where(bias > 0.2, np.where(bias > 0.4, np.inf, np.nan), bias)


@pytest.mark.parametrize("batched", [False, True])
def test_a_genome_of_nan_or_infinite_fitness_is_never_the_champion(strategy, batched):
    result = small_run(spoilt, strategy=strategy, batched=batched, workers=1, **XOR)
    assert 0 < result.score == result.policy.biases[-1] <= 0.2
    assert np.isfinite(np.loadtxt(Path(result.out, "history.csv"), delimiter=",", skiprows=1)).all()
