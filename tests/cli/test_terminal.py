"""The terminal goes away, is full, or cannot show a name: no lost run, and no traceback."""

import json
import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import EVOLVE, python, small_flags, small_run, wait_until

import evo

CHATTY = """
import sys

def fitness(network):
    print("scoring", flush=True)
    print("still scoring", file=sys.stderr)
    return float(network([1.0])[0])
"""
FUNCTION = ["--set=inputs=1", "--set=outputs=1", "--workers=1", "--population=4", "--device=cpu"]
BRIEF = {"population": 4, "hidden": 1, "training_steps": 2, "generations": 1, "device": "cpu"}
NOT_UTF8 = os.fsdecode(b"caf\xe9")


def table(path="rows.csv"):
    rows = "".join(f"{n % 7},{'thé' if n % 7 < 3 else '茶'}\n" for n in range(40))
    Path(path).write_text("größe,y\n" + rows, encoding="utf-8")
    return path


def command(*args, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.run([*EVOLVE, *args], **pipes | options)


@pytest.fixture
def broken_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


@pytest.fixture(autouse=True)
def _buffered(monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)


@pytest.mark.parametrize("has_terminal", [False, True])
def test_a_hangup_saves_the_run(has_terminal):
    far, near = pty.openpty()
    flags = small_flags(generations=10**6, patience=10**6, checkpoint_seconds=10**6)
    history = Path("out/history.csv")
    with subprocess.Popen(
        [*EVOLVE, "run", "Pendulum-v1", "--out=out", *flags],
        stderr=near if has_terminal else subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
    ) as process:
        try:
            wait_until(lambda: history.exists() and history.read_text().count("\n") > 2, 180)
            os.close(near)
            os.close(far)
            process.send_signal(signal.SIGHUP)
            _, err = process.communicate(timeout=60)
        finally:
            process.kill()
    assert process.returncode == 130
    assert evo.load("out")
    if not has_terminal:
        assert err.endswith(b"all saved; continue with: evolve resume out\n")
        assert b"Traceback" not in err


@pytest.fixture
def on_hangup():
    before = signal.getsignal(signal.SIGHUP)
    yield lambda handler: signal.signal(signal.SIGHUP, handler)
    signal.signal(signal.SIGHUP, before)


def test_the_second_hangup_of_a_closing_terminal_lets_the_save_finish(on_hangup, monkeypatch):
    def hang_up(_):
        assert callable(signal.getsignal(signal.SIGHUP))  # or else it would end the tests
        monkeypatch.setattr(
            "evo.run.run.save_checkpoint", lambda *_: signal.raise_signal(signal.SIGHUP)
        )
        signal.raise_signal(signal.SIGHUP)

    on_hangup(signal.SIG_DFL)
    with pytest.raises(KeyboardInterrupt):
        small_run(out="out", callback=hang_up)
    assert evo.load("out")


def test_an_ignored_hangup_does_not_stop_the_run(on_hangup):
    on_hangup(signal.SIG_IGN)
    assert small_run(callback=lambda _: signal.raise_signal(signal.SIGHUP)).generations == 4


def test_evo_imports_on_a_system_without_sighup():
    python("import signal; del signal.SIGHUP; import evo.cli.main, evo.run.loop.interruption")


@pytest.mark.parametrize("how", ["closed", "unread"])
def test_the_command_finishes_when_standard_error_fails(how, broken_pipe):
    Path("own.py").write_text(CHATTY)
    options = {"stderr": broken_pipe} if how == "unread" else {"preexec_fn": lambda: os.close(2)}
    done = command("run", "own.py:fitness", *FUNCTION, "--generations=2", "--json", **options)
    assert done.returncode == 0
    assert json.loads(done.stdout)["generations"] == 2


def test_a_python_call_finishes_when_standard_error_is_closed(monkeypatch):
    with Path("log").open("w") as closed:
        monkeypatch.setattr(sys, "stderr", closed)
    assert evo.fit(table(), "y", **BRIEF).generations == 1


def test_an_error_keeps_its_status_without_standard_error(broken_pipe):
    assert command("no-such-command", stderr=broken_pipe).returncode == 2


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("args", [["eval", "out", "--json"], ["--help"]])
def test_a_full_standard_output_gives_a_one_line_error(args):
    small_run(out="out")
    with Path("/dev/full").open("w") as full:
        done = command(*args, stdout=full)
    assert done.returncode == 1
    assert done.stderr.startswith(b"error: cannot write standard output: No space left")
    assert done.stderr.count(b"\n") == 1


def test_a_broken_pipe_exits_without_a_message(broken_pipe):
    small_run(out="out")
    done = command("eval", "out", stdout=broken_pipe)
    assert (done.returncode, done.stderr) == (1, b"")


@pytest.mark.parametrize("module", ["typer", "numpy"])
@pytest.mark.parametrize("fate", ["raised", "replaced", "dropped"])
def test_ctrl_c_during_imports_exits_quietly(module, fate):
    """An extension module turns the interrupt into an ImportError, and a destructor drops it."""
    code = f"""
import runpy, signal, sys

class Dropping:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)

class Finder:
    def find_spec(self, name, *_):
        if name == {module!r}:
            sys.meta_path.remove(self)
            try:
                Dropping() if {fate == "dropped"} else signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt as error:
                raise ImportError("failed to start") if {fate == "replaced"} else error

sys.meta_path.insert(0, Finder())
sys.argv = ["evolve", "run", "Pendulum-v1", "--generations=1", "--population=4", "--device=cpu"]
runpy.run_module("evo", run_name="__main__")
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True)
    assert (done.returncode, done.stderr) == (130, b"")


def test_an_ascii_terminal_gets_escapes_but_predictions_stay_whole():
    evo.fit(table(), "y", out="out", progress=False, **BRIEF)
    evo.predict("out", "rows.csv", out="predicted.csv")
    ascii_only = os.environ | {"PYTHONIOENCODING": "ascii"}
    assert rb"gr\xf6\xdfe" in command("show", "out", env=ascii_only).stdout
    predicted = command("predict", "out", "rows.csv", env=ascii_only).stdout
    assert predicted == Path("predicted.csv").read_bytes()


@pytest.fixture
def odd_folder(monkeypatch):
    try:
        Path(NOT_UTF8).mkdir()
    except OSError:
        pytest.skip("this file system has only UTF-8 names")
    monkeypatch.chdir(NOT_UTF8)


def succeed(evolve, *commands):
    for args in commands:
        done = evolve(*args)
        assert done.status == 0, (args, done.err)


@pytest.mark.pictures
def test_every_command_takes_a_table_whose_name_is_not_utf8(evolve, odd_folder):
    rows, out = table(f"{NOT_UTF8}.csv"), NOT_UTF8
    brief = [f"--set={name}={value}" for name, value in BRIEF.items()]
    succeed(
        evolve,
        ["fit", rows, "--target=y", "--out", out, *brief],
        ["resume", out, "--generations=2"],
        ["fit", "--config", f"{out}/config.toml", "--from", out, "--json"],
        ["eval", out],
        ["predict", out, rows],
        ["show", out, "--out", f"{out}.svg"],
        ["plot", out, "--out", f"{out}.png"],
        *(["export", out, "--out", out + suffix] for suffix in (".py", ".c", ".onnx")),
    )


@pytest.mark.pictures
def test_a_sweep_takes_a_task_whose_name_is_not_utf8(evolve, odd_folder):
    Path(f"{NOT_UTF8}.py").write_text(CHATTY)
    task = [f"--grid=task={NOT_UTF8}.py:fitness", *FUNCTION, "--generations=1"]
    succeed(
        evolve,
        ["sweep", *task, "--seeds=1", "--out", NOT_UTF8],
        ["eval", f"{NOT_UTF8}/task=caf%E9.py%3Afitness,seed=0", "--workers=1"],
    )
