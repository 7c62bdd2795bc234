"""The sensors of an MJCF model. Unread ones are removed as dead code."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from mujoco import mj_name2id, mjtDataType, mjtGeom, mjtObj, mjtSensor

from ..compiler.symbols import Vector, clip
from ..errors import UsageError
from . import touch
from .coordinates import is_fixed_tendon, of_joint, of_tendon
from .frames import Frame
from .options import Model, is_enabled, mjcf_name
from .solver import ForwardDynamics
from .spatial import (
    acceleration_at,
    constant,
    cross,
    cross_force,
    normalised,
    quaternion_product,
    vector,
)


def sensor_data(dynamics: ForwardDynamics) -> Vector:
    """Return `sensordata`, with None for the numbers of a sensor that is not compiled."""
    model, shared = dynamics.bodies.model, _Shared(dynamics)
    numbers: list[Any] = []
    for sensor, size in enumerate(model.sensor_dim):
        if not is_enabled(model, "sensor"):
            numbers += [0.0] * size
        elif unsupported_sensor(model, sensor):
            numbers += [None] * size
        else:
            numbers += _Sensor(shared, sensor).read()
    return vector(*numbers)


def span_of(model: Model, name: str) -> tuple[int, int]:
    """Return where a sensor's numbers begin and end in `sensordata`. Raises UsageError."""
    if (sensor := mj_name2id(model, mjtObj.mjOBJ_SENSOR, name)) < 0:
        names = ", ".join(filter(None, (model.sensor(n).name for n in range(model.nsensor))))
        remedy = f"use one of {names}" if names else "add it to the model's <sensor> element"
        raise UsageError(f"the model has no sensor named {name!r}; {remedy}")
    first = int(model.sensor_adr[sensor])
    return first, first + int(model.sensor_dim[sensor])


def unsupported_sensor(model: Model, sensor: int) -> str | None:
    """Describe a sensor, if it is not compiled."""
    kind, own = mjcf_name(mjtSensor, model.sensor_type[sensor]), model.sensor_objid[sensor]
    named = f"the {kind} sensor {model.sensor(sensor).name or sensor}"
    attached = model.sensor_objtype[sensor], model.sensor_reftype[sensor]
    if kind not in _READERS:
        return named
    if model.sensor_history[sensor, 0]:
        return f"{named}, with a delay or an interval"
    if kind == "contact" and (lack := touch.unsupported_contact_sensor(model, sensor)):
        return f"{named}, {lack}"
    if kind == "touch" and mjcf_name(mjtGeom, model.site_type[own]) not in touch.ZONES:
        return f"{named}, on a mesh"
    if kind.startswith("tendon") and not is_fixed_tendon(model)[own]:
        return f"{named}, on a spatial tendon"
    if mjtObj.mjOBJ_CAMERA.value in attached:
        return f"{named}, on a camera"
    return None


class _Shared:
    """Quantities of each body that several sensors need, computed on first use."""

    def __init__(self, dynamics: ForwardDynamics) -> None:
        self.dynamics, self._bodies = dynamics, dynamics.bodies
        self._each = range(self._bodies.model.nbody)

    @cached_property
    def accelerations(self) -> list[Vector]:
        """The bodies' spatial accelerations, including an upward one for gravity: MuJoCo's cacc."""
        bodies, qacc = self._bodies, self.dynamics.qacc.get()
        return [
            sum((bodies.axes[dof] * qacc[dof] for dof in dofs), own)
            for dofs, own in zip(bodies.dofs, bodies.accelerations, strict=True)
        ]

    @cached_property
    def momenta(self) -> list[Vector]:
        return [self._bodies.inertia(body) @ self._bodies.velocities[body] for body in self._each]

    @cached_property
    def cfrc_int(self) -> list[Vector]:
        """The wrench that each body gets from its parent."""
        bodies, external = self._bodies, self.dynamics.constraint_forces()[1]
        needed = [
            bodies.inertia(body) @ self.accelerations[body]
            + cross_force(bodies.velocities[body], self.momenta[body])
            for body in self._each
        ]
        return bodies.over_subtrees(list(vector(*needed) - external))

    @cached_property
    def subtree_centres(self) -> Vector:
        return self._bodies.subtree_means(vector(*map(self._bodies.centre_of_mass, self._each)))

    @cached_property
    def subtree_velocities(self) -> Vector:
        own = (Frame.of(self._bodies, "body", body).velocity for body in self._each)
        return self._bodies.subtree_means(vector(*own))


