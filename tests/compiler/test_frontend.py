"""The compiler against Python itself."""

import random as pythons_random
import time

import numpy as np
import pytest
from compiled_programs import Compiled, leaves
from game_programs import PROGRAMS, TABLE

from evo.compiler.frontend.random import Random, key_of, seeded
from evo.compiler.program import Refusal
from evo.kernels import draws
from evo.kernels.cpu.lanes import WIDEST


def cases(count=32):
    found = []
    for generator in map(np.random.default_rng, range(count)):
        a, v = generator.integers(4, size=(4, 5)), generator.normal(size=6).astype(np.float32)
        i, j = generator.integers(4, size=2).tolist()
        found.append(
            (
                a,
                v.astype(float),
                i,
                j,
                Random(np.array([*key_of(*generator.integers(2**20, size=2).tolist()), 0])),
            )
        )
    return found


def compiled(function, is_precise=False):
    return Compiled(function, cases(1)[0], is_precise)


@pytest.mark.parametrize("is_precise", [False, True], ids=["float32", "float64"])
@pytest.mark.parametrize("function", PROGRAMS, ids=lambda function: function.__name__)
def test_machine_code_of_any_width_does_what_python_does(function, is_precise):
    program = compiled(function, is_precise)
    alone, together = (program(cases(), width) for width in (1, WIDEST))
    tolerance = 1e-12 if is_precise and "draws" not in function.__name__ else 1e-5
    for case, own, other in zip(cases(), alone, together, strict=True):
        expected = np.concatenate(list(map(np.ravel, leaves(function(*case)))))
        np.testing.assert_allclose(own, expected, rtol=10 * tolerance, atol=tolerance)
        np.testing.assert_array_equal(own, other)


def past_the_end(a, v, i, j, random):
    a[i, 5 + j] = 1


def before_the_start(a, v, i, j, random):
    return v[-7 - i]


def past_a_slice(a, v, i, j, random):
    return v[i : i + 1][1]


def past_a_tuple(a, v, i, j, random):
    return (1, 2)[i + 2]


def listed_index(a, v, i, j, random):
    v[[0, 6 + i]] = 1


def nan_index(a, v, i, j, random):
    v[int(v[0] * np.nan)] = 1


def zero_divisor(a, v, i, j, random):
    return 1 // (i - i)


def too_large(a, v, i, j, random):
    a[0, 0] = 2**31 + i


def nothing_to_choose(a, v, i, j, random):
    return random.choice(np.flatnonzero(a > 9))


def endless_list(a, v, i, j, random):
    while stack := [1] + [i] * (2000 + j):
        stack.pop()


def mismatched(a, v, i, j, random):
    return (v[: i + 2] + v[: i + 3]).sum()


def none_for_a_number(a, v, i, j, random):
    return (None if i >= 0 else 1) + 1


def raising(a, v, i, j, random):
    raise ValueError("no such move")


@pytest.mark.parametrize(
    ("function", "message"),
    [
        *((f, "index is out of range") for f in (past_the_end, before_the_start, past_a_slice)),
        *((f, "index is out of range") for f in (past_a_tuple, listed_index)),
        (nan_index, "NaN or infinity was converted to an integer"),
        (zero_divisor, "division by zero"),
        (too_large, "is not from -2,147,483,648 to 2,147,483,647"),
        (nothing_to_choose, "nothing to choose from"),
        (endless_list, "grew past 1,024"),
        (mismatched, "shapes of two arrays"),
        (none_for_a_number, "None cannot be used"),
        (raising, "no such move"),
    ],
)
def test_a_fault_names_its_cause_and_line(function, message):
    program = compiled(function)
    for fault in program(cases(5), 1) + program(cases(5), WIDEST):
        assert message in fault.message
        assert fault.place == (__file__, function.__code__.co_firstlineno + 1)


def sleeping(a, v, i, j, random):
    time.sleep(i)


def unseeded(a, v, i, j, random):
    return pythons_random.random()


def unknown_draw(a, v, i, j, random):
    return random.randint(1, 6)


def text_from_a_number(a, v, i, j, random):
    return len(f"{i}")


def changing_a_constant(a, v, i, j, random):
    TABLE[0, 0] = i


def recursive(a, v, i, j, random):
    return recursive(a, v, i - 1, j, random) if i else 0


def unknown_function(a, v, i, j, random):
    return np.fft.rfft(v)


def unknown_argument(a, v, i, j, random):
    return a.sum(where=a > 1)


def float_index(a, v, i, j, random):
    return v[i / 2]


def setting_a_field(a, v, i, j, random):
    random.words = 1


@pytest.mark.parametrize(
    ("function", "remedy"),
    [
        (sleeping, "time.sleep is not compiled"),
        (unseeded, "give step a third argument"),
        (unknown_draw, "it has random, uniform, normal"),
        (text_from_a_number, "use numbers"),
        (changing_a_constant, "copy it, or keep it in the state"),
        (recursive, "write a loop"),
        (unknown_function, "rfft is compiled for constants only; write a loop"),
        (unknown_argument, "where"),
        (float_index, "// to divide"),
        (setting_a_field, "_replace"),
    ],
)
def test_a_refusal_says_what_to_write_instead(function, remedy):
    with pytest.raises(Refusal, match=remedy):
        compiled(function)


def test_draws_equal_the_kernel_draws_that_stored_scores_depend_on():
    for seed, stream, limit in np.random.default_rng(0).integers(2**24, size=(50, 3)).tolist():
        random, key = Random(np.array([*key_of(seed, stream), 0])), np.uint64(seed)
        assert random.random() == draws.uniform(key, stream, 0)
        assert random.integers(127 * limit) == draws.below(key, stream, 1, 127 * limit)
        assert random.normal() == pytest.approx(draws.normal(key, stream, 2), abs=1e-5)
        assert random.random() == draws.uniform(key, stream, 4)


def test_draws_have_their_distributions():
    random = Random(np.array([5, 7, 0]))
    assert np.bincount(random.integers(1, 4, 3000))[1:] == pytest.approx([1000] * 3, abs=90)
    assert np.mean([random.choice(2, p=[0.9, 0.1]) for _ in range(2000)]) == pytest.approx(
        0.1, abs=0.02
    )
    assert random.normal(3, 2, 2000).std() == pytest.approx(2, abs=0.1)
    assert len({tuple(random.permutation(3)) for _ in range(100)}) == 6
    assert sorted(random.choice(5, 5, replace=False)) == [0, 1, 2, 3, 4]


def test_an_episodes_first_draw_is_random():
    assert len({seeded(np.random.default_rng(seed)).random() for seed in range(20)}) == 20
