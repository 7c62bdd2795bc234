"""The compiled environments against Gymnasium's own."""

import gymnasium
import numpy as np
import pytest
from helpers import CLASSIC_CONTROL

from evo.kernels.cpu.device import Cpu
from evo.network.layout import Layout
from evo.network.population import Population
from evo.tasks.compiled.evaluator import CompiledEvaluator

pytestmark = pytest.mark.parametrize("name", CLASSIC_CONTROL)


def test_spaces_limits_and_thresholds_match_gymnasiums(name):
    compiled, real = CLASSIC_CONTROL[name], gymnasium.make(name)
    assert compiled.observation_space == real.observation_space
    assert compiled.action_space == real.action_space
    assert compiled.max_steps == real.spec.max_episode_steps
    assert compiled.reward_threshold == real.spec.reward_threshold
    assert compiled.twin_of == real.spec.entry_point


def test_each_seed_gives_the_same_start_as_in_gymnasium(name):
    real = gymnasium.make(name)
    for seed in range(200):
        real.reset(seed=seed)
        start = CLASSIC_CONTROL[name].start(np.random.default_rng(seed))
        np.testing.assert_allclose(start, real.unwrapped.state, rtol=1e-6)


def test_each_compiled_step_matches_gymnasiums_from_the_same_state(name):
    compiled, real = CLASSIC_CONTROL[name], gymnasium.make(name)
    evaluator, random = CompiledEvaluator(compiled, 2), np.random.default_rng(0)
    dynamics = evaluator.dynamics
    layout = Layout(dynamics.inputs, 0, dynamics.outputs)
    idle = Population._of(np.zeros(layout.shape, np.float32), layout, Cpu(1))

    def step(state, outputs):
        """The second step shows what the first has led to, unless that was the last."""
        noise = np.float32([[outputs, outputs]])
        outcome = evaluator.step_from(dynamics.numbers_of(state)[None], idle, noise)
        return outcome.inputs[0, 0, 1], outcome.rewards[0, 0, 0], outcome.steps[0, 0] == 1

    endings = 0
    for seed in range(12):
        real.reset(seed=seed)
        over = False
        while not over:
            # Mostly push the way things are moving, which reaches the walls, limits and goals.
            state = real.unwrapped.state = np.float32(real.unwrapped.state).astype(float)
            push = np.sign(state[-1]) * 2 + random.normal(0, 1 + seed % 3)
            if hasattr(real.action_space, "n"):
                outputs = push * np.linspace(-1, 1, dynamics.outputs) + random.normal(
                    size=dynamics.outputs
                )
                action = outputs.argmax()
            else:
                outputs, action = [push], np.float32(real.action_space.high * np.tanh(push))
            ours = step(tuple(np.float32(state)), tuple(np.float32(outputs)))
            observation, reward, terminated, truncated, _ = real.step(action)
            assert terminated or np.allclose(ours[0], observation, atol=2e-6, rtol=2e-5)
            assert ours[1] == pytest.approx(reward, abs=1e-4)
            assert ours[2] == terminated
            over = terminated or truncated
        endings += terminated
    assert endings or name == "Pendulum-v1"
