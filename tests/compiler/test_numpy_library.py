"""NumPy's functions give NumPy's values, shapes and dtypes, on arrays known only at run time."""

import math
import warnings

import numpy as np
import pytest
from compiled_programs import Compiled, leaves, module_of

from evo.compiler.frontend import numpy_library
from evo.compiler.frontend.arrays import dtype_of, shape_of
from evo.compiler.frontend.context import Fault
from evo.compiler.frontend.random import compiled_as
from evo.compiler.program import Refusal

# v: 5 floats. f: 5 of float32. w: floats with NaN and infinities. k: 6 integers from 0 to 4.
# m: 3 by 3 floats. g: 4 by 10 integers. long: 150 of float32. x: a float. i: 0, 1 or 2.
EXPRESSIONS = {
    "making": """np.linspace(x, 3, 5); np.linspace(0, x, 4, endpoint=False); np.linspace(v, 1, 3)
        np.linspace(f[0], 9, i + 1); np.linspace(-x, 20, 4, dtype=int); np.arange(i, 7)
        np.arange(9, i, -2); np.arange(i, 4, 0.5); np.arange(2, 5, dtype=np.int8); np.eye(3)[i]
        np.identity(3, int)[k % 3]; np.eye(3, 4, i); np.tril(m); np.triu(g, i); np.meshgrid(v, k)
        np.meshgrid(v, k, indexing='ij'); np.array(v, ndmin=2); np.array(k, float, copy=True)
        v.astype(np.float32, copy=False); np.ascontiguousarray(m.T); np.size(g); np.size(g, 1)""",
    "views": """np.squeeze(m[None, :, :1]); v[:1].squeeze(); m[None].squeeze(0); np.atleast_1d(x)
        np.expand_dims(m, (0, -1)); np.atleast_2d(v); g.swapaxes(0, 1); np.flip(g, (0, 1))
        np.split(k, 3); np.split(g, [2, 5], axis=1); np.array_split(v, 3); np.hsplit(g, 2)
        np.vsplit(g, 2); np.split(v, [i]); np.broadcast_to(v, (2, 5))""",
    "joining": """np.column_stack([v, f]); np.column_stack((m, v[:3])); np.tile(v, 2)
        np.tile(m, (2, 1, 2)); np.tile(x, 3); np.repeat(k, 2); m.repeat(2, axis=1); np.repeat(x, 3)
        np.repeat(m, [1, 0, 2], 0); np.append(m, [v[:3]], axis=0); np.concatenate([[x], v, [i, 2]])
        np.hstack([x, f, i]); np.tile(v[:i], 2); np.repeat(v[:i], 2)""",
    "padding": """np.pad(v, (1, 2)); np.pad(m, ((0, 1), (2, 0)), constant_values=x)
        np.pad(k, 2, 'wrap')
        np.pad(m, (1, 2), 'constant', constant_values=(7, 8)); np.pad(m, 1, mode='edge')
        np.pad(v, (3, 0), 'reflect'); np.pad(v[:i], (0, 2)); np.roll(g, 1, 0); np.roll(g, -3, 1)
        np.roll(g, i, 1); np.roll(g, (i, 2), (0, 1)); np.roll(g, 7); np.roll(v, 0)
        np.roll(v[:i], 1)""",
    "taking": """np.take(v, k); g.take(i, 1); np.take(m, [0, 8]); v.take(k + 3, mode='wrap')
        np.take(v, k + 2, mode='clip'); np.delete(v, i); np.delete(m, -1, 1); np.delete(k, [0, 2])
        np.delete(v, k[:2]); np.delete(v, v > 0); np.insert(v, i, x); np.insert(k, -1, [7, 8])
        np.insert(m, i, v[:3], axis=1); np.insert(m, 3, 0, axis=0); np.unravel_index(k[0], (2, 3))
        np.unravel_index(k, m.shape); np.ravel_multi_index((i, k), (3, 5))
        np.ravel_multi_index((i, 9), (3, 5), mode='clip')""",
    "elementwise": """np.isclose(v, v + 1e-3 * k[:5]); np.isclose(w, w); np.isclose(x, 1, atol=1)
        np.isclose(w, w, equal_nan=True); np.allclose(v, f); np.nan_to_num(w, posinf=9, neginf=x)
        np.nan_to_num(w.astype(np.float32), nan=2); np.select([v > 1, v > 0], [v, 2], -1)
        np.select([k > 2], [k]); np.heaviside(k - 2, 0.5); np.heaviside(f, 0); np.fmax(w, v)
        np.fmin(w, 0); np.fmod(k - 2, 2); np.fmod(v, 0.75); np.remainder(v, 2); np.divmod(k, 3)
        np.around(v, 1); np.fix(v); np.logaddexp(v, f); np.reciprocal(f); np.signbit(v)
        np.float_power(k, 2); np.isposinf(w); v.clip(max=x)
        np.add(k, 1, dtype=float); np.divide(v, k[:5], out=np.zeros(5), where=k[:5] > 0)
        math.isclose(x, 1, abs_tol=1); math.isclose(w[1], x); math.dist(v, f * 2); math.prod(k)
        math.prod((i, 2, x))""",
    "reductions": """g.sum(1, keepdims=True); g.sum((0, 1)); g.reshape(2, 2, 10).max((0, 2))
        np.mean(g, keepdims=True); np.sum(k, dtype=np.float32); k.sum(dtype=np.int8); f.mean()
        np.std(m, 0, ddof=1); f.var(ddof=1); np.argmax(g, 1, keepdims=True); np.any(g > 3, (0,))
        np.max(v[:i], initial=-9); np.count_nonzero(g, axis=0); np.prod(m, 1); np.ptp(m, 0)
        np.nansum(w[:1]); np.nanmean(np.where(v > -1, v, np.nan)); np.nanmax(w); np.nanmin(w[:2])
        np.nanstd(np.append(f, np.float32(np.nan))); np.average(v); np.average(k, weights=k + 1)
        np.average(m, 1, [1, 2, 3]); np.cumprod(k); m.cumprod(0); np.cumsum(k, dtype=float)
        np.maximum.accumulate(v); np.minimum.accumulate(g, 1); np.add.reduce(g); np.diff(v)
        np.logical_and.reduce([v > 0, v < 1]); np.diff(g, 2, 0); np.diff(k > 1); np.diff(v[:i])
        np.diff(m, prepend=x); np.diff(k, append=[1, 2])""",
    "sorting": """np.sort(long); np.argsort(g.ravel(), kind='stable'); np.sort(g, None); np.sort(w)
        np.sort(np.tile(w, 8)); np.argsort(long[: 45 * i], stable=True); np.sort(g, 0); np.median(v)
        np.median(k); np.median(long); np.median(g, 1); np.median(w); np.median(v[: i + 1])
        np.percentile(f, 30); np.percentile(k, [0, 25, 100]); np.quantile(m, 0.9, axis=0)
        np.quantile(g, [0.1, 0.5], 1, keepdims=True); np.quantile(v, i / 2)""",
    "searching": """np.searchsorted([0, 1, 2], x); np.sort(k).searchsorted(k, side='right')
        np.searchsorted(np.sort(long), w); np.digitize(v, [-1, 0, 1]); np.digitize(k, [3, 1], True)
        np.digitize(x, np.sort(v)); np.interp(v, [-1, 0, 2], [5, 1, 2]); np.interp(w, np.sort(v), f)
        np.interp(k, [1, 3], [0, x], left=-1, right=9); np.bincount(k); np.bincount(k[:5], v, 7)
        np.isin(g, [1, 3]); np.isin(i, k, invert=True); np.unique(k, return_counts=True)
        np.setdiff1d(np.arange(6), k); np.intersect1d(k, [1, 2]); np.union1d(k, [9])""",
    "algebra": """np.linalg.norm(v, 1); np.linalg.norm(f, ord=np.inf); np.linalg.norm(k, 2)
        np.linalg.norm(m, axis=1, keepdims=True); np.linalg.norm(m, 1); np.linalg.norm(m, 'fro')
        np.linalg.norm(m, np.inf); np.linalg.norm(v, 3); np.linalg.norm(g, 0, 1); np.inner(v, f)
        np.inner(m, m); np.vdot(m, m); np.cross(v[:2], f[2:4]); np.cross(m, v[:3]); np.linalg.det(m)
        np.cross(v[:2], k[:3]); np.linalg.det(g[:2, :2]); np.linalg.inv(m)
        np.linalg.solve(m, v[:3])
        np.convolve(v, [1, 2]); np.convolve(k[:4], v, 'same'); np.convolve(k, k[:3], 'valid')
        np.polyval([1, 2, 3], v); np.polyval(k, x); np.polyfit(np.arange(5), v, 1)
        np.trace(g, 1)""",
    "constants": """np.polyfit([0, 1, 2], [1, 0, 3], 2); np.percentile([1, 2], 30, method='lower')
        np.unique([2, 1, 2], return_index=True); np.zeros(math.prod((2, 3))); np.tile([1, 2], 2)""",
}
# Each changes the arguments, which are then compared.
STATEMENTS = [
    "g[g > 2] = i; v[v < 0] = 0; m[k[:3] > 1] = x; g.T[g.T == 0] = 7.5; k[k > 9] = 1",
    "b = g > 1; b[b[::-1]] = False; g[b] = -1; v[:i][v[:i] > 0] = 3",
    "np.clip(v, 0, 1, out=v); np.add(g, g[::-1], out=g); np.sqrt(f, out=f, where=f > 0)",
    "np.copyto(v, f); np.copyto(g, 0, where=g > 2); np.fill_diagonal(m, x); np.copyto(f, 2)",
    "np.fill_diagonal(g, [8, 9]); np.put(m.T, [i, -1], v[:2]); k.put(i, 9); v.sort(); g.sort(0)",
    "np.add.at(v, k, 1); np.add.at(g, (k % 4, k), k); np.maximum.at(f, k[:5], v)",
    "np.add.at(m, i, 2); np.subtract.at(g, (..., k), 1)",
    "np.array(v, copy=False)[0] = 9; f.astype(np.float32, copy=False)[0] = 9",
    "k.astype(int)[0] = 9",
    "np.split(g, 2)[1][:] = 0; np.atleast_2d(v)[0, 1] = 9; m.take(0, 0)[:] = 0",
]
if np.lib.NumpyVersion(np.__version__) >= "2.1.0":  # whose clip needs no bounds
    EXPRESSIONS["elementwise"] += "; np.clip(v, min=0); np.clip(k, None, None)"
    STATEMENTS.append("f.clip(None)[0] = 9")
