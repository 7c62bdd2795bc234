"""Exports, run by ONNX Runtime, a bare Python and the C compiler, against the champion itself."""

import ctypes
import datetime
import json
import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Text, Tuple
from helpers import python, small_run
from masked_envs import KINDS
from sample_envs import Strict

import evo
from evo.api.exporting import export
from evo.kernels.activations import ACTIVATION_NAMES
from evo.network.interface import Interface
from evo.network.layout import Layout
from evo.network.model import Model
from evo.network.scaling import narrowed, standardised, with_trial_offsets
from evo.network.spaces import Codes, Group, Numbers
from evo.tables.encoding import Encoding
from evo.tables.features import Features
from evo.tables.inputs import Category, Date, Number, Scale
from evo.tables.targets import Labels, Quantity
from evo.tasks.gym.spaces import interface_of
from evo_envs import CONNECT_FOUR

WARNINGS = ["-pedantic", "-Wall", "-Wextra", "-Werror"]
GCC = ["gcc", "-std=c99", *WARNINGS, "-shared", "-fPIC"]
C_TYPES = {"float": "f4", "double": "f8", "int32_t": "i4", "int64_t": "i8"}
AWKWARD = "\"\"\" ''' */ /* ??/ $p ${P} {0} %s \\ \n#error é 猫 \u2028 \u202e \\"


def random_genome(interface, hidden=7, density=0.6, seed=0):
    layout, random = (
        Layout(interface.inputs, hidden, interface.outputs, mixed=True),
        np.random.default_rng(seed),
    )
    genome = random.normal(size=layout.shape).astype(np.float32)
    linked = layout.mask & (random.random(layout.mask.shape) < density)
    genome[layout.weight_rows] *= linked / np.sqrt(1 + linked.sum(axis=0))
    genome[0] *= 0.1  # so that the action depends on the observation
    genome[-1] = np.arange(layout.shape[1]) % len(ACTIVATION_NAMES)
    return genome


def random_policy(observations, actions, memory=0, picture_size=None, **options):
    interface = interface_of(Strict(observations, actions), memory, picture_size)
    return evo.Policy(random_genome(interface, **options), interface, {"name": AWKWARD})


def flat(value, space):
    if isinstance(space, Group):
        return np.concatenate([flat(item, part) for part, item in space.items(value)])
    return np.ravel(value if space.width else []).astype(float)


def structured(space, numbers):
    if isinstance(space, Dict):
        return {key: structured(part, numbers) for key, part in space.items()}
    if isinstance(space, Tuple):
        return tuple(structured(part, numbers) for part in space)
    exact = np.array([next(numbers) for _ in range(int(np.prod(space.shape)))], object)
    assert space.dtype.kind == "f" or all(x == int(x) for x in exact)
    return exact.astype(space.dtype).reshape(space.shape)


def compiled(*files, flags=()):
    Path("all.c").write_text("".join(f'#include "{file}"\n' for file in files))
    library = Path(f"{len(list(Path().glob('*.so')))}.so").resolve()  # a path is loaded only once
    done = subprocess.run([*GCC, *flags, "all.c", "-o", library, "-lm"], capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return ctypes.CDLL(str(library))


def session(path):
    onnx.checker.check_model(path)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options)


class Shipped:
    """A policy in every format. Each plays an episode, and gives a flat action for each step."""

    def __init__(self, policy, name="champion"):
        self.policy, self.name = policy, name
        self.files = {kind: export(policy, out=f"{name}.{kind}") for kind in ("onnx", "py", "c")}
        self.python = runpy.run_path(str(self.files["py"]))

    def play(self, observations, library):
        seen, acted = self.policy.interface.observations, self.policy.interface.actions
        has_offsets = self.policy.interface.offsets is not None
        rows = np.array([flat(o, seen) for o in observations], "f8" if has_offsets else "f4")
        self.policy.reset()
        self.python["reset"]()
        return [flat(self.policy(o), acted) for o in observations], {
            "python": [flat(self.python["act"](o), acted) for o in observations],
            "onnx": self.by_onnx(rows),
            "c": self.by_c(rows, library),
        }

    def by_onnx(self, rows):
        run, cells = session(self.files["onnx"]).run, self.policy.interface.memory
        if not cells:
            return run(None, {"observation": rows})[0].reshape(len(rows), -1)
        actions, memory = [], np.zeros((1, cells), np.float32)
        for row in rows:
            action, memory, *_ = run(None, {"observation": row[None], "memory": memory})
            actions.append(action.ravel())
        return np.array(actions)

    def by_c(self, rows, library):
        kind = re.search(r"typedef (\w+)", self.files["c"].read_text())[1]
        actions = np.zeros((len(rows), len(self.policy.interface.actions.heads)), C_TYPES[kind])
        library[f"{self.name}_reset"]()
        for row, action in zip(rows, actions, strict=True):
            library[f"{self.name}_act"](row.ctypes, action.ctypes)
        return actions

    def check(self, observations, library=None):
        ours, theirs = self.play(observations, library or compiled(self.files["c"]))
        for kind, actions in theirs.items():
            np.testing.assert_allclose(actions, ours, rtol=1e-5, atol=1e-5, err_msg=kind)
        return theirs


