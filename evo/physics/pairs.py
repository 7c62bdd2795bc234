"""Collision filtering: the pairs of geoms that can touch, and their contact parameters."""

from collections.abc import Iterator
from functools import reduce
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from mujoco import mjtGeom

from ..compiler.symbols import Vector, maximum
from .options import Model, is_enabled
from .spatial import vector

PLANE, SPHERE, CAPSULE, ELLIPSOID, CYLINDER, BOX, MESH = (
    getattr(mjtGeom, f"mjGEOM_{name}").value
    for name in ("PLANE", "SPHERE", "CAPSULE", "ELLIPSOID", "CYLINDER", "BOX", "MESH")
)
_LEAST_FRICTION = 1e-5


class Pair(NamedTuple):
    """Two geoms, the simpler shape first."""

    first: int
    second: int
    explicit: int | None = None  # the number of its `<pair>` element, if it has one

    @property
    def geoms(self) -> list[int]:
        return [self.first, self.second]


class ContactParameters(NamedTuple):
    """The parameters of a pair's contacts."""

    frictions: Vector  # condim - 1 coefficients: two sliding, one torsional and two rolling
    solref: Any
    solreffriction: Any
    solimp: Any
    margin: float  # the distance at which a contact begins to push
    gap: float  # how far beyond the margin a contact is already detected


def is_scenery(model: Model) -> Any:
    """Return for each geom whether it is static, and not the fixed base of a moving tree."""
    roots = model.body_rootid
    dofs_by_root = np.bincount(roots[model.dof_bodyid], minlength=model.nbody)
    return dofs_by_root[roots[model.geom_bodyid]] == 0


def pairs_of(model: Model) -> list[Pair]:
    """Return the explicit pairs, and those that MuJoCo's filters let through."""
    if not is_enabled(model, "contact"):
        return []
    explicit = zip(model.pair_geom1.tolist(), model.pair_geom2.tolist(), strict=True)
    listed = [(geoms, number) for number, geoms in enumerate(explicit)]
    taken = {frozenset(geoms) for geoms, _ in listed}
    fixed = model.body_dofnum[model.body_weldid[model.geom_bodyid]] == 0
    filtered = [(geoms, None) for geoms in _filtered(model) if frozenset(geoms) not in taken]
    return [
        Pair(a, b, number) if model.geom_type[a] <= model.geom_type[b] else Pair(b, a, number)
        for (a, b), number in (*filtered, *listed)
        if not (fixed[a] and fixed[b])
    ]


def has_collider(model: Model, pair: Pair) -> bool:
    """Return whether the compiled physics can find the contacts of a pair's shapes."""
    first, second = model.geom_type[pair.geoms]
    if first == PLANE and second == MESH:  # MuJoCo makes no hull for a mesh that is only drawn
        return bool(model.mesh_polynum[model.geom_dataid[pair.second]])
    if first == PLANE:
        return second in (SPHERE, CAPSULE, ELLIPSOID, CYLINDER, BOX)
    return {first, second} <= {SPHERE, CAPSULE}


def left_out(model: Model) -> list[Pair]:
    """Return the pairs that can touch in MuJoCo, but not in the compiled physics."""
    return [pair for pair in pairs_of(model) if not has_collider(model, pair)]


def contact_parameters(model: Model, pair: Pair) -> ContactParameters:
    """Return an explicit pair's own parameters, or else combine those of the geoms."""
    if (own := pair.explicit) is not None:
        frictions = model.pair_friction[own, : model.pair_dim[own] - 1]
        return ContactParameters(
            vector(*(maximum(each, _LEAST_FRICTION) for each in frictions)),
            model.pair_solref[own],
            model.pair_solreffriction[own],
            model.pair_solimp[own],
            float(model.pair_margin[own]),
            float(model.pair_gap[own]),
        )
    priorities = model.geom_priority[pair.geoms]
    geoms = np.array(pair.geoms)[priorities == priorities.max()]
    solrefs = model.geom_solref[geoms]
    sliding, torsional, rolling = (
        reduce(maximum, each, _LEAST_FRICTION) for each in model.geom_friction[geoms].T
    )
    return ContactParameters(
        vector(sliding, sliding, torsional, rolling, rolling)[: model.geom_condim[geoms].max() - 1],
        solrefs.mean(axis=0) if (solrefs[:, 0] > 0).all() else solrefs.min(axis=0),
        np.zeros(2),
        model.geom_solimp[geoms].mean(axis=0),
        float(model.geom_margin[pair.geoms].sum()),
        float(model.geom_gap[pair.geoms].sum()),
    )


def _filtered(model: Model) -> Iterator[tuple[int, int]]:
    types, affinities, bodies = model.geom_contype, model.geom_conaffinity, model.geom_bodyid
    welds, excluded = model.body_weldid[bodies], set(model.exclude_signature.tolist())
    parents = model.body_weldid[model.body_parentid[welds]]
    spares_parents = is_enabled(model, "filterparent")
    for a, b in combinations(np.flatnonzero(types | affinities).tolist(), 2):
        is_allowed = types[a] & affinities[b] or types[b] & affinities[a]
        are_jointed = welds[a] and welds[b] and (parents[a] == welds[b] or parents[b] == welds[a])
        is_spared = welds[a] == welds[b] or (are_jointed and spares_parents)
        if is_allowed and not is_spared and (int(bodies[a]) << 16) + int(bodies[b]) not in excluded:
            yield a, b
