"""One extreme value, or one failed episode, decides nothing for a whole run."""

import math
import tracemalloc

import numpy as np
import pytest
from gymnasium.spaces import Box
from helpers import small_run
from sample_envs import xor_fitness
from stateful_envs import Aim, BadToBuild

import evo


def test_the_size_of_a_penalty_does_not_end_a_run(no_workers):
    def run(penalty):
        def fitness(network):
            excess = max(0, network.links - 5)
            return penalty * excess if excess else xor_fitness(network) / 100

        sizes = {"inputs": 2, "outputs": 1, "hidden": 6, "population": 32, "test_episodes": 1}
        return evo.evolve(fitness, **sizes, delete_rate=0.1, patience=15, progress=False)

    mild, harsh = run(-10), run(-1e6)
    assert harsh.history[0].validation <= -1e6
    assert (harsh.generations, harsh.score) == (mild.generations, mild.score)


def test_a_glitch_in_an_observation_does_not_set_its_scaling(no_workers):
    class Glitchy(Aim):
        def shown(self):
            shown = super().shown()
            return shown + 1e9 * (self.np_random.random() < 0.02)

    centre, gain = small_run(lambda: Glitchy(steps=100)).policy.interface.scaling[:, 0]
    assert (centre, gain) == pytest.approx((0, 3**0.5), abs=0.3)


def start(random):
    return (random.uniform(0, 1),)


def failing_above(limit):
    def step(state, action):
        return state, math.nan if state[0] > limit else -abs(action[0] - state[0]), True

    spaces = {"observation_space": Box(0, 1, (1,)), "action_space": Box(0, 1, (1,))}
    return evo.CompiledEnv(start=start, step=step, **spaces, max_steps=1)


def test_a_rare_nan_is_counted_and_the_run_goes_on(capsys):
    result = small_run(failing_above(0.99), generations=100, validation_episodes=200, seed=1)
    assert result.generations == 100
    assert result.details["failed_episodes"] > 0
    assert result.history[-1].validation > -0.06
    assert "gave NaN or infinity" in capsys.readouterr().err


def test_a_common_nan_is_an_error_with_a_seed_that_shows_it():
    with pytest.raises(evo.EvoError, match="fails too often") as caught:
        small_run(failing_above(0.5), generations=100)
    seed = int(str(caught.value).split("seed ")[1].partition(":")[0])
    assert start(np.random.default_rng(seed))[0] > 0.5


@pytest.mark.parametrize("place", ["constructor", "close"])
@pytest.mark.parametrize(("fault", "message"), [("stall", "stalled"), ("crash", "died")])
def test_a_stall_or_a_crash_in_the_first_environment_is_reported(place, fault, message):
    with pytest.raises(evo.EvoError, match=message):
        small_run(
            BadToBuild, env_kwargs={"fault": fault, "place": place}, workers=1, stall_timeout=1
        )


class Wide(Aim):
    observation_space = Box(-1, 1, (8192,))

    def __init__(self):
        super().__init__(steps=20)

    def shown(self):
        return np.full(8192, super().shown()[0], np.float32)


@pytest.mark.parametrize("evaluator", ["gymnasium", "compiled"])
def test_the_warm_up_of_a_wide_observation_takes_little_memory(no_workers, evaluator):
    tracemalloc.start()
    try:
        small_run(Wide, evaluator=evaluator, max_steps=20, generations=1, population=4)
        assert tracemalloc.get_traced_memory()[1] < 200 * 2**20
    finally:
        tracemalloc.stop()