def test_200_mutated_genomes_match_with_every_activation(monkeypatch):
    monkeypatch.setattr("os.fsync", int)  # or else 600 files wait for the disk
    search = evo.Search(3, 3, hidden=4, population=200, strategy="plain", activations="all")
    random = np.random.default_rng(0)
    for _ in range(20):
        search.ask()
        search.tell(random.random(200))
    shipped = [Shipped(policy, f"genome{number}") for number, policy in enumerate(search.ask())]
    hidden = [node for each in shipped for node in each.python["POLICY"].network.nodes[:-3]]
    assert {activation for activation, _, _ in hidden} == set(ACTIVATION_NAMES)
    library = compiled(*(each.files["c"] for each in shipped))
    for each in shipped:
        each.check(random.normal(size=(4, 3)), library)


SPACES = {
    "started": Discrete(3, start=2),
    "grid": Box(-np.arange(1.0, 7).reshape(2, 3), np.arange(6.0).reshape(2, 3), dtype=np.float32),
    "open": Box(np.float32([-np.inf, 2, -np.inf, -1]), np.float32([np.inf, np.inf, -3, 5])),
    "doubles": Box(np.array([0.1, 0.7, -1e308]), np.array([0.3, 0.7, 1e308]), dtype=np.float64),
    "scalar": Box(-2, 3, ()),
    "bytes": Box(1, 4, (3,), np.uint8),
    "wide": Box(np.array([0, -(2**63)]), np.array([2**63 - 1, 2**63 - 1]), dtype=np.int64),
    "truths": Box(0, 1, (2,), np.bool_),
    "binary": MultiBinary((2, 2)),
    "choices": MultiDiscrete([[2, 3], [4, 2]], np.int32, start=[[-1, 0], [5, 1]]),
    "nested": Dict(
        [(AWKWARD, Tuple([Discrete(2), Box(0.1, 0.3, (2,))])), ("a", Discrete(3, start=-1))]
    ),
}


def test_every_space_works_as_observation_and_as_action():
    shipped = {
        name: Shipped(random_policy(space, space, memory=number % 3, seed=number), name)
        for number, (name, space) in enumerate(SPACES.items())
    }
    library = compiled(*(each.files["c"] for each in shipped.values()), flags=["-O1"])
    for name, space in SPACES.items():
        space.seed(0)
        is_vast = name in ("doubles", "wide")  # Gymnasium cannot sample these
        seen = [np.arange(*space.shape) + k if is_vast else space.sample() for k in range(12)]
        for actions in shipped[name].check(seen, library).values():
            assert len(np.unique(actions)) > 1, name
            assert all(structured(space, iter(a.tolist())) in space for a in actions), name


def test_pictures_codes_text_and_an_observed_mask_are_exported():
    parts = {
        "action_mask": Box(0, 1, (3,), np.int8),
        "board": Box(-1, 1, (2, 3), np.int8),
        "frames": Box(0, 255, (2, 17, 19), np.uint8),
        "mission": Text(4),
        "photo": Box(0, 255, (35, 20, 3), np.uint8),
    }
    (space := Dict(parts)).seed(0)
    seen = [space.sample() | {"action_mask": np.roll([0, 1, 1], n)} for n in range(12)]
    seen[0]["board"][0, 0] = 7  # which is none of its codes
    random_policy(space, MultiDiscrete([1, 2]), memory=1, picture_size=16).save(
        "champion.safetensors"
    )
    Shipped(evo.load("champion.safetensors"), "loaded").check(seen)
    for actions in Shipped(random_policy(space, Discrete(3), 1, 16)).check(seen).values():
        assert all(action != n % 3 for n, (action,) in enumerate(actions))
    del parts["action_mask"]
    seen = [{key: each[key] for key in parts} for each in seen]
    Shipped(random_policy(Dict(parts), Box(-1, 1, (2,)), 1, 16), "numbers").check(seen)


def test_a_value_that_is_no_category_reaches_every_export():
    space = Tuple([Discrete(2), Box(1, 3, (1, 2), int), Box(-1, 1, (1,))])
    policy = random_policy(space, Box(-np.inf, np.inf, (1,)), hidden=0, density=1)
    seen = [(1, [[2, value]], [0.5]) for value in (-4, 0, 1, 3, 4, 90)]
    for actions in Shipped(policy).check(seen).values():
        assert len(np.unique(actions)) == len(seen)


