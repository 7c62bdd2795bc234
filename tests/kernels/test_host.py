from pathlib import Path

import pytest

from evo.kernels.host import available_cores

VERSION_1 = {"cpu/job/cpu.cfs_period_us": "100000", "cpu/job/cpu.cfs_quota_us": "300000"}


@pytest.mark.parametrize(
    ("membership", "files", "cores"),
    [
        ("0::/", {"cpu.max": "200000 100000"}, 2),
        ("0::/", {"cpu.max": "25000 10000"}, 3),
        ("0::/", {"cpu.max": "1000 100000"}, 1),
        ("0::/", {"cpu.max": "9900000 100000"}, 64),
        ("0::/", {"cpu.max": "max 100000"}, 64),
        ("0::/job/step", {"job/step/cpu.max": "max 100000", "job/cpu.max": "400000 100000"}, 4),
        ("0::/job", {"other/cpu.max": "100000 100000"}, 64),
        ("2:cpu,cpuacct:/job/step", VERSION_1, 3),
        ("2:cpuset:/job", VERSION_1, 64),
        ("2:cpu:/job", VERSION_1 | {"cpu/job/cpu.cfs_quota_us": "-1"}, 64),
    ],
)
def test_a_control_groups_quota_limits_the_cores(monkeypatch, membership, files, cores):
    for name, content in (files | {"membership": membership}).items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(f"{content}\n")
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr("evo.kernels.host.MEMBERSHIP", Path("membership"))
    monkeypatch.setattr("evo.kernels.host.CONTROL_GROUPS", Path())
    assert available_cores() == cores
