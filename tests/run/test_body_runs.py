"""Runs that evolve a robot's body, and all that uses their champions."""

import json
import pickle
import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from body_envs import ARM, reaching
from helpers import outcome_of, small_run

import evo
from evo.run.loop.scoring import episode_seeds
from evo.tasks.compiled.comparison import Comparison

mujoco = pytest.importorskip("mujoco")
pytestmark = pytest.mark.usefixtures("no_workers")
REACHING = "body_envs:reaching"


def arm_run(**settings):
    return small_run(
        REACHING, **{"body": True, "generations": 12, "workers": 1, "episodes": 8} | settings
    )


def replayed(env, policy, episodes=3):
    """Return the mean over the test episodes, in a plain loop."""
    total = 0.0
    for seed in episode_seeds(0, "test", episodes):
        (observation, _), is_over = env.reset(seed=seed), False
        while not is_over:
            observation, reward, *ends, _ = env.step(policy(observation))
            total, is_over = total + reward, any(ends)
    return total / episodes


def on_file(path, policy):
    return replayed(reaching(str(path)).make(), policy)


def test_an_arm_that_is_paid_for_its_reach_grows_to_its_bound_and_is_scored_on_its_file():
    result = arm_run(generations=40, body_length=[0.9, 1.3], body_fixed=["lower"])
    assert list(result.policy.body.parts) == list(result.details["body"]) == ["upper"]
    assert result.policy.body.parts["upper"]["length"] == 1.3
    assert result.score == pytest.approx(10 * (0.3 * 1.3 + 0.2), rel=0.01)
    assert result.history[-1].validation == pytest.approx(result.score, rel=0.01)
    assert result.score == pytest.approx(on_file(result.out / "body.xml", result.policy), rel=1e-6)


def test_a_compiled_walker_is_scored_in_gymnasium_on_its_file_with_equal_legs():
    settings = {"max_steps": 40, "generations": 6, "episodes": 8, "body_thickness": [1, 1]}
    result = small_run("Walker2d-v5", body=True, evaluator="compiled", **settings)
    parts, file = result.policy.body.parts, str((result.out / "body.xml").absolute())
    assert all(parts[name] == parts[f"{name}_left"] for name in ("thigh", "leg", "foot"))
    assert {each["thickness"] for each in parts.values()} == {1}
    evolved, original = (
        replayed(gymnasium.make("Walker2d-v5", max_episode_steps=40, **own), result.policy)
        for own in ({"xml_file": file}, {})
    )
    assert result.score == evo.evaluate(result.out).score == pytest.approx(evolved, rel=1e-9)
    assert evo.evaluate(result.out, body=False).score == pytest.approx(original, rel=1e-9)
    assert evolved != original
    with pytest.raises(evo.UsageError, match=r"another shape.*body=false"):
        evo.evaluate(result.out, env_kwargs={"xml_file": file})


@pytest.mark.usefixtures("search_only")
def test_a_warm_start_and_learners_resume_exactly_with_any_workers():
    settings = {"strategy": "ppo", "opening": 1, "hidden": None, "layers": [4]}
    whole = arm_run(workers=3, **settings)
    shutil.move(arm_run(generations=1, **settings).out, "moved")
    for generations in (10, 12):
        evo.resume("moved", generations=generations, progress=False)
    assert outcome_of("moved") == outcome_of(whole.out)
    assert Path("moved/body.xml").read_text() == (whole.out / "body.xml").read_text()


def test_a_body_evolves_under_domain_randomisation():
    def vary(model, random):
        model.body_mass[2] *= random.uniform(0.5, 2)

    result = small_run(
        reaching(vary=vary), body=True, generations=12, episodes=8, evaluator="compiled"
    )
    env = reaching(str(result.out / "body.xml"), vary).make()
    assert 5.3 < result.score == pytest.approx(replayed(env, result.policy), rel=1e-6)


@pytest.mark.usefixtures("search_only")
def test_every_champion_file_carries_its_own_body():
    result = arm_run()
    shutil.copy(result.out / "champion.safetensors", "shipped.safetensors")
    for file in ["shipped.safetensors", *result.out.glob("front/*")]:
        policy = pickle.loads(pickle.dumps(evo.load(file)))
        assert evo.evaluate(file).score == pytest.approx(on_file(policy.body.xml, policy), rel=1e-6)
    assert evo.load("shipped.safetensors").body.xml == (result.out / "body.xml").read_text()


