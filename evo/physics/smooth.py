"""The mass matrix, and the forces that need no solver: gravity, inertia, springs, fluid, motors."""

import numpy as np
from mujoco import mjtBias, mjtGain

from ..compiler.symbols import Number, Vector, clip, less, maximum, sqrt
from .kinematics import Kinematics, Model
from .spatial import constant, cross_force, force_through, motion_at, spatial_inertia, vector

Lower = dict[tuple[int, int], Number]  # a symmetric matrix, by (row, column) up to the diagonal


class SmoothDynamics:
    """`mass` times the acceleration is `force`, were there no constraints."""

    def __init__(self, bodies: Kinematics, ctrl: Vector) -> None:
        model = bodies.model
        inertias, needed = [], []  # the force that each body needs, with no joint accelerating
        for body, velocity in enumerate(bodies.velocities):
            centre, about = bodies.centre_of_mass(body), bodies.inertia_about_centre(body)
            inertia = spatial_inertia(model.body_mass[body], centre, about)
            own = inertia @ bodies.accelerations[body] + cross_force(velocity, inertia @ velocity)
            inertias.append(inertia)
            needed.append(own - _fluid_force(bodies, body))
        # A joint carries everything beyond it: composite rigid bodies, and recursive Newton-Euler.
        for body in range(model.nbody - 1, 0, -1):
            parent = model.body_parentid[body]
            inertias[parent] = inertias[parent] + inertias[body]
            needed[parent] = needed[parent] + needed[body]

        self.actuation, self.damping = _actuation(bodies, ctrl)
        self.mass: Lower = {}
        self.force = self.actuation - constant(model.dof_damping) * bodies.qvel
        for dof, (body, axis) in enumerate(zip(model.dof_bodyid, bodies.axes, strict=True)):
            momentum, joint = inertias[body] @ axis, model.dof_jntid[dof]
            for other in bodies.dofs[body]:
                if other <= dof:
                    self.mass[dof, other] = bodies.axes[other] @ momentum
            self.mass[dof, dof] += model.dof_armature[dof]
            place = model.jnt_qposadr[joint]
            stretch = bodies.qpos[place] - model.qpos_spring[place]
            self.force[dof] -= axis @ needed[body] + stretch * model.jnt_stiffness[joint]


def _actuation(bodies: Kinematics, ctrl: Vector) -> tuple[Vector, Vector]:
    """The motors' force on each degree of freedom, and how much it falls as that speeds up."""
    model: Model = bodies.model
    forces, damping = constant(np.zeros((2, model.nv)))
    for motor, (joint, _) in enumerate(model.actuator_trnid):
        dof, gear = model.jnt_dofadr[joint], model.actuator_gear[motor, 0]
        terms = vector(1.0, bodies.qpos[model.jnt_qposadr[joint]] * gear, bodies.qvel[dof] * gear)
        gain, bias = constant(
            [model.actuator_gainprm[motor, :3], model.actuator_biasprm[motor, :3]]
        )
        gain[1:] *= int(model.actuator_gaintype[motor] == mjtGain.mjGAIN_AFFINE.value)
        bias *= int(model.actuator_biastype[motor] == mjtBias.mjBIAS_AFFINE.value)
        control = ctrl[motor]
        if model.actuator_ctrllimited[motor]:
            control = clip(control, *constant(model.actuator_ctrlrange[motor]))
        force, slope = gain @ terms * control + bias @ terms, gain[2] * control + bias[2]
        if model.actuator_forcelimited[motor]:
            low, high = constant(model.actuator_forcerange[motor])
            force, slope = clip(force, low, high), slope * less(low, force) * less(force, high)
        forces[dof] += force * gear
        damping[dof] -= slope * gear**2
    for joint in np.flatnonzero(model.jnt_actfrclimited):
        dof, (low, high) = model.jnt_dofadr[joint], constant(model.jnt_actfrcrange[joint])
        # A saturated force does not change with the speed.
        damping[dof] *= less(low, forces[dof]) * less(forces[dof], high)
        forces[dof] = clip(forces[dof], low, high)
    return forces, damping


def _fluid_force(bodies: Kinematics, body: int) -> Vector:
    """Viscous and quadratic drag on the box that has the body's inertia."""
    model = bodies.model
    density, viscosity, mass = model.opt.density, model.opt.viscosity, model.body_mass[body]
    if not ((density or viscosity) and mass):
        return 0.0
    moments = model.body_inertia[body]
    sides = vector(*(sqrt(6 * maximum(moments.sum() - 2 * own, 1e-15) / mass) for own in moments))
    others, diameter = np.array([np.roll(sides, -1), np.roll(sides, -2)]), sides.sum() / 3
    centre, axes = bodies.centre_of_mass(body), bodies.frame(body, model.body_iquat[body])
    motion = motion_at(centre, bodies.velocities[body])
    spin, slip = axes.T @ motion[:3], axes.T @ (motion[3:] - constant(model.opt.wind))

    def drag(speed: Vector, linear: Number, quadratic: Vector) -> Vector:
        return axes @ (-speed * (linear + abs(speed) * quadratic))

    force = drag(slip, 3 * np.pi * diameter * viscosity, density * others.prod(axis=0) / 2)
    torque = drag(spin, np.pi * diameter**3 * viscosity, density * sides * (others**4).sum(0) / 64)
    return force_through(centre, force, torque)
