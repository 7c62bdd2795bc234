"""The stand-ins draw the same in Python and compiled, and as the real generators do."""

import random

import numpy as np
import pytest
from compiled_programs import Compiled, leaves, module_of

from evo.compiler.frontend import generators
from evo.compiler.frontend.context import Fault
from evo.compiler.frontend.random import key_of

SHARED = """uniform(); uniform(-1, [1, 2], (3, 2)); normal(x, 2); normal([0, 5], [[1], [2]])
lognormal(0.5, 0.3); exponential(x); laplace(1, x); logistic(1, 2); gumbel(1, 2); weibull(x)
rayleigh(2); pareto(3); power(3); standard_cauchy(); standard_t(4); triangular(0, 1, x)
gamma(0.3, 2); gamma(x); gamma(5000); beta(0.2, 0.4); beta(x, 5); standard_gamma(2); random()
standard_normal(2); standard_exponential(); random((2, 1)); poisson(x); poisson([0, 0.1, 10, 37.5])
poisson(1e5); binomial(n, 0.3); binomial([0, 20, 100, 10**5], [1, 0.5, 0.85, 0.3]); geometric(0.2)
negative_binomial(3, 0.4); hypergeometric(5, 7, n); dirichlet([0.5, 1, x]); dirichlet([1, 2], 2)
multinomial(50, [0.2, 0.5, 0.3, 0]); multivariate_normal([0, 1], [[2, 1], [1, 1]]); choice(n)
choice([1, 2.5, 4]); choice(3, p=[0.2, 0, 0.8]); choice(5, 3, False); choice([3, 4], (2, 2))
choice([5, 6, 7], 2, replace=False, p=[0.1, 0.2, 0.7]); permutation(4)
chisquare(3); permutation([[1, 2], [3, 4]])"""
CALLS = {
    "NumpyGenerator": """integers(n); integers(-2, 2, endpoint=True); integers([1, 5], [3, 9])
    integers(9, size=2, dtype=np.uint8); integers(5, dtype='int32'); integers(2**40) % 1000
    random(2, np.float32); choice([(0, 1), (1, 0), (2, 2)]); integers(2, dtype=bool)
    choice([[1, 2, 3], [4, 5, 6]], 2, axis=1); choice(np.arange(8).reshape(4, 2), n - 1, False)""",
    "NumpyLegacy": """rand(); rand(2, 1); randn(); randn(2); random_sample(2); randint(n)
    randint(1, [3, 9], (2, 2)); randint(5, dtype=np.int8); choice(range(2, 9))""",
    "PythonRandom": """random(); uniform(1, x); randint(1, n); randrange(n); randrange(9, 0, -2)
    choice([(1, 2), (3, 4)]); choices([1, 2, 3], [1, 0, x], k=2); choices([4, 5], k=n)
    choices([1, 2, 3], cum_weights=[1, 2, 6]); sample(range(10**6), 2); sample([1, 2, 3, 4, 5], n)
    gauss(1, x); normalvariate(0, 1); expovariate(x); triangular(); triangular(1, 5, x)
    betavariate(2, x); gammavariate(x, 2); lognormvariate(0, 0.5); getrandbits(5); getrandbits(45)
    paretovariate(3); weibullvariate(2, x)""",
}
REAL = {
    "NumpyGenerator": np.random.default_rng,
    "NumpyLegacy": np.random.RandomState,
    "PythonRandom": random.Random,
}


def groups(name, text):
    calls = [call.strip() for line in text.splitlines() for call in line.split(";")]
    return [(name, calls[start : start + 12]) for start in range(0, len(calls), 12)]


GROUPS = groups("NumpyGenerator", SHARED) + [g for each in CALLS.items() for g in groups(*each)]


def words_of(seed):
    return np.array([*key_of(seed, 7), 0])


def function_of(name, *lines, **names):
    source = f"def play(words, x, n):\n    g = generators.{name}(words)\n    " + "\n    ".join(
        lines
    )
    module = module_of(source, f"generators-{abs(hash(source))}.py")
    module |= {"np": np, "generators": generators, **names}
    return module["play"]


def in_a_row(result):
    return np.concatenate([np.ravel(leaf) for leaf in leaves(result)], dtype=float)