NAMES = "v, f, w, k, m, g, long, x, i"


def arguments(seed):
    generator = np.random.default_rng(seed)
    v, m = (np.float32(generator.normal(size=shape)).astype(float) for shape in (5, (3, 3)))
    f, long = (generator.standard_normal(size, np.float32) for size in (5, 150))
    w = np.array([np.nan, np.inf, v[0], -np.inf, 0.0])
    k, g = generator.integers(5, size=6), generator.integers(5, size=(4, 10))
    return v, f, w, k, m + 2 * np.eye(3)[::-1], g, long, float(f[4]) + 1, seed % 3


def function_of(*lines, **names):
    source = f"def play({NAMES}):\n    " + "\n    ".join(lines)
    module = module_of(source, f"library-{abs(hash(source))}.py")
    module |= {"np": np, "math": math, **names}
    return module["play"]


def compiled_form(value):
    """Return numbers that stand for the dtype and the shape of each array in a value."""
    return [(ord(dtype_of(x).kind), dtype_of(x).itemsize, *shape_of(x)) for x in leaves(value)]


@compiled_as(lambda value: tuple(compiled_form(value)))
def form(value):
    arrays = map(np.asarray, leaves(value))
    return [(ord(each.dtype.kind), each.dtype.itemsize, *each.shape) for each in arrays]


