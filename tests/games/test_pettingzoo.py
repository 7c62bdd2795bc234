"""PettingZoo's games: their lengths, their rewards, and the guards that any environment gets."""

import math

import numpy as np
import pytest
from helpers import small_run
from pettingzoo.utils import BaseParallelWrapper, BaseWrapper, aec_to_parallel, parallel_to_aec
from sample_games import Doors, Scripted, Tolls, doors_in_turn, scripted_in_turn

import evo
from evo.tasks.failures import BrokenContract
from evo.tasks.games.pettingzoo import seated

pytestmark = pytest.mark.usefixtures("no_workers", "short_trials")


def played(game, team, max_rounds=None, seed=0):
    """Return the seat's return, the best other's, the count of steps, and whether it was cut."""
    seat, total = seated(game, team, max_rounds), 0
    seat.reset(seed=seed)
    for steps in range(1, 10**4):
        _, reward, terminated, truncated, info = seat.step(seat.random_action())
        total += reward
        if terminated or truncated:
            return total, *info.get("descriptors", [None]), steps, truncated
    raise AssertionError("the game did not end")


@pytest.mark.parametrize("factory", [Scripted, scripted_in_turn])
class TestLength:
    def test_a_game_runs_to_its_own_end(self, factory):
        assert played(factory(players=4, rounds=1500), True) == (1500, None, 6000, False)
        assert played(factory(players=4, rounds=1500), False) == (1500, 1500, 1500, False)

    @pytest.mark.parametrize("seed", [0, 1, 2])
    def test_max_steps_counts_rounds(self, factory, seed):
        assert played(factory(players=3, rounds=50), True, 7, seed) == (7, None, 21, True)
        assert played(factory(players=3, rounds=50), False, 7, seed) == (7, 7, 7, True)
        assert played(factory(players=3, rounds=7), True, 7, seed) == (7, None, 21, False)

    def test_max_steps_counts_rounds_after_a_player_has_left(self, factory):
        assert played(factory(rounds=[2, math.inf]), True, 10) == (6, None, 12, True)
        assert played(factory(rounds=[2, math.inf]), False, 10) == (2, 10, 2, True)

    @pytest.mark.parametrize(("max_steps", "score"), [(None, 500), (300, 300)])
    @pytest.mark.usefixtures("short_warm_up")
    def test_a_team_is_scored_on_all_its_rounds(self, factory, max_steps, score):
        given = {"env_kwargs": {"players": 4, "rounds": 500}, "team": True, "max_steps": max_steps}
        few = {"population": 2, "episodes": 1, "finalist_episodes": 0, "validation_episodes": 1}
        few |= {"test_episodes": 1}
        assert small_run(factory, strategy="ga", generations=1, **given, **few).score == score


FLAWS = [
    None,
    "clears rewards",
    "never accumulates",
    "never resets totals",
    "shows totals as rewards",
    "skips last turns",
    "clears rewards and skips last turns",
]


@pytest.mark.parametrize("flaw", FLAWS)
def test_rewards_are_counted_once_however_a_game_reports_them(flaw):
    assert played(Tolls(flaw), False, seed=0)[:2] == (19, 9)
    assert played(Tolls(flaw), False, seed=1)[:2] == (9, 19)
    assert played(Tolls(flaw), True)[0] == 14


@pytest.mark.parametrize("flaw", FLAWS)
def test_a_game_that_is_cut_keeps_the_rewards_of_its_last_round(flaw):
    assert played(Tolls(flaw), True, max_rounds=2)[0] == 6
    assert played(Tolls(flaw), False, max_rounds=2)[:2] == (6, 6)


def test_a_parallel_game_ends_when_all_have_finished_but_stay_in_agents():
    assert played(Scripted(rounds=10, is_tidy=False), True) == (10, None, 20, False)
    unpaid = Scripted(lambda now, _: [now <= 2, 1], rounds=[2, 5], is_tidy=False)
    assert played(unpaid, False)[:2] == (2, 5)


class OldReset(Scripted):
    def reset(self, seed=None, options=None):
        return super().reset(seed)[0]


class OldStep(Scripted):
    def step(self, actions):
        return super().step(actions)[:4]


class Stranger(Scripted):
    def reset(self, seed=None, options=None):
        first = super().reset(seed)
        self.agents.append("stranger")
        return first


@pytest.mark.parametrize(
    ("game", "rule"),
    [
        (Scripted(rounds=[2, 5], is_tidy=False), "take a player off env.agents"),
        (Tolls("never retires"), "leaves it in env.agents.*_was_dead_step"),
        (OldReset(), r"reset must return \(observations, infos\)"),
        (OldStep(), r"step must return \(observations, rewards, terminations, truncations"),
        (Stranger(), "list every player in possible_agents"),
    ],
)
def test_a_game_with_no_clear_score_is_refused_with_the_rule(game, rule):
    with pytest.raises(BrokenContract, match=rule):
        played(game, True)
    with pytest.raises(evo.EvoError, match=rule):
        small_run(lambda: game)


