"""The contract of every strategy with every evaluator. A new one joins by being listed.

EnvPool is the stated exception to exactness, and has tests of its own. So have `gradient` and
`rewire`, with the gradients that they are made for.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest
import sample_envs
import term_envs
from helpers import BREEDERS, outcome_of, small_run, with_descriptors

import evo
from evo.search.strategies.catalogue import STRATEGIES

XOR = {"inputs": 2, "outputs": 1}
TASKS = {
    "compiled": {"task": "CartPole-v1", "max_steps": 200},
    "compiled class": {"task": sample_envs.Corridor, "episodes": 6},
    "gymnasium": {"task": sample_envs.Corridor, "episodes": 6, "evaluator": "gymnasium"},
    "function": {"task": sample_envs.described_xor_fitness, **XOR},
    "batched": {"task": sample_envs.described_xor_fitness, "batched": True, **XOR},
}
TASKS_WITH_TERMS = {
    "compiled": {"task": "term_envs:HOMING"},
    "compiled class": {"task": term_envs.Homing},
    "gymnasium": {"task": term_envs.Homing, "evaluator": "gymnasium"},
}

pytestmark = pytest.mark.parametrize("strategy", BREEDERS)


@pytest.fixture(autouse=True)
def _only_ga_runs_in_full(strategy, request):
    """Workers, baselines and the checks of compiled code know nothing of strategies."""
    if strategy != "ga":
        request.getfixturevalue("no_workers")
        request.getfixturevalue("search_only")


def task_for(strategy, evaluator):
    task = TASKS[evaluator]
    return task | ({"strategy": strategy} if "inputs" in task else with_descriptors(strategy))


@pytest.mark.parametrize("evaluator", TASKS)
def test_neither_a_resume_nor_the_workers_change_the_result(strategy, evaluator):
    settings = {"population": 33, **task_for(strategy, evaluator)}
    whole = small_run(generations=10, workers=1, **settings)
    assert whole.evaluator == evaluator.removesuffix(" class")
    shutil.move(small_run(generations=5, workers=2, **settings).out, "moved")
    resumed = evo.resume("moved", generations=10, workers=1, progress=False)
    assert outcome_of("moved") == outcome_of(whole.out)
    assert [record.generation for record in resumed.history] == list(range(1, 11))

    first, last = whole.history[0], whole.history[-1]
    if strategy == "map-elites":  # it breeds from poor networks on purpose
        assert last.median > first.median or last.validation > first.validation
    else:
        assert last.median > first.median
    if "inputs" in settings:  # a deterministic task
        bests = [record.best for record in resumed.history]
        assert bests == sorted(bests)
        assert resumed.score == pytest.approx(bests[-1], rel=1e-12)


@pytest.mark.parametrize("evaluator", TASKS_WITH_TERMS)
def test_neither_a_resume_nor_the_workers_change_the_reward_terms(strategy, evaluator):
    settings = {"population": 16, **TASKS_WITH_TERMS[evaluator], **with_descriptors(strategy)}
    whole = small_run(generations=4, workers=1, **settings)
    assert whole.evaluator == evaluator.removesuffix(" class")
    resumed = small_run(generations=2, workers=2, **settings).out
    evo.resume(resumed, generations=4, workers=1, progress=False)
    assert outcome_of(resumed) == outcome_of(whole.out)
    for record in whole.history:
        assert list(record.reward_terms) == term_envs.NAMES
        assert sum(record.reward_terms.values()) == pytest.approx(record.validation, abs=1e-4)


def test_a_body_evolves_the_same_with_a_resume_or_other_workers(strategy, needs, no_workers):
    needs("mujoco")
    settings = {
        "task": "body_envs:reaching",
        "body": True,
        "episodes": 8,
        **with_descriptors(strategy),
    }
    if strategy in ("map-elites", "pareto"):
        with pytest.raises(evo.UsageError, match="an evolved body suits only one"):
            small_run(**settings)
        return
    whole = small_run(generations=8, workers=1, **settings)
    resumed = small_run(generations=3, workers=3, **settings).out
    evo.resume(resumed, generations=8, workers=2, progress=False)
    assert outcome_of(resumed) == outcome_of(whole.out)
    assert whole.score > 5.2  # the original's best is 5


@pytest.mark.parametrize("evaluator", TASKS)
@pytest.mark.parametrize("size", [0, 251])
@pytest.mark.usefixtures("search_only")
def test_a_run_keeps_its_population_size(strategy, evaluator, size, no_workers):
    size = size or STRATEGIES[strategy].smallest_population
    once = {"finalist_episodes": 0, "generations": 3, "workers": 1}
    result = small_run(population=size, **once, **task_for(strategy, evaluator))
    assert all(
        size <= count <= size + 1 for count in np.diff([r.evaluations for r in result.history])
    )


def spoilt(network):
    """The best genomes, by a bias, are the ones that fail."""
    bias = network.biases[..., -1]
    return np.where(bias > 0.2, np.where(bias > 0.4, np.inf, np.nan), bias), network.biases[..., :1]


@pytest.mark.parametrize("batched", [False, True])
def test_a_genome_of_nan_or_infinite_fitness_is_never_the_champion(strategy, batched, no_workers):
    result = small_run(spoilt, strategy=strategy, batched=batched, workers=1, **XOR)
    assert 0 < result.score == result.policy.biases[-1] <= 0.2
    assert np.isfinite(np.loadtxt(Path(result.out, "history.csv"), delimiter=",", skiprows=1)).all()
