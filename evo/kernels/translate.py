"""Turn an environment's plain Python functions into float32 scalar functions.

Numba follows Python in making `x * 0.5` a float64, which halves the lanes, and a call to
`math.sin` stops a loop from vectorising. So each function is compiled from a rewritten copy:
numbers are float32, sin and its kin are ours, and the helpers it calls are translated too.
"""

import ast
import builtins
import functools
import hashlib
import linecache
import math
import operator
from collections.abc import Callable
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
from numba import types
from numba.extending import overload

from ..errors import UsageError
from . import maths
from .outside import RANDOM_MODULES, home_of, identity_of
from .scalar import FLAGS, Real, float32, scalar


def _in_float32(on_integers: Callable[..., Any], on_floats: Callable[..., Any]) -> Any:
    """A binary operation in which a float, meeting any other number, gives a float32."""

    def operation(left, right):  # type: ignore[no-untyped-def]
        if isinstance(left, float | np.floating) or isinstance(right, float | np.floating):
            return on_floats(float32(left), float32(right))
        return on_integers(left, right)

    @overload(operation, jit_options={"forceinline": True, **FLAGS})
    def compiled(left, right):  # type: ignore[no-untyped-def]
        kinds = (left, right)
        if any(isinstance(kind, types.Float) for kind in kinds) and all(
            isinstance(kind, types.Number | types.Boolean) for kind in kinds
        ):
            return lambda left, right: on_floats(float32(left), float32(right))
        return lambda left, right: on_integers(left, right)

    return operation


def _of_float32(function: Callable[[Real], Real]) -> Callable[[Real], Real]:
    return scalar(lambda x: function(float32(x)))


_divide = scalar(lambda left, right: float32(left) / float32(right))
_floor_divide = scalar(lambda left, right: maths.floor(left / right))
_remainder = scalar(lambda left, right: left - right * maths.floor(left / right))
_minimum, _maximum = _in_float32(min, min), _in_float32(max, max)

_OPERATORS = {
    ast.Add: _in_float32(operator.add, operator.add),
    ast.Sub: _in_float32(operator.sub, operator.sub),
    ast.Mult: _in_float32(operator.mul, operator.mul),
    ast.Div: _divide,
    ast.FloorDiv: _in_float32(operator.floordiv, _floor_divide),
    ast.Mod: _in_float32(operator.mod, _remainder),
}
_STAND_INS: dict[Any, Any] = {
    **dict.fromkeys([math.sin, np.sin], _of_float32(maths.sin)),
    **dict.fromkeys([math.cos, np.cos], _of_float32(maths.cos)),
    **dict.fromkeys([math.tanh, np.tanh], _of_float32(maths.tanh)),
    np.clip: scalar(lambda x, low, high: _minimum(_maximum(x, low), high)),
    np.minimum: _minimum,
    np.maximum: _maximum,
    float: float32,
}

_BOUNDED_LOOP = """
for _turn_of_while in range(100_000_000): pass
else: raise RuntimeError("a while loop did not end")
"""


class Translation:
    """Translates functions, and keeps a fingerprint of all the code and constants they reach."""

    def __init__(self) -> None:
        self._digest = hashlib.sha256()
        self._done: dict[FunctionType, Callable[..., Any]] = {}
        self.files: set[str] = set()

    @property
    def fingerprint(self) -> str:
        return self._digest.hexdigest()

    def note(self, *facts: object) -> None:
        self._digest.update(repr(facts).encode())

    def function(self, original: FunctionType) -> Callable[..., Any]:
        if original not in self._done:
            self._done[original] = _unfinished
            self._done[original] = scalar(self._rewritten(original))
        if self._done[original] is _unfinished:
            raise UsageError(f"{_place(original)} calls itself; write it as a loop")
        self.note(list(self._done).index(original))
        return self._done[original]

    def value(self, value: Any, line: str = "the environment") -> Any:
        """What the compiled code uses in place of a value from outside it, which `line` names."""
        home = home_of(value)
        if home.startswith(RANDOM_MODULES):
            raise UsageError(
                f"cannot compile {line}; its random draws would not be seeded, so draw in start, "
                "from its generator, and keep the numbers in the state, or write a Gymnasium "
                "environment that draws from np_random"
            )
        if callable(value) and value in _STAND_INS:
            self.note(value)
            return _STAND_INS[value]
        if isinstance(value, FunctionType) and not home.startswith("numpy."):
            return self.function(value)
        if isinstance(value, functools.partial | MethodType):
            raise UsageError(f"cannot compile {value!r:.80}; write a plain function with def")
        if hasattr(value, "py_func"):  # already decorated with numba.njit
            return self.function(value.py_func)
        if isinstance(value, tuple | list):
            self.note(len(value), getattr(value, "_fields", None))
            return getattr(value, "_make", tuple)([self.value(item, line) for item in value])
        if isinstance(value, np.ndarray):
            self.note(value.dtype, value.shape, value.tobytes())
            return value.astype(np.float32) if value.dtype.kind == "f" else value
        if not home.startswith("numpy.") and hasattr(value, "__wrapped__"):
            self.value(value.__wrapped__, line)  # Numba compiles it as it is; this checks for draws
        self.note(identity_of(value))
        return float32(value) if isinstance(value, float) else value

    def _rewritten(self, original: FunctionType) -> FunctionType:
        code = original.__code__
        self.files.add(code.co_filename)
        definition = definition_of(original)
        rewriter = _Rewriter(self, original)
        definition.body = [rewriter.visit(statement) for statement in definition.body]
        definition.decorator_list, definition.returns, definition.args.defaults = [], None, []
        for argument in ast.walk(definition.args):
            if isinstance(argument, ast.arg):
                argument.annotation = None
        self.note(ast.dump(definition))

        module = ast.fix_missing_locations(ast.Module([definition], []))
        defined: dict[str, FunctionType] = {}
        exec(compile(module, code.co_filename, "exec"), rewriter.namespace, defined)
        defined[definition.name].__defaults__ = self.value(original.__defaults__, _place(original))
        return defined[definition.name]


