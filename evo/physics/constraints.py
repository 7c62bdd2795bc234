"""MuJoCo's soft constraints, as the solvers see them.

A constraint has a few rows of the Jacobian J, each with a reference acceleration `aref` that acts
as a damped spring. Its `cost` is a function of the residual, aref - J qacc, and gives its force.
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
from .costs import Cost
from .kinematics import Jacobian
from .options import Model, is_enabled
from .spatial import Matrix, vector


class Softness(NamedTuple):
    """The solver parameters of a constraint, from which its `aref` and `efc_d` follow."""

    solref: Any
    solimp: Any
    invweight: Number  # the approximate inverse inertia along the first row

    def spring(self, model: Model) -> tuple[float, float]:
        """Return the stiffness and the damping of the reference acceleration, from solref."""
        (first, second), most = map(float, self.solref), self._limits()[1]
        if first <= 0:
            return -first / most**2, -second / most
        timeconst = max(first, 2 * model.opt.timestep) if is_enabled(model, "refsafe") else first
        return 1 / (most * timeconst * second) ** 2, 2 / (most * timeconst)

    def impedance(self, depth: Number) -> Number:
        """Return the impedance, from 0 to 1, that solimp gives at a depth of violation."""
        (least, most), (width, middle, power) = self._limits(), map(float, self.solimp[2:])
        if least == most or width <= 0:
            return (least + most) / 2
        x = minimum(abs(depth) / width, 1.0)
        early = x**power / middle ** (power - 1)
        late = (1 - x) ** power / (1 - middle) ** (power - 1)
        return least + (most - least) * if_less(x, middle, early, 1 - late)

    def efc_d(self, impedance: Number) -> Number:
        """Return MuJoCo's efc_D: the inverse of the regulariser R."""
        return impedance / ((1 - impedance) * maximum(self.invweight, 1e-15))

    def _limits(self) -> list[float]:
        return [float(limit) for limit in np.clip(self.solimp[:2], 1e-4, 0.9999)]


class Rows(NamedTuple):
    """A constraint's rows at one state."""

    jacobians: Sequence[Jacobian]  # all with the same degrees of freedom
    aref: Vector
    efc_d: Number
    wrenches: Any = ()  # for each of the constraint's `bodies`, each row's wrench


class Constraint:
    """A constraint that is always active: an equality, or a friction loss."""

    def __init__(
        self, rows: Rows, cost: Callable[[Number], Cost], bodies: Sequence[int] = ()
    ) -> None:
        self.dofs, self.bodies, self._cost = list(rows.jacobians[0]), bodies, cost
        jacobian = vector(*(list(row.values()) for row in rows.jacobians))
        self._held = [self._hold(each) for each in (jacobian, *rows[1:])]

    @property
    def jacobian(self) -> Matrix:
        return self._held[0]()

    @property
    def aref(self) -> Vector:
        return self._held[1]()

    @property
    def cost(self) -> Any:
        return self._cost(self._held[2]())

    @property
    def wrenches(self) -> Any:
        return self._held[3]()

    def where_active(self) -> Any:
        """Open the block in which the constraint's properties may be read."""
        return nullcontext()

    def residual(self, qacc: Vector) -> Vector:
        return self.aref - self.jacobian @ qacc[self.dofs]

    def at(self, qacc: Vector) -> Any:
        """Return the constraint's cost, force and Hessian at an acceleration."""
        return self.cost.evaluate(self.residual(qacc))

    def add_hessian(self, matrix: dict[tuple[int, int], Variable], hessian: Matrix) -> list[Vector]:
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
    """A limit or a contact, which is active only at a positive `depth`.

    Its code is skipped when no lane has a positive depth. The active-set solver keeps in `active_d`
    the efc_D of each active edge, and 0 for the others.
    """

    def __init__(
        self,
        depth: Number,
        rows: Callable[[], Rows],
        cost: Callable[[Number], Cost],
        edges: int,
        bodies: Sequence[int] = (),
    ) -> None:
        self.depth = Variable(depth)
        with self.where_active():
            own = rows()
            efc_d = if_less(0.0, depth, own.efc_d, 0.0)
            super().__init__(own._replace(efc_d=efc_d), cost, bodies)
            self.active_d = Variables(np.zeros(edges))

    def where_active(self) -> Any:
        return when_any(self.depth.get())

    def _hold(self, values: Any) -> Callable[[], Any]:
        return Variables(values, changing=False).get


def rows_of(
    model: Model, qvel: Vector, softness: Softness, jacobians: Sequence[Jacobian], depth: Number
) -> Rows:
    """Return the rows of a constraint whose first row is violated by a depth."""
    impedance, (spring, damping) = softness.impedance(depth), softness.spring(model)
    aref = jacobian_times(jacobians, qvel) * -damping
    aref[0] += spring * impedance * depth
    return Rows(jacobians, aref, softness.efc_d(impedance))


def jacobian_times(jacobians: Sequence[Jacobian], qvel: Vector) -> Vector:
    return vector(*(vector(*row.values()) @ qvel[list(row)] for row in jacobians))


def couplings(constraints: Sequence[Constraint]) -> list[tuple[int, int]]:
    """Return the entries of the mass matrix's lower triangle that some constraints add to."""
    return sorted({(a, b) for each in constraints for a in each.dofs for b in each.dofs if b <= a})
