"""Find a robot's compiled form, if the compiled physics has all that its model uses."""

import linecache
import re
from collections.abc import Callable, Mapping
from contextlib import closing
from importlib.metadata import entry_points
from typing import Any

import numpy as np
from gymnasium.envs.registration import EnvSpec

from ...compiler.frontend.context import Place
from ...compiler.program import Refusal
from ..failures import users_code
from ..gym.spec import EnvironmentSpec
from ..task import Descriptors
from .env import CompiledEnv
from .evaluator import CompiledEvaluator

_TWIN_STEPS = 16
_ONLY_FOR_PICTURES = {
    *("render_mode", "width", "height", "max_geom", "visual_options"),
    *("camera_id", "camera_name", "default_camera_config"),
}


class Mismatch(Exception):
    """A robot cannot be compiled, and MuJoCo must step it. The message says why."""


def robot_entry_point(source: Any) -> Any:
    """Return the entry point of a registered robot's compiled version, if it has one."""
    if not (isinstance(source, EnvSpec) and isinstance(source.entry_point, str)):
        return None
    package, _, module = source.entry_point.partition(":")[0].rpartition(".")
    if package != "gymnasium.envs.mujoco" or source.additional_wrappers:
        return None
    return next(iter(entry_points(group="evo.robots", name=module)), None)


def compiled_robot(
    env: CompiledEnv | EnvironmentSpec,
    max_steps: int,
    memory: int,
    descriptors: Descriptors,
    note: Callable[[str], None],
    kind: type[CompiledEvaluator] = CompiledEvaluator,
) -> CompiledEvaluator:
    """Compile an environment with a robot, or one of Gymnasium's robots. Raises Mismatch."""
    env = env if isinstance(env, CompiledEnv) else checked_compiled_version(env)
    try:
        evaluator = kind(env, max_steps, memory, descriptors)
    except Refusal as refusal:
        if all(obstacle.needs_python for obstacle in refusal.obstacles):
            raise Mismatch(_why_in_python(*refusal.obstacles[0][:2])) from None
        raise
    if edit := evaluator.watch.look():
        raise Mismatch(f"the compiled physics lacks {edit}")
    from ...physics.features import contact_names  # they need the mujoco extra
    from ...physics.pairs import left_out

    models = [robot.model for robot in evaluator.watch.robots]
    if found := {kind for model in models for kind in contact_names(model, left_out(model))}:
        kinds = " and ".join(sorted(found))
        note(f"the compiled physics leaves out {kinds}; if they matter, the run goes on in MuJoCo")
    return evaluator


def _why_in_python(place: Place, remedy: str) -> str:
    from ...physics.edits import edited

    if remedy.startswith("the compiled physics"):
        return remedy
    if fields := re.findall(r"model\.([\w.]+)", linecache.getline(*place).partition("=")[0]):
        return f"the compiled physics lacks {edited(fields)}"
    return f"of {place} ({remedy})"


def compiled_version(source: EnvSpec, keywords: Mapping[str, Any]) -> CompiledEnv:
    """Build the compiled version of a registered MuJoCo task, with further keywords."""
    given = {n: v for n, v in {**source.kwargs, **keywords}.items() if n not in _ONLY_FOR_PICTURES}
    compiled: CompiledEnv = robot_entry_point(source).load()(**given)
    return compiled


def checked_compiled_version(spec: EnvironmentSpec) -> CompiledEnv:
    """Build a task's compiled version, and check that the two agree when MuJoCo plays both."""
    try:
        twin = compiled_version(spec.source.value, spec.changing_kwargs)
    except TypeError as error:
        raise Mismatch(f"its compiled version cannot take these env_kwargs ({error})") from None
    with closing(spec.make()) as real, users_code("the environment (reset with seed 0)"):
        both, results = (real, twin.make()), []
        real.action_space.seed(0)
        results.append([env.reset(seed=0)[0] for env in both])
        for _ in range(_TWIN_STEPS):
            action = real.action_space.sample()
            results.append([np.r_[env.step(action)[:3]] for env in both])
    if not all(a.shape == b.shape and np.allclose(a, b, 1e-4, 1e-4) for a, b in results):
        raise Mismatch("its compiled version's observations or rewards differ from Gymnasium's")
    return twin
