"""Write a resized robot as one MJCF file."""

import copy
import warnings
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import mujoco
import numpy as np

from ...arrays import Array
from ...errors import UsageError
from ..options import Model
from ..pairs import MESH
from .resizing import Resizer
from .solids import rotations

_FOLDERS = "meshdir", "texturedir"
Frame = tuple[Array, Array]  # a position and a rotation, within a body


class Mjcf:
    """A model's MJCF as MuJoCo saves it, with its includes expanded and no `fromto`.

    Args:
        source: The path of an MJCF file, or its text.
    """

    def __init__(self, source: str) -> None:
        is_text = source.lstrip().startswith("<")
        self._folder = Path.cwd() if is_text else Path(source).parent
        try:
            with warnings.catch_warnings(action="ignore"):  # shown when the task loaded the model
                spec = (mujoco.MjSpec.from_string if is_text else mujoco.MjSpec.from_file)(source)
                self.resizer = Resizer(spec.compile())
                self._tree = ElementTree.fromstring(spec.to_xml())
        except ValueError as error:
            cause = " ".join(str(error).split())
            raise UsageError(f"MuJoCo cannot write the model out again: {cause}") from None

    def text(self, scales: Array, *, is_portable: bool = False) -> str:
        """Return the file of the model with these scales[body, 2].

        By default the file names its asset folders by absolute path, so it loads from anywhere on
        this machine. With `is_portable`, it keeps the original's paths, and must lie beside the
        original.
        """
        tree = copy.deepcopy(self._tree)
        _Writer(tree, self.resizer, scales).write()
        has_files = any("file" in key for asset in tree.iterfind("asset/*") for key in asset.attrib)
        if has_files and not is_portable:
            compiler = _section(tree, "compiler")
            for name in _FOLDERS:
                compiler.set(name, str(self._folder / compiler.get(name, "")))
        ElementTree.indent(tree)
        return ElementTree.tostring(tree, encoding="unicode") + "\n"

    def loaded(self, scales: Array) -> Model:
        """Return the model that plain MuJoCo makes of that file."""
        return mujoco.MjModel.from_xml_string(self.text(scales))


class _Writer:
    """Writes a resized model's numbers into the original's XML, whose elements are in id order."""

    def __init__(self, tree: Element, resizer: Resizer, scales: Array) -> None:
        self._tree, self._resizer, self._stretches = tree, resizer, resizer.stretches(scales)
        self._old, self._new = resizer.original, resizer.resized(scales)
        self._is_resized, self._bodies = (scales != 1).any(axis=1), count(1)

    def write(self) -> None:
        self._write_body(_section(self._tree, "worldbody"), 0)
        for key, pose in zip(self._tree.iterfind("keyframe/key"), self._old.key_qpos, strict=False):
            if "qpos" in key.attrib:
                _set(key, qpos=self._resizer.ground.placed(self._new, pose))

    def _write_body(self, element: Element, body: int) -> None:
        old, new = self._old, self._new
        numbers: dict[str, Iterator[Any]] = {
            "geom": iter(np.flatnonzero(new.geom_bodyid == body)),
            "site": iter(np.flatnonzero(new.site_bodyid == body)),
            "joint": iter(np.flatnonzero(new.jnt_bodyid == body)),
            "body": self._bodies,
        }
        for child, (origin, turn) in _framed(element):
            kind = "joint" if child.tag == "freejoint" else child.tag
            if kind not in numbers:
                continue
            number, field = next(numbers[kind]), "jnt_pos" if kind == "joint" else f"{kind}_pos"
            position = getattr(new, field)[number]
            has_moved = (position != getattr(old, field)[number]).any()
            if kind == "geom" and self._is_resized[body]:
                if new.geom_type[number] == MESH:
                    position, has_moved = self._stretch_mesh(child, number), True
                else:
                    _set(child, size=np.trim_zeros(new.geom_size[number], "b"))
            if has_moved:
                _set(child, pos=(position - origin) @ turn)
            if kind == "joint":
                self._write_reference(child, number)
            if kind == "body":
                self._write_body(child, number)
        if self._is_resized[body]:
            self._write_inertia(element, body)

    def _write_reference(self, element: Element, joint: int) -> None:
        place = self._new.jnt_qposadr[joint]
        if self._new.qpos0[place] != self._old.qpos0[place]:
            _set(element, ref=self._new.qpos0[place], springref=self._new.qpos_spring[place])

    def _write_inertia(self, element: Element, body: int) -> None:
        for parent in [element, *(each for each, _ in _framed(element) if each.tag == "frame")]:
            for stale in parent.findall("inertial"):
                parent.remove(stale)
        own = self._new.body(body)
        element.insert(0, inertial := Element("inertial"))
        _set(inertial, pos=own.ipos, quat=own.iquat, mass=own.mass, diaginertia=own.inertia)

    def _stretch_mesh(self, element: Element, geom: int) -> Array:
        """Give a visual geom a stretched copy of its mesh, and return the geom's position.

        MuJoCo has moved the geom to the mesh's centre and principal axes, which is undone here.
        """
        old, assets = self._old, _section(self._tree, "asset")
        mesh, body = old.geom_dataid[geom], old.geom_bodyid[geom]
        placed, aligned = rotations(np.array([old.geom_quat[geom], old.mesh_quat[mesh]]))
        turn = placed @ aligned.T
        assets.append(stretched := copy.deepcopy(assets.findall("mesh")[mesh]))
        stretched.set("name", name := f"{old.mesh(mesh).name}, resized for geom {geom}")
        element.set("mesh", name)
        factors = np.linalg.norm(self._stretches[body] @ turn, axis=0)
        _set(stretched, scale=old.mesh_scale[mesh] * factors)
        origin = old.geom_pos[geom] - turn @ old.mesh_pos[mesh]
        position: Array = self._resizer.moved(self._stretches, np.array([body]), origin[None])[0]
        return position


def _framed(element: Element, frame: Frame | None = None) -> Iterator[tuple[Element, Frame]]:
    """Yield a body's children, and those of its `<frame>` elements, each with its frame."""
    origin, turn = frame = frame or (np.zeros(3), np.eye(3))
    for child in element:
        yield child, frame
        if child.tag == "frame":
            shift = np.array(child.get("pos", "0 0 0").split(), float)
            (own,) = rotations(np.array([child.get("quat", "1 0 0 0").split()], float))
            yield from _framed(child, (origin + turn @ shift, turn @ own))


def _section(tree: Element, tag: str) -> Element:
    found = tree.find(tag)
    return ElementTree.SubElement(tree, tag) if found is None else found


def _set(element: Element, **numbers: Array) -> None:
    for name, values in numbers.items():
        element.set(name, " ".join(f"{value:.12g}" for value in np.ravel(values)))
