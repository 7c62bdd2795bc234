"""The exact acceleration under constraints whose costs are piecewise quadratic.

The cost is quadratic while the same rows push, so each iteration minimises it exactly for those
that the last answer left short. When that set repeats, the answer is the optimum. A lane that is
done then repeats it to the bit, so no lane depends on its neighbours.
"""

from collections.abc import Callable, Sequence

import numpy as np

from ..compiler.symbols import Variable, Variables, Vector, if_less, leave_unless_any, less, repeat
from .constraints import Constraint, Unilateral, couplings
from .laws import Friction
from .matrices import solved
from .smooth import SmoothDynamics
from .spatial import Matrix, vector

_MOST_ITERATIONS = 12


def solve(
    smooth: SmoothDynamics, constraints: Sequence[Constraint], qacc: Variables
) -> Callable[[Constraint, Vector], Vector]:
    """Turn a first guess into the answer. Return what gives a constraint's force there."""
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
                hessian, steady = piece.quadratic()
                weighted, references = each.stiffen(matrix, hessian), each.references
                for dof, own, column in zip(each.dofs, weighted, each.jacobian.T, strict=True):
                    force[dof].add(own @ references + column @ steady)
        stiffened = smooth.mass | {entry: value.get() for entry, value in matrix.items()}
        qacc.set(solved(stiffened, vector(*(value.get() for value in force))))
    return lambda constraint, answer: pieces[constraint].force(answer)


class _Piece:
    """The piece of a constraint's cost on which the answer is taken to lie. An equality has one."""

    def __init__(self, constraint: Constraint) -> None:
        self._constraint = constraint

    def choose(self, qacc: Vector, changes: Variable) -> None:
        """Move to the piece that holds this acceleration, and count the change."""

    def quadratic(self) -> tuple[Matrix, Vector]:
        """Return the piece's Hessian, and its force at no shortfall."""
        response = self._constraint.law.respond(0.0 * self._constraint.references)
        return response.hessian, response.force

    def force(self, qacc: Vector) -> Vector:
        return self._constraint.law.respond(self._constraint.shortfall(qacc)).force


class _Edges(_Piece):
    """The edges of a pyramid that push."""

    _constraint: Unilateral

    def choose(self, qacc: Vector, changes: Variable) -> None:
        own = self._constraint
        pushing = own.law.pushing(own.shortfall(qacc))
        changes.add(abs(pushing - own.pushing.get()).sum())
        own.pushing.set(pushing)

    def quadratic(self) -> tuple[Matrix, Vector]:
        hessian = self._constraint.law.hessian(self._constraint.pushing.get())
        return hessian, np.zeros(len(hessian), object)

    def force(self, qacc: Vector) -> Vector:
        own, edges = self._constraint, self._constraint.law.edges
        return (own.pushing.get() * (edges @ own.shortfall(qacc))) @ edges


class _Sliding(_Piece):
    """The way in which dry friction slides: 1, -1, or 0 while it holds."""

    def __init__(self, constraint: Constraint) -> None:
        super().__init__(constraint)
        self._sign = Variable(0.0)

    def choose(self, qacc: Vector, changes: Variable) -> None:
        (stiffness, most), before = self._constraint.law, self._sign.get()
        wanted = self._constraint.shortfall(qacc)[0] * stiffness
        sign = less(most, wanted) - less(wanted, -most)
        # It holds before it slides the other way, or the solver would swing between the two.
        sign = if_less(sign * before, 0.0, 0.0, sign)
        changes.add(abs(sign - before))
        self._sign.set(sign)

    def quadratic(self) -> tuple[Matrix, Vector]:
        (stiffness, most), sign = self._constraint.law, self._sign.get()
        return vector([(1 - abs(sign)) * stiffness]), vector(sign * most)


def _piece_of(constraint: Constraint) -> _Piece:
    if isinstance(constraint, Unilateral):
        return _Edges(constraint)
    return (_Sliding if isinstance(constraint.law, Friction) else _Piece)(constraint)
