"""A robot's task with a target behaviour, which a learner observes and is paid to show."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Box, Tuple

from ...arrays import Array
from ...network.interface import Interface
from ...network.spaces import Group, Numbers
from ..games.compiled import takes_random
from .behaviours import Behaviour, of_own_state
from .env import CompiledEnv

_MEMORY_SECONDS, _FEWEST_REMEMBERED = 0.8, 30  # of the recent behaviour, in seconds and in steps
_RIPPLE = 0.07  # an error that a stride makes by itself, and that hardly counts
_REACH = 0.106  # the further error at which the closeness falls by a factor of e


class Aim(NamedTuple):
    """What an episode is to show, and what that is worth. With a leading axis, there are many."""

    target: Array  # descriptors
    spans: Array  # of the descriptors, by which errors are divided
    bonus: Any  # for each step that is on target


class Aimed(NamedTuple):
    own: Any  # the environment's state
    error: Array  # of the recent steps' behaviour, in spans
    aim: Aim  # it comes last, so that `with_aims` can replace it


def aimed(
    env: CompiledEnv, behaviour: Behaviour, max_steps: int, step_seconds: float
) -> CompiledEnv:
    """Return an environment that observes its target after the rest, and pays for showing it.

    Its reward shrinks as the recent behaviour strays, so that doing the task well pays only near
    the target. A large bonus in place of that teaches a robot to stand still in the right posture.
    Only the critic sees the error, so a network with the target in its biases needs nothing else.
    """
    count, steps = len(behaviour.names), 1 if behaviour.is_mean else max_steps
    rate = 1 / max(_MEMORY_SECONDS / step_seconds, _FEWEST_REMEMBERED)
    origin = behaviour.read(env.start(np.random.default_rng(0))) * (not behaviour.is_mean)

    def start(random: np.random.Generator) -> Aimed:
        return Aimed(env.start(random), np.zeros(count), Aim(np.zeros(count), np.ones(count), 0.0))

    def paid(state: Aimed, result: Any) -> tuple[Aimed, Any, Any]:
        (after, reward, is_over), aim = result, state.aim
        shown = origin + steps * behaviour.measure(state.own, after)
        error = state.error + rate * ((shown - aim.target) / aim.spans - state.error)
        reward = sum(reward.values()) if isinstance(reward, dict) else reward
        closeness = _closeness(error)
        reward += aim.bonus * closeness - abs(reward) * (1 - closeness)
        return Aimed(after, error, aim), reward, is_over

    def step(state: Aimed, action: Any) -> tuple[Aimed, Any, Any]:
        return paid(state, env.step(state.own, action))

    def random_step(state: Aimed, action: Any, random: Any) -> tuple[Aimed, Any, Any]:
        return paid(state, env.step(state.own, action, random))

    def observe(state: Aimed) -> tuple[Any, Array]:
        return env.observe(state.own) if env.observe else state.own, state.aim.target

    def observe_privileged(state: Aimed) -> Array:
        own = [np.ravel(env.observe_privileged(state.own))] if env.observe_privileged else []
        return np.concatenate([*own, state.error, [_closeness(state.error)]])

    return replace(
        env,
        start=start,
        step=random_step if takes_random(env) else step,
        observe=observe,
        observe_privileged=observe_privileged,
        mask=of_own_state(env.mask),
        observation_space=Tuple([env.observation_space, Box(-np.inf, np.inf, (count,))]),
        observation_names=None,
        mirror=None,
    )


def with_aims(starts: Array, aims: Aim) -> Array:
    """Return starts[start, number] of an aimed environment, with an aim for each."""
    numbers = np.column_stack(aims)
    return np.hstack([starts[:, : -numbers.shape[1]], numbers])


def _closeness(error: Array) -> Any:
    """Return 1 on target, and less the further away."""
    return np.exp((_RIPPLE - np.sqrt(error @ error / len(error) + _RIPPLE**2)) / _REACH)


def aimed_interface(interface: Interface, count: int) -> Interface:
    """Return the interface with so many inputs for a target, between the rest and any memory."""
    width = interface.observations.width
    scaling = np.insert(interface.scaling, [width] * count, [[0], [1]], axis=1)
    observations = Group((interface.observations, Numbers.unbounded(count)), None)
    own = Interface(observations, interface.actions, scaling, interface.memory)
    return own.replaced(output_scaling=interface.output_scaling)