def assert_agrees(labels, play, is_precise, tolerance):
    """Compare `play`, which returns a result for each label, with its compiled version."""
    found = Compiled(play, arguments(0), is_precise)([arguments(seed) for seed in range(6)])
    for seed, numbers in enumerate(found):
        assert not isinstance(numbers, Fault), numbers
        with warnings.catch_warnings(action="ignore"):
            results = play(*arguments(seed))
        for label, result in zip(labels, results, strict=True):
            expected = np.concatenate(list(map(np.ravel, leaves(result))), dtype=float)
            own, numbers = np.split(numbers, [len(expected)])
            np.testing.assert_allclose(own, expected, tolerance, tolerance, err_msg=label)
        assert not len(numbers)


@pytest.mark.parametrize("is_precise", [False, True])
@pytest.mark.parametrize("group", EXPRESSIONS)
def test_values_shapes_and_dtypes_match_numpy(group, is_precise):
    calls = [call.strip() for line in EXPRESSIONS[group].splitlines() for call in line.split(";")]
    lines = [f"r{n} = {call}" for n, call in enumerate(calls)]
    results = "".join(f"(form(r{n}), r{n}), " for n in range(len(calls)))
    play = function_of(*lines, f"return {results}", form=form)
    assert_agrees(calls, play, is_precise, 1e-6 if is_precise else 1e-4)


