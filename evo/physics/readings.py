"""A robot's state, and the derived arrays of `MjData`. Unread ones are removed as dead code."""

from itertools import permutations
from typing import Any, NamedTuple

import numpy as np

from ..compiler.symbols import Number, Vector, if_less
from .options import Model
from .pairs import is_scenery
from .solver import ForwardDynamics
from .spatial import motion_at, spatial_inertia, vector, wrench_at


class RobotState(NamedTuple):
    """Arrays with the names, shapes and meanings that they have in `mujoco.MjData`.

    As in MuJoCo, the fields from `xpos` to `on_ground` are from just before the step's end, and the
    next step does not read them. The last four are evo's own. `contact_force` is, for each geom,
    the sum of its contacts' normal forces. `on_ground` is 1 for each geom that has a contact with
    the scenery, even one with no force, and else 0. `other_state` is the rest of MuJoCo's state,
    such as delayed controls and mocap poses, as `mj_getState` packs it. `parameters` are the values
    of the entries of the model that vary from one episode to the next.
    """

    qpos: Any
    qvel: Any
    qacc_warmstart: Any
    act: Any
    time: Any
    xpos: Any
    xmat: Any
    xipos: Any
    site_xpos: Any
    subtree_com: Any
    cinert: Any
    cvel: Any
    cfrc_ext: Any
    qfrc_actuator: Any
    qfrc_constraint: Any
    sensordata: Any
    contact_force: Any
    on_ground: Any
    other_state: Any
    parameters: Any

    # The compiled step has its own check for NaN. This tells the compiler to skip its usual check,
    # which would keep every unread array from being removed as dead code.
    checks_itself = True  # type: ignore[misc]


def readings(dynamics: ForwardDynamics) -> dict[str, Vector]:
    """Return the arrays of a `RobotState` from `xpos` to `on_ground`, but for the sensors'."""
    bodies, model = dynamics.bodies, dynamics.bodies.model
    centres = vector(*map(bodies.centre_of_mass, range(model.nbody)))
    subtrees = bodies.subtree_means(centres)

    # The fields that begin with c are about the centre of mass of the body's whole tree.
    cinert, cvel, cfrc_ext = [], [], []
    on_dofs, on_bodies, on_geoms = dynamics.constraint_forces()
    for body, centre in enumerate(subtrees[model.body_rootid]):
        mass, offset, force = model.body_mass[body], centres[body] - centre, on_bodies[body]
        inertia = spatial_inertia(mass, offset, bodies.inertia_about_centre(body))
        cinert.append([*inertia[[0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2]], *offset * mass, mass])
        cvel.append(motion_at(centre, bodies.velocities[body]))
        cfrc_ext.append(wrench_at(-centre, force[3:], force[:3]) * min(body, 1))
    sites = [bodies.point(*site) for site in zip(model.site_bodyid, model.site_pos, strict=True)]
    return {
        "xpos": vector(*bodies.positions) + bodies.origin,
        "xmat": vector(*bodies.rotations).reshape(-1, 9),
        "xipos": centres + bodies.origin,
        "site_xpos": vector(*sites).reshape(-1, 3) + bodies.origin,
        "subtree_com": subtrees + bodies.origin,
        "cinert": vector(*cinert),
        "cvel": vector(*cvel),
        "cfrc_ext": vector(*cfrc_ext),
        "qfrc_actuator": dynamics.smooth.actuation.qfrc_actuator,
        "qfrc_constraint": on_dofs,
        "contact_force": on_geoms,
        "on_ground": _on_ground(dynamics),
    }


def on_ground_in(model: Model, data: Any) -> Any:
    """Return the `on_ground` of a `RobotState`, from the contacts of a `mujoco.MjData`."""
    flags, scenery = np.zeros(model.ngeom), is_scenery(model)
    for first, second in data.contact.geom.tolist():
        if min(first, second) >= 0 and scenery[first] != scenery[second]:  # a flex is -1
            flags[second if scenery[first] else first] = 1
    return flags


def _on_ground(dynamics: ForwardDynamics) -> Vector:
    scenery = is_scenery(dynamics.bodies.model)
    flags: list[Number] = [0.0] * len(scenery)
    for contact in dynamics.contacts:
        for geom, other in permutations(contact.pair.geoms):
            if scenery[other]:
                flags[geom] = if_less(-contact.gap, contact.depth.get(), 1.0, flags[geom])
    return vector(*flags)
