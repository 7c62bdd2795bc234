"""MuJoCo's soft constraints: joint limits, contacts with pyramidal friction, and dry friction.

Each is some rows, and a row wants the acceleration along it to reach a reference, as a damped
spring would. It pushes back in proportion to the shortfall, by its `stiffness`, but never pulls.
"""

from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from ..compiler.symbols import (
    Number,
    Variable,
    Variables,
    Vector,
    clip,
    if_less,
    less,
    maximum,
    minimum,
    when_any,
)
from . import collisions
from .kinematics import ZERO, Kinematics, Model
from .spatial import constant, force_through, join, vector

Jacobian = dict[int, Number]  # by degree of freedom


class Softness(NamedTuple):
    solref: Any
    solimp: Any
    inverse_mass: Number  # along the row, roughly

    def spring(self, model: Model) -> tuple[float, float]:
        """Its stiffness and its damping."""
        (first, second), most = self.solref, self._limits()[1]
        if first <= 0:
            return -first / most**2, -second / most
        period = max(first, 2 * model.opt.timestep)
        return 1 / (most * period * second) ** 2, 2 / (most * period)

    def impedance(self, depth: Number) -> Number:
        """From 0 to 1: how hard the row is. It rises with the depth along two powers."""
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


class Constraint:
    """Rows that are constant `mixes` of a few directions. It costs little where no lane touches.

    `directions` gives their Jacobians, and for a contact their spatial forces on `bodies`.
    """

    def __init__(
        self,
        kinematics: Kinematics,
        depth: Number,
        softness: Softness,
        mixes: Vector,
        directions: Callable[[], tuple[list[Jacobian], Any]],
        bodies: tuple[int, ...] = (),
    ) -> None:
        self.bodies, self._mixes, self._depth = bodies, mixes, Variable(depth)
        with self.where_touching():
            jacobians, forces = directions()
            self.dofs = list(jacobians[0])
            jacobian = vector(*(list(row.values()) for row in jacobians))
            impedance, (spring, damping) = (
                softness.impedance(depth),
                softness.spring(kinematics.model),
            )
            references = jacobian @ kinematics.qvel[self.dofs] * -damping
            references[0] += spring * impedance * depth
            stiffness = if_less(0.0, depth, softness.stiffness(impedance), 0.0)
            self._stiffness, self._pushing = Variable(stiffness), Variables(np.zeros(len(mixes)))
            self._jacobian, self._references, self._forces = (
                Variables(values, changing=False) for values in (jacobian, references, forces)
            )

    def where_touching(self) -> Any:
        return when_any(self._depth.get())

    def choose_rows(self, qacc: Vector, changes: Variable) -> None:
        """Those push that this acceleration would leave short."""
        with self.where_touching():
            stiffness = self._stiffness.get()
            pushing = vector(
                *(if_less(0.0, short, stiffness, 0.0) for short in self._shortfalls(qacc))
            )
            changes.add(abs(pushing - self._pushing.get()).sum())
            self._pushing.set(pushing)

    def add_to(self, matrix: dict[tuple[int, int], Variable], force: list[Variable]) -> None:
        """Rows that push add J'DJ to the matrix, and J'D times their references to the force."""
        with self.where_touching():
            columns, references = self._jacobian.get().T, self._references.get()
            stiffness = self._mixes.T @ (self._mixes * self._pushing.get()[:, None])
            for place, (dof, column) in enumerate(zip(self.dofs, columns, strict=True)):
                weighted = stiffness @ column
                force[dof].add(weighted @ references)
                for other, theirs in zip(self.dofs[: place + 1], columns, strict=False):
                    matrix[dof, other].add(weighted @ theirs)

    def push(self, qacc: Vector) -> tuple[Vector, Vector]:
        """Once solved, and `where_touching`: its force on its `dofs`, and on its second body."""
        amounts = (self._pushing.get() * self._shortfalls(qacc)) @ self._mixes
        return amounts @ self._jacobian.get(), amounts @ self._forces.get()

    def _shortfalls(self, qacc: Vector) -> Vector:
        return self._mixes @ (self._references.get() - self._jacobian.get() @ qacc[self.dofs])


