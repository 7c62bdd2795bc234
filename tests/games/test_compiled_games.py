"""A compiled game on each device, against its Python form."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete
from helpers import Notes, small_run
from sample_games import DIG, NIM

import evo
from evo.kernels.cpu.device import Cpu
from evo.kernels.cpu.lanes import WIDEST
from evo.kernels.cpu.program import machine_code
from evo.kernels.opponents import Opponents
from evo.network.layout import Layout
from evo.network.population import Population
from evo.tasks.choose import open_task
from evo.tasks.compiled.comparison import Trial
from evo.tasks.compiled.dynamics import dynamics_of
from evo.tasks.compiled.evaluator import CompiledEvaluator
from evo.tasks.compiled.single_steps import differences
from evo.tasks.gym.spaces import interface_of
from evo.tasks.settings import TaskSettings
from evo.tasks.task import trial_genes
from evo_envs import CONNECT_FOUR, SLIME_VOLLEY, SNAKE, slime_volley


def both_forms(env, device, seeds, max_steps=None, opponent=None, **settings):
    """Return the outcomes of two networks, with noise, in the kernel and in Python."""
    outcomes = []
    for evaluator, own in ("compiled", device), ("gymnasium", Cpu()):
        given = TaskSettings(
            task=env, evaluator=evaluator, max_steps=max_steps, workers=1, **settings
        )
        task = open_task(given, Notes())
        interface = task.traits.interface.replaced(offsets=None)
        layout = Layout(interface.inputs, 2, interface.outputs)
        if opponent:
            other = Layout(interface.inputs, outputs=interface.outputs, **opponent)
            genes = trial_genes(other, 3)
            other.kinds(genes)[...] = 1 if other.mixed else other.kinds(genes)
            task.evaluator.face(
                Opponents(other, genes.reshape(3, -1), interface.scaling + 0.25, 0.5)
            )
        noise = np.random.default_rng(0).normal(size=(len(seeds), 6, layout.outputs))
        networks = Population(layout, own.xp.asarray(trial_genes(layout, 2)), own)
        outcome = task.evaluator.play(networks, interface, seeds, noise.astype(np.float32))
        outcomes.append(outcome._make(map(own.to_host, outcome)))
        task.close()
    return outcomes


CASES = {
    "snake": (SNAKE, {"max_steps": 30}),
    "connect four": (CONNECT_FOUR, {"opponent": {"hidden": 7, "layers": (4, 3)}}),
    "slime volley": (SLIME_VOLLEY, {"max_steps": 90, "opponent": {"hidden": 3, "mixed": True}}),
    "nim, cut short": (NIM, {"max_steps": 5}),
    "dig": (DIG, {"memory": 2, "descriptors": "task"}),
}


@pytest.mark.parametrize("name", CASES)
def test_the_kernel_plays_the_games_that_python_does(name, device, no_workers, monkeypatch):
    env, settings = CASES[name]
    if env is SLIME_VOLLEY:  # float32's rounding changes a rally now and then
        precisely = partial(dynamics_of, is_precise=True)
        monkeypatch.setattr("evo.tasks.compiled.evaluator.dynamics_of", precisely)
    seeds = range(1, 4 * (40 if device.name == "cpu" else 3), 4)
    compiled, python = both_forms(env, device, seeds, **settings)
    assert compiled.steps.max() > 1
    is_after = np.arange(python.rewards.shape[2]) >= python.steps[..., None]
    python.inputs[is_after] = python.masked[is_after] = 0  # only Python records where it was cut
    for ours, theirs in zip(compiled, python, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-4)


@pytest.mark.parametrize("name", CASES)
def test_the_kernel_matches_python_from_any_step_of_a_game(name, device):
    env, settings = CASES[name]
    interface = interface_of(env.make(), settings.get("memory", 0))
    limit = settings.get("max_steps", env.max_steps)
    evaluator = CompiledEvaluator(env, limit, interface.memory, settings.get("descriptors"))
    layout = Layout(interface.inputs, 2, interface.outputs)
    network = Population._of(0.3 * trial_genes(layout, 1)[0], layout, device)
    trial = Trial(evaluator, network, interface, range(1, 33, 4), is_exploring=True)
    python, compiled = trial.steps(trial.recorded(8 if device.name == "cpu" else 1))
    assert python.goes_on.any()
    assert np.isfinite(python.rewards).all()
    for kind, steps in differences(python, compiled, is_exploring=True).items():
        assert not steps.any(), kind


@pytest.mark.large
@pytest.mark.parametrize("name", ["snake", "connect four"])  # rounding changes a few rallies
def test_the_kernel_matches_python_in_a_thousand_games(name, device, no_workers):
    env, settings = CASES[name]
    compiled, python = both_forms(env, device, range(1, 2000, 4), **settings)
    assert compiled.returns.size == 1000
    assert np.array_equal(compiled.steps, python.steps)
    assert np.array_equal(compiled.returns, python.returns)


def test_both_seats_come_up_equally():
    env = NIM.make()
    seats = [env.reset(seed=seed) and env.unwrapped.seat for seed in range(3, 83, 4)]
    assert seats.count(0) == seats.count(1) == 10


class Walker(NamedTuple):
    place: int
    visits: np.ndarray


def first_walker(random):
    return Walker(0, np.zeros(3))


def visits(state):
    return state.visits


def stray(state, action):
    state.visits[state.place] += 1
    return state._replace(place=state.place + 1), 0, False


def shrink(state, action):
    return state._replace(visits=state.visits[:, None]), 0, False


def talk(state, action):
    input(action)


def forget_the_ending(state, action):
    return state, 0


WALKER = evo.CompiledEnv(
    start=first_walker,
    observe=visits,
    step=stray,
    observation_space=Box(0, 9, (3,)),
    action_space=Discrete(2),
    max_steps=9,
)


def test_an_index_out_of_range_is_an_error_with_its_seed_and_line(device):
    networks = Population(Layout(3, 0, 2), device.xp.zeros((2, 4, 2), np.float32), device)
    interface = evo.network.interface.Interface.of_vectors(3, 2)
    with pytest.raises(
        evo.EvoError, match=r"seed 7\) failed: an index is out of range.*visits\[state"
    ):
        CompiledEvaluator(WALKER, 9).play(networks, interface, [7, 8])
    assert (CompiledEvaluator(WALKER, 3).play(networks, interface, [7]).steps == 3).all()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"step": talk}, r"line \d+: `input\(action\)`; input is not compiled"),
        ({"step": shrink}, "'visits' has another form than start gave it"),
        ({"step": forget_the_ending}, r"must return \(state, reward, terminated\)"),
        ({"observation_space": Box(0, 9, (4,))}, r"must have the shape \(4,\), not \(3,\)"),
        ({"start": lambda _: Walker("here", np.zeros(3))}, "its state holds text"),
        ({"players": 3}, "players cannot be 3"),
        ({"players": 2, "observe": None}, r"need observe\(state, player\)"),
        ({"mask": visits, "action_space": Box(0, 1, (1,))}, "a mask needs a Discrete"),
    ],
)
def test_a_mistake_in_a_compiled_game_is_named(changes, message):
    with pytest.raises(evo.EvoError, match=message):
        small_run(replace(WALKER, **changes))


def drift(state, action, rate=0.5):
    place, speed = state
    return (place + rate * speed, speed), 0.0, False


def test_floats_in_a_named_tuple_are_vectorised():
    plain = {"observe": None, "observation_space": Box(0, 9, (2,))}
    env = replace(WALKER, start=lambda _: Walker(0, 1.0), step=drift, **plain)
    assert machine_code(CompiledEvaluator(env, 9).dynamics).width >= WIDEST


def test_a_snake_grows_and_may_follow_its_tail():
    env = SNAKE.make()
    env.reset(seed=0)
    game = env.unwrapped.game
    game.state = game.state._replace(apple=56)
    assert env.step(1)[1:3] == (1, False)
    game.state = game.state._replace(apple=0)
    assert not any(env.step(2)[2] for _ in range(8))  # four long, round a square
    game.state = game.state._replace(length=5)
    assert env.step(2)[2]


def test_connect_four_matches_pettingzoo(needs):
    needs("pygame")
    theirs = pytest.importorskip("pettingzoo.classic.connect_four.connect_four").env()
    game, random = CONNECT_FOUR.make().unwrapped.game, np.random.default_rng(0)
    assert game.observation_space == theirs.observation_space("player_0")
    for seed in range(30):
        game.begin(seed), theirs.reset()
        while turns := game.turns():
            ((player, (seen, mask)),) = turns.items()
            np.testing.assert_equal(seen, theirs.last()[0])
            theirs.step(move := int(random.choice(np.flatnonzero(mask))))
            assert game.play({player: move}) == list(theirs.rewards.values())
        assert all(theirs.terminations.values())


def test_slime_volley_is_the_same_from_either_side():
    random = np.random.default_rng(0)
    state = slime_volley.start(random)
    for actions in random.integers(2, size=(400, 2, 3)).tolist():
        swapped = state._replace(slimes=state.slimes[::-1], ball=slime_volley.mirrored(state.ball))
        other, others_reward, _ = slime_volley.step(swapped, actions[::-1], random)
        state, reward, _ = slime_volley.step(state, actions, random)
        assert reward == -others_reward
        assert reward or slime_volley.observe(state, 0) == slime_volley.observe(other, 1)
    assert sum(state.lives) < 10


def test_a_time_limit_cuts_the_test_episodes_of_a_long_game(monkeypatch):
    monkeypatch.setattr("evo.run.timing._SLACK_SECONDS", 0)
    result = small_run(SNAKE, time_limit=1e-3, test_episodes=500)
    assert 2 <= result.test_episodes < 500
