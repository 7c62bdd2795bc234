"""Compiled steps against MuJoCo's, which are the reference implementation."""

import math
from pathlib import Path

import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete
from step_errors import step_errors

import evo
from evo.kernels.cpu.device import Cpu
from evo.tasks.compiled.evaluator import CompiledEvaluator
from evo.tasks.compiled.robots import Mismatch, checked_compiled_version, compiled_robot
from evo.tasks.gym.spaces import interface_of
from evo.tasks.gym.spec import EnvironmentSpec
from evo.tasks.settings import TaskSettings

MODELS = Path(__file__).parents[2] / "experiments" / "models"
TASKS = [
    *("InvertedPendulum", "InvertedDoublePendulum", "Reacher", "Swimmer", "Hopper", "Walker2d"),
    *("HalfCheetah", "Ant", "Humanoid", "HumanoidStandup"),
]
TUMBLER = """<mujoco><option timestep="0.004" {option}/><worldbody>
<geom type="plane" size="5 5 1" {floor}/>
<body name="trunk" pos="0 0 .25" euler="20 30 10"><freejoint/><geom {geom}/>
<site name="imu" pos=".1 0 0"/>
<body pos=".2 0 0"><joint name="arm" axis="0 1 1" {joint}/>
<geom type="capsule" size=".03" fromto="0 0 0 .2 0 0"/>{hand}</body></body>
</worldbody><actuator>{actuator}</actuator>{more}</mujoco>"""
USUAL = dict.fromkeys(["option", "floor", "joint", "hand", "more"], "") | {
    "geom": 'size=".1"',
    "actuator": '<motor joint="arm"/>',
}


@pytest.fixture(autouse=True)
def _needs_mujoco(needs):
    needs("mujoco")


def compiled_version(name, **env_kwargs):
    return checked_compiled_version(
        EnvironmentSpec.of(TaskSettings(task=f"{name}-v5", env_kwargs=env_kwargs))
    )


def own_env(model, reward=lambda state, action: 0.0, observed=("qpos", "qvel")):
    robot = evo.Robot(model, frame_skip=2)

    def observe(state):
        return np.concatenate([np.ravel(getattr(state, name)) for name in observed])

    def step(state, action):
        after = robot.step(state, action)
        return after, reward(after, action), False

    return evo.CompiledEnv(
        start=lambda random: robot.start(qvel=random.normal(0, 1, robot.model.nv)),
        observe=observe,
        step=step,
        observation_space=Box(-np.inf, np.inf, observe(robot.start()).shape),
        action_space=Box(-1, 1, (robot.model.nu,)),
        max_steps=64,
    )


def tumbler(**parts):
    return TUMBLER.format(**USUAL | parts)


def errors_of(env):
    return step_errors(CompiledEvaluator(env, min(env.max_steps, 64)))


def checked(env):
    notes = []
    compiled_robot(env, env.max_steps, 0, None, notes.append)
    return notes


@pytest.mark.parametrize("name", TASKS)
def test_a_compiled_gymnasium_robot_steps_as_in_mujoco(name):
    errors = errors_of(compiled_version(name))
    # Its observed contact forces are stiff, and so magnify rounding.
    assert np.median(errors) < (3e-5 if name == "HumanoidStandup" else 1e-5)
    assert np.quantile(errors, 0.9) < 1e-3


def test_a_compiled_gymnasium_robot_takes_its_tasks_keywords():
    keywords = {"frame_skip": 2, "ctrl_cost_weight": 0.3, "healthy_z_range": [1.2, 2]}
    env = compiled_version("Hopper", exclude_current_positions_from_observation=False, **keywords)
    assert env.observation_space.shape == (12,)
    assert np.median(errors_of(env)) < 1e-5


@pytest.mark.parametrize("name", ["dog", "rover", "worm"])
def test_a_home_made_robot_steps_as_in_mujoco(name):
    """The worm lies on twenty stiff contacts, which costs float32 a digit."""
    assert np.median(errors_of(own_env(MODELS / f"{name}.xml"))) < (
        1e-4 if name == "worm" else 1e-5
    )


@pytest.mark.parametrize(
    "parts",
    [
        {"geom": 'type="box" size=".1 .15 .05"', "option": 'integrator="RK4"'},
        {"geom": 'type="cylinder" size=".1 .05" margin=".01"', "floor": 'margin=".005"'},
        {"geom": 'type="ellipsoid" size=".1 .15 .05" condim="6" friction=".5 .02 .01"'},
        {"geom": 'size=".1" condim="1" priority="1" solref="-3000 -80"'},
        {"floor": 'solref=".05 .7" solimp=".5 .9 .01 .3 3"', "option": 'impratio="4"'},
        {"joint": 'range="-10 20" frictionloss=".3" stiffness="2" springref="15" damping=".1"'},
        {"joint": 'type="slide" range="-.05 .05" ref=".01" actuatorfrcrange="-.3 .3"'},
        {"option": 'density="300" viscosity=".1" wind="1 0 0" gravity="1 0 -5"'},
        {"hand": '<body pos=".25 0 0"><joint type="ball"/><geom size=".04" pos=".1 0 0"/></body>'},
        {
            "option": 'integrator="implicitfast"',
            "actuator": '<position joint="arm" kp="5" kv=".2" gear="2" forcerange="-2 2"/>',
        },
        {
            "joint": 'actuatorfrcrange="-3 3"',
            "option": 'integrator="implicitfast"',
            "actuator": '<position joint="arm" kp="5" kv=".5" gear="2"/>',
        },
    ],
    ids=lambda parts: next(iter(parts.values()))[:24],
)
def test_each_feature_and_reading_matches_mujoco(parts):
    from evo.physics.readings import RobotState

    readings = sorted({*RobotState._fields} - {"qacc_warmstart", "other_state"})
    errors = errors_of(own_env(tumbler(**parts), observed=readings))
    assert np.median(errors) < 1e-5
    assert np.quantile(errors, 0.95) < 1e-3


