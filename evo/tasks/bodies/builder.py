"""Make, check and describe the resized bodies of a task's robot."""

from contextlib import closing
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from ...arrays import Array
from ...errors import UsageError
from ...network.body import Body, Outline
from ...physics.bodies.limbs import fingerprint
from ...physics.bodies.mjcf import Mjcf
from ...physics.bodies.resizing import SIZED, Resizer
from ...physics.bodies.solids import Solids, posed
from ...physics.options import Model
from ...physics.pairs import MESH
from ..gym.spec import EnvironmentSpec
from .environment import require_origin, robot_of

_CORNERS = np.array(list(product((-1, 1), repeat=3)))
_CIRCLE = np.column_stack([f(np.arange(12) * np.pi / 6) for f in (np.cos, np.sin)])
_RIMS = np.array([[x, y, z] for x, y in _CIRCLE for z in (-1, 1)])
_OVAL = np.array([np.roll([x, y, 0], turn) for x, y in _CIRCLE for turn in range(3)])


class BodyBuilder:
    """Makes and describes the bodies of a task's one robot.

    Raises: UsageError if the task does not have exactly one resizable robot, or if the resized
    model cannot be written as MJCF.
    """

    def __init__(self, spec: EnvironmentSpec) -> None:
        self.spec = spec
        with closing(spec.make()) as env:
            source, model = robot_of(env)
        self._mjcf, self._resizer = Mjcf(source), Resizer(model)
        self.limbs, self._original = self._resizer.limbs, fingerprint(model)
        if not self.limbs.can_change.any():
            raise UsageError(
                "the robot has no limb to resize, as each collides by a mesh, has no geom or is "
                "part of a closed loop; give it capsules, or leave out --body"
            )
        self._require_faithful_file()

    def unchanged(self) -> Body:
        return self.body(np.ones((len(self.limbs.names), 2)))

    def adopted(self, body: Body) -> Body:
        """Return an earlier run's body. Raises UsageError if it is another robot's."""
        require_origin(body, self._original)
        return self.body(np.array(body.scales))

    def body(self, scales: Array) -> Body:
        return Body(self._original, tuple(map(tuple, scales.tolist())))

    def is_sound(self, body: Body) -> bool:
        """Return whether a body can be simulated as reliably as the original."""
        return self._resizer.is_sound(self._resizer.resized(np.array(body.scales)))

    def file_of(self, body: Body) -> str:
        """Return the body's MJCF text, which loads from any folder on this machine."""
        return self._mjcf.text(np.array(body.scales))

    def described(self, body: Body) -> Body:
        """Return a body with the names, MJCF and outlines that a champion's file stores."""
        scales = np.array(body.scales)
        xml, names = self._mjcf.text(scales, is_portable=True), tuple(self.limbs.names)
        outlines = self._outlines(np.ones_like(scales)), self._outlines(scales)
        return replace(body, names=names, xml=xml, outlines=outlines)

    def _outlines(self, scales: Array) -> list[Outline]:
        """Return the geoms' outlines. Meshes are left out, unless the robot has nothing else."""
        resizer, geoms, solids = self._resizer, self.limbs.geoms, self.limbs.solids
        model = resizer.resized(scales)
        data, outlines = posed(model, resizer.standing_pose(model)), []
        is_mesh = model.geom_type[geoms] == MESH
        for place, widths in enumerate(solids.half_widths(model.geom_size[geoms])):
            if is_mesh[place] and not is_mesh.all():
                continue
            points: Any = (
                _RIMS if solids.is_rod[place] else _OVAL if solids.is_oval[place] else _CORNERS
            )
            is_round = solids.is_capsule[place] or solids.is_sphere[place]
            if is_round:
                points = np.array([[0, 0, -1], [0, 0, 1]]) * solids.is_capsule[place]
            geom = data.geom(geoms[place])
            placed = geom.xpos + (points * widths) @ geom.xmat.reshape(3, 3).T
            outlines.append(
                Outline(placed.round(4).tolist(), round(float(widths[0] * is_round), 4))
            )
        return outlines

    def _require_faithful_file(self) -> None:
        """Check that a random body's file loads as the same robot that the search would play."""
        factors = np.random.default_rng(0).uniform(0.8, 1.25, (len(self.limbs.names), 2))
        scales = np.where(self.limbs.can_change[:, None], factors, 1)
        searched, loaded = self._resizer.resized(scales), self._mjcf.loaded(scales)
        for name in SIZED:
            own, other = _comparable_field(searched, name), _comparable_field(loaded, name)
            if own.shape != other.shape or not np.allclose(own, other, 1e-4, 1e-5):
                raise UsageError(
                    f"the robot's {name} is not what its file gives, so body.xml could not hold "
                    "it; make that change in the file, or leave out --body"
                )


def _comparable_field(model: Model, name: str) -> Array:
    """Return a model's field, without unused sizes or the computed entries of meshes."""
    values: Array = getattr(model, name)
    if name == "geom_size":
        values = Solids(model.geom_type).half_widths(values)
    return values[model.geom_type != MESH] if name.startswith("geom") else values
