"""The convex costs of MuJoCo's soft constraints.

Each is a function of the residual, aref - J qacc, which is the negative of MuJoCo's `jar`. Its
gradient is the constraint force. `efc_d` is MuJoCo's efc_D, the inverse of the regulariser.
"""

from typing import NamedTuple

import numpy as np

from ..compiler.symbols import Number, Vector, clip, if_less, less, maximum, sqrt
from .spatial import Matrix, vector


class CostTerms(NamedTuple):
    """A cost at one residual, with its gradient (the force) and its Hessian."""

    value: Number
    force: Vector
    hessian: Matrix


class Equality(NamedTuple):
    """The quadratic cost of an equality, whose force is proportional to the residual."""

    efc_d: Number

    def evaluate(self, residual: Vector) -> CostTerms:
        force = residual * self.efc_d
        return CostTerms(force @ residual / 2, force, np.diag([self.efc_d] * len(force)))


class FrictionLoss(NamedTuple):
    """The Huber cost of dry friction, whose force is at most `frictionloss`."""

    efc_d: Number
    frictionloss: Number

    def evaluate(self, residual: Vector) -> CostTerms:
        wanted = residual[0] * self.efc_d
        force = clip(wanted, -self.frictionloss, self.frictionloss)
        cost = force * (residual[0] - force / (2 * self.efc_d))
        hessian = if_less(abs(wanted), self.frictionloss, self.efc_d, 0.0)
        return CostTerms(cost, vector(force), vector([hessian]))


class PyramidalCone(NamedTuple):
    """A one-sided quadratic cost along each edge of a friction pyramid. A limit has one edge."""

    efc_d: Number
    edges: Matrix

    def active_d(self, residual: Vector) -> Vector:
        """Return `efc_d` for each edge that is violated, and 0 for the others."""
        return vector(*(if_less(0.0, own, self.efc_d, 0.0) for own in self.edges @ residual))

    def hessian(self, active_d: Vector) -> Matrix:
        return self.edges.T @ (self.edges * active_d[:, None])

    def evaluate(self, residual: Vector) -> CostTerms:
        active_d, by_edge = self.active_d(residual), self.edges @ residual
        forces = active_d * by_edge
        return CostTerms(forces @ by_edge / 2, forces @ self.edges, self.hessian(active_d))


class EllipticCone(NamedTuple):
    """An elliptic friction cone. A contact separates, sticks, or slides on the cone's surface."""

    efc_d: Number  # along the normal, which is the first row
    frictions: Vector  # of the other rows
    impratio: float

    def evaluate(self, residual: Vector) -> CostTerms:
        pressing, slips = residual[0], residual[1:] * self.frictions
        slip = sqrt(maximum(slips @ slips, 1e-20))
        softening = self.frictions[0] * self.frictions[0] / self.impratio
        sticks = less(slip, softening * pressing)
        slides = (1 - sticks) * less(-pressing, slip)
        stuck, sliding = sticks * self.efc_d, slides * self.efc_d / (1 + softening)
        normal = stuck * pressing + sliding * (pressing + slip)
        turning = slides * normal / slip  # resists a change in the direction of sliding
        drag = stuck / softening + turning
        force = vector(normal, *(slips * self.frictions * drag))

        heading = slips * self.frictions * (1 / slip)
        outward, across = vector(1.0, *heading), vector(0.0, *heading)
        hessian = np.outer(outward, outward) * sliding - np.outer(across, across) * turning
        hessian += np.diag(vector(stuck, *(self.frictions * self.frictions * drag)))
        return CostTerms(force @ residual / 2, force, hessian)


Cost = Equality | FrictionLoss | PyramidalCone | EllipticCone
