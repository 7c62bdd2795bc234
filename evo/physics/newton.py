"""MuJoCo's Newton solver, for elliptic cones, and for models that stop it short of the optimum.

It follows MuJoCo's warm start, line search and stopping rules. A lane that has stopped keeps its
answer while the others go on.
"""

from collections.abc import Callable, Sequence

from ..compiler.symbols import (
    Number,
    Variable,
    Variables,
    Vector,
    if_less,
    leave_unless_any,
    less,
    maximum,
    repeat,
    sqrt,
)
from .constraints import Constraint, couplings
from .matrices import multiply, solve_sparse
from .options import Model, SolverOptions, is_enabled
from .smooth import SmoothDynamics
from .spatial import select, vector

# MuJoCo's tolerances are for float64. In float32, a slope is rounding error if it is below
# _SLOPE_ROUNDING times the size of its terms, and so is a Newton decrement below
# _DECREMENT_ROUNDING times qacc' M qacc.
_SLOPE_ROUNDING, _DECREMENT_ROUNDING = 3e-6, 1e-12
# The line search:
_FAR = 1e30
# A Newton step this near an end of the bracket, as a fraction of the bracket's width, is making no
# progress, so the search bisects instead.
_EDGE = 1e-4
_ROUNDING = 1e-6  # a step that changes by less than this fraction has converged


def solve(
    model: Model, smooth: SmoothDynamics, constraints: Sequence[Constraint], qacc: Variables
) -> Callable[[Constraint, Vector], Vector]:
    """Solve for `qacc` in place, and return a function that gives a constraint's force."""
    options, mass = SolverOptions.of(model), smooth.mass
    unconstrained = solve_sparse(mass, smooth.force)
    is_warm = is_enabled(model, "warmstart")
    qacc.set(_cheaper(smooth, constraints, qacc.get(), unconstrained) if is_warm else unconstrained)
    tolerance = options.tolerance * sum(mass[dof, dof] for dof in range(model.nv))
    goes_on, is_first = Variable(1.0), Variable(1.0)
    with repeat(options.iterations):
        guess = qacc.get()
        momentum = multiply(mass, guess)
        unbalanced = smooth.force - momentum
        descent, direction = _newton_direction(smooth, constraints, guess, unbalanced)
        decrement = descent @ direction
        # There are two tests of convergence: a small gradient and a small decrement. Either is
        # enough, except in the first iteration, which needs both.
        signs = less(sqrt(descent @ descent), tolerance) + less(decrement / 2, tolerance)
        is_live = goes_on.get() * less(signs, 0.5 + is_first.get())
        is_live *= less(_DECREMENT_ROUNDING * (momentum @ guess), decrement)
        leave_unless_any(is_live)

        evaluate, size = _line(smooth, constraints, guess, direction, unbalanced)
        level = tolerance * options.ls_tolerance * sqrt(direction @ direction)
        level = maximum(level, _SLOPE_ROUNDING * (size + decrement))
        step, change = _line_search(evaluate, level, options.ls_iterations, is_live)
        qacc.set(select(0.0, is_live, guess + direction * step, guess))
        goes_on.set(is_live * less(tolerance, -change))
        is_first.set(0.0)
        leave_unless_any(goes_on.get())
    return lambda constraint, answer: constraint.at(answer).force


def _cheaper(
    smooth: SmoothDynamics, constraints: Sequence[Constraint], warm: Vector, unconstrained: Vector
) -> Vector:
    """Return whichever of two accelerations costs less. A force that is NaN gives NaN."""
    apart = warm - unconstrained
    excess = Variable(apart @ multiply(smooth.mass, apart) / 2)
    for each in constraints:
        with each.where_active():
            one, other = each.at(warm), each.at(unconstrained)
            excess.add(one.value - other.value)
    return select(excess.get(), 0.0, warm, unconstrained)


def _newton_direction(
    smooth: SmoothDynamics, constraints: Sequence[Constraint], qacc: Vector, unbalanced: Vector
) -> tuple[Vector, Vector]:
    """Return the cost's negative gradient, and the inverse Hessian times that."""
    matrix = {entry: Variable(smooth.mass.get(entry, 0.0)) for entry in couplings(constraints)}
    descent = Variables(unbalanced)
    for each in constraints:
        with each.where_active():
            response = each.at(qacc)
            each.add_hessian(matrix, response.hessian)
            for dof, own in zip(each.dofs, response.force @ each.jacobian, strict=True):
                descent.parts[dof].add(own)
    hessian = smooth.mass | {entry: value.get() for entry, value in matrix.items()}
    return descent.get(), solve_sparse(hessian, descent.get())


def _line(
    smooth: SmoothDynamics,
    constraints: Sequence[Constraint],
    qacc: Vector,
    direction: Vector,
    unbalanced: Vector,
) -> tuple[Callable[[Number], Vector], Number]:
    """Return the cost along a line as a function of the step, and the scale of its first slope."""
    falling, curvature = unbalanced @ direction, direction @ multiply(smooth.mass, direction)
    size, starts = Variable(abs(falling)), {}
    for each in constraints:
        with each.where_active():
            residual, rate = each.residual(qacc), each.jacobian @ direction[each.dofs]
            cost, force, _ = each.cost.evaluate(residual)
            size.add(abs(force * rate).sum())
            starts[each] = [Variables(own, changing=False) for own in (residual, rate, cost)]

    def evaluate(step: Number) -> Vector:
        slope = step * curvature - falling
        total = Variables([step * (slope - falling) / 2, slope, curvature])
        for each, start in starts.items():
            with each.where_active():
                residual, rate, first_cost = (own.get() for own in start)
                cost, force, hessian = each.cost.evaluate(residual - rate * step)
                total.add([cost - first_cost, -(force @ rate), rate @ hessian @ rate])
        return total.get()

    return evaluate, size.get()


def _line_search(
    evaluate: Callable[[Number], Vector], level: Number, most: int, is_wanted: Number
) -> tuple[Number, Number]:
    """Return the best step along a Newton direction, and the change in the cost there.

    This is MuJoCo's line search: Newton's method on the slope, kept inside a bracket of the
    minimum. It tries the same points, so a search that is cut short ends where MuJoCo's does. The
    two differ only where Newton's method stalls or returns to an end, since rounding then decides.

    Args:
        evaluate: Gives that change at a step, with its first and second derivatives.
        level: The largest slope that counts as zero.
        most: The most evaluations, including the one at a step of 0.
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
            moves = is_live * (1 - is_sloped * is_other_side)  # at the minimum, both ends move
            end.set(select(0.0, moves, vector(step, cost), end.get()))
        (low, _), (high, _) = (end.get() for end in ends)
        newton = step - slope / curvature
        is_inside = less(abs(newton - (low + high) / 2), (0.5 - _EDGE) * (high - low))
        next_step.set(if_less(0.0, is_inside + less(_FAR / 2, high), newton, (low + high) / 2))
        goes_on.set(is_live * is_sloped)
    before, beyond = (end.get() for end in ends)
    step, cost = select(0.0, less(beyond[1], before[1]), beyond, before)
    return step, cost
