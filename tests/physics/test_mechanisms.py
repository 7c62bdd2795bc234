"""What published models use, against MuJoCo: flags, solvers, cones, actuators, tendons, meshes."""

from dataclasses import replace

import numpy as np
import pytest
from step_cases import assert_matches, crab, env_of, mesh, prism
from test_physics import play

import evo
from evo.kernels.cpu.device import Cpu

# Each group is disabled together. No flag hides the effect of another in its group.
FLAGS = [
    "gravity limit spring clampctrl eulerdamp refsafe filterparent",
    "contact frictionloss damper actuation sensor",
    "equality warmstart spring damper",
    "constraint",
]
STATEFUL = """<general joint="hip" dyntype="filter" dynprm=".03" ctrlrange="-.5 .5"/>
<general joint="knee" dyntype="filterexact" dynprm=".01" actearly="true" actrange="-.3 .3"
  gaintype="affine" gainprm="1 .2 -.1" actlimited="true"/>
<intvelocity joint="rail" kp="50" kv="1" actrange="-.02 .02"/>
<general joint="hip" dyntype="integrator" biastype="affine" biasprm="1" group="3"/>
<velocity tendon="band" kv=".3"/>
<position tendon="cord" kp="3" kv=".2" gear="1.5" forcerange="-2 2"/>
<general site="tip" gear="1 2 3 .1 .2 -.3" biastype="affine" biasprm="0 0 -.02"/>"""
LOADED = {
    "joint": 'range="-10 15" frictionloss=".05" stiffness=".5"',
    "cord": 'stiffness="5" springlength="-.02 .03" damping=".3" frictionloss=".1" range="-.1 .1"',
    "actuators": STATEFUL,
}
COUPLED = """<equality><joint joint1="knee" joint2="hip" polycoef=".1 -.5 .3 .2 .1"/>
<tendon tendon1="cord" tendon2="band" polycoef="0 .2 .1" solref=".05 1"/>
<joint joint1="rail" active="false"/></equality>"""
PAIRS = """<contact><pair geom1="claw" geom2="floor" condim="6" friction=".5 .9 .02 .01 .03"
  solref=".03 .8" solreffriction=".05 1" margin=".01" gap=".01"/>
<pair geom1="floor" geom2="bone" condim="4"/></contact>"""
LOOP = """<worldbody><body name="post" mocap="true" pos="0 0 .3">
<site name="hook" pos=".05 0 -.15"/>
<geom size=".05" pos=".3 .06 -.2"/></body></worldbody>
<equality><connect body1="hand" body2="tail" anchor=".1 0 .05"/>
<connect site1="imu" site2="hook" solref=".1 1"/></equality>"""
ELLIPTIC = {
    "option": 'cone="elliptic" impratio="10"',
    "shell": 'type="capsule" size=".08 .05" friction=".6"',
    "bone": 'contype="0" conaffinity="0"',
    "more": PAIRS,
}
BOULDER = np.random.default_rng(0).normal(0, 1, (60, 3))
MESHES = {
    "shell": 'type="mesh" mesh="drum" margin=".002" conaffinity="0"',
    "bone": 'contype="0" conaffinity="0"',
    "claw": 'type="mesh" mesh="boulder" conaffinity="0"',
    "more": mesh("drum", prism(10))
    + mesh("boulder", BOULDER * 0.05 / np.linalg.norm(BOULDER, axis=1, keepdims=True)),
}


@pytest.fixture(autouse=True)
def _needs_mujoco(needs):
    needs("mujoco")


@pytest.mark.parametrize("flags", FLAGS)
def test_disabled_flags_are_followed(flags):
    option = 'density="50" iterations="1"' if "warmstart" in flags else 'density="50"'
    parts = LOADED | {"trunk": 'gravcomp=".5"', "bone": 'margin=".08"', "option": option}
    more = COUPLED + '<sensor><gyro site="imu"/></sensor>'
    disabled = " ".join(f'{flag}="disable"' for flag in flags.split())
    assert_matches(crab(**parts, flags=disabled, more=more, floor='solref=".006 1"'))


