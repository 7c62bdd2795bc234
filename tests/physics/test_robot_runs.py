"""Whole runs of robots."""

import shutil
from dataclasses import replace
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from helpers import outcome_of, small_run
from test_physics import MODELS, own_env, tumbler

import evo
from evo.run.loop import scoring

SAMPLE = Path(__file__).parents[1] / "stored" / "release-0.1.0" / "hopper"
FEW = {"validation_episodes": 8, "test_episodes": 2, "progress": False, "device": "cpu"}

pytestmark = pytest.mark.usefixtures("no_workers")


@pytest.fixture(autouse=True)
def _needs_mujoco(needs):
    needs("mujoco")


def test_a_robot_is_compiled_with_no_flag_and_scored_in_gymnasium():
    result = evo.evolve("InvertedPendulum-v5", **FEW)
    assert (result.evaluator, result.solved) == ("compiled", True)
    result = evo.evolve("Hopper-v5", generations=3, **FEW)
    env, returns = gymnasium.make("Hopper-v5"), []
    for seed in scoring.episode_seeds(0, "test", 2):
        (observation, _), over = env.reset(seed=seed), False
        while not over:
            observation, reward, *ends, _ = env.step(result.policy(observation))
            returns.append(reward)
            over = any(ends)
    assert result.score == pytest.approx(sum(returns) / 2, rel=1e-9)


def test_a_warm_start_and_its_learners_resume_exactly_with_any_workers():
    settings = FEW | {
        "strategy": "ppo",
        "opening": 2,
        "population": 2,
        "tune_rounds": 2,
        "tune_steps": 2048,
    }
    whole = evo.evolve("Hopper-v5", generations=7, workers=2, max_steps=100, **settings)
    assert whole.policy.layout.layers == (64, 64)
    assert whole.history[-1].validation > whole.history[2].validation
    broken = evo.evolve("Hopper-v5", generations=2, workers=1, max_steps=100, **settings).out
    evo.evolve("Hopper-v5", from_run=broken, generations=1, strategy="ga", population=4, **FEW)
    for generations in (5, 7):
        evo.resume(broken, generations=generations, progress=False)
    assert outcome_of(broken) == outcome_of(whole.out)


def test_a_run_that_began_in_gymnasium_resumes_there():
    result = evo.resume(shutil.copytree(SAMPLE, "run"), generations=3, progress=False)
    assert (result.evaluator, result.generations) == ("gymnasium", 3)
    assert evo.resume("run", generations=4, progress=False).evaluator == "gymnasium"


def test_a_model_in_the_working_directory_stays_compiled_wherever_it_is_resumed(monkeypatch):
    shutil.copy(MODELS / "worm.xml", "mine.xml")
    result = small_run("HalfCheetah-v5", env_kwargs={"xml_file": "mine.xml"}, max_steps=30)
    assert (result.evaluator, result.policy.layout.outputs) == ("compiled", 4)
    run = result.out.absolute()
    monkeypatch.chdir(run)
    assert evo.evaluate(run).score == result.score
    assert evo.resume(run, generations=5, progress=False).evaluator == "compiled"


def test_an_unsupported_model_falls_back_to_mujoco_with_a_note(capsys):
    env = own_env(tumbler(option='integrator="implicit"'))
    assert small_run(env, max_steps=5, generations=1).evaluator == "gymnasium"
    assert "lacks the implicit integrator; MuJoCo steps it" in capsys.readouterr().err
    with pytest.raises(evo.UsageError, match="the implicit integrator"):
        small_run(env, evaluator="compiled")


def test_a_robot_whose_compiled_steps_differ_goes_on_in_mujoco(capsys):
    env = own_env(tumbler(), lambda state, action: (state.qpos[2] + 1e8) - 1e8)
    assert small_run(env, max_steps=5, generations=1).evaluator == "gymnasium"
    assert "rewards differ in 100% of single steps" in capsys.readouterr().err


# A puck is paid for nearing a goal behind a wall. Both are boxes, whose contacts are left out.
WALLED = """<mujoco><option timestep="0.02" gravity="0 0 0"/><worldbody>
<body><joint name="x" type="slide" axis="1 0 0" damping="2"/>
<geom type="box" size=".05 .05 .05" mass="1"/></body>
<body pos="1.5 0 0"><joint type="slide" axis="0 0 1" stiffness="500" damping="20"/>
<geom type="box" size=".1 .3 .3" mass="1"/></body>
</worldbody><actuator><motor joint="x" gear="2"/></actuator></mujoco>"""


def test_a_champion_that_passes_through_a_part_moves_the_run_to_mujoco(capsys):
    env = own_env(WALLED, lambda state, action: state.qpos[0])
    at_rest = evo.Robot(WALLED).start()
    env = replace(env, start=lambda _: at_rest, max_steps=100)
    result = small_run(env, generations=5, test_episodes=1, validation_episodes=2)
    assert "goes on in Python" in capsys.readouterr().err
    assert result.history[3].validation > 1.3 * result.score  # it was compiled until then
    assert result.history[4].validation == pytest.approx(result.score)


def test_map_elites_and_memory_work_and_the_champion_exports():
    settings = {"strategy": "map-elites", "descriptors": [0, 1], "memory": 2, "max_steps": 50}
    result = small_run("Hopper-v5", **settings)
    assert result.evaluator == "compiled"
    assert len((result.out / "archive.csv").read_text().splitlines()) > 5
    namespace = {}
    exec(Path(evo.export(result.out, "python")).read_text(), namespace)
    exported, observation = namespace["act"], np.linspace(-1, 1, 11)
    np.testing.assert_allclose(exported(observation), result.policy(observation), atol=1e-5)
