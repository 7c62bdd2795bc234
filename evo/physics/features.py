"""Name whatever a model uses that the compiled physics is not known to support."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import Any

import mujoco
import numpy as np

from . import collisions, fields
from .kinematics import Model

MOST_DOFS, MOST_PAIRS = 64, 400  # beyond these, compiling would take minutes

# The compiled solver finds the exact optimum. MuJoCo's gets there too, if it is given this much.
_NEWTON_ITERATIONS, _OTHER_ITERATIONS, _LINE_SEARCH_ITERATIONS = 10, 50, 10
_TOLERANCE, _LINE_SEARCH_TOLERANCE = 1e-6, 0.1

# These flags change only how MuJoCo finds its answer, or something that is refused anyway.
_HARMLESS_FLAGS = {
    *("sensor", "energy", "fwdinv", "invdiscrete", "autoreset"),
    *("warmstart", "island", "midphase", "nativeccd", "multiccd", "equality"),
}
_HARMLESS_CALLBACKS = {"mjcb_sensor", "mjcb_time"}

# Plain words for the best-known fields. Any other is refused all the same, under its own name.
_MEANINGS = {
    "eq_*": "equality constraints",
    "pair_*": "explicit contact pairs",
    "flex*": "flexes",
    "*plugin*": "plugins",
    "body_mocapid": "mocap bodies",
    "body_gravcomp": "gravity compensation",
    "geom_fluid": "the ellipsoid fluid model",
    "tendon_*": "tendons that exert forces",
    "actuator_dyntype": "actuators with a state",
    "actuator_ctrlnum": "actuators with several controls or none",
    "opt.disableactuator": "actuatorgroupdisable",
}
_MOST_NAMED = 3  # fields of one feature


def lacking(model: Model) -> list[str]:
    """Return the name of each feature, field or option that keeps a model from being compiled."""
    return [
        *_values(model),
        *_flags(model.opt),
        *_solver(model.opt),
        *_fields(model),
        *_callbacks(),
    ]


def lacking_variation(varied: Iterable[str]) -> list[str]:
    """Name the fields, among those that vary, that the compiled physics holds as constants."""
    fixed = fields.not_among(fields.DERIVED + fields.VARIABLE)
    names = [name for name in varied if name in fixed]
    return [f"variation of {field_names(names)}"] if names else []


def field_names(names: Sequence[str]) -> str:
    """Join the first few names of fields, for a message."""
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")


def contact_names(model: Model, pairs: Iterable[Sequence[int]]) -> list[str]:
    """Return the names of the kinds of contact, among these pairs, that are not compiled."""
    kinds = {
        tuple(
            mujoco.mjtGeom(kind).name.removeprefix("mjGEOM_").lower()
            for kind in model.geom_type[list(pair)]
        )
        for pair in pairs
        if not collisions.is_covered(model, *pair)
    }
    return [f"{first}-{second} contacts" for first, second in sorted(kinds)]


def _values(model: Model) -> list[str]:
    """Name the unsupported values of the fields that are compiled."""
    options, pairs = model.opt, list(collisions.pairs(model))
    is_turning = model.jnt_type <= mujoco.mjtJoint.mjJNT_BALL.value  # free or ball
    on_joints = model.actuator_trntype == mujoco.mjtTrn.mjTRN_JOINT.value
    is_held = np.logical_or(model.jnt_limited, model.jnt_stiffness)
    is_pinched = 2 * model.jnt_margin > np.ptp(model.jnt_range, axis=1)
    solimps = np.vstack([model.geom_solimp, model.jnt_solimp])
    unknown = [pair for pair in pairs if not collisions.is_covered(model, *pair)]
    (integrator,) = _words(mujoco.mjtIntegrator, options.integrator)
    (cone,) = _words(mujoco.mjtCone, options.cone)
    gains = _words(mujoco.mjtGain, model.actuator_gaintype)
    biases = _words(mujoco.mjtBias, model.actuator_biastype)
    has_fluid = options.density or options.viscosity
    used = {
        f"over {MOST_DOFS} degrees of freedom": model.nv > MOST_DOFS,
        f"over {MOST_PAIRS} pairs of geoms that can touch": len(pairs) - len(unknown) > MOST_PAIRS,
        f"the {integrator} integrator": integrator not in ("euler", "rk4", "implicitfast"),
        f"{cone} friction cones": cone != "pyramidal",
        "a fluid under implicitfast": integrator == "implicitfast" and has_fluid,
        "a solimp whose power is not whole": (solimps[:, 4] % 1).any(),
        "limits or springs on a ball joint": (is_held & is_turning).any(),
        "a joint margin of over half its range": (is_pinched & model.jnt_limited).any(),
        "actuators that drive no hinge or slide": not on_joints.all()
        or is_turning[model.actuator_trnid[:, 0]].any(),
        **{f'gaintype="{gain}"': gain not in ("fixed", "affine") for gain in gains},
        **{f'biastype="{bias}"': bias not in ("none", "affine") for bias in biases},
    }
    # What stands still is there to be touched. A robot's own parts may never meet.
    scenery = (p for p in unknown if not model.body_weldid[model.geom_bodyid[list(p)]].all())
    return [name for name, is_used in used.items() if is_used] + contact_names(model, scenery)


def _flags(options: Any) -> list[str]:
    """Name the flags that are not at their defaults, as MJCF spells them."""
    kinds = {
        "disable": (mujoco.mjtDisableBit, options.disableflags),
        "enable": (mujoco.mjtEnableBit, options.enableflags),
    }
    return [
        f'<flag {flag}="{change}"/>'
        for change, (enum, bits) in kinds.items()
        for flag in _words(enum, [bits & 1 << n for n in range(32) if bits & 1 << n])
        if flag not in _HARMLESS_FLAGS
    ]


def _solver(options: Any) -> list[str]:
    """Name the options that stop MuJoCo's solver short of the optimum, each with its remedy."""
    (solver,) = _words(mujoco.mjtSolver, options.solver)
    fewest = {"iterations": _NEWTON_ITERATIONS if solver == "newton" else _OTHER_ITERATIONS}
    loosest = {"tolerance": _TOLERANCE}
    if solver != "pgs":  # which has no line search
        fewest["ls_iterations"] = _LINE_SEARCH_ITERATIONS
        loosest["ls_tolerance"] = _LINE_SEARCH_TOLERANCE
    early = [
        *(f"{name} under {n}" for name, n in fewest.items() if getattr(options, name) < n),
        *(f"{name} over {n:g}" for name, n in loosest.items() if getattr(options, name) > n),
    ]
    return [f"a solver that stops early ({', '.join(early)})"] if early else []


def _fields(model: Model) -> list[str]:
    """Name the unsupported fields, with those of one feature together."""
    features: dict[str, list[str]] = {}
    for name in fields.unsupported(model):
        meaning = next((m for pattern, m in _MEANINGS.items() if fnmatchcase(name, pattern)), name)
        features.setdefault(meaning, []).append(name)
    return [
        meaning if names == [meaning] else f"{meaning} ({field_names(names)})"
        for meaning, names in features.items()
    ]


def _callbacks() -> list[str]:
    """Name the global callbacks that are set. MuJoCo calls them within its step."""
    names = (name.removeprefix("get_") for name in dir(mujoco) if name.startswith("get_mjcb_"))
    return [
        f"the callback {name}"
        for name in names
        if name not in _HARMLESS_CALLBACKS and getattr(mujoco, f"get_{name}")()
    ]


def _words(enum: Any, values: Any) -> list[str]:
    """Return MJCF's words for the distinct values of one of MuJoCo's enumerations."""
    return [enum(value).name.split("_", 1)[-1].lower() for value in np.unique(values).tolist()]