def own_loop(policy, game, games=100):
    """Return a team's mean return, with the champion called as the manual says."""
    total = 0
    for seed in range(games):
        seen, infos = game.reset(seed=seed)
        while game.agents:
            actions = {
                agent: policy(seen[agent], infos[agent].get("action_mask"), player=agent)
                for agent in game.agents
            }
            seen, rewards, _, _, infos = game.step(actions)
            total += rewards["guard"]
    return total / games


@pytest.mark.parametrize("factory", [Doors, doors_in_turn])
@pytest.mark.parametrize("where", ["observation", "infos"])
@pytest.mark.parametrize("doors", [(3, 3), (3, 4)])
def test_every_player_obeys_its_mask(factory, where, doors):
    keywords = {"where": where, "doors": doors}  # the game fails at an illegal move
    run = small_run(factory, env_kwargs=keywords, generations=2, test_episodes=30).out
    assert evo.evaluate(run, opponent=run).episodes == 30
    own_loop(evo.load(run), Doors(**keywords), games=20)


@pytest.mark.parametrize("factory", [Doors, doors_in_turn])
@pytest.mark.parametrize("team", [True, False])
def test_a_cue_on_a_large_offset_is_learnt(factory, team):
    keywords = {"offset": 1e10, "is_team": team}
    result = evo.evolve(
        factory, env_kwargs=keywords, team=team, steps=3000, test_episodes=20, progress=False
    )
    assert own_loop(result.policy, Doors(offset=1e10, is_team=True)) > 2.9


def test_a_large_offset_is_refused_where_the_players_differ():
    with pytest.raises(evo.UsageError, match=r"'guard' varies little about 1e\+10.*pad their"):
        small_run(Doors, env_kwargs={"offset": 1e10, "doors": (3, 4)})


class Centring(BaseParallelWrapper):
    mean = 0

    def step(self, actions):
        seen, *rest = self.env.step(actions)
        self.mean += (seen["guard"] - self.mean) / 10
        return {agent: each - self.mean for agent, each in seen.items()}, *rest


class CentringInTurn(BaseWrapper):
    mean = 0

    def observe(self, agent):
        self.mean += (self.env.observe(agent) - self.mean) / 10
        return self.env.observe(agent) - self.mean


class RewardScaling(BaseParallelWrapper):
    total = 0

    def step(self, actions):
        seen, rewards, *rest = self.env.step(actions)
        self.total += rewards["player_0"]
        return seen, {agent: each / self.total for agent, each in rewards.items()}, *rest


class Doubling(BaseParallelWrapper):
    def step(self, actions):
        seen, rewards, *rest = self.env.step(actions)
        return seen, {agent: 2 * each for agent, each in rewards.items()}, *rest


@pytest.mark.parametrize("team", [True, False])
@pytest.mark.parametrize(
    ("task", "wrappers", "name"),
    [
        (Doors, [Centring, Doubling], "Centring"),
        (lambda: parallel_to_aec(Centring(Doors())), [], "Centring"),
        (doors_in_turn, [CentringInTurn], "CentringInTurn"),
        (doors_in_turn, [CentringInTurn, aec_to_parallel], "CentringInTurn"),
        (
            lambda: Scripted(lambda _, random: [random.random()] * 20, 20),
            [RewardScaling],
            "RewardScaling",
        ),
    ],
)
def test_a_wrapper_that_learns_is_refused(task, wrappers, name, team):
    with pytest.raises(evo.UsageError, match=f"the wrapper {name} learns"):
        small_run(task, wrappers=wrappers, team=team)


def test_a_wrapper_that_learns_nothing_is_used():
    assert small_run(Scripted, wrappers=[Doubling], team=True, generations=1).score == 6


@pytest.mark.parametrize("where", ["observation", "infos"])
def test_a_champion_of_players_with_different_spaces_takes_each_ones_observation(where):
    keywords = {"where": where, "doors": (3, 4), "is_team": True}
    result = evo.evolve(
        Doors, env_kwargs=keywords, team=True, steps=4000, test_episodes=50, progress=False
    )
    policy = evo.load(result.out)
    assert own_loop(policy, Doors(**keywords)) == pytest.approx(result.score, abs=0.1)
    assert result.score > 2.8
    seen = Doors(**keywords).reset(seed=0)[0]["thief"]
    assert policy(seen, player=1) == policy(seen, player="thief")
    for player in (None, "cook"):
        with pytest.raises(evo.UsageError, match="player='guard' or player='thief'"):
            policy(seen, player=player)


def test_an_opponent_function_sees_each_players_own_spaces():
    met = set()

    def perfect(cue, mask, player):
        met.add((player, len(cue), len(mask)))
        return int(np.argmax(cue))

    run = small_run(Doors, env_kwargs={"doors": (3, 4)}, generations=1).out
    assert evo.evaluate(run, opponent=perfect, episodes=20).wins == 0
    assert met == {("guard", 3, 3), ("thief", 4, 4)}
