"""The public way to define an environment that runs inside the rollout kernel."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import load_env_creator
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple

from ...checks import number, whole
from ...errors import UsageError
from ...network.interface import MASK_KEY, fitting_names
from ..games.compiled import CompiledGame, SinglePlayerEnv
from ..games.seat import Seat

_ARRAYS = Box | Discrete | MultiDiscrete | MultiBinary


@dataclass(frozen=True, kw_only=True, eq=False)
class CompiledEnv:
    """An environment or a game, compiled into the rollout kernel: plain functions of a state.

    `step`, `observe`, `mask`, `describe` and what they call are compiled, in float32, for every
    device. The state is a tuple or named tuple of numbers, arrays of fixed size and the states of
    `evo.Robot`s, or one such array or state.

    Args:
        start: From a NumPy generator to a first state. It runs as Python. The `options` of
            Gymnasium's `reset` are its keywords.
        step: From (state, action) to (state, reward, terminated). The action is an int for a
            Discrete space, and otherwise a tuple, or for a robot an array. A third argument gets a
            random generator. One player's reward may be a dict of named terms, which are added up.
        observe: From a state to an observation. Without it the state is the observation.
        mask: From a state to a flag for each action: true if it is legal.
        players: With 2, `observe` and `mask` also take the player, 0 or 1, and `step` takes a pair
            of actions. A player with no legal action waits. The reward is a pair, or else player
            0's reward, and player 1 gets its negative.
        describe: From the last state to a tuple of behaviour descriptors, for "map-elites".
        render, render_fps: From a state to uint8 [height, width, 3], in Python; its frame rate.
        observation_space: A Box, Discrete, MultiDiscrete, MultiBinary, or a Dict or Tuple of them.
        action_space: Discrete, or a flat Box, MultiDiscrete or MultiBinary.
        max_steps, reward_threshold: The longest episode, and the score that counts as solved.
        observation_names, action_names: A name for each number of a flat observation or action,
            with any unit in parentheses, as in "gyro x (rad/s)"; or a name for each choice of a
            Discrete. Exports and drawings show them.
        control_period: The seconds in a step, which the exports state; by default `robot.dt`.
        horizon: The steps within which an action has had most of its effect on the rewards, if
            that is far fewer than 100. Learners then look no further, and learn sooner.
        observe_privileged: From a state to further numbers that only a learner's critic sees, such
            as readings without their noise.
        mirror: From (observation, action) to their mirror images, if left and right are alike.
            Both are flat arrays, and the privileged numbers follow the observation's own.
        robot: The `evo.Robot` in the state. It gives the Gymnasium form `model` and `data`.
        command_space: The Box of a command, such as (vx, vy, yaw_rate), for `evolve play`. The
            state is then a named tuple with a `command`, which `start(random, command=...)` fixes.
        twin_of: The entry point of the Gymnasium environment that this one reproduces.
    Raises: UsageError for another kind of space, a number out of range, or names that do not fit.
    """

    start: Callable[[np.random.Generator], Any]
    step: Callable[..., tuple[Any, Any, Any]]
    observe: Callable[..., Any] | None = None
    mask: Callable[..., Any] | None = None
    players: int = 1
    describe: Callable[[Any], Any] | None = None
    render: Callable[[Any], Any] | None = None
    render_fps: float = 50
    observation_space: Any
    action_space: Any
    max_steps: int
    reward_threshold: float | None = None
    observation_names: Sequence[str] | None = None
    action_names: Sequence[str] | None = None
    control_period: float | None = None
    horizon: float | None = None
    observe_privileged: Callable[[Any], Any] | None = None
    mirror: Callable[[Any, Any], tuple[Any, Any]] | None = None
    robot: Any = None
    command_space: Any = None
    twin_of: str | None = None

    def __post_init__(self) -> None:
        actions = self.action_space
        if not all(isinstance(part, _ARRAYS) for part in parts_of(self.observation_space)):
            raise UsageError(
                "a CompiledEnv's observation_space must be a Box, Discrete, MultiDiscrete or "
                "MultiBinary, or a Dict or Tuple of them"
            )
        axes = 0 if type(actions) is Discrete else 1
        if not (isinstance(actions, _ARRAYS) and len(actions.shape or ()) == axes):
            raise UsageError(
                "a CompiledEnv's action_space must be Discrete, or a flat Box, MultiDiscrete or "
                "MultiBinary"
            )
        is_observed = isinstance(seen := self.observation_space, Dict) and MASK_KEY in seen.spaces
        if (self.mask or is_observed) and not isinstance(actions, Discrete | MultiDiscrete):
            raise UsageError("a mask needs a Discrete or MultiDiscrete action_space")
        if whole(1, 2)("players", self.players) == 2 and not self.observe:
            raise UsageError("two players need observe(state, player), to see from their own side")
        whole(1, 10**9)("max_steps", self.max_steps)
        number(0, 1e6, above=True)("render_fps", self.render_fps)
        if self.horizon is not None:
            number(1, 1e6)("horizon", self.horizon)
        if self.players == 2 and (self.observe_privileged or self.mirror):
            raise UsageError("observe_privileged and mirror are for one player; leave them out")
        if self.mirror and not (isinstance(seen, Box) and isinstance(actions, Box)):
            raise UsageError("a mirror needs a Box observation_space and a Box action_space")
        if self.control_period is not None:
            number(0, above=True)("control_period", self.control_period)
        for name, space in ("observation_names", seen), ("action_names", actions):
            if (names := getattr(self, name)) is not None:
                count = sum(math.prod(part.shape) for part in parts_of(space))
                fitting_names(name, names, count, int(space.n) if type(space) is Discrete else 0)
        commands = self.command_space
        is_flat = isinstance(commands, Box) and len(commands.shape) == 1
        if commands is not None and not (is_flat and commands.is_bounded()):
            raise UsageError("a CompiledEnv's command_space must be a flat Box with finite bounds")

    def make(
        self, max_steps: int | None = None, render_mode: str | None = None
    ) -> gymnasium.Env[Any, Any]:
        """Make an ordinary Gymnasium environment, which runs the same functions as Python.

        In a two-player game, the seed chooses which player the caller is, and the other player
        moves at random.

        Args:
            max_steps, render_mode: Another time limit, and "rgb_array" to render.
        Returns: The environment.
        """
        env = Maker(self)(render_mode=render_mode)
        env.game.max_steps = max_steps or self.max_steps
        return gymnasium.wrappers.TimeLimit(env, max_steps or self.max_steps)

    def register(self, name: str) -> None:
        """Register it under the Gymnasium id `name`. A run of that id is compiled."""
        gymnasium.register(
            name,
            Maker(self),
            reward_threshold=self.reward_threshold,
            max_episode_steps=self.max_steps,
        )

    @staticmethod
    def register_factory(
        name: str, factory: Callable[..., "CompiledEnv"] | str, max_steps: int
    ) -> None:
        """Register a function that makes a CompiledEnv from keywords. A run of that id is compiled.

        Args:
            name, max_steps: The Gymnasium id, and the longest episode.
            factory: The function, or "module:function" to import it only when it is needed.
        """
        gymnasium.register(name, Factory(factory), max_episode_steps=max_steps)


def parts_of(space: Any) -> Iterator[Any]:
    """Yield the innermost parts of a space."""
    if not isinstance(space, Dict | Tuple):
        yield space
        return
    for part in space.values() if isinstance(space, Dict) else space:
        yield from parts_of(part)


@dataclass(frozen=True)
class Maker:
    """The entry point of a registered CompiledEnv."""

    definition: CompiledEnv

    def __call__(self, **kwargs: Any) -> Seat | SinglePlayerEnv:
        game = CompiledGame(self.definition, self.metadata, **kwargs)
        return Seat(game) if game.players > 1 else SinglePlayerEnv(game)

    @property
    def metadata(self) -> dict[str, Any]:
        modes = ["rgb_array"] * bool(self.definition.render)
        return {"render_modes": modes, "render_fps": self.definition.render_fps}

    def __deepcopy__(self, memo: Any) -> "Maker":
        return self


@dataclass(frozen=True)
class Factory:
    """The entry point of a registered function that makes a CompiledEnv."""

    function: Callable[..., CompiledEnv] | str

    def __call__(self, render_mode: str | None = None, **kwargs: Any) -> Seat | SinglePlayerEnv:
        function: Any = self.function
        function = load_env_creator(function) if isinstance(function, str) else function
        return Maker(function(**kwargs))(render_mode=render_mode)
