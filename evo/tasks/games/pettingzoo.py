"""Adapt PettingZoo's AEC and parallel games. Only the user's code imports that package."""

import sys
from collections.abc import Mapping
from typing import Any

from ...errors import UsageError
from ...network.interface import MASK_KEY
from ..failures import BrokenContract, users_code
from .asymmetric import AsymmetricGame
from .game import Game, Turn
from .ledger import Ledger
from .seat import Seat
from .teams import judge_players


def is_pettingzoos(built: Any) -> bool:
    package = sys.modules.get("pettingzoo")
    return package is not None and isinstance(built, package.AECEnv | package.ParallelEnv)


def seated(env: Any, team: bool | None, max_rounds: int | None) -> Seat:
    """Return a PettingZoo game as a Gymnasium environment. If `team` is None, trials decide it."""
    wrapped = _AecGame(env) if hasattr(env, "agent_iter") else _ParallelGame(env)
    game: Game = wrapped if wrapped.has_equal_spaces else AsymmetricGame(wrapped)
    with users_code("a trial of the environment"):
        game.is_team = judge_players(game, max_rounds).is_team if team is None else team
    return Seat(game, max_rounds)


class PettingZooGame(Game):
    def __init__(self, env: Any) -> None:
        self.env, self.agents = env, list(getattr(env, "possible_agents", ()))
        if not self.agents:
            raise UsageError("the game does not list its players; give it possible_agents")
        self.players = len(self.agents)
        self._players = {agent: player for player, agent in enumerate(self.agents)}
        self.player_spaces = [(env.observation_space(a), env.action_space(a)) for a in self.agents]
        self.observation_space, self.action_space = self.player_spaces[0]
        self.has_equal_spaces = all(kind == self.player_spaces[0] for kind in self.player_spaces)
        self.metadata = getattr(env, "metadata", {})
        self.render_mode = getattr(env.unwrapped, "render_mode", None)
        self._seen: dict[int, Any] = {}

    def present(self) -> list[int]:
        return list(map(self._player, self.env.agents))

    def last_seen(self, player: int) -> Any:
        return self._seen.get(player, next(iter(self._seen.values())))

    def render(self) -> Any:
        self.env.unwrapped.render_mode = self.render_mode
        return self.env.render()

    def close(self) -> None:
        self.env.close()

    def _player(self, agent: Any) -> int:
        if agent not in self._players:
            raise BrokenContract(f"{agent!r} is playing; list every player in possible_agents")
        return self._players[agent]

    def _turn(self, agent: Any, observation: Any, info: Any) -> tuple[int, Turn]:
        self._seen[player := self._player(agent)] = observation
        is_observed = isinstance(observation, Mapping) and MASK_KEY in observation
        holder = observation if is_observed else info
        return player, Turn(observation, (holder or {}).get(MASK_KEY))

    def _in_order(self, rewards: dict[Any, Any]) -> list[float]:
        return [float(rewards.get(agent, 0)) for agent in self.agents]


class _AecGame(PettingZooGame):
    """An AECEnv, in which one player moves at a time."""

    def begin(self, seed: int) -> None:
        self.env.reset(seed=seed)
        self._ledger, self.is_truncated = Ledger(self.players), False
        self._turns = self._next_turn()

    def turns(self) -> dict[int, Turn]:
        return self._turns

    def play(self, actions: dict[int, Any]) -> list[float]:
        self.env.step(*actions.values())
        self._ledger.announce(self._in_order(getattr(self.env, "rewards", {})))
        self._turns = self._next_turn()
        return self._ledger.pay() if self._turns else self.stop()

    def stop(self) -> list[float]:
        uncollected = self._in_order(getattr(self.env, "_cumulative_rewards", {}))
        for player in self._turns.keys() | self._retired:  # `last` has just given their rewards
            uncollected[player] = 0
        return self._ledger.pay(uncollected)

    def _next_turn(self) -> dict[int, Turn]:
        """Remove the players who have finished, until it is the turn of one who has not."""
        self._retired: set[int] = set()
        while self.env.agents:
            observation, reward, is_terminated, is_truncated, info = self.env.last()
            player, turn = self._turn(self.env.agent_selection, observation, info)
            self._ledger.collect(player, float(reward))
            if not (is_terminated or is_truncated):
                return {player: turn}
            if player in self._retired:
                raise BrokenContract(
                    f"{self.agents[player]!r} has finished, and step(None) leaves it in "
                    "env.agents, so the game never ends; call self._was_dead_step(action) for a "
                    "player who is terminated or truncated"
                )
            self._retired.add(player)
            self.is_truncated = not is_terminated
            self.env.step(None)
        return {}


class _ParallelGame(PettingZooGame):
    """A ParallelEnv. It is over once all in env.agents have finished, even if they stay there."""

    def begin(self, seed: int) -> None:
        match self.env.reset(seed=seed):
            case (observations, infos):
                self._observations, self._infos = observations, infos or {}
            case _:
                raise BrokenContract("its reset must return (observations, infos)")
        self._finished: set[Any] = set()  # agents that have finished but are still in env.agents
        self.is_truncated = False

    def present(self) -> list[int]:
        return [self._player(agent) for agent in self.env.agents if agent not in self._finished]

    def turns(self) -> dict[int, Turn]:
        given = self._observations.items()
        every = dict(
            self._turn(a, seen, self._infos.get(a)) for a, seen in given if a in self._players
        )
        if not self.present():
            return {}
        # A game that still lists a finished player may expect an action for it.
        turns = {p: turn for p, turn in every.items() if self.agents[p] in self.env.agents}
        if not turns:
            raise BrokenContract("it gave no observation to any player in env.agents")
        return turns

    def play(self, actions: dict[int, Any]) -> list[float]:
        stepped = self.env.step({self.agents[p]: action for p, action in actions.items()})
        if len(stepped) != 5:
            raise BrokenContract(
                "its step must return (observations, rewards, terminations, truncations, infos)"
            )
        self._observations, rewards, terminations, truncations, infos = stepped
        for agent in filter(rewards.get, self._finished):
            raise BrokenContract(
                f"{agent!r} has finished, and yet stays in env.agents and is rewarded; take a "
                "player off env.agents in the step that terminates or truncates it"
            )
        self._finished = {
            agent
            for agent in self.env.agents
            if agent in self._finished or terminations.get(agent) or truncations.get(agent)
        }
        self._infos, self.is_truncated = infos or {}, any(truncations.values())
        return self._in_order(rewards)


def game_layers(env: Any) -> list[Any]:
    """Return the PettingZoo game behind a seat and then its wrappers, from the inside out."""
    game = getattr(env.unwrapped, "game", None)
    layer = game.env if isinstance(game, PettingZooGame | AsymmetricGame) else None
    layers = []
    while is_pettingzoos(layer):
        layers.append(layer)
        own = vars(layer)  # a wrapper would pass `getattr` on to the layers within it
        layer = own.get("env", own.get("aec_env"))
    return layers[::-1]


def shown_by(layer: Any, stepped: Any) -> Any:
    """Return the observations and rewards that a layer shows after a step, or None if it has none.

    `stepped` is what its `step` returned, which in an AECEnv is nothing.
    """
    if stepped is not None:
        return stepped[:2]
    return (layer.last()[:2], getattr(layer, "rewards", None)) if layer.agents else None
