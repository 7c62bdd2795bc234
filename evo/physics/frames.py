"""The frames that sensors are attached to: those of bodies, geoms and sites."""

from typing import Any, NamedTuple

from ..compiler.symbols import Vector, sin_and_cos
from .kinematics import ZERO, Kinematics
from .options import BALL, FREE, HINGE
from .spatial import Matrix, constant, motion_at, normalised, quaternion_product, vector

_UNTURNED = constant([1, 0, 0, 0])


class Frame(NamedTuple):
    """A frame fixed to a body. In MJCF, `body` means the inertial frame and `xbody` the body's."""

    bodies: Kinematics
    body: int
    offset: Vector  # in the body's frame
    turn: Any  # a quaternion, also in that frame

    @classmethod
    def of(cls, bodies: Kinematics, kind: str, own: int) -> "Frame":
        model = bodies.model
        if kind == "xbody":
            return cls(bodies, own, ZERO, _UNTURNED)
        if kind == "body":
            return cls(bodies, own, model.body_ipos[own], model.body_iquat[own])
        return cls(bodies, *(getattr(model, f"{kind}_{x}")[own] for x in ("bodyid", "pos", "quat")))

    @property
    def point(self) -> Vector:
        return self.bodies.point(self.body, self.offset)

    @property
    def axes(self) -> Matrix:
        return self.bodies.frame(self.body, self.turn)

    @property
    def spin(self) -> Vector:
        return self.bodies.velocities[self.body][:3]

    @property
    def velocity(self) -> Vector:
        return motion_at(self.point, self.bodies.velocities[self.body])[3:]

    @property
    def quaternion(self) -> Vector:
        return quaternion_product(_orientation(self.bodies, self.body), constant(self.turn))


def _orientation(bodies: Kinematics, body: int) -> Vector:
    """Return a body's quaternion. Its rotation matrix would not tell the sign that MuJoCo gives."""
    model, qpos = bodies.model, bodies.qpos
    if not body:
        return _UNTURNED
    own = quaternion_product(
        _orientation(bodies, model.body_parentid[body]), constant(model.body_quat[body])
    )
    for joint in range(start := model.body_jntadr[body], start + model.body_jntnum[body]):
        first, kind = model.jnt_qposadr[joint], model.jnt_type[joint]
        if kind == FREE:
            own = normalised(qpos[first + 3 : first + 7])
        elif kind == BALL:
            own = quaternion_product(own, normalised(qpos[first : first + 4]))
        elif kind == HINGE:
            sin, cos = sin_and_cos((qpos[first] - model.qpos0[first]) / 2)
            own = quaternion_product(own, vector(cos, *constant(model.jnt_axis[joint]) * sin))
    return own
