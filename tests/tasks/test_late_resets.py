"""A compiled class's `reset` runs in this process. One that fails late still ends the run well."""

import sys
import threading
import time
from pathlib import Path

import pytest
from helpers import small_run, wait_until
from stateful_envs import Aim

import evo
from evo.tasks.classes.watchdog import Watchdog

RELEASED = threading.Event()


class Spoilt(Aim):
    """An environment whose resets work until the file "break" exists."""

    def __init__(self, fault):
        super().__init__()
        self.fault = fault

    def reset(self, *, seed=None, options=None):
        if Path("break").exists():
            Path("seed").write_text(str(seed))
            self.fail()
        return super().reset(seed=seed)

    def fail(self):
        match self.fault:
            case "raise":
                raise RuntimeError("no start today")
            case "exit":
                sys.exit(3)
            case "wait":
                RELEASED.wait(600)
        while self.fault == "loop":
            pass


@pytest.fixture(autouse=True)
def _released_afterwards():
    RELEASED.clear()
    yield
    RELEASED.set()


STALL = ["stalled for 0.4 s", "raise stall_timeout"]


@pytest.mark.parametrize("strategy", ["ga", "ppo"])  # whose learners reset it on their own threads
@pytest.mark.parametrize(
    ("fault", "messages"),
    [
        ("raise", ["RuntimeError: no start today"]),
        ("exit", ["SystemExit: 3"]),
        ("wait", [*STALL, "RELEASED.wait"]),
        ("loop", STALL),
    ],
)
def test_a_broken_reset_is_named_and_the_run_is_kept(no_workers, capsys, strategy, fault, messages):
    settings = {"strategy": strategy, "evaluator": "compiled", "env_kwargs": {"fault": fault}}
    with pytest.raises(evo.EvoError) as raised:
        small_run(
            Spoilt,
            out="run",
            stall_timeout=0.4,
            callback=lambda _: Path("break").touch(),
            **settings,
        )
    for message in (*messages, f"seed {Path('seed').read_text()}", 'test_late_resets.py", line'):
        assert message in str(raised.value)
    assert "evolve resume run" in capsys.readouterr().err
    Path("break").unlink()
    assert evo.resume("run", task=Spoilt, progress=False).generations == 4


def test_an_endless_reset_does_not_keep_a_core():
    watchdog, threads = Watchdog(0.2), []

    def spin():
        threads.append(threading.current_thread())
        while True:
            pass

    with pytest.raises(evo.EvoError, match="stalled"):
        watchdog.run(spin)
    wait_until(lambda: not threads[0].is_alive(), 10)


def test_many_slow_resets_do_not_count_as_a_stall():
    watchdog = Watchdog(0.6)

    def reset_slowly():
        for seed in range(20):
            watchdog.calling(seed)
            time.sleep(0.05)
        return "done"

    assert watchdog.run(reset_slowly) == "done"
