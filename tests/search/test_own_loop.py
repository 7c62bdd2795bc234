"""A game loop of the user's own, with `evo.Search` or with `together`."""

import re
import runpy
import socket
import threading
from pathlib import Path

import numpy as np
import pytest
from helpers import outcome_of, small_run

import evo

FLOCK = Path(__file__).parents[2] / "examples" / "flock.py"
NAMES = {"inputs": ["height */", 'it\'s "x"'], "outputs": ["flap"]}


@pytest.mark.parametrize(
    "network",
    [{"hidden": 0}, {"activations": "all"}, {"layers": [5, 3], "memory": 2}, {"memory": 1}],
)
def test_act_gives_each_network_its_own_row(network, device):
    population = evo.Search(3, 2, population=5, device=device, **network).ask()
    frames = np.random.default_rng(0).normal(size=(3, 5, 3))
    frames[0, 0, 0], policies = np.nan, list(population)
    expected = [
        [policy(row) for policy, row in zip(policies, rows, strict=True)] for rows in frames
    ]
    for _ in range(2):
        population.reset()
        acted = [device.to_host(population.act(rows)) for rows in frames]
        np.testing.assert_allclose(acted, expected, rtol=1e-4, atol=1e-4)


def test_rows_of_the_wrong_shape_are_pointed_out():
    population = evo.Search(3, 1, population=20).ask()
    with pytest.raises(evo.UsageError, match=r"3 numbers for each of the 20 networks, not \(19, 3"):
        population.act(np.ones((19, 3)))
    with pytest.warns(UserWarning, match="call population.act"):
        assert population(np.ones((20, 3))).shape == (20, 20, 1)


def test_memory_names_and_evidence_are_saved():
    search = evo.Search(**NAMES, memory=2, population=20)
    noise = np.random.default_rng(0).normal(size=(4, 20))
    for fitness in noise[:3]:
        search.ask(), search.tell(fitness)
    search.save("search")
    for each in (search, loaded := evo.Search.load("search")):
        assert each.ask().act(np.ones((20, 2))).shape == (20, 1)
        each.tell(noise[3])
    assert loaded.best_fitness == search.best_fitness
    assert loaded.best.interface.spaces_json() == search.best.interface.spaces_json()
    assert loaded.best.interface.observations.names == NAMES["inputs"]


def test_a_search_starts_from_a_run_and_takes_raw_observations():
    result = small_run(memory=1)
    search, seen = evo.Search(3, 1, from_run=result.out, population=30), [0.6, -0.8, 2]
    assert 2 * np.tanh(search.best(seen)) == pytest.approx(result.policy(seen), abs=1e-4)
    assert search.ask().layout == result.policy.layout
    with pytest.raises(evo.UsageError, match="has 3 inputs, 1 outputs and a memory of 1"):
        evo.Search(4, 1, from_run=result.out)


@pytest.mark.parametrize("names", [[], ["a", "a"], ["a", 1]])
def test_input_names_must_be_distinct_strings(names):
    with pytest.raises(evo.UsageError, match="give a count, or names that all differ"):
        evo.Search(names, 1)


def contest(population):
    """Each is paid for coming nearer to a mark than the others do."""
    assert len(population) == 30 and threading.current_thread() is threading.main_thread()
    mark = np.random.uniform(-1, 1)  # noqa: NPY002
    misses = abs(population.act(np.tile([mark, 1], (30, 1)))[:, 0] - mark)
    return np.median(misses) - misses


def together(play=contest, **settings):
    return evo.evolve(play, **NAMES, together=True, population=30, progress=False, **settings)


def misses_of(population):
    marks = np.random.uniform(-1, 1, (20, 1))  # noqa: NPY002
    return abs(population(np.hstack([marks, np.ones((20, 1))]))[..., 0] - marks[:, 0])


def prizes(population):
    return np.bincount(misses_of(population).argmin(axis=0), minlength=len(population))


