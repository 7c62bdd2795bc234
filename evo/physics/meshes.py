"""Collision of a convex mesh with a plane.

MuJoCo finds the hull's lowest vertex and, of the faces around that vertex, the one most nearly
parallel to the plane. The contacts are that face's corners, or four of them. Traced code cannot
index tables, so it tests each vertex and each face in turn, and skips groups of faces that no lane
needs.
"""

from collections.abc import Iterator
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array
from ..compiler.symbols import Number, Variable, Variables, Vector, if_less, less, minimum, when_any
from .options import Model
from .spatial import Matrix, constant

_GROUP = 24  # the most patches in a group, which is skipped as a whole


class _Patch(NamedTuple):
    """The corners of a face that become contacts if the lowest vertex is among the `anchors`."""

    normal: Array
    anchors: list[int]
    corners: list[int]


def mesh_vertices(model: Model, geom: int) -> Any:
    mesh = model.geom_dataid[geom]
    return model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]].astype(float)


def hull_size(model: Model, geom: int) -> int:
    """Return the count of the vertices of a mesh geom's convex hull."""
    return len({vertex for _, face in _faces(model, geom) for vertex in face})


def lowest_corners(model: Model, geom: int, up: Vector, below: Number) -> Matrix:
    """Return the three or four points that may touch, in the mesh's frame.

    A point that is not needed is left at the origin, which is the mesh's centre.

    Args:
        up: The plane's normal in that frame.
        below: The height along it that a vertex must be under to touch.
    """
    vertices = mesh_vertices(model, geom)
    patches = [each for face in _faces(model, geom) for each in _patches(vertices, *face)]
    corners = Variables(np.zeros((max(len(each.corners) for each in patches), 3)))
    low, high = vertices.min(axis=0), vertices.max(axis=0)
    under_box = constant((low + high) / 2) @ up - constant((high - low) / 2) @ abs(up)
    with when_any(is_near := less(under_box, below)):
        used = sorted({vertex for each in patches for vertex in each.anchors})
        heights = {vertex: constant(vertices[vertex]) @ up for vertex in used}
        lowest, steepest = reduce(minimum, heights.values()), Variable(2.0)
        # A lane whose mesh is far from the plane selects no patch, so that its result is the same
        # whether or not another lane made this block run.
        lowest = if_less(0.0, is_near, lowest, -1e30)
        for group in _groups(patches):
            anchors = sorted({vertex for each in group for vertex in each.anchors})
            with when_any(1 - less(lowest, reduce(minimum, map(heights.get, anchors)))):
                best, points = steepest.get(), corners.get()
                for normal, own, chosen in group:
                    least = reduce(minimum, map(heights.get, own))
                    tilt = if_less(lowest, least, 2.0, constant(normal) @ up)
                    padded = np.zeros(points.shape)
                    padded[: len(chosen)] = vertices[chosen]
                    for place, value in np.ndenumerate(padded):
                        points[place] = if_less(tilt, best, float(value), points[place])
                    best = minimum(best, tilt)
                steepest.set(best)
                corners.set(points)
    return corners.get()


def _faces(model: Model, geom: int) -> Iterator[tuple[Array, list[int]]]:
    """Yield the normal and the vertices of each face of the hull."""
    mesh = model.geom_dataid[geom]
    for face in range(start := model.mesh_polyadr[mesh], start + model.mesh_polynum[mesh]):
        first, count = model.mesh_polyvertadr[face], model.mesh_polyvertnum[face]
        yield model.mesh_polynormal[face], model.mesh_polyvert[first : first + count].tolist()


def _patches(vertices: Array, normal: Array, face: list[int]) -> list[_Patch]:
    if len(face) <= 4:
        return [_Patch(normal, face, face)]
    rings = (face[first:] + face[:first] for first in range(len(face)))
    return [_Patch(normal, ring[:1], [ring[n] for n in _widest(vertices[ring])]) for ring in rings]


def _widest(ring: Array) -> list[int]:
    """Return four corners of a polygon, from its first, by MuJoCo's greedy search for area."""
    corners = [0, 1, 2, 3]

    def area(a: int, b: int, c: int, d: int) -> float:
        return float(np.linalg.norm(np.cross(ring[a] - ring[c], ring[b] - ring[d])))

    def has_advanced(place: int) -> bool:
        tried = [(own + (n == place)) % len(ring) for n, own in enumerate(corners)]
        if is_larger := area(*tried) > area(*corners):
            corners[:] = tried
        return is_larger

    while has_advanced(3):
        for place in (2, 1):
            while has_advanced(place):
                pass
    return corners


def _groups(patches: list[_Patch]) -> list[list[_Patch]]:
    """Split patches into small groups that face much the same way."""
    if len(patches) <= _GROUP:
        return [patches]
    axis = np.ptp([each.normal for each in patches], axis=0).argmax()
    ordered, half = sorted(patches, key=lambda each: each.normal[axis]), len(patches) // 2
    return _groups(ordered[:half]) + _groups(ordered[half:])