class DryFriction:
    """A joint's `frictionloss`: a row that holds it still, with at most that force."""

    def __init__(self, kinematics: Kinematics, dof: int) -> None:
        model, self.dofs = kinematics.model, [dof]
        softness = Softness(model.dof_solref[dof], model.dof_solimp[dof], model.dof_invweight0[dof])
        self._stiffness = softness.stiffness(softness.impedance(0.0))
        self._reference = kinematics.qvel[dof] * -float(softness.spring(model)[1])
        self._most, self._sliding = model.dof_frictionloss[dof], Variable(0.0)  # its sign

    def choose_rows(self, qacc: Vector, changes: Variable) -> None:
        """It holds before it slides the other way, or the solver would swing between the two."""
        wanted, before = self._holding_force(qacc), self._sliding.get()
        sliding = less(self._most, wanted) - less(wanted, -self._most)
        sliding = if_less(sliding * before, 0.0, 0.0, sliding)
        changes.add(abs(sliding - before))
        self._sliding.set(sliding)

    def add_to(self, matrix: dict[tuple[int, int], Variable], force: list[Variable]) -> None:
        (dof,), sliding = self.dofs, self._sliding.get()
        stiffness = (1 - abs(sliding)) * self._stiffness
        matrix[dof, dof].add(stiffness)
        force[dof].add(stiffness * self._reference + sliding * self._most)

    def force(self, qacc: Vector) -> Number:
        return clip(self._holding_force(qacc), -self._most, self._most)

    def _holding_force(self, qacc: Vector) -> Number:
        return (self._reference - qacc[self.dofs[0]]) * self._stiffness


def joint_limits(bodies: Kinematics) -> Iterator[Constraint]:
    model = bodies.model
    for joint in np.flatnonzero(model.jnt_limited):
        dof, (low, high) = int(model.jnt_dofadr[joint]), constant(model.jnt_range[joint])
        position = bodies.qpos[model.jnt_qposadr[joint]]
        depth = abs(position - (low + high) / 2) - (high - low) / 2 + float(model.jnt_margin[joint])

        def inwards(dof: int = dof, past_middle: Number = position - (low + high) / 2) -> Any:
            return [{dof: if_less(past_middle, 0.0, 1.0, -1.0)}], [join(ZERO, ZERO)]

        softness = Softness(
            model.jnt_solref[joint], model.jnt_solimp[joint], model.dof_invweight0[dof]
        )
        yield Constraint(bodies, depth, softness, constant([[1]]), inwards)


def contacts(bodies: Kinematics, pair: tuple[int, int]) -> Iterator[Constraint]:
    model = bodies.model
    owners, (softness, mixes) = tuple(model.geom_bodyid[list(pair)]), _surface(model, pair)
    for contact in collisions.contacts(bodies, *pair):

        def directions(contact: collisions.Contact = contact) -> tuple[list[Jacobian], Any]:
            point, axes = contact.frame()
            forces = [force_through(point, axis) for axis in axes] + [join(a, ZERO) for a in axes]
            forces = forces[: mixes.shape[1]]
            return [bodies.jacobian(owners[0], owners[1], force) for force in forces], forces

        depth = float(model.geom_margin[list(pair)].sum()) - contact.distance
        yield Constraint(bodies, depth, softness, mixes, directions, owners)


def _surface(model: Model, pair: tuple[int, int]) -> tuple[Softness, Vector]:
    """How two geoms' parameters combine. A row is an edge of the pyramid: the normal, and as much
    of one other direction as friction allows."""
    priorities = model.geom_priority[list(pair)]
    geoms = np.array(pair)[priorities == priorities.max()]
    solrefs, solimp = model.geom_solref[geoms], model.geom_solimp[geoms].mean(axis=0)
    solref = solrefs.mean(axis=0) if (solrefs[:, 0] > 0).all() else solrefs.min(axis=0)
    inverse_mass = model.body_invweight0[model.geom_bodyid[list(pair)], 0].sum()
    if (dimensions := model.geom_condim[geoms].max()) == 1:
        return Softness(solref.tolist(), solimp, inverse_mass), constant([[1]])
    sliding, twisting, rolling = (
        reduce(maximum, own, 1e-5) for own in model.geom_friction[geoms].T
    )
    frictions = np.diag(vector(sliding, sliding, twisting, rolling, rolling)[: dimensions - 1])
    edges = np.pad(np.vstack([frictions, -frictions]), [(0, 0), (1, 0)], constant_values=1)
    inverse_mass *= 2 * sliding**2 * (1 + sliding**2) / model.opt.impratio
    return Softness(solref.tolist(), solimp, inverse_mass), constant(edges)
