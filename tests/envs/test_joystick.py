"""The joystick task, on our own quadruped and on robots that are built here."""

import re
import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from helpers import small_run

import evo

mujoco = pytest.importorskip("mujoco")
joystick = pytest.importorskip("evo_envs.robots.joystick")

CALM = {"randomise": False, "noise_scale": 0, "push_speed": 0, "delay_chance": 0}
FLOOR, FREE = '<geom type="plane" size="0 0 1"/>', "<freejoint/>"


def made(**keywords):
    return gymnasium.make("evo_envs:evo/Joystick-v0", **keywords)


def walker(hips=((0.1, 0.08), (-0.1, 0.08)), size=1.0, motor='<motor ctrlrange="-9 9"'):
    """Return a robot with a left and a right leg at each of the hips, of three joints each."""
    legs, motors, length = "", "", 0.15 * size
    for n, (x, y) in enumerate((x * size, side * y * size) for x, y in hips for side in (1, -1)):
        limb = f'<geom type="capsule" size="{size / 50}" fromto="0 0 0 0 0 {-length}"/>'
        legs += f"""<body pos="{x} {y} 0"><joint name="a{n}" axis="{np.sign(y)} 0 0"/>
            <joint name="b{n}" axis="0 1 0"/>{limb}
            <body pos="0 0 {-length}"><joint name="c{n}" axis="0 1 0"/>{limb}</body></body>"""
        motors += "".join(f'{motor} joint="{joint}{n}"/>' for joint in "abc")
    pose = "0 0 9 0 0 0 1" + " 0 0.5 -1" * 2 * len(hips)  # in the air, and facing backwards
    return f"""<mujoco><default><joint armature="{0.005 * size**5}"/></default><worldbody>{FLOOR}
        <body>{FREE}<geom type="box" size="{0.12 * size} {0.05 * size} {0.03 * size}"/>{legs}</body>
        </worldbody><actuator>{motors}</actuator>
        <keyframe><key name="home" qpos="{pose}"/></keyframe></mujoco>"""


def test_the_task_steps_every_20_ms_and_holds_a_command():
    env = made(event_period=0.1)
    env.reset(seed=0, options={"command": (0.5, 0, -1)})
    for _ in range(30):
        seen, reward, _, _, info = env.step(np.zeros(12))
        assert seen[-5:-2].tolist() == [0.5, 0, -1]
        assert reward == pytest.approx(sum(info["reward_terms"].values()))
    assert isinstance(env.unwrapped.data, mujoco.MjData)
    assert env.unwrapped.data.time == pytest.approx(0.6)
    env.reset(seed=0)
    assert len({tuple(env.step(np.zeros(12))[0][-5:-2]) for _ in range(30)}) > 2


def test_without_noise_the_observation_is_what_mujoco_measures():
    env, blind = made(**CALM), made(**CALM, observe_velocity=False)
    for each in env, blind:
        each.reset(seed=1)
    for action in np.random.default_rng(0).uniform(-0.5, 0.5, (8, 12)).astype(np.float32):
        seen, blindly = (each.step(action)[0] for each in (env, blind))
    model, data, motion = env.unwrapped.model, env.unwrapped.data, np.empty(6)
    mujoco.mj_forward(model, data)
    mujoco.mj_objectVelocity(model, data, mujoco.mjtObj.mjOBJ_XBODY, 1, motion, 1)
    parts = motion[3:], motion[:3], -data.xmat[1, 6:], data.qpos[7:], data.qvel[6:], action
    np.testing.assert_allclose(seen[:-5], np.concatenate(parts), atol=1e-5)
    np.testing.assert_array_equal(blindly, seen[3:])


def test_each_episode_has_another_robot_and_some_act_late():
    env, masses, frictions, delays = made(), set(), set(), set()
    for seed in range(8):
        env.reset(seed=seed)
        env.step(np.ones(12))
        model = env.unwrapped.model
        masses.add(model.body_mass.sum())
        frictions.add(model.geom_friction[-1, 0])
        delays.add(env.unwrapped.data.ctrl[0] == 0)
    assert len(masses) == len(frictions) == 8 and delays == {True, False}


