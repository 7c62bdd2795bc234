"""The acceleration at one state, under all forces and constraints."""

import numpy as np

from ..compiler.symbols import Variables, Vector
from . import active_set, mechanisms, newton
from .contacts import Contact, contacts
from .kinematics import Kinematics
from .options import Model, early_stops
from .smooth import Inputs, SmoothDynamics


class Evaluation:
    """The dynamics at one state. `qacc` holds a first guess, and then the answer.

    Where a constraint is active, `force_of` gives its force at that answer, by direction.
    """

    def __init__(
        self, model: Model, qpos: Vector, qvel: Vector, act: Vector, inputs: Inputs, qacc: Variables
    ) -> None:
        self.qacc = qacc
        self.bodies = bodies = Kinematics(model, qpos, qvel)
        limits, self.contacts = list(mechanisms.limits(bodies)), list(contacts(bodies))
        self.constraints = [
            *limits,
            *self.contacts,
            *mechanisms.dry_frictions(bodies),
            *mechanisms.equalities(bodies),
        ]
        self.smooth = SmoothDynamics(bodies, act, inputs)
        self.stops_early = bool(self.constraints and early_stops(model))
        if self.stops_early or any(each.is_elliptic for each in self.contacts):
            self.force_of = newton.solve(model, self.smooth, self.constraints, qacc)
        else:
            self.force_of = active_set.solve(self.smooth, self.constraints, qacc)

    def loads(self) -> tuple[Vector, Vector, Vector]:
        """Return the forces on the degrees of freedom, the bodies and the geoms.

        The first are those of the constraints. The second are spatial, and include the applied
        forces. The third are the sums of each geom's contacts' normal forces.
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