@pytest.mark.usefixtures("search_only")
def test_a_later_run_keeps_the_body_unless_it_is_told_to_evolve_or_drop_it():
    first = arm_run()
    brief = {"generations": 1, "tune_rounds": 1, "tune_steps": 32, "progress": False}
    later = [
        evo.finetune(first.out, **brief),
        evo.prune(first.out, links=2, **brief),
        small_run(REACHING, from_run=first.out, generations=2),
        small_run(REACHING, from_run=first.out, generations=2, evaluator="gymnasium"),
    ]
    later.append(evo.resume(later[2].out, generations=3, progress=False))
    for result in later:
        assert (result.out / "body.xml").read_text() == first.policy.body.xml
        assert result.score == pytest.approx(first.score, rel=0.01)
        assert result.history[-1].validation == pytest.approx(first.score, rel=0.01)
    assert arm_run(from_run=first.out).score > 1.05 * first.score
    dropped = small_run(REACHING, from_run=first.out, body=False)
    assert dropped.policy.body is None and dropped.score < 5 < first.score


def test_a_run_that_leaves_compiled_code_keeps_its_champions_body(monkeypatch, capsys):
    monkeypatch.setattr("evo.run.checking._EARLY_CHECKS", (6,))
    monkeypatch.setattr(
        Comparison, "disagreement", lambda *_, is_exploring: "" if is_exploring else "x"
    )
    result = arm_run(generations=8, body_length=[0.5, 2])
    assert "its body evolves no further" in capsys.readouterr().err
    assert result.evaluator == "gymnasium"
    assert 5.1 < result.score == pytest.approx(on_file(result.out / "body.xml", result.policy))
    assert evo.resume(result.out, generations=9, progress=False).policy.body == result.policy.body


@pytest.mark.usefixtures("search_only")
def test_a_resume_refuses_a_robot_of_another_shape():
    Path("arm.xml").write_text(ARM)
    run = arm_run(generations=1, env_kwargs={"model": "arm.xml"}).out
    Path("arm.xml").write_text(ARM.replace("0.03", "0.04"))
    with pytest.raises(evo.UsageError, match="shape has changed"):
        evo.resume(run, generations=2, progress=False)


@pytest.mark.usefixtures("search_only")
def test_show_draws_both_bodies_and_an_export_has_the_file_beside_it(evolve):
    result = arm_run(out="run")
    shown = json.loads(evolve("show", "run", "--json").out)
    assert shown["body"] == result.policy.body.parts
    assert Path(shown["body_out"]) == Path("run/body.png") and Path("run/body.png").stat().st_size
    old, new = (np.ptp([g.points for g in own], axis=(0, 1)) for own in result.policy.body.outlines)
    assert (old[2], new[2]) == pytest.approx((0.5, result.score / 10), rel=0.01)
    for name in ("arm.py", "arm.c"):
        assert "arm-body.xml" in evo.export("run", out=name).read_text()
    assert Path("arm-body.xml").read_text() == Path("run/body.xml").read_text()


def of_a_model():
    return reaching(evo.Robot(ARM).model)


def with_ballast():
    return reaching(edit=lambda model: model.body_mass.put(2, 3))


@pytest.mark.parametrize(
    ("task", "settings", "message"),
    [
        ("CartPole-v1", {}, "one robot, and this has none"),
        (np.sum, {"inputs": 1, "outputs": 1}, "body is for environments"),
        (of_a_model, {}, "made from an MjModel"),
        (with_ballast, {}, "is not what its file gives"),
        (REACHING, {"evaluator": "gymnasium"}, "only in compiled physics"),
        (REACHING, {"strategy": "map-elites", "descriptors": [0]}, "keeps many networks"),
        (REACHING, {"strategy": "pareto"}, "keeps many networks"),
        (REACHING, {"body_fixed": ["uper"]}, "unknown part 'uper'; did you mean 'upper'"),
        (REACHING, {"body_fixed": "upper,lower"}, "nothing to evolve"),
        (REACHING, {"body_length": [1.2, 2]}, "the lower body_length cannot be 1.2"),
        (REACHING, {"body": False, "body_length": [1, 2]}, "or give --body"),
        (REACHING, {"body": "keep"}, "needs a body to keep"),
    ],
)
def test_a_body_that_cannot_evolve_is_refused_in_one_line(task, settings, message):
    with pytest.raises(evo.UsageError, match=message) as refusal:
        small_run(task, out="run", **{"body": True} | settings)
    assert "\n" not in str(refusal.value) and not Path("run").exists()
