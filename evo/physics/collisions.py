"""Where two geoms meet."""

import math
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import NamedTuple

from ..compiler.symbols import Number, Symbol, Vector, clip, if_less, maximum, sqrt
from .kinematics import Kinematics
from .meshes import lowest_corners
from .pairs import BOX, CAPSULE, ELLIPSOID, MESH, PLANE, SPHERE, Pair
from .spatial import constant, cross, normalised, vector


class Meeting(NamedTuple):
    """A place where two geoms may meet. Only where they do is its `frame` worked out."""

    distance: Number  # between the surfaces; negative where they overlap
    frame: Callable[[], tuple[Vector, list[Vector]]]  # the point; the normal, and two tangents


def meetings(bodies: Kinematics, pair: Pair, reach: float) -> list[Meeting]:
    """Return a pair's places, whose normals point from its first geom to its second.

    A distance beyond the `reach` need not be exact.
    """
    one, other = _Geom.of(bodies, pair.first), _Geom.of(bodies, pair.second)
    if one.kind != PLANE:
        return [_between_capsules(one, other)]
    if other.kind != MESH:
        return _on_plane(one, other)
    up, height = other.axes @ one.axes[2], one.axes[2] @ (other.centre - one.centre)
    found = []
    for corner in lowest_corners(bodies.model, pair.second, up, reach - height):
        meeting = _ball_on_plane(one, other.centre + corner @ other.axes)
        # As with a box, only the points below the centre count.
        distance = if_less(corner @ up, 0.0, meeting.distance, reach + 1)
        found.append(meeting._replace(distance=distance))
    return found


class _Geom(NamedTuple):
    kind: int
    centre: Vector
    axes: Vector  # its own, as rows
    size: Vector

    @classmethod
    def of(cls, bodies: Kinematics, geom: int) -> "_Geom":
        model, body = bodies.model, bodies.model.geom_bodyid[geom]
        centre, axes = (
            bodies.point(body, model.geom_pos[geom]),
            bodies.frame(body, model.geom_quat[geom]),
        )
        return cls(model.geom_type[geom], centre, axes.T, constant(model.geom_size[geom]))

    @property
    def half_length(self) -> Number:
        """A sphere is a capsule with none."""
        return self.size[1] if self.kind != SPHERE else 0.0


def _ball_on_plane(plane: _Geom, point: Vector, radius: Number = 0, hint: Vector = None) -> Meeting:
    normal = plane.axes[2]
    distance = normal @ (point - plane.centre) - radius
    return Meeting(
        distance, lambda: (point - normal * (radius + distance / 2), _frame(normal, hint))
    )


def _on_plane(plane: _Geom, geom: _Geom) -> list[Meeting]:
    normal, (_, centre, axes, size), ball = plane.axes[2], geom, partial(_ball_on_plane, plane)
    if geom.kind == SPHERE:
        return [ball(centre, size[0])]
    if geom.kind == CAPSULE:
        return [ball(centre + axes[2] * (size[1] * end), size[0], axes[2]) for end in (1, -1)]
    if geom.kind == ELLIPSOID:
        return [ball(centre - (normalised(axes @ normal * size) * size) @ axes)]
    if geom.kind == BOX:  # of two opposite corners, only the lower counts
        corners = [(size * constant([1, *signs])) @ axes for signs in product((1, -1), repeat=2)]
        return [ball(centre + each * if_less(normal @ each, 0.0, 1.0, -1.0)) for each in corners]
    # A cylinder: the lowest point of each rim, and two more that make a triangle on the lower.
    down = axes[2] * if_less(normal @ axes[2], 0.0, 1.0, -1.0)
    sideways = down * (normal @ down) - normal
    tilt = sideways @ sideways
    outward = normalised(
        vector(*(if_less(tilt, 1e-10, *xy) for xy in zip(axes[0], sideways, strict=True)))
    )
    rim, cap, across = outward * size[0], down * size[1], cross(outward, down) * size[0]
    triangle = (cap - rim / 2 + across * (side * math.sqrt(3) / 2) for side in (1, -1))
    return [ball(centre + offset) for offset in (rim + cap, rim - cap, *triangle)]


def _between_capsules(one: _Geom, other: _Geom) -> Meeting:
    """At the nearest points of their two segments."""
    apart, a, b = other.centre - one.centre, one.half_length, other.half_length
    cosine, on_one, on_other = (
        one.axes[2] @ other.axes[2],
        one.axes[2] @ apart,
        other.axes[2] @ apart,
    )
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

    return Meeting(distance, frame)


def _frame(normal: Vector, hint: Vector = None) -> list[Vector]:
    """The pyramid of friction is not round, so its tangents must be the ones that MuJoCo takes."""
    along_y = if_less(abs(normal[1]), 0.5, 1.0, 0.0)
    usual = vector(0.0, along_y, 1 - along_y)
    tangent = usual if hint is None else hint
    tangent = tangent - normal * (normal @ tangent)
    is_used = [isinstance(part, Symbol) or part != 0 for part in tangent]
    if sum(is_used) == 1:  # as in a planar robot; its sign makes no difference
        return [normal, constant(is_used), cross(normal, constant(is_used))]
    tangent = normalised(tangent + usual * 1e-5)  # a capsule may stand upright
    return [normal, tangent, cross(normal, tangent)]
