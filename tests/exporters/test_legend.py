"""A task's names, units and control period, from its definition to the exports and drawings."""

import json
import re
import runpy
import subprocess
from pathlib import Path

import gymnasium
import numpy as np
import onnx
import pytest
from gymnasium import wrappers
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete, Text
from helpers import small_run
from sample_envs import Strict

import evo
from evo.network.spaces import names_in
from evo.report.diagrams.ports import input_names, output_ports
from evo.tasks.gym.annotations import annotated
from evo.tasks.gym.spaces import interface_of
from evo.tasks.names.finding import with_own_names

SEEN, ACTED = ["gyro x (rad/s)", "drag (kg/(m s))", "last action"], ["torque (N*m)"]
AWKWARD = [
    "*/ /* /*/ ??/ ???/ (*/)",
    '""" \'\'\' {0} $p ${P} %s $\\nonsense$ (")',
    "new\nline\r\0 é 猫 \u2028 \u202e \ud800 \\N (\\)",
    "ends in ??/",
]


class Notes(list):
    note = list.append


def cart(observations=None, actions=None, **attributes):
    env = Strict(observations or Box(-1, 1, (3,)), actions or Box(-1, 1, (1,)))
    vars(env).update(observation_names=SEEN, action_names=ACTED, control_period=0.02)
    vars(env).update(attributes)
    return env


def compiled_cart(**changes):
    definition = {
        "start": lambda random: tuple(random.uniform(-1, 1, 3)),
        "step": lambda state, action: ((action[0], *state[:2]), -abs(state[0]), False),
        "observation_space": Box(-1, 1, (3,)),
        "action_space": Box(-1, 1, (1,)),
        "max_steps": 5,
        "observation_names": SEEN,
        "action_names": ACTED,
    }
    return evo.CompiledEnv(**definition | changes)


def interface_for(env, notes):
    return with_own_names(annotated(interface_of(env), env, notes), env, None, notes.note)


def policy_for(env):
    interface = interface_for(env, notes := Notes())
    assert not notes
    genome = np.ones((1 + interface.inputs, interface.outputs), np.float32)
    return evo.Policy(genome, interface)


def annotations(policy):
    own = policy.interface
    return names_in(own.observations), names_in(own.actions), own.control_period


def exports(policy):
    """Return the C file's text, the Python module and the ONNX model."""
    c, python, graph = (evo.export(policy, out=f"cart.{end}") for end in ("c", "py", "onnx"))
    flags = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-fsyntax-only"]
    subprocess.run(["gcc", *flags, c], check=True)
    return c.read_text("utf-8"), runpy.run_path(str(python)), onnx.load(graph)


def metadata(model):
    return {each.key: json.loads(each.value) for each in model.metadata_props}


def test_every_export_has_a_table_of_names_and_units_and_says_how_often_to_call_it():
    c, python, model = exports(policy_for(cart()))
    legend = (
        "Index           Name         Unit\n"
        "observation[0]  gyro x       rad/s\n"
        "observation[1]  drag         kg/(m s)\n"
        "observation[2]  last action\n"
        "action[0]       torque       N*m\n"
        "\n"
        "Call the policy every 0.02 s (50 Hz), as in training."
    )
    assert legend in re.sub(r"(?m)^ \* ?", "", c)
    assert "#define CART_CONTROL_PERIOD 0.02f" in c
    assert legend in python["__doc__"] and legend in model.doc_string
    assert (python["INPUTS"], python["OUTPUTS"], python["CONTROL_PERIOD"]) == (SEEN, ACTED, 0.02)
    assert metadata(model)["action_names"] == [{"index": 0, "name": "torque", "unit": "N*m"}]
    assert metadata(model)["control_period"] == 0.02


