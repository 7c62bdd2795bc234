"""An active-set solver, which is exact for constraints whose costs are piecewise quadratic.

The cost is quadratic while the same rows are active, so each iteration minimises it exactly for the
rows that the last answer violated. When that set repeats, the answer is the optimum. Episodes run
together as vector lanes. A lane that has converged repeats its answer exactly in further
iterations, so no lane's result depends on the others.
"""

from collections.abc import Callable, Sequence

import numpy as np

from ..compiler.symbols import Variable, Variables, Vector, if_less, leave_unless_any, less, repeat
from .constraints import Constraint, Unilateral, couplings
from .costs import FrictionLoss
from .matrices import solve_sparse
from .smooth import SmoothDynamics
from .spatial import Matrix, vector

_MOST_ITERATIONS = 12


def solve(
    smooth: SmoothDynamics, constraints: Sequence[Constraint], qacc: Variables
) -> Callable[[Constraint, Vector], Vector]:
    """Solve for `qacc` in place, and return a function that gives a constraint's force."""
    pieces = {each: _piece_of(each) for each in constraints}
    changes = Variable(1.0)
    with repeat(_MOST_ITERATIONS):
        guess = qacc.get()
        for each, piece in pieces.items():
            with each.where_active():
                piece.choose(guess, changes)
        leave_unless_any(changes.get())
        changes.set(0.0)
        matrix = {entry: Variable(smooth.mass.get(entry, 0.0)) for entry in couplings(constraints)}
        force = [Variable(value) for value in smooth.force]
        for each, piece in pieces.items():
            with each.where_active():
                hessian, offset = piece.quadratic()
                weighted, aref = each.add_hessian(matrix, hessian), each.aref
                for dof, own, column in zip(each.dofs, weighted, each.jacobian.T, strict=True):
                    force[dof].add(own @ aref + column @ offset)
        hessian = smooth.mass | {entry: value.get() for entry, value in matrix.items()}
        qacc.set(solve_sparse(hessian, vector(*(value.get() for value in force))))
    return lambda constraint, answer: pieces[constraint].force(answer)


class _Piece:
    """The quadratic piece of a constraint's cost that is in use. An equality has only one."""

    def __init__(self, constraint: Constraint) -> None:
        self._constraint = constraint

    def choose(self, qacc: Vector, changes: Variable) -> None:
        """Select the piece that contains this acceleration, and add to `changes` if it is new."""

    def quadratic(self) -> tuple[Matrix, Vector]:
        """Return the piece's Hessian, and its force at a residual of zero."""
        response = self._constraint.cost.evaluate(0.0 * self._constraint.aref)
        return response.hessian, response.force

    def force(self, qacc: Vector) -> Vector:
        return self._constraint.at(qacc).force


class _ActiveEdges(_Piece):
    """The set of active edges of a pyramidal cone or a limit."""

    _constraint: Unilateral

    def choose(self, qacc: Vector, changes: Variable) -> None:
        own = self._constraint
        active_d = own.cost.active_d(own.residual(qacc))
        changes.add(abs(active_d - own.active_d.get()).sum())
        own.active_d.set(active_d)

    def quadratic(self) -> tuple[Matrix, Vector]:
        hessian = self._constraint.cost.hessian(self._constraint.active_d.get())
        return hessian, np.zeros(len(hessian), object)

    def force(self, qacc: Vector) -> Vector:
        own, edges = self._constraint, self._constraint.cost.edges
        return (own.active_d.get() * (edges @ own.residual(qacc))) @ edges


class _FrictionState(_Piece):
    """The state of a friction loss: 1 or -1 while it slips, and 0 while it sticks."""

    def __init__(self, constraint: Constraint) -> None:
        super().__init__(constraint)
        self._sign = Variable(0.0)

    def choose(self, qacc: Vector, changes: Variable) -> None:
        (efc_d, frictionloss), before = self._constraint.cost, self._sign.get()
        wanted = self._constraint.residual(qacc)[0] * efc_d
        sign = less(frictionloss, wanted) - less(wanted, -frictionloss)
        # It must stick before it slips the other way, or the solver would oscillate.
        sign = if_less(sign * before, 0.0, 0.0, sign)
        changes.add(abs(sign - before))
        self._sign.set(sign)

    def quadratic(self) -> tuple[Matrix, Vector]:
        (efc_d, frictionloss), sign = self._constraint.cost, self._sign.get()
        return vector([(1 - abs(sign)) * efc_d]), vector(sign * frictionloss)


def _piece_of(constraint: Constraint) -> _Piece:
    if isinstance(constraint, Unilateral):
        return _ActiveEdges(constraint)
    return (_FrictionState if isinstance(constraint.cost, FrictionLoss) else _Piece)(constraint)
