"""The CUDA C of a program, built for the host, against its LLVM code."""

import numpy as np
import pytest
import random_programs
from compiled_programs import Compiled, module_of
from game_programs import PROGRAMS

from evo.compiler import cuda_c
from evo.compiler.frontend.context import Fault
from evo.compiler.frontend.random import Random
from evo.compiler.ir import Space
from evo.kernels.cuda.text import constants

KERNEL = """
extern "C" __global__ void run_cases(int *memories, const int *tables) {
    int fixed[FIXED], memory[MEMORY * MEMORY_STRIDE], *own = memories + blockIdx.x * MEMORY;
    each_kept(fixed, memory, [=](int n, int &word) { word = own[n]; });
    run(fixed, memory, nullptr, tables, nullptr, nullptr, nullptr);
    each_kept(fixed, memory, [=](int n, int &word) { own[n] = word; });
}
"""
PRECISIONS = pytest.mark.parametrize("is_precise", [False, True], ids=["float32", "float64"])


@pytest.fixture
def assert_agrees(cuda_libraries):
    from strict_cupy import DeviceArray, RawKernel, assembled

    def check(function, cases, is_precise):
        program = Compiled(function, cases()[0], is_precise)
        memories, size = program.memories(cases()), program.sizes[Space.MEMORY]
        module = cuda_c.Module(program.functions, range(size))
        sizes = constants(FIXED=len(module.fixed) + 1, MEMORY=size, MEMORY_STRIDE=2)
        source, arrays = sizes + module.text + KERNEL, map(DeviceArray, (memories, program.tables))
        RawKernel(source, "run_cases")((len(memories),), (1,), tuple(arrays))
        for found, expected in zip(map(program.read, memories), program(cases(), 1), strict=True):
            if isinstance(found, Fault) or isinstance(expected, Fault):
                assert found is expected
            else:
                np.testing.assert_array_equal(found, expected)
        assembled(source, "sm_75")

    return check


def cases_of(arguments):
    """Return a maker of fresh cases, since a program may change its arguments."""
    return lambda: [(*arguments(n), Random(np.array([n, 7, 0]))) for n in range(16)]


def game_arguments(seed):
    random = np.random.default_rng(seed)
    return random.integers(4, size=(4, 5)), random.normal(size=6), seed % 4, seed // 4


@PRECISIONS
@pytest.mark.parametrize("function", PROGRAMS, ids=lambda function: function.__name__)
def test_cuda_c_and_llvm_give_the_same_bits_for_a_games_program(
    assert_agrees, function, is_precise
):
    assert_agrees(function, cases_of(game_arguments), is_precise)


@PRECISIONS
@pytest.mark.parametrize("seed", range(6))
def test_cuda_c_and_llvm_give_the_same_bits_for_a_random_program(assert_agrees, seed, is_precise):
    function = module_of(random_programs.source_of(seed), f"random-{seed}.py")["program"]
    assert_agrees(function, cases_of(random_programs.arguments), is_precise)


def extremes(a, v, i, j, random):
    mixed = ((i - 7) * 1103515245 ^ -j << 33) >> 3
    return mixed % 1009, v[0] * np.inf, v[1] + np.nan, v[2] * -0.0, int(v[3] * 1e30 ** (j // 3))


@PRECISIONS
def test_cuda_c_and_llvm_agree_on_overflow_infinity_and_nan(assert_agrees, is_precise):
    assert_agrees(extremes, cases_of(game_arguments), is_precise)
