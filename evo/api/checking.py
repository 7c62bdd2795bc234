"""Say whether a task compiles, and what stands in the way if it does not."""

import linecache
import os
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..compiler.program import Refusal
from ..errors import UsageError, needing_extra
from ..kernels.cpu.device import Cpu
from ..network.interface import Interface
from ..network.layout import Layout
from ..network.population import Population
from ..run.config.request import checked_request
from ..run.config.settings import Settings
from ..tasks.classes.comparison import ClassComparison
from ..tasks.classes.evaluator import ClassTask, NeedsPython, Revision
from ..tasks.classes.opening import opened
from ..tasks.classes.original import apart
from ..tasks.compiled.comparison import EPISODES, Comparison
from ..tasks.compiled.env import CompiledEnv
from ..tasks.compiled.evaluator import CompiledEvaluator
from ..tasks.compiled.robots import Mismatch, checked_compiled_version, robot_entry_point
from ..tasks.games.seat import Seat
from ..tasks.gym.soundness import surveyed_traits
from ..tasks.gym.spaces import interface_of
from ..tasks.gym.spec import EnvironmentSpec
from ..tasks.gym.survey import PATIENCE, survey
from ..tasks.naming import twin_of
from ..tasks.parallel.jobs import Heartbeat
from ..tasks.task import trial_genes


@dataclass(frozen=True)
class Obstacle:
    """A reason why a task cannot be compiled. Its `remedy` names the cause, and what to do."""

    remedy: str
    file: str | None = None
    line: int | None = None
    code: str | None = None  # the source text of that line


@dataclass(frozen=True)
class Verdict:
    """The result of `check`. The `notes` name what the compiled version leaves out."""

    compiled: bool
    obstacles: list[Obstacle]
    notes: list[str] = field(default_factory=list)


def check(
    task: Any, *, env_kwargs: Mapping[str, Any] | None = None, wrappers: Sequence[Any] = ()
) -> Verdict:
    """Find out whether a task compiles, and whether the compiled version matches the Python.

    Args:
        task: What `evolve` takes, or an MJCF file.
        env_kwargs, wrappers: As for `evolve`. An MJCF file takes only the keyword `feet_only`.
    Returns: `compiled`, and all the `obstacles`, each with its `file`, `line`, `code` and `remedy`.
        For an MJCF file, `notes` names the contacts and the sensors that are left out.
    Raises: UsageError if the task cannot be made; EvoError if it fails in random play.
    """
    if isinstance(task, str | os.PathLike) and Path(task).suffix.lower() == ".xml":
        return _check_model(os.fspath(task), dict(env_kwargs or {}), wrappers)
    request = {"task": task, "env_kwargs": dict(env_kwargs or {}), "wrappers": list(wrappers)}
    obstacles = _environment_obstacles(checked_request(request))
    return Verdict(not obstacles, obstacles)


def _check_model(file: str, keywords: dict[str, Any], wrappers: Sequence[Any]) -> Verdict:
    with needing_extra("mujoco", "a robot"):
        from ..physics.report import obstacles_of, omissions_of
        from ..physics.robot import Robot
    if wrappers or keywords.keys() - {"feet_only"}:
        raise UsageError(
            "a model file takes no wrappers, and no keyword but feet_only; "
            "check the task that uses the model instead"
        )
    if not isinstance(feet_only := keywords.get("feet_only", False), bool):
        raise UsageError(f"feet_only cannot be {feet_only!r}; give true or false")
    model = Robot(file, feet_only=feet_only).model
    obstacles = [Obstacle(remedy, file) for remedy in obstacles_of(model)]
    return Verdict(not obstacles, obstacles, omissions_of(model))


def _environment_obstacles(request: Settings) -> list[Obstacle]:
    spec = EnvironmentSpec.of(request)
    try:
        source, built = spec.source.value, spec.build()
        if spec.wrappers or not isinstance(built, CompiledEnv):
            with closing(spec.wrap(built)) as env:
                is_as_registered = hasattr(source, "entry_point") and not spec.changing_kwargs
                twin = twin_of(source) if is_as_registered else None
                if spec.wrappers or not (twin or robot_entry_point(source)):
                    return _class_obstacles(spec, env, request)
                built = twin or checked_compiled_version(spec)
        evaluator = CompiledEvaluator(built, built.max_steps, 0, "task" if built.describe else None)
    except Refusal as refusal:
        return [
            Obstacle(remedy, file, line, linecache.getline(file, line).strip())
            for (file, line), remedy, _ in refusal.obstacles
        ]
    except Mismatch as mismatch:
        return [Obstacle(f"{mismatch}; MuJoCo steps it, which is far slower")]
    if found := _disagreement(Comparison(evaluator), interface_of(built)):
        remedy = "keep the state's numbers small enough for float32"
        return [Obstacle(f"the compiled form differs from its Python: {found}; {remedy}")]
    return []


def _class_obstacles(spec: EnvironmentSpec, env: Any, request: Settings) -> list[Obstacle]:
    if isinstance(env.unwrapped, Seat):
        return [Obstacle("a game in Python is not compiled; write it as an evo.CompiledEnv")]
    with apart():
        found = survey(spec.make, None, None, PATIENCE, Heartbeat())
    traits = surveyed_traits(env, found, "it", request, _SilentListener(), None)
    assert traits.max_steps
    task = ClassTask(spec, traits.interface, traits.max_steps, traits.has_time_limit)
    try:
        with closing(opened(task, found, Revision(), fails_fast=False)) as evaluator:
            difference = _disagreement(ClassComparison(evaluator), traits.interface)
    except NeedsPython as error:
        difference = str(error)
    return [Obstacle(difference)] if difference else []


def _disagreement(comparison: Comparison | ClassComparison, interface: Interface) -> str | None:
    """Compare the compiled version with the Python in random play, and say how they differ."""
    layout = Layout(interface.inputs, 1, interface.outputs)
    network = Population._of(0 * trial_genes(layout, 1)[0], layout, Cpu(1))
    return comparison.disagreement(network, interface, range(EPISODES), True)


class _SilentListener:
    """A listener that ignores notes and progress, which `check` does not show."""

    def note(self, message: str) -> None:
        pass

    def working(self, done: int, total: int, calls: int = 0) -> None:
        pass
