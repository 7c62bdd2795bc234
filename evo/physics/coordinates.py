"""Scalar coordinates: the position of a hinge or a slide, and the length of a fixed tendon."""

from typing import Any, NamedTuple

from mujoco import mjtWrap

from ..compiler.symbols import Number, Vector
from .kinematics import Jacobian, Kinematics
from .options import Model


class Coordinate(NamedTuple):
    """A scalar function of `qpos` and its Jacobian, like an actuator's length and moment."""

    length: Number
    moments: Jacobian  # the length's derivatives

    def speed(self, qvel: Vector) -> Number:
        return sum(moment * qvel[dof] for dof, moment in self.moments.items())

    def scaled(self, factor: Number) -> "Coordinate":
        moments = {dof: moment * factor for dof, moment in self.moments.items()}
        return Coordinate(self.length * factor, moments)

    def plus(self, other: "Coordinate") -> "Coordinate":
        dofs = sorted(self.moments | other.moments)
        moments = {dof: self.moments.get(dof, 0.0) + other.moments.get(dof, 0.0) for dof in dofs}
        return Coordinate(self.length + other.length, moments)

    def push(self, force: Number, forces: Vector) -> None:
        """Add a force along the coordinate to those on the degrees of freedom."""
        for dof, moment in self.moments.items():
            forces[dof] += force * moment


def of_joint(bodies: Kinematics, joint: int) -> Coordinate:
    model = bodies.model
    return Coordinate(bodies.qpos[model.jnt_qposadr[joint]], {int(model.jnt_dofadr[joint]): 1.0})


def of_tendon(bodies: Kinematics, tendon: int) -> Coordinate:
    model, total = bodies.model, Coordinate(0.0, {})
    for wrap in range(first := model.tendon_adr[tendon], first + model.tendon_num[tendon]):
        joint = of_joint(bodies, model.wrap_objid[wrap])
        total = total.plus(joint.scaled(float(model.wrap_prm[wrap])))
    return total


def is_fixed_tendon(model: Model) -> Any:
    """Return for each tendon whether it is a sum of joints' positions, and not a path in space."""
    return model.wrap_type[model.tendon_adr] == mjtWrap.mjWRAP_JOINT.value
