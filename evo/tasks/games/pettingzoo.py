"""PettingZoo's games, of either interface. The package itself is the user's to import."""

import sys
from typing import Any

import numpy as np
from gymnasium import spaces

from ...errors import UsageError
from ...network.interface import MASK_KEY
from .game import Game, Turn


def is_pettingzoos(built: Any) -> bool:
    package = sys.modules.get("pettingzoo")
    return package is not None and isinstance(built, package.AECEnv | package.ParallelEnv)


def game_of(env: Any) -> Game:
    game = _InTurn(env) if hasattr(env, "agent_iter") else _AtOnce(env)
    return game if game.has_one_kind else _TwoKinds(game)


class _Wrapped(Game):
    def __init__(self, env: Any) -> None:
        self._env, self._agents = env, list(getattr(env, "possible_agents", ()))
        if not self._agents:
            raise UsageError("the game does not list its players; give it possible_agents")
        self.players = len(self._agents)
        self.kinds = [(env.observation_space(a), env.action_space(a)) for a in self._agents]
        self.observation_space, self.action_space = self.kinds[0]
        self.has_one_kind = all(kind == self.kinds[0] for kind in self.kinds)
        self.metadata = getattr(env, "metadata", {})
        self.render_mode = getattr(env.unwrapped, "render_mode", None)
        self._seen: dict[int, Any] = {}

    def last_seen(self, player: int) -> Any:
        return self._seen.get(player, next(iter(self._seen.values())))

    def render(self) -> Any:
        self._env.unwrapped.render_mode = self.render_mode
        return self._env.render()

    def close(self) -> None:
        self._env.close()

    def _turn(self, agent: Any, observation: Any, info: Any) -> tuple[int, Turn]:
        self._seen[player := self._agents.index(agent)] = observation
        holder = observation if isinstance(observation, dict) and MASK_KEY in observation else info
        return player, Turn(observation, (holder or {}).get(MASK_KEY))

    def _in_order(self, rewards: dict[Any, Any]) -> list[float]:
        return [float(rewards.get(agent, 0)) for agent in self._agents]


class _InTurn(_Wrapped):
    def begin(self, seed: int) -> None:
        self._env.reset(seed=seed)
        self.is_truncated = False

    def turns(self) -> dict[int, Turn]:
        while self._env.agents:
            observation, _, is_terminated, is_truncated, info = self._env.last()
            player, turn = self._turn(self._env.agent_selection, observation, info)
            if not (is_terminated or is_truncated):
                return {player: turn}
            self.is_truncated = not is_terminated
            self._env.step(None)
        return {}

    def play(self, actions: dict[int, Any]) -> list[float]:
        self._env.step(*actions.values())
        return self._in_order(self._env.rewards)


class _AtOnce(_Wrapped):
    def begin(self, seed: int) -> None:
        self._observations, self._infos = self._env.reset(seed=seed)
        self.is_truncated = False

    def turns(self) -> dict[int, Turn]:
        given = self._observations.items()
        every = dict(
            self._turn(a, seen, self._infos.get(a)) for a, seen in given if a in self._agents
        )
        return {p: turn for p, turn in every.items() if self._agents[p] in self._env.agents}

    def play(self, actions: dict[int, Any]) -> list[float]:
        named = {self._agents[player]: action for player, action in actions.items()}
        self._observations, rewards, _, truncations, self._infos = self._env.step(named)
        self.is_truncated = any(truncations.values())
        return self._in_order(rewards)


class _TwoKinds(Game):
    """Two players whose spaces differ. A network has the inputs and the outputs of both."""

    def __init__(self, game: _Wrapped) -> None:
        if game.players != 2:
            raise UsageError(
                f"its {game.players} players differ in what they see or do; pad their spaces to "
                "one kind, as SuperSuit's pad_observations_v0 and pad_action_space_v0 do"
            )
        self._game, self.players = game, 2
        seen, self._actions = zip(*game.kinds, strict=True)
        self.observation_space = spaces.Tuple([spaces.Discrete(2), *seen])
        self.action_space = spaces.Tuple(self._actions)
        self.metadata, self.render_mode = game.metadata, game.render_mode
        self._blanks = list(map(_blank, seen))

    def begin(self, seed: int) -> None:
        self._game.begin(seed)

    def turns(self) -> dict[int, Turn]:
        turns = self._game.turns()
        self.is_truncated = self._game.is_truncated
        return {
            p: Turn(self._both(p, seen), mask if mask is None else [(mask, None), (None, mask)][p])
            for p, (seen, mask) in turns.items()
        }

    def play(self, actions: dict[int, Any]) -> list[float]:
        return self._game.play({player: pair[player] for player, pair in actions.items()})

    def last_seen(self, player: int) -> Any:
        return (player, *self._blanks)

    def render(self) -> Any:
        self._game.render_mode = self.render_mode
        return self._game.render()

    def close(self) -> None:
        self._game.close()

    def _both(self, player: int, own: Any) -> Any:
        return (0, own, self._blanks[1]) if player == 0 else (1, self._blanks[0], own)


def _blank(space: Any) -> Any:
    """Zeros, and the first of any choices."""
    if isinstance(space, spaces.Dict):
        return {key: _blank(part) for key, part in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(map(_blank, space))
    return getattr(space, "start", np.zeros(space.shape or (), space.dtype))