def test_a_reward_may_branch_and_use_numpy():
    def reward(state, action):
        x, y, z = state.xpos[2]
        if z > 0.2 and action[0] < 0:
            return np.exp(-np.linalg.norm(state.qvel)) + max(x, y)
        return np.arctan2(y, x) + np.where(state.qvel > 0, np.tanh(state.qvel), -1).mean()

    assert np.quantile(errors_of(own_env(tumbler(), reward)), 0.95) < 1e-4


def test_a_robots_task_may_use_loops_lists_masks_and_random_draws():
    robot, pay = evo.Robot(tumbler()), np.array([0.5, 1.0, 2.0])

    def step(state, action, random):
        body, visits, count = state
        for _ in range(1 + count % 2):
            body = robot.step(body, [(action - 1) * random.uniform(0.5, 1)])
        visits[action] += 1
        parts = [body.qvel[:2]]
        parts.append(visits)
        reward = math.sin(float(body.qpos[0])) * pay[action] + np.concatenate(parts).sum()
        return (body, visits, count + 1), reward + random.normal(), int(visits.max()) > 9

    env = evo.CompiledEnv(
        start=lambda random: (robot.start(), np.zeros(3, int), int(random.integers(4))),
        observe=lambda state: {"speeds": state[0].qvel[:3], "turn": state[2] % 3},
        mask=lambda state: state[1] <= state[1].min() + 2,
        step=step,
        observation_space=Dict({"speeds": Box(-99, 99, (3,)), "turn": Discrete(3)}),
        action_space=Discrete(3),
        max_steps=40,
    )
    assert np.quantile(errors_of(env), 0.95) < 1e-4
    assert evo.check(env).compiled


def test_what_cannot_be_compiled_is_refused_with_its_line():
    env = own_env(tumbler(), lambda state, action: np.sinc(state.qpos[0]))
    with pytest.raises(evo.UsageError, match=r"test_physics.py, line \d+.*write a loop"):
        checked(env)


@pytest.mark.parametrize(
    ("parts", "named"),
    [
        ({"option": 'integrator="implicit"'}, "the implicit integrator"),
        ({"more": '<equality><weld body1="trunk"/></equality>'}, "weld equalities"),
        ({"actuator": '<general joint="arm" dyntype="user"/>'}, 'dyntype="user"'),
        ({"floor": '/><geom type="box" size=".1 .1 .1" pos="3 0 0"'}, "sphere-box contacts"),
        ({"more": '<option><flag sleep="enable"/></option>'}, 'flag sleep="enable"'),
    ],
)
def test_an_unsupported_feature_is_named_when_compiling(parts, named):
    with pytest.raises(Mismatch, match=named):
        checked(own_env(tumbler(**parts)))


def test_contacts_between_a_robots_own_boxes_are_left_out_with_a_note():
    hand = '<body pos=".25 0 0"><joint range="-5 5"/><geom type="box" size=".02 .02 .02"/></body>'
    (note,) = checked(own_env(tumbler(hand=hand)))
    assert "leaves out sphere-box contacts" in note


def play(env, device, seeds, networks=3, steps=30):
    interface = interface_of(env.make(), 0)
    sizes = {"hidden": 2, "population": networks, "device": device}
    population = evo.Search(interface.inputs, interface.outputs, **sizes).ask()
    noise = np.full((len(seeds), 4, interface.outputs), 0.1, np.float32)
    outcome = CompiledEvaluator(env, steps, 0, [0, 1]).play(population, interface, seeds, noise)
    return [device.to_host(array) for array in outcome]


def test_an_episode_does_not_depend_on_the_lanes_beside_it():
    env = compiled_version("Hopper")
    together = play(env, Cpu(), range(40), steps=200)
    for seed in (0, 17, 39):
        for alone, beside in zip(play(env, Cpu(1), [seed], steps=200), together, strict=True):
            np.testing.assert_array_equal(alone[:, 0], beside[:, seed])


def test_a_body_that_blows_up_fails_only_its_episode():
    returns = play(own_env(tumbler(actuator='<motor joint="arm" gear="1e9"/>')), Cpu(), range(2))[0]
    assert np.isnan(returns).all()
    assert np.isfinite(play(own_env(tumbler()), Cpu(), range(2))[0]).all()
