"""Corners in which compiled code has to do as Python does, or say that it cannot."""

import math

import numpy as np
import pytest
from compiled_programs import Compiled, leaves, module_of

from evo.compiler.frontend.action import Action
from evo.compiler.frontend.context import Fault
from evo.compiler.program import Refusal
from evo.kernels.cpu.lanes import WIDEST

EXPRESSIONS = """
one // 0.1; one % 0.1; one * 5000001 % 1; one * 5000001 // 1; -7 * one // 2; one * 2**40 % 3
round(one * 5000001); round(one * 2.5); round(one * 0.37, 1); int(one * 1e10) // 10**9
one * 3 % math.inf; -one % 3; one // -0.75; divmod(one * 7.5, -2); (-one * 2) ** 3; (one * 2) ** -2
(a[0] > 0) + (a[1] > 0); (i > 0) + (i > -1); ~(i > 0); ~(a[0] > 0); -(i > 0); (a > 0).sum()
(u - 1)[0]; u[1] * u[1]; (u.astype(np.int8) * 2)[1]; -u; ~u; u << 3; u // 0; sum(u); u.sum(); u ** 3
np.uint32(u[1]) * np.uint32(2**31); (i + 76) * 1103515245 * 7 % 2**31; -7 * i // 2
7 * i % -3; i << 40 >> 38
max(one, nan); max(nan, one); min(one, nan); np.minimum(one, nan); np.maximum(nan, one)
np.array([one, nan, 2]).max(); np.array([one, nan, 2]).argmax(); np.sort(np.array([nan, 2, one]))
nan == 1; nan >= 1; nan != nan; math.tanh(nan); np.sign(nan); np.clip(nan, 0, 1); np.floor(nan)
np.logical_and(2 * one, 3 * one); np.logical_not(2 * one); np.where(nan, 1, 0)
np.exp(40 * one) / np.exp(39 * one); np.exp(-200 * one); np.exp(nan); np.log(one - 1); np.log(-one)
(one - 1) / ((one - 1) ** 2 + 1e-13); math.sin(one * 1e6); np.float64(one) / 0; np.floor(one * 1e30)
np.r_[v, i, [1, 2]]; np.r_[u, 1] * 2; np.c_[v, v * 2]; np.stack([v, v], out=np.zeros((2, 3)))
np.cross(v, v[::-1]); v.std(); np.outer(v, v); sorted([i, 3, 0], reverse=True); v.tolist()
"""
STATEMENTS = {
    "a view that a loop may rebind": """
        row = a[:2]
        for cell in u:
            if cell > 250: row = np.zeros(2, int)
        row[0] = 7
        return a""",
    "the last but one array of a loop": """
        row = previous = a[:2]
        for _ in range(i):
            previous = row; row = row + 1
        previous[0] = 7
        return a, row""",
    "two names for an array made in a loop": """
        first = second = v
        for _ in range(i + 2):
            second[0] += 1
            first = second = first * 2
        return first, second""",
    "an array first named in an if": """
        if i: row = a[1:]
        if i: row[0] = 5
        return a""",
    "an array kept from the iteration before": """
        total = 0
        for k in range(i + 5):
            if k: total += before[0]
            before = v * k
        return total, before""",
    "views and copies": """
        grid = a.reshape(2, 2)
        grid.T.ravel()[0] = 5; a[::2].ravel()[0] = 6; (+a)[0] = 7; grid.ravel()[1] = 8
        a[::2].reshape(2, 1)[1] = 9; np.asarray(a)[3] = 4; a.flatten()[3] = 3
        return a""",
    "a list of arrays that grows": """
        parts = [v]
        for k in range(6): parts += [v * k]
        parts.append(a)
        return np.concatenate(parts)""",
    "iterators that are each read once": """
        pairs, total = zip(a, v), 0
        for k in range(i + 5):
            backwards = reversed(v)
            for x in backwards: total += k * x
        low, high = (k * one for k in range(2))
        return total, sum(p * q for p, q in pairs), low, high, 1 in (k for k in a)""",
    "a generator computes its items as they are read, and its first iterable at once": """
        scale, count = 1, 2
        later = (a[k] * scale for k in range(count))
        a[0], scale, count = 5, 3, 4
        first = list(later)
        for x in (a[k] for k in range(3)): a[1:] += x
        return first, a""",
    "a loop over a generator of several clauses": """
        total = 0
        for p, q in ((j, k) for j in range(7) if j != i for k in range(j) if a[k % 4]):
            if q == 1: continue
            if p * q > 20: break
            total, a[2] = total + p * q, p % 2
        else:
            total = -1
        return total, p, q""",
    "generators that are passed and returned": """
        def from_first_zero():
            for k in range(9):
                if a[k] == 0: return (x * k for x in (k, k + one))
            raise ValueError("there is no zero")
        def largest(items): return max(x for x in items if x < 3)
        found = [0.5]
        found += from_first_zero()
        return found, largest(y * y for y in v), sorted(-y for y in v), [*(k for k in a)]""",
    "a generator function runs between its consumer's iterations": """
        def rising(items):
            for k in range(9):
                if k > 1 and k % 2: yield items[k % 4] + k
        def doubled(items):
            yield 100
            for x in items: yield from (x, x)
        total = 0
        for x in doubled(rising(a)):
            if total > 150: break
            if total: a[3] += before
            total, before = total + x, x
        return total, a, sum(rising(a)), max(rising(v[[0, 1, 2, 0]]))""",
    "map, filter, reduce and itertools": """
        from functools import reduce
        from itertools import chain, product
        from operator import itemgetter
        late = map(lambda k: a[k], range(2))
        a[1] = 7
        pairs = sorted(product(a[:2], (i, 0)), key=itemgetter(1, 0))
        cube = sum(x * y - z for x, y, z in product(range(i + 1), repeat=3))
        return list(late), pairs, cube, reduce(max, filter(None, chain(a, u)))""",
    "a list that grows or shrinks while it is enumerated or zipped": """
        items, total = [3, 1, 1, 2, 1], 0
        for place, item in enumerate(items):
            total = 2 * total + item
            if item == i: items.pop(place)
        for item, (place, _) in zip(range(9), enumerate(items)):
            total += item
            if place < 2: items.append(0)
        return total, len(items)""",
    "a Counter": """
        from collections import Counter
        counts = Counter(a.tolist() + [i])
        counts.update({0: 5})
        return counts[9], len(counts), counts.most_common(1), counts.total()""",
    "a range and a default that are made in a loop and read after it": """
        def made(wanted):
            for k in range(9):
                if a[k] == 0: return wanted(k)
            raise ValueError("there is no zero")
        return sum(made(lambda k: range(k, k + 3))), made(lambda k: lambda x=k * 2: x + k)()""",
}


