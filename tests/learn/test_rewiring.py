"""Cutting and growing links, and the budget `links` in whole runs."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import outcome_of, small_run, with_descriptors
from sample_envs import Corridor, xor_fitness

import evo
from evo.learn.rewiring import cut_to, grown, thinned_at_once
from evo.network.wiring import without_dead_links

SHAPES = pytest.mark.parametrize("shape", [{"hidden": 6}, {"layers": [6, 5]}], ids=str)
pytestmark = pytest.mark.usefixtures("no_compiled_checks")


def dense(shape, seed=0):
    return evo.Search(4, 3, population=4, link_density=1, seed=seed, **shape).ask()


def links_of(genome, layout):
    return np.count_nonzero(layout.expanded(genome[None])[0, 1:])


@SHAPES
@pytest.mark.parametrize("seed", range(10))
def test_a_cut_keeps_within_its_budget_and_leaves_a_path_and_no_dead_link(shape, seed):
    networks, random = dense(shape, seed), np.random.default_rng(seed)
    layout, links = networks.layout, int(random.integers(5, 40))
    fisher = random.exponential(size=layout.shape) * (seed % 2)
    cut = thinned_at_once(networks.genome(0), layout, links, fisher)
    assert 0 < links_of(cut, layout) <= links
    np.testing.assert_array_equal(cut, without_dead_links(cut, layout))

    regrown, rows = grown(cut, layout, links + 3, random), random.normal(size=(5, 4))
    assert links_of(cut, layout) <= links_of(regrown, layout) <= links + 3
    assert links_of(without_dead_links(regrown, layout), layout) == links_of(regrown, layout)
    one = networks.take([0])
    np.testing.assert_allclose(one(rows, regrown[None]), one(rows, cut[None]), atol=0.02)


def test_pruning_removes_the_links_that_change_the_policy_least():
    layout, genome = evo.Search(3, 1, hidden=0).layout, np.float32([[0], [1], [2], [3]])
    assert thinned_at_once(genome, layout, 2).ravel().tolist() == [0, 0, 2, 3]
    fisher = np.array([[0], [1], [1], [0.01]])
    assert thinned_at_once(genome, layout, 2, fisher).ravel().tolist() == [0, 1, 2, 0]


@SHAPES
def test_cut_to_keeps_each_networks_largest_links(shape, device):
    networks = dense(shape)
    sizes = np.sort(abs(networks.weights).reshape(4, -1), axis=1)[:, -9:]
    networks = evo.Population(networks.layout, device.xp.asarray(networks.genes), device)
    biases = device.to_host(networks.biases).copy()
    cut_to(networks, 9)
    kept = np.sort(abs(device.to_host(networks.weights)).reshape(4, -1), axis=1)
    np.testing.assert_array_equal(kept[:, -9:], sizes)
    np.testing.assert_array_equal(device.to_host(networks.biases), biases)
    assert not kept[:, :-9].any()


@pytest.mark.parametrize("strategy", ["ga", "plain", "neat", "pareto", "map-elites", "ppo"])
def test_every_champion_is_within_the_link_budget_and_a_resume_is_exact(strategy):
    settings = with_descriptors(strategy) | {"links": 5, "max_steps": 20, "tune_every": 0}
    whole, part = (small_run(generations=count, **settings) for count in (20, 1))
    assert max(record.links for record in whole.history) <= 5 >= part.policy.links
    assert 0 < evo.load(whole.out).links <= 5
    evo.resume(part.out, generations=20, progress=False)
    assert outcome_of(part.out) == outcome_of(whole.out)
    if strategy != "ppo":
        assert evo.load(whole.out, survivor=0).links <= 5


def test_paretos_front_is_within_the_link_budget_even_in_a_short_run():
    run = small_run("Acrobot-v1", strategy="pareto", links=6, hidden=8, generations=2).out
    assert max(evo.load(path).links for path in [run, *(run / "front").iterdir()]) <= 6


def test_learners_come_down_to_the_budget_and_still_solve_the_task(no_workers, capsys):
    early = evo.evolve("CartPole-v1", strategy="ppo", links=12, generations=1, progress=False)
    assert "before its learners had been pruned to the links allowed" in capsys.readouterr().err
    result = evo.evolve(Corridor, links=10, layers=[8, 8], steps=100_000, progress=False)
    assert max(early.policy.links, result.policy.links + 2) <= 12
    assert evo.load(result.out, survivor=0).links <= 10
    assert result.details["beats_baselines"]


def test_a_function_and_a_table_obey_the_link_budget(needs, no_workers):
    xor = {"task": xor_fitness, "inputs": 2, "outputs": 1}
    free = small_run(**xor, link_density=1)
    assert small_run(**xor, links=4).policy.links <= 4 < free.policy.links
    assert 0 < small_run(**xor, links=4, from_run=free.out, strategy="cma").policy.links <= 4
    needs("pandas")
    rows = np.random.default_rng(0).normal(size=(300, 8))
    table = pd.DataFrame(rows, columns=list("abcdefgh")).assign(y=rows[:, 2] - 2 * rows[:, 5])
    result = evo.fit(table, "y", links=6, generations=3, population=4, progress=False)
    assert result.policy.links <= 6 and result.score > 0.95


def test_a_run_from_a_larger_champion_prunes_it_first():
    before = small_run("CartPole-v1", hidden=6, link_density=1, max_steps=30)
    after = small_run(
        "CartPole-v1", from_run=before.out, hidden=6, links=6, strategy="cma", max_steps=30
    )
    assert before.policy.links > 6 >= after.policy.links


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run Acrobot-v1 --links 2", "needs 3 to reach each output"),
        ("run Acrobot-v1 --links 4 --strategy ppo", "needs 5 to reach each output.*--hidden"),
        ("run Acrobot-v1 --links 0", "links cannot be 0"),
        ("run Acrobot-v1 --links 9 --strategy cma", "cma never changes the wiring"),
        ("run Acrobot-v1 --set links=fewest", "use evolve prune"),
        ("run Acrobot-v1 --set prune_to=9", "give links"),
    ],
)
def test_a_link_budget_that_cannot_be_obeyed_is_refused(command, message, evolve):
    done = evolve(*command.split(), "--out", "run")
    assert done.status == 2 and not Path("run").exists()
    assert re.search(message, done.err.splitlines()[-1])
