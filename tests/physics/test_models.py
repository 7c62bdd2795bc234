"""The models that are compiled, and what a robot's state holds in Python."""

import copy
import dataclasses
import warnings
from operator import attrgetter
from pathlib import Path

import numpy as np
import pytest
from helpers import small_run
from test_mechanisms import FLAGS
from test_physics import own_env, tumbler

import evo
from evo.tasks.compiled.evaluator import CompiledEvaluator

pytestmark = pytest.mark.usefixtures("no_workers")

TENDON = '<tendon><fixed {}><joint joint="arm" coef="1"/></fixed></tendon>'
BALL = '<worldbody><body pos="2 0 1"><freejoint/><geom name="a" size=".1"/></body></worldbody>'
TWO = BALL + BALL.replace('"a"', '"b"')
ROPE = """<worldbody><site name="hook" pos="0 0 1"/></worldbody><tendon>
<spatial name="rope" stiffness="1"><site site="hook"/><site site="imu"/></spatial></tendon>"""


@pytest.fixture(autouse=True)
def mujoco(needs):
    needs("mujoco")
    import mujoco

    return mujoco


def lacking(model):
    from evo.physics import features

    return ", ".join(features.missing_feature_names(evo.Robot(model).model))


def flag(setting):
    return {"more": f"<option><flag {setting}/></option>"}


def motion(mujoco, model):
    """Return the positions after the tumbler has fallen, and pushed its arm to the limit."""
    data = mujoco.MjData(model)
    data.ctrl[:] = 0.2
    mujoco.mj_step(model, data, 100)
    return data.qpos


@pytest.mark.parametrize(
    ("parts", "named"),
    [
        (flag('override="enable"'), '<flag override="enable"/>'),
        ({"option": 'solver="CG" iterations="20"'}, "iterations under 50"),
        ({"option": 'solver="PGS" tolerance="0.01"'}, "tolerance over 1e-06"),
        ({"option": 'iterations="1"', "more": BALL}, "on several islands"),
        ({"more": TENDON.format('armature="1"')}, "tendon_armature"),
        ({"more": TENDON.format('actuatorfrcrange="-1 1"')}, "tendon_actfrclimited"),
        ({"more": ROPE}, "spatial tendons that pull (rope)"),
        ({"more": '<contact><pair geom1="a" geom2="b" adhesion="1"/></contact>' + TWO}, "adhesion"),
        ({"actuator": '<motor site="imu" refsite="imu" name="m"/>'}, "with a refsite (m)"),
        ({"actuator": '<adhesion body="trunk" ctrlrange="0 1"/>'}, "body transmissions"),
        ({"option": 'noslip_iterations="3"'}, "opt.noslip_iterations"),
        ({"more": TENDON.format('stiffness="0 2"')}, "tendon_stiffnesspoly"),
        ({"more": TENDON.format('damping="0 2"')}, "tendon_dampingpoly"),
        ({"joint": 'stiffness="0 2"'}, "jnt_stiffnesspoly"),
        ({"joint": 'range="-1 1" margin=".05"'}, "joint margin"),
        ({"actuator": '<motor joint="arm" damping="0 2"/>'}, "actuator_dampingpoly"),
        ({"actuator": '<general joint="arm" gaintype="user"/>'}, 'gaintype="user"'),
        (
            {"actuator": '<dcmotor joint="arm" input="none" motorconst=".05" resistance="2"/>'},
            "actuator_ctrlnum",
        ),
    ],
)
def test_an_unsupported_option_is_named(parts, named):
    assert named in lacking(tumbler(**parts))


def test_the_fixed_base_of_an_arm_is_one_of_its_own_parts_and_not_scenery():
    base, arm = '<geom type="box" size="1 1 1"/>', '<body><joint/><geom size="1"/></body>'
    assert lacking(f"<mujoco><worldbody><body>{base}{arm}</body></worldbody></mujoco>") == ""
    beside = lacking(f"<mujoco><worldbody><body>{base}</body>{arm}</worldbody></mujoco>")
    assert beside.startswith("sphere-box contacts")


def test_a_field_that_is_not_listed_is_named_unless_it_has_its_default(monkeypatch):
    """A field is taken off the list, and so stands for one that a later MuJoCo adds."""
    from evo.physics import fields

    monkeypatch.setattr(fields, "COMPILED", fields.COMPILED.replace("geom_friction", ""))
    assert lacking(tumbler()) == ""
    assert lacking(tumbler(floor='friction="0.3"')) == "geom_friction"


def test_a_global_callback_is_named(mujoco):
    model = evo.Robot(tumbler()).model
    mujoco.set_mjcb_passive(lambda model, data: None)
    try:
        assert lacking(model) == "the callback mjcb_passive"
    finally:
        mujoco.set_mjcb_passive(None)


@pytest.mark.parametrize("shape", ["box", "cylinder", "ellipsoid"])
def test_every_flag_is_named_or_followed_or_leaves_the_motion_as_it_is(shape, mujoco):
    from evo.physics.options import mjcf_name

    followed = " ".join(FLAGS).split()
    geom = f'type="{shape}" size=".1 .15 .05"'
    plain = evo.Robot(tumbler(geom=geom, joint='range="-10 10"')).model
    for field, count in [
        ("disableflags", mujoco.mjtDisableBit.mjNDISABLE.value),
        ("enableflags", mujoco.mjtEnableBit.mjNENABLE.value),
    ]:
        for bit in range(count):
            model = copy.copy(plain)
            setattr(model.opt, field, 1 << bit)
            is_followed = (
                field == "disableflags" and mjcf_name(mujoco.mjtDisableBit, 1 << bit) in followed
            )
            if not (lacking(model) or is_followed):
                np.testing.assert_allclose(motion(mujoco, model), motion(mujoco, plain), atol=1e-6)


