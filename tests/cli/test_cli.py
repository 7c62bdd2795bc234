import json
import re
from dataclasses import replace
from pathlib import Path

import pytest
from helpers import outcome_of, python, small_flags, small_run

from evo.cli.verdict import advice, verdict


def test_a_run_can_be_evaluated_and_plotted(evolve):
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


def test_a_run_says_what_is_compiled_and_how_fast_without_changing_the_search(evolve):
    said = evolve("run", "Pendulum-v1", "--out", "loud", *small_flags()).err
    assert "is compiled to machine code" in said and "a genetic algorithm" in said
    found = re.search(r"about (\S+) times as fast as in Python: (\S+) steps against (\S+)", said)
    ratio, compiled, in_python = (float(each.replace(",", "")) for each in found.groups())
    assert ratio == pytest.approx(compiled / in_python, rel=0.16) and ratio > 1
    assert outcome_of("loud") == outcome_of(small_run().out)


def test_a_run_prints_its_result_before_it_imports_rich_or_matplotlib():
    code = f"""
import sys
from evo.cli import main, output

output.print_result = lambda *_: sys.exit(print({{"rich", "matplotlib"}} & sys.modules.keys()))
from evo.api import evolving
evolving.plot = print
sys.argv = ["evolve", "run", "CartPole-v1", *{small_flags(generations=1)}]
main.main()
"""
    assert python(code).splitlines()[0] == "set()"


def test_the_verdict_follows_the_threshold_and_the_baselines_and_advises_if_poor():
    run = replace(small_run(generations=1, out="a"), score=10, standard_error=1, seconds=4.5)

    def said(details, **changes):
        result = replace(run, details=details, **changes)
        return f"{verdict(result)} | {advice(result)}"

    beats, fails = {"beats_baselines": True}, {"beats_baselines": False}
    assert re.fullmatch(
        r"solved.* of 5; .* is clearly .*None", said(beats, threshold=5, solved=True)
    )
    assert "only within its noise" in said(beats, threshold=9, solved=True)
    late = said(beats, threshold=50, stopped_by="time_limit")
    assert late.startswith("not solved") and late.endswith("evolve resume a --time-limit 10")
    assert re.search("not clearly better.*--seed.*--memory", said(fails, stopped_by="patience"))
    assert said(beats, stopped_by="patience").endswith("no score that counts as solved | None")
    constant = type(run.policy)(0 * run.policy.genome, run.policy.interface)
    assert re.search("has no links.*--seed", said(beats, policy=constant, stopped_by="patience"))
    rising = [run.history[0]._replace(validation=n, env_steps=1 + n) for n in range(9)]
    assert "still improving" in said(beats, history=rising)
    assert said(beats, history=[*rising, rising[-1]._replace(env_steps=20)]).endswith("None")
    table = {"rows": {}, "baselines": {"trivial": 0, "linear": 9, "trees": 13}}
    assert said(table).startswith(
        "better than a constant guess; within noise of a linear model; worse than boosted trees | "
        "search for longer"
    )


def test_info_lists_the_versions_and_the_compiled_environments(evolve):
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
