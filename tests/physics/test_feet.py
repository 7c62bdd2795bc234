"""The feet of a robot: `Robot.feet` and `feet_only`."""

import numpy as np
import pytest
from step_cases import assert_steps_as_mujoco, env_of, mesh, prism

import evo

# Its left leg is shorter, unless the keyframe stretches it.
BIPED = """<mujoco><option cone="elliptic" impratio="50" timestep=".004"/>
<default><geom {geom}/></default>
<worldbody><geom name="floor" type="{floor}" size="5 5 .001"/>
<body pos="0 0 .5"><freejoint/><geom name="trunk" size=".12"/>
  <body pos="0 .04 -.3"><joint name="l" type="slide" stiffness="900" damping="20"/>
    <geom name="left" {foot}/></body>
  <body pos="0 -.04 -.45"><joint type="slide" stiffness="900" damping="20"/>
    <geom name="right" {foot}/></body>
</body></worldbody><actuator><motor joint="l"/></actuator>
<keyframe><key name="sit" qpos="0 0 .2 1 0 0 0 .3 .4"/>
<key name="home" qpos="0 0 .5 1 0 0 0 -.15 0"/></keyframe>{more}</mujoco>"""
EXPLICIT = """<contact><pair geom1="left" geom2="floor" condim="6"/>
<pair geom1="left" geom2="right"/>
<pair geom1="floor" geom2="right"/><pair geom1="trunk" geom2="floor"/></contact>"""
UNFILTERED = 'contype="0" conaffinity="0"'
KINDS = {
    "filtered": {"geom": 'condim="6"'},
    "explicit": {"geom": UNFILTERED, "more": EXPLICIT},
    "meshes": {
        "foot": 'type="mesh" mesh="sole"',
        "more": mesh("sole", prism(8, [0.1, 0.05, 0.05])),
    },
}


@pytest.fixture(autouse=True)
def mujoco(needs):
    needs("mujoco")
    import mujoco

    return mujoco


def biped(**parts):
    return BIPED.format(**{"geom": "", "floor": "plane", "foot": 'size=".05"', "more": ""} | parts)


def touching(mujoco, model):
    """Return the geoms in contact when the robot is sunk in the floor, with its feet together."""
    data = mujoco.MjData(model)
    data.qpos[[2, 7]] = 0, -0.15
    mujoco.mj_forward(model, data)
    names = {" ".join(sorted(model.geom(g).name for g in pair)) for pair in data.contact.geom}
    return names, max(data.contact.dim)


@pytest.mark.parametrize("kind", KINDS)
def test_feet_only_keeps_only_the_contacts_of_feet_with_the_ground(kind, mujoco):
    whole, robot = (evo.Robot(biped(**KINDS[kind]), 2, feet_only=own) for own in (False, True))
    assert whole.feet == robot.feet == [robot.model.geom(name).id for name in ("left", "right")]
    assert touching(mujoco, whole.model)[0] >= {"floor trunk", "left right"}
    assert touching(mujoco, robot.model) == ({"floor left", "floor right"}, 3)
    assert (robot.model.opt.cone, robot.model.opt.impratio) == (0, 1)
    if kind == "explicit":
        assert_steps_as_mujoco(env_of(robot))


def test_a_foot_with_an_explicit_pair_touches_no_other_scenery(mujoco):
    wall = '<worldbody><geom name="wall" size="1" contype="1" conaffinity="1"/></worldbody>'
    robot = evo.Robot(biped(geom=UNFILTERED, more=EXPLICIT + wall), feet_only=True)
    assert touching(mujoco, robot.model)[0] == {"floor left", "floor right"}


def test_without_a_keyframe_the_feet_are_lowest_in_the_models_pose():
    text = biped()
    robot = evo.Robot(text[: text.index("<keyframe>")] + "</mujoco>")
    assert robot.feet == [robot.model.geom("right").id]
    np.testing.assert_array_equal(robot.standing_pose, robot.model.qpos0)


@pytest.mark.parametrize(
    ("parts", "remedy"),
    [
        ({"geom": UNFILTERED}, "give the model a floor"),
        (KINDS["explicit"] | {"floor": "box"}, "remove the <pair> elements"),
    ],
)
def test_a_model_that_cannot_keep_only_its_feet_is_refused(parts, remedy):
    with pytest.raises(evo.UsageError, match=remedy):
        evo.Robot(biped(**parts), feet_only=True)
