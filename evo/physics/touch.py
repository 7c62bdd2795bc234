"""The sensors of contacts: `touch` and `contact`."""

from functools import reduce

import numpy as np
from mujoco import mjtGeom, mjtObj

from ..compiler.symbols import Number, Variables, Vector, if_less, less, maximum, minimum, sqrt
from .frames import Frame
from .options import Model, mjcf_name
from .pairs import Pair, left_out
from .solver import ForwardDynamics
from .spatial import constant, vector

ZONES = "sphere", "ellipsoid", "box", "cylinder", "capsule"
_FOUND, _FORCE, _NET_FORCE = 1, 2, 3  # two bits of a contact sensor's `data`, and a `reduce` mode


def touch(dynamics: ForwardDynamics, site: int) -> Number:
    """Sum the normal forces of the contacts on a site's body whose outward rays hit the site."""
    model, frame = dynamics.bodies.model, Frame.of(dynamics.bodies, "site", site)
    shape, size = mjcf_name(mjtGeom, model.site_type[site]), constant(model.site_size[site])
    centre, axes, total = frame.point, frame.axes, Variables(0.0)
    qacc = dynamics.qacc.get()
    for contact in dynamics.contacts:
        if frame.body in contact.bodies:
            with contact.where_active():
                point, normal = contact.place.get()
                outward = -normal if frame.body == contact.bodies[1] else normal
                is_hit = _is_hit(shape, size, (point - centre) @ axes, outward @ axes)
                total.add(is_hit * dynamics.force_of(contact, qacc)[0])
    return total.get()


def contact_data(dynamics: ForwardDynamics, sensor: int) -> Vector:
    """Return a contact sensor's slots, with the count of its contacts and their net force."""
    model = dynamics.bodies.model
    data, reduction = model.sensor_intprm[sensor, :2]
    count, force = 0.0, Variables(np.zeros(3))
    qacc = dynamics.qacc.get()
    for contact in dynamics.contacts:
        if sign := _matches(model, sensor, contact.pair):
            count += less(-contact.gap, contact.depth.get())
            with contact.where_active():
                force.add((dynamics.force_of(contact, qacc) @ contact.wrenches[1])[3:] * sign)
    size = model.sensor_dim[sensor]
    if reduction != _NET_FORCE:
        return vector(*(count * less(slot + 0.5, count) for slot in range(size)))
    first = [*([count] if data & _FOUND else []), *(force.get() if data & _FORCE else [])]
    return vector(*first, *[0.0] * (size - len(first)))


def unsupported_contact_sensor(model: Model, sensor: int) -> str | None:
    """Say what keeps a contact sensor from being compiled, if anything does."""
    data, reduction = model.sensor_intprm[sensor, :2]
    if data & ~(_FOUND | _FORCE * (reduction == _NET_FORCE)):
        return "with data other than found and a net force"
    if mjcf_name(mjtObj, model.sensor_objtype[sensor]) == "site":
        return "with a site"
    if any(_matches(model, sensor, pair) for pair in left_out(model)):
        return "of contacts that are left out"
    return None


def _matches(model: Model, sensor: int, pair: Pair) -> int:
    """Return 1 if a contact sensor selects a pair, -1 if it does so in reverse, and else 0."""

    def selects(kind: int, own: int, geom: int) -> bool:
        body, name = model.geom_bodyid[geom], mjcf_name(mjtObj, kind)
        while name == "xbody" and body > own:  # a subtree
            body = model.body_parentid[body]
        return name == "unknown" or bool(own == (geom if name == "geom" else body))

    one = model.sensor_objtype[sensor], model.sensor_objid[sensor]
    other = model.sensor_reftype[sensor], model.sensor_refid[sensor]
    if selects(*one, pair.first) and selects(*other, pair.second):
        return 1
    return -int(selects(*one, pair.second) and selects(*other, pair.first))


def _is_hit(shape: str, size: Vector, start: Vector, ray: Vector) -> Number:
    """Return 1 if a ray hits a shape, and else 0. The ray is given in the shape's frame."""
    if shape == "capsule":
        ends = (start + vector(0.0, 0.0, size[1] * side) for side in (1, -1))
        hits = sum(_is_hit("sphere", size, end, ray) for end in ends)
        return less(0.0, hits + _is_hit("cylinder", size, start, ray))
    # Scaled by its radii, each other shape is an intersection of unit balls in some of the axes.
    radii = size[{"sphere": [0, 0, 0], "cylinder": [0, 0, 1]}.get(shape, [0, 1, 2])]
    balls = {"box": [[0], [1], [2]], "cylinder": [[0, 1], [2]]}.get(shape, [[0, 1, 2]])
    entries, exits = [0.0], []
    for axes in balls:
        point, heading = (start / radii)[axes], (ray / radii)[axes]
        square, along = heading @ heading + 1e-12, point @ heading
        discriminant = along * along - square * (point @ point - 1)
        root = sqrt(maximum(discriminant, 0.0))
        entries.append((-along - root) / square)
        exits.append(if_less(discriminant, 0.0, -1.0, (root - along) / square))
    return less(reduce(maximum, entries), reduce(minimum, exits))
