"""What a first run shows, and when the result is printed."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import python


def test_only_a_run_that_compiles_says_so_and_both_find_the_same(tmp_path):
    def run(out):
        command = [sys.executable, "-m", "evo", "run", "CartPole-v1", "--device=cpu", "--json"]
        flags = ["--out", out, "--set", "test_episodes=2"]
        variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        return subprocess.run(command + flags, env=variables, capture_output=True, text=True)

    cold, warm = run("cold"), run("warm")
    assert "compiling kernels" in cold.stderr and "compiling" not in warm.stderr
    assert json.loads(cold.stdout)["env_steps"] == json.loads(warm.stdout)["env_steps"]
    assert Path("cold/fitness.png").exists()


def test_the_result_is_printed_before_the_curves_are_drawn(evolve, monkeypatch):
    monkeypatch.setattr("evo.api.evolving.plot", lambda run: print("drawing", file=sys.stderr))
    monkeypatch.setattr("evo.cli.output.print_result", lambda *_: print("result", file=sys.stderr))
    done = evolve("run", "CartPole-v1", "--generations", 1, "--set", "test_episodes=2")
    assert done.err.split()[-2:] == ["result", "drawing"]


@pytest.mark.parametrize(
    ("script", "unwanted"),
    [
        ("evo.evolve('CartPole-v1', progress=False, test_episodes=2)", {"numba"}),
        (
            "search = evo.Search(2, 1, population=8, strategy='neat')\n"
            "search.ask()[0]([0, 1]), search.tell(range(8)), search.ask(), evo.neat",
            {"numba", "gymnasium", "matplotlib", "evo.compiler.frontend", "evo.tasks"},
        ),
    ],
)
def test_a_run_with_a_warm_cache_skips_heavy_imports(script, unwanted):
    code = f"import sys, evo\n{script}\nprint({unwanted} & set(sys.modules))"
    assert python(code) == "set()\n" or python(code) == "set()\n"  # the first may have compiled
