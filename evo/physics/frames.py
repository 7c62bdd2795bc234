"""The frames that sensors are attached to: those of bodies, geoms and sites."""

from typing import Any, NamedTuple

from mujoco import mjtJoint

from ..compiler.symbols import Vector, sin_and_cos
from .kinematics import ZERO, Kinematics
from .spatial import Matrix, composed, constant, motion_at, normalised, vector

_UNTURNED = constant([1, 0, 0, 0])


class Frame(NamedTuple):
    """A frame fixed to a body. In MJCF, `body` is its inertial frame, and `xbody` its own."""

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
        return composed(_orientation(self.bodies, self.body), constant(self.turn))


def _orientation(bodies: Kinematics, body: int) -> Vector:
    """Return a body's quaternion. Its rotation matrix would not tell the sign that MuJoCo gives."""
    model, qpos = bodies.model, bodies.qpos
    if not body:
        return _UNTURNED
    own = composed(_orientation(bodies, model.body_parentid[body]), constant(model.body_quat[body]))
    for joint in range(start := model.body_jntadr[body], start + model.body_jntnum[body]):
        first, kind = model.jnt_qposadr[joint], mjtJoint(model.jnt_type[joint])
        if kind == mjtJoint.mjJNT_FREE:
            own = normalised(qpos[first + 3 : first + 7])
        elif kind == mjtJoint.mjJNT_BALL:
            own = composed(own, normalised(qpos[first : first + 4]))
        elif kind == mjtJoint.mjJNT_HINGE:
            sin, cos = sin_and_cos((qpos[first] - model.qpos0[first]) / 2)
            own = composed(own, vector(cos, *constant(model.jnt_axis[joint]) * sin))
    return own