def test_c_and_onnx_count_the_observed_choices_that_are_outside_their_space():
    shipped = Shipped(random_policy(MultiDiscrete([2, 3], start=[1, 0]), Discrete(2)))
    library, rows = compiled(shipped.files["c"]), np.float32([[1, 2], [0, 2], [3, 0.5]])
    action = np.zeros(1, np.int32)
    assert [library.champion_act(row.ctypes, action.ctypes) for row in rows] == [0, 1, 2]
    by_onnx = session(shipped.files["onnx"]).run(["unknown"], {"observation": rows})[0]
    assert by_onnx.tolist() == [0, 1, 2]


def test_a_stored_grid_of_closed_codes_is_exported():
    interface = Interface(Codes(np.full((1, 2), 3), np.ones((1, 2), int)), Numbers.unbounded(1))
    policy = evo.Policy(random_genome(interface), interface, {"name": "stored"})
    Shipped(policy).check([[[1, 3]], [[2, 7]]])


@pytest.mark.parametrize("name", KINDS)
def test_every_export_obeys_every_kind_of_mask(name):
    kind, random = KINDS[name], np.random.default_rng(0)
    space = Dict({"a": Box(-1, 1, (2,)), "action_mask": kind.mask_space})
    observing = Shipped(random_policy(space, kind.actions, memory=1), "observing")
    told = Shipped(random_policy(space["a"], kind.actions), "told")
    library = compiled(observing.files["c"], told.files["c"])
    drawn = [(random.normal(size=2).astype("f"), *kind.draw(random)) for _ in range(30)]

    seen = [{"a": numbers, "action_mask": mask} for numbers, mask, _ in drawn]
    for actions in observing.check(seen, library).values():
        for action, (_, _, flags) in zip(actions, drawn, strict=True):
            assert kind.is_legal(structured(kind.actions, iter(action.tolist())), flags)

    acted, run = told.policy.interface.actions, session(told.files["onnx"]).run
    c_type = C_TYPES[re.search(r"typedef (\w+)", told.files["c"].read_text())[1]]
    for numbers, mask, flags in drawn:
        action, by_c = told.policy(numbers, mask), np.zeros(len(acted.heads), c_type)
        assert kind.is_legal(action, flags)
        library.told_act_masked(numbers.ctypes, flags.ctypes, by_c.ctypes)
        for theirs in by_c, flat(told.python["act"](numbers, mask), acted):
            assert theirs == pytest.approx(flat(action, acted), abs=1e-5)
        scores = np.where(flags, run(["scores"], {"observation": numbers[None]})[0][0], -np.inf)
        assert [own.argmax() for own in kind.by_entry(scores)] == kind.choices(action)


@pytest.mark.parametrize(
    ("actions", "mask"),
    [
        (Box(-1, 1, (2,)), [1, 0]),
        (MultiBinary(2), [True, False]),
        (MultiBinary(2), [3, 0]),
        (Discrete(2), [0, -np.inf]),
        (Dict({"a": Discrete(2)}), {"b": [0, 1]}),
    ],
)
def test_the_python_file_refuses_the_masks_that_evo_does(actions, mask):
    exported = runpy.run_path(str(export(random_policy(Discrete(2), actions), "python")))
    with pytest.raises(ValueError, match="expected a mask"):
        exported["act"](0, mask)


def test_saturated_actions_stay_inside_bounds_that_float32_cannot_hold():
    for name, space in {
        "doubles": Box(np.array([0.1, -0.7]), np.array([0.3, 1.1]), dtype=np.float64),
        "whole": Box(-(2**31), 2**31 - 1, (2,), np.int32),
    }.items():
        policy = random_policy(Box(-1, 1, (1,)), space, hidden=0, density=1)
        for actions in Shipped(policy, name).check([[1e9], [-1e9]]).values():
            assert all(structured(space, iter(a.tolist())) in space for a in actions)
            np.testing.assert_allclose(np.sort(actions, axis=0), [space.low, space.high], 1e-6)


def test_actions_have_the_shape_and_the_type_of_their_space():
    for name in ("started", "grid", "binary", "choices", "scalar"):
        policy, space = random_policy(Box(-1, 1, (2,)), SPACES[name]), SPACES[name]
        shipped = Shipped(policy, name)
        batch = session(shipped.files["onnx"]).run(None, {"observation": np.ones((5, 2), "f")})[0]
        assert (batch.shape, batch.dtype) == ((5, *space.shape), space.dtype)
        action = np.array(shipped.python["act"]([0, 1]))
        assert (action.shape, action.dtype.kind) == (space.shape, space.dtype.kind)
    action = Shipped(random_policy(Discrete(2), SPACES["nested"])).python["act"](1)
    assert list(action) == [AWKWARD, "a"]
    assert isinstance(action[AWKWARD], tuple)


