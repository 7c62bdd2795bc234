"""Each kind of task with no setting but a budget, on a machine with a GPU.

A new kind joins by one line in KINDS. The GPU is the simulated one or, with --gpu, a real one.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete, MultiBinary
from helpers import CLASSIC_CONTROL
from sample_envs import Corridor, Masked, Strict, xor_fitness
from sample_games import DIG, NIM, Cues
from test_hints import THRUSTERS
from test_repertoires import cart

import evo
from evo.kernels.choose import choose_device
from evo.learn import thinning
from evo.run import starting
from evo.run.config import planner
from evo.run.config.plan import Plateau
from evo.run.loop.methods import learning, polishing, repertoire, shrinking

pytestmark = pytest.mark.usefixtures("no_workers", "short_warm_up")


class Steering(Corridor):
    action_space = Box(-1, 1, (2,))

    def step(self, action):
        return super().step(int(action[0] > action[1]))


class Fragile(Corridor):
    """One episode in 41 fails, whichever network plays it."""

    def step(self, action):
        observation, reward, *rest = super().step(action)
        return observation, reward if self.seed % 41 else np.nan, *rest


class Drift(gymnasium.vector.VectorEnv):
    """A vector environment whose arrays are on the GPU."""

    single_observation_space = single_action_space = Box(-1, 1, (1,))

    def __init__(self, num_envs):
        self.num_envs = num_envs

    def reset(self, *, seed=None, options=None):
        places = np.random.default_rng(seed).uniform(-1, 1, (self.num_envs, 1))
        self.places = choose_device("cuda").xp.asarray(places)
        return self.places, {}

    def step(self, actions):
        self.places = self.places + actions / 4
        distances = abs(self.places[:, 0])
        return self.places, -distances, distances > 1, distances > 1, {}


def between(observations, actions):
    return lambda: partial(Strict, observations, actions)


def vector_env(num_envs):
    return gymnasium.make_vec("Pendulum-v1", num_envs, "sync", max_episode_steps=5)


def population_fitness(population):
    """Written for either device's arrays."""
    outputs = population([[0, 0], [0, 1], [1, 0], [1, 1]])[..., 0]
    return -((outputs - population.device.xp.asarray([0, 1, 1, 0])) ** 2).sum(axis=1)


def robot():
    model = evo.Robot(
        """<mujoco><worldbody><body><joint name="pivot" axis="0 1 0"/>
        <geom type="capsule" size="0.03" fromto="0 0 0 0 0 -0.5"/></body></worldbody>
        <actuator><motor joint="pivot" ctrlrange="-1 1"/></actuator></mujoco>"""
    )
    return evo.CompiledEnv(
        start=lambda random: model.start(qpos=random.uniform(-1, 1, 1)),
        observe=lambda state: np.concatenate([state.qpos, state.qvel]),
        step=lambda state, action: (model.step(state, action), state.qvel[0], False),
        observation_space=Box(-np.inf, np.inf, (2,)),
        action_space=Box(-1, 1, (1,)),
        max_steps=500,  # long enough for the linear warm start
    )


def table():
    random = np.random.default_rng(0)
    sizes = random.normal(size=(80, 2))
    rows = (f"{a:.3f},{b:.3f},{a * b:.3f},{'left' if a < b else 'right'}\n" for a, b in sizes)
    Path("table.csv").write_text("width,height,area,side\n" + "".join(rows))
    return "table.csv"


class Kind(NamedTuple):
    task: Callable[[], Any]
    auto: str  # the device that `auto` takes on the simulated card
    definition: dict[str, Any] = {}  # noqa: RUF012
    needs: str = "numpy"


