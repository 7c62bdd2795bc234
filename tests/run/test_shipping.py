"""Champions and exports hold no folder and no private value. Only the run directory does."""

import json
import pickle
import shutil
import tomllib
from dataclasses import replace
from pathlib import Path

import pytest
from helpers import small_run
from sample_games import NIM

import evo
from evo.network.policy import CHAMPION
from evo.run.config.resuming import is_moved
from evo.toml_text import as_toml

OWN = """
import gymnasium, numpy as np

class Env(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Box(-1, 1, (1,))

    def __init__(self, files, topic, scale=1, render_mode=None, **unused):
        assert topic == "/robot/arm"
        self.pay = scale * sum(float(open(file).read()) for file in files)

    def reset(self, *, seed=None, options=None):
        return np.float32([0.5]), {}

    def step(self, action):
        return np.float32([0.5]), self.pay * float(action[0]), True, False, {}

    def render(self):
        return np.zeros((4, 4, 3), np.uint8)

class Bonus(gymnasium.RewardWrapper):
    def __init__(self, env, times, file, **unused):
        super().__init__(env)
        self.bonus = times * float(open(file).read())

    def reward(self, reward):
        return reward + self.bonus
"""
BRIEF = {"population": 4, "hidden": 1, "training_steps": 2, "generations": 1, "device": "cpu"}

pytestmark = pytest.mark.usefixtures("no_workers", "no_compiled_checks")


@pytest.fixture
def private(tmp_path):
    folder = tmp_path / "confidential"
    folder.mkdir()
    (folder / "own.py").write_text(OWN)
    (folder / "pay.txt").write_text("3")
    (folder / "rows.csv").write_text("x,y\n" + "".join(f"{n % 7},{n / 2}\n" for n in range(40)))
    return folder


def of_a_table(private):
    return evo.fit(private / "rows.csv", "y", out="out", progress=False, **BRIEF)


def of_a_file(private, **settings):
    pay = private / "pay.txt"
    unused = {
        "password": "confidential-word",
        "salaries": [91234.5, 77000.25],
        "accounts": {"confidential-name": 91234.5},
        "pattern": "~/confidential/*.csv",
    }
    return small_run(
        f"{private}/own.py:Env",
        wrappers=[f"{private}/own.py:Bonus(-2, '{pay}', key=b'confidential', most=1e999)"],
        env_kwargs={"files": [pay, str(pay)], "topic": "/robot/arm", "scale": 2.5} | unused,
        **{"out": "out", "generations": 1, "workers": 1} | settings,
    )


def assert_nothing_private(file):
    content = Path(file).read_bytes()
    assert not [each for each in (b"confidential", b"91234", b"/robot", b"pay.") if each in content]


@pytest.fixture(params=[of_a_table, of_a_file])
def result(request, private):
    return request.param(private)


def test_no_champion_pickle_or_export_holds_anything_private(result):
    Path("result.pickle").write_bytes(pickle.dumps(result))
    evo.load("out", survivor=0).save("survivor.safetensors")
    result.policy.save("saved.safetensors")
    exports = [evo.export("out", format) for format in ("onnx", "python", "c")]
    champions = ["out/champion.safetensors", "saved.safetensors", "survivor.safetensors"]
    for file in [*champions, "result.pickle", *exports]:
        assert_nothing_private(file)


def test_a_champion_keeps_numbers_and_booleans_but_withholds_text_arguments():
    arguments = {"map_name": "4x4", "is_slippery": False, "desc": None}
    wrappers = ["gymnasium.wrappers:TimeLimit(max_episode_steps=5)"]
    result = small_run("FrozenLake-v1", env_kwargs=arguments, wrappers=wrappers, generations=1)
    recorded = tomllib.loads(result.policy.info["task"])
    assert (recorded["task"], recorded["wrappers"]) == ("FrozenLake-v1", wrappers)
    result.policy.save("shipped")
    with pytest.raises(evo.UsageError, match=r"withholds env_kwargs\.map_name, as"):
        evo.evaluate("shipped")


def test_a_run_directory_still_finds_its_files(result):
    Path("out").rename("moved")
    for run in ("moved", "moved/champion.safetensors"):
        assert evo.evaluate(run).score == result.score
    assert evo.finetune("moved", generations=1, progress=False).generations == 1
    Path("moved/config.toml").unlink()
    assert evo.evaluate("moved").score == result.score
    assert evo.resume("moved", generations=2, progress=False).generations == 2


def test_a_replay_and_a_front_find_their_files(private):
    result = of_a_file(private, strategy="pareto")
    assert evo.play("out", out="film.gif").score == pytest.approx(result.score)
    for member in Path("out/front").iterdir():
        assert_nothing_private(member)
        assert evo.evaluate(member).score == evo.load(member).info["score"]