def test_time_stamps_and_narrowed_actions_are_exported():
    seen = np.random.default_rng(0).normal([1.7e9, 0], [30, 1], (30, 2))
    raw = random_policy(Box(-np.inf, np.inf, (2,), np.float64), Box(-1000, 3000, (2,)), memory=1)
    interface = narrowed(with_trial_offsets(raw.interface, seen), 1)
    inputs = np.pad(np.float32(seen - interface.offsets), [(0, 0), (0, 1)])
    evo.Policy(raw.genome, standardised(interface, inputs)).save("champion.safetensors")
    shipped = Shipped(evo.load("champion.safetensors"))
    ours, theirs = shipped.play(seen, compiled(shipped.files["c"]))
    assert 0.1 < np.std(ours) < np.abs(ours).max() < 10
    for actions in theirs.values():
        np.testing.assert_allclose(actions, ours, atol=1e-3)  # float32's step at these bounds


def test_observations_near_1000_keep_their_scaling():
    seen = np.random.default_rng(0).normal(1000.1, 0.01, (30, 2))
    raw = random_policy(Box(0, 2000, (2,), np.float64), SPACES["open"])
    policy = evo.Policy(raw.genome, standardised(raw.interface, np.float32(seen)))
    policy.save("champion.safetensors")
    for actions in Shipped(evo.load("champion.safetensors")).check(seen).values():
        np.testing.assert_allclose(actions, policy(seen), atol=1e-5)
        assert not np.allclose(actions, raw(seen), atol=0.1)


def test_infinite_and_nan_observations_act_as_they_do_in_evo():
    policy = random_policy(Box(-1, 1, (2,)), Box(-1, 1, (3,)), hidden=2, density=1)
    Shipped(policy).check([[np.inf, 0], [np.nan, 1], [1, -np.inf]])


def test_memory_carries_over_until_reset():
    shipped = Shipped(random_policy(Box(-1, 1, (1,)), Box(-1, 1, (1,)), memory=2, density=1))
    library = compiled(shipped.files["c"])
    for _ in range(2):
        assert len(np.unique(shipped.check([[0.5]] * 3, library)["c"])) == 3


def test_a_games_champion_makes_only_legal_moves_in_every_format(no_workers):
    policy, env, seen = (
        small_run(CONNECT_FOUR, evaluator="gymnasium").policy,
        CONNECT_FOUR.make(),
        [],
    )
    for seed in range(60):
        observation, is_over = env.reset(seed=seed)[0], False
        while not is_over:
            seen.append(observation)
            observation, _, is_over, *_ = env.step(policy(observation))
    legal = np.array([each["action_mask"] for each in seen])
    assert not legal.all()
    for moves in Shipped(policy).check(seen).values():
        assert legal[np.arange(len(seen)), np.ravel(moves).astype(int)].all()


def test_masked_choices_are_never_made():
    actions = Tuple([Discrete(4, start=5), Box(-1, 1, (1,)), MultiDiscrete([2, 3])])
    shipped = Shipped(policy := random_policy(Box(-1, 1, (2,)), actions))
    library, run = compiled(shipped.files["c"]), session(shipped.files["onnx"]).run
    random = np.random.default_rng(0)
    for seen in random.normal(size=(30, 2)).astype(np.float32):
        flags, by_c = random.integers(2, size=9, dtype=np.uint8), np.zeros(4, np.float32)
        mask = flags[:4], None, (flags[4:6], flags[6:])
        ours = flat(policy(seen, mask), policy.interface.actions)
        library.champion_act_masked(seen.ctypes, flags.ctypes, by_c.ctypes)
        assert by_c == pytest.approx(ours, abs=1e-5)
        by_python = flat(shipped.python["act"](seen, mask), policy.interface.actions)
        assert by_python == pytest.approx(ours, abs=1e-5)
        scores = np.where(flags, run(["scores"], {"observation": seen[None]})[0][0], -np.inf)
        assert [5 + scores[:4].argmax(), scores[6:].argmax()] == [ours[0], ours[3]]


