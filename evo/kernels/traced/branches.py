"""Trace a function that has `if`, `and`, `min` and the like, by following each way through it."""

from collections.abc import Callable

from .program import current
from .symbols import Number, Undecided, Untraceable, where

_MOST_WAYS, _DEEPEST = 1024, 200


def merged(function: Callable[[], list[Number]]) -> list[Number]:
    """Every way is computed, and each lane takes the results of its own."""
    notes, ways = current().notes, 0

    def follow(depth: int) -> list[Number]:
        nonlocal ways
        try:
            return function()
        except Undecided as undecided:
            (condition,), ways = undecided.args, ways + 1
            if ways >= _MOST_WAYS or depth >= _DEEPEST:
                raise Untraceable(
                    "it branches in too many ways; use np.clip, np.where, np.minimum, & and |"
                ).with_traceback(undecided.__traceback__) from None
        key, results = ("decided", condition.result.line), []
        for notes[key] in (True, False):
            results.append(follow(depth + 1))
        del notes[key]
        return [where(condition, *pair) for pair in zip(*results, strict=True)]

    return follow(0)
