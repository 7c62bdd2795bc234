"""Name whatever a model uses that the compiled physics is not known to support."""

from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

import mujoco
import numpy as np

from ..arrays import Array
from . import fields
from .coordinates import is_fixed_tendon
from .meshes import hull_size
from .options import BALL, Model, early_stops, integrator_of, is_enabled, mjcf_name
from .pairs import MESH, Pair, has_collider, is_scenery, pairs_of

# Beyond these, compiling would take minutes.
MOST_DOFS, MOST_PAIRS, MOST_VERTICES = 64, 400, 2000

_FOLLOWED_FLAGS = {
    *("constraint", "equality", "frictionloss", "limit", "contact", "spring", "damper", "gravity"),
    *("clampctrl", "warmstart", "filterparent", "actuation", "refsafe", "sensor", "eulerdamp"),
}
# These flags change only how MuJoCo finds its answer, or something that is refused anyway.
_HARMLESS_FLAGS = {
    *("energy", "fwdinv", "invdiscrete", "autoreset"),
    *("island", "midphase", "nativeccd", "multiccd"),
}
_HARMLESS_CALLBACKS = {"mjcb_sensor", "mjcb_time"}

# Readable names for the best-known unsupported fields. Any other is reported by its field name.
_MEANINGS = {
    "flex*": "flexes",
    "*plugin*": "plugins",
    "geom_fluid": "the ellipsoid fluid model",
    "actuator_delay": "delayed controls",
    "actuator_history": "delayed controls",
    "actuator_ctrlnum": "actuators with several controls or none",
}
_MOST_NAMED = 3  # the most fields or elements that a message names for one feature


class MissingFeature(NamedTuple):
    """A feature that keeps a model from being compiled, and how to do without it."""

    feature: str
    remedy: str


def missing_features(model: Model) -> list[MissingFeature]:
    """Return each feature, field or option that keeps a model from being compiled."""
    kinds = _options, _flags, _solver, _joints, _actuators, _tendons, _contacts, _fields
    return [*(lack for kind in kinds for lack in kind(model)), *_callbacks()]


def missing_feature_names(model: Model) -> list[str]:
    """Return the names of a model's `missing_features`."""
    return [lack.feature for lack in missing_features(model)]


def unsupported_variation(varied: Iterable[str]) -> list[str]:
    """Name the fields, among those that vary, that the compiled physics holds as constants."""
    fixed = fields.not_among(fields.DERIVED + fields.VARIABLE)
    names = [name for name in varied if name in fixed]
    return [f"variation of {field_names(names)}"] if names else []


def field_names(names: Sequence[str]) -> str:
    """Join the first few names, for a message."""
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")


def contact_names(model: Model, pairs: Iterable[Pair]) -> dict[str, str]:
    """Return the kinds of contact among some pairs, each with the names of its first geoms."""
    kinds: dict[str, list[str]] = {}
    for pair in pairs:
        shapes = "-".join(mjcf_name(mujoco.mjtGeom, kind) for kind in model.geom_type[pair.geoms])
        geoms = " with ".join(_geom_name(model, geom) for geom in pair.geoms)
        kinds.setdefault(f"{shapes} contacts", []).append(geoms)
    return {kind: field_names(kinds[kind]) for kind in sorted(kinds)}


def _geom_name(model: Model, geom: int) -> str:
    body = model.body(model.geom_bodyid[geom]).name
    return str(model.geom(geom).name or f"geom {geom}" + (f" of {body}" if body else ""))


def _among(model: Model, kind: str, found: dict[MissingFeature, Array]) -> Iterator[MissingFeature]:
    """Yield each missing feature that some elements of one kind use, with their names."""
    for (feature, remedy), marks in found.items():
        names = [getattr(model, kind)(n).name or f"{kind} {n}" for n in np.flatnonzero(marks)]
        if names:
            yield MissingFeature(f"{feature} ({field_names(names)})", remedy)


