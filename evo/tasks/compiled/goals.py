"""A goal-conditioned robot task, in which a learner observes a target behaviour to reach."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Box, Tuple

from ...arrays import Array
from ...network.interface import Interface
from ...network.spaces import Group, Numbers
from .behaviours import Behaviour, of_own_state, wrapped_step
from .env import CompiledEnv

# The window of the error's moving average, in seconds, and its minimum in steps.
_MEMORY_SECONDS, _FEWEST_REMEMBERED = 0.8, 30
_RIPPLE = 0.07  # the error, in spans, that a gait's own oscillation causes; hardly penalised
_REACH = 0.106  # the further error at which the closeness falls by a factor of e


class Goal(NamedTuple):
    """An episode's target behaviour and its reward. A leading axis holds several."""

    target: Array  # the descriptor values to reach
    spans: Array  # each descriptor's range, by which its error is divided
    bonus: Any  # the extra reward for each step that is on target


class _GoalState(NamedTuple):
    """The state of a goal-conditioned environment."""

    own: Any  # the environment's state
    error: Array  # the moving average of (behaviour - target) / spans
    aim: Goal  # it comes last, so that `with_aims` can replace it


def goal_conditioned(
    env: CompiledEnv, behaviour: Behaviour, max_steps: int, step_seconds: float
) -> CompiledEnv:
    """Return an environment that appends a target to its observation, and rewards reaching it.

    The task's reward shrinks as the recent behaviour strays, so that doing the task well pays only
    near the target. A large bonus instead would teach a robot to stand still in the right posture.
    Only the critic observes the error. So once a fixed target is folded into a network's biases,
    the network runs on the original task's observations.
    """
    count, steps = len(behaviour.names), 1 if behaviour.is_mean else max_steps
    rate = 1 / max(_MEMORY_SECONDS / step_seconds, _FEWEST_REMEMBERED)
    origin = behaviour.read(env.start(np.random.default_rng(0))) * (not behaviour.is_mean)

    def start(random: np.random.Generator) -> _GoalState:
        return _GoalState(
            env.start(random), np.zeros(count), Goal(np.zeros(count), np.ones(count), 0.0)
        )

    def after_step(state: _GoalState, result: Any) -> tuple[_GoalState, Any, Any]:
        (after, reward, is_over), aim = result, state.aim
        shown = origin + steps * behaviour.measure(state.own, after)
        error = state.error + rate * ((shown - aim.target) / aim.spans - state.error)
        reward = sum(reward.values()) if isinstance(reward, dict) else reward
        closeness = _closeness(error)
        reward += aim.bonus * closeness - abs(reward) * (1 - closeness)
        return _GoalState(after, error, aim), reward, is_over

    def observe(state: _GoalState) -> tuple[Any, Array]:
        return env.observe(state.own) if env.observe else state.own, state.aim.target

    def observe_privileged(state: _GoalState) -> Array:
        own = [np.ravel(env.observe_privileged(state.own))] if env.observe_privileged else []
        return np.concatenate([*own, state.error, [_closeness(state.error)]])

    return replace(
        env,
        start=start,
        step=wrapped_step(env, after_step),
        observe=observe,
        observe_privileged=observe_privileged,
        mask=of_own_state(env.mask),
        observation_space=Tuple([env.observation_space, Box(-np.inf, np.inf, (count,))]),
        observation_names=None,
        mirror=None,
    )


def with_aims(starts: Array, aims: Goal) -> Array:
    """Return starts[start, number] of a goal-conditioned environment, with an aim in each."""
    numbers = np.column_stack(aims)
    return np.hstack([starts[:, : -numbers.shape[1]], numbers])


def _closeness(error: Array) -> Any:
    """Return 1 on target, and less the further away."""
    return np.exp((_RIPPLE - np.sqrt(error @ error / len(error) + _RIPPLE**2)) / _REACH)


def goal_interface(interface: Interface, count: int) -> Interface:
    """Return the interface with `count` inputs for a target, placed before any memory."""
    width = interface.observations.width
    scaling = np.insert(interface.scaling, [width] * count, [[0], [1]], axis=1)
    observations = Group((interface.observations, Numbers.unbounded(count)), None)
    own = Interface(observations, interface.actions, scaling, interface.memory)
    return own.replaced(output_scaling=interface.output_scaling)