class _Rewriter(ast.NodeTransformer):
    def __init__(self, translation: Translation, function: FunctionType) -> None:
        code = function.__code__
        cells = (cell.cell_contents for cell in function.__closure__ or ())
        self._translation, self._file = translation, code.co_filename
        self._locals = {*code.co_varnames, *code.co_cellvars}
        self._outside = (
            vars(builtins) | function.__globals__ | dict(zip(code.co_freevars, cells, strict=True))
        )
        # Numba imports a cached function's module by name, which a user's file may not have.
        self.namespace: dict[str, Any] = {"__name__": __name__}

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        return self._call(float32, [node], node) if isinstance(node.value, float) else node

    def visit_Name(self, node: ast.Name | ast.Attribute) -> ast.AST:
        try:
            value = self._look_up(node)
        except (KeyError, AttributeError):
            return self.generic_visit(node)
        value = self._translation.value(value, quoted_line(self._file, node.lineno))
        if type(value) is int:  # as a literal it can index a tuple and unroll a power
            return ast.copy_location(ast.Constant(value), node)
        return self._bind(value, ast.unparse(node), node)

    visit_Attribute = visit_Name

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        operation = _OPERATORS.get(type(node.op))
        return self._call(operation, [node.left, node.right], node) if operation else node

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        if not isinstance(node.target, ast.Name):
            return self.generic_visit(node)
        current = ast.copy_location(ast.Name(node.target.id, ast.Load()), node)
        value = self.visit(ast.copy_location(ast.BinOp(current, node.op, node.value), node))
        return ast.copy_location(ast.Assign([node.target], value), node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        plain = ast.Assign([node.target], self.visit(node.value)) if node.value else ast.Pass()
        return ast.copy_location(plain, node)

    def visit_While(self, node: ast.While) -> ast.AST:
        """Nothing can interrupt a kernel inside a step, so a loop that never ends must raise."""
        self.generic_visit(node)
        if node.orelse:
            return node
        (loop,) = ast.parse(_BOUNDED_LOOP).body
        for part in ast.walk(loop):
            ast.copy_location(part, node)
        assert isinstance(loop, ast.For)
        loop.body = [ast.If(node.test, node.body, [ast.Break()])]
        return loop

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        called = self.namespace.get(getattr(node.func, "id", ""))
        if (called is not min and called is not max) or len(node.args) < 2:
            return node
        result, *others = node.args
        for other in others:
            result = self._call(_minimum if called is min else _maximum, [result, other], node)
        return result

    def _look_up(self, node: ast.expr) -> Any:
        if isinstance(node, ast.Attribute):
            owner = self._look_up(node.value)
            if isinstance(owner, ModuleType) or not callable(getattr(owner, node.attr)):
                return getattr(owner, node.attr)
        elif isinstance(node, ast.Name) and node.id not in self._locals:
            return self._outside[node.id]
        raise KeyError(node)

    def _bind(self, value: Any, label: str, place: ast.AST) -> ast.expr:
        name = f"{label} "  # no name in the user's code can end in a space
        self.namespace[name] = value
        return ast.copy_location(ast.Name(name, ast.Load()), place)

    def _call(self, function: Any, arguments: list[ast.expr], place: ast.AST) -> ast.expr:
        label = f"#{[*_OPERATORS.values(), _minimum, _maximum, float32].index(function)}"
        return ast.copy_location(ast.Call(self._bind(function, label, place), arguments, []), place)


def definition_of(function: FunctionType) -> ast.FunctionDef:
    """The function's syntax tree, with the line numbers it has in its file."""
    linecache.checkcache(function.__code__.co_filename)
    lines = linecache.getlines(function.__code__.co_filename, function.__globals__)
    for node in ast.walk(ast.parse("".join(lines))):
        if isinstance(node, ast.FunctionDef) and node.name == function.__code__.co_name:
            first_line = min([node.lineno, *(line.lineno for line in node.decorator_list)])
            if first_line == function.__code__.co_firstlineno:
                return node
    raise UsageError(
        f"cannot read the source of {_place(function)}; define it with def, in a file or a notebook"
    )


def quoted_line(file: str, line: int) -> str:
    return f"{file}, line {line}: `{linecache.getline(file, line).strip()}`"


def _place(function: FunctionType) -> str:
    code = function.__code__
    return f"{code.co_name} ({code.co_filename}, line {code.co_firstlineno})"


def _unfinished() -> None:
    """Marks a function whose translation has begun, which is how recursion is noticed."""
