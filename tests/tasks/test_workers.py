"""Worker processes: what they can be sent, how their failures read, and that none is left."""

import json
import re
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
import sample_envs
from helpers import EVOLVE, SAMPLES, is_running, python, small_flags, small_run, wait_until

import evo
from evo.report.progress import Progress

SCRIPT = """
import sys, gymnasium, numpy as np, evo
print("the script ran")

class Mine(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Box(-1, 1, (1,))
    def reset(self, *, seed=None, options=None):
        return np.zeros(1), {}
    def step(self, action):
        print("chatter")
        return np.zeros(1), 2.0, True, False, {}

gymnasium.register("Mine-v0", "__main__:Mine")
tasks = Mine, "Mine-v0", lambda: gymnasium.make("Mine-v0", disable_env_checker=True)
for task in tasks[:1] if sys.argv[0] == "-c" else tasks:
    print(evo.evolve(task, generations=1, population=4, workers=1, device="cpu", stop_at=3).score)
"""


def test_a_class_from_an_unguarded_script_or_a_prompt_reaches_the_workers():
    Path("script.py").write_text(SCRIPT)
    from_file = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
    assert from_file.stdout == "the script ran\n2.0\n2.0\n2.0\n"
    assert python(SCRIPT) == "the script ran\n2.0\n"


def test_a_task_that_cannot_be_pickled_runs_in_this_process(capsys):
    lock = threading.Lock()
    assert small_run(lambda: lock and sample_envs.Corridor()).generations == 4
    assert "cannot be sent to workers" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("fault", "messages"),
    [
        ("raise", ["RuntimeError: the gears jammed", 'sample_envs.py", line']),
        ("exit", ["SystemExit: 3", "sys.exit(3)"]),
        ("vanish", ["exited with status 4"]),
        ("crash", ["Segmentation fault", 'sample_envs.py", line']),
        ("stall", ["stalled for 1 s", "raise stall_timeout", 'sample_envs.py", line']),
        ("nan reward", ["its reward is nan"]),
        ("wide reward", ["return one finite number"]),
        ("nan observation", ["observation holds NaN"]),
        ("wide observation", ["expected the shape (1,), got (2,)"]),
    ],
)
def test_a_broken_environment_is_named_and_the_run_is_kept(
    evolve, monkeypatch, request, fault, messages
):
    if fault.startswith(("nan", "wide")):  # an error comes back as that of "raise" does
        request.getfixturevalue("no_workers")
    monkeypatch.setattr(Progress, "generation", lambda *_: Path("break").touch())
    flags = small_flags(workers=1, stall_timeout=1)
    done = evolve("run", f"{SAMPLES}:Faulty", "--env-arg", f"fault={fault}", "--out", "run", *flags)
    assert done.status == 1
    assert all(message in done.err for message in messages), done.err
    assert re.search(r"seed (\d+)", done.err)[1] in Path("seeds").read_text().split()
    assert "evolve resume run" in done.err
    assert evo.load("run")([0.5]) in (0, 1)


def test_a_task_that_fails_at_once_leaves_its_folder_free(no_workers):
    with pytest.raises(evo.EvoError, match="no start today"):
        small_run(sample_envs.BrokenReset, out="run", workers=1)
    assert not Path("run").exists()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_no_worker_outlives_its_parent(how):
    flags = "--workers=2", "--device=cpu", "--max-steps=1000", "--out=my run"
    command = [*EVOLVE, "run", f"{SAMPLES}:Slow", *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as parent:
        try:
            wait_until(lambda: len(list(Path().glob("*.pid"))) == 2)
        finally:
            parent.send_signal(how)
        said = parent.communicate(timeout=30)[1]
    wait_until(lambda: not any(is_running(path.stem) for path in Path().glob("*.pid")), 10)
    if how != signal.SIGKILL:
        assert parent.returncode == 130
        assert "evolve resume 'my run'" in said
        assert "Traceback" not in said


def test_workers_start_after_the_parent_has_used_its_gpu(gpu, evolve):
    flags = small_flags(device="cuda", workers=2, hidden=1, population=4, evaluator="gymnasium")
    figures = json.loads(evolve("run", f"{SAMPLES}:Corridor", "--json", *flags).out)
    assert (figures["device"], figures["evaluator"]) == ("cuda", "gymnasium")


def test_progress_moves_within_a_long_generation(monkeypatch, capsys):
    monkeypatch.setattr("evo.report.progress._SECONDS_BETWEEN_LOG_LINES", 0)
    few = {"validation_episodes": 1, "test_episodes": 1, "finalist_episodes": 0, "episodes": 1}
    few |= {"strategy": "ga"}
    evo.evolve(sample_envs.Slow, max_steps=10, population=200, generations=1, time_limit=99, **few)
    said = capsys.readouterr().err
    assert len(set(re.findall(r"episode (\d+) of 200, \d\d:\d\d left", said))) > 1
    assert re.search(r"generation 1 .*, \d\d:\d\d left", said)
