"""The work of compiling grows no faster than the program, and past a limit it is refused."""

import numpy as np
import pytest
from compiled_programs import Compiled, module_of

from evo.compiler import passes
from evo.compiler.frontend import context
from evo.compiler.ir import called_by, walk
from evo.compiler.program import Refusal
from evo.kernels.cpu.lanes import WIDEST


def program_of(lines, helpers=""):
    source = f"import numpy as np\n{helpers}\ndef f(v, i):\n" + "".join(f" {x}\n" for x in lines)
    function = module_of(source, f"generated-{hash(source)}.py")["f"]
    return function, Compiled(function, (np.zeros(4), 0))


def nested_loops(depth):
    loops = [f"{' ' * n}for k{n} in range(i):" for n in range(depth)]
    return ["total = 0", *loops, " " * depth + "total += 0.5", "return total"]


def lists(count):
    lines = [f"l{n} = []; l{n}.append(i); l{n}.append(v[0]); i += len(l{n})" for n in range(count)]
    return [*lines, "return i"]


def branches(count):
    return [*(f"i += 1 if v[{n % 4}] > {n} else 2" for n in range(count)), "return i"]


def chain(count):
    arms = [f"elif i == {n}: x = v[{n % 4}] + {n}" for n in range(1, count)]
    return ["if i == 0: x = 0", *arms, "else: x = -1", "return x"]


@pytest.mark.parametrize(
    ("lines_of", "size", "most"),
    [(lists, 10, 5), (branches, 100, 5), (chain, 50, 5), (nested_loops, 4, 16)],
)
def test_compile_work_is_bounded_when_the_program_grows_fourfold(lines_of, size, most):
    """A loop is read again for each loop round it, and not twice as often."""
    works = []
    for count in size, 4 * size:
        function, program = program_of(lines_of(count))
        works.append(program._facts.work)
        case = np.arange(4.0), 1
        assert program([case], WIDEST)[0] == function(*case)
    assert works[1] < most * works[0]


def test_calls_that_double_at_each_level_are_refused_with_a_line(monkeypatch):
    assert context.MOST_OPERATIONS == 200_000
    monkeypatch.setattr(context, "MOST_OPERATIONS", 5000)
    helpers = "".join(f"def g{n + 1}(x): return g{n}(x + 1) * g{n}(x + x)\n" for n in range(40))
    with pytest.raises(Refusal, match=r"line \d+.*over 5,000 operations"):
        program_of(["return g40(v[0])"], f"def g0(x): return x\n{helpers}")


def test_deep_nesting_is_refused_with_a_line():
    with pytest.raises(Refusal, match=r"line \d+.*nests over 300 deep"):
        program_of(chain(400))


def test_arrays_beyond_the_memory_limit_are_refused():
    with pytest.raises(Refusal, match="over 1,048,576 numbers"):
        program_of(["return np.zeros((2000, 2000))[i, i]"])


def test_splitting_a_robots_physics_into_short_functions_keeps_its_returns(needs, monkeypatch):
    needs("mujoco")
    import evo
    from evo.tasks.compiled.evaluator import CompiledEvaluator
    from evo.tasks.gym.spaces import interface_of
    from evo_envs.robots.planar import hopper

    env, returns = hopper(), []
    networks = evo.Search(11, 3, hidden=2, population=4).ask()
    for longest in 10**6, 300:
        monkeypatch.setattr(passes, "LONGEST_FUNCTION", longest)
        evaluator = CompiledEvaluator(env, 5)
        returns.append(evaluator.play(networks, interface_of(env), range(3)).returns)
    pieces = called_by(*evaluator.dynamics.functions)
    assert len(pieces) > 10
    assert max(len(list(walk(piece.body))) for piece in pieces) < 3 * longest
    np.testing.assert_allclose(*returns, rtol=1e-3)
