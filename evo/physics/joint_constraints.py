"""The constraints of joints and tendons: limits, friction loss and equalities."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from mujoco import mjtEq, mjtObj

from ..compiler.symbols import Number, Symbol, Vector, if_less, sqrt
from .constraints import Constraint, Rows, Softness, Unilateral, jacobian_times, rows_of
from .coordinates import Coordinate, of_joint, of_tendon
from .costs import Equality, FrictionLoss, PyramidalCone
from .kinematics import Jacobian, Kinematics
from .options import is_enabled, mjcf_name
from .spatial import acceleration_at, constant, vector, wrench_at


def limits(bodies: Kinematics) -> Iterator[Constraint]:
    model = bodies.model
    if not is_enabled(model, "limit"):
        return
    for joint in np.flatnonzero(model.jnt_limited).tolist():
        invweight = model.dof_invweight0[model.jnt_dofadr[joint]]
        softness = Softness(model.jnt_solref[joint], model.jnt_solimp[joint], invweight)
        bounds = model.jnt_range[joint], model.jnt_margin[joint]
        yield _limit(bodies, of_joint(bodies, joint), softness, *bounds)
    for own in np.flatnonzero(model.tendon_limited).tolist():
        invweight = model.tendon_invweight0[own]
        softness = Softness(model.tendon_solref_lim[own], model.tendon_solimp_lim[own], invweight)
        bounds = model.tendon_range[own], model.tendon_margin[own]
        yield _limit(bodies, of_tendon(bodies, own), softness, *bounds)


def friction_losses(bodies: Kinematics) -> Iterator[Constraint]:
    model = bodies.model
    if not is_enabled(model, "frictionloss"):
        return

    def friction(moments: Jacobian, softness: Softness, frictionloss: Number) -> Constraint:
        rows = rows_of(model, bodies.qvel, softness, [moments], 0.0)
        return Constraint(rows, partial(FrictionLoss, frictionloss=frictionloss))

    for dof, frictionloss in _nonzero(model.dof_frictionloss):
        softness = Softness(model.dof_solref[dof], model.dof_solimp[dof], model.dof_invweight0[dof])
        yield friction({dof: 1.0}, softness, frictionloss)
    for own, frictionloss in _nonzero(model.tendon_frictionloss):
        invweight = model.tendon_invweight0[own]
        softness = Softness(model.tendon_solref_fri[own], model.tendon_solimp_fri[own], invweight)
        yield friction(of_tendon(bodies, own).moments, softness, frictionloss)


def equalities(bodies: Kinematics) -> Iterator[Constraint]:
    model = bodies.model
    for equality in np.flatnonzero(model.eq_active0 * is_enabled(model, "equality")).tolist():
        is_connect = mjcf_name(mjtEq, model.eq_type[equality]) == "connect"
        if (made := (_connect if is_connect else _joint_or_tendon_equality)(bodies, equality)).dofs:
            yield made


def _nonzero(values: Vector) -> list[tuple[int, Number]]:
    return [(place, own) for place, own in enumerate(values) if isinstance(own, Symbol) or own]


def _limit(
    bodies: Kinematics, limited: Coordinate, softness: Softness, bounds: Vector, margin: float
) -> Constraint:
    """Return one constraint for both ends of a range, since only the nearer can be reached."""
    low, high = constant(bounds)
    past_middle = limited.length - (low + high) / 2
    depth = abs(past_middle) - (high - low) / 2 + float(margin)

    def rows() -> Rows:
        inwards = limited.scaled(if_less(past_middle, 0.0, 1.0, -1.0))
        return rows_of(bodies.model, bodies.qvel, softness, [inwards.moments], depth)

    return Unilateral(depth, rows, partial(PyramidalCone, edges=constant([[1]])), 1)


def _joint_or_tendon_equality(bodies: Kinematics, equality: int) -> Constraint:
    """Return the equality that makes one joint or tendon a quartic function of another."""
    model = bodies.model

    def displacement(own: int) -> tuple[Coordinate, Number]:
        """Return a coordinate, measured from qpos0, and its invweight."""
        if own < 0:
            return Coordinate(0.0, {}), 0.0
        if mjcf_name(mjtEq, model.eq_type[equality]) == "tendon":
            at_rest = Coordinate(-model.tendon_length0[own], {})
            return of_tendon(bodies, own).plus(at_rest), model.tendon_invweight0[own]
        at_rest = Coordinate(-model.qpos0[model.jnt_qposadr[own]], {})
        return of_joint(bodies, own).plus(at_rest), model.dof_invweight0[model.jnt_dofadr[own]]

    follower, one = displacement(model.eq_obj1id[equality])
    leader, other = displacement(model.eq_obj2id[equality])
    wanted, slope = 0.0, 0.0
    for coefficient in constant(model.eq_data[equality, 4::-1]):  # Horner's rule
        wanted, slope = wanted * leader.length + coefficient, slope * leader.length + wanted
    softness = Softness(model.eq_solref[equality], model.eq_solimp[equality], one + other)
    moments = follower.plus(leader.scaled(-slope)).moments
    rows = rows_of(model, bodies.qvel, softness, [moments], wanted - follower.length)
    return Constraint(rows, Equality)


def _connect(bodies: Kinematics, equality: int) -> Constraint:
    """Return the equality that holds points of two bodies together, and so closes a loop."""
    model = bodies.model
    owners = [model.eq_obj1id[equality], model.eq_obj2id[equality]]
    anchors = model.eq_data[equality, :6].reshape(2, 3)
    if mjcf_name(mjtObj, model.eq_objtype[equality]) == "site":
        owners, anchors = model.site_bodyid[owners].tolist(), model.site_pos[owners]
    points = list(map(bodies.point, owners, anchors))
    wrenches = [
        [wrench_at(point, axis * sign) for axis in constant(np.eye(3))]
        for point, sign in zip(points, (1, -1), strict=True)
    ]
    jacobians = []
    for pair in zip(*wrenches, strict=True):
        one, other = (
            Coordinate(0.0, bodies.jacobian(0, *own)) for own in zip(owners, pair, strict=True)
        )
        jacobians.append(one.plus(other).moments)
    first, second = (  # how the points accelerate even if no joint does
        acceleration_at(point, bodies.velocities[body], bodies.accelerations[body])
        for body, point in zip(owners, points, strict=True)
    )
    invweight = model.body_invweight0[owners, 0].sum()
    softness = Softness(model.eq_solref[equality], model.eq_solimp[equality], invweight)
    apart, (spring, damping) = points[1] - points[0], softness.spring(model)
    impedance = softness.impedance(sqrt(apart @ apart))
    aref = apart * (spring * impedance) - jacobian_times(jacobians, bodies.qvel) * damping
    aref = aref + second - first
    rows = Rows(jacobians, aref, softness.efc_d(impedance), vector(*wrenches))
    return Constraint(rows, Equality, owners)
