"""What a first run shows, and when the result is printed."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np

from evo.kernels.cpu.compiling import kernel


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


def test_a_function_that_was_compiled_for_a_kernel_can_be_called_from_python(monkeypatch):
    monkeypatch.setattr("evo.kernels.cpu.compiling._Cache.serve", lambda uncached: uncached)
    doubled = numba.njit(lambda x: 2 * x.sum())

    def caller(x):
        return doubled(x) + 1

    assert kernel(caller)(np.ones(3)) == 7 and doubled(np.ones(4)) == 8
