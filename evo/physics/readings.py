"""What MuJoCo's `MjData` shows after a step. Whatever nobody reads is left out of the program."""

from typing import Any, NamedTuple

import numpy as np

from ..compiler.symbols import Variables, Vector
from .solver import Evaluation
from .spatial import force_through, motion_at, spatial_inertia, vector


class RobotState(NamedTuple):
    """Arrays with the names, shapes and meanings that they have in `mujoco.MjData`.

    As there, those from `xpos` to `qfrc_constraint` are from just before the step's end, and the
    next step does not read them. `other_state` is the rest of MuJoCo's state, such as delayed
    controls and mocap poses, as `mj_getState` packs it. `parameters` are the values of the
    entries of the model that vary from one episode to the next.
    """

    qpos: Any
    qvel: Any
    qacc_warmstart: Any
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
    time: Any
    act: Any
    other_state: Any
    parameters: Any

    # The compiled step looks for NaN, so the compiler need not keep every reading to do that.
    checks_itself = True  # type: ignore[misc]


def readings(evaluation: Evaluation, qacc: Vector) -> list[Vector]:
    """Return the arrays of a `RobotState` from `xpos` to `qfrc_constraint`."""
    bodies, model = evaluation.bodies, evaluation.bodies.model
    centres = vector(*map(bodies.centre_of_mass, range(model.nbody)))
    moments = centres * model.body_mass[:, None]
    for body in range(model.nbody - 1, 0, -1):
        moments[model.body_parentid[body]] += moments[body]
    subtrees = centres.copy()
    for body in np.flatnonzero(model.body_subtreemass).tolist():
        subtrees[body] = moments[body] / model.body_subtreemass[body]

    # The fields that begin with c are about the centre of mass of the body's whole tree.
    cinert, cvel, cfrc_ext = [], [], []
    on_joints, on_bodies = _constraint_forces(evaluation, qacc)
    for body, centre in enumerate(subtrees[model.body_rootid]):
        mass, offset, force = model.body_mass[body], centres[body] - centre, on_bodies[body]
        inertia = spatial_inertia(mass, offset, bodies.inertia_about_centre(body))
        cinert.append([*inertia[[0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2]], *offset * mass, mass])
        cvel.append(motion_at(centre, bodies.velocities[body]))
        cfrc_ext.append(force_through(-centre, force[3:], force[:3]) * min(body, 1))
    sites = [bodies.point(*site) for site in zip(model.site_bodyid, model.site_pos, strict=True)]
    return [
        vector(*bodies.positions) + bodies.origin,
        vector(*bodies.rotations).reshape(-1, 9),
        centres + bodies.origin,
        vector(*sites).reshape(-1, 3) + bodies.origin,
        subtrees + bodies.origin,
        *(vector(*rows) for rows in (cinert, cvel, cfrc_ext)),
        evaluation.smooth.actuation,
        on_joints,
    ]


def _constraint_forces(evaluation: Evaluation, qacc: Vector) -> tuple[Vector, list[Vector]]:
    model = evaluation.bodies.model
    on_joints = [Variables(0.0) for _ in range(model.nv)]
    on_bodies = [Variables(np.zeros(6)) for _ in range(model.nbody)]
    for friction in evaluation.frictions:
        on_joints[friction.dofs[0]].add(friction.force(qacc))
    for constraint in evaluation.constraints:
        with constraint.where_touching():
            by_dof, force = constraint.push(qacc)
            for dof, own in zip(constraint.dofs, by_dof, strict=True):
                on_joints[dof].add(own)
            for body, sign in zip(constraint.bodies, (-1, 1), strict=False):
                on_bodies[body].add(force * sign)
    return np.stack([each.get() for each in on_joints]), [each.get() for each in on_bodies]
