"""The mass matrix, and the forces that need no solver: gravity, inertia, springs, fluid, motors."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..compiler.symbols import Number, Vector, clip, maximum, sqrt
from .actuators import Actuation
from .coordinates import Coordinate, is_fixed_tendon, of_tendon
from .kinematics import Kinematics
from .matrices import Lower
from .options import FREE, gravity_of, integrator_of, is_enabled
from .spatial import Matrix, constant, cross_force, motion_at, vector, wrench_at


class Inputs(NamedTuple):
    """The controls and applied forces, named as in `MjData`. They are constant through a step."""

    ctrl: Vector
    xfrc_applied: Vector
    qfrc_applied: Vector


class SmoothDynamics:
    """The unconstrained dynamics, `mass` qacc = `force`: MuJoCo's M and qfrc_smooth."""

    def __init__(self, bodies: Kinematics, act: Vector, inputs: Inputs) -> None:
        self._bodies, model = bodies, bodies.model
        springs, dampers = (int(is_enabled(model, flag)) for flag in ("spring", "damper"))
        is_passive = springs or dampers  # if both are disabled, MuJoCo drops all passive forces
        self.applied = [  # the spatial force on each body
            wrench_at(bodies.centre_of_mass(body), own[:3], own[3:])
            for body, own in enumerate(inputs.xfrc_applied)
        ]
        inertias, bias = [], []  # each body's bias wrench: what it needs for qacc = 0
        for body, velocity in enumerate(bodies.velocities):
            inertias.append(inertia := bodies.inertia(body))
            own = inertia @ bodies.accelerations[body] + cross_force(velocity, inertia @ velocity)
            drag = _fluid_force(bodies, body) if is_passive else 0.0
            bias.append(own - drag - self.applied[body])
        # A joint carries everything beyond it: composite rigid bodies, and recursive Newton-Euler.
        self._inertias, bias = bodies.over_subtrees(inertias), bodies.over_subtrees(bias)

        compensation = _gravity_compensation(bodies) * is_passive
        by_motors = compensation * constant(model.jnt_actgravcomp[model.dof_jntid])
        self.actuation = Actuation(bodies, inputs.ctrl, act, by_motors)
        self._joint_damping = constant(model.dof_damping) * dampers
        self.mass: Lower = {}
        self.force = self.actuation.qfrc_actuator - self._joint_damping * bodies.qvel
        self.force += compensation - by_motors + inputs.qfrc_applied
        for dof, (body, axis) in enumerate(zip(model.dof_bodyid, bodies.axes, strict=True)):
            momentum, joint = self._inertias[body] @ axis, model.dof_jntid[dof]
            for other in bodies.dofs[body]:
                if other <= dof:
                    self.mass[dof, other] = bodies.axes[other] @ momentum
            self.mass[dof, dof] += model.dof_armature[dof]
            place = model.jnt_qposadr[joint]
            stretch = (bodies.qpos[place] - model.qpos_spring[place]) * springs
            self.force[dof] -= axis @ bias[body] + stretch * model.jnt_stiffness[joint]

        self._dampers: list[tuple[Coordinate, Number]] = []
        for tendon in np.flatnonzero(is_fixed_tendon(model)).tolist():
            path, damping = of_tendon(bodies, tendon), model.tendon_damping[tendon] * dampers
            slack = clip(path.length, *constant(model.tendon_lengthspring[tendon]))
            tension = (path.length - slack) * springs * model.tendon_stiffness[tendon]
            path.push(-tension - damping * path.speed(bodies.qvel), self.force)
            self._dampers.append((path, damping))

    def implicit_damping(self) -> Lower:
        """Return the part of the damping that the integrator applies to the new velocity."""
        model, actuation = self._bodies.model, self.actuation
        matrix = {(dof, dof): own for dof, own in enumerate(self._joint_damping)}
        if integrator_of(model) != "implicitfast":
            return matrix if is_enabled(model, "eulerdamp") else {}
        # MuJoCo damps only the entries that its mass matrix has, which for a simple body are the
        # diagonal.
        is_free = model.jnt_type[model.dof_jntid] == FREE
        is_diagonal = (model.dof_simplenum > 0) & ~is_free
        motors = zip(actuation.transmissions, actuation.damping, strict=True)
        for (_, moments), damping in (*motors, *self._dampers):
            entries = [(a, b) for a in moments for b in moments if b <= a]
            if self.mass.keys() >= {*entries}:  # a force across branches stays explicit
                for a, b in entries:
                    if a == b or not is_diagonal[a]:
                        matrix[a, b] = matrix.get((a, b), 0.0) + damping * (moments[a] * moments[b])
        return matrix

    def gyroscopic_damping(self) -> Iterator[tuple[list[int], Matrix]]:
        """Yield each lone free body's degrees of freedom, and its bias force's derivatives."""
        bodies, model = self._bodies, self._bodies.model
        for body in model.jnt_bodyid[model.jnt_type == FREE]:
            if model.tree_dofnum[model.body_treeid[body]] == 6:
                dofs, inertia = bodies.dofs[body], self._inertias[body]
                axes = vector(*(bodies.axes[dof] for dof in dofs))
                spin, derivatives = bodies.qvel[dofs[3:]] @ axes[3:], constant(np.zeros((6, 6)))
                for column, axis in enumerate(axes[3:], 3):
                    change = cross_force(axis, inertia @ spin) + cross_force(spin, inertia @ axis)
                    derivatives[:, column] = axes @ change
                yield dofs, derivatives


def _gravity_compensation(bodies: Kinematics) -> Vector:
    model, forces = bodies.model, constant(np.zeros(len(bodies.axes)))
    for body in np.flatnonzero(model.body_gravcomp).tolist():
        lift = constant(-gravity_of(model)) * (model.body_mass[body] * model.body_gravcomp[body])
        wrench = wrench_at(bodies.centre_of_mass(body), lift)
        for dof, own in bodies.jacobian(0, body, wrench).items():
            forces[dof] += own
    return forces


def _fluid_force(bodies: Kinematics, body: int) -> Vector:
    """Return the drag on a body under MuJoCo's inertia-based fluid model."""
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
    return wrench_at(centre, force, torque)
