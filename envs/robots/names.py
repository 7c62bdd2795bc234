"""Names, with their units, for the numbers in a MuJoCo model's arrays."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import mujoco

_FREE, _BALL, _SLIDE, _HINGE = range(4)  # the values of mjtJoint
_BY_JOINT = mujoco.mjtTrn.mjTRN_JOINT.value, mujoco.mjtTrn.mjTRN_JOINTINPARENT.value


def _axes(template: str) -> list[str]:
    return [template.format(axis) for axis in "xyz"]


_QUATERNION = [f"quaternion {part}" for part in "wxyz"]
_LINEAR, _ANGULAR = _axes("velocity {} (m/s)"), _axes("angular velocity {} (rad/s)")

# For each type of joint, what its numbers are in `qpos`, `qvel` and `qfrc_actuator`.
POSITIONS = {
    _FREE: _axes("position {} (m)") + _QUATERNION,
    _BALL: _QUATERNION,
    _SLIDE: ["position (m)"],
    _HINGE: ["angle (rad)"],
}
VELOCITIES = {
    _FREE: _LINEAR + _ANGULAR,
    _BALL: _ANGULAR,
    _SLIDE: ["velocity (m/s)"],
    _HINGE: ["velocity (rad/s)"],
}
ACTUATOR_FORCES = {
    _FREE: _axes("actuator force {} (N)") + _axes("actuator torque {} (N m)"),
    _BALL: _axes("actuator torque {} (N m)"),
    _SLIDE: ["actuator force (N)"],
    _HINGE: ["actuator torque (N m)"],
}

# What a body's numbers are in `cinert`, `cvel` and `cfrc_ext`.
INERTIAS = [
    *(f"inertia {axes} (kg m^2)" for axes in ("xx", "yy", "zz", "xy", "xz", "yz")),
    *_axes("mass moment {} (kg m)"),
    "mass (kg)",
]
BODY_VELOCITIES = [f"cvel {name}" for name in _ANGULAR + _LINEAR]
CONTACT_FORCES = _axes("contact torque {} (N m)") + _axes("contact force {} (N)")


def joint_names(model: Any) -> list[str]:
    """Return each joint's name. An unnamed one takes its body's, or else its number."""
    return _distinct(
        model.joint(joint).name or model.body(int(body)).name or f"joint {joint}"
        for joint, body in enumerate(model.jnt_bodyid)
    )


def actuator_names(model: Any) -> list[str]:
    """Return each actuator's name. An unnamed one takes its joint's, or else its number."""
    joints = joint_names(model)
    drives = zip(model.actuator_trntype, model.actuator_trnid[:, 0], strict=True)
    return _distinct(
        model.actuator(number).name or (joints[target] if kind in _BY_JOINT else f"motor {number}")
        for number, (kind, target) in enumerate(drives)
    )


def for_joints(model: Any, parts: dict[int, list[str]]) -> list[str]:
    """Name the numbers of an array that has these `parts` for each type of joint."""
    joints = zip(joint_names(model), model.jnt_type, strict=True)
    return [f"{joint} {part}" for joint, kind in joints for part in parts[kind]]


def for_bodies(model: Any, parts: Sequence[str]) -> list[str]:
    """Name the numbers of an array that has these `parts` for each body but the world."""
    bodies = (model.body(body).name or f"body {body}" for body in range(1, model.nbody))
    return [f"{body} {part}" for body in bodies for part in parts]


def for_state(model: Any, first_position: int = 0) -> list[str]:
    """Name the numbers of `qpos`, from the `first_position`, and then those of `qvel`."""
    return for_joints(model, POSITIONS)[first_position:] + for_joints(model, VELOCITIES)


def for_function(function: str, names: Sequence[str]) -> list[str]:
    """Name the sine or the cosine of each angle, which has no unit."""
    return [f"{function} {name.removesuffix(' (rad)')}" for name in names]


def _distinct(names: Iterable[str]) -> list[str]:
    """Add its index to each name that several share."""
    counts = Counter(names := list(names))
    return [f"{name} {index}" if counts[name] > 1 else name for index, name in enumerate(names)]