def test_an_edited_config_does_not_change_the_champions_task(private):
    result, config = of_a_file(private), Path("out/config.toml")
    config.write_text(config.read_text().replace("= 2.5", "= 100"))
    assert evo.evaluate("out").score == result.score


def test_a_model_alone_takes_its_table_from_the_working_directory(private, monkeypatch):
    result = of_a_table(private)
    shutil.copy("out/champion.safetensors", ".")
    with pytest.raises(evo.UsageError, match=r"rows\.csv"):
        evo.evaluate("champion.safetensors")
    monkeypatch.chdir(private.rename("received"))
    assert evo.evaluate("../champion.safetensors").score == result.score


@pytest.mark.parametrize("use", [evo.evaluate, evo.play, evo.finetune, evo.prune])
def test_a_champion_alone_asks_for_each_withheld_value_by_name(private, use):
    of_a_file(private).policy.save("shipped")
    with pytest.raises(evo.UsageError, match="withholds") as refusal:
        use("shipped", env_kwargs={"password": "another"})
    message = str(refusal.value)
    assert "env_kwargs.files" in message and "wrappers (own.py:Bonus(-2, '<withheld>'" in message
    assert "password" not in message and "scale" not in message


def test_a_champion_alone_scores_the_same_once_given_what_it_withholds(private, evolve):
    result = of_a_file(private)
    result.policy.save("shipped")
    shutil.copytree(private, ".", dirs_exist_ok=True)
    given = [f"env_kwargs.{name}=0" for name in ("password", "salaries", "accounts", "pattern")]
    given += ['env_kwargs.files=["pay.txt", "pay.txt"]', "env_kwargs.topic=/robot/arm"]
    given += ["wrappers=own.py:Bonus(-2, 'pay.txt')"]
    done = evolve("eval", "shipped", "--json", *(f"--set={each}" for each in given))
    assert json.loads(done.out)["score"] == result.score


def test_the_run_of_an_opponent_is_withheld():
    rival = small_run(NIM, out="confidential", generations=1).out
    result = small_run("sample_games:NIM", opponent=rival, out="out", generations=1)
    assert_nothing_private(shutil.copy("out/champion.safetensors", "shipped"))
    with pytest.raises(evo.UsageError, match="withholds opponent"):
        evo.evaluate("shipped")
    assert (
        evo.evaluate("out").score == evo.evaluate("shipped", opponent=rival).score == result.score
    )


def test_a_champion_takes_no_withheld_value_from_another_runs_folder(private):
    of_a_file(shutil.copytree(private, private.with_name("namesake")), out="other")
    of_a_file(private)
    shutil.copy("out/champion.safetensors", "other/guest.safetensors")
    with pytest.raises(evo.UsageError, match="withholds"):
        evo.evaluate("other/guest.safetensors")


def save_as_version_6(policy, task, path):
    header, arrays = policy._stored()
    header["info"] = header["info"] | {"task": as_toml(task)}
    replace(CHAMPION, version=6).save(Path(path), header, arrays)


def test_an_old_champion_alone_keeps_every_value_and_path(private):
    result = of_a_file(private)
    config = tomllib.loads(Path("out/config.toml").read_text())
    task = {name: config[name] for name in ("task", "wrappers", "env_kwargs")}
    save_as_version_6(result.policy, task, "old")
    assert tomllib.loads(evo.load("old").info["task"]).items() >= task.items()
    assert evo.evaluate("old").score == result.score


def test_an_old_champion_whose_wrapper_was_cut_off_takes_it_from_its_run(private):
    result = of_a_file(private)
    arguments = tomllib.loads(Path("out/config.toml").read_text())["env_kwargs"]
    arguments["files"] = [{"<python: Path>": "pay.txt"}, "pay.txt"]
    task = {"task": "own.py:Env", "wrappers": ["pay.txt', most=1e999)"], "env_kwargs": arguments}
    save_as_version_6(result.policy, task, "out/champion.safetensors")
    assert evo.evaluate("out").score == result.score
    with pytest.raises(evo.UsageError, match="withholds wrappers"):
        evo.evaluate(shutil.copy("out/champion.safetensors", "shipped"))


def test_a_resume_takes_no_other_wrapper_for_one_that_has_moved():
    before = ["/old/own.py:Log('tcp://host:1')"]
    assert is_moved("wrappers", before, ["/new/own.py:Log('tcp://host:1')"])
    assert not is_moved("wrappers", before, ["/old/own.py:Other('tcp://elsewhere:1')"])
