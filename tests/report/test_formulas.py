"""The formulas that `show` prints are run as Python, and must give the champion's actions."""

import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple

import evo
from evo.api.pictures import summarise
from evo.kernels.activations import ACTIVATION_NAMES
from evo.network.interface import Interface
from evo.network.layout import Layout
from evo.network.scaling import narrowed
from evo.network.spaces import Codes, Numbers, OpenCodes, Picture, named
from evo.report.diagrams.formulas import formulas
from evo.report.diagrams.live_graph import LiveGraph
from evo.report.diagrams.ports import input_names
from evo.tasks.gym.spaces import interface_of

INF = np.inf
PLAIN = Box(-INF, INF, (3,))
AWKWARD = ["tanh", "h0", "class", "2 µs", "a\nb = 1/0 #", "action", "x (m)", "x (s)", "速度", "'"]


@pytest.fixture(autouse=True)
def _no_drawing(monkeypatch):
    monkeypatch.setattr("evo.api.show", lambda **_: "network.png")


def between(observations, actions, memory=0):
    spaces = SimpleNamespace(observation_space=observations, action_space=actions)
    return interface_of(spaces, memory)


def random_policy(interface, hidden=4, links=100, **info):
    random, layout = np.random.default_rng(0), Layout(interface.inputs, hidden, interface.outputs)
    policy = evo.Policy(np.zeros(layout.shape, np.float32), interface, info)
    allowed = np.argwhere(np.triu(np.ones(policy.weights.shape), 1 - interface.inputs))
    for source, target in random.permutation(allowed)[:links]:
        policy.weights[source, target] = random.normal(0, 0.7)
    policy.biases[:] = random.normal(0, 0.3, len(policy.biases))
    return policy


def flat(action):
    """Return an action's numbers, with the keys and the lengths that give its structure."""
    if isinstance(action, dict):
        return [x for key in sorted(action) for x in (*key.encode(), *flat(action[key]))]
    if isinstance(action, list | tuple) or np.ndim(action):
        return [len(action), *(x for part in action for x in flat(part))]
    return [float(action)]


def check_printed(evolve, policy, observations, tolerance=1e-4):
    """Run what `show` prints on each observation in turn, and return that text."""
    policy.save("champion")
    text = evolve("show", "champion").out.partition("\n\n")[2]
    code, names = compile(text, "show", "exec"), {"memory": [0.0] * policy.interface.memory}
    seen, chosen = ("input", "output") if "`input`" in text else ("observation", "action")
    for names[seen] in observations:
        exec(code, names)
        expected = flat(policy(names[seen]))
        assert flat(names[chosen]) == pytest.approx(expected, rel=tolerance, abs=tolerance)
    return text


def samples(space, count=40):
    space.seed(0)
    return [space.sample() for _ in range(count)]


ACTIONS = [
    Discrete(3, start=-1),
    Box(-2, 2, (1,)),
    Box(-0.4, 0.4, ()),
    Box(np.float32([[1, 2], [-INF, -INF]]), np.float32([[4, INF], [-7, INF]])),
    Box(-3, 9, (2,), np.int32),
    MultiBinary(3),
    MultiDiscrete([[2, 3]]),
    Dict({"grip": Discrete(2), "arm": Tuple([Box(0, 1, (2,))])}),
]
OBSERVATIONS = [
    Discrete(5, start=2),
    Box(0, 255, (4,), np.uint8),
    Box(-9, 9, (2, 2), np.float16),
    MultiBinary(3),
    Tuple([MultiDiscrete([2, 3]), Box(-1, 1, ())]),
    Dict({"a b": Box(-1, 1, (2,)), "if": Dict({"door": Discrete(2)})}),
]


@pytest.mark.parametrize("actions", ACTIONS, ids=str)
def test_the_formulas_give_each_kind_of_action_even_far_from_the_usual_inputs(evolve, actions):
    scaling = np.float32([[3, -0.02, 1000.123], [0.1, 300, 20]])
    policy = random_policy(between(PLAIN, actions).replaced(scaling=scaling))
    usual = np.random.default_rng(1).standard_normal((60, 3))
    sizes = np.repeat([1, 30, 1e9], 20)[:, None]
    check_printed(evolve, policy, np.float32(scaling[0] + usual * sizes / scaling[1]), 3e-4)


@pytest.mark.parametrize("observations", OBSERVATIONS, ids=str)
def test_the_formulas_read_each_kind_of_observation(evolve, observations):
    interface = between(observations, Box(-1, 1, (2,)))
    if observations.dtype == np.uint8:  # whole means and weights must not overflow a byte
        interface = interface.replaced(scaling=np.float32([[200, 3, 100, 0], [1, 0.02, 0.5, 0.01]]))
    check_printed(evolve, random_policy(interface), samples(observations))


@pytest.mark.parametrize(
    "space",
    [
        Picture((7, 10, 3), 0, (2, 3), 255),
        Picture((2, 5, 5), 1, (2, 2), 255),
        Codes(np.full((2, 2), 3), np.zeros((2, 2), int)),
        OpenCodes(np.full((2, 2), 3), np.ones((2, 2), int)),
    ],
)
def test_the_formulas_pool_pictures_and_read_grids_of_codes(evolve, space):
    shape, most = (space.raw, 255) if isinstance(space, Picture) else (space.shape, 6)
    policy = random_policy(Interface(space, between(PLAIN, Box(-1, 1, (2,))).actions))
    check_printed(evolve, policy, samples(Box(0, most, shape, np.uint8)))


