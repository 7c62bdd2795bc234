"""Forward kinematics: the bodies' poses and velocities, from `qpos` and `qvel`."""

from typing import Any

import numpy as np

from ..compiler.symbols import Number, Vector
from .options import BALL, FREE, HINGE, SLIDE, Model, gravity_of
from .spatial import (
    Matrix,
    constant,
    cross,
    cross_motion,
    fixed_rotation,
    integrate_quaternion,
    join,
    normalised,
    rotation_about,
    rotation_of,
    spatial_inertia,
    vector,
)

Jacobian = dict[int, Number]  # one sparse row, by degree of freedom (dof)
ZERO = constant(np.zeros(3))


class Kinematics:
    """The poses, spatial velocities and bias accelerations of all bodies at one state.

    All are in the world's axes, but relative to `origin`, which is at the first moving body. So
    float32 stays precise however far the robot walks. The lists are indexed by body, except for
    `axes`, which is indexed by degree of freedom.
    """

    def __init__(self, model: Model, qpos: Vector, qvel: Vector) -> None:
        self.model, self.qpos, self.qvel = model, qpos, qvel
        self.origin = ZERO
        self.positions, self.rotations = [ZERO], [constant(np.eye(3))]
        self.axes: list[Vector] = []  # the motion axis of each dof: MuJoCo's cdof
        self.dofs: list[list[int]] = [[]]  # for each body, the dofs that move it
        self.velocities = [join(ZERO, ZERO)]
        # These are for qacc = 0. Gravity acts as an upward acceleration of the world.
        self.accelerations = [join(ZERO, constant(-gravity_of(model)))]
        for body in range(1, model.nbody):
            self._move(body, self._place(body))

    def point(self, body: int, local: Any) -> Vector:
        return self.positions[body] + self.rotations[body] @ constant(local)

    def frame(self, body: int, quaternion: Any) -> Matrix:
        return self.rotations[body] @ fixed_rotation(quaternion)

    def centre_of_mass(self, body: int) -> Vector:
        return self.point(body, self.model.body_ipos[body])

    def inertia_about_centre(self, body: int) -> Matrix:
        """Return a body's rotational inertia about its centre of mass, in the world's axes.

        The inertia is split into an isotropic part, which needs no rotation, and the remainder.
        Equal principal moments then cost no operations.
        """
        moments = self.model.body_inertia[body]
        common = moments[np.argsort(self.model.nominal.body_inertia[body])[1]]
        axes = self.frame(body, self.model.body_iquat[body])
        return constant(common * np.eye(3)) + (axes * constant(moments - common)) @ axes.T

    def inertia(self, body: int) -> Matrix:
        """Return a body's spatial inertia."""
        centre, about = self.centre_of_mass(body), self.inertia_about_centre(body)
        return spatial_inertia(self.model.body_mass[body], centre, about)

    def over_subtrees(self, values: list[Any]) -> list[Any]:
        """Return for each body the sum of the values in its subtree."""
        sums = list(values)
        for body in range(len(sums) - 1, 0, -1):
            parent = self.model.body_parentid[body]
            sums[parent] = sums[parent] + sums[body]
        return sums

    def subtree_means(self, values: Matrix) -> Matrix:
        """Return the mean of the bodies' vectors over each subtree, weighted by mass."""
        model, means = self.model, values.copy()
        moments = self.over_subtrees(list(values * model.body_mass[:, None]))
        for body in np.flatnonzero(model.body_subtreemass).tolist():
            means[body] = moments[body] / model.body_subtreemass[body]
        return means

    def jacobian(self, first: int, second: int, force: Vector) -> Jacobian:
        """Return the generalised force of a wrench that the first body exerts on the second."""
        pushed, pushing = set(self.dofs[second]), set(self.dofs[first])
        return {
            dof: self.axes[dof] @ force * (1 if dof in pushed else -1)
            for dof in sorted(pushed ^ pushing)
        }

    def _place(self, body: int) -> list[list[int]]:
        """Compute a body's pose, and return its dofs in groups whose axes move together."""
        model, parent = self.model, self.model.body_parentid[body]
        position = self.point(parent, model.body_pos[body])
        rotation = self.frame(parent, model.body_quat[body])
        groups: list[list[tuple[Vector, Vector | None]]] = []  # each axis, and a hinge's anchor
        for joint in model.body_jntadr[body] + np.arange(model.body_jntnum[body]):
            first, kind = model.jnt_qposadr[joint], model.jnt_type[joint]
            axis, pivot = constant(model.jnt_axis[joint]), constant(model.jnt_pos[joint])
            anchor, travel = position + rotation @ pivot, self.qpos[first] - model.qpos0[first]
            if kind == SLIDE:
                groups.append([(rotation @ axis, None)])
                position = position + rotation @ axis * travel
            elif kind == HINGE:
                groups.append([(rotation @ axis, anchor)])
                rotation = rotation @ rotation_about(axis, travel)
                position = anchor - rotation @ pivot
            elif kind == BALL:
                rotation = rotation @ rotation_of(normalised(self.qpos[first : first + 4]))
                groups.append([(own, anchor) for own in rotation.T])
                position = anchor - rotation @ pivot
            else:
                position = self.qpos[first : first + 3] - self.origin
                rotation = rotation_of(normalised(self.qpos[first + 3 : first + 7]))
                groups.append([(own, None) for own in constant(np.eye(3))])
                groups.append([(own, position) for own in rotation.T])

        shift = ZERO
        if groups and not self.axes:
            self.origin = shift = position
            self.positions = [earlier - shift for earlier in self.positions]
        self.positions.append(position - shift)
        self.rotations.append(rotation)
        numbered = []
        for group in groups:
            numbered.append(list(range(len(self.axes), len(self.axes) + len(group))))
            self.axes += [
                join(ZERO, axis) if anchor is None else join(axis, cross(anchor - shift, axis))
                for axis, anchor in group
            ]
        return numbered

    def _move(self, body: int, groups: list[list[int]]) -> None:
        parent = self.model.body_parentid[body]
        velocity, acceleration = self.velocities[parent], self.accelerations[parent]
        for group in groups:
            motion = sum(self.axes[dof] * self.qvel[dof] for dof in group)
            previous, velocity = velocity, velocity + motion
            acceleration = acceleration + cross_motion(previous, motion)
        self.velocities.append(velocity)
        self.accelerations.append(acceleration)
        self.dofs.append(self.dofs[parent] + [dof for group in groups for dof in group])


def integrate_positions(model: Model, qpos: Vector, qvel: Vector, seconds: Number) -> Vector:
    """Return `qpos` after some seconds at a constant `qvel`, as `mj_integratePos` does."""
    after: list[Number] = []
    for kind, first, dof in zip(model.jnt_type, model.jnt_qposadr, model.jnt_dofadr, strict=True):
        straight = {FREE: 3, BALL: 0}.get(kind, 1)
        after += [qpos[first + n] + qvel[dof + n] * seconds for n in range(straight)]
        if straight != 1:
            after += [
                *integrate_quaternion(
                    qpos[first + straight :][:4], qvel[dof + straight :][:3] * seconds
                )
            ]
    return vector(*after)
