"""Stored files: every version opens whole, and nothing else opens at all."""

import json
import pickle
import shutil
import tomllib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
from helpers import outcome_of, small_run

import evo
from evo.migrations import pickles
from evo.migrations.files import UPGRADES
from evo.migrations.settings import editing
from evo.neat import checkpoint as neat_checkpoint
from evo.network.policy import CHAMPION
from evo.network.spaces import choice_names_in, names_in
from evo.run.store.checkpoint import CHECKPOINT, Checkpoint
from evo.search.ask_tell import SEARCH

STORED = Path(__file__).parents[1] / "stored"

pytestmark = pytest.mark.usefixtures("no_workers")

FORMATS = pytest.mark.parametrize(
    "kind", [CHAMPION, CHECKPOINT, SEARCH, neat_checkpoint.CHECKPOINT], ids=lambda each: each.kind
)


@FORMATS
def test_each_format_version_has_a_sample(kind):
    versions = set()
    for path in [*STORED.glob("v*/*.safetensors"), *STORED.glob("neat-checkpoint-*")]:
        with safetensors.safe_open(path, framework="numpy") as file:
            header = json.loads(file.metadata()["evo"])
        versions |= {header["version"]} if header["kind"] == kind.kind else set()
    assert versions == set(range(1, kind.version + 1))


@FORMATS
def test_each_later_version_has_an_upgrade(kind):
    assert len(UPGRADES[kind.kind]) == kind.version - 1


@pytest.mark.parametrize("sample", sorted(STORED.glob("v*")), ids=lambda path: path.name)
def test_an_upgraded_file_has_every_field_of_a_new_one(sample):
    new = small_run(generations=1).out
    for kind in (CHAMPION, CHECKPOINT):
        name = f"{kind.kind}.safetensors"
        with kind.open(sample / name) as (upgraded, _), kind.open(new / name) as (current, _):
            assert upgraded.keys() >= current.keys()


def test_resume_takes_the_edits_of_an_old_config_without_undoing_an_upgrade(monkeypatch):
    def upgrade(header, arrays):
        with editing(header, "settings") as settings:
            settings["max_steps"] = 29

    config = Path(shutil.copytree(STORED / "release-0.1.0" / "in-warm-start", "run"), "config.toml")
    config.write_text(config.read_text().replace("generations = 2", "generations = 3"))
    with monkeypatch.context() as patch:
        patch.setitem(UPGRADES, "checkpoint", [*UPGRADES["checkpoint"], upgrade])
        assert evo.resume("run", progress=False).generations == 3
    assert tomllib.loads(config.read_text())["max_steps"] == 29


def test_a_pickle_from_a_newer_version_is_refused(monkeypatch):
    policy = evo.load(STORED / "v1")
    with monkeypatch.context() as patch:
        patch.setitem(pickles.UPGRADES, "policy", [*pickles.UPGRADES["policy"], print])
        newer = pickle.dumps(policy)
    with pytest.raises(evo.EvoError, match="pickled by a newer evo"):
        pickle.loads(newer)


@pytest.mark.parametrize("sample", sorted(STORED.glob("v*")), ids=lambda path: path.name)
def test_files_of_every_version_open_whole(sample):
    expected = json.loads((sample / "expected.json").read_text())
    run = shutil.copytree(sample, "run")
    policy = evo.load(run)
    np.testing.assert_allclose(policy(expected["observations"]), expected["actions"], atol=1e-5)
    assert evo.evaluate(run).score == pytest.approx(policy.info["score"], rel=1e-3)

    result = evo.resume(run, generations=len(expected["history"]) + 1, progress=False)
    assert [list(record) for record in result.history[:-1]] == expected["history"]
    if 'strategy = "ppo"' not in Path(run, "config.toml").read_text():  # learners have changed
        assert result.history[-1].median == pytest.approx(expected["next_median"], rel=1e-3)
    search = evo.Search.load(sample / "search.safetensors")
    np.testing.assert_allclose(search.ask().biases, expected["next_biases"], atol=1e-4)


def test_a_stored_champion_with_every_kind_of_observation_answers_the_same():
    policy, expected = (
        evo.load(STORED / "v5" / "mixed.safetensors"),
        STORED / "v5" / "expected.json",
    )
    picture = np.arange(24 * 20 * 3).reshape(24, 20, 3) % 251
    action = policy({"camera": picture, "grid": [[0, 3], [2, 1]], "mission": "go"})
    np.testing.assert_allclose(action, json.loads(expected.read_text())["mixed"], atol=1e-5)


def test_a_stored_champion_keeps_its_names_and_its_control_period():
    interface = evo.load(STORED / "v8" / "named.safetensors").interface
    assert names_in(interface.observations) == ["x (m)", "tilt (°)", "gear"]
    assert (names_in(interface.actions), interface.control_period) == (["push"], 0.02)
    assert evo.load(STORED / "v8").interface.control_period is None


def test_a_stored_champion_keeps_the_names_of_its_choices():
    policy = evo.load(STORED / "v12" / "choices.safetensors")
    assert choice_names_in(policy.interface.actions) == {0: {0: "west", 1: "east"}}
    assert policy.info["given_names"] == {"action_names": ["west", "east"]}


