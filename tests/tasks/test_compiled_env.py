"""A user's own compiled environment."""

import math
import sys
from collections import namedtuple
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import references
from gymnasium.spaces import Box, Discrete
from gymnasium.utils.env_checker import check_env
from helpers import CLASSIC_CONTROL, python, small_run

import evo
from evo.kernels.cpu.lanes import WIDEST
from evo.kernels.cpu.program import machine_code
from evo.tasks.compiled.evaluator import CompiledEvaluator
from evo.tasks.gym.spaces import interface_of

Spring = namedtuple("Spring", "stiffness rest")
SPRING, WALLS, GAINS = Spring(0.3, 1), [(-2, 0.5), (2, -0.5)], np.array([0.5, 1.5, 2.5])


def pull(position, spring=SPRING):
    return -spring.stiffness * (position - spring.rest)


def quirky(damping):
    """Return an environment that uses every kind of Python that the docs promise to compile."""

    def step(state, action):
        position, speed = state
        force: float = pull(position) + GAINS[action + 1] / 3
        for wall, bounce in ((-2.0, 0.5), (2.0, -0.5)):
            if abs(position - wall) < 1:
                force += bounce
        for index in range(len(GAINS)):
            force -= index * 0.01
        while force > 0.4:
            force /= 2
        speed = np.clip(speed * damping + force * 0.1, -1, 1)
        position = (position + speed + 3) % 6 - 3
        reward = max(math.exp(-(position**2)), 0, np.tanh(speed)) + math.sqrt(2) + WALLS[0][1]
        return (position, speed), reward + position // 2, position > 2.5

    return evo.CompiledEnv(
        start=lambda random: random.uniform(-1, 1, 2),
        step=step,
        observation_space=Box(-3, 3, (2,)),
        action_space=Discrete(3, start=-1),
        max_steps=8,
    )


def test_plain_python_compiles_to_the_same_episodes(device):
    env = quirky(0.9)
    interface = interface_of(env)
    population = evo.Search(2, 3, hidden=2, population=9, device=device).ask()
    returns = CompiledEvaluator(env, 8).play(population, interface, range(3)).returns
    genes = device.to_host(population.genes)
    expected = [
        [references.rollout(env, g, interface.scaling, s, 8)[0] for s in range(3)] for g in genes
    ]
    np.testing.assert_allclose(device.to_host(returns), expected, atol=1e-4)


@pytest.mark.filterwarnings("ignore:.*WARN")
@pytest.mark.parametrize("env", [quirky(0.9), *CLASSIC_CONTROL.values()])
def test_a_compiled_env_passes_gymnasiums_checker(env):
    made = env.make()
    check_env(made.unwrapped)
    assert made.reset(seed=1)[0] in env.observation_space


def test_a_box_action_is_a_tuple_that_also_does_an_arrays_arithmetic():
    def step(state, action, random):
        cost = 0.01 * action @ action + (-action).max() + abs(action).sum() + action.mean()
        return state[2:] + action, random.normal() - cost, False

    env = evo.CompiledEnv(
        start=lambda random: (0, 0, 0, 0),
        step=step,
        observation_space=Box(-1, 1, (4,)),
        action_space=Box(-1, 1, (2,)),
        max_steps=20,
    )
    assert evo.check(env).compiled
    assert machine_code(CompiledEvaluator(env, 5).dynamics).width >= WIDEST


def test_both_evaluators_give_a_compiled_env_the_same_scores(no_workers):
    runs = [small_run(quirky(0.9), evaluator=e, generations=1) for e in ("compiled", "gymnasium")]
    assert [run.evaluator for run in runs] == ["compiled", "gymnasium"]
    assert runs[0].history[0].best == pytest.approx(runs[1].history[0].best, abs=1e-3)


OWN_FILE = """
import evo
from gymnasium.spaces import Box, Discrete
from prices import price

def step(state, action):
    return state, {reward}, True

ENV = evo.CompiledEnv(
    start=lambda random: (0.0,), step=step, max_steps=1,
    observation_space=Box(0, 1, (1,)), action_space=Discrete(2),
)
"""
RUN_IT = """
import evo
from evo.compiler import llvm
modules, printed = llvm.modules, []
llvm.modules = lambda *given: printed.append(1) or modules(*given)
best = evo.evolve("own.py:ENV", generations=1, population=2, device="cpu").history[0].best
print(best, not printed)
"""


