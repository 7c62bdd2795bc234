"""Self-play from the command to the report."""

import json
from pathlib import Path

import numpy as np
import pytest
import sample_games
from helpers import outcome_of, small_flags, small_run
from PIL import Image
from sample_games import NIM, Cues, best_at_nim, cues_in_turn

import evo
from evo.run.store.checkpoint import Checkpoint

GAMES = sample_games.__file__

pytestmark = pytest.mark.usefixtures("short_trials")


def test_self_play_finds_the_best_play(evolve):
    done = evolve("run", f"{GAMES}:NIM", "--generations=6", "--out=nim", "--json")
    report = json.loads(done.out)
    assert report["wins"] + report["draws"] + report["losses"] == report["test_episodes"]
    assert report["wins"] > 0.85 * report["test_episodes"]
    policy = evo.load("nim")
    assert all(
        policy(stones, [1, stones > 1]) == stones % 3 for stones in range(1, 12) if stones % 3
    )
    assert evo.evaluate("nim").wins == report["wins"]
    # Between two perfect players, the pile and the seat decide.
    match = evo.evaluate("nim", opponent=best_at_nim)
    assert match.wins == pytest.approx(match.losses, rel=0.25)
    assert "won, 0 drawn" in evolve("eval", "nim", "--opponent", "nim", "--episodes=9").out


def test_the_rating_rises_as_the_archive_fills():
    sizes = {"population": 8, "generations": 40, "validation_episodes": 400, "episodes": 8}
    result, *others = (small_run(NIM, strategy="ga", seed=seed, **sizes) for seed in range(3))
    assert result.history[0].validation == 0
    assert sorted(each.history[-1].validation for each in (result, *others))[1] > 50
    assert len(Checkpoint.load(result.out / "checkpoint.safetensors").arrays["opponents/genes"]) > 2
    assert "Elo" in result.plot().axes[0].get_ylabel()


@pytest.mark.parametrize(
    ("task", "settings"),
    [
        ("NIM", {"strategy": "ga", "tune_every": 3}),
        ("NIM", {"strategy": "ppo", "population": 2}),
        ("NIM", {"strategy": "cma", "evaluator": "gymnasium"}),
        ("Cues", {"strategy": "ppo", "population": 2}),
    ],
)
def test_self_play_is_the_same_across_a_resume_and_worker_counts(task, settings, request):
    part = small_run(f"{GAMES}:{task}", generations=2, workers=2, **settings)
    request.getfixturevalue("no_workers")
    whole = small_run(f"{GAMES}:{task}", generations=5, workers=1, **settings)
    evo.resume(part.out, generations=5, progress=False)
    assert outcome_of(part.out) == outcome_of(whole.out)


def test_the_named_opponent_changes_the_score_and_not_the_search():
    plain, named = (small_run(NIM, test_episodes=60, opponent=each) for each in (None, best_at_nim))
    assert np.array_equal(plain.policy.genome, named.policy.genome)
    assert named.score < plain.score


@pytest.mark.parametrize("factory", [Cues, cues_in_turn])
@pytest.mark.parametrize(
    ("keywords", "has_rivals", "best"),
    [
        ({}, True, 3 / 4),
        ({"players": 3}, True, 1),
        ({"sides": [2, 3]}, True, 7 / 8),
        ({"is_team": True}, False, 3),
        ({"players": 3, "is_team": True}, False, 3),
    ],
)
def test_pettingzoo_games_are_learnt(factory, keywords, has_rivals, best, no_workers):
    result = evo.evolve(factory, env_kwargs=keywords, steps=2500, test_episodes=150, progress=False)
    assert ("wins" in result.details) == has_rivals
    assert result.score == pytest.approx(best, abs=0.16)


def test_a_masked_pettingzoo_game_gets_no_illegal_move(evolve, needs, no_workers):
    needs("pygame")
    task = "pettingzoo.classic.tictactoe.tictactoe:raw_env"  # which asserts that moves are legal
    done = evolve("run", task, *small_flags(generations=2, test_episodes=40), "--out=run")
    assert done.status == 0, done.err
    assert evo.load("run").info["name"] == "tictactoe"
    assert evo.play("run", out="match.gif", opponent="run").steps >= 2


def test_two_networks_play_varied_matches_of_a_deterministic_game(no_workers):
    run = small_run("evo/ConnectFour-v0", generations=1, evaluator="gymnasium", workers=1).out
    replays = [
        evo.play(run, out=f"{seed}.gif", seed=seed, opponent=run) for seed in range(0, 40, 8)
    ]
    assert len({Path(replay.out).read_bytes() for replay in replays}) > 2
    assert Image.open("0.gif").n_frames > 2


@pytest.mark.parametrize(
    ("task", "settings", "message"),
    [
        ("CartPole-v1", {"opponent": "random"}, "not a game between rivals"),
        (NIM, {"opponent": "nowhere"}, "no opponent at .*nowhere; give a run"),
        (NIM, {"opponent": f"{GAMES}:cheat"}, "chose 3, which is not legal"),
        (NIM, {"opponent": f"{GAMES}:NIM"}, "a CompiledEnv cannot be an opponent"),
        (NIM, {"opponent": 3}, "opponent cannot be 3"),
        (NIM, {"memory": 2}, "self-play does not work with memory"),
        (NIM, {"strategy": "map-elites"}, "self-play does not work with descriptors"),
        (NIM, {"stop_at": 1}, "cannot stop at a score"),
        (NIM, {"wrappers": ["gymnasium.wrappers:FlattenObservation"]}, "for one player only"),
        (Cues, {"env_kwargs": {"players": 3, "sides": [2, 2, 3]}}, "pad their spaces"),
    ],
)
def test_a_bad_self_play_setting_is_refused_before_the_search(task, settings, message, no_workers):
    with pytest.raises(evo.UsageError, match=message):
        small_run(task, out="run", **settings)
    assert not Path("run").exists()


def test_a_run_of_another_game_is_refused_as_an_opponent():
    with pytest.raises(evo.UsageError, match="opponent has other spaces"):
        small_run(NIM, opponent=small_run(generations=1).out)