def prizes_less_a_cost(population):
    return prizes(population) - 0.1 * misses_of(population).mean(axis=1)


def places(population):
    return -misses_of(population).mean(axis=1).argsort().argsort()


def behind_the_leader(population):
    own = misses_of(population).mean(axis=1)
    return own.min() - own


def teamwork(population):
    own = misses_of(population).mean(axis=1)
    return -own - own.mean()


@pytest.mark.parametrize("game", [prizes, prizes_less_a_cost, places, behind_the_leader, contest])
def test_where_players_compete_the_score_tells_champions_apart(game):
    first, last = (together(game, generations=count, test_episodes=40) for count in (1, 60))
    assert last.score > first.score + 2 * np.hypot(first.standard_error, last.standard_error)
    assert "against 29 random networks" in last.details["score_is"]
    assert evo.evaluate(last.out, task=game).score == last.score


@pytest.mark.parametrize("network", [{}, {"layers": [4], "memory": 1}, {"strategy": "pareto"}])
def test_a_target_in_a_contest_is_met_by_the_reported_score(network):
    result = together(prizes, stop_at=5, generations=200, **network)
    assert result.stopped_by == "threshold" and result.solved and result.generations > 1


def test_a_contest_is_scored_on_either_device(device):
    def game(population):
        outputs = population.act(np.ones((30, 2)))[:, 0]
        return 1.0 * (outputs == outputs.max()) / (outputs == outputs.max()).sum()

    result = together(game, generations=5, hidden=1, test_episodes=2, device=device.name)
    assert "random networks" in result.details["score_is"] and result.score == 1


def test_partners_are_scored_as_a_team_of_copies():
    result, marks = together(teamwork, generations=10), np.linspace(-1, 1, 99)
    miss = abs(result.policy(np.column_stack([marks, np.ones(99)]))[:, 0] - marks).mean()
    assert "30 copies of it" in result.details["score_is"]
    assert result.score == pytest.approx(-2 * miss, abs=3 * result.standard_error)


def test_the_champion_keeps_up_with_rivals_who_improve():
    first, last = (together(generations=count).policy for count in (1, 40))
    misses = [np.mean([abs(p([mark, 1]) - mark) for mark in (-0.8, 0, 0.8)]) for p in (first, last)]
    assert misses[1] < misses[0] / 2


@pytest.mark.parametrize("settings", [{"memory": 1}, {"strategy": "neat"}, {"strategy": "es"}])
def test_one_world_resumes_exactly(settings):
    whole, part = together(generations=11, **settings), together(generations=4, **settings)
    evo.resume(part.out, generations=11, progress=False)
    assert outcome_of(part.out) == outcome_of(whole.out)


@pytest.mark.pictures
def test_the_flock_learns_and_its_score_can_be_checked(evolve):
    result = runpy.run_path(str(FLOCK), run_name="__main__")["result"]
    assert result.stopped_by == "threshold" and result.score > 800
    assert "150 copies of it, in 10 new worlds" in result.details["score_is"]
    assert evo.evaluate(result.out, task=f"{FLOCK}:play").score == result.score
    assert "gap above" in evolve("show", result.out).out


def test_the_exports_have_the_names_of_the_inputs_and_outputs():
    policy = together(generations=1).policy
    assert runpy.run_path(str(evo.export(policy, "python")))["INPUTS"] == NAMES["inputs"]
    assert re.search(r"action\[0\] +flap\n", text := evo.export(policy, "c").read_text())
    assert "height */" not in text
    assert b"flap" in evo.export(policy, "onnx").read_bytes()


def test_together_refuses_batched_and_a_scheduler():
    with socket.socket() as own:  # the scheduler's address is a port that nothing else can have
        own.bind(("127.0.0.1", 0))
        for other in ({"batched": True}, {"scheduler": "tcp://{}:{}".format(*own.getsockname())}):
            with pytest.raises(evo.UsageError, match="leave out one or the other"):
                together(**other)