class _Sensor:
    """One sensor. `own` is the id of the object that it is attached to."""

    def __init__(self, shared: _Shared, number: int) -> None:
        self.shared, self.number, self.dynamics = shared, number, shared.dynamics
        self.bodies, self.model = self.dynamics.bodies, self.dynamics.bodies.model
        self.actuation, self.own = self.dynamics.smooth.actuation, self.model.sensor_objid[number]

    def read(self) -> list[Any]:
        model, number = self.model, self.number
        kind, most = (
            mjcf_name(mjtSensor, model.sensor_type[number]),
            float(model.sensor_cutoff[number]),
        )
        values = np.ravel(_READERS[kind](self)).tolist()
        is_plain = mjcf_name(mjtDataType, model.sensor_datatype[number]) in ("real", "positive")
        if most > 0 and is_plain and kind != "contact":
            return [clip(value, -most, most) for value in values]
        return values  # type: ignore[no-any-return]

    @property
    def frame(self) -> Frame:
        return Frame.of(
            self.bodies, mjcf_name(mjtObj, self.model.sensor_objtype[self.number]), self.own
        )

    @property
    def reference(self) -> Frame:
        """The frame in which a frame sensor measures: by default the world's."""
        kind, own = self.model.sensor_reftype[self.number], self.model.sensor_refid[self.number]
        return Frame.of(
            self.bodies, *((mjcf_name(mjtObj, kind), own) if own >= 0 else ("xbody", 0))
        )

    def acceleration(self) -> Vector:
        body = self.frame.body
        motion = self.bodies.velocities[body], self.shared.accelerations[body]
        return acceleration_at(self.frame.point, *motion)

    def relative_velocity(self) -> Vector:
        own, other = self.frame, self.reference
        carried = other.velocity + cross(other.spin, own.point - other.point)
        return (own.velocity - carried) @ other.axes

    def relative_quaternion(self) -> Vector:
        return quaternion_product(
            self.reference.quaternion * [1, -1, -1, -1], self.frame.quaternion
        )

    def torque(self) -> Vector:
        wrench = self.shared.cfrc_int[self.frame.body]
        return _moment(wrench, self.frame.point) @ self.frame.axes

    def angular_momentum(self) -> Vector:
        momentum = self.bodies.over_subtrees(self.shared.momenta)[self.own]
        return _moment(momentum, self.shared.subtree_centres[self.own])


def _moment(wrench: Vector, point: Vector) -> Vector:
    """Return the angular part of a spatial force or momentum, about a point."""
    return wrench[:3] - cross(point, wrench[3:])


_READERS: dict[str, Callable[[_Sensor], Any]] = {
    "accelerometer": lambda s: s.acceleration() @ s.frame.axes,
    "velocimeter": lambda s: s.frame.velocity @ s.frame.axes,
    "gyro": lambda s: s.frame.spin @ s.frame.axes,
    "magnetometer": lambda s: constant(s.model.opt.magnetic) @ s.frame.axes,
    "force": lambda s: s.shared.cfrc_int[s.frame.body][3:] @ s.frame.axes,
    "torque": _Sensor.torque,
    "touch": lambda s: touch.touch(s.dynamics, s.own),
    "contact": lambda s: touch.contact_data(s.dynamics, s.number),
    "jointpos": lambda s: of_joint(s.bodies, s.own).length,
    "jointvel": lambda s: of_joint(s.bodies, s.own).speed(s.bodies.qvel),
    "ballquat": lambda s: normalised(s.bodies.qpos[s.model.jnt_qposadr[s.own] :][:4]),
    "ballangvel": lambda s: s.bodies.qvel[s.model.jnt_dofadr[s.own] :][:3],
    "tendonpos": lambda s: of_tendon(s.bodies, s.own).length,
    "tendonvel": lambda s: of_tendon(s.bodies, s.own).speed(s.bodies.qvel),
    "actuatorpos": lambda s: s.actuation.transmissions[s.own].length,
    "actuatorvel": lambda s: s.actuation.transmissions[s.own].speed(s.bodies.qvel),
    "actuatorfrc": lambda s: s.actuation.force[s.own],
    "jointactfrc": lambda s: s.actuation.qfrc_actuator[s.model.jnt_dofadr[s.own]],
    "framepos": lambda s: (s.frame.point - s.reference.point) @ s.reference.axes,
    "framequat": _Sensor.relative_quaternion,
    "framexaxis": lambda s: s.frame.axes[:, 0] @ s.reference.axes,
    "frameyaxis": lambda s: s.frame.axes[:, 1] @ s.reference.axes,
    "framezaxis": lambda s: s.frame.axes[:, 2] @ s.reference.axes,
    "framelinvel": _Sensor.relative_velocity,
    "frameangvel": lambda s: (s.frame.spin - s.reference.spin) @ s.reference.axes,
    "framelinacc": _Sensor.acceleration,
    "frameangacc": lambda s: s.shared.accelerations[s.frame.body][:3],
    "subtreecom": lambda s: s.shared.subtree_centres[s.own] + s.bodies.origin,
    "subtreelinvel": lambda s: s.shared.subtree_velocities[s.own],
    "subtreeangmom": _Sensor.angular_momentum,
}
