"""Domain randomisation, and the `model` and `data` of a robot's Gymnasium environment."""

import copy
import pickle
from operator import attrgetter

import numpy as np
import pytest
from step_cases import assert_steps_as_mujoco, crab, env_of
from test_mechanisms import COUPLED, LOADED, PAIRS

import evo

DERIVED = """body_subtreemass body_invweight0 dof_invweight0 tendon_length0 tendon_invweight0"""
CONNECTED = (
    '<equality><connect body1="hand" body2="tail" anchor=".1 0 .05" solref=".2 1"/></equality>'
)


@pytest.fixture(autouse=True)
def mujoco(needs):
    needs("mujoco")
    import mujoco

    return mujoco


def vary_everything(model, random):
    from evo.physics import fields

    for name in sorted({*fields.VARIABLE.split()} - {*DERIVED.split()}):
        values = attrgetter(name)(model)
        values *= random.uniform(0.9, 1.1, values.shape)


def vary_mass(model, random):
    model.body_mass[1] *= random.uniform(0.5, 2)


def loaded_crab(option):
    parts = LOADED | {"joint": LOADED["joint"] + ' actuatorfrcrange="-.8 .8" springref="3"'}
    sensors = (
        '<sensor><accelerometer site="tip"/><framequat objtype="site" objname="tip"/></sensor>'
    )
    return crab(**parts, option=option, more=COUPLED + PAIRS + CONNECTED + sensors)


@pytest.mark.parametrize("option", ['density="50" wind="1 2 0"', 'cone="elliptic" wind="1 0 0"'])
def test_every_variable_field_matches_mujoco(option):
    from evo.physics import fields

    robot = evo.Robot(loaded_crab(option), frame_skip=2, vary=vary_everything)
    assert robot._variation.places.keys() >= {*fields.VARIABLE.split()}
    assert_steps_as_mujoco(env_of(robot))


def test_a_joint_may_get_dry_friction_only_in_its_variants():
    def vary(model, random):
        model.dof_frictionloss[6:] = random.uniform(0, 0.3, 3) * (random.random() < 0.7)

    assert_steps_as_mujoco(env_of(evo.Robot(crab(), frame_skip=2, vary=vary)))


def test_a_variant_in_python_matches_mujoco_with_the_same_edits(mujoco):
    robot = evo.Robot(loaded_crab(""), frame_skip=3, vary=vary_everything)
    edited, masses = copy.copy(robot.model), robot.model.body_mass.copy()
    vary_everything(edited, np.random.default_rng(5))
    mujoco.mj_setConst(edited, mujoco.MjData(edited))
    state, data = robot.start(random=np.random.default_rng(5)), mujoco.MjData(edited)
    other = robot.start(random=np.random.default_rng(6))
    data.ctrl[:] = 0.3
    for _ in range(20):
        state, other = robot.step(state, data.ctrl), robot.step(other, data.ctrl)
        mujoco.mj_step(edited, data, 3)
    np.testing.assert_allclose(state.qpos, data.qpos, atol=1e-12)
    assert not np.allclose(other.qpos, data.qpos, atol=1e-3)
    np.testing.assert_array_equal(robot.model.body_mass, masses)


def test_a_start_without_a_generator_is_the_model_itself():
    varied, plain = evo.Robot(crab(), vary=vary_mass), evo.Robot(crab())
    after = [robot.step(robot.start(), [1, 1]).qvel for robot in (varied, plain)]
    np.testing.assert_array_equal(*after)


def test_vary_may_be_set_after_a_first_start():
    robot, alike = evo.Robot(crab()), evo.Robot(crab(), vary=vary_mass)
    robot.start()
    robot.vary = vary_mass
    np.testing.assert_equal(*(own.start(random=np.random.default_rng(0)) for own in (robot, alike)))


def test_a_pickled_robot_draws_and_steps_the_same():
    robot = evo.Robot(crab(), vary=vary_mass)
    state = robot.start(random=np.random.default_rng(1))
    again = pickle.loads(pickle.dumps(robot))
    np.testing.assert_equal(again.start(random=np.random.default_rng(1)), state)
    np.testing.assert_equal(again.step(state, [1, 0]), robot.step(state, [1, 0]))


def test_varying_the_timestep_or_an_entry_that_no_trial_varied_is_refused():
    def vary_timestep(model, random):
        model.opt.timestep = random.uniform(0.001, 0.002)

    with pytest.raises(evo.UsageError, match=r"vary cannot change opt\.timestep"):
        evo.Robot(crab(), vary=vary_timestep).start()

    is_rare = []
    robot = evo.Robot(crab(), vary=lambda model, random: is_rare and vary_mass(model, random))
    robot.start()
    is_rare.append(True)
    with pytest.raises(evo.UsageError, match="left alone in 64 trials"):
        robot.start(random=np.random.default_rng(0))


@pytest.mark.parametrize("name", ["geom_solref", "site_quat"])
def test_a_field_that_is_held_constant_is_an_obstacle_if_it_varies(name):
    def vary(model, random):
        getattr(model, name)[0, 1] += random.uniform(0, 0.1)

    (obstacle,) = evo.check(env_of(evo.Robot(crab(), vary=vary))).obstacles
    assert f"variation of {name}" in obstacle.remedy


def test_an_environment_shows_its_own_variant_and_state():
    robot = evo.Robot(crab(), vary=vary_mass)
    nominal, envs = robot.model.body_mass[1], [env_of(robot, ["qpos"]).make() for _ in range(3)]
    watched, other, _ = envs
    for env, seed in zip(envs, (0, 1, 0), strict=True):
        env.reset(seed=seed)
    data, mass = watched.unwrapped.data, watched.unwrapped.model.body_mass[1]
    assert len({mass, nominal, other.unwrapped.model.body_mass[1]}) == 3
    for _ in range(3):
        seen, _, alone = (env.step(np.ones(2))[0] for env in envs)
        np.testing.assert_array_equal(seen, alone)
        np.testing.assert_allclose(data.qpos, seen, atol=1e-6)
    watched.reset(seed=1)
    assert watched.unwrapped.data is data
    assert watched.unwrapped.model.body_mass[1] == other.unwrapped.model.body_mass[1]
    assert robot.model.body_mass[1] == nominal


def test_writes_to_an_environments_data_and_model_take_effect(mujoco):
    env = env_of(evo.Robot(crab(), frame_skip=2, vary=vary_mass), ["qvel"]).make()
    env.reset(seed=0)
    model, data = env.unwrapped.model, env.unwrapped.data
    data.qvel[0], data.xfrc_applied[1, 1], data.qfrc_applied[6] = 2, 30, 0.2
    model.body_mass[1], model.dof_damping[7] = 3, 0.5
    own_model, own = copy.copy(model), copy.copy(data)
    own.ctrl[:] = 0.5
    for _ in range(5):
        seen = env.step(own.ctrl)[0]
        mujoco.mj_step(own_model, own, 2)
    np.testing.assert_allclose(seen, own.qvel, atol=1e-6)
    env.reset(seed=0)
    assert not data.xfrc_applied.any()
