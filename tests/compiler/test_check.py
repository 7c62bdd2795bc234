"""The `evolve check` command."""

import json
from pathlib import Path

import pytest

import evo

OWN = """import random as pythons
import numpy as np, evo
from gymnasium.spaces import Box, Discrete

def bonus(x):
    return np.fft.rfft(x)[0]

def observe(state):
    np.save("seen", state)
    return state

def step(state, action):
    try:
        kick = pythons.random()
    except ValueError:
        kick = 0
    paid = bonus(state) + kick
    if paid > 1:
        paid = len(f"{state[0]}")
    for k in range(8):
        paid += state[k / 2]
    return state + kick, paid, False

ENV = evo.CompiledEnv(start=lambda random: np.zeros(4), observe=observe, step=step, max_steps=5,
    observation_space=Box(0, 9, (4,)), action_space=Discrete(2))
CLOCK = evo.CompiledEnv(start=lambda random: (1.7e9,),
    step=lambda s, a: ((s[0] + 1,), s[0] % 2, False),
    max_steps=50, observation_space=Box(0, 2e9, (1,)), action_space=Discrete(2))
"""
SLOW = """import time, gymnasium

class Paused(gymnasium.Wrapper):
    def step(self, action):
        time.sleep(0)
        return super().step(action)

def Slow():
    return Paused(gymnasium.make("CartPole-v1"))
"""


def test_every_obstacle_is_listed_once_with_its_line_and_remedy(evolve):
    Path("own.py").write_text(OWN)
    done = evolve("check", "own.py:ENV", "--json")
    verdict = json.loads(done.out)
    assert (done.status, verdict["compiled"]) == (1, False)
    found = {each["line"]: each for each in verdict["obstacles"]}
    assert len(found) == len(verdict["obstacles"])
    remedies = {6: "write a loop", 9: "output", 13: "with if", 14: "third", 19: "text", 21: "int()"}
    assert found.keys() == remedies.keys()
    for line, remedy in remedies.items():
        assert remedy in found[line]["remedy"]
        assert found[line]["code"] == OWN.splitlines()[line - 1].strip()
    assert (
        "own.py, line 6: return np.fft.rfft(x)[0]\n  rfft is" in evolve("check", "own.py:ENV").out
    )
    with pytest.raises(evo.UsageError, match="and 5 more, which evolve check lists"):
        evo.evolve("own.py:ENV")


def test_check_refuses_a_task_whose_results_differ_in_float32():
    Path("own.py").write_text(OWN)
    (obstacle,) = evo.check("own.py:CLOCK").obstacles
    assert "differs from its Python" in obstacle.remedy


@pytest.mark.parametrize(
    ("task", "flags"),
    [
        *((task, []) for task in ("CartPole-v1", "evo/Maze-v0", "evo/ConnectFour-v0")),
        ("FrozenLake-v1", []),
        ("Pendulum-v1", ["--env-arg", "g=3"]),
        ("Pendulum-v1", ["--wrapper", "gymnasium.wrappers:ClipAction"]),
    ],
)
def test_a_task_that_compiles_exits_with_0(evolve, task, flags):
    done = evolve("check", task, *flags)
    assert (done.status, done.out) == (0, f"{task} compiles\n")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["own.py:Slow"], "time.sleep is not compiled"),
        (["Pendulum-v1", "--wrapper", "own.py:Paused"], "time.sleep is not compiled"),
    ],
)
def test_check_exits_with_1_and_names_the_call_that_is_not_compiled(evolve, flags, cause):
    Path("own.py").write_text(SLOW)
    done = evolve("check", *flags)
    assert done.status == 1
    assert cause in done.out


def test_check_takes_a_model_file_or_a_robots_id_and_lists_lacking_features(evolve, needs):
    needs("mujoco")
    body = '<worldbody><body name="b"><joint/><geom size="1"/></body></worldbody>'
    lacking = '<option integrator="implicit"/><equality><weld name="w" body1="b"/></equality>'
    Path("plain.xml").write_text(f"<mujoco>{body}</mujoco>")
    Path("odd.xml").write_text(f"<mujoco>{body}{lacking}</mujoco>")
    assert evolve("check", "plain.xml").status == evolve("check", "Hopper-v5").status == 0
    integrator, equalities = evo.check(Path("odd.xml")).obstacles
    assert 'the implicit integrator; use integrator="implicitfast"' in integrator.remedy
    assert "weld equalities (w)" in equalities.remedy
    assert evolve("check", "absent.xml").status == 2


STOOL = """<mujoco><worldbody><geom type="plane" size="1 1 1"/>
<geom name="step" type="box" size=".1 .1 .1" pos="2 0 0" contype="2" conaffinity="2"/>
<body name="trunk" pos="0 0 1"><freejoint/><site name="eye"/>
  <geom name="seat" type="box" size=".1 .1 .1" contype="3"/>
  <body><joint/><geom size=".01" contype="0" conaffinity="0"/>
    <body name="leg" pos="0 0 -.9"><joint/><geom size=".1"/></body></body></body>
</worldbody><sensor><rangefinder name="range" site="eye"/></sensor></mujoco>"""


def test_a_models_obstacles_and_omissions_name_their_geoms(evolve, needs):
    needs("mujoco")
    Path("stool.xml").write_text(STOOL)
    done = evolve("check", "stool.xml", "--json")
    verdict = json.loads(done.out)
    assert (done.status, verdict["compiled"]) == (1, False)
    (obstacle,), (contacts, sensor) = verdict["obstacles"], verdict["notes"]
    assert "box-box contacts (step with seat); set feet_only=True" in obstacle["remedy"]
    assert "sphere-box contacts among the robot's own parts (geom 4 of leg with seat)" in contacts
    assert "the rangefinder sensor range" in sensor

    done = evolve("check", "stool.xml", "--env-arg", "feet_only=true")
    assert (done.status, done.out) == (0, f"stool.xml compiles\n\nnote: {sensor}\n")
    for refused in ("feet=true", "feet_only=perhaps"):
        assert evolve("check", "stool.xml", "--env-arg", refused).status == 2


def test_feet_only_is_not_offered_where_it_would_not_help(needs):
    needs("mujoco")
    Path("stool.xml").write_text(
        STOOL.replace('<geom size=".1"/>', '<geom size=".1" contype="3"/>')
    )
    helped, feet = evo.check("stool.xml").obstacles
    assert "feet_only" in helped.remedy
    assert "sphere-box contacts" in feet.remedy
    assert "feet_only" not in feet.remedy
