"""A small robot with one of everything, and what the tests need to compare it with MuJoCo."""

import numpy as np
from gymnasium.spaces import Box
from step_errors import errors_in_random_play

import evo

CRAB = """<mujoco><option timestep="0.004" {option}><flag {flags}/></option>
<default><joint damping=".05" armature=".01" {joint}/></default>
<worldbody><geom name="floor" type="plane" size="5 5 1" {floor}/>
<body name="trunk" pos="0 0 .13" euler="10 20 5" {trunk}><freejoint/>
  <geom name="shell" {shell}/><site name="imu" pos=".05 .01 .02" euler="10 40 20"/>{in_trunk}
  <body name="arm" pos=".15 0 0" euler="0 10 0"><joint name="hip" axis="0 1 .3" ref="5"/>
    <geom name="bone" size=".03" pos=".05 0 0" {bone}/>
    <body name="hand" pos=".12 0 0"><joint name="knee" axis="0 1 0" pos=".01 0 0"/>
      <geom name="claw" size=".04" pos=".08 0 -.03" {claw}/><site name="tip" pos=".1 0 0"/>
      {in_hand}</body></body>
  <body name="tail" pos="-.2 0 0"><joint name="rail" type="slide" axis="1 0 .2"/>
    <geom size=".04" contype="0" conaffinity="0"/></body>
</body></worldbody>
<tendon><fixed name="cord" {cord}><joint joint="hip" coef=".5"/><joint joint="knee" coef="-.3"/>
  <joint joint="rail" coef="2"/></fixed>
  <fixed name="band"><joint joint="knee" coef=".7"/></fixed></tendon>
<actuator>{actuators}</actuator>{more}</mujoco>"""
_USUAL = {"shell": 'size=".1"', "actuators": '<motor joint="hip"/><motor joint="knee"/>'}
READINGS = (
    *("qpos", "qvel", "act", "qfrc_actuator", "qfrc_constraint"),
    *("cfrc_ext", "sensordata", "contact_force", "on_ground"),
)


class _Parts(dict):
    def __missing__(self, name):
        return _USUAL.get(name, "")


def crab(**parts):
    return CRAB.format_map(_Parts(parts))


def env_of(robot, observed=READINGS):
    """Return an environment that tosses a robot, and observes some fields of its state."""
    return task_of(
        robot, lambda state: np.concatenate([getattr(state, n).ravel() for n in observed])
    )


def task_of(robot, observe, move=None):
    move = move or robot.step

    def start(random):
        return robot.start(qvel=random.normal(0, 1, robot.model.nv), random=random)

    return evo.CompiledEnv(
        start=start,
        observe=observe,
        step=lambda state, action: (move(state, action), 0.0, False),
        observation_space=Box(-np.inf, np.inf, observe(robot.start()).shape),
        action_space=Box(-1, 1, (robot.model.nu,)),
        max_steps=48,
        robot=robot,
    )


def assert_steps_as_mujoco(env):
    errors = errors_in_random_play(env, 192)
    assert np.median(errors) < 1e-5
    assert np.quantile(errors, 0.95) < 1e-3


def assert_matches(model):
    assert_steps_as_mujoco(env_of(evo.Robot(model, frame_skip=2)))


def prism(sides, radii=(0.15, 0.1, 0.04)):
    """Return the vertices of a mesh with two faces of many corners."""
    angles = np.arange(sides) * 2 * np.pi / sides
    points = [[np.cos(angle), np.sin(angle), z] for z in (-1, 1) for angle in angles]
    return np.multiply(points, radii)


def mesh(name, vertices):
    return f'<asset><mesh name="{name}" vertex="{" ".join(map(str, vertices.ravel()))}"/></asset>'