def assert_compiles_alike(play, is_precise=False):
    cases = [(words_of(seed), 2.5, 4) for seed in range(32)]
    for found, case in zip(Compiled(play, cases[0], is_precise)(cases), cases, strict=True):
        tolerance = 1e-6 if is_precise else 2e-4
        np.testing.assert_allclose(found, in_a_row(play(*case)), rtol=tolerance, atol=2e-5)


@pytest.mark.parametrize(("name", "calls"), GROUPS)
def test_compiled_draws_equal_pythons(name, calls):
    play = function_of(name, f"return {', '.join(f'g.{call}' for call in calls)}, words[2]")
    assert_compiles_alike(play, is_precise=name == "PythonRandom" and len(calls) < 12)


@pytest.mark.parametrize(("name", "calls"), GROUPS)
def test_types_and_distributions_match_the_real_generators(name, calls):
    count = 1500
    for call in calls:
        code, samples = compile(f"g.{call}", call, "eval"), []
        for generator in getattr(generators, name)(words_of(1)), REAL[name](1):
            names = {"g": generator, "np": np, "x": 2.5, "n": 4}
            samples.append([eval(code, names) for _ in range(count)])
        (own, *_), (real, *_) = samples
        assert (type(own), np.shape(own)) == (type(real), np.shape(real)), call
        assert np.asarray(own).dtype == np.asarray(real).dtype, call
        columns = [np.sort(np.reshape(each, (count, -1)), axis=0).T for each in samples]
        for first, second in zip(*columns, strict=True):
            both = np.concatenate([first, second])
            gaps = np.searchsorted(first, both, "right") - np.searchsorted(second, both, "right")
            assert np.abs(gaps).max() < 2.3 * (2 * count) ** 0.5, call  # Kolmogorov and Smirnov


@pytest.mark.parametrize(
    ("event", "chance"),
    [
        ("g.choice(2, p=[1 - 2e-5, 2e-5])", 2e-5),
        ("g.binomial(1, 2e-5)", 2e-5),
        ("g.poisson(12.5) == 3", 12.5**3 / 6 * np.exp(-12.5)),
        ("g.poisson(1e6) > 1e6 + 2000", 0.022732),
        ("g.binomial(30, 0.5) == 8", 5852925 / 2**30),
        ("g.gamma(2.0) > 6", 7 * np.exp(-6)),
    ],
)
def test_rare_events_occur_with_their_true_probabilities(event, chance):
    play = function_of("NumpyGenerator", f"return sum(int({event}) for _ in range(200_000))")
    cases = [(words_of(seed), 0.0, 0) for seed in range(32)]
    expected = chance * 200_000 * len(cases)
    assert abs(np.sum(Compiled(play, cases[0])(cases)) - expected) < 4 * expected**0.5


@pytest.mark.parametrize("name", REAL)
def test_shuffles_keep_their_items(name):
    lines = (
        "items, row = [(1, 2), (3, 4), (5, n)], np.arange(6)",
        "g.shuffle(items); g.shuffle(row)",
    )
    grid = "grid = row.reshape(3, 2).copy()" + "; g.shuffle(grid)" * (name != "PythonRandom")
    assert_compiles_alike(play := function_of(name, *lines, grid, "return items, row, grid"))
    results = [play(words_of(seed), 0.0, 6) for seed in range(60)]
    assert len({tuple(items) for items, _, _ in results}) == 6
    assert all(sorted(grid.ravel()) == list(range(6)) for _, _, grid in results)


def test_numpy_chooses_among_items_that_are_not_numbers():
    generator = generators.NumpyLegacy(words_of(0))
    assert generator.choice(["left", "right"], p=[0, 1]) == "right"
    assert sorted(generator.choice(["a", "b"], 2, replace=False)) == ["a", "b"]


@pytest.mark.parametrize(
    "call", ["integers(n, n)", "choice(2, p=[x, 1])", "choice(3, n, False)", "normal(0, -x)"]
)
def test_bad_arguments_fail_in_python_and_in_compiled_code(call):
    play, case = function_of("NumpyGenerator", f"return g.{call}"), (words_of(0), 2.5, 4)
    assert isinstance(Compiled(play, case)([case])[0], Fault)
    with pytest.raises(ValueError):
        play(*case)