def test_dead_parts_are_left_out_and_a_network_may_have_no_links():
    policy = random_policy(Box(-1, 1, (2,)), Box(-9, 9, (2,)), hidden=3, density=1)
    policy.weights[:, 0] = 0  # nothing reaches this node
    policy.weights[2 + 1] = 0  # and this one feeds nothing
    policy.weights[0, 1] = 0.3125
    shipped = Shipped(policy)
    shipped.check([[0.5, -1]])
    assert "CHAMPION_HIDDEN 1\n" in shipped.files["c"].read_text()
    assert "0.3125" not in shipped.files["py"].read_text()
    assert np.float32(0.3125).tobytes() not in shipped.files["onnx"].read_bytes()
    policy.weights[:] = 0
    Shipped(policy, "unlinked").check([[0.5, -1]])


def test_a_deep_network_of_500_nodes_matches_in_every_format():
    policy = random_policy(Box(-1, 1, (8,)), Box(-1, 1, (4,)), hidden=488, density=0.02)
    Shipped(policy).check(np.random.default_rng(0).normal(size=(3, 8)))


def test_the_python_file_needs_only_the_standard_library():
    export(random_policy(Discrete(2), Discrete(1, start=4)), out="policy.py")
    export(model_of([Number("x", False, 0, Scale(0, 1))], [Quantity("y", 7, 0)]), out="model.py")
    code = "import policy, model; print(policy.act(1), model.predict({'x': 1}))"
    assert subprocess.check_output([sys.executable, "-ES", "-c", code], text=True) == "4 7.0\n"


@pytest.mark.parametrize(
    ("observation", "mask", "message"),
    [
        ((7, [[0, 0]]), None, "expected 2 to 4, got 7"),
        ((2, [0, 0]), None, r"expected the shape \(1, 2\)"),
        ((2, [["a", 0]]), None, "expected numbers"),
        ((2,), None, "expected 2 parts"),
        ((2, [[0, 0]]), [1], "a mask of 2 flags"),
    ],
)
def test_the_python_file_refuses_a_wrong_observation(observation, mask, message):
    policy = random_policy(Tuple([SPACES["started"], Box(0, 1, (1, 2))]), Discrete(2))
    with pytest.raises(ValueError, match=message):
        runpy.run_path(str(export(policy, "python")))["act"](observation, mask)


def test_two_c_files_link_into_one_program():
    policy = random_policy(Discrete(2), Discrete(1, start=4))
    files = [export(policy, out=name) for name in ("2 légs.c", "Left-Arm.c")]
    Path("main.c").write_text(
        '#define LEFT_ARM_DECLARATIONS_ONLY\n#include "Left-Arm.c"\n'
        "int chosen(void) { float seen[1] = {0}; left_arm_action a[1]; "
        "left_arm_act(seen, a); return a[0]; }\n"
    )
    library = compiled("main.c", flags=files)
    assert library.chosen() == 4
    assert library.evo_2_l_gs_act


def model_of(inputs, targets, missing=None, by_position=False):
    features = Features(inputs, {}, [[each.name for each in inputs]], by_position)
    encoding = Encoding(features, targets, missing)
    interface = Interface.of_vectors(features.width, encoding.outputs)
    info = {"name": AWKWARD, "encoding": encoding.to_json()}
    return Model(random_genome(interface, density=1), interface, info)


class Prediction(ctypes.Structure):
    _fields_ = ("value", ctypes.c_double), ("label", ctypes.c_char_p)


def check_model(model, table):
    """Every format gives what `Model.predict` does, and the same probabilities."""
    files = {kind: export(model, out=f"model.{kind}", force=True) for kind in ("onnx", "py", "c")}
    ours = model.predict(table).reshape(len(table), -1).tolist()
    by_python, by_onnx = runpy.run_path(str(files["py"])), session(files["onnx"])
    about = {k: json.loads(v) for k, v in by_onnx.get_modelmeta().custom_metadata_map.items()}
    given = {
        "numbers": np.ascontiguousarray(table[about["numbers"]].map(as_number), np.float64),
        "texts": table[about["texts"]].fillna("").to_numpy(object),
    }
    found = by_onnx.run(None, {each.name: given[each.name] for each in by_onnx.get_inputs()})
    library, targets = compiled(files["c"]), len(about["targets"])
    chances = np.zeros((len(table), sum(map(len, about["labels"]))), np.float32)
    for row, (expected, cells) in enumerate(zip(ours, table.to_dict("records"), strict=True)):
        texts = [text.encode() or None for text in given["texts"][row]]
        by_c, numbers = (Prediction * targets)(), given["numbers"][row]
        library.model_predict(
            numbers.ctypes, (ctypes.c_char_p * len(texts))(*texts), by_c, chances[row].ctypes
        )
        for each, labels, value in zip(by_c, about["labels"], expected, strict=True):
            assert not labels or each.label.decode() == str(labels[int(each.value)])
            assert (labels[int(each.value)] if labels else each.value) == near(value)
        assert by_python["predict"](cells) == near(expected if targets > 1 else expected[0])
        assert [column.tolist()[row] for column in found[:targets]] == near(expected)
    if chances.size:
        np.testing.assert_allclose(chances, np.hstack(found[targets:]), atol=1e-5)
    return by_python, about, chances


