"""The strategy `ppo`, and the arithmetic of its learners."""

import numpy as np
import pytest
from helpers import outcome_of

import evo
from evo.kernels.cpu.device import Cpu
from evo.run.config.plan import Learning
from evo.run.loop.learning import _filled_in
from evo.training.learner import Batch, Learner
from evo.training.regimen import Regimen

FEW = {"strategy": "ppo", "population": 2, "halving_steps": 1, "test_episodes": 20}


def new_learner(is_trained=False, **regimen):
    actors = evo.Search(3, 2, layers=[8], population=2).ask()
    critics = evo.Search(3, 1, layers=[64, 64], population=2).ask()
    learner = Learner(actors.layout, Cpu(), [(0, -1, 1)] * 2, 50, Regimen(**regimen), {})
    learner.begin(actors.genome(0), critics.genome(0), is_trained)
    return learner


def test_advantages_match_the_plain_recursion_and_the_critic_keeps_its_values():
    random, learner = np.random.default_rng(0), new_learner(discount=0.9, trace_decay=0.8)
    inputs, rewards = random.normal(size=(70, 3)).astype(np.float32), random.normal(5, 1, 70)
    ends, was_cut = np.array([0, 49, 69]), np.array([False, True, False])
    values = learner._critic()(inputs)[0, :, 0]
    expected, later = np.zeros(70), 0.0
    for step in reversed(range(70)):
        following = values[step] * (step == 49) if step in ends else values[step + 1]
        later = 0 if step in ends else later
        expected[step] = later = rewards[step] + 0.9 * following - values[step] + 0.72 * later

    found, targets = learner._advantages(Batch(inputs, None, rewards, ends, was_cut))
    np.testing.assert_allclose(found, (expected - expected.mean()) / expected.std(), atol=1e-3)
    mean, deviation = learner.state["returns"]
    np.testing.assert_allclose(targets * deviation + mean, expected + values, atol=1e-2)
    rescaled = learner._critic()(inputs)[0, :, 0] * deviation + mean
    np.testing.assert_allclose(rescaled, values, atol=1e-4)


def test_a_trained_actor_does_what_it_did_when_it_is_filled_in_and_rescaled():
    rows, learner = np.random.default_rng(0).normal(size=(20, 3)), new_learner(is_trained=True)
    before = learner.network()(rows)
    learner._adopt_scaling(np.array([[1.0, -2, 0], [5, 5, 0.25]]))
    np.testing.assert_allclose(learner.network()(rows), before, atol=1e-5)

    sizes = {"layers": [8, 8], "population": 4}
    linear = evo.Search(3, 2, strategy="cma", direct=True, **sizes).ask().take([0])
    fresh = evo.Search(3, 2, strategy="ppo", **sizes).ask()
    filled = _filled_in(linear.genome(0), fresh.genome(0), fresh.layout)
    assert (linear.links[0], fresh.take([0]).links[0]) == (3 * 2 + 2 + 2, 3 * 8 + 8 * 8 + 8 * 2)
    assert np.count_nonzero(filled) >= fresh.links[0]
    np.testing.assert_allclose(linear(rows, filled[None]), linear(rows), atol=0.1)


def test_half_the_learners_go_each_time_that_their_steps_double():
    learning = Learning(Regimen(), rounds=1, halving_steps=100)
    steps = 0, 99, 100, 199, 200, 400, 10**9
    assert [learning.survivors(8, each) for each in steps] == [8, 8, 4, 4, 2, 1, 1]


@pytest.mark.parametrize(("task", "goal"), [("Pendulum-v1", -250), ("CartPole-v1", 475)])
def test_it_learns_numbers_and_choices(task, goal):
    assert evo.evolve(task, generations=8, progress=False, device="cpu", **FEW).score > goal


def test_it_resumes_exactly():
    settings = FEW | {"layers": [4], "halving_steps": 200_000, "progress": False, "device": "cpu"}
    whole, half = (evo.evolve("Pendulum-v1", generations=n, **settings).out for n in (3, 1))
    evo.resume(half, generations=3, progress=False)
    assert outcome_of(half) == outcome_of(whole)


def test_a_round_on_a_gpu_is_the_one_on_a_cpu(gpu):
    def learnt(device):
        def play(network, noise):
            random, shape = np.random.default_rng(0), (1, *noise.shape[:2])
            inputs, steps = random.normal(size=(*shape, 3)), np.full(shape[:2], 5)
            recorded = np.float32(inputs), noise[None, ..., 0], np.zeros((1, *noise.shape), bool)
            return [device.xp.asarray(array) for array in (steps, steps, steps, *recorded)]

        learner = new_learner(fewest_steps=1, minibatches=2)
        learner._device = device
        learner.learn(play, np.random.default_rng(0))
        return learner.state["actor"]

    on_cpu = learnt(Cpu())
    assert np.abs(on_cpu - new_learner().state["actor"]).max() > 1e-3
    np.testing.assert_allclose(learnt(gpu), on_cpu, atol=1e-4)
