"""Calls from Python into a kernel's machine code."""

import pickle
from typing import NamedTuple

import numpy as np
import psutil
import pytest

from evo.kernels.cpu.launching import Kernel
from evo.kernels.cpu.source.vectors import zeros


class Terms(NamedTuple):
    factor: float
    others: tuple


@pytest.fixture
def kernel_of(monkeypatch):
    """Make a kernel of a test's own function, in a cache of its own."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", "cache")

    def make(function):
        monkeypatch.setattr("evo.kernels.cpu.launching.resolve_name", lambda _: function)
        return Kernel(function.__name__)

    return make


def combine(given, terms, out):
    offset, is_negated = terms.others
    for row in range(given.shape[0]):
        for column in range(given.shape[1]):
            total = given[row, column] * terms.factor + offset
            out[row, column] = -total if is_negated else total
    return -given.size


def test_a_kernel_follows_each_change_in_the_types_of_its_arguments(kernel_of):
    kernel, numbers = kernel_of(combine), np.arange(12, dtype=np.float32).reshape(3, 4)
    read_only = np.broadcast_to(numbers[0], (3, 4))
    arrays = [numbers, numbers.T, read_only, pickle.loads(pickle.dumps(numbers)), numbers[::-1]]
    cases = [(array, Terms(0.5, (-3, True))) for array in [*arrays, numbers.astype(np.int32)]]
    cases += [(numbers, Terms(np.float32(2), (np.uint64(2**63 + 2**40), np.False_)))]
    for given, terms in cases * 2:
        out = np.zeros(given.shape)
        assert kernel(given, terms, out) == -12
        expected = given.astype(float) * terms.factor + float(terms.others[0])
        np.testing.assert_array_equal(out, -expected if terms.others[1] else expected)


def test_an_array_in_the_other_byte_order_is_refused_and_not_misread(kernel_of):
    kernel, terms = kernel_of(combine), Terms(1.0, (0, False))
    kernel(np.ones((1, 1), np.float32), terms, np.zeros((1, 1)))
    with pytest.raises(Exception, match="Unsupported array dtype"):
        kernel(np.ones((1, 1), np.dtype(np.float32).newbyteorder()), terms, np.zeros((1, 1)))


def allocate(count):
    own = zeros(count, np.int64)
    own[-1] = 7
    return own[0] + own[-1] + np.int64(own.ctypes.data) % 64


def test_a_kernel_allocates_aligned_memory_frees_it_and_reports_a_lack(kernel_of):
    kernel = kernel_of(allocate)
    assert kernel(2) == 7
    before = psutil.Process().memory_info().rss
    assert {kernel(2**19) for _ in range(100)} == {7}  # 400 MiB, if none were freed
    assert psutil.Process().memory_info().rss - before < 2**26
    with pytest.raises(MemoryError):
        kernel(2**57)
