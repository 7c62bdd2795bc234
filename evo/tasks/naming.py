"""From the name of a task to the task."""

from functools import partial
from importlib.metadata import entry_points

import gymnasium

from ..checks import suggestion
from ..errors import UsageError
from .compiled import CompiledEvaluator
from .compiled_env import CompiledEnv
from .gym_spaces import interface_of
from .player import Player
from .task import Task


def twin_names() -> list[str]:
    """The Gymnasium ids that have a compiled twin."""
    return sorted(entry_points(group="evo.envs").names)


def load_twin(name: str) -> CompiledEnv:
    twin: CompiledEnv = entry_points(group="evo.envs")[name].load()
    return twin


def named_task(name: str) -> Task:
    if name not in twin_names():
        raise UsageError(f"unknown task {name!r}; {suggestion(name, twin_names())}")
    twin = load_twin(name)
    make_env = partial(gymnasium.make, name, disable_env_checker=True)
    evaluator = CompiledEvaluator(twin, twin.max_steps)
    return Task(name, interface_of(make_env()), twin.reward_threshold, evaluator, Player(make_env))
