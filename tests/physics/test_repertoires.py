"""A robot's archive, whose children come from learners that observe a target behaviour."""

from contextlib import closing
from functools import partial

import numpy as np
import pytest
from gymnasium.spaces import Box
from helpers import Notes, outcome_of

import evo
from evo.run.config.request import checked_request
from evo.run.loop.targets import aims_for
from evo.run.setup import blank_evolution
from evo.run.store.checkpoint import Checkpoint
from evo.tasks.choose import open_task

pytestmark = pytest.mark.usefixtures("no_workers", "mujoco")
# A cart on a rail, with a foot that it can lift.
CART = """<mujoco><option timestep="0.01"/><worldbody><geom type="plane" size="5 5 1"/>
<body pos="0 0 .3"><joint name="rail" type="slide" axis="1 0 0" damping="4"/>
  <geom size=".05" mass="1"/>
  <body pos="0 0 -.25"><joint name="leg" type="slide" axis="0 0 1" range="-.1 .02" damping="2"/>
    <geom name="foot" size=".05" mass=".1" friction=".1"/></body></body></worldbody>
<actuator><motor joint="rail" gear="4" ctrlrange="-1 1"/>
  <motor joint="leg" gear="4" ctrlrange="-1 1"/></actuator></mujoco>"""
BRIEF = {"population": 16, "layers": [8, 8], "tune_rounds": 2, "tune_steps": 1024, "cells": 16}


@pytest.fixture
def mujoco(needs):
    needs("mujoco")


def cart():
    robot = evo.Robot(CART, 2)

    def step(state, action):
        return robot.step(state, action), {"alive": 1.0, "effort": -0.05 * action @ action}, False

    return evo.CompiledEnv(
        start=lambda random: robot.start(qvel=random.normal(0, 0.1, 2)),
        observe=lambda state: np.concatenate([state.qpos[1:], state.qvel]),
        step=step,
        observation_space=Box(-np.inf, np.inf, (3,)),
        action_space=Box(-1, 1, (2,)),
        max_steps=100,
    )


def repertoire(descriptors="feet", **settings):
    given = BRIEF | {"generations": 4, "test_episodes": 2, "device": "cpu"} | settings
    return evo.evolve(cart, descriptors=descriptors, progress=False, **given)


def evolution_of(task, **settings):
    return blank_evolution(
        checked_request(BRIEF | {"task": cart, "device": "cpu"} | settings), task
    )


def opened(descriptors, **settings):
    request = checked_request({"task": cart, "descriptors": descriptors} | settings)
    return closing(open_task(request, Notes()))


@pytest.mark.parametrize("network", [{}, {"layers": None, "hidden": 3}, {"memory": 2}])
def test_a_folded_child_acts_as_its_learner_does_with_that_target(network):
    with opened("feet", **network) as task:
        evolution = evolution_of(task, descriptors="feet", **network)
    method, judge, random = evolution.method, evolution.judge, np.random.default_rng(0)
    learners = method.strategy.operators.on(method._aimed_layout(judge)).initialise(3)
    targets = random.random((3, 1), np.float32)
    rows = random.normal(size=(5, judge.interface.inputs)).astype(np.float32)
    children = method._folded(learners.genes, targets, judge)
    for number, target in enumerate(targets):
        expected = learners(np.insert(rows, 3, target, axis=1))[number]
        np.testing.assert_allclose(children(rows)[number], expected, atol=1e-5)


def test_learners_reach_the_targets_that_they_are_given():
    result = repertoire("position", generations=25, bounds=[[-1, 1]], tune_steps=4096, tuned=1)
    with opened("position") as task:
        evolution = evolution_of(task, descriptors="position", tuned=1)
        method, judge = evolution.method, evolution.judge
        stored = Checkpoint.load(result.out / "checkpoint.safetensors")
        learner = stored.arrays["state/learners/average"]
        targets = np.linspace(-0.8, 0.8, 9, dtype=np.float32)[:, None]
        children = method._folded(np.repeat(learner, 9, axis=0), targets, judge)
        reached = task.evaluator.play(children, result.policy.interface, range(4)).descriptors
    np.testing.assert_allclose(reached.mean(axis=1), targets, atol=0.25)


@pytest.mark.parametrize("descriptors", ["feet", "position"])
def test_neither_a_resume_nor_the_workers_change_a_repertoire(descriptors):
    brief = partial(repertoire, descriptors, max_steps=25, tune_steps=256)
    whole, half = brief(workers=1), brief(generations=2)
    evo.resume(half.out, task=cart, generations=4, workers=3, progress=False)
    assert outcome_of(half.out) == outcome_of(whole.out)
    assert (half.out / "archive.csv").read_text() == (whole.out / "archive.csv").read_text()
    assert whole.env_steps > brief(tune_every=0, tune_rounds=None, tune_steps=None).env_steps


def test_every_elite_keeps_to_the_links_and_a_new_run_starts_from_them():
    first = repertoire(links=30, generations=10, tune_steps=256)
    table = np.genfromtxt(first.out / "archive.csv", delimiter=",", names=True)
    assert table["links"].max() <= 30
    later = repertoire(from_run=first.out, generations=2, seed=1, tune_steps=256)
    assert later.history[0].validation >= first.history[-1].validation - 0.5


def test_an_archive_of_other_descriptors_cannot_be_tuned():
    with pytest.raises(evo.UsageError, match="tuned only for a compiled robot's feet or position"):
        repertoire([0], tune_every=1)


def test_four_learners_are_strict_lenient_and_at_opposite_corners():
    archive = {"edges": np.array([[0.0, 1]] * 4), "fitness": np.array([900.0, 100])}
    archive["descriptors"] = np.full((2, 4), 0.1)
    aims = aims_for(8, 500, archive, [[0, 1]] * 4, 100, np.random.default_rng(0))
    strict, lenient, odd, even = aims[::2]
    assert all(one is other for one, other in zip(aims[::2], aims[1::2], strict=True))
    assert (strict.target.min(), strict.target.max()) == (0, 1)
    assert (lenient.spans > strict.spans).all() and strict.bonus.all() and not lenient.bonus.any()
    assert ((odd.target >= 0.5) == [False, True, False, True]).all()
    np.testing.assert_allclose(even.target, 1 - odd.target, atol=1e-12)
