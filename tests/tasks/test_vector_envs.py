"""A VectorEnv as a task, beside the same environment stepped singly."""

from contextlib import closing
from functools import cache

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from helpers import Notes, outcome_of

import evo
from evo.tasks.choose import open_task
from evo.tasks.settings import TaskSettings

TAXI = max(name for name in gymnasium.registry if name.startswith("Taxi-"))

pytestmark = pytest.mark.usefixtures("no_workers")


def outcome(task, device="cpu", networks=3, steps=30, **settings):
    given = TaskSettings(task=task, max_steps=steps, memory=1, evaluator="gymnasium", **settings)
    with closing(open_task(given, Notes())) as opened:
        interface = opened.traits.interface
        sizes = {"hidden": 2, "population": 3, "device": device, "initial_weight_scale": 1}
        population = evo.Search(interface.inputs, interface.outputs, **sizes).ask()
        noise = np.random.default_rng(0).normal(size=(5, 12, interface.outputs)).astype("f")
        played = opened.evaluator.play(population.take(slice(networks)), interface, range(5), noise)
        return list(map(population.device.to_host, played))


@cache
def single_outcome(name, networks):
    return outcome(name, networks=networks)


@pytest.mark.parametrize("mode", list(AutoresetMode))
@pytest.mark.parametrize("name", ["CartPole-v1", "Pendulum-v1", "Blackjack-v1", TAXI])
def test_every_autoreset_mode_plays_the_episodes_of_a_single_environment(name, mode):
    def make(num_envs):
        return SyncVectorEnv([lambda: gymnasium.make(name)] * num_envs, autoreset_mode=mode)

    for networks in (1, 3):
        both = outcome(make, networks=networks), single_outcome(name, networks)
        for together, singly in zip(*both, strict=True):
            np.testing.assert_allclose(together, singly, rtol=1e-4, atol=1e-4)


def native(num_envs):
    return gymnasium.make_vec("CartPole-v1", num_envs, "vector_entry_point")


def test_a_native_vector_env_is_learnt_and_resumes_exactly():
    quiet = {"progress": False, "device": "cpu", "test_episodes": 16}
    whole, half = (evo.evolve(native, steps=steps, **quiet) for steps in (40_000, 5_000))
    assert (whole.evaluator, whole.threshold) == ("vector", 475)
    assert whole.score > 150
    evo.resume(half.out, steps=40_000, progress=False)
    assert outcome_of(half.out) == outcome_of(whole.out)
    assert evo.evaluate(whole.out).score == whole.score
    with pytest.raises(evo.UsageError, match="not replayed"):
        evo.play(whole.out, out="no.gif")


def test_a_vector_wrapper_that_learns_is_refused():
    with pytest.raises(evo.UsageError, match="NormalizeObservation learns"):
        evo.evolve(native, wrappers="gymnasium.wrappers.vector:NormalizeObservation")


def test_arrays_on_the_gpu_stay_there(gpu):
    class Drift(gymnasium.vector.VectorEnv):
        """Host arrays and a GPU's do not mix, so `step` fails unless its actions are its own."""

        single_observation_space = single_action_space = gymnasium.spaces.Box(-1, 1, (1,))

        def __init__(self, num_envs, xp):
            self.num_envs, self.xp = num_envs, xp

        def reset(self, *, seed=None, options=None):
            self.place = self.xp.asarray(np.linspace(-1, 1, self.num_envs)[:, None])
            return self.place, {}

        def step(self, actions):
            self.place = self.place + actions / 4
            ended = abs(self.place[:, 0]) > 1
            return self.place, -abs(self.place[:, 0]), ended, ended, {}

    on_gpu = outcome(Drift, gpu, steps=4, env_kwargs={"xp": gpu.xp})
    for ours, expected in zip(on_gpu, outcome(Drift, steps=4, env_kwargs={"xp": np}), strict=True):
        np.testing.assert_allclose(ours, expected, atol=1e-4)
