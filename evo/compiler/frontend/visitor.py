"""The base of the interpreter: its walk over the syntax tree, and its recovery from obstacles."""

import ast
from dataclasses import dataclass
from typing import Any

from ..builder import current
from . import lists
from .closures import Closure
from .containers import new_dict
from .context import DEEPEST, NotCompiled, Place, Site, TooLarge, Value
from .control import Scope
from .handlers import open_handlers
from .sequences import NewContainer
from .unions import ERRORS
from .unknown import UNKNOWN, PureUnsupported, Unknown
from .values import found_in, with_sites

_INSTEAD = {
    "Try": "test for the case with if",
    "With": "it may open a file or a connection, which only Python can",
    "Global": "keep what changes in the state",
    "Nonlocal": "return the new value",
    "Yield": "use yield as a statement, in a function and outside any try",
    "YieldFrom": "use yield from as a statement, in a function and outside any try",
}


@dataclass(eq=False)
class Visitor(Scope):
    """One call of a function. Its subclasses have a method for each kind of node."""

    closure: Any = None
    callers: tuple[Any, ...] = ()
    for_effect: Any = None  # the latest expression statement, whose value is discarded

    def visit(self, node: Any) -> Value:
        """Evaluate a node. An obstacle gives an Unknown, which avoids cascading errors."""
        program, name = current(), type(node).__name__
        outer, met = (program.place, program.site, program.depth), len(program.unknowns)
        if self.closure.file and node.lineno:
            program.place = Place(self.closure.file, node.lineno)
        if isinstance(node, ast.stmt | ast.Call | ast.ListComp):
            program.site += (site_of(node),)
        program.depth += 1
        program.spend(0.25)
        if program.depth > DEEPEST:
            raise TooLarge(f"its code nests over {DEEPEST} deep; flatten it, as by using a table")
        go_back = program.open(program.body)
        try:
            return getattr(self, f"_{name}", self.refuse)(node)
        except ERRORS as error:
            go_back()
            is_for_effect = node is self.for_effect and isinstance(node, ast.Call)
            # A call whose result is discarded is presumably there for a side effect, so report it
            # even if the function is thought to be pure.
            cause = error.error if isinstance(error, PureUnsupported) and is_for_effect else error
            has_effects = isinstance(node, ast.stmt | ast.Call) or not hasattr(self, f"_{name}")
            return self.give_up(node, after_error(cause, program.unknowns[met:], has_effects))
        except TooLarge:
            outer = program.place, *outer[1:]
            raise
        finally:
            program.place, program.site, program.depth = outer
            del program.unknowns[met:]

    def refuse(self, node: Any) -> None:
        remedy = _INSTEAD.get(type(node).__name__, "write it another way")
        raise NotCompiled(f"this is not compiled; {remedy}")

    def give_up(self, node: Any, result: Unknown) -> Value:
        return result

    def value(self, node: Any) -> Value:
        value = None if node is None else self.with_site(self.visit(node), site_of(node))
        current().unknowns += found_in(value, Unknown)
        if isinstance(value, Unknown) and value.is_write_only and open_handlers():
            value.need()  # an operation on it may raise into a handler, so it must be compiled
        return value

    def with_site(self, value: Value, place: Any) -> Value:
        """Give a new list or dict its allocation site, in case it turns out to be mutated."""
        if type(value) not in (list, dict, NewContainer):
            return value
        site = (*current().site, place, getattr(value, "class_", type(value)))
        if type(value) is not dict:
            return lists.made(NewContainer([value]) if type(value) is list else value, site)
        is_fixed = site not in current().facts.alias_sets
        return with_sites(frozenset([site]), value) if is_fixed else new_dict(site, value)

    def succeeds(self, preferred: Any) -> bool:
        """Try the preferred lowering of this site. At an obstacle, undo it and return False."""
        program = current()
        site, avoidable_errors, bindings = program.site, program.avoidable_errors, self.bindings
        if site in program.facts.fallbacks:
            return False
        undo, poisoned = program.undo_point(), dict(program.facts.poisoned)
        try:
            preferred()
            if program.avoidable_errors == avoidable_errors:
                return True
        except ERRORS:
            pass
        undo()
        program.facts.fallbacks.add(site)
        self.bindings, program.avoidable_errors = bindings, avoidable_errors
        program.facts.poisoned = poisoned
        return False

    def _inner(self, definition: Any, defaults: dict[str, Value] | None = None) -> Closure:
        return Closure(definition, defaults or {}, self.closure.file, self, self.closure.class_name)


def after_error(error: Exception, met: list[Unknown], has_effects: bool = True) -> Unknown:
    """Return the Unknown for code that failed. If it `has_effects`, report its obstacle now.

    An error in an expression with Unknown operands, listed in `met`, is blamed on those operands.
    """
    program, is_shared = current(), True
    if isinstance(error, PureUnsupported):
        is_shared, has_effects = error.is_shared, False
        error = error.error
    stands = isinstance(error, NotCompiled)
    if met and not (stands and has_effects):
        result = Unknown.among(met, is_shared)
    else:
        result = Unknown.due_to(error, is_shared)
        program.avoidable_errors += not stands
    if not has_effects:
        return result
    result.need(is_sure=type(error) is NotCompiled)
    return UNKNOWN


def site_of(node: Any) -> Site:
    parts = "lineno", "col_offset", "end_lineno", "end_col_offset"
    return type(node), *(getattr(node, part, 0) for part in parts)