def _options(model: Model) -> Iterator[MissingFeature]:
    integrator = integrator_of(model)
    if model.nv > MOST_DOFS:
        yield MissingFeature(
            f"over {MOST_DOFS} degrees of freedom", "remove the joints that need not move"
        )
    if integrator not in ("euler", "rk4", "implicitfast"):
        yield MissingFeature(f"the {integrator} integrator", 'use integrator="implicitfast"')
    if integrator == "implicitfast" and (model.opt.density or model.opt.viscosity):
        yield MissingFeature("a fluid under implicitfast", 'use integrator="Euler" or "RK4"')
    owners = "geom_solimp", "jnt_solimp", "pair_solimp", "eq_solimp", "tendon_solimp_lim"
    if any((getattr(model, name)[:, 4] % 1).any() for name in owners):
        yield MissingFeature("a solimp whose power is not whole", "round its fifth number")


def _flags(model: Model) -> Iterator[MissingFeature]:
    kinds = {
        "disable": (mujoco.mjtDisableBit, model.opt.disableflags),
        "enable": (mujoco.mjtEnableBit, model.opt.enableflags),
    }
    for change, (enum, bits) in kinds.items():
        for flag in (mjcf_name(enum, 1 << n) for n in range(32) if bits >> n & 1):
            if flag not in _FOLLOWED_FLAGS | _HARMLESS_FLAGS:
                yield MissingFeature(f'<flag {flag}="{change}"/>', "remove that flag")


def _solver(model: Model) -> Iterator[MissingFeature]:
    """Refuse a solver that stops early, unless it is Newton's method on a single island."""
    if not (early := ", ".join(early_stops(model))):
        return
    if (solver := mjcf_name(mujoco.mjtSolver, model.opt.solver)) != "newton":
        yield MissingFeature(
            f"a {solver.upper()} solver that stops early ({early})", 'use solver="Newton"'
        )
    elif model.ntree > 1 and is_enabled(model, "island"):
        feature = f"a solver that stops early ({early}) on several islands"
        yield MissingFeature(feature, 'remove those options, or add <flag island="disable"/>')


def _joints(model: Model) -> Iterator[MissingFeature]:
    is_turning = model.jnt_type <= BALL  # free or ball
    is_held = np.logical_or(model.jnt_limited, model.jnt_stiffness)
    is_narrow = (2 * model.jnt_margin > np.ptp(model.jnt_range, axis=1)) & model.jnt_limited
    found = {
        MissingFeature("limits or springs on a ball joint", "use three hinges"): is_held
        & is_turning,
        MissingFeature("a joint margin of over half its range", "lower it"): is_narrow
        & ~is_turning,
    }
    yield from _among(model, "joint", found)
    is_active = model.eq_active0 * is_enabled(model, "equality")
    kinds = _unknown(mujoco.mjtEq, model.eq_type, "connect joint tendon")
    remedy = "use a connect, joint or tendon equality, or make the parts one body"
    found = {
        MissingFeature(f"{kind} equalities", remedy): own & is_active for kind, own in kinds.items()
    }
    yield from _among(model, "equality", found)


def _actuators(model: Model) -> Iterator[MissingFeature]:
    target, reference = model.actuator_trnid.T
    kinds = np.array([mjcf_name(mujoco.mjtTrn, kind) for kind in model.actuator_trntype], str)
    turning = np.flatnonzero(model.jnt_type <= BALL)
    on_turning = np.isin(kinds, ["joint", "jointinparent"]) & np.isin(target, turning)
    remedy = "drive a hinge, a slide, a fixed tendon or a site"
    found = {
        MissingFeature("actuators on a ball or a free joint", remedy): on_turning,
        MissingFeature("actuators with a refsite", remedy): (kinds == "site") & (reference >= 0),
    }
    known = "joint jointinparent tendon site"
    for kind, own in _unknown(mujoco.mjtTrn, model.actuator_trntype, known).items():
        found[MissingFeature(f"{kind} transmissions", remedy)] = own
    for field, enum, known in [
        ("gaintype", mujoco.mjtGain, "fixed affine"),
        ("biastype", mujoco.mjtBias, "none affine"),
        ("dyntype", mujoco.mjtDyn, "none integrator filter filterexact"),
    ]:
        for kind, own in _unknown(enum, getattr(model, f"actuator_{field}"), known).items():
            found[MissingFeature(f'{field}="{kind}"', f"use one of {', '.join(known.split())}")] = (
                own
            )
    return _among(model, "actuator", found)