def test_every_export_names_the_keys_of_a_dict_and_the_choices_of_a_discrete():
    space = Dict({"arm": Dict({"angles": Box(-1, 1, (2,))}), "gear": Discrete(2)})
    env = cart(space, Discrete(2, start=1), observation_names=None, action_names=["stop", "go"])
    c, python, model = exports(policy_for(env))
    legend = (
        "observation[0]  arm.angles[0]\n"
        "observation[1]  arm.angles[1]\n"
        "observation[2]  gear\n"
        "action[0] = 1   stop\n"
        "action[0] = 2   go\n"
    )
    assert legend in re.sub(r"(?m)^ \* ?", "", c)
    assert legend in python["__doc__"] and legend in model.doc_string
    assert python["INPUTS"] == ["arm.angles[0]", "arm.angles[1]", "gear"]
    assert python["OUTPUT_CHOICES"] == {0: {1: "stop", 2: "go"}}
    assert metadata(model)["action_names"][0]["choices"] == {"1": "stop", "2": "go"}


@pytest.mark.filterwarnings("error::DeprecationWarning", "error::SyntaxWarning")
def test_awkward_keys_and_choice_names_stay_text_in_the_exports():
    space = Dict([(key, Discrete(2)) for key in AWKWARD])
    env = cart(space, Discrete(4), observation_names=None, action_names=AWKWARD)
    c, python, model = exports(policy_for(env))
    assert c[: c.index("*/")].endswith("as in training.\n ")
    assert python["INPUTS"] == list(python["OUTPUT_CHOICES"][0].values()) == AWKWARD
    assert list(metadata(model)["action_names"][0]["choices"].values()) == AWKWARD


def test_exports_claim_nothing_that_the_task_has_not_said():
    c, python, model = exports(policy_for(Strict(Box(-1, 1, (3,)), Discrete(2))))
    assert not re.search("Unit|Hz", c + python["__doc__"] + model.doc_string)
    assert python["CONTROL_PERIOD"] is metadata(model)["control_period"] is None


@pytest.mark.filterwarnings("error::DeprecationWarning", "error::SyntaxWarning")
def test_awkward_names_stay_text_in_the_exports():
    space = Dict({AWKWARD[0]: Box(-1, 1, (4,))})
    env = cart(space, Box(-1, 1, (4,)), observation_names=AWKWARD, action_names=AWKWARD)
    c, python, model = exports(policy_for(env))
    comment = c[: c.index("*/")]
    assert "é 猫" in comment and comment.endswith("as in training.\n ")
    assert all(line.isprintable() for line in comment.split("\n"))
    assert python["INPUTS"] == AWKWARD and model.doc_string in python["__doc__"]
    rows = metadata(model)["action_names"]
    assert [row["name"] + f" ({row['unit']})" * bool(row["unit"]) for row in rows] == AWKWARD


@pytest.mark.pictures
def test_show_labels_the_nodes_with_the_names_as_text(evolve):
    env = cart(Box(-1, 1, (4,)), observation_names=AWKWARD, action_names=["\x1b[2J push (N)"])
    policy_for(env).save("cart.safetensors")
    shown = evolve("show", "cart.safetensors")
    assert shown.status == 0 and Path("cart.png").exists()
    assert "$\\nonsense$" in shown.out and "push (N)" in shown.out and "\x1b" not in shown.out


def test_names_follow_the_flat_order_of_any_space_and_are_stored():
    parts = {
        "a": Discrete(2),
        "b": Text(3),
        "c": Box(-1, 1, (2,)),
        "d": Box(0, 255, (100, 100), np.uint8),
    }
    seen = ["gear", "x", "y", *["pixel"] * 10_000]
    env = cart(Dict(parts), MultiDiscrete([2, 2]), observation_names=seen)
    env.action_names = np.array(["left", "right"])
    policy_for(env).save("champion")
    policy = evo.load("champion")
    assert annotations(policy) == (seen, ["left", "right"], 0.02)
    assert input_names(policy)[:5] == ["gear = 0", "gear = 1", "x", "y", "d[0, 0]"]
    assert [port.name for port in output_ports(policy)] == ["left", "right"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"observation_names": SEEN[:2]}, "observation_names has 2 names; give 3, one for each"),
        ({"observation_names": "xyz"}, "observation_names cannot be 'xyz'; give a list"),
        ({"action_names": [1]}, "action_names cannot be .* strings"),
        ({"action_names": [""]}, "none of them empty"),
        ({"action_space": Discrete(2), "action_names": [*"abc"]}, "give 2, one for each choice"),
        ({"control_period": 0}, "control_period cannot be 0; give a number above 0"),
    ],
)
def test_unfit_names_or_periods_are_refused_by_a_compiled_env_and_warned_of_otherwise(
    changes, message
):
    with pytest.raises(evo.UsageError, match=message):
        compiled_cart(**changes)
    interface_for(cart(**changes), notes := Notes())
    assert len(notes) == 1 and re.match(f"warning: .*{message}", notes[0])


