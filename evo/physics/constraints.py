"""MuJoCo's soft constraints, as the solvers see them.

Each has a few directions, and wants the acceleration along them to reach a reference, as a damped
spring would. Its `law` gives the force with which it answers a shortfall.
"""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np

from ..compiler.symbols import (
    Number,
    Variable,
    Variables,
    Vector,
    if_less,
    maximum,
    minimum,
    when_any,
)
from .kinematics import Jacobian
from .laws import Law
from .options import Model, is_enabled
from .spatial import Matrix, vector


class Softness(NamedTuple):
    solref: Any
    solimp: Any
    inverse_mass: Number  # along the first direction, roughly

    def spring(self, model: Model) -> tuple[float, float]:
        """Return the stiffness and the damping of the reference."""
        (first, second), most = map(float, self.solref), self._limits()[1]
        if first <= 0:
            return -first / most**2, -second / most
        period = max(first, 2 * model.opt.timestep) if is_enabled(model, "refsafe") else first
        return 1 / (most * period * second) ** 2, 2 / (most * period)

    def impedance(self, depth: Number) -> Number:
        """Return how hard the constraint is, from 0 to 1. It follows two powers of the depth."""
        (least, most), (width, middle, power) = self._limits(), map(float, self.solimp[2:])
        if least == most or width <= 0:
            return (least + most) / 2
        x = minimum(abs(depth) / width, 1.0)
        early, late = (
            x**power / middle ** (power - 1),
            (1 - x) ** power / (1 - middle) ** (power - 1),
        )
        return least + (most - least) * if_less(x, middle, early, 1 - late)

    def stiffness(self, impedance: Number) -> Number:
        return impedance / ((1 - impedance) * maximum(self.inverse_mass, 1e-15))

    def _limits(self) -> list[float]:
        return [float(limit) for limit in np.clip(self.solimp[:2], 1e-4, 0.9999)]


class Rows(NamedTuple):
    """A constraint's directions at one state."""

    jacobians: Sequence[Jacobian]  # all with the same degrees of freedom
    references: Vector
    stiffness: Number
    wrenches: Any = ()  # for each of the constraint's `bodies`, each direction's spatial force


class Constraint:
    """A constraint that always acts: an equality, or dry friction."""

    def __init__(
        self, rows: Rows, law: Callable[[Number], Law], bodies: Sequence[int] = ()
    ) -> None:
        self.dofs, self.bodies, self._law = list(rows.jacobians[0]), bodies, law
        jacobian = vector(*(list(row.values()) for row in rows.jacobians))
        self._held = [self._hold(each) for each in (jacobian, *rows[1:])]

    @property
    def jacobian(self) -> Matrix:
        return self._held[0]()

    @property
    def references(self) -> Vector:
        return self._held[1]()

    @property
    def law(self) -> Any:
        return self._law(self._held[2]())

    @property
    def wrenches(self) -> Any:
        return self._held[3]()

    def where_active(self) -> Any:
        """Open the block in which its properties may be read."""
        return nullcontext()

    def shortfall(self, qacc: Vector) -> Vector:
        return self.references - self.jacobian @ qacc[self.dofs]

    def stiffen(self, matrix: dict[tuple[int, int], Variable], hessian: Matrix) -> list[Vector]:
        """Add J'HJ to a matrix, and return the columns of HJ."""
        columns, weighted = self.jacobian.T, []
        for place, (dof, column) in enumerate(zip(self.dofs, columns, strict=True)):
            weighted.append(hessian @ column)
            for other, theirs in zip(self.dofs[: place + 1], columns, strict=False):
                matrix[dof, other].add(weighted[-1] @ theirs)
        return weighted

    def _hold(self, values: Any) -> Callable[[], Any]:
        return lambda: values


class Unilateral(Constraint):
    """A limit or a contact, which acts at a positive `depth`. It costs little where no lane does.

    `pushing` is for the active-set solver: a stiffness for each of so many `edges`.
    """

    def __init__(
        self,
        depth: Number,
        rows: Callable[[], Rows],
        law: Callable[[Number], Law],
        edges: int,
        bodies: Sequence[int] = (),
    ) -> None:
        self.depth = Variable(depth)
        with self.where_active():
            own = rows()
            stiffness = if_less(0.0, depth, own.stiffness, 0.0)
            super().__init__(own._replace(stiffness=stiffness), law, bodies)
            self.pushing = Variables(np.zeros(edges))

    def where_active(self) -> Any:
        return when_any(self.depth.get())

    def _hold(self, values: Any) -> Callable[[], Any]:
        return Variables(values, changing=False).get


def rows_of(
    model: Model, qvel: Vector, softness: Softness, jacobians: Sequence[Jacobian], depth: Number
) -> Rows:
    """Return the rows of a constraint whose first direction is violated by a depth."""
    impedance, (spring, damping) = softness.impedance(depth), softness.spring(model)
    references = speeds_along(jacobians, qvel) * -damping
    references[0] += spring * impedance * depth
    return Rows(jacobians, references, softness.stiffness(impedance))


def speeds_along(jacobians: Sequence[Jacobian], qvel: Vector) -> Vector:
    return vector(*(vector(*row.values()) @ qvel[list(row)] for row in jacobians))


def couplings(constraints: Sequence[Constraint]) -> list[tuple[int, int]]:
    """Return the entries of the mass matrix's lower triangle that some constraints add to."""
    return sorted({(a, b) for each in constraints for a in each.dofs for b in each.dofs if b <= a})
