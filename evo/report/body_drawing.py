"""A robot's original body beside its evolved one, from the side and from above."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Polygon

from ..arrays import Array
from ..network.body import Body, Outline
from .picture import BLUE, GREY, INK, Picture, new_picture

_VIEWS = {"side": [0, 2], "top": [0, 1]}  # each view's horizontal and vertical coordinates
_CIRCLE = np.exp(1j * np.linspace(0, 2 * np.pi, 48, endpoint=False) + 0.01j)
_WIDTH, _TALLEST, _MARGIN = 7.4, 3.2, 0.06  # inches, inches, and a share of the robot's size


def body_picture(body: Body, title: str) -> Picture:
    """Draw the original and the evolved body to one scale, in their standing pose."""
    views = [[_hulls(geoms, axes) for geoms in body.outlines] for axes in _VIEWS.values()]
    corners = [np.concatenate([hull for hulls in view for hull in hulls]) for view in views]
    size = max(max(np.ptp(each.real), np.ptp(each.imag)) for each in corners)
    across = np.array([corners[0].real.min(), corners[0].real.max()])
    across = across.mean() + np.array([-1, 1]) * (size / 2 + _MARGIN * size)
    ups = [(c.imag.min() - _MARGIN * size, c.imag.max() + _MARGIN * size) for c in corners]
    heights = [np.ptp(up) / np.ptp(across) * _TALLEST for up in ups]
    with new_picture(_WIDTH, sum(heights) + 1.3) as picture:
        grid = picture.subplots(2, 2, sharex=True, sharey="row", height_ratios=heights)
        for row, name, view, up in zip(grid, _VIEWS, views, ups, strict=True):
            for axes, hulls, colour in zip(row, view, (GREY, BLUE), strict=True):
                _draw(axes, hulls, colour)
                axes.set(xlim=across, ylim=up, aspect="equal")
            row[0].set_ylabel(f"{name} (m)")
        for axes, name in zip(grid[0], ("original", "evolved"), strict=True):
            axes.set_title(name)
        picture.suptitle(title, x=0.02, ha="left", size=10)
    return picture


def _draw(axes: Axes, hulls: Sequence[Array], colour: str) -> None:
    for hull in hulls:
        points = np.column_stack([hull.real, hull.imag])
        axes.add_patch(Polygon(points, fc=colour, ec=INK, lw=0.6, alpha=0.75))
    axes.grid()


def _hulls(geoms: Sequence[Outline], axes: list[int]) -> list[Array]:
    """Return each geom's silhouette along two axes, as complex numbers.

    A silhouette is the geom's furthest point in each of many directions.
    """
    hulls = []
    for points, radius in geoms:
        flat = np.array(points)[:, axes] @ [1, 1j]
        furthest = (flat * _CIRCLE.conj()[:, None]).real.argmax(axis=1)
        hulls.append(flat[furthest] + radius * _CIRCLE)
    return hulls