class Twice(gymnasium.Wrapper):
    def step(self, action):
        self.env.step(action)
        return self.env.step(action)


class TwiceAndSaysSo(Twice):
    control_period = 0.04


@pytest.mark.parametrize(
    ("wrap", "expected"),
    [
        (lambda env: wrappers.TimeLimit(env, 5), (SEEN, ACTED, 0.02)),
        (lambda env: wrappers.FrameStackObservation(env, 2), ([], ACTED, 0.02)),
        (lambda env: wrappers.RescaleAction(env, np.float32(0), np.float32(9)), (SEEN, [], 0.02)),
        (lambda env: wrappers.MaxAndSkipObservation(env), (SEEN, ACTED, None)),
        (Twice, (SEEN, ACTED, None)),
        (TwiceAndSaysSo, (SEEN, ACTED, 0.04)),
    ],
)
def test_names_and_periods_that_a_wrapper_may_have_changed_are_left_out(wrap, expected):
    assert annotations(policy_for(wrap(cart()))) == expected


def test_only_a_dt_that_is_known_to_be_a_step_is_the_control_period():
    periods = {
        0.05: gymnasium.make("Pendulum-v1"),
        0.3: cart(control_period=None, dt=0.1 * 3, frame_skip=3),
        None: cart(control_period=None, dt=1 / 252),
    }
    for period, env in periods.items():
        assert policy_for(env).interface.control_period == period
    assert annotations(policy_for(compiled_cart().make())) == (SEEN, ACTED, None)


def test_a_robot_gives_its_control_period(needs):
    needs("mujoco")
    hopper = gymnasium.make("Hopper-v5")
    assert policy_for(hopper).interface.control_period == 0.008
    robot = evo.Robot(hopper.unwrapped.model, frame_skip=5)
    assert policy_for(compiled_cart(robot=robot).make()).interface.control_period == 0.01
    stated = compiled_cart(robot=robot, control_period=0.02)
    assert policy_for(stated.make()).interface.control_period == 0.02


def test_names_travel_with_the_champion_and_may_change_between_runs(no_workers):
    def write(names):
        Path(f"{names[0]}.py").write_text(
            "from gymnasium.envs.classic_control import PendulumEnv\n"
            "class Env(PendulumEnv):\n"
            f"    observation_names, control_period = {list(names)}, 0.05\n"
        )
        return f"{names[0]}.py:Env"

    brief = {"generations": 1, "max_steps": 5, "evaluator": "gymnasium", "workers": 1}
    first = small_run(write("abc"), **brief)
    expected = list("abc"), [], 0.05
    assert annotations(evo.load(first.out)) == annotations(evo.load(first.out, survivor=0))
    assert annotations(first.policy) == expected
    quick = {"generations": 1, "tune_rounds": 1, "tune_steps": 16, "workers": 1, "progress": False}
    quick["evaluator"] = "gymnasium"
    assert annotations(evo.prune(first.out, links=2, **quick).policy) == expected
    assert annotations(small_run(write("def"), from_run=first.out, **brief).policy)[0] == [*"def"]
    resumed = evo.resume(first.out, task=write("ghi"), generations=2, progress=False)
    assert annotations(resumed.policy)[0] == [*"ghi"]


def test_the_front_of_a_compiled_env_has_its_names():
    result = small_run(compiled_cart(control_period=0.1), strategy="pareto", generations=2)
    files = [result.out, *Path(result.out, "front").iterdir()]
    assert len(files) > 1
    assert all(annotations(evo.load(each)) == (SEEN, ACTED, 0.1) for each in files)
