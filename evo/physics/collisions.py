"""Narrow-phase collision detection: the contact points of a pair of geoms."""

import math
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import NamedTuple

from ..compiler.symbols import Number, Symbol, Vector, clip, if_less, maximum, sqrt
from .kinematics import Kinematics
from .meshes import lowest_corners
from .pairs import BOX, CAPSULE, ELLIPSOID, MESH, PLANE, SPHERE, Pair
from .spatial import constant, cross, normalised, select, vector


class ContactPoint(NamedTuple):
    """A candidate contact. Its `frame` is computed only if the geoms touch."""

    distance: Number  # between the surfaces; negative where they overlap
    frame: Callable[[], tuple[Vector, list[Vector]]]  # the point; the normal, and two tangents


def collide(bodies: Kinematics, pair: Pair, reach: float) -> list[ContactPoint]:
    """Return a pair's candidate contacts, whose normals point from its first geom to its second.

    A distance that is greater than `reach` need not be exact.
    """
    one, other = _Geom.of(bodies, pair.first), _Geom.of(bodies, pair.second)
    if one.kind != PLANE:
        return [_capsule_capsule(one, other)]
    if other.kind != MESH:
        return _plane_primitive(one, other)
    up, height = other.axes @ one.axes[2], one.axes[2] @ (other.centre - one.centre)
    found = []
    for corner in lowest_corners(bodies.model, pair.second, up, reach - height):
        contact = _plane_sphere(one, other.centre + corner @ other.axes)
        # As with a box, only the points below the centre count.
        distance = if_less(corner @ up, 0.0, contact.distance, reach + 1)
        found.append(contact._replace(distance=distance))
    return found


class _Geom(NamedTuple):
    """A geom's type, size and pose in the world."""

    kind: int
    centre: Vector
    axes: Vector  # the geom's axes, as rows
    size: Vector

    @classmethod
    def of(cls, bodies: Kinematics, geom: int) -> "_Geom":
        model, body = bodies.model, bodies.model.geom_bodyid[geom]
        centre = bodies.point(body, model.geom_pos[geom])
        axes = bodies.frame(body, model.geom_quat[geom])
        return cls(model.geom_type[geom], centre, axes.T, constant(model.geom_size[geom]))

    @property
    def half_length(self) -> Number:
        """The half-length of a capsule's segment, which is 0 for a sphere."""
        return self.size[1] if self.kind != SPHERE else 0.0


def _plane_sphere(
    plane: _Geom, point: Vector, radius: Number = 0, hint: Vector = None
) -> ContactPoint:
    normal = plane.axes[2]
    distance = normal @ (point - plane.centre) - radius
    return ContactPoint(
        distance, lambda: (point - normal * (radius + distance / 2), _frame(normal, hint))
    )


def _plane_primitive(plane: _Geom, geom: _Geom) -> list[ContactPoint]:
    normal, (_, centre, axes, size), ball = plane.axes[2], geom, partial(_plane_sphere, plane)
    if geom.kind == SPHERE:
        return [ball(centre, size[0])]
    if geom.kind == CAPSULE:
        return [ball(centre + axes[2] * (size[1] * end), size[0], axes[2]) for end in (1, -1)]
    if geom.kind == ELLIPSOID:
        return [ball(centre - (normalised(axes @ normal * size) * size) @ axes)]
    if geom.kind == BOX:  # of each two opposite corners, only the lower can touch
        corners = [(size * constant([1, *signs])) @ axes for signs in product((1, -1), repeat=2)]
        return [ball(centre + each * if_less(normal @ each, 0.0, 1.0, -1.0)) for each in corners]
    # A cylinder: the lowest point of each rim, and two more points that complete a triangle on the
    # lower rim.
    down = axes[2] * if_less(normal @ axes[2], 0.0, 1.0, -1.0)
    sideways = down * (normal @ down) - normal
    tilt = sideways @ sideways
    outward = normalised(select(tilt, 1e-10, axes[0], sideways))
    rim, cap, across = outward * size[0], down * size[1], cross(outward, down) * size[0]
    triangle = (cap - rim / 2 + across * (side * math.sqrt(3) / 2) for side in (1, -1))
    return [ball(centre + offset) for offset in (rim + cap, rim - cap, *triangle)]


def _capsule_capsule(one: _Geom, other: _Geom) -> ContactPoint:
    """Return the contact of two capsules or spheres, at the nearest points of their segments."""
    apart, a, b = other.centre - one.centre, one.half_length, other.half_length
    cosine = one.axes[2] @ other.axes[2]
    on_one, on_other = one.axes[2] @ apart, other.axes[2] @ apart
    s: Number = 0.0
    t: Number = 0.0
    if a and b:
        s = clip((on_one - cosine * on_other) / maximum(1 - cosine * cosine, 1e-7), -a, a)
    if b:
        t = clip(cosine * s - on_other, -b, b)
    if a:
        s = clip(cosine * t + on_one, -a, a)
    between = apart + other.axes[2] * t - one.axes[2] * s
    distance = sqrt(between @ between) - (one.size[0] + other.size[0])

    def frame() -> tuple[Vector, list[Vector]]:
        normal = normalised(between)
        return one.centre + one.axes[2] * s + normal * (one.size[0] + distance / 2), _frame(normal)

    return ContactPoint(distance, frame)


def _frame(normal: Vector, hint: Vector = None) -> list[Vector]:
    """Return the contact frame. A pyramidal cone is not round, so the tangents must be MuJoCo's."""
    along_y = if_less(abs(normal[1]), 0.5, 1.0, 0.0)
    usual = vector(0.0, along_y, 1 - along_y)
    tangent = usual if hint is None else hint
    tangent = tangent - normal * (normal @ tangent)
    is_used = [isinstance(part, Symbol) or part != 0 for part in tangent]
    if sum(is_used) == 1:  # along one axis, as in a planar robot; the sign does not matter
        return [normal, constant(is_used), cross(normal, constant(is_used))]
    tangent = normalised(tangent + usual * 1e-5)  # an upright capsule's tangent would be zero
    return [normal, tangent, cross(normal, tangent)]