def near(expected):
    if isinstance(expected, list):
        return list(map(near, expected))
    return expected if isinstance(expected, str) else pytest.approx(expected, rel=1e-5, abs=1e-5)


def as_number(cell):
    if isinstance(cell, datetime.date):
        return np.nan if cell is pd.NaT else cell.timestamp() / 86_400
    if isinstance(cell, str) and ":" in cell:
        return pd.Timedelta(f"{cell}:00") / pd.Timedelta(hours=1)
    return float(cell.strip("$M")) * 1e6 if isinstance(cell, str) else cell


def test_a_fitted_classifier_keeps_awkward_names_and_labels():
    random, rows = np.random.default_rng(0), 120
    table = pd.DataFrame(
        {
            AWKWARD: np.where(random.random(rows) < 0.2, np.nan, random.normal(size=rows)),
            "skewed": random.lognormal(0, 3, rows),
            "kind": random.choice([AWKWARD, "red", None], rows),
            "stamp": 1.7e9 + random.normal(size=rows),
            "day": pd.Timestamp("2024-01-01")
            + pd.to_timedelta(random.integers(99, size=rows), "D"),
        }
    )
    table["y"] = np.where(table.stamp > 1.7e9, AWKWARD, "no")
    result = evo.fit(table, "y", generations=1, population=4, hidden=3, workers=1, progress=False)
    table = table.rename(columns=lambda name: " ".join(name.split()))
    by_python, about, chances = check_model(result.policy, table)
    assert len(about["numbers"]) == 4
    assert set(result.policy.predict(table)) == set(about["labels"][0]) == {AWKWARD, "no"}
    np.testing.assert_allclose(chances, result.policy.predict_proba(table), atol=1e-5)
    assert by_python["predict_proba"](table.iloc[0]) == near(
        dict(zip(result.policy.labels, chances[0], strict=True))
    )
    assert by_python["TASK"] == about["task"] == result.policy.info["name"]


def test_times_codes_and_amounts_are_exported():
    random, rows = np.random.default_rng(0), 300
    hours = pd.to_timedelta(random.integers(-9000, 9000, rows), "h")
    table = pd.DataFrame(
        {
            "local": (pd.Timestamp("2024", tz="UTC") + hours).tz_convert("Europe/Oslo"),
            "early": (pd.Timestamp("1965") + hours / 7).where(random.random(rows) < 0.9),
            "clock": [f"{n // 60}:{n % 60:02}" for n in random.integers(1440, size=rows)],
            "hour": random.integers(24, size=rows),
            "worth": [f"${x:.1f}M" for x in random.uniform(1, 9, rows)],
            "zip": random.choice(["007", "010", "NA"], rows),
            "y": random.normal(size=rows),
        }
    )
    fitted = evo.fit(table[:200], "y", generations=1, population=2, workers=1, progress=False)
    columns = fitted.policy._encoding.features.inputs
    assert " ".join(each.kind for each in columns) == "date date time number number category"
    check_model(model_of(columns, [Quantity("y", 0, 1)]), table)


COLUMNS = [
    Number("size", True, 3.5, Scale(2, 900)),
    Category("code", True, ["-", "007", "1.5", "AA", "Rosé", "True", "aa"]),
    Number("income", False, 40, Scale(1, 4, log_unit=10)),
    Date("day", True, 19_000, Scale(19_700, 30), day_first=True),
]


@pytest.fixture
def both_c_files():
    policy = random_policy(Discrete(2), Box(4, 4, (1,), np.int32), memory=1)
    model = model_of(COLUMNS, [Labels("sold", ["no", "yes"]), Quantity("y", 7, 0)])
    return [export(policy, out="policy.c"), export(model, out="model.c")]


@pytest.mark.parametrize("apart", [True, False])
def test_cpp_can_link_or_include_a_c_file(both_c_files, apart):
    Path("main.cpp").write_text(
        "#define POLICY_DECLARATIONS_ONLY\n#define MODEL_DECLARATIONS_ONLY\n" * apart
        + """#include "policy.c"
        #include "model.c"
        int main() {
            float seen[1] = {0}; policy_action action[1];
            double numbers[3] = {0}; const char *texts[1] = {0}; model_prediction found[2];
            policy_reset(); policy_act(seen, action); model_predict(numbers, texts, found, 0);
            return 10 * action[0] + int(found[1].value);
        }"""
    )
    subprocess.run([*GCC, "-c", *both_c_files], check=True)
    objects = ["policy.o", "model.o"] * apart
    subprocess.run(["g++", "-std=c++11", *WARNINGS, "main.cpp", *objects], check=True)
    assert subprocess.run("./a.out").returncode == 47


