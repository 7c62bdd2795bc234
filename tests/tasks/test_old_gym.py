"""Environments that follow the old `gym` interface, wholly or in part."""

import importlib.util
import json
import random
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from helpers import outcome_of, small_flags, small_run

import evo
from evo.run.config.request import checked_request
from evo.tasks.gym.old_api import OldApiAdapter, adapted, layers_of
from evo.tasks.gym.spec import EnvironmentSpec, time_limit

without_gym = pytest.mark.skipif(bool(importlib.util.find_spec("gym")), reason="gym is installed")


def made(task, **settings):
    return EnvironmentSpec.of(checked_request({"task": task, **settings})).make()


@pytest.fixture(autouse=True)
def _imports_undone(monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    ids = set(gymnasium.registry)
    yield
    for name in [name for name in sys.modules if name.partition(".")[0] in ("gym", "walks")]:
        del sys.modules[name]
    for name in set(gymnasium.registry) - ids:
        if name.startswith("Walk"):
            del gymnasium.registry[name]


class New(gymnasium.Env):
    observation_space, action_space = spaces.Box(0, 9, (1,)), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return np.zeros(1), {}

    def step(self, action):
        self.steps += 1
        return np.full(1, self.steps), float(action), self.steps == 3, False, {}


class Delegating(New):
    def reset(self, **keywords):
        return super().reset(**keywords)

    def step(self, action):
        return super().step(1 - action)


class FourValues(New):
    def step(self, action):
        observation, reward, done, _, _ = super().step(action)
        return observation, reward, done, None


class FourValuesFromAHelper(New):
    def step(self, action):
        return self.advance(action)

    def advance(self, action):
        return (*super().step(action)[:3], {})


class OnlyObservation(New):
    def reset(self, **keywords):
        return super().reset(**keywords)[0]


class NoOptions(New):
    def reset(self, seed=None):
        return super().reset(seed=seed)


class NoSeed(FourValues):
    def reset(self):
        return super().reset()[0]


class NoBase:
    observation_space, action_space = New.observation_space, New.action_space

    def reset(self):
        self.steps = 0
        return [0]

    def step(self, action):
        self.steps += 1
        return [self.steps], action, self.steps == 3, {}


MIXED = [FourValues, FourValuesFromAHelper, OnlyObservation, NoOptions, NoSeed, NoBase]


@pytest.mark.parametrize("kind", MIXED)
@pytest.mark.parametrize("is_registered", [False, True])
def test_every_mix_of_old_and_new_methods_plays_as_a_new_environment(kind, is_registered):
    gymnasium.register("Walk-v0", kind, max_episode_steps=9)
    with closing(made("Walk-v0" if is_registered else kind)) as env:
        observation, info = env.reset(seed=1)
        assert (list(observation), info) == ([0], {})
        assert [env.step(1)[1:] for _ in range(3)][1:] == [
            (1, False, False, {}),
            (1, True, False, {}),
        ]
        assert type(env.unwrapped) is kind
        assert sum(isinstance(layer, OldApiAdapter) for layer in layers_of(env)) == 1


@pytest.mark.parametrize("kind", [FourValues, NoBase])
def test_a_mix_of_old_and_new_methods_evolves(kind, no_workers):
    assert small_run(kind).score == 3


@pytest.mark.parametrize("task", [New, Delegating, "CartPole-v1", "FrozenLake-v1"])
def test_a_new_environment_gets_no_adapter(task):
    env = made(task, wrappers=[gymnasium.wrappers.RecordEpisodeStatistics])
    assert not any(isinstance(layer, OldApiAdapter) for layer in layers_of(env))


def test_the_old_time_limit_flag_is_a_truncation():
    class Cut(New):
        def step(self, action):
            return np.zeros(1), 0, True, {"TimeLimit.truncated": bool(action)}

    assert [adapted(Cut()).step(action)[2:4] for action in (0, 1)] == [(True, False), (False, True)]


def test_an_observation_that_ends_in_a_dict_is_not_taken_for_the_info():
    class Pair(New):
        observation_space = spaces.Tuple([spaces.Discrete(2), spaces.Dict(a=spaces.Discrete(2))])

        def reset(self, seed=None, options=None):
            return 1, {"a": 0}

    assert adapted(Pair()).reset(seed=0) == ((1, {"a": 0}), {})


class Drawing(NoBase):
    def seed(self, seed):
        self.own = random.Random(seed)

    def reset(self):
        return [np.random.rand(), random.random(), self.own.random()]  # noqa: NPY002


def test_a_seed_fixes_every_generator_and_the_global_ones_are_given_back():
    before = random.getstate(), np.random.get_state()[1].tobytes()  # noqa: NPY002
    one, other = made(Drawing), made(Drawing)
    assert one.reset(seed=1) == other.reset(seed=1)
    assert not set(one.reset(seed=1)[0]) & set(one.reset(seed=2)[0])
    one.close()
    other.close()
    assert before == (random.getstate(), np.random.get_state()[1].tobytes())  # noqa: NPY002


WALKS = """
import gym
import numpy as np
from gym import spaces
from gym.envs.registration import register

class Walk(gym.Env):
    metadata = {"render.modes": ["human", "rgb_array"], "video.frames_per_second": 5}

    def __init__(self, length=4):
        self.length = length
        self.observation_space = spaces.Box(-1.0, 1.0, (1,), np.float32)
        self.action_space = spaces.Discrete(2)

    def reset(self):
        self.steps, self.cue = 0, np.random.uniform(-1, 1, 1)
        return self.cue

    def step(self, action):
        reward, self.cue = float(action == (self.cue[0] > 0)), np.random.uniform(-1, 1, 1)
        self.steps += 1
        return self.cue, reward, self.steps == self.length, {}

    def render(self, mode="human"):
        return np.full((8, 8, 3), 40 * self.steps, np.uint8) if mode == "rgb_array" else None

class Paid(gym.Wrapper):
    def step(self, action):
        observation, reward, done, info = self.env.step(action)
        return observation, self.length, done, info

register(id="Walk-v0", entry_point=Walk, max_episode_steps=6, kwargs={"length": 9})
"""

# As much of the old package as the tests use. None of it derives from Gymnasium.
OLD_PACKAGE = {
    "__init__.py": "import sys\nfrom .core import *\nprint('gym is retired', file=sys.stderr)",
    "core.py": """
class Env:
    unwrapped = property(lambda self: self)
    def reset(self, *, seed=None, options=None): pass

class Wrapper(Env):
    unwrapped = property(lambda self: self.env.unwrapped)
    def __init__(self, env): self.env = env
    def __getattr__(self, name): return getattr(self.env, name)
    def reset(self, **keywords): return self.env.reset(**keywords)
""",
    "spaces.py": """
import numpy as np

class Space:
    def sample(self): pass
class Box(Space):
    def __init__(self, low, high, shape, dtype):
        self.low, self.high = np.full(shape, low, dtype), np.full(shape, high, dtype)
        self.shape, self.dtype = shape, dtype
class Discrete(Space):
    def __init__(self, n): self.n = n
class MultiBinary(Space):
    def __init__(self, n): self.n = n
class MultiDiscrete(Space):
    def __init__(self, nvec): self.nvec, self.dtype = nvec, np.int64
class Tuple(Space):
    def __init__(self, spaces): self.spaces = spaces
class Dict(Space):
    def __init__(self, spaces): self.spaces = spaces
""",
    "envs/registration.py": """
from types import SimpleNamespace
registry = {}
def register(id, **fields):
    registry[id] = SimpleNamespace(reward_threshold=None, **fields)
""",
}


def install_old_package():
    Path("gym/envs").mkdir(parents=True)
    for name, text in OLD_PACKAGE.items():
        Path("gym", name).write_text(text)
    sys.path.insert(0, str(Path.cwd()))


@pytest.fixture(params=["installed", pytest.param("missing", marks=without_gym)])
def walks(request):
    Path("walks.py").write_text(WALKS)
    if request.param == "installed":
        install_old_package()
    return request.param


def test_old_spaces_are_converted_to_gymnasium_spaces():
    install_old_package()
    old, env = importlib.import_module("gym.spaces"), NoBase()

    def space(kit):
        parts = [kit.Discrete(3), kit.MultiBinary(2), kit.MultiDiscrete([2, 4])]
        return kit.Dict({"a": kit.Box(0, 5, (2,), np.int32), "b": kit.Tuple(parts)})

    env.observation_space = space(old)
    assert adapted(env).observation_space == space(spaces)


@pytest.mark.parametrize("home", ["walks", "walks.py"])
def test_an_id_keeps_its_registered_keywords_and_limit(walks, home):
    with closing(made(f"{home}:Walk-v0")) as env:
        env.reset(seed=0)
        assert (env.unwrapped.length, time_limit(env)) == (9, 6)
        assert [env.step(0)[3] for _ in range(6)] == [False] * 5 + [True]


def test_an_old_wrapper_gets_the_old_interface(walks):
    with closing(made("walks:Walk", wrappers=["walks:Paid"])) as env:
        env.reset(seed=0)
        assert env.step(0)[1:] == (4, False, False, {})


@without_gym
def test_the_stand_in_is_gone_after_the_import_and_optional_imports_never_meet_it():
    Path("walks.py").write_text(WALKS)
    finders = sys.meta_path.copy()
    made("walks.py:Walk")
    assert sys.meta_path == finders
    assert importlib.util.find_spec("gym") is None
    Path("optional.py").write_text(
        "import importlib.util, sample_envs\n"
        "assert not importlib.util.find_spec('gym')\n"
        "Env = sample_envs.Corridor"
    )
    made("optional.py:Env")


def test_an_old_file_runs_in_workers_resumes_exactly_and_is_replayed(walks, evolve, no_workers):
    flags = small_flags(workers=2, generations=1)
    command = [sys.executable, "-m", "evo", "run", "walks.py:Walk", "--out=run", *flags]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("gym is retired") == (walks == "installed")
    assert "not reproducible" not in done.stderr
    assert evolve("resume", "run", "--generations=2", "--workers=1").status == 0
    small_run("walks.py:Walk", generations=2, workers=1, out="whole")
    assert outcome_of("run") == outcome_of("whole")
    assert json.loads(evolve("eval", "run", "--json", "--workers=1").out)
    evo.play("run", out="walk.gif")
    assert Path("walk.gif").read_bytes().startswith(b"GIF")
