"""What is meant to be shipped names files, and not the folders that they were in."""

import shutil
from pathlib import Path

import pytest
from helpers import small_run

import evo

OWN = """
import gymnasium, numpy as np

class Env(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Box(-1, 1, (1,))

    def __init__(self, files, topic, render_mode=None):
        assert topic == "/robot/arm"
        self.pay = sum(float(open(file).read()) for file in files)

    def reset(self, *, seed=None, options=None):
        return np.float32([0.5]), {}

    def step(self, action):
        return np.float32([0.5]), self.pay * float(action[0]), True, False, {}

    def render(self):
        return np.zeros((4, 4, 3), np.uint8)

class Same(gymnasium.Wrapper):
    pass
"""
BRIEF = {"population": 4, "hidden": 1, "training_steps": 2, "generations": 1, "device": "cpu"}

pytestmark = pytest.mark.usefixtures("no_workers")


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
    return small_run(
        f"{private}/own.py:Env",
        wrappers=[f"{private}/own.py:Same"],
        env_kwargs={"files": [pay, str(pay)], "topic": "/robot/arm"},
        **{"out": "out", "generations": 1, "workers": 1} | settings,
    )


@pytest.fixture(params=[of_a_table, of_a_file])
def result(request, private):
    return request.param(private)


def test_no_folder_is_named(result):
    result.policy.save("saved.safetensors")
    exports = [evo.export("out", format) for format in ("onnx", "python", "c")]
    for file in ["out/champion.safetensors", "saved.safetensors", *exports]:
        assert b"confidential" not in Path(file).read_bytes(), file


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
        assert b"confidential" not in member.read_bytes()
        assert evo.evaluate(member).score == evo.load(member).info["score"]


def test_a_champion_alone_takes_its_files_from_the_working_directory(result, private, monkeypatch):
    shutil.copy("out/champion.safetensors", ".")
    with pytest.raises(evo.UsageError, match=r"rows\.csv|own\.py"):
        evo.evaluate("champion.safetensors")
    monkeypatch.chdir(private.rename("received"))
    assert evo.evaluate("../champion.safetensors").score == result.score


def test_another_runs_files_are_not_taken(private):
    of_a_file(shutil.copytree(private, private.with_name("namesake")), out="other")
    of_a_file(private)
    shutil.copy("out/champion.safetensors", "other/guest.safetensors")
    with pytest.raises(evo.UsageError, match=r"no file .*own\.py"):
        evo.evaluate("other/guest.safetensors")


def test_a_released_champion_keeps_its_absolute_path(private):
    result = of_a_table(private)
    info = result.policy.info
    info["task"] = info["task"].replace('"rows.csv"', f'"{private}/rows.csv"')
    result.policy.save("released.safetensors")
    assert evo.evaluate("released.safetensors").score == result.score
