import json
from pathlib import Path

import pytest
from helpers import small_flags


def test_run_eval_and_plot(evolve):
    run = evolve("run", "Pendulum-v1", "--out", "a", "--json", *small_flags())
    figures = json.loads(run.out)
    expected = {"generations": 4, "device": "cpu", "evaluator": "compiled", "out": "a"}
    assert figures.items() >= expected.items()
    assert figures.keys() >= {"score", "solved", "evaluations", "env_steps", "seconds"}
    assert "generation 1" in run.err

    assert json.loads(evolve("eval", "a", "--json").out)["score"] == figures["score"]
    assert "over 5 episodes" in evolve("eval", "a", "--episodes", 5).out
    text = evolve("run", "Pendulum-v1", "--out", "$b$", "--seed", 1, *small_flags()).out
    assert "held-out score" in text
    assert str(Path("$b$/champion.safetensors")) in text
    assert evolve("plot", "a", "$b$", "--out", "both.svg").status == 0
    assert "$b$" in Path("both.svg").read_text()


def test_info(evolve):
    assert "Pendulum-v1" in json.loads(evolve("info", "--json").out)["compiled_environments"]
    assert "numba" in evolve("info").out


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run Cartpol-v1", "did you mean 'CartPole-v1'?"),
        ("run pendulum", "did you mean 'Pendulum-v1'?"),
        ("run", "no task was given"),
        ("run CartPole-v1 --strategy plian", "did you mean 'plain'?"),
        ("run CartPole-v1 --population 0", "population cannot be 0; give a whole number from 1"),
        ("run CartPole-v1 --population many", "'--population'"),
        ("run CartPole-v1 --hidden -1", "hidden cannot be -1"),
        ("run CartPole-v1 --episodes 0", "episodes cannot be 0"),
        ("run CartPole-v1 --generations 0", "generations cannot be 0"),
        ("run CartPole-v1 --time-limit 0", "give a number above 0"),
        ("run CartPole-v1 --stop-at nan", "stop_at cannot be nan"),
        ("run CartPole-v1 --seed -1", "seed cannot be -1"),
        ("run CartPole-v1 --workers 0", "workers cannot be 0"),
        ("run CartPole-v1 --device tpu", "unknown device 'tpu'"),
        ("run CartPole-v1 --populaton 3", "--population"),
        ("run CartPole-v1 --set perturb_rate=2", "up to 1"),
        ("run CartPole-v1 --set pertrub_rate=1", "did you mean 'perturb_rate'?"),
        ("run CartPole-v1 --set min_step=9", "above max_step"),
        ("run CartPole-v1 --set seed", "write KEY=VALUE"),
        ("run CartPole-v1 --strategy plain --set min_step=1", "of the strategies ga, map-elites"),
        ("run CartPole-v1 --population 9999999 --hidden 2000", "would fit"),
        ("run CartPole-v1 --config absent.toml", "cannot read absent.toml"),
        ("run CartPole-v1 --config misspelt.toml", "did you mean 'population'?"),
        ("run CartPole-v1 --config broken.toml", "line 1"),
        ("run CartPole-v1 --out .", "already in use"),
        ("run CartPole-v1 --out broken.toml", "already in use"),
        ("eval nowhere", "there is no champion at nowhere"),
        ("plot nowhere", "there is no history"),
        ("plot nowhere --out a.bmp", "unknown picture format 'bmp'"),
    ],
)
def test_bad_input_gets_one_line_before_any_work(evolve, command, message):
    Path("misspelt.toml").write_text("populaton = 3")
    Path("broken.toml").write_text("strategy = ga")
    done = evolve(*command.split())
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
    assert message in done.err
    assert not Path("runs").exists()
