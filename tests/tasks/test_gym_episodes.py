"""The batched stepping of Gymnasium environments, in this process."""

import random
from functools import partial

import numpy as np
import pytest
import sample_envs
from gymnasium import spaces
from helpers import CLASSIC_CONTROL, Notes

import evo
from evo.network.interface import Interface
from evo.network.policy import Policy
from evo.tasks.compiled.evaluator import CompiledEvaluator
from evo.tasks.gym.episodes import GymnasiumScorer
from evo.tasks.gym.evaluator import SLOTS, GymnasiumEvaluator
from evo.tasks.gym.spaces import interface_of
from evo.tasks.gym.spec import EnvironmentSpec, Source
from evo.tasks.parallel.workers import InProcess


def set_up(factory, size=5, max_steps=10):
    notes, interface = Notes(), interface_of(factory())
    pool = InProcess(GymnasiumScorer(EnvironmentSpec(Source(factory), {}, [], None)), notes)
    search = evo.Search(interface.inputs, interface.outputs, hidden=2, population=size)
    return GymnasiumEvaluator(pool, max_steps, notes), search.ask(), interface, notes


def play_alone(env, policy, seed, max_steps=10):
    observation, info = env.reset(seed=seed)
    total = 0
    for _ in range(max_steps):
        observation, reward, *ends, info = env.step(policy(observation, info.get("action_mask")))
        total += reward
        if any(ends):
            break
    return total


def assert_matches_a_plain_loop(factory):
    """Compare with each genome played alone, saved and loaded, in a new environment."""
    evaluator, population, interface, notes = set_up(factory)
    returns = evaluator.play(population, interface, range(4)).returns
    for genome, row in zip(population.genes, returns, strict=True):
        Policy(genome, interface).save("policy")
        assert [play_alone(factory(), evo.load("policy"), seed) for seed in range(4)] == list(row)
    return notes


@pytest.mark.parametrize("truncate", [False, True])
def test_no_step_is_dropped_or_added(truncate):
    factory = partial(sample_envs.Corridor, truncate=truncate, flat_pay=True)
    evaluator, population, interface, notes = set_up(factory, size=33)
    outcome = evaluator.play(population, interface, range(3))
    assert outcome.returns.tolist() == outcome.steps.tolist() == [[1, 3, 7]] * 33
    assert not notes


def test_a_compiled_version_and_its_original_record_the_same_noisy_episodes():
    env = CLASSIC_CONTROL["CartPole-v1"]
    evaluator, population, interface, _ = set_up(env.make, max_steps=15)
    interface = Interface(interface.observations, interface.actions, np.float32([[1] * 4, [3] * 4]))
    noise = np.random.default_rng(0).normal(0, 9, (6, 11, 2)).astype(np.float32)
    both = (
        e.play(population, interface, range(6), noise)
        for e in (evaluator, CompiledEvaluator(env, 15))
    )
    for stepped, compiled in zip(*both, strict=True):
        np.testing.assert_allclose(stepped, compiled, atol=1e-4)


def test_an_environment_that_remembers_is_rebuilt_for_each_episode():
    (note,) = assert_matches_a_plain_loop(sample_envs.Leaky)
    assert "a new one is built for each episode" in note


def test_environments_that_share_state_are_stepped_one_at_a_time():
    (note,) = assert_matches_a_plain_loop(sample_envs.GloballySeeded)
    assert "one at a time" in note


def test_shuffling_the_population_changes_no_genomes_fitness():
    evaluator, population, interface, _ = set_up(sample_envs.Leaky, size=20)
    order = np.random.default_rng(0).permutation(20)
    shuffled = evaluator.play(population.take(order), interface, range(5)).returns
    np.testing.assert_array_equal(
        shuffled, evaluator.play(population, interface, range(5))[0][order]
    )


class GloballyDrawing(sample_envs.Corridor):
    def next_cue(self):
        self.cue[0] = random.uniform(-1, 1)
        return self.cue


def test_the_global_generators_are_seeded_for_each_episode():
    evaluator, population, interface, notes = set_up(GloballyDrawing)
    first, again = (evaluator.play(population, interface, seeds).returns for seeds in ([2, 6], [6]))
    np.testing.assert_array_equal(first[:, 1:], again)
    assert (first[:, 0] != first[:, 1]).any()
    assert not any("not reproducible" in note for note in notes)


