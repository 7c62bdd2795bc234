"""The descriptors `feet` and `position`, against a plain loop over MuJoCo's contacts."""

from contextlib import closing
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box
from helpers import Notes, small_run
from step_cases import crab, env_of
from step_errors import errors_in_random_play

import evo
from evo.kernels.cpu.device import Cpu
from evo.network.layout import Layout
from evo.network.population import Population
from evo.tasks.choose import open_task
from evo.tasks.compiled.behaviours import behaviour_of_model
from evo.tasks.compiled.comparison import Comparison
from evo.tasks.settings import TaskSettings

MODELS = Path(__file__).parents[2] / "experiments" / "models"
SEEDS, STEPS = range(4), 40
BRIEF_ARCHIVE = {"strategy": "map-elites", "descriptors": "feet", "generations": 5, "cells": 16}
BRIEF_ARCHIVE |= {"max_steps": STEPS, "population": 8, "layers": [8, 8], "hidden": None}
BRIEF_ARCHIVE |= {"tune_rounds": 1, "tune_steps": 256}
FEET = {
    "Hopper-v5": ["foot_geom"],
    "Walker2d-v5": ["foot_geom", "foot_left_geom"],
    "HalfCheetah-v5": ["bfoot", "ffoot"],
    "Ant-v5": [f"{leg}_ankle_geom" for leg in ("left", "right", "third", "fourth")],
    "Humanoid-v5": ["right_foot", "left_foot"],
    "HumanoidStandup-v5": ["right_foot", "left_foot"],
    "evo_envs:evo/Joystick-v0": [
        f"{end}_{side}_foot" for end in ("front", "rear") for side in ("left", "right")
    ],
}
# A shin reaches down into a heel, which has a toe. A ball lies beside it.
STORK = """<mujoco><worldbody><geom type="plane" size="5 5 1"/>
<body pos="1 0 .05"><freejoint/><geom size=".05"/></body>
<body pos="2 3 1"><joint type="slide" axis="0 0 1"/><joint type="slide" axis="0 -1 0" ref=".5"/>
  <joint axis="1 0 0"/><geom size=".1"/>
  <body><joint/><geom name="shin" type="capsule" size=".02" fromto="0 0 0 0 0 -.97"/>
    <body pos="0 0 -.97"><joint/><geom name="heel" size=".03"/>
      <body name="toes" pos="0 .1 0"><joint/><geom name="toe" size=".03"/></body></body></body>
</body></worldbody></mujoco>"""

pytestmark = pytest.mark.usefixtures("no_workers")


@pytest.fixture(autouse=True)
def mujoco(needs):
    needs("mujoco")
    import mujoco

    return mujoco


def noise_for(outputs):
    return np.random.default_rng(0).normal(0, 0.3, (len(SEEDS), STEPS, outputs)).astype(np.float32)


def opened(task, descriptors, **settings):
    settings = {"max_steps": STEPS, "workers": 1} | settings
    settings = TaskSettings(task, descriptors=descriptors, **settings)
    return closing(open_task(settings, Notes()))


def measured(evaluator, interface, device=None):
    """Return the descriptors[seed] of a network with no links, which plays the noise."""
    layout = Layout(interface.inputs, 0, interface.outputs)
    idle = Population._of(np.zeros(layout.shape, np.float32), layout, device or Cpu(1))
    return evaluator.play(idle, interface, SEEDS, noise_for(interface.outputs)).descriptors[0]


def by_a_plain_loop(env, feet):
    """Return each episode's shares of steps on the ground, and the `info` of its last step."""
    model, data, space = env.unwrapped.model, env.unwrapped.data, env.action_space
    floor, shares, infos = model.geom("floor").id, [], []
    for seed, noise in zip(SEEDS, noise_for(space.shape[0]), strict=True):
        env.reset(seed=seed)
        touches = []
        for action in np.tanh(noise) * space.high:
            _, _, is_over, _, info = env.step(action)
            pairs = [{contact.geom1, contact.geom2} for contact in data.contact]
            touches.append([{floor, model.geom(foot).id} in pairs for foot in feet])
            if is_over:
                break
        shares.append(np.mean(touches, axis=0))
        infos.append(info)
    return np.array(shares), infos


