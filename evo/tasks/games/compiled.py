"""The Python form of a compiled environment, with one player or two."""

import copy
import inspect
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from ...compiler.environment import TERMS_KEY
from ...compiler.frontend.action import Action
from ...compiler.frontend.random import seeded
from ...compiler.frontend.state import copier_of
from ...errors import UsageError
from ...network.interface import MASK_KEY
from .game import Game, Turn


def takes_random(env: Any) -> bool:
    """Return whether `step` takes a random generator: a third parameter with no default."""
    parameters = list(inspect.signature(env.step).parameters.values())[2:3]
    return any(p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD for p in parameters)


def holds_robot(state: Any) -> bool:
    parts = state.values() if isinstance(state, dict) else state
    return hasattr(state, "qacc_warmstart") or (
        isinstance(state, tuple | list | dict) and any(map(holds_robot, parts))
    )


class CompiledGame(Game):
    """Steps a CompiledEnv's functions in Python."""

    def __init__(self, env: Any, metadata: dict[str, Any], render_mode: str | None = None) -> None:
        self.definition, self._takes_random = env, takes_random(env)
        self.players, self.max_steps = env.players, env.max_steps
        self.metadata, self.render_mode = metadata, render_mode
        self.observation_space = copy.deepcopy(env.observation_space)
        self.action_space: Any = copy.deepcopy(env.action_space)

    def begin(self, seed: int | np.random.Generator, **options: Any) -> None:
        first = self.definition.start(generator := np.random.default_rng(seed), **options)
        self._stored = copier_of(first)
        self.state = self._stored(first)
        self.randoms = [seeded(generator)] if self._takes_random else []
        is_array = holds_robot(first) and isinstance(self.action_space, spaces.Box)
        self._numbers: Any = np.array if is_array else Action
        self.steps, self._is_over, self.is_truncated = 0, False, False

    def turns(self) -> dict[int, Turn]:
        if self._is_over:
            return {}
        every = {player: self.turn(player) for player in range(self.players)}
        moving = {p: turn for p, turn in every.items() if turn.mask is None or turn.mask.any()}
        # If neither player has a legal move, the game still steps, for a dummy player -1.
        return moving or {-1: every[0]}

    def turn(self, player: int) -> Turn:
        seen, is_choice = self.last_seen(player), hasattr(self.action_space, "start")
        mask = seen.get(MASK_KEY) if isinstance(seen, dict) and is_choice else None
        if self.definition.mask:
            mask = self._for_player(self.definition.mask, player)
        return Turn(seen, mask if mask is None else (np.hstack(mask) != 0).astype(np.int8))

    def play(self, actions: dict[int, Any]) -> list[float]:
        reward, is_over = self.step(tuple(self.taken(actions.get(player)) for player in range(2)))
        if isinstance(reward, dict):
            raise UsageError("reward terms are for one player; return a number or a pair")
        self.is_truncated = not is_over and self.steps == self.max_steps
        self._is_over = is_over or self.is_truncated
        return list(map(float, reward if np.ndim(reward) else [reward, -float(reward)]))

    def step(self, action: Any) -> tuple[Any, bool]:
        state, reward, is_over = self.definition.step(self.state, action, *self.randoms)
        self.state, self.steps = self._stored(state), self.steps + 1
        return reward, bool(is_over)

    def taken(self, action: Any) -> Any:
        """Return an action as `step` gets it. A player who waits is given the first choice."""
        action = self.action_space.start if action is None else action
        if not self.action_space.shape:
            return int(action)
        return self._numbers(np.asarray(action, self.action_space.dtype).tolist())

    def last_seen(self, player: int) -> Any:
        return _cast_to(self.observation_space, self._for_player(self.definition.observe, player))

    def info(self) -> dict[str, Any]:
        describe = self.definition.describe
        return {"descriptors": describe(self.state)} if describe else {}

    def render(self) -> Any:
        render = self.definition.render
        return render(self.state) if render and self.render_mode else None

    def _for_player(self, function: Any, player: int) -> Any:
        return function(*(self.state, player)[: self.players]) if function else self.state


class SinglePlayerEnv(gymnasium.Env[Any, Any]):
    """A compiled environment of one player, as a Gymnasium environment."""

    def __init__(self, game: CompiledGame) -> None:
        self.game, self.metadata, self.render_mode = game, game.metadata, game.render_mode
        self.observation_space, self.action_space = game.observation_space, game.action_space
        self.command_space = game.definition.command_space
        self._simulation: Any = None  # created when `model` or `data` is first read

    @property
    def state(self) -> Any:
        return self.game.state

    @property
    def command(self) -> Any:
        """The state's `command`. Setting it takes effect at the next step."""
        return self.game.state.command

    @command.setter
    def command(self, command: Any) -> None:
        if "command" not in getattr(self.game.state, "_fields", ()):
            raise UsageError("the state holds no command; make it a named tuple with that field")
        self.game.state = self.game.state._replace(command=np.array(command, float))

    @property
    def model(self) -> Any:
        """The robot's `mujoco.MjModel`, with this episode's values."""
        return self._simulated().model

    @property
    def data(self) -> Any:
        """The robot's `mujoco.MjData`. The next step starts from what is written to it."""
        return self._simulated().data

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        with self._simulating():
            self.game.begin(self.np_random, **self._checked_options(options or {}))
        return self._observation_and_info(False, {})

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if self._simulation:
            self.game.state = self._simulation.with_edits(self.game.state)
        with self._simulating():
            reward, is_over = self.game.step(self.game.taken(action))
        seen, info = self._observation_and_info(is_over, self.game.info())
        if isinstance(reward, dict):
            info[TERMS_KEY] = {name: float(term) for name, term in reward.items()}
            reward = sum(info[TERMS_KEY].values())
        return seen, float(reward), is_over, False, info

    def render(self) -> Any:
        self.game.render_mode = self.render_mode
        return self.game.render()

    def _checked_options(self, options: dict[str, Any]) -> dict[str, Any]:
        """Return the options of a reset. Raises UsageError if `start` does not take them."""
        try:
            if options:
                inspect.signature(self.game.definition.start).bind(None, **options)
        except TypeError as error:
            raise UsageError(f"reset cannot take these options: its start {error}") from None
        return options

    def _simulated(self) -> Any:
        if not self.game.definition.robot:
            raise AttributeError("only a CompiledEnv that is given its robot has model and data")
        if not self._simulation:
            from ...physics.simulation import Simulation  # it needs the mujoco extra

            state = getattr(self.game, "state", None)
            self._simulation = Simulation(self.game.definition.robot, state)
        return self._simulation

    @contextmanager
    def _simulating(self) -> Iterator[None]:
        with self._simulation.in_use() if self._simulation else nullcontext():
            yield
        if self._simulation:
            self._simulation.show_variant(self.game.state)

    def _observation_and_info(
        self, is_over: bool, info: dict[str, Any]
    ) -> tuple[Any, dict[str, Any]]:
        seen, mask = (self.game.last_seen(0), None) if is_over else self.game.turn(0)
        return seen, info if mask is None else info | {MASK_KEY: mask}


def _cast_to(space: Any, value: Any) -> Any:
    """Return a value in the types that a Gymnasium space expects."""
    if type(space) is spaces.Dict:
        return {key: _cast_to(part, value[key]) for key, part in space.items()}
    if type(space) is spaces.Tuple:
        return tuple(_cast_to(part, value[place]) for place, part in enumerate(space))
    return int(value) if type(space) is spaces.Discrete else np.array(value, space.dtype)