def _tendons(model: Model) -> Iterator[MissingFeature]:
    coupled = model.eq_type == mujoco.mjtEq.mjEQ_TENDON.value
    driven = model.actuator_trnid[model.actuator_trntype == mujoco.mjtTrn.mjTRN_TENDON.value, 0]
    used = [*driven, *model.eq_obj1id[coupled], *model.eq_obj2id[coupled]]
    own = model.tendon_stiffness, model.tendon_damping, model.tendon_frictionloss
    pulls = np.any([np.isin(range(model.ntendon), used), model.tendon_limited, *own], axis=0)
    is_narrow = (2 * model.tendon_margin > np.ptp(model.tendon_range, 1)) & model.tendon_limited
    found = {
        MissingFeature("spatial tendons that pull", "use fixed tendons"): pulls
        & ~is_fixed_tendon(model),
        MissingFeature("a tendon margin of over half its range", "lower it"): is_narrow,
    }
    return _among(model, "tendon", found)


def _contacts(model: Model) -> Iterator[MissingFeature]:
    pairs, scenery = pairs_of(model), is_scenery(model)
    supported = [pair for pair in pairs if has_collider(model, pair)]
    fewer = 'give contype="0" and conaffinity="0" to the geoms that need not touch'
    if len(supported) > MOST_PAIRS:
        yield MissingFeature(f"over {MOST_PAIRS} pairs of geoms that can touch", fewer)
    meshes = [pair.second for pair in supported if model.geom_type[pair.second] == MESH]
    meshes.sort(key=lambda geom: -hull_size(model, geom))
    if sum(hull_size(model, geom) for geom in meshes) > MOST_VERTICES:
        names = field_names([_geom_name(model, geom) for geom in meshes])
        feature = f"over {MOST_VERTICES} vertices of meshes that can touch ({names})"
        yield MissingFeature(feature, f'give those meshes maxhullvert="64", or {fewer}')
    # Refuse unsupported contacts only with the scenery, which the robot is sure to touch. Those
    # among the robot's own parts may never happen.
    lacked = [pair for pair in pairs if scenery[pair.geoms].any() and not has_collider(model, pair)]
    for kind, geoms in contact_names(model, lacked).items():
        yield MissingFeature(f"{kind} ({geoms})", f"make the scenery a plane, or {fewer}")


def _fields(model: Model) -> Iterator[MissingFeature]:
    """Yield the unsupported fields, with those of one feature together."""
    features: dict[str, list[str]] = {}
    for name in fields.unsupported(model):
        meaning = next((m for pattern, m in _MEANINGS.items() if fnmatchcase(name, pattern)), name)
        features.setdefault(meaning, []).append(name)
    for meaning, names in features.items():
        if names == [meaning]:
            yield MissingFeature(meaning, "leave it at its default")
        else:
            yield MissingFeature(f"{meaning} ({field_names(names)})", "remove them from the model")


def _callbacks() -> Iterator[MissingFeature]:
    """Yield the global callbacks that are set. MuJoCo calls them within its step."""
    names = (name.removeprefix("get_") for name in dir(mujoco) if name.startswith("get_mjcb_"))
    for name in names:
        if name not in _HARMLESS_CALLBACKS and getattr(mujoco, f"get_{name}")():
            yield MissingFeature(f"the callback {name}", f"call mujoco.set_{name}(None)")


def _unknown(enum: Any, values: Array, known: str) -> dict[str, Array]:
    """Return the MJCF name of each value that is not `known`, with a mask of where it occurs."""
    found = {mjcf_name(enum, value): values == value for value in np.unique(values)}
    return {kind: marks for kind, marks in found.items() if kind not in known.split()}
