"""Find a robot's root body, and how its place on the ground follows from `qpos`."""

from itertools import takewhile
from typing import NamedTuple

import mujoco
import numpy as np

from .options import FREE, SLIDE, Model


class Coordinate(NamedTuple):
    """The root's place along an axis of the world: an offset, plus weighted entries of `qpos`."""

    axis: str
    offset: float
    weights: tuple[tuple[int, float], ...]


def root_of(model: Model) -> int:
    """Return the root of the moving tree with the most bodies. Any other trees are props."""
    sizes = np.bincount(model.body_rootid)
    return int(max(np.unique(model.body_rootid[model.dof_bodyid]), key=sizes.item, default=0))


def coordinates_of(model: Model) -> list[Coordinate]:
    """Return the root's x and y coordinates, leaving out any along which it cannot travel.

    The coordinates are computed from `qpos`, since `xpos` lags behind it at the end of a step.
    """
    joints = np.flatnonzero(model.body_rootid[model.jnt_bodyid] == root_of(model)).tolist()
    if joints and model.jnt_type[joints[0]] == FREE:
        first = int(model.jnt_qposadr[joints[0]])
        return [Coordinate(axis, 0.0, ((first + n, 1.0),)) for n, axis in enumerate("xy")]
    mujoco.mj_kinematics(model, data := mujoco.MjData(model))
    # Up to the first joint that turns, the axes stay as they are in the world.
    slides = list(takewhile(lambda joint: model.jnt_type[joint] == SLIDE, joints))
    found = []
    for n, axis in enumerate("xy"):
        along = [(int(model.jnt_qposadr[j]), float(data.xaxis[j, n])) for j in slides]
        if weights := tuple((place, weight) for place, weight in along if abs(weight) > 1e-9):
            at_first = sum(model.qpos0[place] * weight for place, weight in weights)
            offset = data.xpos[model.jnt_bodyid[slides[-1]], n] - at_first
            found.append(Coordinate(axis, float(offset), weights))
    return found
