"""Whether a PettingZoo game's players are a team or rivals, and what a run keeps of that."""

import math
import tomllib
from pathlib import Path

import numpy as np
import pytest
import sample_games
from helpers import outcome_of, small_flags, small_run
from sample_games import NIM, Cues, Scripted, scripted_in_turn

import evo
from evo.tasks.games import teams
from evo.tasks.games.pettingzoo import seated

GAMES = sample_games.__file__

pytestmark = pytest.mark.usefixtures("short_trials")


def prize(at, winner=1, loser=0, players=3, chance=1, cost=0):
    def pay(now, random):
        if now != at or random.random() >= chance:
            return [-cost] * players
        return np.where(np.arange(players) == random.integers(players), winner, loser) - cost

    return {"pay": pay, "players": players, "rounds": at}


def noise_then_a_winner(now, random):
    return random.random() + np.array([now == 600, 0, 0])


RIVALS = {
    "the winner gets 1": prize(3),
    "the losers get -1": prize(3, loser=-1),
    "a late payoff": prize(700, loser=-0.5),
    "a rare win beside a shared cost": prize(3, chance=0.01, cost=0.1),
    "tiny rewards": prize(3, winner=1e-10, players=2),
    "a winner after many shared rewards": prize(600) | {"pay": noise_then_a_winner},
    "the last one left is paid": {"pay": lambda now, _: [0, now == 3], "rounds": [2, 3]},
}
TEAMS = {
    "a rare shared reward": prize(3, loser=1, players=2, chance=0.005),
    "a late shared reward": prize(700, loser=1, players=2),
    "shared rewards that cancel": {"pay": lambda now, _: [now - 2] * 2},
    "a partner leaves early": {"players": 3, "rounds": [2, 4, 4]},
    "no end": {"rounds": math.inf},
}


@pytest.mark.parametrize("factory", [Scripted, scripted_in_turn])
@pytest.mark.parametrize("name", [*RIVALS, *TEAMS])
def test_players_with_equal_rewards_are_judged_a_team(name, factory):
    seat = seated(factory(**(RIVALS | TEAMS)[name]), team=None, max_rounds=None)
    assert seat.has_rivals == (name in RIVALS)


def test_a_game_with_no_rewards_needs_the_team_setting():
    game = Scripted(lambda now, random: [0, 0])
    with pytest.raises(evo.UsageError, match=r"paid no reward in 8,00. random moves.*set team"):
        seated(game, team=None, max_rounds=None)
    assert seated(game, team=False, max_rounds=None).has_rivals


@pytest.mark.parametrize("is_team", [True, False])
def test_the_verdict_is_printed_and_stored(is_team, evolve):
    flags = small_flags(generations=1, workers=1)
    argument = f"--env-arg=is_team={is_team}"
    done = evolve("run", f"{GAMES}:Cues", "--env-arg=players=3", argument, *flags, "--out=run")
    assert f"the 3 players are {'a team' if is_team else 'rivals'}, since" in done.err
    assert tomllib.loads(Path("run/config.toml").read_text())["team"] is is_team
    assert tomllib.loads(evo.load("run").info["task"])["team"] is is_team


@pytest.mark.parametrize("team", [True, False])
def test_the_team_setting_overrules_the_rewards_in_workers_resume_and_eval(team, request):
    given = {"env_kwargs": {"is_team": not team}, "team": team, "test_episodes": 20}
    part = small_run(f"{GAMES}:Cues", generations=1, workers=2, **given)
    request.getfixturevalue("no_workers")
    whole = small_run(f"{GAMES}:Cues", generations=2, workers=1, **given)
    evo.resume(part.out, generations=2, progress=False)
    assert outcome_of(part.out) == outcome_of(whole.out)
    assert ("wins" in whole.details) != team
    score = evo.evaluate(whole.out / "champion.safetensors", workers=1)
    assert (score.score, hasattr(score, "wins")) == (whole.score, not team)
    with pytest.raises(evo.UsageError, match="team cannot change on resume"):
        evo.resume(part.out, team=not team, progress=False)


def test_a_stored_verdict_needs_no_further_trial(no_workers, monkeypatch):
    run = small_run(Scripted, generations=1, env_kwargs={"rounds": 5}, max_steps=4).out
    monkeypatch.setattr(teams, "_trials", None)
    assert evo.resume(run, generations=2, progress=False).score == 4
    assert evo.evaluate(run).score == evo.play(run, out="game.gif").score == 4


@pytest.mark.parametrize(
    ("task", "settings", "message"),
    [
        ("CartPole-v1", {"team": True}, "team is for a game of several players"),
        ("CartPole-v1", {"team": False}, "team is for a game of several players"),
        (len, {"team": True, "inputs": 1, "outputs": 1}, "team is for environments"),
        (NIM, {"team": True}, "compiled game are always rivals"),
        (Cues, {"team": "yes"}, "team cannot be 'yes'"),
        (Cues, {"team": True, "opponent": "random"}, "not a game between rivals"),
    ],
)
def test_a_team_setting_that_cannot_be_obeyed_is_refused(task, settings, message, no_workers):
    with pytest.raises(evo.UsageError, match=message):
        small_run(task, **settings)