def function_of(body):
    source = f"import math, numpy as np\ndef f(a, u, v, i, one, nan):\n{body}"
    return module_of(source, f"corner-{hash(body)}.py")["f"]


def case():
    return np.array([1, 1, 0, 0]), np.uint8([0, 200]), np.array([1, -2.5, 4]), 1, 1.0, math.nan


@pytest.mark.parametrize(
    "body",
    [
        *(f" return {line.replace(';', ',')}" for line in EXPRESSIONS.strip().splitlines()),
        *(pytest.param(body, id=name) for name, body in STATEMENTS.items()),
    ],
)
def test_corner_cases_give_pythons_results(body):
    function = function_of(body)
    with np.errstate(all="ignore"):
        expected = np.concatenate(list(map(np.ravel, leaves(function(*case())))), dtype=float)
    for is_precise, width in (False, WIDEST), (True, 1):
        (found,) = Compiled(function, case(), is_precise)([case()], width)
        np.testing.assert_allclose(found, expected, rtol=1e-12 if is_precise else 2e-6, atol=1e-37)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (" return (i << 60) * 16", "past 62 bits"),
        (" return 2 ** -i", "use a float"),
        (" u[0] = 255 + i", "does not fit in uint8"),
        (" return (u[1] if i else 0) * 2", "use int() first"),
        (" return one / (one - 1)", "division by zero"),
        (" return math.sqrt(-one)", "outside its domain"),
        (" if not i: x = 1\n return x", "x has not been given a value"),
        (" return a[np.array([True, False])]", "shape of its array"),
        (" a += one", "cannot put a result of float64"),
    ],
)
def test_an_error_or_an_ambiguous_overflow_is_a_fault(body, message):
    (fault,) = Compiled(function_of(body), case())([case()])
    assert isinstance(fault, Fault)
    assert message in fault.message


@pytest.mark.parametrize(
    ("body", "remedy"),
    [
        (" (a.reshape(2, 2).T + 1).ravel()[0] = 1", r"use .flatten\(\)"),
        (" b = a.reshape(2, 2)[:, :1].reshape(2); a[0] = 5; return b", r"use .flatten\(\)"),
        (" return ~(a[0] > 0 if i else False)", "use not"),
        (" return a[i > 0]", r"use int\(\)"),
        (" z = zip(a, v); return len(list(z)), len(list(z))", r"keep a list\(\)"),
        (" z = reversed(v); return [sum(z) for _ in range(2)]", r"keep a list\(\)"),
        (" z = reversed(v)\n for k in range(2): a[k] = sum(z)", r"keep a list\(\)"),
        (" z = map(abs, (1, -2)); return next(z), next(z)", r"keep a list\(\)"),
        (" return (lambda z: sum(z) + sum(z))(reversed(v))", r"keep a list\(\)"),
        (" both = (enumerate(v),); return list(both[0]), list(both[0])", r"keep a list\(\)"),
        (" g = (k for k in a); return next(g), next(g)", r"keep a list\(\)"),
    ],
)
def test_code_that_might_differ_from_python_is_refused(body, remedy):
    with pytest.raises(Refusal, match=remedy):
        Compiled(function_of(body), case())


def test_the_elementary_functions_are_within_1e_6():
    def function(x):
        return np.sin(x), np.cos(x), np.tanh(x), np.exp(x / 128), np.log(abs(x))

    random = np.random.default_rng(0)
    sizes = 10 ** random.uniform(-40, 4, (32, 512)) * random.choice([-1, 1], (32, 512))
    sizes[:16] = random.uniform(-10, 10, (16, 512))
    cases = [(row.astype(np.float32).astype(float),) for row in sizes]
    for (x,), found in zip(cases, Compiled(function, cases[0])(cases), strict=True):
        np.testing.assert_allclose(found, np.concatenate(function(x)), rtol=1e-6, atol=1e-6)


def test_an_action_is_a_tuple_wherever_a_tuple_would_do():
    action = Action((1.0, 2.0))
    assert action == (1.0, 2.0) and {(1.0, 2.0): 3}[action] == 3
    assert (*action, 0) == action + (0,) and len(2 * action) == 4  # noqa: RUF005