@pytest.mark.parametrize(
    ("xml", "beats"),
    [
        (walker(), [0.5, 0, 0, 0.5]),
        (walker(size=3, motor='<motor gear="-80" ctrlrange="-9 9"'), [0.5, 0, 0, 0.5]),
        (walker(size=0.4, motor='<position kp="900"'), [0.5, 0, 0, 0.5]),
        (walker([(0.1, 0.08), (0, 0.12), (-0.1, 0.08)]), [0.5, 0, 0, 0.5, 0.5, 0]),
    ],
    ids=["motors", "large and geared", "small and stiff", "six legs"],
)
def test_any_legged_model_stands_still_at_no_action(xml, beats):
    assert joystick.Joystick(xml).legs.beats.tolist() == beats
    env = made(xml_file=xml, **CALM)
    env.reset(seed=0)
    height = env.unwrapped.data.qpos[2]
    for _ in range(100):
        assert not env.step(np.zeros(env.action_space.shape))[2]
    assert env.unwrapped.data.qpos[2] == pytest.approx(height, rel=0.1)
    assert abs(env.unwrapped.data.qvel[:3]).max() < 0.1


def test_commands_and_gait_scale_with_the_square_root_of_the_size():
    small, large = (joystick.Joystick(walker(size=size)) for size in (1, 4))
    np.testing.assert_allclose(large.most / small.most, [2, 2, 0.5], rtol=0.06)
    assert large.frequency / small.frequency == pytest.approx(0.5, rel=0.06)


@pytest.mark.parametrize("keywords", [{}, {"xml_file": walker([(0, 0.08)]), "observe_velocity": 0}])
def test_mirrored_actions_lead_to_mirrored_observations_and_the_same_rewards(keywords):
    task, random = joystick.Joystick(**CALM | keywords), np.random.default_rng(0)

    def all_seen(state):
        return np.concatenate([task.observe(state), task.observe_privileged(state)])

    left = task.start(random, command=(0.4, 0.3, 0.5))
    right = left._replace(command=left.command * [1, -1, -1], phase=(left.phase + 0.5) % 1)
    for action in random.uniform(-0.3, 0.3, (6, task.robot.model.nu)):
        left, paid, _ = task.step(left, action, random)
        expected, mirrored = task.mirror(all_seen(left), action)
        right, also_paid, _ = task.step(right, mirrored, random)
        np.testing.assert_allclose(all_seen(right), expected, atol=1e-3)
        assert also_paid == pytest.approx(paid, abs=1e-3)


def test_a_lopsided_robot_has_no_mirror():
    assert joystick.joystick(xml_file=walker()).mirror
    assert not joystick.joystick(xml_file=walker().replace("0.1 0.08 0", "0.1 0.2 0", 1)).mirror


@pytest.mark.parametrize(
    ("xml", "remedy"),
    [
        (walker().replace(FLOOR, ""), "a floor"),
        (walker().replace(FREE, "").replace("0 0 9 0 0 0 1", ""), "<freejoint/>"),
        (walker().partition("<keyframe>")[0] + "</mujoco>", "<keyframe>"),
        (walker().replace("0 0 0 1 ", "0.7 0.7 0 0 "), "z axis points up"),
        (walker(motor="<damper ctrlrange='0 1'"), "motors or position servos"),
        (re.sub("<actuator>.*</actuator>", "", walker()), "<actuator>"),
    ],
    ids=lambda value: "" if len(value) > 50 else value,
)
def test_a_model_that_cannot_be_used_is_told_what_to_add(xml, remedy):
    with pytest.raises(evo.UsageError, match=remedy):
        joystick.joystick(xml_file=xml)


@pytest.mark.parametrize(
    "keywords",
    [{"command_range": [1, 2]}, {"frame_skip": 0}, {"event_period": 0}, {"yaw_weight": "high"}],
    ids=str,
)
def test_a_bad_keyword_is_refused_by_name(keywords):
    with pytest.raises(evo.UsageError, match=f"{next(iter(keywords))} cannot be"):
        joystick.joystick(**keywords)


def test_a_copy_of_the_file_compiles_and_learns_to_track():
    for name in "joystick.py", "quadruped.xml":
        shutil.copy(Path(joystick.__file__).with_name(name), name)
    brief = {"steps": 1_200_000, "validation_episodes": 32, "test_episodes": 4}
    result = evo.evolve("joystick.py:joystick", out="run", progress=False, seed=0, **brief)
    first, last = (result.history[n].reward_terms["velocity"] for n in (0, -1))
    assert result.evaluator == "compiled" and last > first + 1500


def test_the_registered_task_runs_compiled_and_its_export_names_the_servos():
    result = small_run("evo/Joystick-v0", generations=1, max_steps=20, strategy="ppo")
    assert result.evaluator == "compiled"
    text = evo.export(result.out, "c").read_text()
    assert "front_left_hip: servo to 0.8 + 0.8 * action, with kp" in text and "0.02 s" in text