@pytest.mark.parametrize("is_precise", [False, True])
@pytest.mark.parametrize("line", STATEMENTS)
def test_in_place_changes_match_numpy(line, is_precise):
    play = function_of(line, "return v, f, k, m, g")
    assert_agrees("vfkmg", play, is_precise, 1e-6)


def test_precise_sums_round_exactly_as_numpy_does():
    calls = """f.sum(); long.sum(); long[:8].sum(); long[:77].mean(); np.cumsum(long); f.prod()
        long.reshape(15, 10).sum(0); long.reshape(15, 10).sum(1); (long / np.float64(3)).sum()"""
    calls = [call.strip() for line in calls.splitlines() for call in line.split(";")]
    assert_agrees(calls, function_of(f"return {', '.join(calls)}"), True, 0)


@pytest.mark.parametrize(
    "line",
    [
        "np.linalg.inv(m * 0)",
        "np.unravel_index(k + 9, (3, 3))",
        "np.bincount(k - 9)",
        "np.quantile(v, i + 2)",
        "np.insert(v, i + 6, 0)",
        "np.average(v, weights=v * 0)",
        "np.add(k, 0.5, out=k)",
        "v[k > 0] = 1",
    ],
)
def test_a_call_for_which_numpy_raises_is_a_fault(line):
    play = function_of("if i == 0:", f"    {line}", "return v")
    assert isinstance(Compiled(play, arguments(0))([arguments(0)])[0], Fault)
    with pytest.raises((ValueError, IndexError, TypeError, ZeroDivisionError)):
        play(*arguments(0))


@pytest.mark.parametrize(
    ("call", "remedy"),
    [
        ("np.add(v, v, v)", "name any out="),
        ("np.sqrt(v, where=v > 0)", "give out="),
        ("np.polyfit(v, f, 2)", "degree 1"),
        ("np.median(v, overwrite_input=True)", "not compiled with these arguments"),
    ],
)
def test_options_that_are_not_compiled_are_refused(call, remedy):
    with pytest.raises(Refusal, match=remedy):
        Compiled(function_of(f"return {call}"), arguments(0))


def test_functions_that_write_in_place_are_listed():
    assert {np.copyto, np.fill_diagonal, np.add.at} <= numpy_library.MUTATING