@pytest.mark.parametrize("integrator", ["Euler", "RK4", "implicitfast"])
def test_stateful_actuators_on_joints_tendons_and_sites_match_mujoco(integrator):
    assert_matches(crab(**LOADED, option=f'integrator="{integrator}" actuatorgroupdisable="3"'))


@pytest.mark.parametrize(
    "option",
    [
        'iterations="1" ls_iterations="4"',
        'iterations="2" ls_iterations="2" integrator="RK4"',
        'iterations="1" cone="elliptic" integrator="implicitfast"',
        'tolerance="100"',
    ],
)
def test_a_solver_that_stops_early_stops_where_mujocos_does(option):
    assert_matches(crab(option=option, joint='range="-10 15"', more=COUPLED))


@pytest.mark.parametrize(
    "parts",
    [
        ELLIPTIC,
        ELLIPTIC | {"option": ""},
        {"option": 'cone="elliptic"', "claw": 'condim="1" priority="1"'} | LOADED,
        {"more": LOOP, "trunk": 'gravcomp=".7"'},
        MESHES,
    ],
    ids=["elliptic pairs", "pyramidal pairs", "elliptic and frictionless", "loops", "meshes"],
)
def test_cones_meshes_and_closed_loops_match_mujoco(parts):
    assert_matches(crab(**parts))


def test_a_lone_free_body_has_implicit_gyroscopic_forces_under_implicitfast():
    assert_matches("""<mujoco><option integrator="implicitfast" timestep=".01"/><worldbody>
<body><freejoint/><geom type="box" size=".1 .2 .3" pos=".1 0 0"/><site name="rotor"/>
  <body pos="0 .3 0"><geom size=".1"/></body></body></worldbody>
<actuator><velocity site="rotor" gear="0 0 1 5 3 2" kv="9"/></actuator></mujoco>""")


def test_gravity_compensation_may_count_against_a_joints_force_limit():
    joint = 'actuatorgravcomp="true" actuatorfrcrange="-.5 .5"'
    model = crab(joint=joint, actuators=STATEFUL, option='integrator="implicitfast"')
    assert_matches(model.replace('name="hand"', 'name="hand" gravcomp="1"'))


def paid_for_speed(model):
    robot = evo.Robot(model, frame_skip=2)

    def step(state, action):
        after = robot.step(state, action)
        return after, after.qvel.sum(), False

    return replace(env_of(robot, ["qvel"]), step=step)


def test_newtons_method_on_meshes_does_not_depend_on_the_lanes_beside_it():
    env = paid_for_speed(crab(**MESHES, option='cone="elliptic"'))
    together = play(env, Cpu(), range(20), steps=48)
    for seed in (0, 7, 19):
        for alone, beside in zip(play(env, Cpu(1), [seed], steps=48), together, strict=True):
            np.testing.assert_array_equal(alone[:, 0], beside[:, seed])


def test_newtons_method_on_a_mesh_plays_on_the_gpu_as_on_the_cpu(gpu):
    env = paid_for_speed(f"""<mujoco><option cone="elliptic"/>{mesh("drum", prism(6))}<worldbody>
<geom type="plane" size="1 1 1"/><body pos="0 0 .04"><freejoint/><geom type="mesh" mesh="drum"/>
<site name="s"/></body></worldbody><actuator><motor site="s"/></actuator></mujoco>""")
    found, expected = (play(env, device, range(3), steps=10)[0] for device in (gpu, Cpu()))
    np.testing.assert_allclose(found, expected, rtol=2e-3)


def test_a_contact_that_does_not_slip_at_all_is_solved_under_an_elliptic_cone():
    assert_matches("""<mujoco><option cone="elliptic"/><worldbody><geom type="plane" size="1 1 1"/>
<body pos="0 0 .1"><joint name="up" type="slide"/><geom size=".1"/></body></worldbody>
<actuator><motor joint="up"/></actuator></mujoco>""")


def test_too_many_vertices_are_named_with_their_geoms(monkeypatch):
    from evo.physics import features

    monkeypatch.setattr(features, "MOST_VERTICES", 70)
    (lack,) = features.missing_features(evo.Robot(crab(**MESHES)).model)
    assert lack.feature == "over 70 vertices of meshes that can touch (claw, shell)"
    assert "maxhullvert" in lack.remedy