XOR, SHORT = {"inputs": 2, "outputs": 1}, {"max_steps": 7}
IN_PYTHON = SHORT | {"evaluator": "gymnasium"}
KINDS = {
    "discrete actions": Kind(lambda: Corridor, "cpu", IN_PYTHON),
    "continuous actions": Kind(lambda: Steering, "cpu", IN_PYTHON),
    "masked actions": Kind(lambda: Masked, "cpu", IN_PYTHON),
    "wide actions": Kind(between(Discrete(3), Box(-500, 500, (2,))), "cpu", IN_PYTHON),
    "pictures": Kind(between(Box(0, 255, (8, 8, 3), np.uint8), MultiBinary(2)), "cpu", IN_PYTHON),
    "rare failures": Kind(lambda: Fragile, "cpu", IN_PYTHON),
    "vector environment on the GPU": Kind(lambda: Drift, "cuda", SHORT),
    "vector environment": Kind(lambda: vector_env, "cpu", {"max_steps": 5}),
    "EnvPool": Kind(lambda: "CartPole-v1", "cpu", SHORT | {"evaluator": "envpool"}, "envpool"),
    "compiled floats": Kind(lambda: replace(CLASSIC_CONTROL["Pendulum-v1"], max_steps=10), "cuda"),
    "compiled class": Kind(lambda: Steering, "cpu", SHORT),
    "robot": Kind(robot, "cuda", needs="mujoco"),
    "evolved body": Kind(robot, "cuda", {"body": True}, needs="mujoco"),
    "hints": Kind(lambda: THRUSTERS, "cuda", {"strategy": "ppo"}),
    "game of one": Kind(lambda: replace(DIG, describe=None), "cuda"),
    "game of two": Kind(lambda: NIM, "cuda"),
    "PettingZoo rivals": Kind(lambda: Cues, "cpu", SHORT),
    "PettingZoo team": Kind(lambda: Cues, "cpu", SHORT | {"env_kwargs": {"is_team": True}}),
    "descriptors": Kind(lambda: DIG, "cuda"),
    "repertoire": Kind(lambda: cart, "cuda", SHORT | {"descriptors": "feet"}, "mujoco"),
    "function": Kind(lambda: xor_fitness, "cpu", XOR),
    "batched function": Kind(lambda: population_fitness, "cpu", XOR | {"batched": True}),
    "one world": Kind(lambda: population_fitness, "cpu", XOR | {"together": True}),
    "table of classes": Kind(table, "cuda", {"target": "side"}),
    "table of numbers": Kind(table, "cuda", {"target": "area"}),
}


@pytest.fixture(autouse=True)
def is_simulated(request, monkeypatch):
    if request.config.getoption("--gpu"):
        return False
    request.getfixturevalue("simulator")
    import_module("simulated_gpu").use_cpu_kernels(monkeypatch)
    return True


@pytest.fixture(autouse=True)
def _hurried(monkeypatch):
    """Keep every phase of the default plans, but make each short and soon reached."""

    def hurried_plan(*arguments):
        plan = planner.make_plan(*arguments)
        tuning = plan.tuning and _hurried_learning(plan.tuning)
        phases = tuple(map(_hurried_phase, plan.phases))
        return replace(plan, phases=phases, tuning=tuning)

    monkeypatch.setattr("evo.run.setup.make_plan", hurried_plan)
    monkeypatch.setattr(polishing, "_UPDATES", 2)
    monkeypatch.setattr(polishing, "_STARTS", 64)
    monkeypatch.setattr(polishing, "_LEAST_GAIN", -1)
    monkeypatch.setattr(learning, "FIRST_UPDATES", 2)
    monkeypatch.setattr(repertoire, "FIRST_UPDATES", 2)
    monkeypatch.setattr(shrinking, "_SHARES_KEPT", (0.6,))
    monkeypatch.setattr(shrinking, "_RECOVERY", 1)
    monkeypatch.setattr(thinning, "_STEPS", 2)


def _hurried_phase(phase):
    at_once = Plateau(1, standard_errors=1e30, progress_share=1e30)
    return replace(
        phase,
        until=phase.until and at_once,
        shrinking_stall=phase.shrinking_stall and at_once,
        polishing_stall=phase.polishing_stall and at_once,
        tune_every=phase.tune_every and 2,
        learning=phase.learning and _hurried_learning(phase.learning),
    )


def _hurried_learning(usual):
    sizes = dict.fromkeys(["first_steps", "fewest_steps", "most_steps", "contest_steps"], 64)
    sizes |= {"environments": usual.environments and 32, "iterations": usual.iterations and 2}
    return replace(
        usual, **sizes, epochs=1, minibatches=2, cutting_steps=usual.cutting_steps and 64
    )


@pytest.fixture
def evolutions(monkeypatch):
    """List the evolution of each resumed run, which then holds the state at its end."""
    made, blank_evolution = [], starting.blank_evolution

    def listed(*arguments):
        made.append(blank_evolution(*arguments))
        return made[-1]

    monkeypatch.setattr(starting, "blank_evolution", listed)
    return made


