"""Iterators, and the check that none is read twice, since a compiled one is never exhausted."""

import ast
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from .context import NeedsPython, Value
from .control import names_bound
from .sequences import Lazy
from .values import Generator, holds

_COMPREHENSIONS = ast.ListComp | ast.GeneratorExp | ast.SetComp | ast.DictComp
_REPEATED = ast.For | ast.While | ast.Lambda | ast.FunctionDef | _COMPREHENSIONS


@dataclass(frozen=True, eq=False)
class LazyIterator(Lazy):
    """The result of enumerate, zip or reversed.

    An enumerate or a zip lists its arguments in `sources`, and ends when the shortest of them does.
    """

    sources: tuple[Value, ...] = ()


def sources_of(items: Value) -> list[Value]:
    """List the sequences whose lengths decide where a loop over some items ends."""
    if isinstance(items, LazyIterator) and items.sources:
        return [source for each in items.sources for source in sources_of(each)]
    return [items]


class Yielding(NamedTuple):
    """A call of a generator function that has not started to run."""

    closure: Any
    variables: dict[str, Value]


class ConstantIterator(tuple[Value, ...]):
    """The items of an iterator that a library made from constants."""


@lru_cache(1024)
def has_yield(node: ast.AST) -> bool:
    """Return whether a function or a statement yields, apart from the functions within it."""
    return any(
        isinstance(part, ast.Yield | ast.YieldFrom)
        or (not isinstance(part, ast.FunctionDef | ast.Lambda) and has_yield(part))
        for part in ast.iter_child_nodes(node)
    )


def over_items(node: Any) -> ast.ListComp:
    """Return a comprehension with the variable `_items` in place of its first iterable."""
    first, *rest = node.generators
    items = ast.copy_location(ast.Name("_items", ast.Load()), first.iter)
    clauses = [ast.comprehension(first.target, items, first.ifs, first.is_async), *rest]
    return ast.copy_location(ast.ListComp(node.elt, clauses), node)


def require_single_use(name: str, value: Value, function: ast.AST) -> None:
    """Refuse a variable of this function that holds an iterator, if it may be read twice."""
    if not holds(value, Generator | LazyIterator | ConstantIterator):
        return
    if sum(_count_uses(name, part) for part in ast.iter_child_nodes(function)) > 1:
        raise NeedsPython(f"{name} is an iterator, and can be read only once; keep a list() of it")


def _count_uses(name: str, node: ast.AST) -> int:
    """Count a name's uses. A use in a loop that does not rebind the name counts twice."""
    if isinstance(node, ast.Name):
        return node.id == name and isinstance(node.ctx, ast.Load)
    count = sum(_count_uses(name, part) for part in ast.iter_child_nodes(node))
    if not (count and isinstance(node, _REPEATED)) or name in names_bound(node):
        return count
    first = node.generators[0] if isinstance(node, _COMPREHENSIONS) else node
    is_only_looped_over = hasattr(first, "iter") and _count_uses(name, first.iter) == count
    return count if is_only_looped_over else 2 * count