def test_the_formulas_keep_their_precision_beside_a_huge_mean(evolve):
    interface = between(Box(-INF, INF, (2,), np.float64), Box(-1, 1, (1,)))
    offsets, scaling = np.array([1.7e9 + 0.123, 0]), np.float32([[0.5, 29], [100, 1]])
    policy = random_policy(interface.replaced(offsets=offsets, scaling=scaling))
    usual = np.random.default_rng(1).standard_normal((40, 2))
    check_printed(evolve, policy, offsets + scaling[0] + usual / scaling[1])


def test_the_formulas_carry_the_memory_and_fold_in_the_scaling_of_outputs(evolve):
    interface = narrowed(between(PLAIN, Box(-100, 500, (2,)), memory=3), 1)
    text = check_printed(evolve, random_policy(interface, links=25), samples(PLAIN), 3e-4)
    assert "memory = [0.0] * 3" in text


def test_the_formulas_have_every_activation(evolve):
    count = len(ACTIVATION_NAMES)
    plain = random_policy(Interface.of_vectors(3, 2), hidden=count)
    genome = np.vstack([plain.genome, np.float32([*range(count), 0, 0])])
    policy = evo.Policy(genome, plain.interface)
    assert policy.activations == list(ACTIVATION_NAMES)
    check_printed(evolve, policy, samples(PLAIN))


@pytest.mark.parametrize(
    ("actions", "mask"),
    [
        (Discrete(4), MultiBinary(4)),
        (MultiBinary(2), Box(0, 2, (2,), np.int8)),
        (Tuple([Box(-1, 1, (1,)), MultiBinary(1), Discrete(2)]), MultiBinary(4)),
    ],
)
def test_the_formulas_obey_a_mask_in_the_observation(evolve, actions, mask):
    observations = Dict({"action_mask": mask, "observation": PLAIN})
    policy = random_policy(between(observations, actions))
    assert policy.interface.observed_mask
    check_printed(evolve, policy, samples(observations))


def test_any_names_become_distinct_identifiers(evolve):
    seen, actions = Box(-1, 1, (len(AWKWARD),)), Box(-1, 1, (3,))
    plain = between(seen, actions)
    spaces = named(plain.observations, AWKWARD), named(plain.actions, ["x (m)", "max", "hip (N m)"])
    text = check_printed(evolve, random_policy(Interface(*spaces), 12, 200), samples(seen))
    assert "\nx = observation[6]  # x (m)\n" in text and "\nhip = tanh(" in text


def test_named_choices_are_labelled_in_comments():
    interface = between(Discrete(2), Discrete(2, start=1))
    interface.observations.choice_names = {0: ["shut", "open\n1/0"]}
    interface.actions.choice_names = {0: ["wait", "go\n1/0"]}
    policy = random_policy(interface)
    assert input_names(policy)[0] == "observation = shut"
    text = "\n".join(formulas(policy, LiveGraph.of(policy)))
    assert "# observation: 0 is shut, 1 is open\\n1/0\n" in text and "# wait\n    1: " in text
    exec(text, names := {"observation": 1})
    assert names["action"] == policy(1)


def test_long_formulas_are_wrapped_and_longer_ones_are_only_in_the_json(evolve):
    inputs = Box(-1, 1, (40,))
    for actions in Numbers.unbounded(2), between(PLAIN, Discrete(2)).actions:
        policy = random_policy(Interface(Numbers.unbounded(40), actions), 2, 200)
        text = check_printed(evolve, policy, samples(inputs, 5))
        assert max(map(len, text.splitlines())) <= 101
    policy = random_policy(Interface.of_vectors(40, 2), 16, 600)
    policy.save("champion")
    assert "--json has them" in evolve("show", "champion").out
    names = {"input": samples(inputs)[0]}
    exec("\n".join(json.loads(evolve("show", "champion", "--json").out)["formulas"]), names)
    assert names["output"] == pytest.approx(policy(names["input"]), abs=1e-4)


def test_a_network_without_links_has_constant_formulas(evolve):
    check_printed(evolve, random_policy(between(PLAIN, ACTIONS[-1]), links=0), samples(PLAIN, 2))


def test_a_models_formulas_predict_from_a_raw_row_and_it_is_not_played(evolve):
    scale = {"centre": 3, "spread": 2, "log_unit": 0.5}
    number = {"kind": "number", "name": "size", "marks_missing": True, "fill": 7, "scale": scale}
    category = {"kind": "category", "name": "town", "marks_missing": False, "categories": ["Ely"]}
    columns = [number | {"splines": []}, category]
    features = {"inputs": columns, "left_out": {}, "orders": [], "by_position": False}
    targets = [{"kind": "regression", "name": "price", "centre": 9e6, "spread": 5}]
    targets += [{"kind": "classification", "name": "sold", "labels": ["no", "yes"]}]
    encoding = {"features": features, "targets": targets, "missing": None}
    encoding |= {"legacy": False, "code_pages": []}
    random_policy(Interface.of_vectors(3, 3), encoding=encoding).save("model")
    rows = [(size, town) for size in (-4, 0, 90, None) for town in ("Ely", "Rye")]
    cells = "".join(f"{size},{town}\n".replace("None", "") for size, town in rows)
    Path("rows.csv").write_text("size,town\n" + cells)
    code = "\n".join(summarise("model")["formulas"])
    for (size, town), (price, sold) in zip(
        rows, evo.load("model").predict("rows.csv"), strict=True
    ):
        exec(code, names := {"row": {"size": size, "town": town}})
        assert (names["price"], names["sold"]) == (pytest.approx(price, abs=1e-3), sold)
    assert "evolve show" in evolve("play", "model").err