@pytest.mark.parametrize("name", FEET)
def test_the_feet_of_each_standard_robot_are_found(name):
    from evo.physics.feet import separate_feet

    model = gymnasium.make(name).unwrapped.model
    found = [[model.geom(geom).name for geom in foot.geoms] for foot in separate_feet(model)]
    assert found == [[foot] for foot in FEET[name]]


def test_a_heel_and_its_toe_are_one_foot_and_a_shin_or_a_ball_is_none(mujoco):
    from evo.physics.feet import separate_feet

    model = mujoco.MjModel.from_xml_string(STORK)
    assert separate_feet(model) == [("toes", (model.geom("heel").id, model.geom("toe").id))]


def test_a_position_is_in_the_worlds_axes_whatever_the_slides_are(mujoco):
    robot = evo.Robot(STORK)
    behaviour = behaviour_of_model(robot.model, "position")
    state = robot.start(robot.model.qpos0 + np.random.default_rng(0).random(robot.model.nq))
    assert behaviour.names == ("final y (m)",)
    assert behaviour.read(state) == pytest.approx([state.xpos[2, 1]])


@pytest.mark.parametrize(
    "parts", [{}, {"option": 'integrator="RK4"', "claw": 'margin=".02" gap=".03"'}]
)
def test_each_compiled_step_has_mujocos_contacts_with_the_ground(parts, mujoco):
    # The hand touches the trunk, which is not the ground.
    robot = evo.Robot(crab(**parts, in_hand='<geom size=".06" pos="-.13 0 .03"/>'), frame_skip=2)
    env = env_of(robot, ["on_ground"])
    assert np.mean(errors_in_random_play(env, 192) > 0) < 0.02
    python, seen, forceless = env.make(), set(), 0
    data = python.unwrapped.data
    for seed in SEEDS:
        python.reset(seed=seed)
        for _ in range(48):
            flags = python.step(np.zeros(2))[0]
            on_floor = {contact.geom2 for contact in data.contact if contact.geom1 == 0}
            assert {*np.flatnonzero(flags)} == on_floor
            seen.add(len(on_floor))
            forceless += any(python.unwrapped.state.contact_force[list(on_floor)] == 0)
    assert len(seen) > 1
    assert forceless


@pytest.mark.parametrize("evaluator", ["compiled", "gymnasium"])
@pytest.mark.parametrize("name", ["Walker2d-v5", "HalfCheetah-v5", "evo_envs:evo/Joystick-v0"])
def test_the_feet_descriptor_matches_a_loop_over_the_contacts(name, evaluator):
    expected = by_a_plain_loop(gymnasium.make(name), FEET[name])[0]
    with opened(name, "feet", evaluator=evaluator) as task:
        found = measured(task.evaluator, task.traits.interface)
        assert task.traits.descriptor_bounds == [[0, 1]] * len(FEET[name])
    assert 0.05 < expected.mean() < 0.95
    np.testing.assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize("evaluator", ["compiled", "gymnasium"])
@pytest.mark.parametrize(("name", "axes"), [("Hopper-v5", "x"), ("Swimmer-v5", "xy")])
def test_the_position_descriptor_matches_gymnasiums_info(name, axes, evaluator):
    infos = by_a_plain_loop(gymnasium.make(name), [])[1]
    with opened(name, "position", evaluator=evaluator) as task:
        found = measured(task.evaluator, task.traits.interface)
        assert task.info()["descriptor_names"] == [f"final {axis} (m)" for axis in axes]
        assert task.traits.descriptor_bounds is None
    expected = [[info[f"{axis}_position"] for axis in axes] for info in infos]
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_a_wrapped_robot_is_measured_in_python():
    expected = by_a_plain_loop(gymnasium.make("Hopper-v5"), FEET["Hopper-v5"])[0]

    def rescaled(env):
        return gymnasium.wrappers.TransformReward(env, abs)

    with opened("Hopper-v5", "feet", wrappers=[rescaled]) as task:
        assert task.evaluator_name == "gymnasium"
        np.testing.assert_allclose(measured(task.evaluator, task.traits.interface), expected, 1e-6)


