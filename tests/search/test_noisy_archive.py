"""An archive keeps what a replay gives, and not the luckiest of its trials."""

from dataclasses import replace

import numpy as np
import pytest
from gymnasium.spaces import Box
from helpers import outcome_of

import evo
from evo.kernels.cpu.device import Cpu
from evo.search.grid import Grid
from evo.search.trials import Results, Tried, gathered, pooled

ROW = [[1.0, -1.0]]


def bet(state, action):
    """Pay for a bet on a coin that cannot be seen, so that every policy's true mean is 0."""
    x, y = state[0] + 0.1 * action[0], state[1] + 0.1 * action[1]
    return (x, y, state[2]), state[2] * abs(x), False


BET = evo.CompiledEnv(
    start=lambda random: (0.0, 0.0, random.normal()),
    observe=lambda state: state[:2],
    step=bet,
    describe=lambda state: state[:2],
    max_steps=10,
    observation_space=Box(-2, 2, (2,)),
    action_space=Box(-1, 1, (2,)),
)
SHAKY = replace(BET, describe=lambda state: (state[0] + 0.2 * state[2], state[1]))


def table_of(run):
    return np.genfromtxt(run / "archive.csv", delimiter=",", names=True)


def bet_run(task=BET, **settings):
    given = {"generations": 20, "hidden": 2, "cells": 64, "device": "cpu", "test_episodes": 8}
    return evo.evolve(task, progress=False, **given | settings)


def test_pooled_trials_are_the_plain_means_of_each_genome():
    random, device = np.random.default_rng(0), Cpu(1)
    genomes = random.normal(size=(6, 3, 2)).astype(np.float32)
    parts = [
        Tried(
            genomes[random.integers(6, size=count)],
            Results.of_one_trial(random.random(count), random.random((count, 2))),
        )
        for count in (9, 1, 9)
    ]
    by_genome = {}
    for genes, results in parts:
        for genome, fitness, descriptors in zip(genes, *results[:2], strict=True):
            by_genome.setdefault(genome.tobytes(), []).append([fitness, *descriptors])
    places, earlier, _ = pooled(parts[:2], device)
    parts[:2] = [Tried(gathered(parts, places, device), earlier)]
    places, found, has_noise = pooled(parts, device)
    assert [genes.tobytes() for genes in gathered(parts, places, device)] == list(by_genome)
    for place, rows in enumerate(map(np.array, by_genome.values())):
        fitness, descriptors, variances, trials = found.take(place)
        np.testing.assert_allclose([fitness, *descriptors], rows.mean(axis=0), 1e-6)
        np.testing.assert_allclose(variances, rows[:, 1:].var(axis=0), atol=1e-6)
        assert trials == len(rows)
    assert has_noise and not pooled([parts[0]] * 2, device)[2]


def test_the_chance_to_stay_in_a_cell_matches_simulated_replays():
    grid, random = Grid.within(np.array([[0, 1], [0, 1]]), 16), np.random.default_rng(0)
    means, deviations = random.random((40, 2)), random.uniform(0.02, 0.3, (40, 2))
    chances = grid.chance_to_stay(Results(np.zeros(40), means, deviations**2, np.full(40, 1e6)))
    for mean, deviation, chance in zip(means, deviations, chances, strict=True):
        replays = random.normal(mean, deviation, (2000, 4, 2)).mean(axis=1)
        stayed = grid.cells(replays) == grid.cells(mean[None])
        assert stayed.mean() == pytest.approx(chance, abs=0.05)


def noisy_search(generations):
    """Return a search whose fitness is an output plus heavy noise, and the true results."""
    given = {"population": 60, "strategy": "map-elites", "cells": 16, "bounds": [[-1, 1]] * 2}
    search, random = evo.Search(2, 3, hidden=0, **given), np.random.default_rng(0)
    for _ in range(generations):
        true = np.tanh(search.ask()(ROW)[:, 0])
        noise = random.normal(size=true.shape) * [1, 0.3, 0.3]
        search.tell((true + noise)[:, 0], (true + noise)[:, 1:])
    return search, np.tanh(search.survivors.networks(ROW)[:, 0])


