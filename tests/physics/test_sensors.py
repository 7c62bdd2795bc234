"""What a task reads and does: the model's sensors, contact forces and applied forces."""

import numpy as np
import pytest
from step_cases import assert_steps_as_mujoco, crab, env_of, task_of

import evo
from evo.tasks.compiled.evaluator import CompiledEvaluator

OF_SITES = "accelerometer velocimeter gyro magnetometer force torque"
RELATIVE = "framepos framequat framexaxis frameyaxis framezaxis framelinvel frameangvel"
FRAMES = [("site", "tip"), ("body", "hand"), ("xbody", "arm"), ("geom", "ball")]
SENSORS = "".join(
    [
        *(f'<{kind} site="{site}"/>' for kind in OF_SITES.split() for site in ("imu", "tip")),
        *(
            f'<{kind} objtype="{type_}" objname="{name}"/>'
            for kind in (*RELATIVE.split(), "framelinacc", "frameangacc")
            for type_, name in FRAMES
        ),
        *(
            f'<{kind} objtype="site" objname="tip" reftype="site" refname="imu"/>'
            for kind in RELATIVE.split()
        ),
        *(f'<subtree{kind} body="arm"/>' for kind in ("com", "linvel", "angmom")),
        *(f'<joint{kind} joint="knee"/>' for kind in ("pos", "vel", "actuatorfrc")),
        *(f'<actuator{kind} actuator="servo"/>' for kind in ("pos", "vel", "frc")),
        *(f'<tendon{kind} tendon="cord"/>' for kind in ("pos", "vel")),
        '<ballquat joint="wrist"/><ballangvel joint="wrist"/><gyro site="imu" cutoff=".5"/>',
    ]
)
WRIST = """<body pos=".1 0 .05" euler="0 0 200"><joint name="wrist" type="ball"/>
<geom name="ball" size=".02" pos=".03 0 0" euler="5 6 7" contype="0" conaffinity="0"/></body>"""
ZONES = ["sphere", "ellipsoid", "box", "cylinder", "capsule"]
CONTACTS = """<contact geom1="shell" geom2="floor" num="3"/><contact body1="hand" reduce="mindist"/>
<contact subtree1="trunk" data="found force" reduce="netforce"/><contact/>
<contact geom1="floor" subtree2="arm" data="force" reduce="netforce"/>"""


@pytest.fixture(autouse=True)
def _needs_mujoco(needs):
    needs("mujoco")


def robot_with(sensors, **parts):
    return evo.Robot(crab(more=f"<sensor>{sensors}</sensor>", **parts), frame_skip=2)


def each_against_its_own_size(robot):
    """Observe the sensors so that a large one, such as a force, hides no error in a small one."""
    sizes = robot.model.sensor_needstage.repeat(robot.model.sensor_dim) == 3
    return task_of(robot, lambda state: state.sensordata * np.where(sizes, 0.01, 1.0))


@pytest.mark.parametrize("integrator", ["Euler", "RK4"])
def test_each_sensor_matches_mujoco(integrator):
    servo = '<position name="servo" joint="hip" gear="2" forcerange="-1 1"/><motor joint="knee"/>'
    robot = robot_with(SENSORS, option=f'integrator="{integrator}"', in_hand=WRIST, actuators=servo)
    assert_steps_as_mujoco(each_against_its_own_size(robot))


def test_touch_and_contact_sensors_match_mujoco():
    zone = '<site name="{0}" type="{0}" size=".07 .05 .06" pos="-.06 -.02 -.13" euler="70 20 0"/>'
    touches = "".join(f'<touch site="{shape}"/>' for shape in ZONES)
    robot = robot_with(
        touches + '<touch site="box" cutoff="5"/>' + CONTACTS,
        shell='type="box" size=".08 .05 .08" gap=".01" conaffinity="0"',
        claw='conaffinity="0"',
        in_trunk="".join(map(zone.format, ZONES)),
    )
    states = [robot.start()]
    for _ in range(48):
        states.append(robot.step(states[-1], [0, 0]))
    assert np.any([state.sensordata[:9] for state in states], axis=0)[:8].all()
    assert_steps_as_mujoco(each_against_its_own_size(robot))


MANY = '<gyro name="gyro" site="imu"/><rangefinder name="range" site="imu"/>' + (
    '<accelerometer site="tip"/><force site="tip"/>' * 6
)


def test_a_sensor_is_read_by_name_and_those_that_nobody_reads_cost_nothing():
    def length_with(sensors):
        robot = robot_with(sensors)
        env = task_of(robot, lambda state: robot.sensor(state, "gyro"))
        return env, CompiledEvaluator(env, 5).dynamics.length

    (env, length), (_, alone) = map(length_with, (MANY, '<gyro name="gyro" site="imu"/>'))
    assert length == alone
    assert_steps_as_mujoco(env)


@pytest.mark.parametrize(
    ("sensor", "named"),
    [
        ('<rangefinder name="x" site="imu"/>', "the rangefinder sensor x"),
        ('<gyro name="x" site="imu" delay=".01" nsample="4"/>', "with a delay"),
        ('<contact name="x" data="dist"/>', "with data other than"),
        ('<contact name="x" geom1="shell" geom2="claw"/>', "of contacts that are left out"),
    ],
)
def test_reading_a_sensor_that_is_not_compiled_is_an_obstacle(sensor, named):
    robot = robot_with(f'<gyro site="imu"/>{sensor}', shell='type="ellipsoid" size=".1 .1 .1"')
    (obstacle,) = evo.check(task_of(robot, lambda state: state.sensordata[3:4])).obstacles
    assert named in obstacle.remedy


def test_an_unknown_sensor_is_refused_with_the_known_ones():
    robot = robot_with(MANY)
    with pytest.raises(evo.UsageError, match="no sensor named 'giro'; use one of gyro, range"):
        robot.sensor(robot.start(), "giro")


def test_applied_forces_match_mujoco_and_last_one_step():
    robot = robot_with('<force site="tip"/>')
    pushes = np.random.default_rng(0).normal(0, 1, (robot.model.nbody, 6))

    def move(state, action):
        state = robot.step(state, action, xfrc_applied=pushes * action[0], qfrc_applied=-state.qvel)
        return robot.step(state, action, xfrc_applied=pushes) if action[1] > 0 else state

    assert_steps_as_mujoco(task_of(robot, env_of(robot).observe, move))
    start = robot.start()
    pushed = robot.step(start, [0, 0], xfrc_applied=pushes)
    assert not np.allclose(pushed.qvel, robot.step(start, [0, 0]).qvel)
    np.testing.assert_array_equal(pushed.other_state, start.other_state)


def test_applied_forces_of_the_wrong_shape_are_refused_in_both_forms():
    robot = robot_with("")

    def move(state, action):
        return robot.step(state, action, xfrc_applied=np.zeros(6))

    with pytest.raises(ValueError, match="5 bodies"):
        move(robot.start(), [0, 0])
    with pytest.raises(evo.UsageError, match="5 bodies"):
        CompiledEvaluator(task_of(robot, lambda state: state.qpos, move), 5)
