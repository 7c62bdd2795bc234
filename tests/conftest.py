import os
import pickle
import sys
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import pytest
from threadpoolctl import threadpool_limits

from evo.cli.main import main
from evo.kernels.choose import choose_device
from evo.kernels.cpu.device import Cpu
from evo.run.loop.warm_up import WarmUp
from evo.tasks.parallel import module_state
from evo.tasks.parallel.workers import InProcess


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True, scope="session")
def _one_blas_thread():
    """The tests run on every core already, and BLAS's threads spin while they wait for one."""
    with threadpool_limits(1):
        yield


def pytest_addoption(parser):
    parser.addoption("--gpu", action="store_true", help="use a real GPU, not the simulated one")


@pytest.fixture
def needs(request):
    """Skip where an extra is not installed, but never in CI or in a GPU check."""

    def check(module):
        if not (find_spec(module) or os.environ.get("CI") or request.config.getoption("--gpu")):
            pytest.skip(f"{module} is not installed")

    return check


@pytest.fixture
def cuda_libraries(needs):
    """CuPy and numba-cuda, which need no GPU to import."""
    needs("cupy")
    return import_module("evo.kernels.cuda.libraries")


@pytest.fixture
def simulator(cuda_libraries, monkeypatch):
    return import_module("simulated_gpu").install(monkeypatch)


@pytest.fixture
def gpu(request):
    if not request.config.getoption("--gpu"):
        request.getfixturevalue("simulator")
    return choose_device("cuda")


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    return Cpu() if request.param == "cpu" else request.getfixturevalue("gpu")


@pytest.fixture
def evolve(monkeypatch, capsys):
    """Run the evolve command in this process. Neither slowness nor compiling adds lines."""
    monkeypatch.setattr("evo.report.progress._SECONDS_BETWEEN_LOG_LINES", 600)
    monkeypatch.setattr("evo.report.progress.Progress.compiling", lambda _: None)

    def run(*args):
        monkeypatch.setattr(sys, "argv", ["evolve", *map(str, args)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(status=stopped.value.code or 0, out=out, err=err)

    return run


@pytest.fixture(autouse=True)
def _no_pictures(request, monkeypatch):
    """A picture takes longer than a small run, so only tests marked `pictures` get one."""
    if not request.node.get_closest_marker("pictures"):
        monkeypatch.setattr("evo.api.evolving.plot", lambda run: None)


@pytest.fixture
def no_workers(monkeypatch):
    """Starting a process takes far longer than a small run."""
    monkeypatch.setattr(
        "evo.tasks.parallel.workers.Workers",
        lambda scorer, *rest: InProcess(pickle.loads(scorer), rest[-1]),
    )


@pytest.fixture
def no_compiled_checks(monkeypatch):
    """Skip the comparisons of compiled code with its Python, which outlast a small search."""
    monkeypatch.setattr("evo.run.checking._compared", lambda *_: None)


@pytest.fixture
def search_only(no_compiled_checks, monkeypatch):
    """Skip those comparisons and the baselines, which also play in Python."""
    monkeypatch.setattr("evo.run.loop.episodic.EpisodeJudge.baselines", lambda *_: {})


@pytest.fixture
def short_trials(monkeypatch):
    """Judge whether a game's players are a team from fewer random moves than a user's run does."""
    monkeypatch.setattr("evo.tasks.games.teams._FEWEST_MOVES", 500)
    monkeypatch.setattr("evo.tasks.games.teams._MOST_MOVES", 8000)


@pytest.fixture
def short_warm_up(monkeypatch):
    """Measure the scaling on two episodes in place of 64, which take long if episodes are long."""
    measure = WarmUp.measure

    def briefly(self, *given):
        return measure(replace(self, networks=self.networks.take(slice(2)), episodes=1), *given)

    monkeypatch.setattr(WarmUp, "measure", briefly)


@pytest.fixture(autouse=True)
def _without_other_tests_modules(request, monkeypatch):
    """Workers are sent the values in a user's modules, and every test file would count as one."""
    usual, here = module_state._own_modules, str(Path(__file__).parent)

    def is_kept(name, module):
        is_test_file = name.startswith("test_") and module.__file__.startswith(here)
        return module is request.module or not is_test_file

    monkeypatch.setattr(module_state, "_own_modules", lambda: (m for m in usual() if is_kept(*m)))
