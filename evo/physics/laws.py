"""The convex costs of MuJoCo's soft constraints.

Each is a function of a `shortfall`: by how much the acceleration along some directions misses its
reference. The cost's gradient is the force along those directions.
"""

from typing import NamedTuple

import numpy as np

from ..compiler.symbols import Number, Vector, clip, if_less, less, maximum, sqrt
from .spatial import Matrix, vector


class Response(NamedTuple):
    cost: Number
    force: Vector
    hessian: Matrix


class Spring(NamedTuple):
    """An equality, which pushes and pulls in proportion to the shortfall."""

    stiffness: Number

    def respond(self, shortfall: Vector) -> Response:
        force = shortfall * self.stiffness
        return Response(force @ shortfall / 2, force, np.diag([self.stiffness] * len(force)))


class Friction(NamedTuple):
    """Dry friction: a spring whose force is at most so much."""

    stiffness: Number
    most: Number

    def respond(self, shortfall: Vector) -> Response:
        wanted = shortfall[0] * self.stiffness
        force = clip(wanted, -self.most, self.most)
        cost = force * (shortfall[0] - force / (2 * self.stiffness))
        hessian = if_less(abs(wanted), self.most, self.stiffness, 0.0)
        return Response(cost, vector(force), vector([hessian]))


class Pyramid(NamedTuple):
    """Springs that only push, each along an edge, which is a mix of the directions."""

    stiffness: Number
    edges: Matrix

    def pushing(self, shortfall: Vector) -> Vector:
        """Return the stiffness of each edge that falls short, and 0 for the others."""
        return vector(*(if_less(0.0, own, self.stiffness, 0.0) for own in self.edges @ shortfall))

    def hessian(self, pushing: Vector) -> Matrix:
        return self.edges.T @ (self.edges * pushing[:, None])

    def respond(self, shortfall: Vector) -> Response:
        pushing, by_edge = self.pushing(shortfall), self.edges @ shortfall
        forces = pushing * by_edge
        return Response(forces @ by_edge / 2, forces @ self.edges, self.hessian(pushing))


class Cone(NamedTuple):
    """An elliptic friction cone. A contact separates, sticks, or slides on the cone's surface."""

    stiffness: Number  # along the normal, which is the first direction
    frictions: Vector  # of the other directions
    impratio: float

    def respond(self, shortfall: Vector) -> Response:
        pressing, slips = shortfall[0], shortfall[1:] * self.frictions
        slip = sqrt(maximum(slips @ slips, 1e-20))
        softening = self.frictions[0] * self.frictions[0] / self.impratio
        sticks = less(slip, softening * pressing)
        slides = (1 - sticks) * less(-pressing, slip)
        stuck, sliding = sticks * self.stiffness, slides * self.stiffness / (1 + softening)
        normal = stuck * pressing + sliding * (pressing + slip)
        turning = slides * normal / slip  # resists a change in the direction of sliding
        drag = stuck / softening + turning
        force = vector(normal, *(slips * self.frictions * drag))

        heading = slips * self.frictions * (1 / slip)
        outward, across = vector(1.0, *heading), vector(0.0, *heading)
        hessian = np.outer(outward, outward) * sliding - np.outer(across, across) * turning
        hessian += np.diag(vector(stuck, *(self.frictions * self.frictions * drag)))
        return Response(force @ shortfall / 2, force, hessian)


Law = Spring | Friction | Pyramid | Cone
