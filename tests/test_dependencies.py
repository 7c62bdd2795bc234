"""What pyproject.toml declares. `make test-lowest` runs all the tests on its floors."""

import pytest
from helpers import requirements


@pytest.mark.parametrize(
    ("extra", "name"), [(None, "numba"), ("cuda12", "numba-cuda"), ("cuda13", "numba-cuda")]
)
def test_a_library_whose_internals_are_used_has_a_ceiling(extra, name):
    (declared,) = (each for each in requirements(extra) if each.name == name)
    assert {bound.operator for bound in declared.specifier} == {">=", "<"}


@pytest.mark.parametrize(
    ("python", "machine", "expected"),
    [
        ("3.13", "x86_64", "box2d"),
        ("3.13", "arm64", "box2d"),
        ("3.13", "aarch64", "box2d-py"),
        ("3.14", "x86_64", "box2d-py"),
    ],
)
def test_box2d_is_built_from_source_where_it_has_no_wheel(python, machine, expected):
    platform = {"python_version": python, "platform_machine": machine}
    chosen = [r.name for r in requirements("box2d") if r.marker and r.marker.evaluate(platform)]
    assert chosen == [expected]