def start(name, needs, **settings):
    """Return the task and its run, which goes on even if it is solved."""
    kind = KINDS[name]
    needs(kind.needs)
    few_tests = {} if "target" in kind.definition else {"test_episodes": 4}
    task, budget = kind.task(), {"stop_at": np.inf, **few_tests}
    return task, evo.evolve(task, workers=1, **kind.definition, **budget, **settings)


def assert_exports(result):
    for format in ("python", "c", "onnx"):
        assert evo.export(result.out, format).stat().st_size


@pytest.mark.parametrize("name", KINDS)
def test_under_auto_a_default_runs_resumes_on_its_device_and_exports(
    name, needs, is_simulated, capsys
):
    task, begun = start(name, needs, generations=1)
    assert begun.device == KINDS[name].auto or not is_simulated
    assert capsys.readouterr().err.count("found but not used, because") == (begun.device == "cpu")
    resumed = evo.resume(begun.out, task=task, generations=2)
    assert (resumed.device, resumed.generations) == (begun.device, 2)
    assert_exports(resumed)


@pytest.mark.parametrize("name", KINDS)
def test_on_cuda_a_default_reaches_each_phase_resumes_exports_and_prunes(name, needs, evolutions):
    task, begun = start(name, needs, generations=2, device="cuda")
    # The later phases begin in generation 3, and fine-tune in generation 4. A class has more.
    for generations in (3, 4, 12) if name == "compiled class" else (3, 4):
        resumed = evo.resume(begun.out, task=task, generations=generations)
    assert (resumed.device, resumed.generations) == ("cuda", generations)
    assert np.isfinite(resumed.score)
    last = evolutions[-1]
    assert last.phase is last.plan.phases[-1]
    assert ("polishing/progress" in last.state) == bool(last.phase.polishing_stall)
    assert_exports(resumed)
    if "inputs" not in (definition := KINDS[name].definition):  # a function has no gradient
        links, again = resumed.policy.links - 1, {"task": task, "workers": 1, **definition}
        again.pop("descriptors", None)  # one network is pruned, and no archive is kept
        lean = evo.prune(resumed.out, links=links, generations=1, device="cuda", **again)
        assert lean.device == "cuda" and lean.policy.links <= links


def test_on_cuda_a_frugal_start_widens_and_its_champion_is_cut(needs, evolutions):
    settings = {"strategy": "ppo", "frugal_steps": 64, "evolve_after": 1, "layers": [16, 16]}
    task, begun = start("compiled floats", needs, generations=2, device="cuda", **settings)
    for generations in (4, 9):
        resumed = evo.resume(begun.out, task=task, generations=generations)
    last = evolutions[-1]
    assert last.phase is last.plan.phases[2] and last.state["stage"][1]
    assert resumed.device == "cuda" and np.isfinite(resumed.score)


def test_auto_leaves_a_frugal_start_on_the_cpu(needs):
    settings = {"strategy": "ppo", "frugal_steps": 64, "evolve_after": 1}
    assert start("compiled floats", needs, generations=1, **settings)[1].device == "cpu"


@pytest.mark.parametrize("name", ["compiled floats", "table of classes"])
def test_pruning_to_the_fewest_links_runs_on_cuda(name, needs):
    task, begun = start(name, needs, generations=1, device="cuda")
    lean = evo.prune(begun.out, task=task, generations=1, device="cuda", workers=1)
    assert lean.device == "cuda" and lean.policy.links <= begun.policy.links


@pytest.mark.parametrize(
    "mix",
    [
        lambda array: np.zeros((), np.float32) + array,
        lambda array: array * np.ones(2),
        lambda array: np.zeros(2).__iadd__(array),
        lambda array: np.concatenate([array, np.ones(2)]),
        lambda array: np.where(np.ones(2, bool), array, 0),
        lambda array: np.append(np.ones(2), array),
        lambda array: np.ones(2)[array.argmax()],
        np.array,
    ],
)
def test_the_stand_in_refuses_to_mix_with_a_host_array_even_of_no_axes(simulator, mix):
    with pytest.raises(TypeError):
        mix(choose_device("cuda").xp.ones(2))