@pytest.mark.parametrize("cells", [[0.5, 1.5], ["a", "b"]])
def test_cpp_takes_a_model_with_one_kind_of_column(cells):
    model = evo.Classifier(generations=1, population=2, hidden=1, device="cpu")
    evo.export(model.fit(pd.DataFrame({"x": cells * 9}), [0, 1] * 9).model_, out="model.c")
    subprocess.run(["g++", "-std=c++11", *WARNINGS, "-c", "model.c"], check=True)


def test_c_files_need_only_what_a_small_libm_has(both_c_files):
    """All of these are in avr-libc 2.0, where a double has 32 bits."""
    small = {"copysign", "exp", "fabs", "floor", "fmax", "fmin", "fmod", "log", "sin", "tanh"}
    narrow = ["-fsingle-precision-constant", "-fno-builtin", "-fno-stack-protector"]
    subprocess.run([*GCC, *narrow, "-c", *both_c_files], check=True)
    listed = subprocess.check_output(["nm", "-u", "policy.o", "model.o"], text=True)
    called = {name.removesuffix("f") for name in re.findall(r"U _?([a-z]\w*)", listed)}
    assert {"tanh", "strcmp"} <= called <= small | {"strcmp", "memset"}


def test_a_whole_action_is_rounded_half_to_even():
    policy = random_policy(
        Box(-np.inf, np.inf, (1,)), Box(-np.inf, np.inf, (1,), np.int64), hidden=0
    )
    policy.genome[0], policy.weights[:] = 0, 1
    seen = np.float32([-2.5, -1.5, -0.5, -0.49999997, 0.49999997, 0.5, 1.5, 2.5, 2.6, 2**23 + 1])
    for actions in Shipped(policy).check(seen[:, None]).values():
        assert np.ravel(actions).tolist() == np.rint(seen).tolist()


def test_a_model_with_targets_of_every_kind_matches_in_every_format():
    targets = [
        Labels("count", ["1", "20", "300"]),
        Quantity("price", 50, 2),
        Labels("sold", ["False", "True"]),
        Labels("tags", ["a", "?" * 5000], ";"),
    ]
    table = pd.DataFrame(
        {
            "size": [1, np.nan, -999, np.inf, 5000],
            "code": ["AA", None, "unseen", "NA", "Rosé"],
            "income": [-70, 0, np.nan, 1e300, 3],
            "day": pd.to_datetime(["2024-01-02 06:00"] * 5),
        }
    )
    model = model_of(COLUMNS, targets, missing=["-999"])
    assert check_model(model, table)[0]["TASK"] == AWKWARD
    check_model(model_of(COLUMNS[1:2], [Labels("y", ["0.5", "1.5"])]), table)
    check_model(model_of([], targets[1:2]), table)


CELLS = {
    "size": [
        *(12, np.float32(0.1), "1e3", " 12 ", "1,234.5", "1.234,5", "1 234,5", "1,5", "-$12"),
        *("40%", "\N{MINUS SIGN}3", None, "", "NA", "-", "None", "inf", -999, "-999.0", "gone"),
        *(pd.NA, datetime.timedelta(minutes=2), "1,234", "many", True),
    ],
    "code": [
        *("aa", "Aa", "ROSE\u0301.", 7, 7.0, "7.0", "1,5", True, "yes", 1, "-", "--", "new", 9),
        *(None, np.nan, np.inf, "gone"),
    ],
    "day": [
        *("2024-01-02", "2024/1/2", "2024-01-02 03:04:05.5+02:00", "2024-01-02 03:04Z", "2/1/24"),
        *("02.01.2024", "1/13/2024 15:30", "2 Jan 2024", "January 2, 2024 15:04", "2-Mar-2024"),
        *("Tue, 02 Jan 2024 03:04:05 GMT", datetime.date(2024, 1, 2), pd.Timestamp("2024-01-02")),
        *("2024-01-31T10", "31.01.24", "31 Jan 2024 10:00 PM", "Tue Jan  2 03:04:05 2024"),
        *(None, pd.NaT, "-", "soon", 5),
    ],
}


