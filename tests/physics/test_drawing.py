"""What the camera of a robot looks at, and shows. The scene is built without OpenGL."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import small_run

import evo

PROP = '<body pos="9 9 1"><joint type="slide"/><geom size="1"/></body>'


@pytest.fixture(autouse=True)
def scenes(needs, monkeypatch):
    """Stand in for the renderer, and list the camera and the geoms of each picture."""
    needs("mujoco")
    import mujoco

    found = []

    class Renderer:
        def __init__(self, model, height, width):
            self.model, self.shape = model, (height, width, 3)

        def update_scene(self, data, camera, options):
            scene, every = mujoco.MjvScene(self.model, 100), mujoco.mjtCatBit.mjCAT_ALL.value
            mujoco.mjv_updateScene(self.model, data, options, None, camera, every, scene)
            drawn = scene.geoms[: scene.ngeom]
            geoms = {each.objid for each in drawn if each.objtype == mujoco.mjtObj.mjOBJ_GEOM.value}
            boxes = sum(each.objtype == mujoco.mjtObj.mjOBJ_BODY.value for each in drawn)
            view = {"lookat": camera.lookat.copy(), "distance": camera.distance}
            found.append(SimpleNamespace(geoms=geoms, boxes=boxes, **view))

        def render(self):
            return np.zeros(self.shape, np.uint8)

        def close(self):
            pass

    monkeypatch.setattr(mujoco, "Renderer", Renderer)
    return found


def robot_of(parts, props=""):
    body = f'<body pos="0 0 1"><freejoint/>{parts}</body>'
    return evo.Robot(f"<mujoco><worldbody>{body}{props}</worldbody></mujoco>")


@pytest.mark.parametrize("size", [0.02, 5])
def test_the_camera_follows_the_robot_within_a_tuple_at_a_distance_for_its_size(scenes, size):
    robot = robot_of(f'<geom size="{size}"/>', PROP)
    for x in (0, 30):
        state = robot.start([x, -2, 1, 1, 0, 0, 0, 0])
        assert robot.render((0.5, (state, np.zeros(3)))).shape == (360, 480, 3)
        np.testing.assert_allclose(scenes[-1].lookat, [x, -2, 1])
        assert 2.7 < scenes[-1].distance / size < 4  # it would fill the picture from 2.6
    with pytest.raises(evo.UsageError, match="holds none of this robot's"):
        robot.render((0.5, np.zeros(3)))


@pytest.mark.parametrize(
    ("visual", "is_shown"), [('group="4"', True), ('rgba="1 1 1 0"', True), ('group="2"', False)]
)
def test_collision_geoms_are_shown_only_if_the_robot_has_no_others(scenes, visual, is_shown):
    robot = robot_of(f'<geom size="0.1" group="3"/><geom size="0.1" {visual}/>', PROP)
    robot.render(robot.start())
    assert (0 in scenes[-1].geoms) == is_shown
    assert not scenes[-1].boxes


def test_a_robot_that_has_only_a_foot_is_drawn_by_its_inertias(scenes):
    mass = '<inertial pos="0 0 0" mass="1" diaginertia=".01 .01 .01"/>'
    leg = f'<body pos="0 0 -0.1"><joint/>{mass}' * 5 + '<geom size="0.05"/>' + "</body>" * 5
    robot = robot_of(mass + leg)
    robot.render(robot.start())
    assert scenes[-1].boxes == 6


@pytest.mark.usefixtures("no_workers")
def test_a_gymnasium_task_with_another_model_gets_the_tracking_camera(scenes):
    from gymnasium.envs.mujoco.mujoco_env import expand_model_path

    text = Path(expand_model_path("hopper.xml")).read_text()
    Path("mine.xml").write_text(text.replace('<geom conaffinity="1" condim="1"', '<geom group="3"'))
    once = {"generations": 1, "population": 4, "max_steps": 9, "evaluator": "gymnasium"}
    run = small_run("Hopper-v5", env_kwargs={"xml_file": "mine.xml"}, **once).out
    evo.play(run, out="a.gif")
    assert scenes[-1].geoms == {0, 1, 2, 3, 4}
    assert (scenes[0].lookat != scenes[-1].lookat).any()
