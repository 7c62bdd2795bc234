"""Vectors, rotations, and Featherstone's spatial vectors, which are (angular, linear)."""

from typing import Any

import numpy as np

from ..compiler.symbols import Number, Symbol, Vector, if_less, sin_and_cos, sqrt

Matrix = Any


def vector(*entries: Any) -> Vector:
    return np.array(entries, object)


def constant(values: Any) -> Vector:
    """Round constants so that near 0s and 1s are exact and fold away. Symbols are left alone."""
    given = np.asarray(values, object)
    rounded = [x if isinstance(x, Symbol) else round(float(x), 12) for x in given.flat]
    return np.array(rounded, object).reshape(given.shape)


def select(left: Number, right: Number, then: Vector, otherwise: Vector) -> Vector:
    """Return the vector `then` if left < right, and else `otherwise`."""
    return vector(*(if_less(left, right, *pair) for pair in zip(then, otherwise, strict=True)))


def join(angular: Vector, linear: Vector) -> Vector:
    return vector(*angular, *linear)


def cross(a: Vector, b: Vector) -> Vector:
    return vector(*(a[i - 2] * b[i - 1] - a[i - 1] * b[i - 2] for i in range(3)))


def cross_matrix(a: Vector) -> Matrix:
    """Return the matrix that takes b to cross(a, b)."""
    return np.stack([cross(a, axis) for axis in constant(np.eye(3))], axis=1)


def normalised(a: Vector) -> Vector:
    return a * (1 / sqrt(a @ a + 1e-11))


def rotation_of(quaternion: Vector) -> Matrix:
    """Return the rotation matrix of a unit quaternion (w, x, y, z)."""
    turn = cross_matrix(quaternion[1:])
    return constant(np.eye(3)) + 2 * (turn * quaternion[0] + turn @ turn)


def fixed_rotation(quaternion: Any) -> Matrix:
    return constant(rotation_of(np.asarray(quaternion, object)))


def rotation_about(axis: Vector, angle: Number) -> Matrix:
    """Return the rotation about a constant axis, by Rodrigues' formula."""
    (sin, cos), along = sin_and_cos(angle), np.outer(axis, axis)
    return constant(along) + constant(np.eye(3) - along) * cos + cross_matrix(axis) * sin


def integrate_quaternion(quaternion: Vector, turn: Vector) -> Vector:
    """Return a quaternion after a further `turn`: an axis in its own frame, times an angle."""
    angle = sqrt(turn @ turn + 1e-11)
    sin, cos = sin_and_cos(angle / 2)
    return normalised(quaternion_product(quaternion, vector(cos, *turn * (sin / angle))))


def quaternion_product(first: Vector, second: Vector) -> Vector:
    w, axis, further = first[0], first[1:], second[1:]
    imaginary = further * w + axis * second[0] + cross(axis, further)
    return vector(w * second[0] - axis @ further, *imaginary)


def cross_motion(velocity: Vector, motion: Vector) -> Vector:
    """Return the spatial cross product of a velocity with a motion vector."""
    spin, slip = velocity[:3], velocity[3:]
    return join(cross(spin, motion[:3]), cross(spin, motion[3:]) + cross(slip, motion[:3]))


def cross_force(velocity: Vector, force: Vector) -> Vector:
    """Return the spatial cross product of a velocity with a force or a momentum."""
    spin, slip = velocity[:3], velocity[3:]
    return join(cross(spin, force[:3]) + cross(slip, force[3:]), cross(spin, force[3:]))


def motion_at(point: Vector, motion: Vector) -> Vector:
    return join(motion[:3], motion[3:] + cross(motion[:3], point))


def acceleration_at(point: Vector, velocity: Vector, acceleration: Vector) -> Vector:
    """Return the linear acceleration of a point of a body, from the body's spatial motion."""
    return motion_at(point, acceleration)[3:] + cross(velocity[:3], motion_at(point, velocity)[3:])


def wrench_at(point: Vector, force: Vector, torque: Any = 0.0) -> Vector:
    """Return the spatial force, about the origin, of a force and a torque applied at a point."""
    return join(cross(point, force) + torque, force)


def spatial_inertia(mass: Number, centre: Vector, about_centre: Matrix) -> Matrix:
    """Return the 6x6 inertia about the origin, which takes a body's velocity to its momentum."""
    arm, moment = cross_matrix(centre), cross_matrix(centre * mass)
    angular = about_centre - moment @ arm
    angular = np.where(np.tri(3, dtype=bool), angular, angular.T)  # so that each is computed once
    return np.block([[angular, moment], [-moment, constant(mass * np.eye(3))]])
