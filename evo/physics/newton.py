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
from .line_search import searched
from .matrices import solved, times
from .options import Effort, Model, is_enabled
from .smooth import SmoothDynamics
from .spatial import vector

# MuJoCo's tolerances are for float64. These are the shares below which float32 has only rounding:
# of the terms of a slope, and of the acceleration's squared norm under the mass matrix.
_SLOPE_ROUNDING, _DECREMENT_ROUNDING = 3e-6, 1e-12


def solve(
    model: Model, smooth: SmoothDynamics, constraints: Sequence[Constraint], qacc: Variables
) -> Callable[[Constraint, Vector], Vector]:
    """Turn a warm start into the answer. Return what gives a constraint's force there."""
    effort, mass = Effort.of(model), smooth.mass
    unconstrained = solved(mass, smooth.force)
    is_warm = is_enabled(model, "warmstart")
    qacc.set(_cheaper(smooth, constraints, qacc.get(), unconstrained) if is_warm else unconstrained)
    tolerance = effort.tolerance * sum(mass[dof, dof] for dof in range(model.nv))
    goes_on, is_first = Variable(1.0), Variable(1.0)
    with repeat(effort.iterations):
        guess = qacc.get()
        momentum = times(mass, guess)
        unbalanced = smooth.force - momentum
        descent, direction = _newton_direction(smooth, constraints, guess, unbalanced)
        decrement = descent @ direction
        # One sign of convergence is enough, but the first iteration needs both.
        signs = less(sqrt(descent @ descent), tolerance) + less(decrement / 2, tolerance)
        is_live = goes_on.get() * less(signs, 0.5 + is_first.get())
        is_live *= less(_DECREMENT_ROUNDING * (momentum @ guess), decrement)
        leave_unless_any(is_live)

        evaluate, size = _line(smooth, constraints, guess, direction, unbalanced)
        level = tolerance * effort.ls_tolerance * sqrt(direction @ direction)
        level = maximum(level, _SLOPE_ROUNDING * (size + decrement))
        step, change = searched(evaluate, level, effort.ls_iterations, is_live)
        moved = zip(guess + direction * step, guess, strict=True)
        qacc.set([if_less(0.0, is_live, *own) for own in moved])
        goes_on.set(is_live * less(tolerance, -change))
        is_first.set(0.0)
        leave_unless_any(goes_on.get())
    return lambda constraint, answer: constraint.law.respond(constraint.shortfall(answer)).force


def _cheaper(
    smooth: SmoothDynamics, constraints: Sequence[Constraint], warm: Vector, unconstrained: Vector
) -> Vector:
    """Return whichever of two accelerations costs less. A force that is NaN gives NaN."""
    apart = warm - unconstrained
    excess = Variable(apart @ times(smooth.mass, apart) / 2)
    for each in constraints:
        with each.where_active():
            one, other = (each.law.respond(each.shortfall(own)) for own in (warm, unconstrained))
            excess.add(one.cost - other.cost)
    both = zip(warm, unconstrained, strict=True)
    return vector(*(if_less(excess.get(), 0.0, *own) for own in both))


def _newton_direction(
    smooth: SmoothDynamics, constraints: Sequence[Constraint], qacc: Vector, unbalanced: Vector
) -> tuple[Vector, Vector]:
    """Return the cost's negative gradient, and the inverse Hessian times that."""
    matrix = {entry: Variable(smooth.mass.get(entry, 0.0)) for entry in couplings(constraints)}
    descent = Variables(unbalanced)
    for each in constraints:
        with each.where_active():
            response = each.law.respond(each.shortfall(qacc))
            each.stiffen(matrix, response.hessian)
            for dof, own in zip(each.dofs, response.force @ each.jacobian, strict=True):
                descent.parts[dof].add(own)
    hessian = smooth.mass | {entry: value.get() for entry, value in matrix.items()}
    return descent.get(), solved(hessian, descent.get())


def _line(
    smooth: SmoothDynamics,
    constraints: Sequence[Constraint],
    qacc: Vector,
    direction: Vector,
    unbalanced: Vector,
) -> tuple[Callable[[Number], Vector], Number]:
    """Return the cost along a line, and the total size of the terms of its first slope."""
    falling, curvature = unbalanced @ direction, direction @ times(smooth.mass, direction)
    size, starts = Variable(abs(falling)), {}
    for each in constraints:
        with each.where_active():
            shortfall, rate = each.shortfall(qacc), each.jacobian @ direction[each.dofs]
            cost, force, _ = each.law.respond(shortfall)
            size.add(abs(force * rate).sum())
            starts[each] = [Variables(own, changing=False) for own in (shortfall, rate, cost)]

    def evaluate(step: Number) -> Vector:
        slope = step * curvature - falling
        total = Variables([step * (slope - falling) / 2, slope, curvature])
        for each, start in starts.items():
            with each.where_active():
                shortfall, rate, first_cost = (own.get() for own in start)
                cost, force, hessian = each.law.respond(shortfall - rate * step)
                total.add([cost - first_cost, -(force @ rate), rate @ hessian @ rate])
        return total.get()

    return evaluate, size.get()
