"""Make a Python environment whose robot has an evolved body."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from ...errors import UsageError
from ...network.body import Body
from ...physics.bodies.limbs import fingerprint
from ...physics.bodies.mjcf import Mjcf
from ...physics.bodies.overriding import ResizedBody, robots_used_by, using_bodies
from ...physics.bodies.resizing import Resizer
from ...physics.options import Model
from ..failures import users_code
from ..gym.conventions import Env, is_gymnasium_robot


def robot_of(env: Env) -> tuple[str, Model]:
    """Return the file or the text of an environment's one robot, and its model."""
    if path := _file_of(env):
        return path, env.unwrapped.model  # type: ignore[attr-defined]
    with users_code("the environment (reset with seed 0)"):
        robots = robots_used_by(lambda: env.reset(seed=0))
    if len(robots) != 1:
        raise UsageError(
            f"body is for a task with one robot, and this has {len(robots) or 'none'}; leave it out"
        )
    if (robot := robots[0]).source is None:
        raise UsageError(
            "the robot was made from an MjModel, which cannot be written as body.xml; give "
            "evo.Robot the MJCF file or its text"
        )
    return robot.source, robot.model


def embodied(make: Callable[..., Env], body: Body) -> Env:
    """Make an environment with a body. `make` takes any keywords to add to the task's own.

    Gymnasium's own tasks are given the body's MJCF file as their `xml_file`. In any other task only
    the robot's sizes are taken from that file, so the task's other changes to the model, such as
    its servos, are kept.
    """
    (source, model), scales = robot_of(env := make()), np.array(body.scales)
    require_origin(body, fingerprint(model))
    mjcf = Mjcf(source)
    if not _file_of(env):
        resizer = Resizer(model)
        edit = resizer.edit_to(resizer.sized_as(mjcf.loaded(scales)))
        return _ResizedRobot(env, ResizedBody(edit, resizer.ground))
    env.close()
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "body.xml")).write_text(mjcf.text(scales), encoding="utf-8")
        return make(xml_file=str(file))


def require_origin(body: Body, original: str) -> None:
    if body.original != original:
        raise UsageError(
            "the champion's body was evolved from a robot of another shape; give that model, or "
            "--set body=false to use this one as it is"
        )


def _file_of(env: Env) -> str | None:
    """Return the model's path, if this is one of Gymnasium's MuJoCo tasks."""
    return getattr(env.unwrapped, "fullpath", None) if is_gymnasium_robot(env) else None


class _ResizedRobot(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Simulates an environment's robot with other sizes."""

    def __init__(self, env: Env, resized: ResizedBody) -> None:
        super().__init__(env)
        self._resized_body_of = lambda _: resized

    def reset(self, **keywords: Any) -> Any:
        with using_bodies(self._resized_body_of):
            return self.env.reset(**keywords)

    def step(self, action: Any) -> Any:
        with using_bodies(self._resized_body_of):
            return self.env.step(action)

    def render(self) -> Any:
        with using_bodies(self._resized_body_of):
            return self.env.render()