def test_the_fields_listed_as_without_effect_do_not_change_the_motion(mujoco):
    from evo.physics import fields

    plain = evo.Robot(tumbler(joint='range="-10 10"', more=TENDON.format(""))).model
    model = copy.copy(plain)
    for name in {*fields.not_among("")} - {*fields.not_among(fields.WITHOUT_EFFECT)}:
        value = attrgetter(name)(model)
        if isinstance(value, np.ndarray) and value.dtype.kind in "fb":
            value[...] = value + 0.25
    assert lacking(model) == ""
    np.testing.assert_array_equal(motion(mujoco, model), motion(mujoco, plain))


def test_loading_hides_the_settotalmass_warning_and_relays_others(mujoco, capfd):
    from evo.physics.loading import warnings_relayed

    with warnings.catch_warnings(action="error"):
        robot = evo.Robot(tumbler(more='<compiler settotalmass="14"/>'))
    assert robot.model.body_mass.sum() == pytest.approx(14)
    data = mujoco.MjData(robot.model)
    data.qvel[0] = np.nan
    with pytest.warns(UserWarning, match="QVEL"), warnings_relayed():
        mujoco.mj_step(robot.model, data)
    assert capfd.readouterr() == ("", "")
    assert not Path("MUJOCO_LOG.TXT").exists()
    assert mujoco.get_mju_user_warning() is None


def editing_env(in_start=lambda robot, random: None, in_step=lambda robot, state: None):
    robot = evo.Robot(tumbler())

    def start(random):
        in_start(robot, random)
        return robot.start(qvel=random.normal(0, 1, robot.model.nv))

    def step(state, action):
        in_step(robot, state)
        return robot.step(state, action), action[0], False

    return robot, dataclasses.replace(own_env(tumbler()), start=start, step=step)


def draw_mass(robot, random):
    robot.model.body_mass[1] = random.uniform(4, 4.001)


def seldom_draw_ice(robot, random):
    robot.model.geom_friction[:, 0] = 0.1 if random.random() < 0.02 else 1


def draw_timestep(robot, random):
    robot.model.opt.timestep = random.uniform(0.003, 0.004)


def draw_model(robot, random):
    robot.model = evo.Robot(tumbler(geom=f'size="{random.uniform(0.1, 0.11)}"')).model


def lighten_when_high(robot, state):
    robot.model.opt.gravity[2] = -1 if state.qpos[2] > 5 else -9.81


@pytest.mark.parametrize(
    ("edit", "named"),
    [
        ({"in_start": draw_mass}, "body_mass"),
        ({"in_start": seldom_draw_ice}, "geom_friction"),
        ({"in_start": draw_timestep}, "opt.timestep"),
        ({"in_start": draw_model}, "model"),
        ({"in_step": lighten_when_high}, "opt.gravity"),
    ],
)
def test_a_model_that_is_edited_during_the_run_is_stepped_by_mujoco(edit, named, capsys):
    result = small_run(editing_env(**edit)[1], max_steps=5, generations=1)
    assert result.evaluator == "gymnasium"
    assert f"edited during the run ({named})" in capsys.readouterr().err


def test_an_edit_before_the_run_is_compiled_and_colours_may_go_on_changing():
    def draw_colour(robot, random):
        robot.model.geom_rgba[:] = random.random(4)

    robot, env = editing_env(draw_colour)
    before = CompiledEvaluator(env, 5).dynamics.fingerprint
    robot.model.opt.timestep = 0.001
    assert robot.dt == 0.001
    as_if_written = evo.Robot(tumbler().replace("0.004", "0.001")).model
    edited = CompiledEvaluator(env, 5).dynamics.fingerprint
    robot.model = as_if_written
    assert before != edited == CompiledEvaluator(env, 5).dynamics.fingerprint


def test_an_edit_is_remembered_after_it_is_undone():
    robot, env = editing_env()
    evaluator = CompiledEvaluator(env, 5)
    assert evaluator.watch.look() is None
    for damping in (1, 0):
        robot.model.dof_damping[-1] = damping
        evaluator._draw_start(damping)
    assert "dof_damping" in evaluator.watch.look()


@pytest.mark.parametrize(
    "parts",
    [
        {"actuator": '<general joint="arm" dyntype="filter" dynprm=".1"/>'},
        {"actuator": '<intvelocity joint="arm" actrange="-1 1"/>'},
        {"actuator": '<motor joint="arm" delay=".02" nsample="8"/>'},
        {"joint": 'stiffness="2" springyield=".01"'},
    ],
    ids=["filter", "integrator", "delay", "plastic"],
)
def test_episodes_that_share_a_robot_each_match_mujoco(parts, mujoco):
    robot, random = evo.Robot(tumbler(**parts), frame_skip=2), np.random.default_rng(0)
    states, alone = [robot.start()] * 2, [mujoco.MjData(robot.model) for _ in range(2)]
    for _ in range(30):
        for episode, data in enumerate(alone):
            data.ctrl[:] = random.uniform(-1, 1)
            mujoco.mj_step(robot.model, data, 2)
            again = robot.step(states[episode], data.ctrl)
            states[episode] = robot.step(states[episode], data.ctrl)
            np.testing.assert_equal(states[episode], again)
            np.testing.assert_allclose(states[episode].qvel, data.qvel, atol=1e-9)
            assert states[episode].time == data.time
