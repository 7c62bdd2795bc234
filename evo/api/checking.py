"""Say whether a task compiles, and what stands in the way if it does not."""

import inspect
import linecache
import os
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..compiler.program import Refusal
from ..errors import needing_extra
from ..kernels.cpu.device import Cpu
from ..network.layout import Layout
from ..network.population import Population
from ..run.config.request import checked_request
from ..tasks.compiled.comparison import EPISODES, Comparison
from ..tasks.compiled.env import CompiledEnv
from ..tasks.compiled.evaluator import CompiledEvaluator
from ..tasks.compiled.robots import Mismatch, twin_factory, twin_for
from ..tasks.gym.spaces import interface_of
from ..tasks.gym.spec import EnvironmentSpec
from ..tasks.naming import twin_of
from ..tasks.task import trial_genes


@dataclass(frozen=True)
class Obstacle:
    """What keeps a task from being compiled. Its `remedy` names the cause, and what to do."""

    remedy: str
    file: str | None = None
    line: int | None = None
    code: str | None = None  # of that line


@dataclass(frozen=True)
class Verdict:
    """A task is `compiled` if it has no `obstacles`."""

    compiled: bool
    obstacles: list[Obstacle]


def check(
    task: Any, *, env_kwargs: Mapping[str, Any] | None = None, wrappers: Sequence[Any] = ()
) -> Verdict:
    """Find out whether a task compiles, and then does what its Python does.

    Args:
        task: What `evolve` takes, or an MJCF file.
        env_kwargs, wrappers: As for `evolve`.
    Returns: `compiled`, and all the `obstacles`, each with its `file`, `line`, `code` and `remedy`.
    Raises: UsageError if the task cannot be made; EvoError if it fails in random play.
    """
    if isinstance(task, str | os.PathLike) and Path(task).suffix.lower() == ".xml":
        obstacles = _of_model(os.fspath(task))
    else:
        request = {"task": task, "env_kwargs": dict(env_kwargs or {}), "wrappers": list(wrappers)}
        obstacles = _of_environment(EnvironmentSpec.of(checked_request(request)))
    return Verdict(not obstacles, obstacles)


def _of_model(file: str) -> list[Obstacle]:
    with needing_extra("mujoco", "a robot"):
        from ..physics.features import lacking
        from ..physics.robot import Robot
    remedy = "the compiled physics lacks {}; do without, or MuJoCo steps it, which is far slower"
    return [Obstacle(remedy.format(feature), file) for feature in lacking(Robot(file).model)]


def _of_environment(spec: EnvironmentSpec) -> list[Obstacle]:
    if spec.wrappers:
        return [Obstacle("a wrapper runs in Python; put what it does into a CompiledEnv's step")]
    try:
        source, built = spec.source.value, spec.build()
        if not isinstance(built, CompiledEnv):
            with closing(built):
                is_as_registered = hasattr(source, "entry_point") and not spec.changing_kwargs
                twin = twin_of(source) if is_as_registered else None
                if not (twin or twin_factory(source)):
                    return [_of_class(built.unwrapped)]
                built = twin or twin_for(spec)
        evaluator = CompiledEvaluator(built, built.max_steps, 0, "task" if built.describe else None)
    except Refusal as refusal:
        return [_at(remedy, *place) for place, remedy, _ in refusal.obstacles]
    except Mismatch as mismatch:
        return [Obstacle(f"{mismatch}; MuJoCo steps it, which is far slower")]
    interface = interface_of(built)
    layout = Layout(interface.inputs, 1, interface.outputs)
    network = Population._of(0 * trial_genes(layout, 1)[0], layout, Cpu(1))
    if found := Comparison(evaluator).disagreement(network, interface, range(EPISODES), True):
        remedy = "keep the state's numbers small enough for float32"
        return [Obstacle(f"the compiled form differs from its Python: {found}; {remedy}")]
    return []


def _of_class(env: Any) -> Obstacle:
    remedy = f"{type(env).__name__} runs in Python; write its step as an evo.CompiledEnv's"
    code = getattr(inspect.unwrap(env.step), "__code__", None)
    return _at(remedy, code.co_filename, code.co_firstlineno) if code else Obstacle(remedy)


def _at(remedy: str, file: str, line: int) -> Obstacle:
    return Obstacle(remedy, file, line, linecache.getline(file, line).strip())
