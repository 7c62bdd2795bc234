"""Functions as the interpreter holds them: a syntax tree, defaults and enclosing names."""

import ast
import builtins
import linecache
import sys
from collections import ChainMap, defaultdict
from dataclasses import dataclass
from functools import lru_cache
from inspect import Parameter, Signature
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

from ..builder import current
from .constants import lifted
from .context import NeedsPython, Value
from .values import StaticDict

_OURS = str(Path(__file__).parents[1] / "_")[:-1]


@dataclass(eq=False)
class Closure:
    definition: ast.FunctionDef | ast.Lambda
    defaults: dict[str, Value]
    file: str | None  # None for the compiler's own code, whose lines would mean nothing to a user
    outside: Any  # the enclosing scope: the defining frame, or a mapping of names to Python values
    class_name: str = ""  # for mangling private names


def is_users(file: str) -> bool:
    return not file.startswith(_OURS)


def closure_of(function: FunctionType) -> Closure:
    code = function.__code__
    cells = zip(code.co_freevars, function.__closure__ or (), strict=True)
    enclosed = {name: cell.cell_contents for name, cell in cells}
    outside = ChainMap(enclosed, function.__globals__, vars(builtins))
    positional = code.co_varnames[: code.co_argcount]
    defaults = dict(zip(positional[::-1], (function.__defaults__ or ())[::-1], strict=False))
    defaults = {name: lifted(x) for name, x in (defaults | (function.__kwdefaults__ or {})).items()}
    file = code.co_filename if is_users(code.co_filename) else None
    current().facts.namespaces[id(function.__globals__)] = function.__globals__
    definition, class_name = _definition_of(code, function.__globals__), code.co_qualname.split(".")
    return Closure(definition, defaults, file, outside, "".join(class_name[-2:-1]))


def _definition_of(code: CodeType, module: dict[str, Any]) -> ast.FunctionDef | ast.Lambda:
    """Find a function's syntax tree, with the line numbers that it has in its file."""
    sources = current().facts.sources
    if code.co_filename not in sources:
        sources[code.co_filename] = _functions_in("".join(_lines_of(code.co_filename, module)))
    found = sources[code.co_filename][code.co_name, code.co_firstlineno]
    # Several lambdas share a line, so take the innermost that spans the bytecode.
    if len(found) > 1:
        spans = [span for span in code.co_positions() if span[2:] not in ((0, 0), (None, None))]
        found = [node for node in found if all(_encloses(node.body, *span) for span in spans)]
    if not found:
        raise NeedsPython(
            f"the source of {code.co_name} cannot be read; define it in a file or a notebook"
        )
    return found[-1]  # type: ignore[no-any-return]


@lru_cache(maxsize=64)
def _functions_in(text: str) -> dict[tuple[str, int], list[Any]]:
    """Parse a file, and index its functions by their names and first lines."""
    by_start = defaultdict(list)
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.FunctionDef | ast.Lambda):
            first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
            by_start[getattr(node, "name", "<lambda>"), first].append(node)
    return by_start


def _lines_of(file: str, module: dict[str, Any]) -> list[str]:
    linecache.checkcache(file)
    if file == "<string>" and sys.argv[0] == "-c" and file not in linecache.cache:
        # The source given to `python -c`, which is in linecache only from Python 3.13.
        text = sys.orig_argv[-len(sys.argv)]
        linecache.cache[file] = len(text), None, text.splitlines(keepends=True), file
    return linecache.getlines(file, module)


def _encloses(node: Any, line: Any, end_line: Any, column: Any, end_column: Any) -> bool:
    begins_before = (node.lineno, node.col_offset) <= (line, column)
    return bool(begins_before and (end_line, end_column) <= (node.end_lineno, node.end_col_offset))


def bound_arguments(
    closure: Closure, args: list[Value], keywords: dict[str, Value]
) -> dict[str, Value]:
    spec = closure.definition.args
    kinds: list[tuple[Any, Any]] = [
        (spec.posonlyargs + spec.args, Parameter.POSITIONAL_OR_KEYWORD),
        ([spec.vararg], Parameter.VAR_POSITIONAL),
        (spec.kwonlyargs, Parameter.KEYWORD_ONLY),
        ([spec.kwarg], Parameter.VAR_KEYWORD),
    ]
    signature = Signature(
        [
            Parameter(each.arg, kind, default=closure.defaults.get(each.arg, Parameter.empty))
            for group, kind in kinds
            for each in filter(None, group)
        ]
    )
    bound = signature.bind(*args, **keywords)
    bound.apply_defaults()
    return {name: StaticDict(x) if type(x) is dict else x for name, x in bound.arguments.items()}