def nested_dog():
    """Return a task that hides its robot, draws in its step, and pays in terms."""
    robot = evo.Robot(MODELS / "dog.xml", 4)

    def start(random):
        qpos = robot.model.qpos0.copy()
        qpos[:2] = random.uniform(1, 2, 2)
        return 0.0, {"count": 0, "body": robot.start(qpos)}

    def step(state, action, random):
        body = robot.step(state[1]["body"], action)
        after = random.random(), {"count": state[1]["count"] + 1, "body": body}
        return after, {"speed": body.qvel[0], "luck": state[0]}, False

    return evo.CompiledEnv(
        start=start,
        step=step,
        observe=lambda state: state[1]["body"].qpos,
        observation_space=Box(-np.inf, np.inf, (robot.model.nq,)),
        action_space=Box(-1, 1, (robot.model.nu,)),
        max_steps=STEPS,
    )


@pytest.mark.parametrize(("descriptors", "count"), [("feet", 4), ("position", 2)])
def test_a_users_task_has_the_same_descriptors_compiled_and_in_python(descriptors, count):
    with opened(nested_dog(), descriptors, evaluator="gymnasium") as task:
        expected = measured(task.evaluator, task.traits.interface)
    with opened(nested_dog(), descriptors) as task:
        assert (task.evaluator_name, task.evaluator.reward_terms) == ("compiled", ("speed", "luck"))
        found = measured(task.evaluator, task.traits.interface)
    assert expected.shape == (len(SEEDS), count)
    assert (expected > 0).all()
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_a_run_stays_compiled_and_names_its_descriptors():
    result = small_run("Walker2d-v5", **BRIEF_ARCHIVE)
    assert result.evaluator == "compiled"
    assert evo.load(result.out).info["descriptor_names"] == [
        "foot on the ground (share of steps)",
        "foot_left on the ground (share of steps)",
    ]


def test_a_run_that_leaves_compiled_code_keeps_its_descriptors(monkeypatch):
    def disagreement(self, network, interface, seeds, is_exploring):
        return None if is_exploring else "rewards differ"

    monkeypatch.setattr(Comparison, "disagreement", disagreement)
    result = small_run("Walker2d-v5", **BRIEF_ARCHIVE)
    archive = np.genfromtxt(result.out / "archive.csv", delimiter=",", names=True)
    assert result.evaluator == "gymnasium"
    assert 0 <= archive["descriptor_1"].min() < archive["descriptor_1"].max() <= 1


def test_a_model_that_is_not_compiled_is_measured_in_mujoco():
    text = (MODELS / "dog.xml").read_text()
    Path("dog.xml").write_text(
        text.replace("</mujoco>", '<option noslip_iterations="2"/></mujoco>')
    )
    with opened("Ant-v5", "feet", env_kwargs={"xml_file": "./dog.xml"}) as task:
        assert task.evaluator_name == "gymnasium"
        assert measured(task.evaluator, task.traits.interface).all()


@pytest.mark.parametrize(
    ("task", "descriptors", "settings", "message"),
    [
        ("Swimmer-v5", "feet", {}, 'no feet; set descriptors to "position"'),
        ("Reacher-v5", "feet", {}, "base is fixed, so it has no feet; set descriptors to indices"),
        ("Reacher-v5", "position", {}, "base is fixed"),
        ("Hopper-v5", "feet", {"env_kwargs": {"xml_file": str(MODELS / "worm.xml")}}, "its trunk"),
        ("CartPole-v1", "feet", {}, "need a MuJoCo robot"),
        ("evo_envs:evo/Maze-v0", "position", {}, "need a MuJoCo robot"),
        (len, "feet", {"inputs": 1, "outputs": 1, "max_steps": None}, "a function has no robot"),
        ("Hopper-v5", "feet", {"evaluator": "envpool"}, "EnvPool does not show its robots"),
        (
            lambda num_envs=2: gymnasium.make_vec("Hopper-v5", num_envs),
            "feet",
            {},
            "gives no descriptors",
        ),
    ],
)
def test_descriptors_that_a_task_cannot_have_are_refused_in_one_line(
    task, descriptors, settings, message
):
    with pytest.raises(evo.UsageError, match=message) as refusal:
        opened(task, descriptors, **settings)
    assert "\n" not in str(refusal.value)


def test_the_gpu_measures_the_same_descriptors_as_the_cpu(gpu):
    with opened("Hopper-v5", "feet") as task:
        on_cpu, on_gpu = (measured(task.evaluator, task.traits.interface, d) for d in (None, gpu))
    assert on_cpu.all()
    np.testing.assert_allclose(gpu.to_host(on_gpu), on_cpu, atol=1e-6)