def test_an_environment_that_cannot_be_seeded_runs_with_a_warning():
    evaluator, population, interface, notes = set_up(sample_envs.Unseeded)
    assert evaluator.play(population, interface, [2]).steps.min() == 7
    assert "not reproducible" in notes[0]


def test_live_environments_are_few_and_all_get_closed():
    evaluator, population, interface, _ = set_up(sample_envs.Counted, size=251)
    sample_envs.Counted.alive = sample_envs.Counted.most_alive = 0
    evaluator.play(population, interface, range(2))
    evaluator.close()
    assert (sample_envs.Counted.most_alive, sample_envs.Counted.alive) == (SLOTS, 0)


def test_action_masks_are_honoured():
    assert_matches_a_plain_loop(sample_envs.Masked)


def box(low, high, dtype=np.float32):
    return spaces.Box(np.array(low, dtype), np.array(high, dtype), dtype=dtype)


SPACES = {
    "discrete": spaces.Discrete(3, start=2),
    "multi-discrete": spaces.MultiDiscrete([[2, 3], [4, 1]], start=[[0, -1], [5, 2]]),
    "multi-binary": spaces.MultiBinary((2, 2)),
    "matrix": spaces.Box(-1, 3, (2, 3)),
    "scalar": spaces.Box(0, 1, ()),
    "asymmetric": box([0.1, -np.inf, 5, -np.inf], [0.3, -2, np.inf, np.inf]),
    "float64": box([0.1, -1e-3], [0.3, 1e30], np.float64),
    "integer": box([-3, 0], [4, 2**31 - 1], np.int32),
    "tuple": spaces.Tuple([spaces.Discrete(2), spaces.Box(-1, 1, (2,))]),
    "dict": spaces.Dict(z=spaces.Discrete(2), a=spaces.Dict(m=spaces.Box(2, 3, (1,)))),
}


@pytest.mark.parametrize("name", SPACES)
def test_every_ordinary_space_works_for_observations_and_actions(name):
    assert not assert_matches_a_plain_loop(partial(sample_envs.Strict, SPACES[name], SPACES[name]))
    interface = interface_of(sample_envs.Strict(SPACES[name], SPACES[name]))
    value, row = SPACES[name].sample(), np.empty(interface.inputs, np.float32)
    interface.observations.encode(value, row)
    np.testing.assert_array_equal(row, np.float32(spaces.flatten(SPACES[name], value)))


def test_a_dict_is_read_by_key_and_nested_masks_by_part():
    actions = spaces.Dict(z=spaces.MultiDiscrete([2, 3]), a=spaces.Box(0, 1, (1,)))
    interface = interface_of(sample_envs.Strict(SPACES["dict"], actions))
    policy = Policy(evo.Search(3, 6, population=2).ask().genes[0], interface)
    mask = {"a": None, "z": (np.int8([0, 1]), np.int8([0, 0, 1]))}
    first = policy({"z": 1, "a": {"m": [2.5]}}, mask)
    second = policy({"a": {"m": [2.5]}, "z": 1}, mask)
    assert first["a"] == second["a"]
    assert first["z"].tolist() == [1, 2]
    with pytest.raises(evo.UsageError, match="expected 0 to 1, got 2"):
        policy({"z": 2, "a": {"m": [2.5]}})


@pytest.mark.parametrize(
    ("space", "message"),
    [
        (spaces.Text(5), "Text is not supported"),
        (spaces.Tuple([spaces.Sequence(spaces.Discrete(2))]), "Sequence is not supported"),
        (spaces.Box(-9, 9, (96, 96, 3)), "only a picture, from 0 to 1 or to 255, is pooled"),
        (spaces.Discrete(10**12), "takes 1,000,000,000,000 nodes"),
    ],
)
def test_an_unsupported_space_is_named(space, message, no_workers):
    with pytest.raises(evo.UsageError, match=message):
        evo.evolve(lambda: sample_envs.Strict(space, spaces.Discrete(2)))
