"""The environments that evo adds to Gymnasium, against physics and their published definitions."""

import math

import gymnasium
import numpy as np
import pytest
import references
from gymnasium.utils.env_checker import check_env
from helpers import small_run

import evo
import evo_envs
from evo.run.loop.scoring import episode_seeds
from evo.tasks.compiled.evaluator import CompiledEvaluator
from evo.tasks.gym.spaces import interface_of
from evo_envs import double_pole, maze, swing_up

OURS = {
    "evo/DoublePole-v0": evo_envs.DOUBLE_POLE,
    "evo/DoublePoleNoVelocity-v0": evo_envs.DOUBLE_POLE_NO_VELOCITY,
    "evo/CartPoleSwingUp-v0": evo_envs.SWING_UP,
    "evo/Maze-v0": evo_envs.MAZE,
}


@pytest.mark.filterwarnings("ignore:.*Box")
@pytest.mark.parametrize("name", OURS)
def test_each_environment_passes_gymnasiums_checker_and_matches_its_kernel(name):
    check_env(gymnasium.make(name).unwrapped, skip_render_check=True)
    env, interface = OURS[name], interface_of(OURS[name])
    population = evo.Search(interface.inputs, interface.outputs, population=9, strategy="es").ask()
    outcome = CompiledEvaluator(env, 400).play(population, interface, [0])
    expected = [references.rollout(env, g, interface.scaling, 0, 400) for g in population.genes]
    np.testing.assert_allclose(np.hstack(outcome[:2]), expected, rtol=1e-2, atol=1e-5)


def test_a_start_that_never_varies_is_played_once():
    unset = dict.fromkeys(["episodes", "validation_episodes", "test_episodes"])
    result = small_run("evo/DoublePole-v0", hidden=16, **unset)
    assert (result.evaluator, result.test_episodes) == ("compiled", 1)


def test_a_single_validation_episode_is_played_in_the_real_environment():
    result = small_run(validation_episodes=1, max_steps=50)
    real, (seed,) = gymnasium.make("Pendulum-v1"), episode_seeds(0, "validation", 1)
    observation, total = real.reset(seed=seed)[0], 0
    for _ in range(50):
        observation, reward, *_ = real.step(result.policy(observation))
        total += reward
    assert result.history[-1].validation == total


def test_the_double_pole_gains_the_work_done_on_it():
    def energy(state):
        total = state[1] ** 2 / 2
        for angle, spin, mass, half in [(*state[2:4], 0.1, 0.5), (*state[4:], 0.01, 0.05)]:
            motion = (
                state[1] ** 2
                + 2 * state[1] * half * spin * math.cos(angle)
                + 4 / 3 * (half * spin) ** 2
            )
            total += mass * (motion / 2 + 9.8 * half * math.cos(angle))
        return total

    start = state = (0, 0.3, 0.2, -0.5, -0.1, 1.0)
    for _ in range(10):
        state = double_pole.step(state, (0.4,))[0]
    assert energy(state) - energy(start) == pytest.approx(4 * state[0], abs=2e-4)
    assert double_pole.step(start, (-1e-9,)) == double_pole.step(start, (-1 / 256,))


def test_without_velocities_the_return_is_the_damping_fitness():
    env, motions, total, over = OURS["evo/DoublePoleNoVelocity-v0"], [], 0, False
    search = evo.Search(6, 1, hidden=0, biases=False, strategy="cma", population=32, initial_step=2)
    balancing = CompiledEvaluator(evo_envs.DOUBLE_POLE, 1000)
    while search.best_fitness < 1000:
        search.tell(
            balancing.play(search.ask(), interface_of(evo_envs.DOUBLE_POLE), [0]).returns[:, 0]
        )
    state = env.start(None)
    while not over:
        state, reward, over = env.step(state, np.tanh(search.best(state[:6])))
        motions.append(np.abs(state[:4]).sum())
        total += reward
    assert len(motions) == 1000
    assert total == pytest.approx(0.1 + 0.9 * 0.75 / sum(motions[-100:]))


def test_the_swing_up_pays_for_height_near_the_middle():
    assert swing_up.step((0, 0, 0, 0), (0,)) == ((0, 0, 0, 0), 1, False)
    assert swing_up.step((1.6, 0, math.pi / 2, 0), (0,))[1] == pytest.approx(0.5 * 0.5)
    assert swing_up.step((2.39, 2, 0, 0), (0,))[2]
    assert swing_up.step((0, 0, 0.1, 0), (0,))[0][3] > 0  # upright is unstable


def test_the_maze_robot_sees_walls_and_the_goal_and_is_stopped_by_a_wall():
    state = maze.start(None)
    seen = maze.observe(state)
    assert seen[2] == pytest.approx((77 + 31 * 17 / 37 - 36) / 100)  # the wall from (77, 201)
    assert seen[6:] == (0, 0, 0, 1)
    total = 0
    for _ in range(60):
        state, reward, over = maze.step(state, (0, 0.5))
        total += reward
        assert (over, total) == (False, pytest.approx(-math.dist(state[:2], (31, 20))))
    assert 77 < state[0] < 81
    assert maze.step((37, 20, 0, -3, 0, 7), (0, 0))[1:] == (6, True)
