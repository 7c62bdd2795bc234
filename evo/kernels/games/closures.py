"""A game's function as the interpreter holds it: its definition, defaults and outer names."""

import ast
import builtins
from collections.abc import Mapping
from dataclasses import dataclass
from inspect import Parameter, Signature
from types import FunctionType
from typing import TYPE_CHECKING, Any

from ..translate import definition_of
from . import calls, random
from .program import Value, current

if TYPE_CHECKING:
    from .interpreter import Frame


@dataclass(eq=False)
class Closure:
    definition: ast.FunctionDef | ast.Lambda
    defaults: dict[str, Value]
    file: str | None  # None for our own, whose lines would mean nothing to a user
    outside: "Frame | Mapping[str, Any]"


def closure_of(function: FunctionType) -> Closure:
    code, known = function.__code__, current().definitions
    if code not in known:
        known[code] = definition_of(function)
    cells = (cell.cell_contents for cell in function.__closure__ or ())
    outside = (
        vars(builtins) | function.__globals__ | dict(zip(code.co_freevars, cells, strict=True))
    )
    positional = code.co_varnames[: code.co_argcount]
    defaults = dict(zip(positional[::-1], (function.__defaults__ or ())[::-1], strict=False))
    file = None if code.co_filename == random.__file__ else code.co_filename
    return Closure(
        known[code], calls.imported(defaults | (function.__kwdefaults__ or {})), file, outside
    )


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
    return dict(bound.arguments)