def test_a_stored_champion_keeps_its_body():
    body = evo.load(STORED / "v11" / "body.safetensors").body
    assert body.parts == json.loads((STORED / "v11" / "expected.json").read_text())["body"]
    assert 'name="shoulder"' in body.xml and evo.load(STORED / "v10").body is None


@pytest.mark.parametrize("period", [-1, "1"])
def test_a_damaged_control_period_is_refused(period):
    header, arrays = evo.load(STORED / "v1")._stored()
    CHAMPION.save(Path("odd"), header | {"control_period": period}, arrays)
    with pytest.raises(evo.EvoError, match="damaged"):
        evo.load("odd")


def test_names_in_an_earlier_checkpoint_do_not_stop_a_resume():
    path = small_run(generations=1).out / "checkpoint.safetensors"
    stored = Checkpoint.load(path)
    stored.header["spaces"]["actions"]["names"] = ["torque"]
    CHECKPOINT.save(path, stored.header, stored.arrays)
    assert evo.resume(path.parent, generations=2, progress=False).generations == 2


def test_a_stored_model_with_every_kind_of_column_answers_the_same():
    expected = json.loads((STORED / "v6" / "expected.json").read_text())
    found = evo.load(STORED / "v6" / "table.safetensors").predict(pd.DataFrame(expected["rows"]))
    np.testing.assert_allclose(found, expected["predictions"], atol=1e-5)


def damaged_copies(content, random, count):
    foreign = [
        b"",
        b"not a tensor file",
        pickle.dumps(print),
        b"\xff" * 8 + b"{}",
        safetensors.numpy.save({"weights": np.ones(3)}),
        safetensors.numpy.save({}, metadata={"evo": "[" * 100_000}),
        (STORED / "v1" / "search.safetensors").read_bytes(),
        content + b"\0",
    ]
    yield from foreign
    for number in range(count - len(foreign)):
        place = random.integers(len(content))
        flipped = bytes([content[place] ^ 1 << random.integers(8)])
        yield content[:place] + (flipped + content[place + 1 :] if number % 4 else b"")


def content_of_champion(path):
    header, arrays = evo.load(path)._stored()
    return header, {name: array.tobytes() for name, array in arrays.items()}


def content_of_checkpoint(path):
    checkpoint = Checkpoint.load(path)
    return checkpoint.header, {name: array.tobytes() for name, array in checkpoint.arrays.items()}


@pytest.mark.parametrize(
    ("name", "read"), [("champion", content_of_champion), ("checkpoint", content_of_checkpoint)]
)
def test_a_thousand_damaged_files_are_refused_in_one_line_or_read_exactly(name, read):
    original, path, refused = STORED / "v1" / f"{name}.safetensors", Path("damaged"), 0
    for content in damaged_copies(original.read_bytes(), np.random.default_rng(0), 1000):
        path.write_bytes(content)
        try:
            assert read(path) == read(original)
        except evo.EvoError as error:
            assert "\n" not in str(error)
            assert "damaged" in str(error)
            refused += 1
    assert refused > 990


def test_a_file_from_a_newer_version_is_refused_by_name():
    replace(CHAMPION, version=99).save(Path("new"), {}, {})
    with pytest.raises(evo.EvoError, match="champion format 99, from a newer evo"):
        evo.load("new")


def test_arrays_that_do_not_fit_their_spaces_never_reach_a_kernel():
    header, arrays = evo.load(STORED / "v1")._stored()
    for name in arrays:
        CHAMPION.save(Path("odd"), header, arrays | {name: arrays[name][:-1]})
        with pytest.raises(evo.EvoError, match="damaged"):
            evo.load("odd")


def test_a_champion_with_a_damaged_task_record_is_refused_by_name():
    policy = evo.load(STORED / "v1")
    policy.info["task"] = "no TOML"
    policy.save("odd")
    for use in (evo.evaluate, lambda run: small_run(from_run=run)):
        with pytest.raises(evo.EvoError, match="odd is damaged"):
            use("odd")


def test_a_file_too_large_to_be_a_champion_is_not_read():
    with Path("huge").open("wb") as sparse:
        sparse.truncate(2**31)
    with pytest.raises(evo.EvoError, match="too large for a champion"):
        evo.load("huge")


def test_loading_a_champion_imports_nothing():
    Path("trap.py").write_text("open('sprung', 'w')")
    policy = evo.load(STORED / "v1")
    policy.info["task"] = f'task = "{Path("trap.py").resolve()}:Env"'
    policy.save("champion")
    assert evo.load("champion").links == policy.links
    assert not Path("sprung").exists()


def test_a_config_as_people_save_it_gives_the_same_run():
    clean = small_run(perturb_rate=1.0, time_limit=900.0)
    text = (clean.out / "config.toml").read_text()
    assert tomllib.loads(text)["perturb_rate"] == 1
    text = text.replace("= 1.0", "= 1").replace("= 900.0", "= 900").replace("= 24", "= 24.0")
    Path("saved.toml").write_bytes(text.replace("\n", "  \r\n").encode("utf-8-sig"))
    assert outcome_of(evo.evolve(config="saved.toml", progress=False).out) == outcome_of(clean.out)