def test_cached_machine_code_is_reused_until_an_imported_file_changes(monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    base = np.random.default_rng().integers(1, 2**20)  # what no earlier run of this test cached
    Path("prices.py").write_text(f"BASE = {base}\ndef price(): return BASE")
    Path("own.py").write_text(OWN_FILE.format(reward="price() + 1"))
    assert python(RUN_IT) == f"{base + 1.0} False\n"
    assert python(RUN_IT) == f"{base + 1.0} True\n"
    Path("prices.py").write_text(f"BASE = {base + 5}\ndef price(): return BASE")
    assert python(RUN_IT) == f"{base + 6.0} False\n"


def test_an_edit_is_seen_within_one_process(monkeypatch):
    monkeypatch.setitem(sys.modules, "prices", namedtuple("Prices", "price")(None))
    for reward in (1, 2):
        Path("own.py").write_text(OWN_FILE.format(reward=reward))
        assert small_run("own.py:ENV", generations=1).history[0].best == reward


HELPERS = {
    "vectorize": "@numba.vectorize\ndef price(x): return x + N",
    "cfunc": "@numba.cfunc('f8(f8)')\ndef price(x): return x + N",
    "a module in a variable": "def price(x):\n own = rates\n return own.RATE\nrates.RATE = N",
    "a tuple's default": "P = namedtuple('P', 'a', defaults=[N])\ndef price(x): return P().a",
    "a namesake": "from math import exp\nexp = [exp, np.cos][N - 1]\nprice = lambda x: exp(1)",
    "named like numpy": "def price(x): return N\nprice.__module__ = 'numpy_prices'",
}


def fingerprint(env):
    return CompiledEvaluator(env, 1).dynamics.fingerprint


def paying(helper, amount):
    Path("own.py").write_text(
        "import types, numba, numpy as np\nfrom collections import namedtuple\n"
        f"rates, N = types.ModuleType('rates'), {amount}\n{helper}\n"
        "def step(state, action): return state, price(0.0), True"
    )
    names = {"__name__": "own"}
    exec(compile(Path("own.py").read_text(), Path("own.py").resolve(), "exec"), names)
    return replace(quirky(0.9), step=names["step"])


@pytest.mark.parametrize("kind", HELPERS)
def test_an_edit_is_seen_behind_any_kind_of_helper(kind):
    assert fingerprint(paying(HELPERS[kind], 1)) != fingerprint(paying(HELPERS[kind], 2))


def test_an_edited_vectorized_helper_pays_the_new_reward():
    for amount in (1, 2):
        run = small_run(paying(HELPERS["vectorize"], amount), generations=1, tune_every=0)
        assert run.history[0].best == amount


@pytest.mark.parametrize("env", [quirky(0.9), *CLASSIC_CONTROL.values()])
def test_ordinary_code_keeps_its_fingerprint(env):
    assert fingerprint(env) == fingerprint(env)


@pytest.mark.parametrize(
    "draw",
    [
        "random.random()",
        "random.uniform(0, 1)",
        "gauss(0, 1)",
        "np.random.normal()",
        "np.random.default_rng(1).random()",
        "GENERATOR.random()",
    ],
)
@pytest.mark.parametrize("decorator", ["", "@numba.vectorize"])
def test_a_random_draw_in_compiled_code_is_refused_with_its_line(draw, decorator):
    helper = f"""import random; from random import gauss; GENERATOR = np.random.default_rng(0)
{decorator}
def noise(x): return x + {draw}
def price(x): return noise(x)"""
    with pytest.raises(evo.UsageError, match=r"own.py, line 6: `def noise.*draw in start"):
        small_run(paying(helper, 1))


def lookup(position):
    return float(str(position)[-1:].zfill(2).format())


def uncompilable(state, action):
    return state, lookup(state[0]), False


def recursive(state, action):
    return recursive(state, 0) if state[0] > 5 else (state, 0.0, False)


def blows_up(state, action):
    return state, math.inf * action, False


def loses_its_state(state, action):
    return (state[0], state[1] + 0 * math.inf), 1.0, abs(state[1]) > 9


def spins(state, action):
    angle = 1e30 if action == 1 else 0.0
    while angle > math.pi:
        angle -= math.tau
    return state, angle, False


def insists(state, action):
    assert action < 1
    return state, 0.0, False


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"step": uncompilable}, r"test_compiled_env.py, line \d+: `return float\(str"),
        ({"step": recursive}, "calls itself"),
        ({"step": eval("lambda state, action: (state, 0, False)")}, "define it in a file"),
        ({"step": lambda state, action: (state[:1], 0, False)}, "another shape than start gave"),
        ({"observation_space": Box(0, 1, (5,))}, r"must have the shape \(5,\), not \(2,\)"),
        ({"step": partial(insists)}, "an assertion failed, at .*`assert action < 1`"),
        ({"step": loses_its_state}, "the state is NaN"),
        ({"step": spins}, "a while loop did not end"),
        ({"step": insists}, r"reset with seed \d+\) failed: an assertion failed"),
        (
            {"step": blows_up},
            r"too often, as when reset with seed \d+: a reward is NaN or infinite",
        ),
    ],
)
def test_a_compiled_env_that_cannot_run_gets_a_one_line_error(change, message):
    with pytest.raises(evo.EvoError, match=message) as raised:
        small_run(replace(quirky(0.9), **change), out="run")
    assert "\n" not in str(raised.value)
    assert not Path("run").exists()
