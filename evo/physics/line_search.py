"""MuJoCo's line search: Newton's method on the slope, kept inside a bracket of the minimum.

It tries the points that MuJoCo tries, so one that is cut short ends where MuJoCo's does. They may
part only where Newton's method stalls, or returns to an end of the bracket: rounding then decides
whether MuJoCo takes that point for an inner one.
"""

from collections.abc import Callable

from ..compiler.symbols import (
    Number,
    Variable,
    Variables,
    Vector,
    if_less,
    leave_unless_any,
    less,
    repeat,
)
from .spatial import vector

_FAR = 1e30
_EDGE = 1e-4  # a step this near an end of the bracket, as a share of its width, is going in circles
_ROUNDING = 1e-6  # a step that changes by less than this share has converged


def searched(
    evaluate: Callable[[Number], Vector], level: Number, most: int, is_wanted: Number
) -> tuple[Number, Number]:
    """Return the best step along a Newton direction, and the change in the cost there.

    Args:
        evaluate: Gives that change at a step, with its first and second derivatives.
        level: The slope that counts as none.
        most: The count of evaluations, with the one at no step.
        is_wanted: 0 in a lane whose step is to be 0, and else 1.
    """
    ends = Variables([0.0, 0.0]), Variables([_FAR, _FAR])  # each a step and its cost
    next_step, goes_on = Variable(1.0), Variable(is_wanted)
    with repeat(max(most - 1, 1)):
        leave_unless_any(is_live := goes_on.get())
        step = next_step.get()
        cost, slope, curvature = evaluate(step)
        is_sloped = less(level, abs(slope)) * less(_ROUNDING * step, abs(slope / curvature))
        for end, is_other_side in zip(ends, (less(0.0, slope), less(slope, 0.0)), strict=True):
            moves = is_live * (1 - is_sloped * is_other_side)  # the minimum is both ends
            end.set(_chosen(moves, vector(step, cost), end.get()))
        (low, _), (high, _) = (end.get() for end in ends)
        newton = step - slope / curvature
        is_inside = less(abs(newton - (low + high) / 2), (0.5 - _EDGE) * (high - low))
        next_step.set(if_less(0.0, is_inside + less(_FAR / 2, high), newton, (low + high) / 2))
        goes_on.set(is_live * is_sloped)
    before, beyond = (end.get() for end in ends)
    step, cost = _chosen(less(beyond[1], before[1]), beyond, before)
    return step, cost


def _chosen(condition: Number, then: Vector, otherwise: Vector) -> Vector:
    return vector(*(if_less(0.0, condition, *own) for own in zip(then, otherwise, strict=True)))