def test_an_elite_is_neither_lucky_nor_in_several_cells():
    search, true = noisy_search(150)
    networks, fitness, descriptors = search.survivors
    assert len({genes.tobytes() for genes in networks.genes}) == len(networks) == 16
    # The luckiest of a cell's 500 trials would be 3 too high, and 0.3 off in its descriptors.
    assert np.mean(fitness - true[:, 0]) < 1.2 and true[:, 0].mean() > 0.7
    assert np.abs(descriptors - true[:, 1:]).mean() < 0.17


def test_a_saved_search_keeps_its_contenders():
    search, _ = noisy_search(20)
    assert "contenders/genes" in search._state
    search.save("search")
    np.testing.assert_array_equal(evo.Search.load("search").ask().genes, search.ask().genes)


def test_one_lucky_trial_does_not_replace_an_elite_but_a_steady_lead_does():
    search = evo.Search(2, 1, hidden=0, population=8, strategy="map-elites", bounds=[[0, 1]])
    random = np.random.default_rng(0)

    def generation(newcomer=None, **worth):
        population = search.ask()
        biases = population.biases[:, 0]
        if newcomer:
            population.genes[0] = 0
            population.genes[0, 0, 0] = biases[0] = newcomer
        fitness = random.normal(0, 0.01, 8)
        for mark, name in enumerate(["old", "lucky", "steady"], 1):
            fitness[(biases == mark) & ~population.weights.any(axis=(1, 2))] += worth.get(name, 0)
        search.tell(fitness, np.zeros(8))
        return search.survivors.networks.biases[0, 0]

    assert [generation(1, old=5) for _ in range(3)] == [1] * 3
    assert [generation(2, old=5, lucky=9), generation(old=5), generation(old=5)] == [1] * 3
    better = {"old": 5, "steady": 6}
    assert [generation(3, **better), generation(**better), generation(**better)] == [1, 1, 3]


def test_the_table_has_the_results_of_episodes_that_selected_nothing():
    result = bet_run(SHAKY)
    table = table_of(result.out)
    # An elite's luckiest mean is about 4. Its mean over 100 new coins is within 1 of 0.
    assert abs(table["fitness"].mean()) < 0.6 and set(table["episodes"]) == {100}
    assert list(table["survivor"]) == list(range(len(table)))
    assert list(table["fitness"]) == sorted(table["fitness"], reverse=True)
    assert len({*zip(table["low_0"], table["low_1"], strict=True)}) == len(table) > 30
    for row in table:
        policy, place = evo.load(result.out, survivor=int(row["survivor"])), np.zeros(2)
        for _ in range(10):
            place = place + 0.1 * policy(place)
        assert place == pytest.approx([row["descriptor_0"], row["descriptor_1"]], abs=0.06)
    assert {name: result.details[name] for name in ("coverage", "qd_score", "best_score")} == {
        "coverage": len(table) / 64,
        "qd_score": pytest.approx(table["fitness"].sum()),
        "best_score": pytest.approx(table["fitness"].max()),
    }


def test_measuring_the_archive_does_not_change_what_a_resume_finds():
    whole, half = bet_run(SHAKY, generations=8).out, bet_run(SHAKY, generations=4).out
    evo.resume(half, task=SHAKY, generations=8, progress=False)
    assert outcome_of(half) == outcome_of(whole)
    assert (half / "archive.csv").read_text() == (whole / "archive.csv").read_text()


@pytest.mark.parametrize("error", [KeyboardInterrupt, MemoryError])
def test_a_stopped_run_never_leaves_a_table_of_other_networks(error):
    run = bet_run(generations=2).out

    def stop(record):
        if record.generation == 6:
            raise error

    with pytest.raises((error, evo.EvoError)):
        evo.resume(run, task=BET, generations=9, callback=stop, progress=False)
    assert (run / "archive.csv").exists() == (error is KeyboardInterrupt)
    for row in table_of(run) if error is KeyboardInterrupt else ():
        assert evo.load(run, survivor=int(row["survivor"])).links == row["links"]


def test_a_run_from_an_archive_tries_every_elite_again():
    steady = replace(BET, start=lambda random: (0.0, 0.0, 1.0))
    old = table_of((first := bet_run(steady, bounds=[[-1, 1]] * 2)).out)
    later = bet_run(steady, bounds=[[-1, 1]] * 2, from_run=first.out, population=10, generations=13)
    assert len(old) > 50 and later.details["qd_score"] >= old["fitness"].sum() - 1e-3
