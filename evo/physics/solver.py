"""The acceleration at one state, under all forces and constraints."""

import numpy as np

from ..compiler.symbols import Variables, Vector
from . import active_set, joint_constraints, newton
from .contacts import Contact, contacts
from .kinematics import Kinematics
from .options import Model, early_stops
from .smooth import Inputs, SmoothDynamics


class ForwardDynamics:
    """The result of `mj_forward` at one state. `qacc` holds the warm start, and then the solution.

    Within a constraint's `where_active` block, `force_of` gives its force on each row.
    """

    def __init__(
        self, model: Model, qpos: Vector, qvel: Vector, act: Vector, inputs: Inputs, qacc: Variables
    ) -> None:
        self.qacc = qacc
        self.bodies = bodies = Kinematics(model, qpos, qvel)
        limits, self.contacts = list(joint_constraints.limits(bodies)), list(contacts(bodies))
        self.constraints = [
            *limits,
            *self.contacts,
            *joint_constraints.friction_losses(bodies),
            *joint_constraints.equalities(bodies),
        ]
        self.smooth = SmoothDynamics(bodies, act, inputs)
        self.stops_early = bool(self.constraints and early_stops(model))
        if self.stops_early or any(each.is_elliptic for each in self.contacts):
            self.force_of = newton.solve(model, self.smooth, self.constraints, qacc)
        else:
            self.force_of = active_set.solve(self.smooth, self.constraints, qacc)

    def constraint_forces(self) -> tuple[Vector, Vector, Vector]:
        """Return the forces on the degrees of freedom, on the bodies and on the geoms.

        The first is qfrc_constraint. The second are wrenches, and include the applied forces. The
        third is the sum of the normal forces of each geom's contacts.
        """
        model, qacc = self.bodies.model, self.qacc.get()
        on_dofs, on_geoms = Variables(np.zeros(model.nv)), Variables(np.zeros(model.ngeom))
        on_bodies = list(map(Variables, self.smooth.applied))
        for each in self.constraints:
            with each.where_active():
                force = self.force_of(each, qacc)
                for dof, own in zip(each.dofs, force @ each.jacobian, strict=True):
                    on_dofs.parts[dof].add(own)
                for body, wrenches in zip(each.bodies, each.wrenches, strict=True):
                    on_bodies[body].add(force @ wrenches)
                for geom in each.pair.geoms if isinstance(each, Contact) else ():
                    on_geoms.parts[geom].add(force[0])
        return on_dofs.get(), np.stack([each.get() for each in on_bodies]), on_geoms.get()
