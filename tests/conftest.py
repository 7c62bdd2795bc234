import sys
from types import SimpleNamespace

import pytest

from evo.cli.main import main
from evo.kernels.cpu.device import Cpu


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def device():
    return Cpu()


@pytest.fixture
def evolve(monkeypatch, capsys):
    """Run the evolve command in this process."""

    def run(*args):
        monkeypatch.setattr(sys, "argv", ["evolve", *map(str, args)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(status=stopped.value.code or 0, out=out, err=err)

    return run