def test_the_python_file_reads_cells_as_the_model_does():
    model = model_of(COLUMNS, [Quantity("y", 0, 1)], missing=["-999", "gone"])
    predict = runpy.run_path(str(export(model, "python")))["predict"]
    usual = {"size": 1, "code": "AA", " INCOME ": 3, "day": None, "unused": 0}
    rows = [usual | {name: cell} for name, cells in CELLS.items() for cell in cells]
    refused = 0
    for row in [*rows, {"size": 1}]:
        try:
            expected = model.predict(pd.DataFrame([row]))[0]
        except evo.UsageError:
            refused += 1
            with pytest.raises(ValueError, match="column"):
                predict(row)
        else:
            assert predict(row) == near(expected), row
    assert refused == 6


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("2024-01-31T10", "2024-01-31 10:00"),
        ("31.01.24", "2024-01-31"),
        ("31 Jan 2024 10:00 PM", "2024-01-31 22:00"),
    ],
)
def test_the_model_and_the_python_file_read_each_form_of_a_date(text, meant):
    model = model_of([Date("day", False, 0, Scale(19_753, 1), None)], [Quantity("y", 0, 1)])
    predict = runpy.run_path(str(export(model, "python")))["predict"]
    expected = model.predict(pd.DataFrame({"day": [pd.Timestamp(meant)]}))[0]
    assert model.predict(pd.DataFrame({"day": [text]}))[0] == expected
    assert predict({"day": text}) == near(expected)


def test_the_python_file_takes_rows_by_position_and_refuses_an_ambiguous_date():
    columns = [COLUMNS[0], Date("day", False, 0, Scale(19_700, 30), day_first=None)]
    model = model_of(columns, [Quantity("y", 0, 1)], by_position=True)
    predict = runpy.run_path(str(export(model, "python")))["predict"]
    row = [300, "13/1/2024"]
    expected = near(model.predict(np.array([row], object))[0])
    assert predict(row) == predict(dict(zip("ab", row, strict=True))) == expected
    with pytest.raises(ValueError, match="the day or the month first"):
        predict([300, "2/1/2024"])
    with pytest.raises(ValueError, match="has 1 values"):
        predict([300])


def test_labels_that_look_like_infinity_stay_text():
    model = model_of([], [Labels("y", ["inf", "nan"], ";")])
    assert runpy.run_path(str(export(model, "python")))["predict"]({}) in ("inf", "nan")


@pytest.fixture
def run():
    Path("run").mkdir()
    random_policy(Discrete(2), Discrete(2)).save("run/champion.safetensors")
    return Path("run")


def test_the_command_infers_the_format_or_the_file(run, evolve):
    for arguments, written, start in [
        ("run --format c", "run/champion.c", b"/*"),
        ("run/champion.safetensors --format python", "run/champion.py", b'"""'),
        ("run --out net.ONNX", "net.ONNX", b"\x08"),
        ("run --format C --out net.h", "net.h", b"/*"),
        ("run --format python --out net.h --force", "net.h", b'"""'),
    ]:
        assert evolve("export", *arguments.split()).out == f"{written}\n"
        assert Path(written).read_bytes().startswith(start)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"format": "onx"}, "unknown format 'onx'; choose from onnx, python, c"),
        ({"out": "net.txt"}, "--format with one of onnx, python, c"),
        ({"format": "c", "out": "net.py"}, "end it in .c"),
        ({"out": "mine.c"}, "already exists; give --force"),
        ({"format": "c", "out": "run", "force": True}, "is not a file"),
        ({"format": "c", "out": "run/champion.safetensors", "force": True}, "damage the run"),
        ({"out": "absent/net.c"}, "cannot write"),
        ({"format": "c", "run": "absent"}, "there is no champion"),
        ({"format": "c", "run": 3}, "give a run directory, a champion file or a policy"),
    ],
)
def test_a_refused_export_changes_no_file(run, options, message):
    def files():
        return {path: path.read_bytes() for path in Path().rglob("*.*")}

    Path("mine.c").write_text("precious")
    before = files()
    with pytest.raises(evo.EvoError, match=message):
        export(**{"run": run} | options)
    assert files() == before


def test_a_format_that_cannot_hold_a_champion_suggests_one_that_can():
    policy = random_policy(Discrete(2, start=10**9), Discrete(2, start=10**9))
    model = model_of(COLUMNS, [Labels("y", ["a\0b", "c"])])
    for champion, format in [(policy, "onnx"), (policy, "c"), (model, "c")]:
        with pytest.raises(evo.UsageError, match="as python"):
            export(champion, format)
    assert runpy.run_path(str(export(policy, "python")))["act"](10**9 + 1) == policy(10**9 + 1)


def test_only_onnx_needs_an_extra(run):
    printed = python(
        "import sys; sys.modules.update(onnx=None, pandas=None, pyarrow=None)\n"
        "from evo.api.exporting import export\n"
        "export('run', 'c'), export('run', 'python')\n"
        "try: export('run', 'onnx')\n"
        "except ValueError as error: print(error)"
    )
    assert 'pip install ".[onnx]"' in printed
