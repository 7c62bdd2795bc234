import numpy as np
import pytest
import references
from numba import njit

from evo.kernels import draws, maths
from evo.kernels.scalar import FLAGS, register_scalars

register_scalars()


def compiled(function, values):
    @njit(**FLAGS)
    def over(values):
        return np.array([function(value) for value in values])

    return over(values.astype(np.float32))


@pytest.mark.parametrize(("name", "reach"), [("tanh", 20), ("sin", 1e4), ("cos", 1e4)])
def test_approximations_are_within_a_millionth(name, reach):
    values = np.r_[np.linspace(-reach, reach, 500_001), np.linspace(-7, 7, 500_001)]
    values = values.astype(np.float32).astype(float)
    error = compiled(getattr(maths, name), values) - getattr(np, name)(values)
    assert np.abs(error).max() < 1e-6


def test_log_is_accurate_for_every_uniform_draw():
    values = np.r_[1:4096, 2**24 - 4096 : 2**24 + 1, 4096 : 2**24 : 997] / 2**24
    np.testing.assert_allclose(compiled(maths.log, values), np.log(values), rtol=1e-6)


def test_tanh_is_finite_whatever_it_is_given():
    assert np.isfinite(compiled(maths.tanh, np.array([np.nan, np.inf, -np.inf, 3e38]))).all()


@pytest.fixture(scope="module")
def normals():
    @njit(**FLAGS)
    def table(key):
        return np.array([[draws.normal(key, g, 4 * i) for i in range(1000)] for g in range(1000)])

    return lambda *name: table(draws.stream(*name))


def test_normal_draws_are_normal(normals):
    sample = normals(0, "test").astype(float)
    moments = [np.mean(sample**power) for power in (1, 2, 3, 4)]
    np.testing.assert_allclose(moments, [0, 1, 0, 3], atol=0.03)
    assert np.mean(np.abs(sample) > 3) == pytest.approx(0.0027, abs=0.0003)
    expected = references.normal(
        draws.stream(0, "test"), np.arange(1000)[:, None], 4 * np.arange(1000)
    )
    np.testing.assert_allclose(sample, expected, atol=1e-5)


def test_draws_are_unrelated_along_every_counter(normals):
    base = normals(0, "test", 0)
    neighbours = [np.roll(base, 1, axis) for axis in (0, 1)]
    others = [normals(1, "test", 0), normals(0, "other", 0), normals(0, "test", 1), base.T]
    for other in neighbours + others:
        assert abs(np.mean(base * other)) < 0.005
