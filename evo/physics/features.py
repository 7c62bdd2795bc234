"""What a model may use that the traced dynamics lack."""

from collections.abc import Iterable, Sequence

import mujoco
import numpy as np

from . import collisions
from .kinematics import Model

MOST_DOFS, MOST_PAIRS = 64, 400  # beyond these, compiling would take minutes

# Fields of the model or its options that must be zero. Not every version of MuJoCo has them all.
_UNUSED_FIELDS = {
    "elliptic friction cones": "cone",
    "noslip iterations": "noslip_iterations",
    "equality constraints": "neq",
    "explicit contact pairs": "npair",
    "contact gaps": "geom_gap",
    "other rules for mixing contacts": "solmix fricmix",
    "adhesion": "geom_adhesion",
    "moving surfaces": "geom_surfacevel",
    "flexes": "nflex",
    "plugins": "nplugin",
    "mocap bodies": "nmocap",
    "gravity compensation": "body_gravcomp",
    "the ellipsoid fluid model": "geom_fluid",
    "non-linear springs and dampers": "jnt_stiffnesspoly dof_dampingpoly nplastic",
    "tendons that exert forces": "tendon_limited tendon_stiffness tendon_damping "
    "tendon_frictionloss tendon_armature",
    "actuators with a state or a delay": "na actuator_delay",
    "an actuator's own damping or armature": "actuator_damping actuator_armature",
}


def lacking(model: Model) -> list[str]:
    """The name of each such feature."""
    options, pairs = model.opt, list(collisions.pairs(model))
    is_turning = model.jnt_type <= mujoco.mjtJoint.mjJNT_BALL.value  # free or ball
    on_joints = model.actuator_trntype == mujoco.mjtTrn.mjTRN_JOINT.value
    is_held = (model.jnt_limited + model.jnt_stiffness) > 0
    solimps = np.vstack([model.geom_solimp, model.jnt_solimp])
    unknown = [pair for pair in pairs if not collisions.is_covered(model, *pair)]
    integrator = mujoco.mjtIntegrator(options.integrator).name.removeprefix("mjINT_").lower()
    has_fluid = options.density or options.viscosity
    used = {
        f"over {MOST_DOFS} degrees of freedom": model.nv > MOST_DOFS,
        f"over {MOST_PAIRS} pairs of geoms that can touch": len(pairs) - len(unknown) > MOST_PAIRS,
        f"the {integrator} integrator": integrator not in ("euler", "rk4", "implicitfast"),
        "a fluid under implicitfast": integrator == "implicitfast" and has_fluid,
        "a solimp whose power is not whole": (solimps[:, 4] % 1).any(),
        "limits or springs on a ball joint": (is_held & is_turning).any(),
        "actuators that drive no hinge or slide": not on_joints.all()
        or is_turning[model.actuator_trnid[:, 0]].any(),
    }
    for name, fields in _UNUSED_FIELDS.items():
        used[name] = any(np.any(getattr(o, f, 0)) for o in (model, options) for f in fields.split())
    # What stands still is there to be touched. A robot's own parts may never meet.
    scenery = (p for p in unknown if not model.body_weldid[model.geom_bodyid[list(p)]].all())
    return [name for name, is_used in used.items() if is_used] + contact_names(model, scenery)


def contact_names(model: Model, pairs: Iterable[Sequence[int]]) -> list[str]:
    """Of the kinds of contact among these that are not covered."""
    kinds = {
        tuple(
            mujoco.mjtGeom(kind).name.removeprefix("mjGEOM_").lower()
            for kind in model.geom_type[list(pair)]
        )
        for pair in pairs
        if not collisions.is_covered(model, *pair)
    }
    return [f"{first}-{second} contacts" for first, second in sorted(kinds)]
